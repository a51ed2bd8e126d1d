import threading
from datetime import date

import pytest

from tests.galleries import add, library, recognised, visit
from transom_server.operations.actor import Actor
from transom_server.operations.backup import back_up
from transom_server.operations.doors import add_door
from transom_server.operations.restore import restore
from transom_server.settings import PrivacySettings
from transom_server.storage import database
from transom_server.storage.calendar import ClosedDay
from transom_server.storage.errors import Conflict, Forbidden
from transom_server.storage.schema import new_id, now
from transom_server.storage.tokens import Role, Token
from transom_server.storage.visits import VisitFilter

KEYS = [f"{number:02x}" * 32 for number in range(1, 4)]


@pytest.fixture
def site(gallery):
    """Two doors, whose rules were written before any camera was paired. Ada may pass the front."""
    site = library(gallery)
    site.ada, site.front = add(gallery, "Ada"), site.access.add_door("front")
    site.access.add_door("vault")
    site.access.set_time_zone("UTC")
    site.access.allow("front", "Ada")
    site.access.close_on("2030-12-25", door="front")
    site.access.configure("front", cooldown_s=9)
    site.cameras.pair("front", KEYS[0])
    return site


def comes_to(site, camera):
    event = visit(site.gallery, recognised(site.ada), site.gallery.cameras.named(camera).first_name)
    return event.door, event.camera, event.access


def test_a_door_keeps_all_it_has_through_a_replacement_a_move_and_a_rename(site):
    gallery, front = site.gallery, site.front.id
    assert comes_to(site, "front") == ("front", "front", "always")
    site.cameras.revoke("front")
    site.cameras.pair("Front", KEYS[1])
    assert comes_to(site, "front") == ("front", "front", "always")
    site.cameras.move("front", "vault")
    assert comes_to(site, "front") == ("vault", "front", "no_rule")
    site.cameras.rename("front", "wanderer")
    site.access.rename_door("front", "lobby")
    site.cameras.pair("spare", KEYS[2], door="lobby")
    assert comes_to(site, "spare") == ("lobby", "spare", "always")

    assert [(rule.door_id, rule.name) for rule in site.access.rules("lobby")] == [(front, "Ada")]
    assert site.access.closed_days() == [ClosedDay(date(2030, 12, 25), "lobby")]
    assert gallery.doors.get(front).settings.cooldown_s == 9
    visits = gallery.visits.page(VisitFilter(door_id=front))
    assert [(one.event.door, one.event.camera) for one in visits] == [
        ("lobby", "spare"),
        *[("lobby", "wanderer")] * 2,
    ]
    entries = gallery.audit.entries(front)
    assert [entry.action for entry in entries] == [
        *("door_added", "access_gained", "day_closed", "door_configured", "camera_paired", "camera_revoked"),
        *("camera_paired", "camera_moved_away", "renamed", "camera_paired"),
    ]
    assert gallery.audit.names(entries)[front] == "lobby"


def test_a_revoked_camera_that_is_paired_under_a_new_name_makes_a_door_and_leaves_the_old_one_whole(site):
    site.cameras.revoke("front")
    site.cameras.pair("shed", KEYS[0])
    assert {door.name: len(site.access.rules(door.name)) for door in site.access.doors()} == {
        "front": 1,
        "shed": 0,
        "vault": 0,
    }


def test_two_cameras_share_a_doors_rules_and_only_a_namesake_renames_it(site):
    site.cameras.pair("side", KEYS[1], door="front")
    site.cameras.rename("side", "left")
    assert comes_to(site, "left") == ("front", "left", "always")
    site.cameras.rename("front", "hall")
    assert comes_to(site, "left") == ("hall", "left", "always")
    with pytest.raises(Conflict, match="another door"):
        site.cameras.rename("hall", "Vault")
    assert comes_to(site, "hall") == ("hall", "hall", "always")


def test_a_renamed_door_gets_its_rules_and_visits_back_after_a_loss(site, sqlite, tmp_path):
    comes_to(site, "front")
    site.cameras.rename("front", "lobby")
    back_up(Actor(site.gallery), tmp_path / "backup")
    restore(Actor(sqlite), tmp_path / "backup", PrivacySettings())
    camera = sqlite.cameras.named("lobby")
    assert [door.name for door in sqlite.doors.all()] == ["lobby", "vault"]
    assert [rule.name for rule in sqlite.rules.at(camera.door.id)] == ["Ada"]
    assert len(sqlite.visits.page(VisitFilter(camera.first_name, door_id=camera.door.id))) == 1


def test_a_deleted_door_keeps_its_visits_and_no_restore_brings_it_back(site, sqlite, tmp_path):
    comes_to(site, "front")
    back_up(Actor(site.gallery), tmp_path / "backup")
    with pytest.raises(Conflict, match="move or revoke it first"):
        site.access.delete_door("front")
    site.cameras.revoke("front")
    site.access.delete_door("front")
    assert [one.event.camera for one in site.gallery.visits.page()] == ["front"]
    (sqlite.folder / "withdrawn.txt").write_bytes((site.gallery.folder / "withdrawn.txt").read_bytes())
    for gallery in (site.gallery, sqlite):
        restore(Actor(gallery), tmp_path / "backup", PrivacySettings())
        assert [door.name for door in gallery.doors.all()] == ["vault"]
        assert (gallery.rules.of_person(site.ada.id), gallery.calendar.closed_days()) == ([], [])
    site.cameras.pair("front", KEYS[1])
    assert comes_to(site, "front") == ("front", "front", "no_rule")


def test_the_audit_has_old_and_new_values_and_loses_those_that_name_someone_erased(site, sqlite, tmp_path):
    def changes(gallery):
        found = (one.changes.items() for one in gallery.audit.entries())
        return [(key, change.old, change.new) for each in found for key, change in each]

    before = len(changes(site.gallery))
    site.access.allow("front", "Ada", hours="mon 08:00-09:00")
    site.access.disallow("front", "Ada")
    site.access.amend_person("Ada", last_day="2031-01-01")
    site.access.rename_door("vault", "safe")
    site.rename("Ada", "Ada King")
    site.access.suspend("Ada King", "on leave")
    lasting = [
        ("hours", None, "mon 08:00-09:00"),
        ("hours", "mon 08:00-09:00", None),
        ("last_day", None, "2031-01-01"),
        ("name", "vault", "safe"),
    ]
    personal = [("name", "Ada", "Ada King"), ("reason", None, "on leave")]
    back_up(Actor(site.gallery), tmp_path / "backup")
    restore(Actor(sqlite), tmp_path / "backup", PrivacySettings())
    assert changes(site.gallery)[before:] == changes(sqlite)[before:] == lasting + personal
    site.forget("Ada King")
    assert changes(site.gallery)[before:] == lasting


def test_an_operation_refuses_a_read_only_token_by_itself(sqlite):
    with pytest.raises(Forbidden):
        add_door(Actor(sqlite, Token("id", "panel", Role.READ_ONLY, now())), "front")
    assert sqlite.doors.all() == []


def test_operations_inside_one_transaction_fail_together(gallery):
    def add_twice():
        with (actor := Actor(gallery)).changing():
            for name in ("front", "FRONT"):
                add_door(actor, name)

    with pytest.raises(Conflict):
        add_twice()
    assert (gallery.doors.all(), gallery.audit.entries()) == ([], [])


def test_bulk_work_lets_another_writer_in_while_it_goes_on(sqlite, monkeypatch):
    def endless():
        while not got_in.is_set():
            yield None

    def bulk(_):
        began.set()
        add_door(Actor(sqlite), new_id())

    began, got_in = threading.Event(), threading.Event()
    monkeypatch.setattr(database, "TURN_S", 0.01)
    thread = threading.Thread(target=sqlite.database.in_turns, args=(bulk, endless()))
    thread.start()
    try:
        began.wait()
        add_door(Actor(sqlite), "front")
        assert thread.is_alive()
    finally:
        got_in.set()
        thread.join()
