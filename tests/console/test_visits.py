import re
from datetime import timedelta
from zoneinfo import ZoneInfo

from tests.console.actions import (
    ON_A_DESKTOP,
    ON_A_PHONE,
    button,
    choose,
    expect,
    exported,
    is_in_sight,
    open_filters,
    press,
    rows,
)
from tests.console.large_site import DOORS, LAST_MIDNIGHT, ZONE
from tests.galleries import library
from transom_server.storage.audit import Action
from transom_server.storage.visits import VisitFilter

DAY = LAST_MIDNIGHT - timedelta(days=9)
HOUR = f"from={DAY:%Y-%m-%d}T14:00&to={DAY:%Y-%m-%d}T15:00"


def detail(page):
    return page.get_by_role("region", name="The chosen visit")


def test_one_local_hour_is_found_and_exported_as_it_is_shown(page):
    page.visit("visits")
    open_filters(page)
    page.get_by_label("From", exact=True).fill(f"{DAY:%Y-%m-%d}T14:00")
    page.get_by_label("To", exact=True).fill(f"{DAY:%Y-%m-%d}T15:00")
    expect(rows(page)).to_have_count(18)
    sheet = exported(page)
    assert [row["id"] for row in sheet] == [row.get_attribute("value") for row in rows(page).all()]
    assert (sheet[-1]["decided_at"], sheet[-1]["zone"]) == (f"{DAY:%Y-%m-%d} 14:00:00", "UTC+05:45")

    choose(page, "Access", "Refused")
    expect(rows(page)).to_have_count(3)
    page.reload()
    expect(rows(page)).to_have_count(3)
    assert [row["allowed"] for row in exported(page)] == ["False"] * 3

    page.get_by_label("To", exact=True).fill(f"{DAY:%Y-%m-%d}T13:00")
    expect(page.get_by_text("“To” must be later than “From”.")).to_be_visible()
    expect(rows(page)).to_have_count(0)
    page.get_by_label("To", exact=True).press("Backspace")
    page.get_by_role("heading", level=1).click()
    expect(page.get_by_text("Give both a day and a time.")).to_be_visible()


def test_a_refused_person_does_not_look_allowed_and_the_visit_says_why(page):
    page.visit(f"visits?{HOUR}&outcome=recognized")
    badges = [rows(page).get_by_text(word, exact=True).first for word in ("Allowed", "Refused")]
    assert len({badge.evaluate("badge => getComputedStyle(badge).color") for badge in badges}) == 2
    badges[1].click()
    expect(detail(page)).to_contain_text("They came outside their hours at this door.")
    page.reload()
    expect(detail(page)).to_contain_text("They came outside their hours at this door.")


@ON_A_DESKTOP
def test_the_filter_keeps_its_person_as_it_comes_to_offer_everyone(page, site):
    page.visit(f"visits?person_id={site.people['Ada Ash']}")
    (whose := page.get_by_role("combobox", name="Person")).focus()
    expect(whose).to_have_value(site.people["Ada Ash"])
    choose(page, "Person", "Ada Bay")
    expect(rows(page).first).to_contain_text("Ada Bay")


@ON_A_PHONE
def test_a_revoked_door_stays_in_the_filter(page):
    page.visit(f"visits?{HOUR}")
    choose(page, "Door", f"{DOORS[-1]} (no camera)")
    expect(rows(page).filter(has_not_text=DOORS[-1])).to_have_count(0)
    expect(rows(page).first).to_contain_text(DOORS[-1])


def test_first_and_last_of_a_day_leave_out_replays_and_refusals(page, site):
    day = site.gallery.visits.page(VisitFilter(since=DAY, until=DAY + timedelta(days=1)), limit=None)
    times = {}
    for event in (visit.event for visit in day if visit.event.allowed and not visit.event.replayed):
        times.setdefault(event.person, []).append(f"{event.decided_at.astimezone(ZONE):%Y-%m-%d %H:%M:%S}")

    page.visit(f"visits?from={DAY:%Y-%m-%d}T00:00&to={DAY + timedelta(days=1):%Y-%m-%d}T00:00")
    press(page, "First and last")
    expect(page.locator("tbody tr")).to_have_count(len(times))
    row = page.get_by_role("row").filter(has_text="李明")
    expect(row).to_have_text(re.compile(f"{min(times['李明'])[11:16]}.*{max(times['李明'])[11:16]}"))
    assert {row["person"]: (row["first_at"], row["last_at"]) for row in exported(page)} == {
        name: (min(theirs), max(theirs)) for name, theirs in times.items()
    }


def test_an_opened_visit_starts_at_its_answer_and_the_list_keeps_its_place(page, device):
    page.visit("visits")
    press(page, "Show older")
    row = rows(page).nth(70)
    row.scroll_into_view_if_needed()
    place, name = row.bounding_box(), row.locator("strong").text_content()
    assert is_in_sight(row.locator("time"))
    row.click()
    expect(detail(page).get_by_role("heading", level=2)).to_have_text(name)
    assert is_in_sight(detail(page).get_by_role("heading", level=2))
    assert page.url.endswith(f"id={row.get_attribute('value')}")
    if device == "phone":
        page.go_back()
        expect(detail(page)).to_have_count(0)
        row.click()
        press(page, "Close")
        expect(page).to_have_url(re.compile("#/visits$"))
    assert row.bounding_box() == place
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


@ON_A_DESKTOP
def test_a_visit_is_marked_as_wrongly_named_and_counted(page, site):
    page.visit("visits?id=visit-4001")
    press(page, "Mark as wrongly named")
    expect(button(page, "The name was right")).to_be_visible()
    assert site.gallery.audit.entries("visit-4001")[-1].action is Action.MISNAMED
    page.keyboard.press("Escape")
    page.get_by_role("link", name="1 visit marked as wrongly named").click()
    expect(rows(page)).to_have_text([re.compile("Wrongly named")])
    rows(page).click()
    press(page, "The name was right")
    expect(page.get_by_text("1 visit marked")).to_have_count(0)


@ON_A_DESKTOP
def test_times_are_the_sites_and_a_replay_is_marked(page, site):
    access, far = library(site.gallery).access, ZoneInfo("America/St_Johns")
    replay = site.gallery.visits.get("visit-4001").event
    local = replay.decided_at.astimezone(far)
    access.set_time_zone(far.key)
    try:
        page.visit(f"visits?from={local:%Y-%m-%dT%H:%M}&to={local + timedelta(minutes=1):%Y-%m-%dT%H:%M}")
        expect(page.get_by_text("Times are in America/St Johns.")).to_be_visible()
        expect(rows(page)).to_have_text([re.compile(f"{local:%H:%M}ReplayAllowed")])
        assert [row["decided_at"] for row in exported(page)] == [f"{local:%Y-%m-%d %H:%M:%S}"]
    finally:
        access.set_time_zone(ZONE.key)
