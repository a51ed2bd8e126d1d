"""Who may pass, by name: the roster, groups, badges, doors, rules and the calendar."""

import logging
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from pathlib import Path

from transom.arguments import Day, days_between, each_day, listed, one_of
from transom.calls import in_caller, on_server
from transom_protocol.cards import normal_form
from transom_protocol.door.hours import Hours
from transom_protocol.door.policy import EVERY_DAY, DoorMode, DoorSettings, Permission, TimedMode
from transom_protocol.progress import Progress
from transom_server.events.door_event import DoorEvent, LiveState
from transom_server.operations import (
    badges,
    calendar,
    commands,
    doors,
    groups,
    people,
    pins,
    standing,
    suspension,
)
from transom_server.operations.actor import Actor
from transom_server.operations.holidays import HolidayReport, import_holidays
from transom_server.operations.roster import RosterReport, import_roster
from transom_server.operations.roster_mapping import mapping_from
from transom_server.operations.standing import Standing, Unready
from transom_server.sheets.table import sheet_bytes
from transom_server.storage.badges import Badge
from transom_server.storage.calendar import ClosedDay, zone_warning
from transom_server.storage.doors import Door
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.rules import Kind, Rule
from transom_server.storage.schema import now
from transom_server.storage.tokens import Role

log = logging.getLogger(__name__)


class Access:
    """A site's `access`. Each change holds at once, also on running servers, and is audited."""

    def __init__(self, actor: Actor, progress: Progress) -> None:
        self._actor, self._gallery, self._progress = actor, actor.gallery, progress

    @in_caller
    def import_roster(
        self,
        file: Path | str,
        *,
        columns: Mapping[str, str] | None = None,
        words: Mapping[str, str] | None = None,
        dates: str | None = None,
        renames: Iterable[str] = (),
        dry_run: bool = False,
    ) -> RosterReport:
        """Add or update everyone on a CSV or .xlsx sheet. A dry run only says what would change.

        `columns` maps headings to roles, `words` statuses to `active` or `inactive`, and `dates` is
        `day-first` or `month-first`; all are kept. `renames` names those with a face who may be renamed.
        """
        return self._import_roster(
            sheet_bytes(Path(file)), str(file), columns, words, dates, renames, dry_run
        )

    @on_server
    def _import_roster(
        self,
        sheet: bytes,
        label: str,
        columns: Mapping[str, str] | None,
        words: Mapping[str, str] | None,
        dates: str | None,
        renames: Iterable[str],
        dry_run: bool,
    ) -> RosterReport:
        return import_roster(
            self._actor,
            sheet,
            label,
            mapping_from(columns or {}, words or {}, dates),
            renames=listed(renames),
            dry_run=dry_run,
            progress=self._progress,
        )

    def add_person(
        self,
        name: str,
        *,
        external_id: str | None = None,
        badge_only: bool = False,
        first_day: Day = None,
        last_day: Day = None,
    ) -> EnrolledPerson:
        """Someone with no face: to be enrolled later under this name, or to pass with a badge alone."""
        days = days_between(first_day, last_day)
        return people.add_person(self._actor, name, external_id=external_id, badge_only=badge_only, days=days)

    def amend_person(
        self,
        name: str,
        *,
        external_id: str | None = None,
        badge_only: bool | None = None,
        home_assistant: bool | None = None,
        first_day: Day = None,
        last_day: Day = None,
        pass_first_day: Day = None,
        pass_last_day: Day = None,
    ) -> EnrolledPerson:
        """Change what is given. An empty external id or day removes it."""
        with self._actor.changing():
            person = self._gallery.people.named(name)
            return people.amend_person(
                self._actor,
                person.id,
                external_id=external_id,
                badge_only=badge_only,
                home_assistant=home_assistant,
                days=days_between(first_day, last_day, person.days),
                pass_days=days_between(pass_first_day, pass_last_day, person.pass_days),
            )

    def suspend(self, name: str, reason: str) -> EnrolledPerson:
        """No door opens for them. They keep their rules and badges, and are still named in the log."""
        return suspension.suspend(self._actor, self._person_id(name), reason)

    def resume(self, name: str) -> EnrolledPerson:
        return suspension.resume(self._actor, self._person_id(name))

    def remove_all(self, name: str) -> EnrolledPerson:
        """Take away their rules, groups, badges, PIN and pass, and suspend them."""
        return suspension.remove_all_access(self._actor, self._person_id(name))

    def groups(self) -> dict[str, int]:
        """Each group's name, and how many members it has."""
        return {group.name: size for group, size in self._gallery.groups.all().items()}

    def members(self, group: str) -> list[str]:
        return list(self._gallery.groups.members(self._group_id(group)).values())

    def create_group(self, group: str, *names: str) -> None:
        with self._actor.changing():
            groups.add_members(
                self._actor, groups.create_group(self._actor, group).id, [*map(self._person_id, names)]
            )

    def add_to_group(self, group: str, *names: str) -> None:
        groups.add_members(self._actor, self._group_id(group), [*map(self._person_id, names)])

    def remove_from_group(self, group: str, *names: str) -> None:
        groups.remove_members(self._actor, self._group_id(group), [*map(self._person_id, names)])

    def rename_group(self, group: str, new_name: str) -> None:
        groups.rename_group(self._actor, self._group_id(group), new_name)

    def delete_group(self, group: str) -> None:
        """With its rules. Its people stay."""
        groups.delete_group(self._actor, self._group_id(group))

    def badges(self, name: str | None = None, *, revoked: bool = False) -> list[Badge]:
        """Everyone's or one person's: those that are held, or else those that were revoked."""
        self._actor.require(Role.ENROLLER)
        return self._gallery.badges.all(None if name is None else self._person_id(name), revoked=revoked)

    def issue_badge(
        self,
        name: str,
        number: str | int,
        *,
        first_day: Day = None,
        last_day: Day = None,
        api_only: bool = False,
    ) -> Badge:
        """Or change the days of one that they hold. With `api_only`, no reader need be able to send it."""
        held = self._gallery.badges.first_held([normal_form(str(number))])
        days = days_between(first_day, last_day, held.days if held else EVERY_DAY)
        return badges.issue_badge(self._actor, self._person_id(name), str(number), days, api_only=api_only)

    def revoke_badge(self, number: str | int) -> Badge:
        self._actor.require(Role.ENROLLER)  # Or the refusal would say which numbers are held.
        badge = self._gallery.badges.numbered(str(number))
        badges.revoke_badges(self._actor, badge.id)
        return badge

    def set_pin(self, name: str, pin: str) -> EnrolledPerson:
        """4 to 12 digits. Only a salted hash is kept."""
        return pins.set_pin(self._actor, self._person_id(name), pin)

    def clear_pin(self, name: str) -> EnrolledPerson:
        return pins.clear_pin(self._actor, self._person_id(name))

    def doors(self) -> list[Door]:
        """In order of name, with those that have no camera."""
        return self._gallery.doors.all()

    def add_door(self, name: str) -> Door:
        """So that its rules can be written before a camera is paired."""
        return doors.add_door(self._actor, name)

    def rename_door(self, door: str, new_name: str) -> Door:
        return doors.rename_door(self._actor, self._door_id(door), new_name)

    def delete_door(self, door: str) -> None:
        """With its rules, once no camera is paired at it. Its visits stay."""
        doors.delete_door(self._actor, self._door_id(door))

    def rules(self, door: str) -> list[Rule]:
        return self._gallery.rules.at(self._door_id(door))

    def allow(
        self,
        door: str,
        *names: str,
        groups: Iterable[str] = (),
        hours: str | None = None,
        on_closed_days: bool = False,
        first_day: Day = None,
        last_day: Day = None,
    ) -> None:
        """Give each a rule, in place of any that they have at this door. Without hours it always holds."""
        weekly = None if hours is None else Hours.parse(hours)
        with self._actor.changing():
            for kind, ids in self._subjects(names, groups).items():
                doors.allow(
                    self._actor,
                    self._door_id(door),
                    kind,
                    ids,
                    weekly,
                    on_closed_days=on_closed_days,
                    days=days_between(first_day, last_day),
                )

    def disallow(self, door: str, *names: str, groups: Iterable[str] = ()) -> None:
        """A person keeps what their groups give them."""
        with self._actor.changing():
            for kind, ids in self._subjects(names, groups).items():
                doors.disallow(self._actor, self._door_id(door), kind, ids)

    def check(self, door: str, name: str, at: datetime | None = None) -> Permission:
        """What today's rules say, now or at another moment. One with no zone is in the site's."""
        return standing.check_access(self._gallery, self._door_id(door), self._person_id(name), at)

    def at_door(self, door: str, at: datetime | None = None) -> list[Standing]:
        """Everyone with a rule there, and whether they may pass now or at another moment."""
        return standing.access_at_door(self._gallery, self._door_id(door), at)

    def of_person(self, name: str, at: datetime | None = None) -> list[Standing]:
        """Each door where they have a rule, and whether they may pass now or at another moment."""
        return standing.access_of_person(self._gallery, self._person_id(name), at)

    def left_to_enrol(self, door: str, mode: str = DoorMode.BADGE_AND_FACE) -> list[Unready]:
        """Who has a rule there, and lacks a badge, a face or a PIN that this mode would ask for."""
        return standing.left_to_enrol(self._gallery, self._door_id(door), _mode(mode))

    def configure(
        self,
        door: str,
        *,
        mode: str | None = None,
        timed_modes: Mapping[str, str] | None = None,
        takes_passes: bool | None = None,
        unlock_hours: str | None = None,
        first_person_in: bool | None = None,
        offline_mode: str | None = None,
        offline_hours: float | None = None,
        held_open_s: float | None = None,
        cooldown_s: float | None = None,
        alert_picture: bool | None = None,
        mqtt_commands: bool | None = None,
    ) -> DoorSettings:
        """Change what is given, and return the door's settings.

        `timed_modes` has hours by mode, and replaces them all. An empty text removes a setting.
        """
        given = {
            "mode": None if mode is None else _mode(mode),
            "timed_modes": None
            if timed_modes is None
            else [TimedMode(_mode(one), Hours.parse(hours)) for one, hours in timed_modes.items()],
            "takes_passes": takes_passes,
            "unlock_hours": unlock_hours,
            "first_person_in": first_person_in,
            "offline_mode": offline_mode and _mode(offline_mode),
            "offline_hours": offline_hours,
            "held_open_s": held_open_s,
            "cooldown_s": cooldown_s,
            "alert_picture": alert_picture,
            "mqtt_commands": mqtt_commands,
        }
        changes = {key: None if value == "" else value for key, value in given.items() if value is not None}
        return doors.configure_door(self._actor, self._door_id(door), **changes).settings

    @in_caller
    def unlock(self, door: str) -> None:
        """Once, through whichever server has the door's agent. Raises Conflict if it stays shut."""
        self._unlock(door, now())

    @on_server
    def _unlock(self, door: str, sent_at: datetime) -> None:
        commands.unlock(self._actor, self._door_id(door), sent_at)

    @in_caller
    def hold_open(self, door: str, until: datetime) -> DoorSettings:
        """For up to 24 hours. A time with no zone is in the site's."""
        return self._hold_open(door, until, now())

    @on_server
    def _hold_open(self, door: str, until: datetime, sent_at: datetime) -> DoorSettings:
        return commands.hold_open(self._actor, self._door_id(door), until, sent_at).settings

    def end_hold(self, door: str) -> DoorSettings:
        return commands.end_hold(self._actor, self._door_id(door)).settings

    def lock_down(self, *doors: str) -> list[Door]:
        """These doors, or with none named every one. Nothing then opens them from outside."""
        return commands.lock_down(self._actor, [*map(self._door_id, doors)] or None)

    @in_caller
    def lift_lockdown(self, *doors: str) -> list[Door]:
        """At these doors, or with none named at every one."""
        return self._lift_lockdown(doors, now())

    @on_server
    def _lift_lockdown(self, doors: Iterable[str], sent_at: datetime) -> list[Door]:
        return commands.lift_lockdown(self._actor, [*map(self._door_id, doors)] or None, sent_at)

    def states(self) -> dict[str, LiveState | None]:
        """By door. None unless an agent with a lock reports to a server."""
        known = self._gallery.cameras.door_states()
        return {door.name: known.get(door.id) for door in self.doors()}

    def door_events(
        self, door: str | None = None, *, alerts: bool = False, limit: int = 100
    ) -> list[DoorEvent]:
        """Newest first: at one door or at all, and only the alerts if asked."""
        return self._gallery.door_events.page(
            door_id=self._one_door(door), alert=alerts or None, limit=max(limit, 0)
        )

    def time_zone(self) -> str | None:
        zone = self._gallery.calendar.time_zone()
        return zone.key if zone else None

    def set_time_zone(self, name: str) -> None:
        """It logs a warning if the zone, like `EST`, has no summer time."""
        calendar.set_time_zone(self._actor, name)
        if warning := zone_warning(self._gallery.calendar.time_zone()):
            log.warning("warning: %s", warning)

    def closed_days(self) -> list[ClosedDay]:
        return self._gallery.calendar.closed_days()

    def close_on(self, *days: date | str, door: str | None = None) -> None:
        """Rules with hours do not hold on these days, at one door or at all. `FIRST..LAST` is a range."""
        calendar.close_days(self._actor, each_day(days), self._one_door(door))

    def reopen_on(self, *days: date | str, door: str | None = None) -> None:
        calendar.reopen_days(self._actor, each_day(days), self._one_door(door))

    @in_caller
    def import_holidays(
        self, file: Path | str, *, door: str | None = None, skip: Iterable[str] = (), dry_run: bool = False
    ) -> HolidayReport:
        """Close the days of an .ics file's all-day events from today on, but for those named in `skip`."""
        return self._import_holidays(sheet_bytes(Path(file)), str(file), door, listed(skip), dry_run)

    @on_server
    def _import_holidays(
        self, content: bytes, label: str, door: str | None, skip: list[str], dry_run: bool
    ) -> HolidayReport:
        return import_holidays(self._actor, content, label, self._one_door(door), skip=skip, dry_run=dry_run)

    def _door_id(self, name: str) -> str:
        return self._gallery.doors.named(name).id

    def _one_door(self, name: str | None) -> str | None:
        return None if name is None else self._door_id(name)

    def _group_id(self, name: str) -> str:
        return self._gallery.groups.named(name).id

    def _subjects(self, names: Iterable[str], groups: Iterable[str]) -> dict[Kind, list[str]]:
        found: dict[Kind, list[str]] = {
            "person": [*map(self._person_id, names)],
            "group": [*map(self._group_id, listed(groups))],
        }
        return {kind: ids for kind, ids in found.items() if ids}

    def _person_id(self, name: str) -> str:
        return self._gallery.people.id_of(name)


def _mode(name: str) -> DoorMode:
    return one_of(DoorMode, "mode", name)
