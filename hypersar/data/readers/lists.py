"""Lists in formats whose cells hold only text."""

import ast
import json
import re

# A list as JSON, Python or NumPy print it.
QUOTED = r'"(?:[^"\\]|\\.)*"'
ELEMENT = re.compile(rf"""{QUOTED}|'(?:[^'\\]|\\.)*'|-?\d+(?:\.\d*)?(?![\d.])""")
PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{ELEMENT.pattern})[,\s]*)*\]")
# Postgres quotes every element that has a space, a comma or a brace.
ARRAY_ELEMENT = rf'(?:{QUOTED}|[^\s"{{}},]+)'
ARRAY = re.compile(rf"\{{(?:{ARRAY_ELEMENT}(?:, ?{ARRAY_ELEMENT})*)?\}}")
# A bar inside HTML is not a separator.
HAS_MARKUP = re.compile(r"(?:<|&lt;)(?:/[A-Za-z]|!\[CDATA)")
# A backslash escapes a separator, and the semicolon of `&amp;` is part of its entity.
LISTED_VALUE = re.compile(r"(?:\\[,;]|&(?:amp;)*(?:#\w+|[A-Za-z][a-z]\w*);|[^,;])+")


def unpacked(cell: object) -> object:
    """Return the list that a text stands for, and any other cell as it is.

    >>> unpacked("a|b"), unpacked('["a", "b|c"]'), unpacked("['a' 'b']"), unpacked("[red]")
    (['a', 'b'], ['a', 'b|c'], ['a', 'b'], ['[red]'])
    >>> unpacked('{a,"b, c",NULL}')
    ['a', 'b, c']
    """
    if not isinstance(cell, str):
        return cell
    if ARRAY.fullmatch(cell := cell.strip()):
        elements = (one for one in re.findall(ARRAY_ELEMENT, cell) if one != "NULL")
        return [re.sub(r"\\(.)", r"\1", one[1:-1]) if one[0] == '"' else one for one in elements]
    if not PRINTED_LIST.fullmatch(cell):
        if "|" not in cell or HAS_MARKUP.search(cell):
            return [cell]
        return [one.replace("\\|", "|") for one in re.split(r"(?<!\\)\|", cell)]
    try:
        return [(json.loads if e[0] == '"' else ast.literal_eval)(e) for e in ELEMENT.findall(cell)]
    except (ValueError, SyntaxError):
        return [cell]


def split_at_commas(text: str) -> list[str]:
    r"""Split a text at its commas and semicolons.

    >>> split_at_commas(r"Books\, maps,H&amp;M;Toys")
    ['Books\\, maps', 'H&amp;M', 'Toys']
    """
    return LISTED_VALUE.findall(text)
