import re

import numpy as np

from tests.console.actions import ON_A_PHONE, button, choose, expect, press
from tests.console.large_site import DOORS
from tests.galleries import STRANGER, door_id, library, visit
from transom_protocol.keys import KeyPair


def test_a_camera_shows_its_agent_and_experts_and_keeps_its_visits_when_renamed(page, site, camera):
    visit(site.gallery, STRANGER, camera.name)
    site.server.cameras.note_evidence(camera.name, {"shape": 9.0, "infrared": 4.0, "colour": 0.0})
    page.visit("doors")
    expect(page.get_by_role("region", name=DOORS[0])).to_contain_text(
        re.compile(r"Last seen.*:\d\dAgent1\.0\.0")
    )
    card = page.get_by_role("region", name=camera.name)
    expect(card).to_contain_text("Agent1.2.3Experts at work: infrared, shape")
    button(card, "Manage").dblclick()
    press(page.get_by_role("dialog"), "Rename")
    page.get_by_role("textbox", name="Name").fill(name := f"Lobby {camera.name}")
    press(page.get_by_role("dialog"), "Rename")
    expect(page.get_by_role("region", name=name)).to_contain_text("Unknown person")
    camera.name = name
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_door_shows_the_stranger_rate_that_its_camera_measured(page, site, camera):
    for scores in np.random.default_rng(0).normal(5, 4, (20, 7)):
        site.server.stranger_rates.note(camera.name, scores)
    site.server.stranger_rates.store()
    page.visit("doors")
    expect(page.get_by_role("region", name=camera.name)).to_contain_text(
        re.compile(
            r"Stranger rate: about 1 in 1,000, from \d+ comparisons in 20 visits; the threshold is raised"
        )
    )


def test_pairing_a_replacement_says_what_it_inherits_and_ends_on_how_to_start_it(page, site, device):
    library(site.gallery).cameras.revoke(name := site.pair(f"Side {device}").name)
    page.visit("doors")
    press(page, "Pair a camera")
    dialog = page.get_by_role("dialog")
    page.get_by_label("Paste what it prints").fill(KeyPair.generate().public.hex())
    page.get_by_label("Name the camera").fill(name.upper())
    expect(dialog).to_contain_text("takes over that door's rules")
    button(dialog, "Pair").dblclick()
    expect(dialog).to_contain_text(f"{name} is paired")
    expect(dialog).to_contain_text("has taken over that door's rules")
    expect(dialog).to_contain_text("transom agent orbbec")
    press(dialog, "Done")
    expect(page.get_by_role("region", name=name)).to_contain_text("transom agent orbbec")
    library(site.gallery).cameras.revoke(name)


@ON_A_PHONE
def test_a_token_is_made_shown_once_and_revoked(page, site, device):
    page.visit("tokens")
    expect(page.get_by_role("listitem").filter(has_text="operator")).to_contain_text("In use here")
    press(page, "Make a token")
    page.get_by_role("textbox", name="Name").fill(name := f"guard {device}")
    choose(page, "Role", "Read-only")
    press(page, "Make")
    guard = site.client(secret := page.get_by_role("dialog").locator("code").text_content())
    assert guard.get("/api/server").json()["role"] == "read-only"
    press(page, "Done")
    expect(page.locator("body")).not_to_contain_text(secret)
    press(row := page.get_by_role("listitem").filter(has_text=name), "Revoke")
    press(page.get_by_role("dialog"), "Revoke")
    expect(row).to_contain_text("Revoked on")
    assert guard.get("/api/server").status_code == 401


def test_a_door_is_set_up_before_its_camera_and_keeps_all_it_has_through_a_move_and_a_rename(
    page, site, camera, device
):
    gallery, dialog = site.gallery, page.get_by_role("dialog")
    page.visit("access")
    press(page, "Add a door")
    page.get_by_role("textbox", name="Name").fill(name := f"Wing {device}")
    press(dialog, "Add")
    page.wait_for_url("**/access?door=*")  # The door that was on show has no rules either.
    expect(page.get_by_text("No one may pass yet.")).to_be_visible()
    library(gallery).allow(name, "Ada Ash")
    wing = door_id(gallery, name)

    def move_to(door):
        page.visit("doors")
        press(page.get_by_role("region", name=camera.name), "Manage")
        press(dialog, "Move")
        choose(dialog, "Door", door)
        press(dialog, "Move")
        expect(page.get_by_role("region", name=camera.name).get_by_role("heading")).to_have_text(door)

    move_to(name)
    visit(gallery, STRANGER, camera.name)
    move_to(camera.name)
    page.visit(f"access?door={wing}")
    press(page, "Rename this door")
    page.get_by_role("textbox", name="Name").fill(name := f"West wing {device}")
    press(dialog, "Rename")
    expect(dialog).to_have_count(0)
    expect(page.get_by_role("region", name="Who may pass")).to_contain_text("Ada Ash")
    page.visit(f"visits?door_id={wing}")
    expect(page.locator(".visits .door")).to_have_text([name])
    page.visit("access?tab=audit")
    expect(page.get_by_role("region", name="Audit")).to_contain_text(f"{camera.name} was moved from {name}")
