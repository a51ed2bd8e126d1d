"""A door's factors, PINs, holds and lockdowns, as they are stored and restored."""

import io
import zipfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest

from tests.galleries import add, all_bytes, door_id, library, recognised, visit
from transom_protocol.door.hours import Hours
from transom_protocol.door.offline import for_agent
from transom_protocol.door.pin import pin_matches
from transom_protocol.door.policy import DoorMode, DoorSettings, TimedMode
from transom_protocol.errors import InputError
from transom_server.operations import commands
from transom_server.operations.actor import Actor
from transom_server.operations.backup import export_person
from transom_server.operations.merging import merge_records
from transom_server.storage import commands as stored_commands
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now

NOON, NIGHT = (datetime(2030, 1, 7, hour, tzinfo=UTC) for hour in (12, 23))
PIN = "48170952"


def fitted(gallery):
    """Ada has a face and a badge, Bo a badge, and Cy a badge and a pass."""
    site = library(gallery)
    site.ada = add(gallery, "Ada")
    site.cameras.pair("front", "01" * 32)
    site.access.set_time_zone("UTC")
    site.access.add_person("Bo")
    site.access.add_person("Cy", badge_only=True)
    site.access.create_group("Staff", "Bo", "Cy")
    site.access.allow("front", "Ada", groups=["Staff"])
    for number, name in enumerate(("Ada", "Bo", "Cy"), 1):
        site.access.issue_badge(name, f"12:{number}")
    return site


@pytest.fixture
def site(gallery):
    return fitted(gallery)


def pin_hash(gallery, person):
    return gallery.policies.at(gallery.doors.named("front"), person.id).people[person.id].pin_hash


def test_an_agent_gets_the_same_copy_from_the_few_that_are_read_as_from_everyone(site):
    site.access.add_person("Di", badge_only=True)  # With no rule there.
    site.access.issue_badge("Di", "12:4")
    door, policies = site.gallery.doors.named("front"), site.gallery.policies
    by_day = (TimedMode(DoorMode.BADGE_AND_PIN, Hours.parse("mon-fri 9-17")),)
    sizes = set()
    for mode, timed, passes, fallback, hours in product(
        DoorMode, ((), by_day), (True, False), (None, DoorMode.BADGE_ALONE), (0, 72)
    ):
        settings = DoorSettings(
            mode, takes_passes=passes, timed_modes=timed, offline_mode=fallback, offline_hours=hours
        )
        door = replace(door, settings=settings)
        few, everyone = (for_agent(read(door), NOON) for read in (policies.without_faces, policies.whole))
        assert few == everyone if everyone.people else not few.people
        sizes.add(len(few.people))
    assert sizes == {0, 1, 3}


def test_a_door_moves_from_badges_to_faces_with_a_list_of_who_is_left(site):
    def allowed(at):
        return [one.person for one in site.access.at_door("front", at) if one.allowed]

    def left(*mode):
        return {one.person: one.lacks for one in site.access.left_to_enrol("front", *mode)}

    def without_faces():
        return list(site.gallery.policies.without_faces(site.gallery.doors.named("front")).people)

    site.access.add_person("Di", badge_only=True)  # With no rule there.
    assert without_faces() == [site.gallery.people.named("Cy").id]
    site.access.configure("front", takes_passes=False)
    assert without_faces() == []
    assert (allowed(NOON), left()) == (["Ada"], {"Bo": ("face",), "Cy": ("face",)})
    site.access.configure("front", takes_passes=True, timed_modes={"badge_alone": "mon-fri 9-17"})
    assert (allowed(NOON), allowed(NIGHT), left()) == (["Ada", "Bo", "Cy"], ["Ada", "Cy"], {"Bo": ("face",)})
    site.access.configure("front", mode="badge_and_pin", timed_modes={})
    site.access.set_pin("Bo", PIN)
    site.access.suspend("Cy", "left")
    assert (allowed(NOON), left("badge_and_pin")) == (["Bo"], {"Ada": ("pin",)})
    door = site.gallery.doors.named("front")
    whole = site.gallery.policies.whole(door).people
    assert len(whole) == 3
    assert site.gallery.policies.without_faces(door).people == whole
    assert all(site.gallery.policies.at(door, one).people == {one: whole[one]} for one in whole)


def test_a_pin_is_only_ever_a_salted_hash_and_goes_with_its_person(sqlite):
    site = fitted(sqlite)
    bo = site.access.set_pin("Bo", PIN)
    site.access.set_pin("Ada", PIN)
    hashed = pin_hash(sqlite, site.ada)
    assert pin_matches(PIN, hashed)
    assert hashed != pin_hash(sqlite, bo)
    exported = zipfile.ZipFile(io.BytesIO(export_person(Actor(sqlite), site.ada.id))).read("person.json")
    assert b'"has_pin": true' in exported
    assert hashed.encode() not in exported
    assert PIN.encode() not in exported + all_bytes(sqlite.folder)
    site.forget("Ada")
    assert hashed.encode() not in all_bytes(sqlite.folder)
    assert not site.access.remove_all("Bo").has_pin


def test_a_merge_keeps_a_pin(site):
    bo = site.access.set_pin("Bo", PIN)
    merge_records(Actor(site.gallery), site.gallery.people.named("Ada"), bo)
    assert pin_matches(PIN, pin_hash(site.gallery, site.ada))


def test_a_restore_lifts_no_lockdown_and_revives_no_hold_pin_or_fallback(sqlite, tmp_path):
    site = fitted(sqlite)
    site.access.set_pin("Ada", PIN)
    site.access.configure("front", offline_mode="badge_alone", unlock_hours="daily 9-17", held_open_s=60)
    site.access.hold_open("front", now() + timedelta(hours=1))
    site.back_up(tmp_path / "backup")
    site.access.set_pin("Ada", "9052")
    site.access.configure("front", offline_mode="")
    site.access.lock_down()
    assert visit(sqlite, recognised(site.ada)).access == "lockdown"
    last = sqlite.doors.named("front").settings
    sqlite.close()
    for lost in sqlite.folder.glob("gallery.sqlite3*"):
        lost.unlink()
    with Gallery.open(sqlite.folder) as anew:
        told = library(anew).restore(tmp_path / "backup").taken_away
        assert (anew.doors.named("front").settings, pin_hash(anew, site.ada)) == (last, None)
    assert (last.locked_down, last.hold_until, last.offline_mode) == (True, None, None)
    assert told == [
        "Ada needs a new PIN",
        "front is without offline_mode",
        "front is without hold_until, locked down",
    ]


def test_a_late_or_repeated_command_opens_nothing(site):
    actor, front, until = Actor(site.gallery), door_id(site.gallery, "front"), now() + timedelta(hours=1)
    commands.hold_open(actor, front, until, sent_at := now())
    assert site.access.end_hold("front").hold_until is None
    for time, cause in ((sent_at, "already|late"), (now() - timedelta(seconds=11), "late"), (until, "late")):
        with pytest.raises(Conflict, match=cause):
            commands.hold_open(actor, front, until, time)
    assert site.gallery.doors.get(front).settings.hold_until is None
    assert [entry.action for entry in site.gallery.audit.entries(front)][-2:] == ["hold_begun", "hold_ended"]


def test_an_unlock_that_no_server_takes_is_called_off(site, monkeypatch):
    monkeypatch.setattr(commands, "TAKEN_WITHIN", timedelta())
    with pytest.raises(Conflict, match="no server is connected"):
        site.access.unlock("front")
    assert site.gallery.commands.waiting() == {}
    site.gallery.commands.add({"its sender died": "door"}, stored_commands.Stage.WAITING)
    monkeypatch.setattr(stored_commands, "now", lambda: now() + stored_commands.TAKEN_WITHIN)
    assert site.gallery.commands.waiting() == {}


def test_a_lockdown_outranks_commands_and_a_hold_has_an_end(site):
    with pytest.raises(InputError, match="within the next 24 hours"):
        site.access.hold_open("front", now() + timedelta(days=365))
    site.access.lock_down("front")
    for command in (site.access.unlock, lambda door: site.access.hold_open(door, now() + timedelta(hours=1))):
        with pytest.raises(Conflict, match="locked down"):
            command("front")
    site.access.lift_lockdown()
    assert visit(site.gallery, recognised(site.ada)).allowed
