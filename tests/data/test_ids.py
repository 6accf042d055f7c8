from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

from hypersar.data.ids import as_id, as_ids
from hypersar.util.errors import HypersarError


@pytest.mark.parametrize(
    "values",
    [
        [7, "12"],
        (" 7", "12\t"),
        [b"7", Decimal("12.0")],
        np.array([7, 12], np.float32),
        np.array(["7", "12"]),
        torch.tensor([7, 12]),
        torch.tensor([7.0, 12.0], requires_grad=True),
        list(torch.tensor([7, 12])),
        pa.array([7, 12]),
        pd.Index([7, 12]),
        pd.Series([7.0, 12.0], dtype="float32[pyarrow]"),
        pd.Series([7.0, 12.0], dtype="category"),
        pd.Series(["7 ", "12"], dtype="string"),
        pd.DataFrame({"rank": [1, 2], "item": [7, 12]}),
        pd.DataFrame({"sku": ["7", "12"]}),
    ],
    ids=lambda values: type(values).__name__,
)
def test_any_collection_gives_the_same_ids(values):
    assert as_ids(values) == ["7", "12"]


def test_one_value_is_one_id_and_a_missing_one_is_blank():
    assert as_ids("007") == ["007"]
    assert as_ids(torch.tensor(7)) == as_ids(np.float32(7)) == ["7"]
    assert as_ids([None, np.nan, pd.NA, pd.NaT, 7.5]) == ["", "", "", "", "7.5"]
    assert as_ids(pd.Series([2**62 + 1, None], dtype="Int64")) == ["4611686018427387905", ""]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.array([2**24 + 1], np.float32), "too large to be exact"),
        (pd.Series([2**24 + 1], dtype="float32"), "too large to be exact"),
        ([float(2**53 + 1)], "too large to be exact"),
        (pd.DataFrame({"a": [1], "b": [2]}), "one column"),
        (np.ones((2, 2)), "One value"),
    ],
)
def test_what_may_not_be_the_ids_that_were_meant_is_refused(values, cause):
    with pytest.raises(HypersarError, match=cause):
        as_ids(values)


def test_the_largest_exact_floats_are_ids():
    assert as_id(np.float32(2**24 - 1)) == "16777215"
    assert as_id(float(2**53 - 1)) == "9007199254740991"
