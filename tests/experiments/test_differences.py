from hypersar.experiments.differences import differences, settings_of


def settings(model, emb=None, path=None, **options):
    config = {"data": {"path": path}, "emb": {"label": emb}, "model": {"name": model, **options}}
    about = {"model": model, "recipe": "tuned", "emb": emb or "random", "data": "table"}
    return settings_of(config, about | {"vectors": emb})


def test_an_embedder_is_named_only_where_it_varies_for_that_model():
    runs = [settings("hypersar", "fasttext"), settings("hypersar"), settings("ease", ridge=1)]
    assert [list(differences(own, runs).values()) for own in runs] == [
        ["hypersar", "fasttext"],
        ["hypersar", "random"],
        ["ease"],
    ]


def test_files_of_one_name_are_told_apart_by_their_paths():
    runs = [settings("mf", path=path, dim=8) for path in ("a/log.csv", "b/log.csv")]
    assert differences(runs[0], runs) == {"data.path": "a/log.csv"}
