"""A catalogue's text as a reader of its pages would see it: HTML without its markup."""

import html
import re
from dataclasses import replace
from html.parser import HTMLParser

import pyarrow as pa
import pyarrow.compute as pc

from hypersar.data.catalogue import Catalogue

TAG, ENTITY = r"</?[A-Za-z][^<>]*>", r"&#?\w+;"
# These may stand inside a word. Any other tag parts two.
INLINE = frozenset(["a", "b", "em", "font", "i", "mark", "small", "span", "strong", "sub", "u"])


def without_markup(catalogue: Catalogue) -> Catalogue:
    """Only a description is taken for HTML. A title may have entities, and its < is its own."""
    columns = dict(catalogue.columns)
    for name, plain in (("title", unescaped), ("description", visible)):
        if name in columns and pc.any(pc.match_substring_regex(columns[name], "[<&]")).as_py():
            texts = columns[name].to_pylist()
            columns[name] = pa.array([text and plain(text) for text in texts], pa.string())
    return replace(catalogue, columns=columns)


def unescaped(text: str) -> str:
    """Unlike a browser, this leaves "cut&copy" alone.

    >>> unescaped("cr&egrave;me &amp; cut&copy")
    'crème & cut&copy'
    """
    return re.sub(ENTITY, lambda found: html.unescape(found[0]), text) if "&" in text else text


def visible(text: str) -> str:
    """Return what a browser would show of a text that has tags.

    >>> visible("<p>A <b>s</b>oft<br>cr&egrave;me</p><style>p {color: red}</style>")
    'A soft crème'
    """
    if not re.search(TAG, text):
        return unescaped(text)
    parser = _Visible()
    parser.feed(text)
    parser.close()
    return " ".join("".join(parser.parts).split())


class _Visible(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.is_code = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self.is_code = tag in self.CDATA_CONTENT_ELEMENTS

    def handle_endtag(self, tag: str) -> None:
        self.parts.append("" if tag in INLINE else " ")
        self.is_code = False

    def handle_data(self, data: str) -> None:
        self.parts.append("" if self.is_code else data)

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        # Browsers read "<![" as a comment, where some releases of this parser raise an error.
        return self.parse_bogus_comment(i)
