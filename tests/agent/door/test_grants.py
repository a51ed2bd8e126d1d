import pytest

from transom_agent.door.grants import Grants
from transom_protocol.messages import Card, Grant

CARD, CROP = Card(b"\x01\x02\x03\x40", 26), (7, 0.25)


@pytest.fixture
def grants():
    grants = Grants()
    grants.begin(100, card=CARD)
    grants.note_crop(*CROP, captured_s=104)
    return grants


@pytest.mark.parametrize(
    ("badge", "crop", "expires_s"), [(True, CROP, 106), (False, CROP, 106), (True, None, 102)]
)
class TestEachKindOfGrant:
    def test_opens_once(self, grants, badge, crop, expires_s):
        grant = Grant(grants.attempt.attempt if badge else None, crop)
        assert grants.redeem(grant, expires_s - 0.01) == (CARD if badge else None, expires_s)
        assert grants.redeem(grant, expires_s - 0.01) is None

    def test_expires_two_seconds_after_its_cause(self, grants, badge, crop, expires_s):
        assert grants.redeem(Grant(grants.attempt.attempt if badge else None, crop), expires_s) is None

    def test_opens_no_other_door_and_no_later_run(self, grants, badge, crop, expires_s):
        other = Grants()
        other.begin(100, card=CARD)
        other.note_crop(8, 0.25, captured_s=104)
        assert other.redeem(Grant(grants.attempt.attempt if badge else None, crop), expires_s - 1) is None


def test_a_grant_for_an_earlier_badge_does_not_let_the_next_one_through(grants):
    first = grants.attempt
    second = grants.begin(104, card=Card(b"\xff", 8))
    assert grants.redeem(Grant(first.attempt, CROP), 104.1) is None
    assert grants.attempt == second


def test_a_fresh_face_does_not_revive_an_old_badge(grants):
    grants.note_crop(7, 9.0, captured_s=111)
    assert grants.redeem(Grant(grants.attempt.attempt, (7, 9.0)), 111.1) is None


def test_nothing_opens_for_someone_who_has_left_or_for_no_cause(grants):
    grants.forget_track(7)
    assert grants.redeem(Grant(None, CROP), 104.1) is None
    assert grants.redeem(Grant(None, None), 100.1) is None


def test_the_panel_gets_the_card_that_was_read_whatever_the_server_says(grants):
    assert grants.redeem(Grant(grants.attempt.attempt, CROP, Card(b"\xff", 8)), 104.1).card == CARD
