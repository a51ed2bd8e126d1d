"""A door with a lock, behind a real agent with simulated hardware."""

from tests.console.actions import expect, press
from transom_lab.simulator.door import SimulatedDoor
from transom_protocol.keys import KeyPair
from transom_server.access.reason import AccessReason


def test_a_door_shows_its_mode_takes_a_badge_and_tells_of_a_fault(page, site, device):
    gallery, keys = site.gallery, KeyPair.generate()
    name = gallery.cameras.pair(f"Lab {device}", keys.public.hex()).name
    grace = gallery.people.add_without_face("Grace", badge_only=True)
    gallery.badges.issue(grace.id, "12:1")
    gallery.cameras.allow(name, [grace.id])
    card = page.get_by_role("region", name=name)
    with SimulatedDoor(site.server.contact, keys, fps=2) as door:
        page.visit("doors")
        expect(card.get_by_text("Badge and face")).to_be_visible()
        for number, answer in (("12:2", "Refused. The badge is no one's."), ("12:1", "Granted. A rule")):
            press(card, "Present a badge")
            page.get_by_label("Badge number").fill(number)
            press(page.get_by_role("dialog"), "Present")
            expect(page.get_by_text(answer)).to_be_visible()
        expect(card.get_by_role("link", name="Badge of Grace")).to_contain_text("Granted")
        door.service = lambda _: "the reader does not answer"
        expect(card).to_contain_text("Door fault")
        expect(card.get_by_role("alert")).to_contain_text("the reader does not answer")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    gallery.cameras.revoke(name)
    gallery.people.erase(grace.id)

    wordless = (
        "async (all) => { const { whyAllowed } = await import('./words.js');"
        " return all.filter((access) => !whyAllowed({ access })); }"
    )
    assert page.evaluate(wordless, [each.value for each in AccessReason]) == ["not_recognized"]
