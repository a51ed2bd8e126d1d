"""What can change between a face's match and the transaction that would open the door."""

from dataclasses import replace

import pytest

from tests.galleries import STRANGER, add, decided, let_expire, recognised, record
from transom_protocol.clock import steady_s
from transom_protocol.limits import GRANT_S
from transom_protocol.messages import Denial, Grant
from transom_server.access.attempts import BadgeAttempt, LockedDoor
from transom_server.access.badges import card_with_number
from transom_server.access.grants import DoorRequest
from transom_server.storage.doors import DoorMode
from transom_server.storage.gallery import Gallery
from transom_server.storage.visits import VisitFilter

NUMBER, CROP = "12:1", (7, 0.5)


@pytest.fixture
def gallery(tmp_path):
    with Gallery.open(tmp_path) as gallery:
        gallery.cameras.pair("front", "key")
        yield gallery


@pytest.fixture
def ada(gallery):
    person = add(gallery, "Ada")
    gallery.cameras.allow("front", [person.id])
    gallery.badges.issue(person.id, NUMBER)
    return person


def ask(gallery, decision, door=None, *, number=NUMBER, crop=CROP, age_s=-60):
    """The event's `access`, and what the agent is told. Unless aged, a request cannot expire."""
    told, at_s = [], steady_s() - age_s
    attempt = BadgeAttempt(1, number, "reader", at_s, told.append) if number else None
    request = DoorRequest(door or LockedDoor("front"), told.append, attempt, crop, at_s)
    event = record(gallery, replace(decided(decision), request=request))
    assert event.granted == any(isinstance(each, Grant) for each in told)
    assert gallery.visits.get(event.id).event == event
    return event.access, told


def reissue(gallery, _):
    gallery.badges.revoke(gallery.badges.numbered(NUMBER).id)
    gallery.badges.issue((bo := add(gallery, "Bo")).id, NUMBER)
    gallery.cameras.allow("front", [bo.id])


def test_a_match_opens_once_in_a_cooldown(gallery, ada):
    gallery.cameras.configure("front", cooldown_s=600)
    door = LockedDoor("front")
    assert ask(gallery, recognised(ada), door) == ("always", [Grant(1, CROP)])
    assert ask(gallery, recognised(ada), door) == ("cooldown", [Denial(1)])


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda gallery, ada: gallery.badges.revoke(gallery.badges.numbered(NUMBER).id), "unknown_badge"),
        (reissue, "wrong_face"),
        (lambda gallery, ada: gallery.people.erase(ada.id), "unknown_badge"),
        (let_expire, "suspended"),
        (lambda gallery, ada: gallery.cameras.disallow("front", [ada.id]), "no_rule"),
        (lambda gallery, ada: gallery.cameras.revoke("front"), "camera_revoked"),
        (lambda gallery, ada: gallery.cameras.configure("front", mode=DoorMode.REPORT_ONLY), "report_only"),
    ],
)
def test_a_match_opens_nothing_after_a_change(gallery, ada, change, why):
    change(gallery, ada)
    assert ask(gallery, recognised(ada)) == (why, [Denial(1)])


def test_a_match_that_is_too_old_opens_nothing(gallery, ada):
    assert ask(gallery, recognised(ada), age_s=GRANT_S) == ("late", [Denial(1)])


def test_a_badge_opens_without_a_face_only_as_a_pass(gallery):
    grace = gallery.people.add_without_face("Grace")
    gallery.cameras.allow("front", [grace.id])
    gallery.badges.issue(grace.id, NUMBER)
    assert ask(gallery, STRANGER, crop=None) == ("not_enrolled", [Denial(1)])
    gallery.people.amend(grace.id, badge_only=True)
    assert ask(gallery, STRANGER, crop=None, age_s=GRANT_S) == ("late", [Denial(1)])
    assert ask(gallery, STRANGER, crop=None) == ("always", [Grant(1, None)])


def test_a_face_alone_opens_only_where_chosen_and_only_for_whoever_is_still_there(gallery, ada):
    assert ask(gallery, recognised(ada), number=None) == ("badge_needed", [])
    gallery.cameras.configure("front", mode=DoorMode.FACE_ALONE)
    assert ask(gallery, recognised(ada), number=None) == ("always", [Grant(None, CROP)])
    assert ask(gallery, recognised(ada), number=None, crop=None) == ("late", [])
    assert ask(gallery, STRANGER, number=None) == ("not_recognized", [Denial(None)])


def test_a_panel_is_sent_a_card_for_a_face_alone(gallery, ada):
    gallery.cameras.configure("front", mode=DoorMode.FACE_ALONE, cooldown_s=0)
    door = LockedDoor("front")
    door.has_panel = True
    assert ask(gallery, recognised(ada), door, number=None)[1] == [
        Grant(None, CROP, card_with_number(NUMBER))
    ]
    gallery.badges.revoke(gallery.badges.numbered(NUMBER).id)
    assert ask(gallery, recognised(ada), door, number=None) == ("no_card", [Denial(None)])


def test_a_persons_visits_take_in_those_of_their_badge_once_each(gallery, ada):
    ask(gallery, recognised(ada))
    ask(gallery, STRANGER)
    ask(gallery, STRANGER, number=None)
    ask(gallery, recognised(ada), number=None)
    gallery.people.amend(ada.id, badge_only=True)
    ask(gallery, STRANGER, crop=None)
    hers = VisitFilter(person_id=ada.id)
    first = gallery.visits.page(hers, limit=2)
    found = first + gallery.visits.page(hers, before=first[-1].number)
    assert [one.event.access for one in found] == ["always", "badge_needed", "wrong_face", "always"]
    assert len(gallery.visits.page(replace(hers, allowed=False))) == 2
