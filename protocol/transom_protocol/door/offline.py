"""The copy of its door's policy that an agent keeps, and what the agent may decide by it."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from hashlib import sha256
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import msgpack

from transom_protocol.door.policy import DoorMode, DoorSettings, Factor, Person, Policy
from transom_protocol.zstd import zstd

COPY_EVERY_S = 3600
"""Even if nothing has changed, since a copy leaves out the consents that end long after it does."""


def needs_people(settings: DoorSettings) -> bool:
    """Whether anyone can pass without a face."""
    if settings.mode is DoorMode.REPORT_ONLY or not settings.offline_hours:
        return False
    return settings.takes_passes or takes_badges_alone(settings)


def takes_badges_alone(settings: DoorSettings) -> bool:
    """If not, only those with a badge-only pass can pass without a face."""
    return bool(settings.offline_mode) or any(mode.needs_no_face for mode in settings.modes)


def for_agent(policy: Policy, at: datetime) -> Policy:
    """No more than the agent can use, since it may be stolen. The names of groups go too."""
    settings = policy.settings
    asks_for_pins = any(
        mode and Factor.PIN in mode.factors for mode in (*settings.modes, settings.offline_mode)
    )
    horizon = at + timedelta(hours=settings.offline_hours, seconds=2 * COPY_EVERY_S)
    people = {
        key: replace(
            person,
            rules=tuple(replace(rule, group=None) for rule in person.rules),
            pin_hash=person.pin_hash if asks_for_pins else None,
            expires_at=person.expires_at if person.expires_at and person.expires_at < horizon else None,
        )
        for key, person in (policy.people.items() if needs_people(settings) else ())
        if person.badges and not person.suspended and (person.badge_only or takes_badges_alone(settings))
    }
    return replace(policy, people=people)


def undated(policy: Policy) -> Policy:
    """For an agent that cannot know the time: only what would hold at any time."""
    people = {key: person for key, person in policy.people.items() if not person.expires_at}
    return replace(policy, settings=replace(policy.settings, hold_until=None), people=people, zone=None)


def without_faces(policy: Policy, holder: Person | None, at: datetime, *, may_fall_back: bool) -> Policy:
    """For one badge. Whoever would have to show a face is left out, unless the site chose a fallback."""
    settings, factors = policy.settings, policy.factors(at)
    policy = replace(policy, people={holder.id: holder} if holder else {}).as_of(at)
    if Factor.FACE not in factors or all(one.badge_only for one in policy.people.values()):
        return policy
    fallback = settings.offline_mode if may_fall_back and settings.mode is not DoorMode.REPORT_ONLY else None
    if not (fallback and holder and holder.has_face):
        return replace(policy, people={})
    mode = DoorMode.BADGE_AND_PIN if Factor.PIN in factors else fallback
    return replace(policy, settings=replace(settings, mode=mode, timed_modes=()))


def encode_policy(policy: Policy) -> bytes:
    """Equal policies give equal bytes."""
    return zstd.compress(msgpack.encode(policy, enc_hook=str, order="deterministic"))


def decode_policy(data: bytes) -> Policy:
    return msgpack.decode(zstd.decompress(data), type=Policy, dec_hook=_zone)


def revision_of(data: bytes) -> str:
    return sha256(data).hexdigest()


def _zone(_: type, name: str) -> tzinfo:
    with suppress(ZoneInfoNotFoundError):
        return ZoneInfo(name)
    raise ValueError(f"this host does not know the time zone {name}: install tzdata")
