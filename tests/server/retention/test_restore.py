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
    let_expire,
    noise_crop,
    noise_look,
    recognised,
    visit,
)
from transom.processes import Process, ServerProcess
from transom_protocol.errors import InputError, UsageError
from transom_server.retention import restore as restoring
from transom_server.retention.housekeeping import keep_house
from transom_server.retention.restore import Restored, restore
from transom_server.settings import PrivacySettings
from transom_server.storage import schema
from transom_server.storage.audit import Action
from transom_server.storage.backup import back_up
from transom_server.storage.consent import Consent
from transom_server.storage.doors import DoorMode
from transom_server.storage.gallery import Gallery
from transom_server.storage.hours import Hours
from transom_server.storage.merging import merge_records
from transom_server.storage.schema import now
from transom_server.storage.tokens import Role

PRIVACY = PrivacySettings()
KILLED_WHILE_BACKING_UP = """
import os, pathlib, signal, sys
from transom_server.storage.backup import back_up
from transom_server.storage.gallery import Gallery

pathlib.Path.rename = lambda *_: os.kill(os.getpid(), signal.SIGKILL)  # The last step.
back_up(Gallery.open(pathlib.Path(sys.argv[1])), pathlib.Path(sys.argv[2]))
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "monday.backup"


def furnish(gallery):
    ada, bo = add(gallery, "Ada", 1), add(gallery, "Bo", 2)
    ada = gallery.people.renew(ada.id, Consent.given("form 8"))
    gallery.cameras.pair("front", "key")
    gallery.cameras.allow("front", [ada.id, bo.id])
    furnish_access(gallery, ada)
    ada = gallery.people.get(ada.id)
    for decision in (recognised(ada), STRANGER, recognised(bo)):
        visit(gallery, decision)
    (gallery.folder / "server.key").write_text("secret")
    return ada, bo, gallery.tokens.create("panel", Role.ADMIN)


def furnish_access(gallery, ada):
    staff = gallery.groups.create("Staff")
    gallery.groups.add(staff.id, [ada.id])
    gallery.badges.issue(ada.id, "12:345")
    gallery.calendar.set_time_zone("Europe/Berlin")
    gallery.calendar.close([date(2030, 12, 25)])
    gallery.calendar.close([date(2030, 12, 24)], "front")
    gallery.rules.allow("front", "group", [staff.id], Hours.parse("mon 8-9"), on_closed_days=True)
    gallery.cameras.configure("front", mode=DoorMode.FACE_ALONE, cooldown_s=9, alert_picture=True)
    gallery.people.amend(ada.id, external_id="E1", badge_only=True, home_assistant=True)


def restored_after_loss(sqlite, file):
    """The same data folder, with only what the backup gives in place of its database."""
    sqlite.close()
    for lost in sqlite.folder.glob("gallery.sqlite3*"):
        lost.unlink()
    anew = Gallery.open(sqlite.folder)
    restore(anew, file, PRIVACY)
    return anew


def templates(gallery):
    return sorted((look.person, look.templates["mean"].tolist()) for look in gallery.looks([MeanDepth()]))


def contents(gallery):
    visits = [(each.event, each.trail) for each in gallery.visits.page()]
    looks = templates(gallery)
    key = (gallery.folder / "server.key").read_text()
    calendar = gallery.calendar.time_zone(), gallery.calendar.closed_days()
    access = gallery.groups.all(), gallery.badges.all(), gallery.rules.at("front"), calendar
    return gallery.people.all(), gallery.cameras.all(), gallery.tokens.all(), visits, looks, key, access


@pytest.mark.parametrize("direction", ["from", "to"])
def test_a_backup_carries_everything_between_databases(gallery, sqlite, file, direction):
    source, target = (gallery, sqlite) if direction == "from" else (sqlite, gallery)
    ada, _, secret = furnish(source)
    back_up(source, file)
    restore(target, file, PRIVACY)
    assert contents(target) == contents(source)
    assert np.array_equal(target.looks.crops(ada.looks[0].id)[0].depth_mm, noise_crop(1).depth_mm)
    assert target.tokens.verify(secret)
    assert file.stat().st_mode & 0o077 == (target.folder / "server.key").stat().st_mode & 0o077 == 0
    assert restore(target, file, PRIVACY) == Restored()
    assert visit(target, STRANGER) == target.visits.page()[0].event


def test_a_backup_is_of_one_moment_while_others_write(gallery, other, sqlite, file):
    add(gallery, "Ada")

    def busy(tables, _):
        for number, table in enumerate(tables):
            yield table
            visit(other, recognised(add(other, f"person {number}")))

    back_up(gallery, file, busy)
    restore(sqlite, file, PRIVACY)
    assert ([person.name for person in sqlite.people.all()], sqlite.visits.page()) == (["Ada"], [])


def test_a_restore_undoes_nothing(gallery, file):
    ada, bo, secret = furnish(gallery)
    back_up(gallery, file)
    gallery.people.erase(ada.id)
    gallery.people.renew(bo.id, Consent.given("shorter", now() + timedelta(days=1)))
    gallery.cameras.disallow("front", [bo.id])
    gallery.cameras.revoke("front")
    gallery.tokens.revoke("panel")
    add(gallery, "Cy")
    before = contents(gallery)
    assert restore(gallery, file, PRIVACY) == Restored(people_withheld=1)
    assert contents(gallery) == before
    assert gallery.tokens.verify(secret) is None


def test_erasures_and_revocations_outlive_the_database(sqlite, file):
    ada, bo, secret = furnish(sqlite)
    back_up(sqlite, file)
    sqlite.people.erase(ada.id)
    sqlite.cameras.revoke("front")
    sqlite.tokens.revoke("panel")
    with restored_after_loss(sqlite, file) as anew:
        assert anew.people.all() == [bo]
        assert [each.event.person_id for each in anew.visits.page()] == [bo.id, None, None]
        assert anew.cameras.named("front").revoked
        assert anew.tokens.verify(secret) is None


@pytest.mark.parametrize("order", [1, -1])
def test_a_later_backups_erasures_hold_in_either_order(sqlite, tmp_path, order):
    ada, bo, _ = furnish(sqlite)
    files = [tmp_path / "monday", tmp_path / "tuesday"]
    back_up(sqlite, files[0])
    sqlite.people.erase(ada.id)
    sqlite.cameras.revoke("front")
    back_up(sqlite, files[1])
    with Gallery.open(tmp_path / "new") as anew:
        for file in files[::order]:
            restore(anew, file, PRIVACY)
        assert anew.people.all() == [bo]
        assert anew.cameras.named("front").revoked


def test_a_name_enrolled_anew_stays_and_once_erased_does_not_return(gallery, sqlite, file):
    add(sqlite, "Ada")
    back_up(sqlite, file)
    newer = add(gallery, "ada")
    assert restore(gallery, file, PRIVACY).names_taken == ["Ada"]
    gallery.people.erase(newer.id)
    restore(gallery, file, PRIVACY)
    assert gallery.people.all() == []


def test_whoever_has_expired_since_is_restored_as_suspended_and_old_visits_are_not(
    sqlite, tmp_path, file, monkeypatch
):
    visit(sqlite, recognised(ada := add(sqlite, "Ada", days=35)))
    back_up(sqlite, file)
    monkeypatch.setattr(restoring, "now", lambda: now() + timedelta(days=40))
    with Gallery.open(tmp_path / "new") as anew:
        assert restore(anew, file, PRIVACY) == Restored({ada.id}, people_suspended=1)


def test_someone_erased_as_expired_returns_only_if_their_consent_holds(gallery, file):
    wrongly, rightly, cut_short = (add(gallery, name) for name in ("Ada", "Bo", "Cy"))
    let_expire(gallery, rightly)
    back_up(gallery, file)
    gallery.people.renew(cut_short.id, Consent.given("until tomorrow", now() + timedelta(days=1)))
    for person in (wrongly, cut_short):
        let_expire(gallery, person)
    gallery.people.erase_expired()
    for _ in range(2):
        restore(gallery, file, PRIVACY)
        keep_house(gallery, PRIVACY)
        assert gallery.people.all(suspended_too=True) == [wrongly]


@pytest.mark.parametrize("order", [1, -1])
def test_a_consent_that_was_cut_short_and_ran_out_stays_so_in_either_order(sqlite, tmp_path, order):
    ada, files = add(sqlite, "Ada"), [tmp_path / "monday", tmp_path / "tuesday"]
    back_up(sqlite, files[0])
    let_expire(sqlite, sqlite.people.renew(ada.id, Consent.given("until tomorrow")))
    sqlite.people.erase_expired()
    back_up(sqlite, files[1])
    with Gallery.open(tmp_path / "new") as anew:
        for file in files[::order]:
            restore(anew, file, PRIVACY)
        assert anew.people.all(suspended_too=True) == []


def test_a_second_server_keeps_an_erasure_through_the_loss_of_the_database(tmp_path, postgres, file):
    url, second = postgres.new_database(), tmp_path / "second"
    with Gallery.open(tmp_path / "first", url) as first:
        ada, bo = add(first, "Ada"), add(first, "Bo")
        back_up(first, file)
        with ServerProcess(second, environment={"TRANSOM_SERVER_DATABASE_URL": url}):
            first.people.erase(ada.id)
            eventually(lambda: any(ada.id in each.read_text() for each in second.glob("withdrawn.txt")))
    with Gallery.open(second, postgres.new_database()) as anew:
        restore(anew, file, PRIVACY)
        assert anew.people.all() == [bo]


def test_a_server_that_knew_of_an_erasure_repeats_it_after_a_restore_on_one_that_did_not(
    tmp_path, postgres, file
):
    with Gallery.open(tmp_path / "first", postgres.new_database()) as first:
        ada, bo, secret = furnish(first)
        back_up(first, file)
        first.people.erase(ada.id)
        first.tokens.revoke("panel")
    url = postgres.new_database()
    with Gallery.open(tmp_path / "second", url) as second, Gallery.open(first.folder, url) as first:
        restore(second, file, PRIVACY)
        keep_house(first, PRIVACY)
        restore(second, file, PRIVACY)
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
    back_up(sqlite, file)
    file.write_bytes(damage(file.read_bytes()))
    revision = sqlite.revision()
    with pytest.raises(InputError, match=r"monday\.backup: not a Transom backup"):
        restore(sqlite, file, PRIVACY)
    assert sqlite.revision() == revision


def test_a_backup_overwrites_nothing_and_stays_out_of_the_data_folder(sqlite, file):
    file.write_text("precious")
    for place in (file, sqlite.folder / "copy"):
        with pytest.raises(UsageError):
            back_up(sqlite, place)
    assert file.read_text() == "precious"


def test_a_revoked_badge_and_a_deleted_group_stay_gone_even_if_the_database_was_lost(sqlite, file):
    ada, _, _ = furnish(sqlite)
    back_up(sqlite, file)
    sqlite.badges.revoke(sqlite.badges.numbered("12:345").id)
    sqlite.groups.delete(sqlite.groups.named("Staff").id)
    with restored_after_loss(sqlite, file) as anew:
        assert (anew.badges.all(), anew.groups.all(), anew.people.get(ada.id).groups) == ([], {}, ())


def test_a_restore_undoes_no_change_to_members_hours_or_closed_days(gallery, file):
    ada, _, _ = furnish(gallery)
    back_up(gallery, file)
    gallery.groups.remove(gallery.groups.named("Staff").id, [ada.id])
    gallery.rules.allow("front", "person", [ada.id], Hours.parse("tue 8-9"))
    gallery.calendar.reopen([date(2030, 12, 25)])
    before = contents(gallery)
    restore(gallery, file, PRIVACY)
    assert contents(gallery) == before


def test_a_badge_an_id_and_a_groups_name_stay_with_their_newer_holders(gallery, sqlite, file):
    ada, _, _ = furnish(sqlite)
    back_up(sqlite, file)
    cy = gallery.people.add_without_face("Cy", external_id="e1")
    badge, staff = gallery.badges.issue(cy.id, "12:345"), gallery.groups.create("staff")
    restore(gallery, file, PRIVACY)
    assert (gallery.badges.all(), gallery.groups.all()) == ([badge], {staff: 0})
    assert (gallery.people.get(ada.id).external_id, gallery.rules.of_group(staff.id)) == (None, [])


def test_a_restore_follows_renamed_cameras_and_brings_back_no_deleted_look(gallery, file):
    ada = gallery.people.add_look(add(gallery, "Ada"), noise_look(1, "hat"))
    for name in ("front", "back"):
        gallery.cameras.pair(name, f"key of {name}")
    gallery.cameras.allow("front", [ada.id])
    visit(gallery, recognised(ada), "front")
    back_up(gallery, file)
    for name, new_name in (("front", "spare"), ("back", "front"), ("spare", "back")):
        gallery.cameras.rename(name, new_name)
    ada = gallery.people.delete_look(ada.id, ada.looks[1].id)
    with gallery.database.changing() as connection:
        for lost in (schema.visits, schema.people):
            connection.execute(lost.delete())
    restore(gallery, file, PRIVACY)
    assert gallery.people.all() == [ada]
    assert [one.event.camera for one in gallery.visits.page()] == ["back"]
    assert [camera.name for camera in gallery.cameras.all() if camera.allowed] == ["back"]


def test_a_deleted_look_goes_again_from_an_older_database_that_is_put_back(gallery):
    ada = gallery.people.add_look(add(gallery, "Ada"), noise_look(1, "hat"))
    assert len(gallery.looks([MeanDepth()])) == 2
    gallery.audit.keep_withdrawn([ada.looks[1].id])  # All that such a database leaves of the deletion.
    keep_house(gallery, PRIVACY)
    assert gallery.people.get(ada.id).looks == ada.looks[:1]
    assert len(gallery.looks([MeanDepth()])) == 1


def test_no_earlier_version_of_a_deleted_look_returns_but_that_of_a_kept_one_does(sqlite, file):
    ada = before = sqlite.people.add_look(add(sqlite, "Ada"), noise_look(1, "hat"))
    back_up(sqlite, file)
    for seed, name in enumerate(("default", "Hat", "hat"), 2):
        ada = sqlite.people.add_look(ada, noise_look(seed, name))
    sqlite.people.delete_look(ada.id, ada.looks[1].id)
    with restored_after_loss(sqlite, file) as anew:
        assert anew.people.get(ada.id).looks == before.looks[:1]


@pytest.mark.parametrize("backed_up", [2, 1], ids=["both records", "only the merged one"])
def test_a_merge_is_repeated_on_an_earlier_backup(sqlite, file, backed_up):
    other = add(sqlite, "Augusta", 1)
    sqlite.badges.issue(other.id, "12:345")
    visit(sqlite, recognised(other))
    between = add(sqlite, "A. King", 2) if backed_up == 2 else None
    back_up(sqlite, file)
    if between:
        other = merge_records(sqlite, between, other)
    faces = [template for _, template in templates(sqlite)]
    kept = merge_records(sqlite, add(sqlite, "Ada", 3), other)
    with restored_after_loss(sqlite, file) as anew:
        assert templates(anew) == [(kept.id, template) for template in faces]
        assert anew.badges.numbered("12:345").person_id == anew.visits.page()[0].event.person_id == kept.id
        assert restore(anew, file, PRIVACY) == Restored()
        assert not anew.audit.count(Action.CONSENT_RENEWED)


def test_a_merge_brings_back_nothing_that_was_deleted_or_erased_after_it(sqlite, file):
    ada, augusta, bo, bob = (add(sqlite, name, seed) for seed, name in enumerate(("Ada", "Gus", "Bo", "Bob")))
    back_up(sqlite, file)
    sqlite.people.delete_look(ada.id, merge_records(sqlite, ada, augusta).looks[1].id)
    sqlite.people.erase(merge_records(sqlite, bo, bob).id)
    with restored_after_loss(sqlite, file) as anew:
        assert [(one.name, one.looks) for one in anew.people.all()] == [("Ada", ada.looks)]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("is_in_both", [True, False])
def test_a_later_backups_merge_keeps_every_look_in_either_order(gallery, sqlite, tmp_path, order, is_in_both):
    other, files = add(sqlite, "Augusta", 1), [tmp_path / "monday", tmp_path / "tuesday"]
    kept = add(sqlite, "Ada", 2) if is_in_both else None
    back_up(sqlite, files[0])
    merge_records(sqlite, kept or add(sqlite, "Ada", 2), other)
    back_up(sqlite, files[1])
    for file in files[::order]:
        restore(gallery, file, PRIVACY)
    assert ([one.name for one in gallery.people.all()], templates(gallery)) == (["Ada"], templates(sqlite))


def test_a_server_that_knew_of_a_merge_repeats_it_after_a_restore_on_one_that_did_not(
    tmp_path, postgres, file
):
    with Gallery.open(tmp_path / "first", postgres.new_database()) as first:
        kept, other = add(first, "Ada", 1), add(first, "Augusta", 2)
        back_up(first, file)
        merge_records(first, kept, other)
        merged = templates(first)
    url = postgres.new_database()
    with Gallery.open(tmp_path / "second", url) as second, Gallery.open(first.folder, url) as first:
        restore(second, file, PRIVACY)
        keep_house(first, PRIVACY)
        assert templates(second) == merged
        second.copy_withdrawn()
    with Gallery.open(second.folder, postgres.new_database()) as anew:
        restore(anew, file, PRIVACY)
        assert templates(anew) == merged
