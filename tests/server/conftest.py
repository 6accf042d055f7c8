import time

import httpx
import pandas as pd
import pytest

import hypersar
from hypersar.cli import main
from hypersar.data import demo
from scripts.common import serving
from tests.browser import chromium
from tests.helpers import full_fit

TOKEN = "open-sesame"
SCRIPT_TITLE = "<script>window.hit = 1</script><img src=x onerror='window.hit = 1'> Trio"
# The most chosen bands of each genre take these names.
NAMES = {
    "electronic": ["Radiohead", "Björk", "Sigur Rós"],
    "pop": ["Lady Gaga", "Rihanna"],
    "metal": ["Slayer", "Megadeth", "Brant Bjork"],
    "rock": ["The Matrix"],
}


def client(url, **options):
    return httpx.Client(base_url=url, trust_env=False, timeout=120, **options)


def eventually(check):
    """Wait for `check` to give something, and return that. Only a failing test waits long."""
    deadline = time.monotonic() + 120
    while not (found := check()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="package")
def shop_run(folder):
    main(["train", "data=demo", "emb=random", "train.epochs=3", f"out={folder / 'shop'}"])
    assert hypersar.load(folder / "shop").ranker.rerankers.keys() == {"rec", "search"}
    return folder / "shop"


@pytest.fixture(scope="package")
def shop(shop_run):
    return hypersar.load(shop_run)


@pytest.fixture(scope="package")
def url(shop_run):
    with serving(shop_run) as server:
        yield server.url


@pytest.fixture(scope="package")
def locked(shop_run):
    with serving(shop_run, "--access-log", HYPERSAR_TOKEN=TOKEN) as server:
        yield server


@pytest.fixture(scope="package")
def music(folder):
    """Slayer is described as acoustic once, among hundreds of other descriptions."""
    log, catalogue = demo.generate_tastes()
    catalogue = catalogue.set_index("item").loc[log["item"].value_counts().index].reset_index()
    for genre, names in NAMES.items():
        catalogue.loc[catalogue.index[catalogue["genre"] == genre][: len(names)], "title"] = names
    ids = catalogue.set_index("title")["item"]
    more = [(str(n), ids["Radiohead"], "electronic") for n in range(1, 30)]
    more += [("1", ids["Slayer"], "acoustic")]
    log = pd.concat([log, pd.DataFrame(more, columns=log.columns)], ignore_index=True)
    model = full_fit(log, items=catalogue[["item", "title"]], epochs=8)
    model.save(folder / "music")
    return model


@pytest.fixture(scope="package")
def films(folder):
    """It has the same ids as `music`, for other things."""
    log, catalogue = demo.generate_tastes()
    titles = [SCRIPT_TITLE, *(f"Film {number}" for number in range(1, len(catalogue)))]
    items = catalogue[["item"]].assign(title=titles)
    model = hypersar.fit(log[["user", "item"]], items=items, model="counts", verbose=False)
    model.save(folder / "films")
    return model


@pytest.fixture(scope="package")
def pair_url(folder, music, films):
    with serving(folder / "music", folder / "films") as server:
        yield server.url


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield page
    assert not faults
