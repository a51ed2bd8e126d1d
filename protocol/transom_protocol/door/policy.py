"""Who may pass one door, and when."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, tzinfo
from enum import Flag, StrEnum, auto
from functools import reduce
from operator import or_
from typing import Self

from transom_protocol.door.hours import Hours
from transom_protocol.door.pin import WrongPins
from transom_protocol.door.reason import AccessReason
from transom_protocol.errors import InputError

MAX_COOLDOWN_S = 3600
MAX_HELD_OPEN_S = 86_400
MAX_OFFLINE_HOURS = 720
MAX_TIMED_MODES = 16


class Factor(Flag):
    BADGE = auto()
    FACE = auto()
    PIN = auto()


class DoorMode(StrEnum):
    """What opens a door. One whose agent has no lock or panel only reports, whatever its mode."""

    REPORT_ONLY = "report_only"
    BADGE_AND_FACE = "badge_and_face"
    FACE_ALONE = "face_alone"
    BADGE_ALONE = "badge_alone"
    BADGE_AND_PIN = "badge_and_pin"
    FACE_AND_PIN = "face_and_pin"

    @property
    def factors(self) -> Factor:
        return _FACTORS[self]

    @property
    def needs_no_face(self) -> bool:
        return Factor.FACE not in self.factors


_FACTORS = {
    DoorMode.REPORT_ONLY: Factor.BADGE | Factor.FACE,  # It identifies people, and opens for no one.
    DoorMode.BADGE_AND_FACE: Factor.BADGE | Factor.FACE,
    DoorMode.FACE_ALONE: Factor.FACE,
    DoorMode.BADGE_ALONE: Factor.BADGE,
    DoorMode.BADGE_AND_PIN: Factor.BADGE | Factor.PIN,
    DoorMode.FACE_AND_PIN: Factor.FACE | Factor.PIN,
}


@dataclass(frozen=True)
class TimedMode:
    mode: DoorMode
    hours: Hours


@dataclass(frozen=True)
class DoorSettings:
    mode: DoorMode = DoorMode.BADGE_AND_FACE
    cooldown_s: float = 5.0
    """After a grant, the same person gets no other for this long."""
    alert_picture: bool = False
    """Whether a picture goes out with an alert. It is never stored."""
    takes_passes: bool = True
    """Whether a badge-only pass stands for a face here."""
    timed_modes: tuple[TimedMode, ...] = ()
    """Each takes the place of `mode` in its hours."""
    unlock_hours: Hours | None = None
    """When it stays unlocked, except on closed days."""
    first_person_in: bool = False
    """Those hours unlock it only once someone has been granted in them."""
    held_open_s: float = 30.0
    """How long it may stand open while it is not meant to stay unlocked. 0 for no limit."""
    offline_mode: DoorMode | None = None
    """What stands for a face while the server is away."""
    offline_hours: float = 72.0
    """How long its agent goes on by itself."""
    hold_until: datetime | None = None
    """It stays unlocked until then."""
    locked_down: bool = False
    mqtt_commands: bool = False
    """Whether whoever can publish to the broker may unlock it, and lock it down."""

    def __post_init__(self) -> None:
        if not 0 <= self.cooldown_s <= MAX_COOLDOWN_S:
            raise InputError(f"the cooldown must be from 0 to {MAX_COOLDOWN_S} seconds")
        if not 0 <= self.held_open_s <= MAX_HELD_OPEN_S:
            raise InputError(f"the limit on standing open must be from 0 to {MAX_HELD_OPEN_S} seconds")
        if not 0 <= self.offline_hours <= MAX_OFFLINE_HOURS:
            raise InputError(f"a door can go on without its server for 0 to {MAX_OFFLINE_HOURS} hours")
        if self.offline_mode and not self.offline_mode.needs_no_face:
            raise InputError("without its server, a door can fall back on badge_alone or badge_and_pin")
        if len(self.timed_modes) > MAX_TIMED_MODES:
            raise InputError(f"a door can have {MAX_TIMED_MODES} modes for given hours")
        if any(timed.mode is DoorMode.REPORT_ONLY for timed in self.timed_modes):
            raise InputError("report_only cannot be a door's mode for given hours: give its rules hours")

    @property
    def modes(self) -> tuple[DoorMode, ...]:
        return self.mode, *(timed.mode for timed in self.timed_modes)

    @property
    def needs_calendar(self) -> bool:
        return bool(self.timed_modes or self.unlock_hours)


@dataclass(frozen=True)
class Days:
    """Both ends count, in the site's time zone. With neither it is false, and covers every day."""

    first: date | None = None
    last: date | None = None

    def cover(self, day: date | None) -> bool:
        """A day that is not known, for want of a time zone, is outside any limit."""
        return (self.first or day) <= day <= (self.last or day) if day else not self

    def __and__(self, other: "Days") -> "Days":
        firsts, lasts = filter(None, (self.first, other.first)), filter(None, (self.last, other.last))
        return Days(max(firsts, default=None), min(lasts, default=None))

    def __bool__(self) -> bool:
        return bool(self.first or self.last)

    def __str__(self) -> str:
        ends = (("from", self.first), ("until", self.last))
        return " ".join(f"{word} {day}" for word, day in ends if day)


EVERY_DAY = Days()


@dataclass(frozen=True)
class Terms:
    """When one rule holds."""

    hours: Hours | None = None
    """None for always, on closed days too."""
    on_closed_days: bool = False
    group: str | None = None
    """The name of the group that has the rule, unless it is the person's own."""
    days: Days = EVERY_DAY


@dataclass(frozen=True)
class Person:
    """What a door needs to know of someone. It does not need their name."""

    id: str
    rules: tuple[Terms, ...] = ()
    badges: tuple[str, ...] = ()
    """Their numbers, newest first."""
    has_face: bool = True
    badge_only: bool = False
    suspended: bool = False
    days: Days = EVERY_DAY
    pass_days: Days = EVERY_DAY
    badge_days: Mapping[str, Days] = field(default_factory=dict)
    """By number, for the badges that have a first or a last day."""
    pin_hash: str | None = field(default=None, repr=False)
    wrong_pins: WrongPins = field(default_factory=WrongPins)
    expires_at: datetime | None = None
    """When they will be suspended, since their consent ends."""

    def on(self, at: datetime, day: date | None, takes_passes: bool) -> Self:
        """With only the badges and the pass that hold then."""
        badges = tuple(one for one in self.badges if self.badge_days.get(one, EVERY_DAY).cover(day))
        has_pass = self.badge_only and takes_passes and self.pass_days.cover(day)
        suspended = self.suspended or bool(self.expires_at and self.expires_at <= at)
        if (badges, has_pass, suspended) == (self.badges, self.badge_only, self.suspended):
            return self
        return replace(self, badges=badges, badge_only=has_pass, suspended=suspended)


@dataclass(frozen=True)
class Permission:
    reason: AccessReason
    group: str | None = None
    """The name of the group whose rule allows it. None for a person's own rule, and for a refusal."""

    @property
    def allowed(self) -> bool:
        return self.reason.allows


@dataclass(frozen=True)
class Policy:
    """It may hold only the people whom one step concerns. Whoever is left out is refused."""

    settings: DoorSettings = field(default_factory=DoorSettings)
    people: Mapping[str, Person] = field(default_factory=dict)
    """By id."""
    zone: tzinfo | None = None
    closed_days: frozenset[date] = frozenset()
    has_pass_holders: bool = False
    """Someone with a badge-only pass has a rule here."""
    is_revoked: bool = False
    """The camera that asks has been."""

    def as_of(self, at: datetime) -> Self:
        """Without the badges, passes and consents that do not hold here and now."""
        if not self.people:
            return self
        day, passes = self.day(at), self.settings.takes_passes
        return replace(self, people={key: one.on(at, day, passes) for key, one in self.people.items()})

    def factors(self, at: datetime) -> Factor:
        """What the door asks for. Where several modes may apply, as on a closed day, it asks for them all."""
        settings, day = self.settings, self.day(at)
        local = at.astimezone(self.zone)
        modes = [timed.mode for timed in settings.timed_modes if not day or timed.hours.cover(local)]
        if not modes or not day or day in self.closed_days:
            modes.append(settings.mode)
        return reduce(or_, (mode.factors for mode in modes))

    def is_in_unlock_hours(self, at: datetime) -> bool:
        hours, day = self.settings.unlock_hours, self.day(at)
        return bool(hours and day and day not in self.closed_days and hours.cover(at.astimezone(self.zone)))

    def holder_of(self, number: str) -> Person | None:
        """Also of a badge that is outside its days."""
        return next((one for one in self.people.values() if number in (*one.badges, *one.badge_days)), None)

    def permission(self, person_id: str | None, at: datetime) -> Permission:
        """Any one rule is enough. How it is known that this is the person is the caller's concern."""
        if not person_id:
            return Permission(AccessReason.NOT_RECOGNIZED)
        if self.is_revoked:
            return Permission(AccessReason.CAMERA_REVOKED)
        person = self.people.get(person_id) or Person(person_id)
        if person.suspended:
            return Permission(AccessReason.SUSPENDED)
        if not person.days.cover(day := self.day(at)):
            return Permission(AccessReason.OUTSIDE_DAYS)
        if not (rules := [rule for rule in person.rules if rule.days.cover(day)]):
            return Permission(AccessReason.RULE_OUTSIDE_DAYS if person.rules else AccessReason.NO_RULE)
        if always := [rule for rule in rules if not rule.hours]:
            return Permission(AccessReason.ALWAYS, always[0].group)
        local = at.astimezone(self.zone)
        rules = [rule for rule in rules if self.zone and rule.hours and rule.hours.cover(local)]
        if not rules:
            return Permission(AccessReason.OUTSIDE_HOURS)
        if holding := [rule for rule in rules if rule.on_closed_days or day not in self.closed_days]:
            return Permission(AccessReason.IN_HOURS, holding[0].group)
        return Permission(AccessReason.CLOSED_DAY)

    def day(self, at: datetime) -> date | None:
        """At the site, if its time zone is known."""
        return at.astimezone(self.zone).date() if self.zone else None
