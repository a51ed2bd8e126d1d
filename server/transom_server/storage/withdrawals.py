"""What no restore may undo, as the database and this folder's file have it between them."""

from pathlib import Path

from sqlalchemy import select

from transom_server.storage.audit import Action, Audit
from transom_server.storage.database import Database
from transom_server.storage.restrictions import Restriction
from transom_server.storage.revision import any_revision
from transom_server.storage.schema import audit, restrictions
from transom_server.storage.withdrawn_file import WithdrawnFile


class Withdrawals:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self.file = database, WithdrawnFile(folder, database)
        self._filed_revision: int | None = None

    def ids(self) -> set[str]:
        """Of every person ever erased on request, and of all that was ever revoked or deleted."""
        return self.audited_ids() | self.file.ids()

    def audited_ids(self) -> set[str]:
        return Audit(self._database).subjects(*Action.withdrawals())

    def merges(self) -> dict[str, str]:
        """By the id of each record that was merged, that of the one that was kept."""
        return self.file.merges() | self.audited_merges()

    def audited_merges(self) -> dict[str, str]:
        query = select(audit.c.subject, audit.c.target).where(audit.c.action == Action.MERGED.value)
        return dict(self._database.rows(query))

    def missed_restrictions(self) -> list[Restriction]:
        """Those that only the file has, oldest first."""
        known = set(self._database.values(select(restrictions.c.id)))
        return list({one.id: one for one in self.file.restrictions() if one.id not in known}.values())

    def unfiled_restrictions(self) -> list[Restriction]:
        filed, rows = {one.id for one in self.file.restrictions()}, self._database.rows(select(restrictions))
        return [Restriction(**row._mapping) for row in rows if row.id not in filed]

    def complete_file(self) -> None:
        """With what was done through another server's folder, should a restore be run in this one."""
        if (revision := any_revision(self._database)) == self._filed_revision:
            return
        with self._database.reading():
            merged, audited = self.audited_merges(), self.audited_ids()
        self.file.add_merges(dict(merged.items() - self.file.merges().items()))
        self.file.add(audited - self.file.ids())
        self.file.add_restrictions(self.unfiled_restrictions())
        self._filed_revision = revision
