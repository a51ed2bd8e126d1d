from datetime import date, datetime

import pytest

from tests.galleries import STRANGER, add, let_expire, recognised, visit
from transom_server.access.rules import Permission, permission
from transom_server.storage.doors import DoorMode, DoorSettings, door_settings
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.hours import Hours


@pytest.fixture
def ada(gallery):
    gallery.cameras.pair("front", "key 1")
    gallery.cameras.pair("back", "key 2")
    gallery.calendar.set_time_zone("europe/berlin")
    return add(gallery, "Ada")


def ask(gallery, person, moment, camera="front"):
    with gallery.database.reading() as connection:
        return permission(connection, camera, person.id, datetime.fromisoformat(moment))


def test_a_replacement_camera_takes_over_the_door(gallery):
    ada = add(gallery, "Ada")
    gallery.cameras.pair("front", "key 1")
    gallery.cameras.allow("front", [ada.id])
    assert gallery.cameras.revoke("front").revoked
    assert not visit(gallery, recognised(ada)).allowed
    new = gallery.cameras.pair("front", "key 2")
    assert (new.revoked, new.public_key, new.allowed) == (False, "key 2", {ada.id})


def test_only_those_on_a_cameras_list_are_allowed(gallery):
    ada, bo = add(gallery, "Ada"), add(gallery, "Bo")
    gallery.cameras.pair("front", "key 1")
    gallery.cameras.pair("back", "key 2")
    gallery.cameras.allow("front", [ada.id])
    assert visit(gallery, recognised(ada), "front").allowed
    assert not visit(gallery, recognised(bo), "front").allowed
    assert not visit(gallery, recognised(ada), "back").allowed
    gallery.cameras.disallow("front", [ada.id])
    assert not visit(gallery, recognised(ada), "front").allowed
    with pytest.raises(NotFound):
        gallery.cameras.allow("front", ["nobody"])


def test_every_decision_says_why_in_the_event_and_the_log(gallery, ada):
    def why(decision):
        event = visit(gallery, decision)
        assert gallery.visits.get(event.id).event == event
        return event.access, event.group

    assert why(STRANGER) == ("not_recognized", None)
    assert why(recognised(ada)) == ("no_rule", None)
    gallery.groups.add((staff := gallery.groups.create("Staff")).id, [ada.id])
    gallery.rules.allow("front", "group", [staff.id])
    assert why(recognised(ada)) == ("always", "Staff")
    assert visit(gallery, recognised(ada)).as_late().access == "late"
    gallery.cameras.revoke("front")
    assert why(recognised(ada)) == ("camera_revoked", None)
    gallery.people.erase(ada.id)
    assert {each.event.group for each in gallery.visits.page()} == {None}


@pytest.mark.parametrize(
    ("hours", "inside", "outside"),
    [
        # Berlin's clocks go forward on 29 March 2026 and back on 25 October, both at 01:00 UTC.
        ("daily 08:00-18:00", ["03-28T07:00", "03-29T06:00"], ["03-28T06:59", "03-29T05:59", "03-29T16:00"]),
        ("daily 08:00-18:00", ["10-24T06:00", "10-25T16:59"], ["10-24T16:00", "10-25T06:59"]),
        ("sun 02:00-03:00", ["10-25T00:30", "10-25T01:30"], ["03-29T00:59", "03-29T01:00", "10-25T02:00"]),
        ("sat 22:00-06:00", ["03-28T21:00", "03-29T03:59", "10-25T04:59"], ["03-29T04:00", "10-25T05:00"]),
        ("sun 22:00-06:00", ["03-30T03:59"], ["03-30T04:00", "03-29T03:00"]),
    ],
)
def test_hours_follow_the_wall_clock_through_daylight_saving(sqlite, hours, inside, outside):
    ada = add(sqlite, "Ada")
    sqlite.cameras.pair("front", "key")
    sqlite.calendar.set_time_zone("Europe/Berlin")
    sqlite.rules.allow("front", "person", [ada.id], Hours.parse(hours))
    assert {ask(sqlite, ada, f"2026-{at}Z").reason for at in inside} == {"in_hours"}
    assert {ask(sqlite, ada, f"2026-{at}Z").reason for at in outside} == {"outside_hours"}


def test_a_closed_day_is_the_sites_day_and_spares_only_rules_that_say_so(gallery, ada):
    gallery.groups.add((guards := gallery.groups.create("Guards")).id, [ada.id])
    for door in ("front", "back"):
        gallery.rules.allow(door, "person", [ada.id], Hours.parse("daily 00:00-24:00"))
    gallery.calendar.close([date(2026, 12, 25)])
    gallery.calendar.close([date(2026, 12, 26)], "BACK")
    moments = ("2026-12-24T22:59Z", "2026-12-24T23:00Z", "2026-12-25T23:00Z")
    assert [ask(gallery, ada, at).reason for at in moments] == ["in_hours", "closed_day", "in_hours"]
    assert ask(gallery, ada, moments[2], "back").reason == "closed_day"
    gallery.rules.allow("front", "group", [guards.id], Hours.parse("fri 0-1"), on_closed_days=True)
    assert ask(gallery, ada, moments[1]) == Permission("in_hours", "Guards")
    gallery.cameras.allow("back", [ada.id])
    assert ask(gallery, ada, moments[1], "back") == Permission("always")
    let_expire(gallery, ada)
    assert ask(gallery, ada, moments[1], "back").reason == "suspended"


def test_hours_need_a_time_zone(gallery):
    gallery.cameras.pair("front", "key")
    with pytest.raises(Conflict, match="time zone"):
        gallery.rules.allow("front", "person", [add(gallery, "Ada").id], Hours.parse("mon 8-9"))


def test_the_audit_says_who_gained_and_lost_which_door(gallery, ada):
    front, staff = gallery.cameras.named("front").id, gallery.groups.create("Staff").id
    for _ in range(2):
        gallery.cameras.allow("front", [ada.id])
    gallery.rules.allow("front", "person", [ada.id], Hours.parse("mon 8-9"))
    gallery.cameras.disallow("front", [ada.id])
    gallery.groups.add(staff, [ada.id])
    gallery.groups.delete(staff)
    assert [(entry.action, entry.target) for entry in gallery.audit.entries(ada.id)[1:]] == [
        ("access_gained", front),
        ("hours_changed", front),
        ("access_lost", front),
        ("group_joined", staff),
        ("group_left", staff),
    ]


def test_a_doors_settings_pass_to_a_replacement_and_a_revoked_door_only_reports(gallery):
    assert gallery.cameras.pair("front", "key 1").settings == DoorSettings()
    gallery.cameras.configure("front", mode=DoorMode.FACE_ALONE)
    gallery.cameras.configure("front", cooldown_s=0)
    gallery.cameras.revoke("front")
    with gallery.database.reading() as connection:
        assert door_settings(connection, "front").mode == "report_only"
    assert gallery.cameras.pair("front", "key 2").settings == DoorSettings(DoorMode.FACE_ALONE, 0)
