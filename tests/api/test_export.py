import json

import numpy as np
import pandas as pd
import pytest

from hypersar.api.model import Model


@pytest.mark.parametrize("form", ["parquet", "numpy"])
def test_exported_products_are_the_models_scores(cli, demo_run, demo_model, tmp_path, form):
    (tmp_path / "asked.csv").write_text("user,query\n2,acid jazz\n\n7,\n")
    out = tmp_path / "vectors"
    arguments = ["export", demo_run, "--output", out, "--format", form]
    assert cli(*arguments, "--requests", tmp_path / "asked.csv").code == 0

    def read(name):
        if form == "numpy":
            return json.loads((out / f"{name}.json").read_text()), np.load(out / f"{name}.npy")
        table = pd.read_parquet(out / f"{name}.parquet")
        return table, np.stack(table["vector"])

    (items, item_vectors), (asked, contexts) = read("items"), read("contexts")
    assert list(asked["user"]) == ["2", "7"]
    alone = Model(demo_model.ranker.alone())
    for user, query, vector in zip(asked["user"], asked["query"], contexts, strict=True):
        wanted = alone.recommend(user, query, k=50)
        scores = pd.Series(item_vectors @ vector, items["item"])
        np.testing.assert_allclose(scores[wanted["item"]], wanted["score"], atol=1e-5)
    assert "exists already" in cli(*arguments).err
