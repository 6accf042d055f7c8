"""A catalogue's text as a reader of its pages would see it: HTML without its markup."""

import html
import re
from collections.abc import Callable
from dataclasses import replace
from html.parser import HTMLParser

import pyarrow as pa
import pyarrow.compute as pc

from hypersar.data.catalogue import Catalogue

ENTITY = r"&#?\w+;"
# These may stand inside a word. Any other tag parts two.
INLINE = frozenset(["a", "b", "em", "font", "i", "mark", "small", "span", "strong", "sub", "u"])
OTHER_TAGS = "br|p|div|li|[uo]l|h[r1-6]|img|t[dhr]|table|sup|wbr|style|script|meta"
# What shows that a text is HTML. `Size <M>` and `a<b and c>d` are not.
END_TAG = r"</[a-z][\w:-]*\s*>|<!\[CDATA\[|<!--"
TAG = re.compile(
    rf"{END_TAG}|<(?:{OTHER_TAGS}|{'|'.join(sorted(INLINE))})\s*/?>"
    r"|<[a-z][\w:-]*\s[^<>=]*=[^<>]*>",
    re.I,
)
FORMATTING = re.compile(rf"</(?:{'|'.join(sorted(INLINE))}|sup|p)\s*>|<br\s*/?>|<!\[CDATA\[", re.I)
CDATA = re.compile(r"<!\[CDATA\[|\]\]>")
# These start no entity and no tag, as in "cut&copy" and "a<b".
STRAY = re.compile(r"&(?!#?\w+;)|<(?!!|[^<>]*>)")
# A line break or tab that an exporter wrote as two characters, unless it is in a Windows path.
ESCAPED_SPACE = re.compile(r"(\b[A-Z]:\\(?!n[A-Z\W])\S*)|(?:\\r)?\\{1,2}[nt]")
SPECIAL = r"[<&\\]"
# Feeds escape HTML once or twice more on its way.
MOST_ESCAPES = 3


def without_markup(catalogue: Catalogue) -> Catalogue:
    """Return the catalogue with plain text in its titles, descriptions and attributes."""
    columns = {
        name: _cleaned(column, plain_title if name == "title" else plain)
        for name, column in catalogue.columns.items()
    }
    return replace(catalogue, columns=columns)


def _cleaned(column: pa.Array, clean: Callable[[str], str]) -> pa.Array:
    """Apply `clean` to each distinct text of a column that may have markup."""
    if column.type == pa.list_(pa.string()):
        if (texts := _cleaned(flat := column.flatten(), clean)) is flat:
            return column
        starts = pc.subtract(column.offsets, column.offsets[0])
        return pa.ListArray.from_arrays(starts, texts, mask=column.is_null())
    if column.type != pa.string() or not pc.any(pc.match_substring_regex(column, SPECIAL)).as_py():
        return column
    coded = column.dictionary_encode()
    return pa.array(map(clean, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def plain(text: str, sign: re.Pattern[str] = TAG) -> str:
    r"""Return a text without entities and escapes, and without tags if it has a `sign` of HTML.

    >>> plain(r"&lt;b&gt;Soft&lt;/b&gt;\nwool"), plain("<![CDATA[H&amp;M<br>kids]]>")
    ('Soft wool', 'H&M kids')
    """
    if "\\" in text:
        text = ESCAPED_SPACE.sub(lambda found: found[1] or " ", text)
    for _ in range(MOST_ESCAPES if "&" in text or "<" in text else 0):
        text = visible(text) if sign.search(text) else unescaped(text)
    return text


def plain_title(text: str) -> str:
    """As `plain`, but only formatting makes a title HTML. Other tags are among its words.

    >>> plain_title("<b>Wool</b> hat"), plain_title("The <script></script> Element")
    ('Wool hat', 'The <script></script> Element')
    """
    return plain(text, FORMATTING)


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
    parser = _Visible()
    # The parser would drop a CDATA section.
    text = CDATA.sub(" ", text) if "<![C" in text else text
    parser.feed(STRAY.sub(lambda found: html.escape(found[0]), text))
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
