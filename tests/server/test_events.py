"""Event types and visits, through HTTP, the command and the page."""

import json

import pytest
from playwright.sync_api import expect

from hypersar.data.demo import generate
from scripts.common import serving
from tests.browser import PHONE, chromium, fits_its_width
from tests.helpers import quick_fit
from tests.server.conftest import client


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    (log, items), folder = generate(), tmp_path_factory.mktemp("events")
    settings = {"data.target": ["purchase"], "data.negative": ["return"]}
    model = quick_fit(log, items=items, model="counts", settings=settings)
    model.save(folder)
    with serving(folder) as server:
        yield model, folder, server.url


def test_http_the_command_and_python_agree(shop, cli):
    model, folder, url = shop
    history = [{"item": "band-7", "event": "cart"}, "band-9", {"item": "band-3", "event": "view"}]
    with client(url) as api:
        answer = api.post("/recommend", json={"user": "2", "history": history}).json()
        assert api.get("/info").json()["models"][0]["events"] == model.events
        timed = [{"item": "band-7", "time": "2025-07-01 09:30", "weight": 2, "session": "a"}]
        body = {"history": timed, "session": "b"}
        wanted = model.recommend(**body).to_dict("records")
        assert api.post("/recommend", json=body).json()["items"] == wanted
        for entry in ({"event": "wish"}, {"time": "soon"}, {"weight": -1}, {"evnet": "cart"}):
            body = {"history": [{"item": "band-7", **entry}]}
            assert api.post("/recommend", json=body).status_code in (400, 422)
    flags = ["--did", "cart", "band-7", "--history", "band-9", "--did", "view", "band-3"]
    assert answer == json.loads(cli("recommend", folder, "--user=2", "--json", *flags).out)
    assert answer["items"] == model.recommend("2", history=history).to_dict("records")
    assert model.events == ["purchase", "view", "cart", "return"]


def test_a_pick_on_the_page_can_be_put_in_the_cart(shop):
    with chromium() as browser:
        page = browser.new_page(viewport=PHONE)
        page.goto(f"{shop[2]}/?item=band-7")
        page.get_by_label("Event for The Amber Harbours").select_option("cart")
        for _ in ("as chosen", "from its link"):
            expect(page.locator("li h3").first).to_have_text("The Amber Harbours")
            expect(page.locator("li .why").first).to_contain_text("In your cart")
            expect(page.get_by_label("Event for The Amber Harbours")).to_have_value("cart")
            assert fits_its_width(page)
            page.reload()
