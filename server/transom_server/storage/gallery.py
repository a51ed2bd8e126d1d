"""All that is stored, to read. Changes are made by `operations`."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from transom_protocol.errors import UsageError
from transom_server.storage.audit import Audit
from transom_server.storage.badges import Badges
from transom_server.storage.calendar import Calendar
from transom_server.storage.cameras import Cameras
from transom_server.storage.clock import Clock
from transom_server.storage.commands import Commands
from transom_server.storage.database import Database
from transom_server.storage.door_events import DoorEvents
from transom_server.storage.doors import Doors
from transom_server.storage.errors import StorageError
from transom_server.storage.groups import Groups
from transom_server.storage.invitations import Invitations
from transom_server.storage.looks import Looks
from transom_server.storage.outbox import EventOutbox
from transom_server.storage.people import People
from transom_server.storage.policies import Policies
from transom_server.storage.rescue import rescued_copies
from transom_server.storage.revision import any_revision
from transom_server.storage.rules import Rules
from transom_server.storage.scratch import sweep_scratch
from transom_server.storage.tokens import Tokens
from transom_server.storage.upgrade import stored_version, upgrade
from transom_server.storage.visits import Visits
from transom_server.storage.withdrawals import Withdrawals

FILE = "gallery.sqlite3"


class Gallery:
    """Safe to share between threads, and beside other processes. Any call may raise `StorageError`."""

    def __init__(self, database: Database, folder: Path) -> None:
        self.database = database
        self.folder = folder
        self.audit = Audit(database)
        self.withdrawals = Withdrawals(database, folder)
        self.people = People(database)
        self.looks = Looks(database)
        self.invitations = Invitations(database)
        self.badges = Badges(database)
        self.groups = Groups(database)
        self.rules = Rules(database)
        self.calendar = Calendar(database)
        self.cameras = Cameras(database)
        self.doors = Doors(database)
        self.policies = Policies(database)
        self.visits = Visits(database)
        self.door_events = DoorEvents(database)
        self.commands = Commands(database)
        self.tokens = Tokens(database)
        self.outbox = EventOutbox(database)
        self.clock = Clock(database)

    @classmethod
    def open(cls, folder: Path, database_url: str | None = None, *, create: bool = True) -> Self:
        """An SQLite file in the folder, or PostgreSQL if there is a URL, upgraded as needed."""
        try:
            if create:
                _make_private(folder)
            elif not (database_url or (folder / FILE).exists()):
                raise _no_gallery(folder)
            database = Database.postgresql(database_url) if database_url else Database.sqlite(folder / FILE)
        except OSError as error:
            raise UsageError(f"{folder}: cannot be used as the data folder: {error.strerror}") from error
        try:
            with database.reading() as connection:
                if not (create or stored_version(connection)):
                    raise _no_gallery(database.label)
            upgrade(database)
        except BaseException:
            database.close()
            raise
        sweep_scratch(folder)
        gallery = cls(database, folder)
        if database_url and folder.exists():
            with suppress(StorageError):  # A full disk must not stop a command that only reads.
                gallery.withdrawals.complete_file()
        return gallery

    def revision(self) -> int:
        """Differs after any change to people, doors or tokens, and after any expiry."""
        return any_revision(self.database)

    @property
    def out_of_reach(self) -> str:
        """What an erasure cannot remove, to tell whoever asked for one."""
        places = "backups, exports, recordings and frames, the server's output, other systems' history"
        places += "".join(f", {copy.name} in the data folder" for copy in rescued_copies(self.folder))
        if self.database.file:
            return places
        if (self.folder / FILE).exists():
            places += f", the unused {FILE} in the data folder"
        return f"{places}, and PostgreSQL's dead rows (until it vacuums), write-ahead log and replicas"

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _no_gallery(place: object) -> UsageError:
    return UsageError(f"{place}: holds no gallery; check --data, or start one with `transom enroll`")


def _make_private(folder: Path) -> None:
    """A folder that holds other things keeps its permissions; each file made in it is private anyway."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        with suppress(PermissionError):  # A mounted volume may belong to someone else.
            folder.chmod(0o700)
