"""What an operator does and sees."""

import csv

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

ON_A_DESKTOP, ON_A_PHONE = (pytest.mark.parametrize("device", [device]) for device in ("desktop", "phone"))
"""For a slow test whose neighbours show the same page on the other device. The rest run on both."""


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def press(scope, name):
    button(scope, name).click()


def choose(scope, label, option):
    scope.get_by_role("combobox", name=label).select_option(label=option)


def open_filters(page):
    expect(page.locator(".listing")).to_be_visible()
    if not page.get_by_role("form", name="Filters").is_visible():
        page.get_by_text("Filters").click()


def rows(page):
    return page.locator(".visits button")


def go_to(page, title):
    page.get_by_role("navigation").get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def exported(page):
    with page.expect_download() as download:
        press(page, "Export CSV")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def is_in_sight(element):
    """All of it is on the screen, with nothing over it or cutting it off."""
    return element.evaluate("""element => {
        const { left, right, top, bottom } = element.getBoundingClientRect();
        const corners = [[left + 4, top + 4], [right - 4, bottom - 4]];
        return corners.every(([x, y]) => element.contains(document.elementFromPoint(x, y)));
    }""")
