"""`transom demo --console`, as a newcomer runs it."""

import subprocess
import sys

import pytest

from tests.console.actions import ON_A_DESKTOP, button, expect, go_to, press


@pytest.fixture
def demo():
    command = [sys.executable, "-m", "transom", "demo", "--console"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        yield process
        process.terminate()
        assert process.wait() == 0


@ON_A_DESKTOP
def test_a_newcomer_unlocks_locks_down_forces_the_door_and_sees_the_alert(blank_page, demo):
    page, dialog = blank_page, blank_page.get_by_role("dialog")
    page.goto(demo.stdout.readline().strip())
    card, alerts = (page.get_by_role("region", name=name) for name in ("lab door", "Alerts"))
    state = card.get_by_role("status")
    expect(state).to_have_text("LockedClosed")
    expect(alerts).to_be_hidden()
    demo.stdin.write("open\n")
    expect(state).to_contain_text("OpenForced open")
    expect(alerts).to_contain_text("Forced open at lab door")
    demo.stdin.write("close\n")
    expect(state).to_have_text("LockedClosed")

    press(card, "Hold open")
    press(dialog, "Hold open")
    expect(state).to_contain_text("Unlocked until")
    press(card, "End the hold")
    expect(state).to_have_text("LockedClosed")
    press(card, "Unlock")
    expect(state).to_have_text("UnlockedClosed")
    press(page, "Lock down all")
    press(dialog, "Lock down")
    expect(state).to_have_text("Locked downLockedClosed")
    expect(button(card, "Unlock")).to_be_hidden()
    demo.stdin.write("badge\n")
    expect(alerts).to_contain_text("Badge or PIN refused at lab door")
    expect(alerts).to_contain_text("The door was locked down.")
    press(card, "Lift the lockdown")
    press(dialog, "Lift")
    expect(state).to_have_text("LockedClosed")

    go_to(page, "Events")
    expect(page.get_by_role("region", name="Door events")).to_contain_text("Closed at lab door")
    page.goto(page.url.replace("#/events", "#/access?tab=audit"))
    for sentence in ("An unlock was sent to lab door", "lab door was locked down", "token demo"):
        expect(page.get_by_role("region", name="Audit")).to_contain_text(sentence)
