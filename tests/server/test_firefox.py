"""The page's main flow in Firefox as it is installed, which Playwright cannot drive."""

import shutil
import socket

import pytest
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.server.conftest import eventually

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.fixture
def firefox(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {
        "headless": True,
        "gecko_log": str(tmp_path / "gecko.log"),
        "workspace": str(tmp_path),
    }
    browser = Marionette(port=port, bin=FIREFOX, **options)
    try:
        browser.start_session()
        browser.timeout.implicit = 60
        yield browser
    finally:
        browser.cleanup()


@pytest.mark.skipif(not FIREFOX, reason="needs Firefox on the PATH")
def test_search_pick_critique_and_undo(firefox, url, shop):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def shows(**asked):
        wanted = list(shop.recommend("2", "acid jazz", **asked)["title"])
        script = "return [...document.querySelectorAll('h3')].map((node) => node.textContent)"
        eventually(lambda: firefox.execute_script(script) == wanted)
        eventually(lambda: find("#columns").get_attribute("aria-busy") == "false")
        return wanted

    firefox.navigate(url)
    find("#user").send_keys("2")
    find("#query").send_keys("acid jazz", Keys.ENTER)
    shows()
    find("#liked").send_keys("amber anchors", Keys.ENTER)
    find("#choices .liked")
    before = shows(history=["band-0"])
    name = find(".less").text.removeprefix("− ")
    find(".less").click()
    assert shows(history=["band-0"], dislike=[name]) != before
    firefox.refresh()
    shows(history=["band-0"], dislike=[name])
    find("#undo").click()
    shows(history=["band-0"])
