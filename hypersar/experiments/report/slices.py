"""Parts of the held-out rows that models may treat differently. Counts come from training."""

import numpy as np
import pandas as pd

from hypersar.evaluation.metrics import SLICES

RARE_WORD_ROWS, HEAD_ITEM_USERS = 100, 20


def slices(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    search = rows["is_search"]
    rare, head = rows["rarest_word_rows"] < RARE_WORD_ROWS, rows["item_users"] >= HEAD_ITEM_USERS
    heavy = rows["user_items"] > rows.drop_duplicates("user")["user_items"].median()
    parts = {
        "one word": search & (rows["query_words"] <= 1),
        "longer query": search & (rows["query_words"] > 1),
        "rare word": search & rare,
        "common words": search & ~rare,
        "light user": ~heavy,
        "heavy user": heavy,
        "head item": head,
        "tail item": ~head,
    }
    # Runs of format 1 lack most of these.
    parts |= {name.replace("_", " "): rows[flag] for name, flag in SLICES.items() if flag in rows}
    return {name: chosen.to_numpy() for name, chosen in parts.items() if chosen.any()}
