import shutil
from contextlib import closing

import httpx
import pytest

from tests.galleries import add, all_bytes
from transom.processes import Process, ServerProcess
from transom_server.storage.errors import StorageError
from transom_server.storage.gallery import FILE, Gallery
from transom_server.storage.rescue import Rescue, rescued_copies


def names_in(folder):
    with Gallery.open(folder, create=False) as gallery:
        return [person.name for person in gallery.people.all()]


def enrol_in(folder, name):
    with Gallery.open(folder) as gallery:
        add(gallery, name)


def test_a_server_puts_a_removed_gallery_back_and_is_not_ready_once_it_is_replaced(tmp_path):
    data, other = tmp_path / "data", tmp_path / "other"
    enrol_in(other, "Cy")
    with ServerProcess(data) as server:
        for times, (name, pattern) in enumerate((("Ada Lovelace", FILE), ("Bo", f"{FILE}*")), 1):
            enrol_in(data, name)
            for file in sorted(data.glob(pattern), reverse=True):
                file.unlink()
            server.wait_for(
                lambda times=times: sum("has been put back" in line for line in server.log) == times
            )
        assert names_in(data) == ["Ada Lovelace", "Bo"]
        Process("forget", "Ada Lovelace", "--data", data).finish()
        assert b"Lovelace" not in all_bytes(data)
        assert httpx.get(f"{server.api_url}/readyz", trust_env=False).status_code == 200

        (other / FILE).replace(data / FILE)
        server.wait_for_log("was replaced: restart the server")
        assert httpx.get(f"{server.api_url}/readyz", trust_env=False).status_code == 503
    (copy,) = rescued_copies(data)
    Process("restore", copy, "--data", other).finish()
    assert names_in(other) == ["Bo"]


def test_nothing_is_written_to_a_removed_file_and_a_stop_still_saves_it(sqlite):
    add(sqlite, "Ada")
    with closing(Rescue(sqlite.database)):
        sqlite.database.file.unlink()
        with pytest.raises(StorageError, match="removed or replaced"):
            add(sqlite, "Bo")
    assert names_in(sqlite.folder) == ["Ada"]
    assert sqlite.database.file.stat().st_mode & 0o077 == 0


def test_a_removed_folder_is_left_removed_until_it_is_made_again(sqlite):
    add(sqlite, "Ada")
    with closing(Rescue(sqlite.database)) as rescue:
        shutil.rmtree(sqlite.folder)
        with pytest.raises(StorageError, match="lost if the server stops"):
            rescue.check()
        sqlite.folder.mkdir()
    assert names_in(sqlite.folder) == ["Ada"]
