import signal
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pytest

from tests.daemons import eventually
from tests.galleries import (
    STRANGER,
    MeanDepth,
    add,
    all_bytes,
    door_id,
    let_expire,
    library,
    listed,
    noise_crop,
    noise_look,
    recognised,
    visit,
)
from transom.processes import Process, ServerProcess
from transom_protocol.door.hours import Hours
from transom_protocol.door.policy import DoorMode
from transom_protocol.errors import InputError, UsageError
from transom_server.operations import restore as restoring
from transom_server.operations.actor import Actor
from transom_server.operations.backup import back_up
from transom_server.operations.badges import issue_badge, revoke_badges
from transom_server.operations.calendar import close_days, reopen_days, set_time_zone
from transom_server.operations.cameras import pair_camera
from transom_server.operations.doors import allow, configure_door, disallow
from transom_server.operations.erasure import erase_expired, erase_person
from transom_server.operations.groups import add_members, create_group, delete_group, remove_members
from transom_server.operations.housekeeping import keep_house
from transom_server.operations.looks import add_look, delete_look
from transom_server.operations.merging import merge_records
from transom_server.operations.people import add_person, amend_person, renew_consent
from transom_server.operations.restore import Restored, restore
from transom_server.operations.tokens import create_token
from transom_server.settings import PrivacySettings
from transom_server.storage import schema
from transom_server.storage.audit import Action
from transom_server.storage.consent import Consent
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now
from transom_server.storage.tokens import Role

PRIVACY = PrivacySettings()
KILLED_WHILE_BACKING_UP = """
import os, pathlib, signal, sys
from transom_server.operations.actor import Actor
from transom_server.operations.backup import back_up
from transom_server.storage.gallery import Gallery

pathlib.Path.rename = lambda *_: os.kill(os.getpid(), signal.SIGKILL)  # The last step.
back_up(Actor(Gallery.open(pathlib.Path(sys.argv[1]))), pathlib.Path(sys.argv[2]))
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "monday.backup"


def furnish(gallery):
    ada, bo = add(gallery, "Ada", 1), add(gallery, "Bo", 2)
    ada = renew_consent(Actor(gallery), ada.id, Consent.given("form 8"))
    pair_camera(Actor(gallery), "front", "key")
    allow(Actor(gallery), door_id(gallery, "front"), "person", [ada.id, bo.id])
    furnish_access(gallery, ada)
    ada = gallery.people.get(ada.id)
    for decision in (recognised(ada), STRANGER, recognised(bo)):
        visit(gallery, decision)
    (gallery.folder / "server.key").write_text("secret")
    return ada, bo, create_token(Actor(gallery), "panel", Role.ADMIN)[1]


def furnish_access(gallery, ada):
    staff = create_group(Actor(gallery), "Staff")
    add_members(Actor(gallery), staff.id, [ada.id])
    issue_badge(Actor(gallery), ada.id, "12:345")
    set_time_zone(Actor(gallery), "Europe/Berlin")
    close_days(Actor(gallery), [date(2030, 12, 25)])
    close_days(Actor(gallery), [date(2030, 12, 24)], door_id(gallery, "front"))
    allow(
        Actor(gallery),
        door_id(gallery, "front"),
        "group",
        [staff.id],
        Hours.parse("mon 8-9"),
        on_closed_days=True,
    )
    configure_door(
        Actor(gallery), door_id(gallery, "front"), mode=DoorMode.FACE_ALONE, cooldown_s=9, alert_picture=True
    )
    amend_person(Actor(gallery), ada.id, external_id="E1", badge_only=True, home_assistant=True)


def after_loss(sqlite):
    sqlite.close()
    for lost in sqlite.folder.glob("gallery.sqlite3*"):
        lost.unlink()
    return Gallery.open(sqlite.folder)


def restored_after_loss(sqlite, file):
    """The same data folder, with only what the backup gives in place of its database."""
    restore(Actor(anew := after_loss(sqlite)), file, PRIVACY)
    return anew


def templates(gallery):
    return sorted((look.person, look.templates["mean"].tolist()) for look in gallery.looks([MeanDepth()]))


def contents(gallery):
    visits = [(each.event, each.trail) for each in gallery.visits.page()]
    looks = templates(gallery)
    key = (gallery.folder / "server.key").read_text()
    calendar = gallery.calendar.time_zone(), gallery.calendar.closed_days()
    access = gallery.groups.all(), gallery.badges.all(), gallery.rules.at(door_id(gallery, "front")), calendar
    return gallery.people.all(), gallery.cameras.all(), gallery.tokens.all(), visits, looks, key, access


@pytest.mark.parametrize("direction", ["from", "to"])
def test_a_backup_carries_everything_between_databases(gallery, sqlite, file, direction):
    source, target = (gallery, sqlite) if direction == "from" else (sqlite, gallery)
    ada, _, secret = furnish(source)
    back_up(Actor(source), file)
    restore(Actor(target), file, PRIVACY)
    assert contents(target) == contents(source)
    assert np.array_equal(target.looks.crops(ada.looks[0].id)[0].depth_mm, noise_crop(1).depth_mm)
    assert target.tokens.verify(secret)
    assert file.stat().st_mode & 0o077 == (target.folder / "server.key").stat().st_mode & 0o077 == 0
    assert restore(Actor(target), file, PRIVACY) == Restored()
    assert visit(target, STRANGER) == target.visits.page()[0].event


def test_a_backup_is_of_one_moment_while_others_write(gallery, other, sqlite, file):
    add(gallery, "Ada")

    def busy(tables, _):
        for number, table in enumerate(tables):
            yield table
            visit(other, recognised(add(other, f"person {number}")))

    back_up(Actor(gallery), file, busy)
    restore(Actor(sqlite), file, PRIVACY)
    assert ([person.name for person in sqlite.people.all()], sqlite.visits.page()) == (["Ada"], [])


def test_a_restore_undoes_nothing(gallery, file):
    ada, bo, secret = furnish(gallery)
    back_up(Actor(gallery), file)
    erase_person(Actor(gallery), ada.id)
    renew_consent(Actor(gallery), bo.id, Consent.given("shorter", now() + timedelta(days=1)))
    disallow(Actor(gallery), door_id(gallery, "front"), "person", [bo.id])
    library(gallery).cameras.revoke("front")
    library(gallery).tokens.revoke("panel")
    add(gallery, "Cy")
    before = contents(gallery)
    assert restore(Actor(gallery), file, PRIVACY) == Restored(people_withheld=1)
    assert contents(gallery) == before
    assert gallery.tokens.verify(secret) is None


def test_erasures_and_revocations_outlive_the_database(sqlite, file):
    ada, bo, secret = furnish(sqlite)
    back_up(Actor(sqlite), file)
    erase_person(Actor(sqlite), ada.id)
    library(sqlite).cameras.revoke("front")
    library(sqlite).tokens.revoke("panel")
    with restored_after_loss(sqlite, file) as anew:
        assert anew.people.all() == [bo]
        assert [each.event.person_id for each in anew.visits.page()] == [bo.id, None, None]
        assert anew.cameras.named("front").revoked
        assert anew.tokens.verify(secret) is None


def restore_the_newer_then_the_older(gallery, files):
    for file in reversed(files):
        restore(Actor(gallery), file, PRIVACY)


def test_a_later_backups_erasures_hold_against_an_older_one(sqlite, tmp_path):
    ada, bo, _ = furnish(sqlite)
    files = [tmp_path / "monday", tmp_path / "tuesday"]
    back_up(Actor(sqlite), files[0])
    erase_person(Actor(sqlite), ada.id)
    library(sqlite).cameras.revoke("front")
    back_up(Actor(sqlite), files[1])
    with Gallery.open(tmp_path / "new") as anew:
        restore_the_newer_then_the_older(anew, files)
        assert anew.people.all() == [bo]
        assert anew.cameras.named("front").revoked


@pytest.mark.parametrize("change", [erase_person, lambda actor, whom: issue_badge(actor, whom, "12:9")])
def test_a_backup_that_is_later_than_the_gallery_is_refused_whole(gallery, sqlite, tmp_path, change):
    ada, _, _ = furnish(sqlite)
    back_up(Actor(sqlite), tmp_path / "monday")
    change(Actor(sqlite), ada.id)
    back_up(Actor(sqlite), tmp_path / "friday")
    restore(Actor(gallery), tmp_path / "monday", PRIVACY)
    before = contents(gallery), gallery.audit.entries()
    with pytest.raises(Conflict, match="has changes that this gallery has missed"):
        restore(Actor(gallery), tmp_path / "friday", PRIVACY)
    assert (contents(gallery), gallery.audit.entries()) == before


@pytest.mark.parametrize(
    "set_up",
    [
        lambda site: site.access.add_person("ada"),
        lambda site: site.access.add_person("Ada King", external_id="e1"),
        lambda site: site.access.create_group("staff"),
        lambda site: pair_camera(Actor(site.gallery), "front", "new key"),
    ],
)
def test_a_record_that_was_made_anew_after_a_loss_stops_the_restore_and_costs_no_face(sqlite, file, set_up):
    furnish(sqlite)
    back_up(Actor(sqlite), file)
    before = contents(sqlite)
    with after_loss(sqlite) as anew:
        set_up(library(anew))
        revision = anew.revision()
        with pytest.raises(Conflict, match="another record with that name or id"):
            restore(Actor(anew), file, PRIVACY)
        assert anew.revision() == revision
    with restored_after_loss(anew, file) as empty:
        assert contents(empty) == before


def test_a_dry_run_says_what_was_taken_away_since_and_changes_nothing(sqlite, file):
    ada, bo, _ = furnish(sqlite)
    back_up(Actor(sqlite), file)
    access = library(sqlite).access
    access.remove_from_group("Staff", "Ada")
    access.allow("front", "Ada", hours="tue 8-9")
    access.amend_person("Ada", badge_only=False, last_day="2031-01-31")
    access.configure("front", mode="badge_and_face")
    access.suspend("Bo", "left")
    with after_loss(sqlite) as anew:
        foreseen = restore(Actor(anew), file, PRIVACY, dry_run=True)
        assert anew.audit.entries() == []
        assert restore(Actor(anew), file, PRIVACY) == foreseen
        assert (anew.people.get(bo.id).suspended, anew.people.get(ada.id).groups) == (True, ())
    assert (foreseen.people, foreseen.visits) == (["Ada", "Bo"], 3)
    assert foreseen.taken_away == [
        *("Ada is not in Staff", "Ada has no rule at front", "Ada has no badge-only pass"),
        *("Ada is limited to the days /2031-01-31", "front is in the mode badge_and_face", "Bo is suspended"),
    ]


def test_an_older_gallery_that_is_put_back_loses_what_was_taken_away_since(sqlite, file):
    ada, _, _ = furnish(sqlite)
    back_up(Actor(sqlite), file)
    library(sqlite).access.remove_all("Ada")
    after_loss(sqlite).close()
    file.replace(sqlite.database.file)
    with Gallery.open(sqlite.folder) as older:
        keep_house(Actor(older), PRIVACY)
        assert (older.rules.of_person(ada.id), older.badges.all()) == ([], [])
        assert older.people.get(ada.id).suspended


def test_whoever_has_expired_since_is_restored_as_suspended_and_old_visits_are_not(
    sqlite, tmp_path, file, monkeypatch
):
    visit(sqlite, recognised(ada := add(sqlite, "Ada", days=35)))
    back_up(Actor(sqlite), file)
    monkeypatch.setattr(restoring, "now", lambda: now() + timedelta(days=40))
    with Gallery.open(tmp_path / "new") as anew:
        assert restore(Actor(anew), file, PRIVACY) == Restored({ada.id}, ["Ada"], people_suspended=1)


def test_someone_erased_as_expired_returns_only_if_their_consent_holds(gallery, file):
    wrongly, rightly, cut_short = (add(gallery, name) for name in ("Ada", "Bo", "Cy"))
    let_expire(gallery, rightly)
    back_up(Actor(gallery), file)
    renew_consent(Actor(gallery), cut_short.id, Consent.given("until tomorrow", now() + timedelta(days=1)))
    for person in (wrongly, cut_short):
        let_expire(gallery, person)
    erase_expired(Actor(gallery))
    for _ in range(2):
        restore(Actor(gallery), file, PRIVACY)
        keep_house(Actor(gallery), PRIVACY)
        assert gallery.people.all(suspended_too=True) == [wrongly]


def test_a_consent_that_was_cut_short_and_ran_out_stays_so(sqlite, tmp_path):
    ada, files = add(sqlite, "Ada"), [tmp_path / "monday", tmp_path / "tuesday"]
    back_up(Actor(sqlite), files[0])
    let_expire(sqlite, renew_consent(Actor(sqlite), ada.id, Consent.given("until tomorrow")))
    erase_expired(Actor(sqlite))
    back_up(Actor(sqlite), files[1])
    with Gallery.open(tmp_path / "new") as anew:
        restore_the_newer_then_the_older(anew, files)
        assert anew.people.all(suspended_too=True) == []


def test_a_second_server_keeps_an_erasure_through_the_loss_of_the_database(tmp_path, postgres, file):
    url, second = postgres.new_database(), tmp_path / "second"
    with Gallery.open(tmp_path / "first", url) as first:
        ada, bo = add(first, "Ada"), add(first, "Bo")
        back_up(Actor(first), file)
        with ServerProcess(second, environment={"TRANSOM_SERVER_DATABASE_URL": url}):
            erase_person(Actor(first), ada.id)
            eventually(lambda: any(ada.id in each.read_text() for each in second.glob("withdrawn.txt")))
    with Gallery.open(second, postgres.new_database()) as anew:
        restore(Actor(anew), file, PRIVACY)
        assert anew.people.all() == [bo]


def test_a_server_that_knew_of_an_erasure_repeats_it_after_a_restore_on_one_that_did_not(
    tmp_path, postgres, file
):
    with Gallery.open(tmp_path / "first", postgres.new_database()) as first:
        ada, bo, secret = furnish(first)
        back_up(Actor(first), file)
        erase_person(Actor(first), ada.id)
        library(first).tokens.revoke("panel")
    url = postgres.new_database()
    with Gallery.open(tmp_path / "second", url) as second, Gallery.open(first.folder, url) as first:
        restore(Actor(second), file, PRIVACY)
        keep_house(Actor(first), PRIVACY)
        restore(Actor(second), file, PRIVACY)
        assert (second.people.all(), second.tokens.verify(secret)) == ([bo], None)


def test_an_erasure_reaches_what_a_killed_backup_left(sqlite, tmp_path):
    add(sqlite, "Ada Lovelace")
    (disk := tmp_path / "disk").mkdir()
    command = [sys.executable, "-c", KILLED_WHILE_BACKING_UP, sqlite.folder, disk / "monday"]
    assert subprocess.call(command) == -signal.SIGKILL
    assert b"Ada Lovelace" in all_bytes(disk)
    Process("forget", "Ada Lovelace", "--data", sqlite.folder).finish()
    assert list(disk.iterdir()) == []


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda _: b"a letter", lambda data: data[: len(data) // 2]]
)
def test_a_damaged_backup_is_refused_before_anything_changes(sqlite, file, damage):
    furnish(sqlite)
    back_up(Actor(sqlite), file)
    file.write_bytes(damage(file.read_bytes()))
    revision = sqlite.revision()
    with pytest.raises(InputError, match=r"monday\.backup: not a Transom backup"):
        restore(Actor(sqlite), file, PRIVACY)
    assert sqlite.revision() == revision


def test_a_backup_overwrites_nothing_and_stays_out_of_the_data_folder(sqlite, file):
    file.write_text("precious")
    for place in (file, sqlite.folder / "copy"):
        with pytest.raises(UsageError):
            back_up(Actor(sqlite), place)
    assert file.read_text() == "precious"


def test_a_revoked_badge_and_a_deleted_group_stay_gone_even_if_the_database_was_lost(sqlite, file):
    ada, _, _ = furnish(sqlite)
    back_up(Actor(sqlite), file)
    revoke_badges(Actor(sqlite), sqlite.badges.numbered("12:345").id)
    delete_group(Actor(sqlite), sqlite.groups.named("Staff").id)
    with restored_after_loss(sqlite, file) as anew:
        assert (anew.badges.all(), anew.groups.all(), anew.people.get(ada.id).groups) == ([], {}, ())


def test_a_restore_undoes_no_change_to_members_hours_or_closed_days(gallery, file):
    ada, _, _ = furnish(gallery)
    back_up(Actor(gallery), file)
    remove_members(Actor(gallery), gallery.groups.named("Staff").id, [ada.id])
    allow(Actor(gallery), door_id(gallery, "front"), "person", [ada.id], Hours.parse("tue 8-9"))
    reopen_days(Actor(gallery), [date(2030, 12, 25)])
    before = contents(gallery)
    restore(Actor(gallery), file, PRIVACY)
    assert contents(gallery) == before


def test_a_badge_stays_with_its_newer_holder(gallery, sqlite, file):
    furnish(sqlite)
    back_up(Actor(sqlite), file)
    badge = issue_badge(Actor(gallery), add_person(Actor(gallery), "Cy").id, "12:345")
    assert restore(Actor(gallery), file, PRIVACY).taken_away == ["Ada does not hold the badge 12:345"]
    assert gallery.badges.all() == [badge]


def test_a_restore_follows_renamed_cameras_and_brings_back_no_deleted_look(gallery, file):
    ada = add_look(Actor(gallery), add(gallery, "Ada"), noise_look(1, "hat"))
    for name in ("front", "back"):
        pair_camera(Actor(gallery), name, f"key of {name}")
    allow(Actor(gallery), door_id(gallery, "front"), "person", [ada.id])
    visit(gallery, recognised(ada), "front")
    back_up(Actor(gallery), file)
    for name, new_name in (("front", "spare"), ("back", "front"), ("spare", "back")):
        library(gallery).cameras.rename(name, new_name)
    ada = delete_look(Actor(gallery), ada.id, ada.looks[1].id)
    with gallery.database.changing() as connection:
        for lost in (schema.visits, schema.people):
            connection.execute(lost.delete())
    restore(Actor(gallery), file, PRIVACY)
    assert gallery.people.all() == [ada]
    assert [one.event.camera for one in gallery.visits.page()] == ["back"]
    assert [camera.name for camera in gallery.cameras.all() if listed(gallery, camera.door)] == ["back"]


def test_a_deleted_look_goes_again_from_an_older_database_that_is_put_back(gallery):
    ada = add_look(Actor(gallery), add(gallery, "Ada"), noise_look(1, "hat"))
    assert len(gallery.looks([MeanDepth()])) == 2
    Actor(gallery).withdraw([ada.looks[1].id])  # All that such a database leaves of the deletion.
    keep_house(Actor(gallery), PRIVACY)
    assert gallery.people.get(ada.id).looks == ada.looks[:1]
    assert len(gallery.looks([MeanDepth()])) == 1


def test_no_earlier_version_of_a_deleted_look_returns_but_that_of_a_kept_one_does(sqlite, file):
    ada = before = add_look(Actor(sqlite), add(sqlite, "Ada"), noise_look(1, "hat"))
    back_up(Actor(sqlite), file)
    for seed, name in enumerate(("default", "Hat", "hat"), 2):
        ada = add_look(Actor(sqlite), ada, noise_look(seed, name))
    delete_look(Actor(sqlite), ada.id, ada.looks[1].id)
    with restored_after_loss(sqlite, file) as anew:
        assert anew.people.get(ada.id).looks == before.looks[:1]


@pytest.mark.parametrize("backed_up", [2, 1], ids=["both records", "only the merged one"])
def test_a_merge_is_repeated_on_an_earlier_backup(sqlite, file, backed_up):
    other = add(sqlite, "Augusta", 1)
    issue_badge(Actor(sqlite), other.id, "12:345")
    visit(sqlite, recognised(other))
    between = add(sqlite, "A. King", 2) if backed_up == 2 else None
    back_up(Actor(sqlite), file)
    if between:
        other = merge_records(Actor(sqlite), between, other)
    faces = [template for _, template in templates(sqlite)]
    kept = merge_records(Actor(sqlite), add(sqlite, "Ada", 3), other)
    with restored_after_loss(sqlite, file) as anew:
        assert templates(anew) == [(kept.id, template) for template in faces]
        assert anew.badges.numbered("12:345").person_id == anew.visits.page()[0].event.person_id == kept.id
        assert restore(Actor(anew), file, PRIVACY) == Restored()
        assert not anew.audit.count(Action.CONSENT_RENEWED)


def test_a_merge_brings_back_nothing_that_was_deleted_or_erased_after_it(sqlite, file):
    ada, augusta, bo, bob = (add(sqlite, name, seed) for seed, name in enumerate(("Ada", "Gus", "Bo", "Bob")))
    back_up(Actor(sqlite), file)
    delete_look(Actor(sqlite), ada.id, merge_records(Actor(sqlite), ada, augusta).looks[1].id)
    erase_person(Actor(sqlite), merge_records(Actor(sqlite), bo, bob).id)
    with restored_after_loss(sqlite, file) as anew:
        assert [(one.name, one.looks) for one in anew.people.all()] == [("Ada", ada.looks)]


@pytest.mark.parametrize("is_in_both", [True, False])
def test_a_later_backups_merge_keeps_every_look_against_an_older_one(gallery, sqlite, tmp_path, is_in_both):
    other, files = add(sqlite, "Augusta", 1), [tmp_path / "monday", tmp_path / "tuesday"]
    kept = add(sqlite, "Ada", 2) if is_in_both else None
    back_up(Actor(sqlite), files[0])
    merge_records(Actor(sqlite), kept or add(sqlite, "Ada", 2), other)
    back_up(Actor(sqlite), files[1])
    restore_the_newer_then_the_older(gallery, files)
    assert ([one.name for one in gallery.people.all()], templates(gallery)) == (["Ada"], templates(sqlite))


def test_a_server_that_knew_of_a_merge_repeats_it_after_a_restore_on_one_that_did_not(
    tmp_path, postgres, file
):
    with Gallery.open(tmp_path / "first", postgres.new_database()) as first:
        kept, other = add(first, "Ada", 1), add(first, "Augusta", 2)
        back_up(Actor(first), file)
        merge_records(Actor(first), kept, other)
        merged = templates(first)
    url = postgres.new_database()
    with Gallery.open(tmp_path / "second", url) as second, Gallery.open(first.folder, url) as first:
        restore(Actor(second), file, PRIVACY)
        keep_house(Actor(first), PRIVACY)
        assert templates(second) == merged
        second.withdrawals.complete_file()
    with Gallery.open(second.folder, postgres.new_database()) as anew:
        restore(Actor(anew), file, PRIVACY)
        assert templates(anew) == merged
