"""What a person does on the page, and what they then see."""

from urllib.parse import urlencode

from playwright.sync_api import expect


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
