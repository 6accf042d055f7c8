"""Lists in formats whose cells hold only text."""

import ast
import json
import re

# A list as JSON, Python or NumPy print it.
ELEMENT = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|-?\d+(?:\.\d*)?(?![\d.])""")
PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{ELEMENT.pattern})[,\s]*)*\]")


def unpacked(cell: object) -> object:
    """Return the list that a text stands for, and any other cell as it is.

    >>> unpacked("a|b"), unpacked('["a", "b|c"]'), unpacked("['a' 'b']"), unpacked("[red]")
    (['a', 'b'], ['a', 'b|c'], ['a', 'b'], ['[red]'])
    """
    if not isinstance(cell, str):
        return cell
    if not PRINTED_LIST.fullmatch(cell := cell.strip()):
        return cell.split("|")
    try:
        return [(json.loads if e[0] == '"' else ast.literal_eval)(e) for e in ELEMENT.findall(cell)]
    except (ValueError, SyntaxError):
        return [cell]
