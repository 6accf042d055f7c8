"""Keep users' text as text in files that a spreadsheet may open."""

import pandas as pd

# A cell that starts like a formula and is not just a signed number.
FORMULA = r"^\s*[=+\-@]|^[\t\r]"
NUMBER = r"[+-]?\d+(?:\.\d+)?"


def defuse(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before each cell that a spreadsheet would run."""
    frame = frame.copy()
    for name in frame.columns:
        if pd.api.types.is_string_dtype(frame[name]):
            cells = frame[name].astype(str)
            risky = cells.str.contains(FORMULA) & ~cells.str.fullmatch(NUMBER)
            frame[name] = cells.mask(risky, "'" + cells)
    return frame
