"""The page, in real Chromium."""

import json
import re
from urllib.parse import urlencode

import psutil
import pytest
from playwright.sync_api import expect

from hypersar.cli import main
from hypersar.data import demo
from scripts.common import serving
from tests.browser import PHONE, chromium, fits_its_width, needs_axe, serious_faults
from tests.server.conftest import SCRIPT_TITLE, TOKEN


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


def visit(page, url, **state):
    page.goto(f"{url}/?{urlencode(state, doseq=True)}")
    settled(page)


def settled(page):
    expect(page.locator("#columns")).to_have_attribute("aria-busy", "false")


def column(page, place=0):
    return page.locator("section").nth(place)


def titles(page, place=0):
    return column(page, place).locator("h3")


def shows(page, ranking, place=0):
    expect(titles(page, place)).to_have_text(list(ranking["title"]))
    settled(page)
    return list(ranking["item"])


def box(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def enter(page, name, text):
    box(page, name).fill(text)
    page.keyboard.press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def has_choices(page, *texts):
    expect(page.locator("#choices button")).to_have_text([f"{text} ×" for text in texts])
    settled(page)


def pick(page, title):
    enter(page, "Items you like", title)
    has_choices(page, title)


def test_search_critique_reload_and_undo(page, url, shop):
    visit(page, url)
    box(page, "User").fill("2")
    enter(page, "Search", "acid jazz")
    before = shows(page, shop.recommend("2", "acid jazz"))
    name = shop.keyphrases_of(before[0])[0]
    button(page, f"Less {name}").click()
    assert shows(page, shop.recommend("2", "acid jazz", dislike=[name])) != before
    page.reload()
    shows(page, shop.recommend("2", "acid jazz", dislike=[name]))
    button(page, "Undo").click()
    shows(page, shop.recommend("2", "acid jazz"))
    button(page, f"More {name}").click()
    shows(page, shop.recommend("2", "acid jazz", like=[name]))
    page.go_back()
    has_choices(page)
    button(page, "Undo").dblclick()
    shows(page, shop.recommend())
    expect(button(page, "Undo")).to_be_disabled()


def test_filters_more_results_similar_and_recent_items(page, url, shop):
    visit(page, url, user=2)
    log, stock = demo.generate()
    latest = log[: shop.about["rows"]].query("user == '2'")["item"].iloc[-1]
    expect(page.locator("#recent button").first).to_have_text(stock.set_index("item").title[latest])
    page.get_by_text("Filters").click()
    box(page, "genre").select_option("jazz")
    box(page, "in stock").select_option("Yes")
    page.get_by_label("price up to").fill("30")
    page.keyboard.press("Enter")
    where = {"genre": "jazz", "in_stock": True, "price": {"max": 30}}
    shows(page, shop.recommend("2", where=where))
    expect(page.locator("li").first).to_contain_text("genre: jazz")
    button(page, "More results").click()
    first = shows(page, shop.recommend("2", where=where, k=20))[0]
    page.locator("li").first.get_by_text("Similar").click()
    shows(page, shop.similar(first, where=where))
    button(page, "Remove genre: jazz").click()
    shows(page, shop.similar(first, where={"in_stock": True, "price": {"max": 30}}))
    expect(box(page, "genre")).to_have_value("Any")
    for ranking in (shop.similar(first, where=where), shop.recommend("2", where=where, k=20)):
        button(page, "Undo").click()
        shows(page, ranking)
    expect(box(page, "genre")).to_have_value("jazz")


def test_one_box_suggests_titles_and_past_searches(page, url, shop):
    visit(page, url)
    box(page, "Search").fill("g")
    expect(page.get_by_role("option", name="gospel past search")).to_be_visible()
    page.get_by_role("option", name="Gift Card title").click()
    shows(page, shop.recommend(query="Gift Card"))
    expect(page.locator("li").first).not_to_contain_text("not a direct match")
    expect(page.locator("li").last).to_contain_text("not a direct match")
    box(page, "User").fill("stranger")
    enter(page, "Search", "xqzvbnm")
    expect(column(page)).to_contain_text("Nothing matched. Showing popular items instead.")
    expect(page.locator("body")).not_to_contain_text(re.compile("embedder|training"))


def test_any_keyphrase_can_be_typed(page, url, shop):
    visit(page, url, q="jazz")
    assert not button(page, "Less banjo").is_visible()
    enter(page, "Less or more of", "more banj")
    has_choices(page, "more banjo")
    enter(page, "Search", "Less mellow")
    has_choices(page, "more banjo", "less mellow")
    shows(page, shop.recommend(query="jazz", like=["banjo"], dislike=["mellow"]))
    enter(page, "Search", "less than amber")
    expect(page).to_have_url(re.compile(r"q=less\+than\+amber"))
    has_choices(page, "more banjo", "less mellow")


def test_the_picker_matches_as_search_does(page, pair_url):
    visit(page, pair_url)
    wanted = {"sigur ros": "Sigur Rós", "bjork": "Björk", "the matrix": "The Matrix"}
    wanted |= {"radiohed": "Radiohead"}
    for count, typed in enumerate(wanted, 1):
        enter(page, "Items you like", typed)
        has_choices(page, *list(wanted.values())[:count])
    enter(page, "Items you like", "xqzvbnm")
    expect(page.get_by_text("No title is like that.")).to_be_visible()


def test_a_server_that_pauses_stops_and_comes_back_with_other_runs(page, folder, music, films):
    page.clock.install()
    with serving(folder / "music") as server:
        visit(page, server.url)
        pick(page, "Rihanna")
        psutil.Process(server.process.pid).suspend()
        enter(page, "Search", "pop")
        expect(page.get_by_role("status")).to_have_text("Loading…")
        page.clock.fast_forward(10_000)
        expect(page.get_by_role("alert")).to_contain_text("The server did not answer.")
        has_choices(page, "Rihanna")
    enter(page, "Items you like", "bjork")
    expect(page.locator("#personal")).to_contain_text("The server did not answer.")
    with serving(folder / "films", port=server.port):
        button(page, "Try again").click()
        expect(page.locator("h2")).to_have_text(re.compile("^films"))
        expect(column(page)).to_contain_text("This catalogue has no Rihanna.")


def test_undo_brings_back_a_removed_critique(page, url):
    visit(page, url, c=["-mellow", "-dark"])
    button(page, "Remove less mellow").click()
    has_choices(page, "less dark")
    button(page, "Undo").click()
    has_choices(page, "less mellow", "less dark")


def test_a_double_click_is_one_critique(page, url):
    visit(page, url, q="jazz")
    chip = page.locator(".less").first
    name = chip.inner_text().removeprefix("− ")
    chip.click()
    has_choices(page, f"less {name}")
    # The second half of a double-click, which comes after the list has changed.
    chip.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    has_choices(page, f"less {name}")


def test_a_name_that_a_critique_hides_is_shown_or_accounted_for(page, pair_url):
    visit(page, pair_url, c="-electronic")
    enter(page, "Search", "radiohead")
    expect(page).to_have_url(re.compile("radiohead"))
    settled(page)
    said = "Hidden by what you asked for less of: Radiohead" in column(page).inner_text()
    assert said != ("Radiohead" in titles(page).all_inner_texts())


def test_reasons_are_true(page, pair_url):
    def reasons(query):
        enter(page, "Search", query)
        expect(page).to_have_url(re.compile(urlencode({"q": query}).replace("+", r"\+")))
        settled(page)
        texts = column(page).locator(".why").all_inner_texts()
        return dict(zip(titles(page).all_inner_texts(), texts, strict=True))

    visit(page, pair_url)
    pick(page, "Lady Gaga")
    assert "Close to your Lady Gaga" in " ".join(reasons("pop").values())
    assert "Lady Gaga" not in reasons("megadeth")["Megadeth"]
    found = reasons("the slayer acoustic")
    assert found["Slayer"].split(" · ")[0] == "Matches “slayer”"
    assert "“the”" not in " ".join(found.values())


def test_on_a_phone_a_critique_and_undo_stay_in_view(page, url):
    page.set_viewport_size(PHONE)
    visit(page, url, q="jazz", user=2)
    page.locator("li").nth(8).locator(".less").first.click()
    expect(page.locator("#choices button")).to_be_in_viewport(ratio=1)
    settled(page)
    assert page.evaluate("scrollY") > 300
    expect(button(page, "Undo")).to_be_in_viewport(ratio=1)
    assert fits_its_width(page)


def test_the_keyboard_keeps_its_place(page, url):
    visit(page, url, c="-mellow")
    button(page, "Remove less mellow").press("Enter")
    has_choices(page)
    expect(button(page, "Undo")).to_be_focused()
    page.keyboard.press("Enter")
    has_choices(page, "less mellow")
    expect(button(page, "Undo")).to_be_disabled()
    expect(button(page, "Undo")).to_be_focused()
    button(page, "More results").press("Enter")
    expect(titles(page)).to_have_count(20)
    expect(button(page, "More results")).to_be_focused()

    box(page, "Items you like").fill("amber")
    options = page.get_by_role("listbox").get_by_role("option")
    expect(options).to_have_count(8)
    second = options.nth(1).inner_text().strip()
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp"):
        page.keyboard.press(key)
    expect(options.nth(1)).to_have_attribute("aria-selected", "true")
    page.keyboard.press("Enter")
    has_choices(page, second, "less mellow")
    expect(box(page, "Items you like")).to_be_focused()


def test_every_refusal_has_a_way_out(page, url, shop):
    visit(page, url, c="-zzz", where='{"colour": "red"}', item="band-0")
    shows(page, shop.recommend(history=["band-0"]))
    has_choices(page, "The Amber Anchors", "less zzz", "colour: red")
    expect(column(page)).to_contain_text("Nothing here is described as “zzz”")
    enter(page, "Less or more of", "less xqzvbnm")
    expect(page.get_by_text("Try another word.")).to_be_visible()
    enter(page, "Search", "a" * 1001)
    expect(page.get_by_role("alert")).to_contain_text("too long: the limit is 1,000")
    assert not button(page, "Try again").is_visible()
    button(page, "Go back").click()
    shows(page, shop.recommend(history=["band-0"]))
    visit(page, url, where=json.dumps({"price": "cheap", "genre": None}))
    button(page, "Start again").click()
    shows(page, shop.recommend())


def test_two_runs_say_what_differs_and_how_their_lists_do(page, tmp_path):
    log = demo.generate_tastes()[0]
    runs = {"a": ("march.csv", 8), "b": ("april.csv", 16)}
    for name, (file, dim) in runs.items():
        log.to_csv(tmp_path / file, index=False)
        settings = [f"data.path={tmp_path / file}", f"model.dim={dim}", f"out={tmp_path / name}"]
        main(["train", "data=table", "emb=random", "train.epochs=2", "eval=none", *settings])
    with serving(*(tmp_path / name for name in runs)) as server:
        visit(page, server.url, q="mellow", n=30)
    lists = [titles(page, place).all_inner_texts() for place in (0, 1)]
    for place, (file, dim) in enumerate(runs.values()):
        heading = column(page, place).locator("h2 code")
        expect(heading).to_have_text([f"data={file}", f"model.dim={dim}"])
        texts, other = column(page, place).locator(".name").all_inner_texts(), lists[1 - place]
        for rank, (title, text) in enumerate(zip(lists[place], texts, strict=True)):
            assert ("only in this list" in text) == (title not in other)
            if title in other:
                theirs = other.index(title)
                assert (f"no. {theirs + 1} in the other" in text) == (theirs != rank)
    assert 0 < len(set(lists[0]) & set(lists[1])) < 30


def test_another_catalogue_does_not_take_a_pick_for_its_own(page, pair_url, music, films):
    visit(page, pair_url)
    pick(page, "Rihanna")
    rihanna = music.recommend(query="rihanna")["item"][0]
    shows(page, music.recommend(history=[rihanna]))
    assert shows(page, films.recommend(), 1) != list(films.recommend(history=[rihanna])["item"])
    notice = column(page, 1).locator(".notice")
    expect(notice).to_contain_text("This catalogue has no Rihanna.")
    expect(notice.get_by_role("button").first).to_contain_text("Film")
    box(page, "Items you like").fill("film 12")
    page.get_by_role("option", name="Film 12 films").click()
    shows(page, films.recommend(history=["band-12"]), 1)


def test_markup_in_a_title_stays_text(page, pair_url):
    visit(page, pair_url, q="script trio")
    expect(titles(page, 1).first).to_have_text(SCRIPT_TITLE)
    pick(page, SCRIPT_TITLE)
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("window.hit") is None


def test_the_token_is_asked_for_once(page, locked, shop):
    visit(page, locked.url, q="jazz")
    for token in ("wrong", TOKEN):
        page.get_by_label("This server needs its token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text("That token was refused.")).to_have_count(int(token != TOKEN))
    shows(page, shop.recommend(query="jazz"))
    assert TOKEN not in page.url
    visit(again := page.context.new_page(), locked.url)
    shows(again, shop.recommend())
    button(again, "Forget the token").click()
    expect(button(again, "Unlock")).to_be_visible()


@needs_axe
@pytest.mark.parametrize(
    ("scheme", "size"), [("light", {"width": 1200, "height": 800}), ("dark", PHONE)]
)
def test_axe_finds_no_serious_fault(page, url, pair_url, locked, scheme, size):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size(size)
    visit(page, url, user=2, q="gift card", c=["-dark", "+jazz"], where='{"in_stock": true}')
    page.get_by_text("Filters").click()
    box(page, "Search").fill("amber")
    expect(page.get_by_role("listbox")).to_be_visible()
    page.keyboard.press("ArrowDown")
    assert serious_faults(page) == []
    for address, state in ((pair_url, {"item": "band-1", "q": "xqzvbnm"}), (locked.url, {})):
        visit(page, address, **state)
        assert serious_faults(page) == []
