"""The report's page, in real Chromium."""

import io
import re

import matplotlib.image
import pytest
from playwright.sync_api import expect

from hypersar.cli import main
from hypersar.experiments.report import plots
from tests.browser import PHONE, chromium, fits_its_width, needs_axe, serious_faults


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """Eight settings of one model, each with one seed."""
    folder = tmp_path_factory.mktemp("grid")
    settings = ["model.ridge=1,300", "model.query_power=0.2,0.7", "model.smoothing=0.1,0.5"]
    main(["train", "-m", "data=demo", "model=ease", *settings, f"out={folder}"])
    return folder


@pytest.fixture(scope="module")
def report(grid):
    main(["report", str(grid), "--query=jazz", f"--output={grid / 'report.html'}"])
    return (grid / "report.html").as_uri()


@pytest.fixture(scope="module")
def page():
    with chromium() as browser:
        yield browser.new_page(viewport=PHONE)


def test_a_grid_is_legible_on_a_phone(page, report):
    page.goto(report)
    assert fits_its_width(page)
    assert page.locator("img").count() == 2
    for image in page.locator("img").all():
        inches = image.evaluate("(node) => node.naturalWidth") / plots.DPI
        pixels_of_text = plots.POINTS / 72 * image.bounding_box()["width"] / inches
        assert pixels_of_text >= 12
    # The longest bar spans most of its picture, however long the names are.
    colours = matplotlib.image.imread(io.BytesIO(page.locator("img").first.screenshot()))[..., :3]
    assert (colours.max(axis=2) - colours.min(axis=2) > 0.2).mean(axis=1).max() > 0.7

    table = page.get_by_role("region", name="Search")
    table.scroll_into_view_if_needed()
    table.evaluate("(node) => node.scrollLeft = node.scrollWidth")
    assert table.evaluate("(node) => node.scrollLeft") > 200
    line = table.locator("tbody tr").nth(4)
    expect(line.locator("th")).to_be_in_viewport(ratio=0.99)
    expect(line.locator("td").last).to_be_in_viewport(ratio=0.9)


def test_it_says_the_data_the_split_and_what_one_seed_shows(page, report):
    page.goto(report)
    expect(page.locator("p").first).to_contain_text(re.compile("^ease model.ridge=.* recall@20"))
    expect(page.locator("main")).to_contain_text("The data is demo, split by time")
    expect(page.locator("main")).to_contain_text("not show that another seed would agree")
    expect(page.locator("main")).not_to_contain_text(re.compile(r"across seeds|\de-\d|random"))


def test_different_splits_are_told_in_words(page, grid, tmp_path):
    main(["train", "data=demo", "model=ease", "data.split=row", f"out={tmp_path / 'other'}"])
    runs = [next(grid.glob("*/run.json")).parent, tmp_path / "other"]
    main(["report", *map(str, runs), "--no-tests", f"--output={tmp_path / 'report.html'}"])
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("p").first).to_contain_text("2 different splits, so no run is best")
    expect(page.locator("p").nth(2)).to_contain_text("Split 2. The data is demo, split by holding")
    expect(page.locator("main")).not_to_contain_text(re.compile("split=|[0-9a-f]{12}"))
    assert page.locator("td strong").count() == 0


@needs_axe
def test_axe_finds_no_serious_fault(page, report):
    page.goto(report)
    assert serious_faults(page) == []


def test_verdicts_are_in_view_on_a_phone_and_no_table_scrolls_on_a_laptop(page, grid, tmp_path):
    seeds = ["train", "-m", "data=demo", "emb=random", "recipe=fast", "train.epochs=1", "seed=0,1"]
    main([*seeds, f"out={tmp_path}"])
    main(["report", str(grid), str(tmp_path), "--query=jazz", f"--output={tmp_path / 'a.html'}"])
    page.goto((tmp_path / "a.html").as_uri())
    verdicts = page.get_by_role("region", name="Against").get_by_text(
        re.compile("^(better|worse|unclear)$")
    )
    edges = [one.bounding_box() for one in verdicts.all()]
    assert len(edges) == 8 * 3 * 2
    assert max(box["x"] + box["width"] for box in edges) < PHONE["width"]
    page.set_viewport_size({"width": 1440, "height": 900})
    hidden = page.get_by_role("region").evaluate_all(
        "(all) => all.map((n) => n.scrollWidth - n.clientWidth)"
    )
    page.set_viewport_size(PHONE)
    assert (len(hidden) > 6, max(hidden)) == (True, 0)
