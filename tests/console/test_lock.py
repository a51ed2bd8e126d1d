"""A door with a lock, behind a real agent with simulated hardware."""

from tests.console.actions import expect, press
from tests.daemons import eventually
from tests.galleries import add, door_id, let_expire, library
from transom_lab.simulator.door import SimulatedAgent
from transom_protocol.cards import card_for_panel
from transom_protocol.door.reason import AccessReason
from transom_protocol.keys import KeyPair
from transom_server.operations.actor import Actor
from transom_server.operations.badges import issue_badge
from transom_server.operations.cameras import pair_camera
from transom_server.operations.doors import allow
from transom_server.operations.erasure import erase_person
from transom_server.operations.people import add_person


def test_a_door_shows_its_mode_takes_a_badge_and_tells_of_a_fault(page, site, device):
    gallery, keys = site.gallery, KeyPair.generate()
    name = pair_camera(Actor(gallery), f"Lab {device}", keys.public.hex()).name
    grace = add_person(Actor(gallery), "Grace", badge_only=True)
    issue_badge(Actor(gallery), grace.id, "12:1")
    allow(Actor(gallery), door_id(gallery, name), "person", [grace.id])
    issue_badge(Actor(gallery), (olaf := add(gallery, "Olaf")).id, "12:3")
    card = page.get_by_role("region", name=name)
    with SimulatedAgent(site.server.contact, keys, fps=2) as door:
        page.visit("doors")
        expect(card.get_by_text("Badge and face; a badge-only pass needs no face")).to_be_visible()
        for number, answer in (("12:2", "Refused. The badge is no one's."), ("12:1", "Granted. A rule")):
            press(card, "Present a badge")
            page.get_by_label("Badge number").fill(number)
            press(page.get_by_role("dialog"), "Present")
            expect(page.get_by_text(answer)).to_be_visible()
        expect(card.get_by_role("link", name="Badge of Grace")).to_contain_text("Granted")
        let_expire(gallery, olaf)
        door.present(card_for_panel("12:3"))
        expect(card.get_by_role("link", name="Badge of a suspended person")).to_contain_text("Refused")

        page.visit(f"access?tab=roster&person={grace.id}")
        press(page, "Issue a badge")
        with page.expect_request("**/readings"):
            press(page, "Read a card")
        eventually(lambda: site.server.locked_doors._readings)
        door.present(card_for_panel("12:4"))
        expect(page.get_by_label("Number")).to_have_value("12:4")

        page.visit("doors")
        door.devices.service = lambda _: "the reader does not answer"
        expect(card).to_contain_text("Door fault")
        expect(card.get_by_role("alert")).to_contain_text("the reader does not answer")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    library(gallery).cameras.revoke(name)
    for person in (grace, olaf):
        erase_person(Actor(gallery), person.id)

    wordless = (
        "async (all) => { const { whyAllowed } = await import('./words.js');"
        " return all.filter((access) => !whyAllowed({ access })); }"
    )
    assert page.evaluate(wordless, [each.value for each in AccessReason]) == ["not_recognized"]
