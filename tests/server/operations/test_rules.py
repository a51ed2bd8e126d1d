from datetime import date, datetime

import pytest

from tests.galleries import STRANGER, add, door_id, let_expire, library, listed, recognised, visit
from transom_protocol.door.hours import Hours
from transom_protocol.door.policy import DoorMode, DoorSettings, Permission
from transom_server.operations.actor import Actor
from transom_server.operations.calendar import close_days, set_time_zone
from transom_server.operations.cameras import pair_camera
from transom_server.operations.doors import allow, configure_door, disallow
from transom_server.operations.erasure import erase_person
from transom_server.operations.groups import add_members, create_group, delete_group
from transom_server.operations.standing import check_access
from transom_server.storage.errors import Conflict, NotFound


@pytest.fixture
def ada(gallery):
    pair_camera(Actor(gallery), "front", "key 1")
    pair_camera(Actor(gallery), "back", "key 2")
    set_time_zone(Actor(gallery), "europe/berlin")
    return add(gallery, "Ada")


def ask(gallery, person, moment, camera="front"):
    return check_access(gallery, door_id(gallery, camera), person.id, datetime.fromisoformat(moment))


def test_a_replacement_camera_takes_over_the_door(gallery):
    ada = add(gallery, "Ada")
    pair_camera(Actor(gallery), "front", "key 1")
    allow(Actor(gallery), door_id(gallery, "front"), "person", [ada.id])
    assert library(gallery).cameras.revoke("front").revoked
    assert not visit(gallery, recognised(ada)).allowed
    new = pair_camera(Actor(gallery), "front", "key 2")
    assert (new.revoked, new.public_key, listed(gallery, new.door)) == (False, "key 2", {ada.id})


def test_only_those_on_a_cameras_list_are_allowed(gallery):
    ada, bo = add(gallery, "Ada"), add(gallery, "Bo")
    pair_camera(Actor(gallery), "front", "key 1")
    pair_camera(Actor(gallery), "back", "key 2")
    allow(Actor(gallery), door_id(gallery, "front"), "person", [ada.id])
    assert visit(gallery, recognised(ada), "front").allowed
    assert not visit(gallery, recognised(bo), "front").allowed
    assert not visit(gallery, recognised(ada), "back").allowed
    disallow(Actor(gallery), door_id(gallery, "front"), "person", [ada.id])
    assert not visit(gallery, recognised(ada), "front").allowed
    with pytest.raises(NotFound):
        allow(Actor(gallery), door_id(gallery, "front"), "person", ["nobody"])


def test_every_decision_says_why_in_the_event_and_the_log(gallery, ada):
    def why(decision):
        event = visit(gallery, decision)
        assert gallery.visits.get(event.id).event == event
        return event.access, event.group

    assert why(STRANGER) == ("not_recognized", None)
    assert why(recognised(ada)) == ("no_rule", None)
    add_members(Actor(gallery), (staff := create_group(Actor(gallery), "Staff")).id, [ada.id])
    allow(Actor(gallery), door_id(gallery, "front"), "group", [staff.id])
    assert why(recognised(ada)) == ("always", "Staff")
    assert visit(gallery, recognised(ada)).as_late().access == "late"
    library(gallery).cameras.revoke("front")
    assert why(recognised(ada)) == ("camera_revoked", None)
    erase_person(Actor(gallery), ada.id)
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
    pair_camera(Actor(sqlite), "front", "key")
    set_time_zone(Actor(sqlite), "Europe/Berlin")
    allow(Actor(sqlite), door_id(sqlite, "front"), "person", [ada.id], Hours.parse(hours))
    assert {ask(sqlite, ada, f"2026-{at}Z").reason for at in inside} == {"in_hours"}
    assert {ask(sqlite, ada, f"2026-{at}Z").reason for at in outside} == {"outside_hours"}


def test_a_closed_day_is_the_sites_day_and_spares_only_rules_that_say_so(gallery, ada):
    add_members(Actor(gallery), (guards := create_group(Actor(gallery), "Guards")).id, [ada.id])
    for door in ("front", "back"):
        allow(Actor(gallery), door_id(gallery, door), "person", [ada.id], Hours.parse("daily 00:00-24:00"))
    close_days(Actor(gallery), [date(2026, 12, 25)])
    close_days(Actor(gallery), [date(2026, 12, 26)], door_id(gallery, "BACK"))
    moments = ("2026-12-24T22:59Z", "2026-12-24T23:00Z", "2026-12-25T23:00Z")
    assert [ask(gallery, ada, at).reason for at in moments] == ["in_hours", "closed_day", "in_hours"]
    assert ask(gallery, ada, moments[2], "back").reason == "closed_day"
    allow(
        Actor(gallery),
        door_id(gallery, "front"),
        "group",
        [guards.id],
        Hours.parse("fri 0-1"),
        on_closed_days=True,
    )
    assert ask(gallery, ada, moments[1]) == Permission("in_hours", "Guards")
    allow(Actor(gallery), door_id(gallery, "back"), "person", [ada.id])
    assert ask(gallery, ada, moments[1], "back") == Permission("always")
    let_expire(gallery, ada)
    assert ask(gallery, ada, moments[1], "back").reason == "suspended"


def test_hours_need_a_time_zone(gallery):
    pair_camera(Actor(gallery), "front", "key")
    with pytest.raises(Conflict, match="time zone"):
        allow(
            Actor(gallery),
            door_id(gallery, "front"),
            "person",
            [add(gallery, "Ada").id],
            Hours.parse("mon 8-9"),
        )


def test_the_audit_says_who_gained_and_lost_which_door(gallery, ada):
    front, staff = door_id(gallery, "front"), create_group(Actor(gallery), "Staff").id
    for _ in range(2):
        allow(Actor(gallery), door_id(gallery, "front"), "person", [ada.id])
    allow(Actor(gallery), door_id(gallery, "front"), "person", [ada.id], Hours.parse("mon 8-9"))
    disallow(Actor(gallery), door_id(gallery, "front"), "person", [ada.id])
    add_members(Actor(gallery), staff, [ada.id])
    delete_group(Actor(gallery), staff)
    assert [(entry.action, entry.target) for entry in gallery.audit.entries(ada.id)[1:]] == [
        ("access_gained", front),
        ("hours_changed", front),
        ("access_lost", front),
        ("group_joined", staff),
        ("group_left", staff),
    ]


def test_a_doors_settings_pass_to_a_replacement(gallery):
    assert pair_camera(Actor(gallery), "front", "key 1").door.settings == DoorSettings()
    configure_door(Actor(gallery), door_id(gallery, "front"), mode=DoorMode.FACE_ALONE)
    configure_door(Actor(gallery), door_id(gallery, "front"), cooldown_s=0)
    library(gallery).cameras.revoke("front")
    assert pair_camera(Actor(gallery), "front", "key 2").door.settings == DoorSettings(DoorMode.FACE_ALONE, 0)
