"""What can change between a face's match and the transaction that would open the door."""

from dataclasses import replace
from datetime import UTC

import pytest

from tests.galleries import STRANGER, add, decided, door_id, let_expire, library, recognised, record
from transom_protocol.cards import card_for_panel
from transom_protocol.clock import steady_s
from transom_protocol.door.machine import GRACE_S
from transom_protocol.door.policy import DoorMode, Person, Policy
from transom_protocol.door.steps import Badge, Compared, Heartbeat, Tick, Visitor
from transom_protocol.limits import GRANT_S
from transom_protocol.messages import Denial, Grant
from transom_server.operations.actor import Actor
from transom_server.operations.badges import issue_badge, revoke_badges
from transom_server.operations.cameras import pair_camera
from transom_server.operations.doors import allow, configure_door, disallow
from transom_server.operations.erasure import erase_person
from transom_server.operations.people import add_person, amend_person
from transom_server.operations.pins import set_pin
from transom_server.pipeline.decided_visit import DoorRequest
from transom_server.pipeline.locked_door import LockedDoor
from transom_server.pipeline.reporting import face_of
from transom_server.storage.gallery import Gallery
from transom_server.storage.visit_days import visit_days
from transom_server.storage.visits import VisitFilter

NUMBER, CROP = "12:1", (7, 0.5)


@pytest.fixture
def gallery(tmp_path):
    with Gallery.open(tmp_path) as gallery:
        pair_camera(Actor(gallery), "front", "key")
        yield gallery


@pytest.fixture
def ada(gallery):
    person = add(gallery, "Ada")
    allow(Actor(gallery), door_id(gallery, "front"), "person", [person.id])
    issue_badge(Actor(gallery), person.id, NUMBER)
    return person


def locked(*, has_panel=False):
    door = LockedDoor(lambda *_: None)
    door.step(Heartbeat(has_panel), Policy())
    return door


def ask(gallery, decision, door=None, *, number=NUMBER, crop=CROP, age_s=0, source="reader"):
    """The event's `access`, and what the agent is told. Unless aged, a claim cannot expire."""
    told, door, at_s = [], door or locked(), steady_s() + 60 * (not age_s) - age_s
    face, badge = face_of(decision, crop, at_s, None), Badge(1, number, source, at_s)
    if not number:
        (claim,) = door.step(Visitor(CROP[0], face, at_s), Policy())
    elif not crop:
        (claim,) = door.step(badge, Policy())
    else:
        badge = replace(badge, read_s=at_s - 2 * GRACE_S)
        door.step(badge, Policy(people={"anyone": Person("anyone", badges=(number,))}))
        (claim,) = door.step(Compared(badge, face), Policy()) or door.step(Tick(is_last=True), Policy())
    event = record(gallery, replace(decided(decision), request=DoorRequest(door, claim, told.append)))
    assert event.granted == any(isinstance(each, Grant) for each in told)
    assert gallery.visits.get(event.id).event == event
    return event.access, told


def reissue(gallery, _):
    revoke_badges(Actor(gallery), gallery.badges.numbered(NUMBER).id)
    issue_badge(Actor(gallery), (bo := add(gallery, "Bo")).id, NUMBER)
    allow(Actor(gallery), door_id(gallery, "front"), "person", [bo.id])


def test_a_match_opens_once_in_a_cooldown(gallery, ada):
    configure_door(Actor(gallery), door_id(gallery, "front"), cooldown_s=600)
    door = locked()
    assert ask(gallery, recognised(ada), door) == ("always", [Grant(1, CROP)])
    assert ask(gallery, recognised(ada), door) == ("cooldown", [Denial(1)])


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (
            lambda gallery, ada: revoke_badges(Actor(gallery), gallery.badges.numbered(NUMBER).id),
            "unknown_badge",
        ),
        (reissue, "wrong_face"),
        (lambda gallery, ada: erase_person(Actor(gallery), ada.id), "unknown_badge"),
        (let_expire, "suspended"),
        (
            lambda gallery, ada: disallow(Actor(gallery), door_id(gallery, "front"), "person", [ada.id]),
            "no_rule",
        ),
        (lambda gallery, ada: library(gallery).cameras.revoke("front"), "camera_revoked"),
        (
            lambda gallery, ada: configure_door(
                Actor(gallery), door_id(gallery, "front"), mode=DoorMode.REPORT_ONLY
            ),
            "report_only",
        ),
    ],
)
def test_a_match_opens_nothing_after_a_change(gallery, ada, change, why):
    change(gallery, ada)
    assert ask(gallery, recognised(ada)) == (why, [Denial(1)])


def test_a_match_that_is_too_old_opens_nothing(gallery, ada):
    assert ask(gallery, recognised(ada), age_s=GRANT_S) == ("late", [Denial(1)])


def test_a_badge_opens_without_a_face_only_as_a_pass(gallery):
    grace = add_person(Actor(gallery), "Grace")
    allow(Actor(gallery), door_id(gallery, "front"), "person", [grace.id])
    issue_badge(Actor(gallery), grace.id, NUMBER)
    assert ask(gallery, STRANGER, crop=None) == ("not_enrolled", [Denial(1)])
    amend_person(Actor(gallery), grace.id, badge_only=True)
    assert ask(gallery, STRANGER, crop=None, age_s=GRANT_S) == ("late", [Denial(1)])
    assert ask(gallery, STRANGER, crop=None) == ("always", [Grant(1, None)])


def test_a_face_alone_opens_only_where_chosen_and_only_for_whoever_is_still_there(gallery, ada):
    assert ask(gallery, recognised(ada), number=None) == ("badge_needed", [])
    configure_door(Actor(gallery), door_id(gallery, "front"), mode=DoorMode.FACE_ALONE)
    assert ask(gallery, recognised(ada), number=None) == ("always", [Grant(None, CROP)])
    assert ask(gallery, recognised(ada), number=None, crop=None) == ("late", [])
    assert ask(gallery, STRANGER, number=None) == ("not_recognized", [Denial(None)])


def test_a_panel_is_sent_a_card_for_a_face_alone(gallery, ada):
    configure_door(Actor(gallery), door_id(gallery, "front"), mode=DoorMode.FACE_ALONE, cooldown_s=0)
    door = locked(has_panel=True)
    assert ask(gallery, recognised(ada), door, number=None)[1] == [Grant(None, CROP, card_for_panel(NUMBER))]
    revoke_badges(Actor(gallery), gallery.badges.numbered(NUMBER).id)
    assert ask(gallery, recognised(ada), door, number=None) == ("no_card", [Denial(None)])


def test_a_persons_visits_take_in_those_of_their_badge_once_each(gallery, ada):
    ask(gallery, recognised(ada))
    ask(gallery, STRANGER)
    ask(gallery, STRANGER, number=None)
    ask(gallery, recognised(ada), number=None)
    amend_person(Actor(gallery), ada.id, badge_only=True)
    ask(gallery, STRANGER, crop=None)
    hers = VisitFilter(person_id=ada.id)
    first = gallery.visits.page(hers, limit=2)
    found = first + gallery.visits.page(hers, before=first[-1].number)
    assert [one.event.access for one in found] == ["always", "badge_needed", "wrong_face", "always"]
    assert [one.event.access for one in gallery.visits.page(replace(hers, allowed=False))] == [
        "badge_needed",
        "wrong_face",
    ]


def test_no_one_is_allowed_whom_the_lock_holds_back(gallery, ada):
    door = locked()
    ask(gallery, recognised(ada), door, number=None)
    for _ in range(2):
        ask(gallery, recognised(ada), door)
    found = [(one.event.allowed, one.event.granted, one.event.access) for one in gallery.visits.page()]
    assert found == [(False, False, "cooldown"), (True, True, "always"), (False, False, "badge_needed")]


def test_wrong_pins_count_across_restarts_until_a_new_pin_is_set(gallery, ada):
    def typing(pin):
        door = locked()
        (claim,) = door.step(Badge(1, NUMBER, "reader", steady_s() + 60, pin=pin), Policy())
        request = DoorRequest(door, claim, lambda _: None)
        return record(gallery, replace(decided(STRANGER), request=request)).access

    configure_door(Actor(gallery), door_id(gallery, "front"), mode=DoorMode.BADGE_AND_PIN)
    set_pin(Actor(gallery), ada.id, "7391")
    assert [*map(typing, ["0"] * 5 + ["7391"])] == ["wrong_pin"] * 5 + ["pin_blocked"]
    set_pin(Actor(gallery), ada.id, "7392")
    assert typing("7392") == "always"


def test_no_one_is_allowed_at_a_door_that_only_reports_with_a_lock_or_without(gallery, ada):
    configure_door(Actor(gallery), door_id(gallery, "front"), mode=DoorMode.REPORT_ONLY)
    record(gallery, decided(recognised(ada)))
    for number in (NUMBER, None):
        ask(gallery, recognised(ada), number=number)
    assert [(one.event.allowed, one.event.access) for one in gallery.visits.page()] == [
        (False, "report_only")
    ] * 3
    assert attendance(gallery) == [3]


def test_neither_a_refusal_nor_a_pass_presented_from_afar_is_attendance(gallery, ada):
    amend_person(Actor(gallery), ada.id, badge_only=True)
    assert ask(gallery, recognised(ada), number=None)[0] == "badge_needed"
    assert ask(gallery, STRANGER, crop=None, source="api")[0] == "always"
    assert attendance(gallery) == []
    ask(gallery, STRANGER, crop=None)
    disallow(Actor(gallery), door_id(gallery, "front"), "person", [ada.id])
    record(gallery, decided(recognised(ada)))
    assert attendance(gallery) == [1]


def attendance(gallery):
    return [one.visits for day in visit_days(gallery.visits, VisitFilter(), UTC) for one in day]
