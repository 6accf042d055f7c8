"""The page, in real Chromium."""

import json
import re
from urllib.parse import urlencode

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

import hypersar
from hypersar.cli import main
from hypersar.data import demo
from scripts.common import serving
from tests.browser import PHONE, fits_its_width, needs_axe, serious_faults
from tests.server.conftest import SCRIPT_TITLE, TOKEN
from tests.server.steps import (
    box,
    button,
    column,
    enter,
    has_choices,
    pick,
    settled,
    shows,
    titles,
    visit,
)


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


def test_after_a_critique_low_in_a_list_it_and_undo_and_the_new_top_are_in_view(page, url):
    page.set_viewport_size(PHONE)
    visit(page, url, q="jazz", user=2)
    page.locator("li").nth(8).locator(".less").first.click()
    expect(page.locator("#choices button")).to_be_in_viewport(ratio=1)
    settled(page)
    expect(page.locator("li").first).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") > 0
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
    expect(page.locator("li").nth(10)).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("li").nth(10).get_by_text("Like", exact=True)).to_be_focused()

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
        visit(page, server.url, q="mellow", n=[30, 30])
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
    visit(
        page,
        url,
        user=2,
        q="gift card",
        c=["-dark", "+jazz"],
        where='{"in_stock": true}',
        sort="price",
    )
    page.get_by_text("Filters").click()
    box(page, "Search").fill("amber")
    expect(page.get_by_role("listbox")).to_be_visible()
    page.keyboard.press("ArrowDown")
    assert serious_faults(page) == []
    for address, state in ((pair_url, {"item": "band-1", "q": "xqzvbnm"}), (locked.url, {})):
        visit(page, address, **state)
        assert serious_faults(page) == []


def test_the_total_the_counts_and_the_sort_menu(page, url, shop):
    visit(page, url, q="amber", where='{"genre": "rock"}')
    wanted = shop.recommend(query="amber", where={"genre": "rock"}, facets=["in_stock"]).attrs
    genres = shop.recommend(query="amber", facets=["genre"]).attrs["facets"]["genre"]
    expect(page.locator(".total")).to_contain_text(f"{wanted['total']} match")
    page.get_by_text("Filters").click()
    expect(box(page, "in stock")).to_contain_text(f"No ({wanted['facets']['in_stock'][False]})")
    box(page, "genre").select_option(label=f"jazz ({genres['jazz']})")
    shows(page, shop.recommend(query="amber", where={"genre": "jazz"}))
    expect(page.locator(".total")).to_contain_text(f"{genres['jazz']} match")
    box(page, "Sort by").select_option(label="price: high to low")
    shows(page, shop.recommend(query="amber", where={"genre": "jazz"}, sort="-price"))
    expect(page.locator("li").first).to_contain_text("Sorted by price")
    page.reload()
    expect(box(page, "Sort by")).to_have_value("-price")


@pytest.mark.parametrize(
    ("typed", "chips"),
    [
        ("less acid-jazz", ["less acid jazz"]),
        ("not pop", ["less pop"]),
        ("less pop, more acoustic", ["less pop", "more acoustic"]),
    ],
)
@pytest.mark.parametrize("name", ["Search", "Less or more of"])
def test_typed_critiques_are_no_search(page, url, name, typed, chips):
    visit(page, url, q="mellow")
    enter(page, name, typed)
    has_choices(page, *chips)
    expect(box(page, "Search")).to_have_value("mellow")


def test_another_action_sends_what_is_typed_as_enter_would(page, url):
    visit(page, url, q="mellow")
    box(page, "Search").fill("less pop")
    box(page, "Sort by").select_option(label="price: high to low")
    has_choices(page, "less pop")
    expect(box(page, "Search")).to_have_value("mellow")
    expect(page.locator("li").first).to_contain_text("Sorted by price")


def test_a_bare_keyphrase_is_asked_about(page, url):
    visit(page, url)
    enter(page, "Less or more of", "less")
    expect(page.get_by_text("Of what?")).to_be_visible()
    enter(page, "Less or more of", "acoustic")
    expect(page.get_by_text("Less or more? Choose one.")).to_be_visible()
    has_choices(page)
    page.get_by_role("option", name="more acoustic", exact=True).click()
    has_choices(page, "more acoustic")


def test_show_takes_what_is_typed_in_any_box_or_says_why_not(page, url):
    visit(page, url)
    box(page, "Items you like").fill("The Amber Anchors")
    box(page, "Less or more of").fill("less pop")
    button(page, "Show").press("Enter")
    has_choices(page, "The Amber Anchors", "less pop")
    box(page, "Items you like").fill("xqzvbnm")
    button(page, "Show").press("Enter")
    expect(page.get_by_text("No title is like that.")).to_be_visible()


def test_the_filter_that_hides_what_is_sought_is_named(page, url):
    genre = demo.generate()[1].set_index("title")["genre"]["The Amber Anchors"]
    where = {"genre": {"not": genre}, "price": {"min": 0}}
    visit(page, url, q="The Amber Anchors", where=json.dumps(where))
    has_choices(page, f"genre: not {genre}", "price: from 0")
    expect(page.locator(".notice")).to_contain_text("the filter on genre: The Amber Anchors.")
    expect(page.locator(".notice")).not_to_contain_text("price")


def test_a_saved_link_outlasts_a_renaming(page, url, shop, tmp_path):
    visit(page, url)
    pick(page, "The Amber Anchors")
    renamed = shop.update(items=pd.DataFrame({"item": ["band-0"], "title": ["Anchors Aweigh"]}))
    renamed.save(tmp_path / "live")
    with serving(tmp_path / "live") as server:
        page.goto(page.url.replace(url, server.url))
        has_choices(page, "Anchors Aweigh")
        shows(page, renamed.recommend(history=["band-0"]))


def test_a_critique_keeps_a_list_of_similar_items(page, url, shop):
    visit(page, url, q="jazz", similar="band-0")
    before = shows(page, shop.similar("band-0"))
    name = shop.keyphrases_of(before[0])[0]
    button(page, f"Less {name}").click()
    assert shows(page, shop.similar("band-0", dislike=[name])) != before
    box(page, "Less or more of").fill("more banjo")
    button(page, "Show").press("Enter")
    has_choices(page, "similar to The Amber Anchors", f"less {name}", "more banjo")


@pytest.mark.parametrize("state", [{"user": 2}, {"user": 7}, {"item": "band-3", "c": "+acoustic"}])
def test_every_personal_result_has_a_reason(page, url, state):
    visit(page, url, n=60, **state)
    reasons = page.locator(".why").all_inner_texts()
    assert len(reasons) == 60
    assert all(reasons)
    assert ("You asked for more acoustic" in reasons[0]) == ("c" in state)


def test_on_a_phone_more_results_of_the_second_run_are_its_own(page, pair_url, music, films):
    page.set_viewport_size(PHONE)
    visit(page, pair_url)
    column(page, 1).get_by_text("More results").click()
    shows(page, films.recommend(k=20), 1)
    shows(page, music.recommend())
    expect(column(page, 1).locator("li").nth(10)).to_be_in_viewport()


def test_two_runs_are_treated_alike(page, tmp_path):
    lamps = [f"Lamp {n}" for n in range(12)]
    shelves = {
        "a": (lamps, "red", "2024-01-31"),
        "b": (["Lamp 11", "Kettle"], "blue", "2025-05-05"),
    }
    for name, (own, colour, day) in shelves.items():
        items = pd.DataFrame({"item": own, "title": own, "colour": colour, "added": day})
        log = pd.DataFrame(
            [(n, one) for n in range(3) for one in own[:-1]], columns=["user", "item"]
        )
        hypersar.fit(log, items=items, model="counts", verbose=False).save(
            tmp_path / name / "model"
        )
    with serving(tmp_path / "a" / "model", tmp_path / "b" / "model") as server:
        visit(page, server.url, q="kettle")
        expect(page.locator("h2 > span")).to_have_text(["a/model", "b/model"])
        for place, fillers in enumerate([10, 1]):
            expect(column(page, place).get_by_text("not a direct match")).to_have_count(fillers)
        page.get_by_text("Filters").click()
        menu = box(page, "colour").locator("option")
        expect(menu).to_have_text(["Any", "blue (0 / 1)", "red (0 / 0)"])
        page.get_by_label("added from").fill("2025-01-01")
        expect(column(page)).to_contain_text("Nothing is left to show.")
        expect(titles(page, 1)).to_have_count(2)
        box(page, "Items you like").fill("lamp")
        expect(page.get_by_role("option", name="Lamp 11", exact=True)).to_be_visible()
        expect(page.get_by_role("option", name="a/model")).to_have_count(7)
