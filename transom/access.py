"""Who may pass, by name: the roster, groups, badges, each door's rules and settings, and the calendar."""

from collections.abc import Iterable
from datetime import date, datetime
from pathlib import Path

from transom_protocol.errors import InputError, UsageError
from transom_protocol.progress import Progress, unreported
from transom_server.access.rules import Permission, permission
from transom_server.enrolment.roster import RosterReport, import_roster
from transom_server.enrolment.roster_sheet import read_roster
from transom_server.enrolment.sheet import sheet_bytes
from transom_server.storage.badges import Badge
from transom_server.storage.calendar import ClosedDay
from transom_server.storage.doors import DoorMode, DoorSettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.hours import Hours
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.rules import Kind, Rule
from transom_server.storage.schema import now


class Access:
    """A site's `access`. Each change holds at once, also on running servers, and is audited."""

    def __init__(self, gallery: Gallery, progress: Progress = unreported) -> None:
        self._gallery, self._progress = gallery, progress

    def import_roster(self, file: Path | str, *, dry_run: bool = False) -> RosterReport:
        """Add or update everyone on a CSV sheet. A dry run only says what would change."""
        sheet = read_roster(sheet_bytes(Path(file)), str(file))
        return import_roster(self._gallery, sheet, dry_run=dry_run, progress=self._progress)

    def add_person(
        self, name: str, *, external_id: str | None = None, badge_only: bool = False
    ) -> EnrolledPerson:
        """Someone with no face: to be enrolled later under this name, or to pass with a badge alone."""
        return self._gallery.people.add_without_face(name, external_id=external_id, badge_only=badge_only)

    def amend_person(
        self,
        name: str,
        *,
        external_id: str | None = None,
        badge_only: bool | None = None,
        home_assistant: bool | None = None,
    ) -> EnrolledPerson:
        """Change what is given. An empty external id removes it."""
        (person,) = self._ids("person", [name])
        return self._gallery.people.amend(
            person, external_id=external_id, badge_only=badge_only, home_assistant=home_assistant
        )

    def groups(self) -> dict[str, int]:
        """Each group's name, and how many members it has."""
        return {group.name: size for group, size in self._gallery.groups.all().items()}

    def members(self, group: str) -> list[str]:
        return list(self._gallery.groups.members(*self._ids("group", [group])).values())

    def create_group(self, group: str, *names: str) -> None:
        people = self._ids("person", names)
        self._gallery.groups.add(self._gallery.groups.create(group).id, people)

    def add_to_group(self, group: str, *names: str) -> None:
        self._gallery.groups.add(self._gallery.groups.named(group).id, self._ids("person", names))

    def remove_from_group(self, group: str, *names: str) -> None:
        self._gallery.groups.remove(self._gallery.groups.named(group).id, self._ids("person", names))

    def rename_group(self, group: str, new_name: str) -> None:
        self._gallery.groups.rename(self._gallery.groups.named(group).id, new_name)

    def delete_group(self, group: str) -> None:
        """With its rules. Its people stay."""
        self._gallery.groups.delete(*self._ids("group", [group]))

    def badges(self, name: str | None = None) -> list[Badge]:
        """Everyone's, or one person's."""
        return self._gallery.badges.all(None if name is None else self._gallery.people.named(name).id)

    def issue_badge(self, name: str, number: str | int) -> Badge:
        return self._gallery.badges.issue(self._gallery.people.named(name).id, str(number))

    def revoke_badge(self, number: str | int) -> Badge:
        badge = self._gallery.badges.numbered(str(number))
        self._gallery.badges.revoke(badge.id)
        return badge

    def rules(self, door: str) -> list[Rule]:
        return self._gallery.rules.at(door)

    def allow(
        self,
        door: str,
        *names: str,
        groups: Iterable[str] = (),
        hours: str | None = None,
        on_closed_days: bool = False,
    ) -> None:
        """Give each a rule, in place of any that they have at this door. Without hours it always holds."""
        weekly = None if hours is None else Hours.parse(hours)
        for kind, ids in self._subjects(names, groups).items():
            self._gallery.rules.allow(door, kind, ids, weekly, on_closed_days=on_closed_days)

    def disallow(self, door: str, *names: str, groups: Iterable[str] = ()) -> None:
        """A person keeps what their groups give them."""
        for kind, ids in self._subjects(names, groups).items():
            self._gallery.rules.disallow(door, kind, ids)

    def check(self, door: str, name: str, at: datetime | None = None) -> Permission:
        """What today's rules say, now or at another moment. One with no zone is in the site's."""
        gallery = self._gallery
        door, person = gallery.cameras.named(door).name, gallery.people.named(name)
        if at and not at.tzinfo:
            at = at.replace(tzinfo=gallery.calendar.time_zone())
        with gallery.database.reading() as connection:
            return permission(connection, door, person.id, at or now())

    def configure(
        self,
        door: str,
        *,
        mode: str | None = None,
        cooldown_s: float | None = None,
        alert_picture: bool | None = None,
    ) -> DoorSettings:
        """Change what is given, and return the door's settings."""
        if mode not in (None, *DoorMode):
            raise UsageError(f"the mode must be one of {', '.join(DoorMode)}; not {mode!r}")
        return self._gallery.cameras.configure(
            door, mode=DoorMode(mode) if mode else None, cooldown_s=cooldown_s, alert_picture=alert_picture
        ).settings

    def time_zone(self) -> str | None:
        zone = self._gallery.calendar.time_zone()
        return zone.key if zone else None

    def set_time_zone(self, name: str) -> None:
        self._gallery.calendar.set_time_zone(name)

    def closed_days(self) -> list[ClosedDay]:
        return self._gallery.calendar.closed_days()

    def close_on(self, *days: date | str, door: str | None = None) -> None:
        """Rules with hours do not hold on these days, at one door or at all."""
        self._gallery.calendar.close([_day(day) for day in days], door)

    def reopen_on(self, *days: date | str, door: str | None = None) -> None:
        self._gallery.calendar.reopen([_day(day) for day in days], door)

    def _subjects(self, names: Iterable[str], groups: Iterable[str]) -> dict[Kind, list[str]]:
        groups = [groups] if isinstance(groups, str) else groups
        found: dict[Kind, list[str]] = {
            "person": self._ids("person", names),
            "group": self._ids("group", groups),
        }
        return {kind: ids for kind, ids in found.items() if ids}

    def _ids(self, kind: Kind, names: Iterable[str]) -> list[str]:
        named = self._gallery.people.named if kind == "person" else self._gallery.groups.named
        return [named(name).id for name in names]


def _day(day: date | str) -> date:
    try:
        return date.fromisoformat(str(day).strip())
    except ValueError:
        raise InputError(f"{str(day)!r} is not a day: write it as YYYY-MM-DD") from None
