"""A door's factors, PINs, holidays and roles, as the console offers them."""

from tests.console.actions import ON_A_DESKTOP, ON_A_PHONE, choose, expect, go_to, press
from tests.console.large_site import ZONE
from tests.galleries import library
from tests.server.operations.test_holidays import calendar, day
from transom_lab.simulator.door import SimulatedAgent
from transom_protocol.door.state import DoorEventKind
from transom_protocol.keys import KeyPair


@ON_A_PHONE
def test_a_door_is_given_a_pin_at_night_and_who_lacks_one_is_given_it(page, site):
    access, dialog = library(site.gallery).access, page.get_by_role("dialog")
    access.set_time_zone(ZONE.key)
    door, pia = access.add_door("Yard"), access.add_person("Pia")
    access.allow("Yard", "Pia")
    page.visit(f"access?door={door.id}")
    choose(page, "What opens the lock", "Badge alone")
    page.get_by_text("Something else at given hours").click()
    page.get_by_role("textbox", name="Badge and PIN").fill("daily 19:00-07:00")
    page.get_by_role("textbox", name="Unlock hours").fill("mon 9-5")
    press(page, "Save")
    expect(page.get_by_role("region", name="Settings")).to_contain_text("ends on the next day")
    page.get_by_role("textbox", name="Unlock hours").fill("")
    press(page, "Save")
    expect(page.get_by_text("The door's settings are saved.")).to_be_visible()
    assert site.gallery.doors.get(door.id).settings.modes == ("badge_alone", "badge_and_pin")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    press(page, "Who is left to enrol?")
    choose(dialog, "Before it asks for", "Badge and PIN")
    expect(dialog.get_by_role("listitem")).to_have_text("PiaNo badgeNo PIN")
    dialog.get_by_role("link", name="Pia").click()
    press(page, "Set a PIN")
    page.get_by_label("New PIN").fill("4817")
    page.get_by_label("Once more").fill("4817")
    press(dialog, "Save")
    expect(page.get_by_role("region", name="PIN")).to_contain_text("They have one.")
    assert site.gallery.people.get(pia.id).has_pin
    library(site.gallery).forget("Pia")

    page.visit(f"access?door={door.id}")
    press(page, "Lock down")  # Although no agent has ever been heard there.
    press(dialog, "Lock down")
    expect(page.get_by_text("It is locked down, so no rule holds.")).to_be_visible()
    press(page, "Delete this door")
    press(dialog, "Delete")
    expect(page.get_by_role("option", name="Yard")).to_have_count(0)
    assert not site.gallery.doors.find("Yard")


@ON_A_DESKTOP
def test_holidays_are_previewed_and_only_the_ticked_ones_close(page, site):
    access, dialog = library(site.gallery).access, page.get_by_role("dialog")
    events = (
        f"{name}{day(start)}\nRRULE:FREQ=YEARLY" for name, start in (("Spring", 20200301), ("Fair", 20200505))
    )
    access.set_time_zone(ZONE.key)
    before = access.closed_days()
    page.visit("access?tab=calendar")
    press(page, "Import holidays")
    file = {"name": "ours.ics", "mimeType": "text/calendar", "buffer": calendar(*events).encode()}
    dialog.get_by_label("Calendar").set_input_files(file)
    press(dialog, "Check")
    dialog.get_by_role("checkbox", name="Fair").uncheck()
    press(dialog, "Import")
    expect(page.get_by_role("region", name="Closed days")).to_contain_text("1 March")
    added = [one.day for one in access.closed_days() if one not in before]
    assert {(one.month, one.day) for one in added} == {(3, 1)}
    access.reopen_on(*added)


@ON_A_DESKTOP
def test_each_role_is_offered_only_what_it_may_do(blank_page, site):
    page, library_site, keys = blank_page, library(site.gallery), KeyPair.generate()
    library_site.cameras.pair("Wicket", keys.public.hex())
    buttons, links = (
        page.get_by_role("main").get_by_role("button"),
        page.get_by_role("navigation").get_by_role("link"),
    )
    with SimulatedAgent(site.server.contact, keys, fps=2):
        page.goto(f"{site.url}/#token={library_site.tokens.create('desk', role='operator', doors='Wicket')}")
        expect(buttons).to_have_text(["Lock down all", "Unlock", "Hold open", "Present a badge", "Lock down"])
        expect(links).to_have_text(["Doors", "Visits", "Events", "People", "Access"])
        go_to(page, "People")
        expect(page.get_by_role("region", name="Ada Ash").get_by_role("button")).to_have_count(0)

        page.goto(f"{site.url}/#token={library_site.tokens.create('clerk', role='enroller')}")
        expect(links).to_have_text(["Doors", "Enrol", "Visits", "Events", "People", "Access"])
        expect(page.get_by_role("region", name="Wicket")).to_contain_text("Locked")
        expect(buttons).to_have_count(0)
        go_to(page, "People")
        expect(page.get_by_role("region", name="Ada Ash")).to_contain_text("Renew")
        expect(page.get_by_role("region", name="Ada Ash")).not_to_contain_text("Erase")
    library_site.cameras.revoke("Wicket")
    library_site.access.delete_door("Wicket")
    named = page.evaluate("async () => Object.keys((await import('./words.js')).DOOR_EVENTS)")
    assert set(named) == set(DoorEventKind)
