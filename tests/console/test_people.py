import re
from datetime import timedelta

from tests.console.actions import ON_A_DESKTOP, ON_A_PHONE, button, expect, press
from tests.console.large_site import AWKWARD, PEOPLE, PERSIAN
from tests.daemons import eventually
from tests.galleries import noise_look
from transom_server.operations.actor import Actor
from transom_server.operations.badges import issue_badge
from transom_server.operations.erasure import erase_person
from transom_server.operations.looks import add_look
from transom_server.operations.people import renew_consent
from transom_server.storage.consent import Consent
from transom_server.storage.schema import now


def names(page):
    return page.locator(".person h2")


@ON_A_DESKTOP
def test_names_are_found_as_people_type_them(page):
    page.visit("people")
    o_brien, lukasz, strauss, li, persian = AWKWARD
    searches = {"O'Brien": o_brien, "lukasz": lukasz, "obrien siobhan": o_brien, "Strauss, Jorg": strauss}
    searches |= {"Joerg Strauss": strauss, "STRAU\u1e9e": strauss}
    for typed, name in (searches | {"明": li, persian.replace("\u200c", ""): persian}).items():
        page.get_by_label("Search").fill(typed)
        expect(names(page)).to_have_text([name])


@ON_A_DESKTOP
def test_everyone_can_be_reached_without_a_search(page, site):
    page.visit("people")
    expect(page.get_by_text(f"1\u201360 of {PEOPLE}")).to_be_visible()
    seen = set(names(page).all_text_contents())
    while (further := page.locator(".pager").get_by_text("Next")).is_enabled():
        further.click()
        expect(page.locator(".pager")).to_contain_text(f"{len(seen) + 1}\u2013")
        seen |= set(names(page).all_text_contents())
    assert seen == set(site.people)


def test_a_search_outlasts_renaming_renewing_and_back(page, site):
    page.visit("people?search=teak")
    page.get_by_label("Search").fill("teak uma")
    expect(names(page)).to_have_text(["Uma Teak"])
    for action, label, text in (("Rename", "Name", "Uma Teak"), ("Renew", "Consent", "form 8")):
        button(page, action).dblclick()
        expect(page.get_by_role("dialog")).to_have_count(1)
        page.get_by_role("textbox", name=label).fill(text)
        button(page.get_by_role("dialog"), action).dblclick()
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(names(page)).to_have_text(["Uma Teak"])
    expect(page.get_by_role("main")).to_contain_text("form 8")
    page.get_by_role("main").get_by_role("link", name="Visits").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Visits")
    page.go_back()
    expect(names(page)).to_have_text(["Uma Teak"])
    expect(page.get_by_label("Search")).to_have_value("teak uma")


@ON_A_PHONE
def test_messages_show_names_as_they_are_written_and_no_ids(page):
    page.visit("people?search=lukasz")
    press(page, "Rename")
    page.get_by_role("textbox", name="Name").fill(PERSIAN)
    press(page.get_by_role("dialog"), "Rename")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(
        f"'{PERSIAN}' is enrolled already"
    )
    for place in ("enrol?person=0123abcd", "visits?id=0123abcd"):
        page.visit(place)
        expect(page.get_by_text("There is no such")).to_be_visible()
        expect(page.locator("body")).not_to_contain_text("0123abcd")


@ON_A_PHONE
def test_a_look_is_deleted_but_not_the_last(page, site):
    person = add_look(Actor(site.gallery), site.gallery.people.named("Wen Ash"), noise_look(1, "hat"))
    page.visit("people?search=wen+ash")
    press(page, "Delete the look hat")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.locator(".person")).not_to_contain_text("hat")
    expect(page.get_by_role("button", name="Delete the look")).to_have_count(0)
    assert site.gallery.people.get(person.id).looks == person.looks[:1]


@ON_A_DESKTOP
def test_two_records_of_one_face_are_merged_and_two_faces_are_not(page, site, camera):
    kept = camera.enrol("Zed One", "sim-a")
    other = camera.enrol("Zed Two", "sim-a", twin=True)
    issue_badge(Actor(site.gallery), other.id, "12:77")
    renew_consent(Actor(site.gallery), other.id, Consent.given("form 8", now() + timedelta(days=2)))
    camera.enrol("Zed Three", "sim-b")
    page.visit("people?search=zed")
    press(page.get_by_role("region", name=kept.name), "Merge")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Search").fill("three zed")
    dialog.get_by_label("Search").press("Enter")
    expect(dialog.get_by_label("Zed Three")).not_to_be_checked()
    dialog.get_by_label("Zed Three").check()
    press(dialog, "Continue")
    press(dialog, "Merge")
    expect(dialog).to_contain_text("do not have the same face")
    press(dialog, "Cancel")
    press(page.get_by_role("region", name=kept.name), "Merge")
    dialog.get_by_label("Search").fill("zed")
    dialog.get_by_label("Zed Two").check()
    press(dialog, "Continue")
    expect(dialog).to_contain_text("Badges12:77")
    press(dialog, "Merge")
    expect(names(page)).to_have_text(["Zed One", "Zed Three"])
    assert len(site.gallery.people.get(kept.id).looks) == 2
    assert site.gallery.people.get(kept.id).consent == kept.consent


@ON_A_DESKTOP
def test_a_look_with_no_usable_frame_is_flagged(page, site, camera):
    ada = camera.enrol("Yan Old", "sim-c", twin=True)
    add_look(Actor(site.gallery), ada, noise_look(1, "hat"))
    eventually(lambda: site.gallery.looks.is_unusable(site.gallery.people.get(ada.id).looks[1].id))
    page.visit("people?search=yan+old")
    expect(page.locator(".look").filter(has_text="No usable frame")).to_have_text([re.compile("hat")])
    erase_person(Actor(site.gallery), ada.id)
