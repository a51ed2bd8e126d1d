import pytest

from tests.galleries import add, let_expire
from transom_protocol.door.policy import Person
from transom_protocol.errors import InputError
from transom_server.operations.actor import Actor
from transom_server.operations.badges import issue_badge, revoke_badges
from transom_server.operations.people import add_person
from transom_server.storage.errors import Conflict


def holder(gallery, number):
    return gallery.policies.at(None, badge=number).holder_of(number)


def test_a_badge_names_one_person_until_it_is_revoked(gallery):
    ada, bo = add(gallery, "Ada"), add(gallery, "Bo")
    badge = issue_badge(Actor(gallery), ada.id, "012-00345")
    assert issue_badge(Actor(gallery), ada.id, "12:345") == badge
    with pytest.raises(Conflict, match="Ada holds"):
        issue_badge(Actor(gallery), bo.id, "12:345")
    let_expire(gallery, ada)
    assert holder(gallery, "12:345") == Person(
        ada.id,
        badges=("12:345",),
        has_face=True,
        badge_only=False,
        suspended=True,
        expires_at=gallery.people.get(ada.id).consent.expires_at,
    )
    revoke_badges(Actor(gallery), badge.id)
    assert holder(gallery, "12:345") is None


def test_enrolling_someone_on_the_roster_keeps_their_badge_and_ends_a_badge_only_pass(gallery):
    cy = add_person(Actor(gallery), "Cy", external_id="E7", badge_only=True)
    issue_badge(Actor(gallery), cy.id, "7")
    assert (cy.consent, cy.suspended, cy.needs_enrolling) == (None, False, False)
    assert holder(gallery, "7") == Person(
        cy.id, badges=("7",), has_face=False, badge_only=True, suspended=False
    )
    cy = add(gallery, "cy")
    assert cy.external_id == "E7"
    assert holder(gallery, "7") == Person(
        cy.id,
        badges=("7",),
        has_face=True,
        badge_only=False,
        suspended=False,
        expires_at=cy.consent.expires_at,
    )
    with pytest.raises(Conflict):
        add(gallery, "Cy")


def test_no_two_people_hold_one_card_and_no_one_what_a_reader_cannot_send(sqlite):
    actor, ada, bo = Actor(sqlite), add(sqlite, "Ada"), add(sqlite, "Bo")
    issue_badge(actor, ada.id, "04:A2:B3:C4")
    with pytest.raises(Conflict, match=r"Ada holds .* the same card"):
        issue_badge(actor, bo.id, "C4B3A204")
    for number, cause in (("visitor_7", "no reader"), ("0", "no card"), ("9" * 81, "longer than 80")):
        with pytest.raises(InputError, match=cause):
            issue_badge(actor, bo.id, number)
    issue_badge(actor, bo.id, "Visitor_7", api_only=True)
    assert holder(sqlite, "visitor_7").id == bo.id
