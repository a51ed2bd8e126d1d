"""From an empty folder to a first visit, against `transom serve` and replayed cameras."""

import re

import pytest

from tests.console.actions import ON_A_DESKTOP, expect, go_to, press
from tests.galleries import library
from transom.cli.serve import FIRST_TOKEN_FILE
from transom.demo.recordings import ENROLMENTS, RECORDINGS, looping
from transom.host.pairing import camera_keys, remember_servers
from transom.processes import Process, ServerProcess
from transom_server.storage.gallery import Gallery
from transom_server.storage.tokens import Role

NAME = '<img src=x onerror=alert(1)> "李" &amp;'
DOOR = "<b>front</b> door"

pytestmark = ON_A_DESKTOP


@pytest.fixture
def page(blank_page):
    return blank_page


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")


def pair(page, server, folder):
    expect(page.get_by_text("No camera is paired yet")).to_be_visible()
    press(page, "Pair a camera")
    expect(page.get_by_text(f"transom pair {server.contact}")).to_be_visible()
    remember_servers(folder, [server.contact])
    page.get_by_label("Paste what it prints").fill(
        f"transom cameras add NAME {camera_keys(folder).public.hex()}"
    )
    page.get_by_label("Name the camera").fill(DOOR)
    press(page, "Pair")
    expect(page.get_by_role("dialog")).to_contain_text("transom agent orbbec")
    press(page, "Done")


def enrol(page):
    expect(page.get_by_role("img", name="The shape of the face")).to_be_visible()
    page.get_by_role("link", name="Enrol here").click()
    page.get_by_label("Name", exact=True).fill(NAME)
    page.get_by_label("Consent").fill("form 7")
    press(page, "Start")
    done, confirm = page.get_by_text(f"{NAME} is enrolled"), page.get_by_role("button", name="This is them")
    click = "buttons => buttons.forEach(one => one.click())"  # It may be gone by then.
    page.add_locator_handler(confirm, lambda: confirm.evaluate_all(click), no_wait_after=True)
    expect(done).to_be_visible()
    page.remove_locator_handler(confirm)
    with page.expect_response(re.compile("/rules/person/")):
        page.get_by_label(DOOR).check()


def walk_up(page, camera):
    """The enrolled person comes, and then a stranger. Their rows, which appear without a reload."""
    rows, before = page.locator(".visits button"), page.locator(".visits button").count()
    assert (
        len(Process("replay", RECORDINGS / "front.mcap", "--lossless", "--data", camera).finish().results)
        == 2
    )
    expect(rows.nth(before + 1)).to_be_visible()
    return rows.nth(1), rows.nth(0)


def test_an_operator_enrols_someone_sees_them_recognised_erases_them_and_sees_them_unknown(page, tmp_path):
    camera = tmp_path / "camera"
    with ServerProcess(tmp_path / "server") as server:
        page.goto(server.api_url)
        sign_in(page, "transom_wrong")
        expect(page.get_by_role("alert")).to_have_text("The token is wrong or revoked.")
        token = (server.data / FIRST_TOKEN_FILE).read_text().strip()
        sign_in(page, token)
        pair(page, server, camera)
        with looping(ENROLMENTS[0], camera):
            enrol(page)

        go_to(page, "Visits")
        visitor, stranger = walk_up(page, camera)
        expect(stranger).to_contain_text("Unknown")
        expect(visitor).to_have_text(re.compile(f"{re.escape(NAME + DOOR)}.*Allowed"))
        visitor.click()
        detail = page.get_by_role("region", name="The chosen visit")
        expect(detail).to_contain_text("Allowed")
        expect(detail.get_by_role("img", name=re.compile("The evidence ended at"))).to_be_visible()
        with page.expect_download() as download:
            press(page, "Export CSV")
        assert "李" in download.value.path().read_text(encoding="utf-8")

        go_to(page, "People")
        press(page.get_by_role("region", name=NAME), "Erase")
        expect(page.get_by_role("dialog")).to_contain_text("Out of reach: backups")
        press(page, "Erase for good")
        expect(page.get_by_text("No one is enrolled yet")).to_be_visible()

        go_to(page, "Visits")
        for row in walk_up(page, camera):
            expect(row).to_contain_text("Unknown")
        expect(page.get_by_role("main")).to_contain_text("Erased person")
        expect(page.get_by_role("main")).not_to_contain_text("李")

        press(page, "Sign out")
        sign_in(page, server.token("guard", Role.READ_ONLY))
        go_to(page, "Doors")
        expect(page.get_by_role("region", name=DOOR)).to_contain_text("Unknown person")
        expect(page.get_by_role("region", name=DOOR)).to_contain_text(re.compile("Experts at work: .*shape"))
        expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
        with Gallery.open(server.data) as gallery:
            library(gallery).tokens.revoke("guard")
        expect(page.get_by_label("Token")).to_be_visible()
    assert not any(token in line for line in server.log)
    assert not [line for line in server.log if "李" in line or "Traceback" in line]
