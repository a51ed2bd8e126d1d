"""The agent's copy of its door's policy, with its age and the time of day.

Both come from the server and run on by the steady clock. The host's date can only make a copy older.
"""

import hmac
import logging
import secrets
import time
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from math import inf
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec.structs import replace as amended

from transom_agent.private_file import replace_file
from transom_protocol.cards import numbers_on, printed_number
from transom_protocol.clock import steady_s
from transom_protocol.door.offline import decode_policy, encode_policy, revision_of, undated, without_faces
from transom_protocol.door.pin import WrongPins
from transom_protocol.door.policy import DoorSettings, Factor, Policy
from transom_protocol.door.steps import Now
from transom_protocol.log_once import LogOnce
from transom_protocol.messages import Card, Notice, PolicyPart

log = logging.getLogger(__name__)

POLICY_FILE, STAMP_FILE = "door-policy", "door-policy.stamp"
SAVE_EVERY_S = 60.0
SHORTEST_LIFE_S = 60.0
"""So that holds and schedules outlast the making of a new copy, at a door that keeps no people."""
MAC_BYTES = 32


class _Stamp(msgspec.Struct, frozen=True):
    revision: str = ""
    locked_down: bool = False
    boot: str = ""
    steady_s: float = 0.0
    """A moment in that boot, at which the next two held."""
    age_s: float = inf
    date_s: float = 0.0
    is_dated: bool = False
    """Once the host has restarted, no one knows how long it was off."""
    wrong_pins: dict[str, WrongPins] = {}
    """Only on disk."""

    def at(self, now_s: float) -> "_Stamp":
        passed_s = now_s - self.steady_s
        if not self.is_dated:
            passed_s = max(passed_s, time.time() - self.date_s)
        return amended(self, steady_s=now_s, age_s=self.age_s + passed_s, date_s=self.date_s + passed_s)


class _Copy:
    def __init__(self, data: bytes) -> None:
        self.data, self.revision, self.dated = data, revision_of(data), decode_policy(data)
        self.undated = undated(self.dated)
        self.holder_ids = {
            number: one.id for one in self.dated.people.values() for number in (*one.badges, *one.badge_days)
        }


class KeptPolicy:
    """One thread tells it what the server says, another saves it, and any may read it."""

    def __init__(self, folder: Path | None, secret: bytes) -> None:
        """`secret` authenticates the files, so that none but this agent's own are used."""
        self._folder, self._secret = folder, secret
        self._kept = _Copy(encode_policy(Policy())), _Stamp()
        self._wrong_pins: dict[str, WrongPins] = {}
        """By person, as they were counted here with no server."""
        if folder:
            self._load(folder)
        self._offered, self._parts = self._kept[0], b""
        self._saved, self._saved_s = self._stamp(), -inf
        self._outage = LogOnce(log)

    @property
    def revision(self) -> str:
        return self._offered.revision

    @property
    def has_changed(self) -> bool:
        """In a way that may not wait for the next regular save."""
        urgent = attrgetter("revision", "locked_down", "wrong_pins")
        return urgent(self._stamp()) != urgent(self._saved)

    def now(self, now_s: float) -> Now:
        return Now(now_s, datetime.fromtimestamp(self._kept[1].at(now_s).date_s, UTC))

    def current(self, now_s: float) -> Policy:
        """Of a copy that has expired, only what opens nothing is left."""
        copy, stamp = self._kept
        policy = copy.dated if stamp.is_dated else copy.undated
        if stamp.at(now_s).age_s >= max(policy.settings.offline_hours * 3600, SHORTEST_LIFE_S):
            policy = Policy(DoorSettings(held_open_s=policy.settings.held_open_s))
        locked_down = stamp.locked_down or copy.dated.settings.locked_down
        return replace(policy, settings=replace(policy.settings, locked_down=True)) if locked_down else policy

    def of_door(self, now_s: float) -> Policy:
        """With no one in it."""
        return replace(self.current(now_s), people={})

    def opens_alone(self, now_s: float) -> bool:
        """Whether the badges of people with no pass can do, with no server."""
        policy = self.current(now_s)
        needs_face = Factor.FACE in policy.factors(self.now(now_s).date)
        return bool(policy.people and (policy.settings.offline_mode or not needs_face))

    def for_card(self, card: Card, now_s: float, *, may_fall_back: bool) -> tuple[str, Policy]:
        """The number under which it is held, and the policy by which to decide on it with no server."""
        policy, ids = self.current(now_s), self._kept[0].holder_ids
        number = next((one for one in numbers_on(card) if one in ids), printed_number(card))
        holder = policy.people.get(ids.get(number, ""))
        if holder and (own := self._wrong_pins.get(holder.id)):
            holder = replace(holder, wrong_pins=max(holder.wrong_pins, own, key=attrgetter("changed_at")))
        return number, without_faces(policy, holder, self.now(now_s).date, may_fall_back=may_fall_back)

    def keep_wrong_pins(self, person_id: str, wrong: WrongPins) -> None:
        self._wrong_pins = self._wrong_pins | {person_id: wrong}

    def receive(self, part: PolicyPart) -> bool:
        """Whether it completes a copy. That counts from the first notice that names it."""
        self._parts = self._parts[: part.offset] + part.data
        if revision_of(self._parts) != part.revision:
            return False
        try:
            self._offered, self._parts = _Copy(self._parts), b""
        except msgspec.DecodeError as error:
            self._outage.warning("copy", "the door's policy cannot be used: %s", error)
            return False
        return True

    def note(self, notice: Notice, now_s: float) -> None:
        """A server that has lost its database may know less than the last one did. It undoes nothing."""
        copy, stamp = self._kept
        if notice.policy == self._offered.revision and notice.age_s <= stamp.at(now_s).age_s:
            copy = self._offered
            stamp = _Stamp(notice.policy, False, _boot(), now_s, notice.age_s, notice.date_s, is_dated=True)
        self._kept = copy, amended(stamp, locked_down=stamp.locked_down or notice.locked_down)

    def discard(self, now_s: float) -> None:
        """The camera was revoked. A lockdown goes on."""
        locked_down = self.current(now_s).settings.locked_down
        self._offered = _Copy(encode_policy(Policy()))
        self._kept = self._offered, _Stamp(locked_down=locked_down)

    def save(self) -> None:
        (copy, stamp), now_s = self._kept, steady_s()
        if not self._folder or not (self.has_changed or now_s - self._saved_s >= SAVE_EVERY_S):
            return
        stamp = amended(stamp, wrong_pins=self._stamp().wrong_pins)
        body = msgspec.msgpack.encode(stamp.at(now_s))
        try:
            if stamp.revision != self._saved.revision:
                replace_file(self._folder / POLICY_FILE, copy.data)
            replace_file(self._folder / STAMP_FILE, self._mac(body) + body)
        except OSError as error:
            self._outage.warning("file", "the door's policy is kept in memory alone: %s", error)
            self._forget_files(self._folder)
        else:
            self._outage.end()
            self._saved, self._saved_s = stamp, now_s

    def _stamp(self) -> _Stamp:
        """As it is saved: with nothing of anyone whom the copy lacks."""
        (copy, stamp), counted = self._kept, self._wrong_pins
        return amended(stamp, wrong_pins={key: counted[key] for key in counted if key in copy.dated.people})

    def _forget_files(self, folder: Path) -> None:
        """What is on a full disk must not come back in place of what is newer."""
        self._saved = _Stamp()
        try:
            (folder / POLICY_FILE).unlink(missing_ok=True)
        except OSError as error:
            self._outage.warning("stale", "an older policy would be used after a restart: %s", error)

    def _load(self, folder: Path) -> None:
        try:
            signed = (folder / STAMP_FILE).read_bytes()
            if not hmac.compare_digest(signed[:MAC_BYTES], self._mac(signed[MAC_BYTES:])):
                raise ValueError("it is damaged, or another agent's")
            stamp = msgspec.msgpack.decode(signed[MAC_BYTES:], type=_Stamp)
            self._kept = self._kept[0], _Stamp(locked_down=stamp.locked_down)
            self._wrong_pins = stamp.wrong_pins
            if revision_of(data := (folder / POLICY_FILE).read_bytes()) == stamp.revision:
                self._kept = _Copy(data), stamp if stamp.boot == _boot() else _after_restart(stamp)
        except FileNotFoundError:
            pass
        except (OSError, ValueError, msgspec.DecodeError) as error:
            log.warning("%s is not used: %s", folder / POLICY_FILE, error)

    def _mac(self, body: bytes) -> bytes:
        return hmac.digest(self._secret, b"door policy" + body, "sha256")


def _after_restart(stamp: _Stamp) -> _Stamp:
    """The steady clock began again at 0, and the last boot may have run on after the last save."""
    return amended(stamp, boot=_boot(), steady_s=-SAVE_EVERY_S, is_dated=False)


@cache
def _boot() -> str:
    """Where the kernel does not tell, each start of the agent counts as one of the host."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    except OSError:
        return secrets.token_hex()
