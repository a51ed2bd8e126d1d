"""The door itself: when its lock is released, and what its contact and its other inputs mean."""

from datetime import date
from math import inf

from transom_protocol.door.policy import DoorMode, Policy
from transom_protocol.door.state import DoorEventKind, DoorState, Line, Release
from transom_protocol.door.steps import Admitted, Now, Sensed, Tick

UNFORCED_S = 1.0
"""A door that opens this soon after it was locked was already on its way, or has bounced."""
ALARMS = {
    Line.FIRE: (DoorEventKind.FIRE_ENDED, DoorEventKind.FIRE),
    Line.TAMPER: (DoorEventKind.TAMPER_ENDED, DoorEventKind.TAMPER),
}


class Doorway:
    def __init__(self, unlock_s: float | None) -> None:
        self.state = DoorState()
        self.released_until_s = -inf
        self._unlock_s = unlock_s
        self._active: dict[Line, bool] = {}
        self._once, self._once_until_s, self._is_unused = Release.GRANT, -inf, False
        self._lasting: Release | None = None
        self._first_in_on: date | None = None
        self._exit_until_s = self._excused_until_s = -inf
        self._open_since_s = inf
        self._is_forced = self._is_held = False

    def step(self, given: Sensed | Admitted | Tick, policy: Policy, now: Now) -> list[DoorEventKind]:
        events = self._pass_time(policy, now)
        if isinstance(given, Sensed):
            events += self._sense(given, now.steady_s)
        elif isinstance(given, Admitted) and may_unlock(policy):
            events += self._admit(given.release, policy, now)
        return events + self._pass_time(policy, now)

    def _admit(self, release: Release, policy: Policy, now: Now) -> list[DoorEventKind]:
        self._once, self._once_until_s = release, now.steady_s + (self._unlock_s or 0)
        self._is_unused = self._active.get(Line.CONTACT) is False
        self._open_since_s = now.steady_s
        if release is Release.COMMAND:
            return [DoorEventKind.UNLOCKED]
        self._first_in_on = policy.day(now.date)
        return []

    def _sense(self, sensed: Sensed, now_s: float) -> list[DoorEventKind]:
        line, is_active = sensed.line, sensed.is_active
        was_active, self._active[line] = self._active.get(line), is_active
        if line is Line.CONTACT and was_active is None:  # No one knows how it came to be so.
            self._open_since_s = now_s
            return []
        if is_active == bool(was_active):
            return []
        if line is Line.CONTACT:
            return [self._open(now_s) if is_active else self._close()]
        if line is Line.EXIT_BUTTON:
            self._exit_until_s = inf if is_active else now_s + (self._unlock_s or 0)
            return [DoorEventKind.EXIT_BUTTON] * is_active
        return [ALARMS[line][is_active]]

    def _open(self, now_s: float) -> DoorEventKind:
        self._open_since_s, self._is_unused = now_s, False
        self._is_forced = not self.state.release and now_s >= self._excused_until_s
        return DoorEventKind.FORCED_OPEN if self._is_forced else DoorEventKind.OPENED

    def _close(self) -> DoorEventKind:
        """It locks behind whoever went through."""
        self._is_forced = self._is_held = False
        self._once_until_s = -inf
        if not self._active.get(Line.EXIT_BUTTON):
            self._exit_until_s = -inf
        return DoorEventKind.CLOSED

    def _pass_time(self, policy: Policy, now: Now) -> list[DoorEventKind]:
        now_s, events = now.steady_s, []
        if not may_unlock(policy):
            self._once_until_s = -inf
        if self._is_unused and now_s >= self._once_until_s + UNFORCED_S:
            self._is_unused = False
            events.append(DoorEventKind.NOT_OPENED)
        was_lasting, self._lasting = self._lasting, self._lasting_release(policy, now)
        if bool(self._lasting) != bool(was_lasting):
            events.append(DoorEventKind.UNLOCKED if self._lasting else DoorEventKind.LOCKED)
        is_open, fire = self._active.get(Line.CONTACT), self._active.get(Line.FIRE, False)
        if fire or self._lasting:
            self._open_since_s = now_s
        if is_open and not self._is_held and 0 < policy.settings.held_open_s <= now_s - self._open_since_s:
            self._is_held = True
            events.append(DoorEventKind.HELD_OPEN)
        self.state = DoorState(
            self._release(now_s),
            is_open,
            self._is_forced,
            self._is_held,
            fire,
            self._active.get(Line.TAMPER, False),
            policy.settings.locked_down,
        )
        return events

    def _lasting_release(self, policy: Policy, now: Now) -> Release | None:
        settings, may = policy.settings, may_unlock(policy) and self._unlock_s is not None
        if not (is_in_hours := may and policy.is_in_unlock_hours(now.date)):
            self._first_in_on = None
        if may and settings.hold_until and now.date < settings.hold_until:
            return Release.HOLD
        if is_in_hours and (not settings.first_person_in or self._first_in_on == policy.day(now.date)):
            return Release.SCHEDULE
        return None

    def _release(self, now_s: float) -> Release | None:
        """The way out comes first, and asks nothing of the policy."""
        causes = [
            (Release.FIRE, inf if self._active.get(Line.FIRE) else -inf),
            (Release.EXIT_BUTTON, self._exit_until_s),
            (self._lasting, inf if self._lasting else -inf),
            (self._once, self._once_until_s),
        ]
        if self.state.release:
            self._excused_until_s = min(self.released_until_s, now_s) + UNFORCED_S
        self.released_until_s = max(until_s for _, until_s in causes)
        return next((release for release, until_s in causes if now_s < until_s), None)


def may_unlock(policy: Policy) -> bool:
    """For anything but the way out."""
    settings = policy.settings
    return not (settings.locked_down or settings.mode is DoorMode.REPORT_ONLY or policy.is_revoked)
