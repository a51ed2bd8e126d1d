import pytest

from tests.galleries import add, let_expire
from transom_protocol.errors import InputError
from transom_server.access.badges import Holder, holder_of, number_on_card
from transom_server.storage.badges import badge_number
from transom_server.storage.errors import Conflict


def holder(gallery, number):
    with gallery.database.reading() as connection:
        return holder_of(connection, number)


def test_a_badge_names_one_person_until_it_is_revoked(gallery):
    ada, bo = add(gallery, "Ada"), add(gallery, "Bo")
    badge = gallery.badges.issue(ada.id, "012-00345")
    assert gallery.badges.issue(ada.id, "12:345") == badge
    with pytest.raises(Conflict, match="Ada holds"):
        gallery.badges.issue(bo.id, "12:345")
    let_expire(gallery, ada)
    assert holder(gallery, "12:345") == Holder(ada.id, "Ada", has_face=True, badge_only=False, suspended=True)
    gallery.badges.revoke(badge.id)
    assert holder(gallery, "12:345") is None


def test_enrolling_someone_on_the_roster_keeps_their_badge_and_ends_a_badge_only_pass(gallery):
    cy = gallery.people.add_without_face("Cy", external_id="E7", badge_only=True)
    gallery.badges.issue(cy.id, "7")
    assert (cy.consent, cy.suspended, cy.needs_enrolling) == (None, False, False)
    assert holder(gallery, "7") == Holder(cy.id, "Cy", has_face=False, badge_only=True, suspended=False)
    assert add(gallery, "cy").external_id == "E7"
    assert holder(gallery, "7") == Holder(cy.id, "Cy", has_face=True, badge_only=False, suspended=False)
    with pytest.raises(Conflict):
        add(gallery, "Cy")


@pytest.mark.parametrize(("typed", "stored"), [(" 0042 ", "42"), ("0xFF", "255"), ("04:A2:B3", "04:a2:b3")])
def test_numbers_are_stored_in_one_form(typed, stored):
    assert badge_number(typed) == stored


@pytest.mark.parametrize("typed", ["", "1.23E+11", "12 345", "12,345", "9" * 99])
def test_a_number_that_a_spreadsheet_has_mangled_is_refused(typed):
    with pytest.raises(InputError):
        badge_number(typed)


def test_a_26_bit_card_is_known_by_facility_and_card_and_any_other_by_all_its_bits():
    bits = int("1" + "00001100" + "0001000000000011" + "1", 2)
    assert number_on_card((bits << 6).to_bytes(4), 26) == "12:4099"
    assert number_on_card((bits - 1 << 6).to_bytes(4), 26) == str(bits - 1)
    assert number_on_card(bytes.fromhex("04a2b3c4"), 32) == badge_number("0x04A2B3C4")
