"""The page, in real Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.conftest import SCRIPT_TITLE


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(program).exists():
            pytest.skip("needs Chromium, on the PATH or from `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, url):
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
    page.goto(url)
    expect(page.locator("section")).to_have_count(2)
    yield page
    page.close()
    assert not faults


def titles(page, column=0):
    return page.locator("section").nth(column).locator("h3")


def test_search_critique_reload_and_undo(page, demo_model):
    def shows(**critiques):
        wanted = demo_model.recommend("2", "acid jazz", **critiques)
        expect(titles(page)).to_have_text(list(wanted["title"]))
        return list(wanted["item"])

    page.get_by_label("User").fill("2")
    page.get_by_label("Search").fill("acid jazz")
    page.keyboard.press("Enter")
    before = shows()
    name = demo_model.keyphrases_of(before[0])[0]
    page.get_by_label(f"Less {name}", exact=True).first.click()
    assert shows(dislike=[name]) != before
    page.reload()
    shows(dislike=[name])
    page.get_by_role("button", name="Undo").click()
    shows()
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    page.get_by_label(f"More {name}", exact=True).first.press("Enter")
    shows(like=[name])
    page.go_back()
    shows()


def test_markup_in_a_title_stays_text(page):
    page.get_by_label("Search").fill("script trio")
    page.keyboard.press("Enter")
    expect(titles(page, 1).first).to_have_text(SCRIPT_TITLE)
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("window.hit") is None


def test_items_are_picked_by_keyboard_at_phone_width(page, demo_model):
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("textbox", name="Items you like").fill("amber anch")
    page.keyboard.press("Enter")
    expect(titles(page)).to_have_text(list(demo_model.recommend(history=["band-0"])["title"]))
    expect(page.locator("li").first).to_contain_text("Close to your The Amber Anchors")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_loading_error_and_empty_states(page, url):
    held = []
    page.route("**/recommend", lambda route: held.append(route))
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("status")).to_have_text("Loading…")
    while len(held) < 2:
        page.wait_for_timeout(10)
    held[0].abort()
    held[1].fulfill(json={"items": [], "remarks": []})
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    expect(page.locator("section").nth(1)).to_contain_text("Nothing is left")
    page.unroute("**/recommend")
    page.get_by_role("button", name="Try again").click()
    expect(titles(page)).to_have_count(10)
