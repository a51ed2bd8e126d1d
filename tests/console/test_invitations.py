from tests.console.actions import ON_A_PHONE, button, expect, press
from tests.server.enrolment.badge_door import BadgeDoor, posed, seen


@ON_A_PHONE
def test_someone_is_invited_and_approved_and_what_was_learned_is_deleted(page, site, camera):
    door, dialog = BadgeDoor(site.gallery), page.get_by_role("dialog")
    door.site.access.add_person("<b>Zia")
    page.visit("access?tab=invitations")
    hers = page.get_by_role("listitem").filter(has_text="<b>Zia")
    press(hers, "Record consent")
    dialog.get_by_role("textbox", name="Consent").fill("form 7")
    press(dialog, "Record")
    press(hers, "Invite")
    dialog.get_by_label("Days").fill("1")
    dialog.get_by_label("without approval").check()
    press(dialog, "Invite")
    expect(hers).to_contain_text("0 of 1 day")

    for _ in range(3):
        door.badge("<b>Zia", seen("a"))
    page.reload()
    press(hers, "See the faces")
    expect(dialog.locator("img[src]")).to_have_count(3)
    press(dialog, "Approve")
    expect(hers).to_have_count(0)

    page.visit("people?search=zia")
    press(page, "Allow learning")
    dialog.get_by_role("textbox", name="Consent").fill("box 2")
    press(dialog, "Allow")
    expect(button(page, "Stop learning")).to_be_visible()
    door.badge("<b>Zia", posed("a"))
    page.reload()
    expect(button(page, "Delete the look default")).to_have_count(0)
    press(page, "Delete the look learned at front")
    press(dialog, "Delete")
    expect(page.locator(".look")).to_have_count(1)
