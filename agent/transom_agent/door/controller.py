"""The door's loop. Badges go to the server, or else to the machine here; grants and inputs work the lock."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf
from queue import Empty, SimpleQueue

from msgspec.structs import replace

from transom_agent.door.display import Display
from transom_agent.door.grants import Grants
from transom_agent.door.hardware import Hardware
from transom_agent.door.kept_policy import KeptPolicy
from transom_agent.door.own_machine import Link, OwnMachine
from transom_agent.door.signals import Signal
from transom_protocol.clock import steady_s
from transom_protocol.door.doorway import may_unlock
from transom_protocol.door.state import DoorState, Line, Release
from transom_protocol.door.steps import Admitted, Heartbeat, Input, Sensed, Tick
from transom_protocol.limits import ATTEMPT_S, GRANT_S, MAX_TEXT_CHARACTERS, QUIET_AFTER_S
from transom_protocol.messages import (
    AgentMessage,
    Alive,
    Attempt,
    BadgeRequest,
    Card,
    Cue,
    Denial,
    Grant,
    Health,
    Missed,
    PinRequest,
    PolicyPart,
    Receipt,
    ServerMessage,
    Sighting,
    TrackEnd,
)

log = logging.getLogger(__name__)

TURN_S = 0.01
REFUSED_S = 2.0
PANEL_S = 3.0
SAME_READ_S = 1.0
"""A card that rests on a reader may be read again and again."""
LEASE_S = 2.0
"""The lock is released for no longer than this at a time, so it locks by itself if this loop stops."""


class DoorController:
    """Its own thread does everything, in the order in which other threads tell it of things."""

    def __init__(self, hardware: Hardware, link: Link, policy: KeptPolicy) -> None:
        self._hardware, self._link, self._policy = hardware, link, policy
        unlock_s = hardware.lock.unlock_s if hardware.lock else None
        self._machine = OwnMachine(unlock_s, link, policy, self._is_cut_off)
        self._grants, self._display = Grants(), Display(hardware.indicators)
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.is_served = False
        self.trouble: str | None = None
        self.state = DoorState()
        self.wants_stranger_rate = False
        self.stranger_rate: str | None = None
        self._served_s = steady_s()
        self._levels: dict[Line, bool] = {}
        self._last_read: tuple[Card | None, float] = (None, -inf)
        self._command: int | None = None
        """The attempt that stands for the last command to unlock."""
        self._is_local = False
        """The open attempt is decided here."""
        self._leased_until_s = -inf
        self._failure: Exception | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="door", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def check(self) -> None:
        if self._failure:
            raise self._failure

    @property
    def wants_faces(self) -> bool:
        """A badge waits for a face, so no crop may be spared."""
        return self._grants.attempt is not None

    @property
    def opens_alone(self) -> bool:
        return self._policy.opens_alone(steady_s())

    @property
    def held_open_s(self) -> float:
        return self._policy.of_door(steady_s()).settings.held_open_s

    def added_to(self, health: Health) -> Health:
        return replace(
            health,
            has_lock=True,
            has_panel=bool(self._hardware.panel),
            door_trouble=self.trouble,
            door=self.state,
            policy=self._policy.revision,
            wants_stranger_rate=self.wants_stranger_rate,
        )

    def note_sent(self, message: AgentMessage) -> None:
        """Before it is sent, so before any answer to it."""
        match message:
            case Sighting(track, time_s=time_s, captured_s=float(captured_s)):
                self._inbox.put(partial(self._grants.note_crop, track, time_s, captured_s))
            case TrackEnd(track):
                self._inbox.put(partial(self._grants.forget_track, track))

    def hear(self, reply: ServerMessage | None) -> None:
        """None says that the connection is lost. A copy is unpacked on the caller's thread."""
        if isinstance(reply, PolicyPart) and self._policy.receive(reply):
            self._link.beat()
        if isinstance(reply, Alive) and reply.notice:
            self._policy.note(reply.notice, steady_s())
            self.stranger_rate = reply.notice.stranger_rate
        self._inbox.put(lambda: self._act_on(reply, steady_s()))

    def _run(self) -> None:
        try:
            self._step(Heartbeat(bool(self._hardware.panel)), steady_s())
            while not self._stopping.is_set():
                with suppress(Empty):
                    self._inbox.get(timeout=TURN_S)()
                while not self._inbox.empty():
                    self._inbox.get()()
                self._turn(steady_s())
        except Exception as bug:  # noqa: BLE001 - raised again by `check`, so that the agent is restarted
            self._failure = bug

    def _turn(self, now_s: float) -> None:
        hardware = self._hardware
        troubles = [one.service(now_s) for one in (hardware.lock, hardware.panel, hardware.reader) if one]
        if (trouble := "; ".join(filter(None, troubles))[:MAX_TEXT_CHARACTERS] or None) != self.trouble:
            log.warning("%s", trouble or "the door's devices work again")
            self.trouble = trouble
        for line, is_active in hardware.inputs.levels(now_s).items() if hardware.inputs else ():
            if self._levels.get(line) != is_active:
                self._levels[line] = is_active
                self._step(Sensed(line, is_active), now_s)
        for entry in hardware.reader.entries(now_s) if hardware.reader else ():
            if isinstance(entry, Card):
                self._read(entry, now_s)
            else:
                self._take_pin(entry, now_s)
        self._step(Tick(), now_s)
        if self._grants.is_overdue(now_s):
            self._give_up(now_s)
        self._drive_lock(steady_s())
        if (state := self._machine.doorway.state) != self.state:
            self.state = state
            self._link.beat()
            if not state.release and self._display.answer_at(now_s) is Signal.GRANTED:
                self._display.withdraw_answer()
        self._display.show(self._standing(now_s), now_s)

    def _step(self, given: Input, now_s: float) -> None:
        for answer in self._machine.step(given, now_s):
            self._act_on(answer, steady_s())

    def _is_cut_off(self, now_s: float) -> bool:
        """Not at once, or each start and each change of server would let a badge through by itself."""
        return not self.is_served and now_s - self._served_s > QUIET_AFTER_S

    def _read(self, card: Card, now_s: float) -> None:
        (last, last_s), self._last_read = self._last_read, (card, now_s)
        waiting, panel = self._grants.attempt, self._hardware.panel
        if (card == last and now_s - last_s < SAME_READ_S) or (waiting and waiting.card == card):
            return
        passes = self._hardware.passes_badges_when_away and self._is_cut_off(now_s)
        if panel and passes and not self.state.locked_down and panel.offer(card, now_s + GRANT_S):
            self._machine.report_badge(Missed.BADGE_PASSED_ON, now_s, card)
        else:
            self._begin(self._grants.begin(now_s, card=card))

    def _take_pin(self, pin: str, now_s: float) -> None:
        """It goes with the badge that it was asked for. One with no badge needs a face, and so a server."""
        waiting = self._grants.attempt
        if waiting and waiting.card and self._grants.wants_pin:
            attempt = self._grants.begin(now_s, card=waiting.card)
            self._begin(replace(attempt, pin=pin), is_local=self._is_local)
        elif not waiting and self.is_served:
            self._begin(replace(self._grants.begin(now_s), pin=pin))
        elif not waiting:
            self._refuse(now_s)

    def _begin(self, attempt: Attempt, *, is_local: bool = False) -> None:
        self._display.withdraw_answer()
        self._is_local = is_local or not self.is_served
        if not self._is_local:
            self._link.send(attempt)
        elif card := attempt.card:
            for answer in self._machine.decide(attempt, card):
                self._act_on(answer, steady_s())

    def _act_on(self, reply: ServerMessage | None, now_s: float) -> None:
        match reply:
            case Alive(ready=True, opens_doors=True):
                self.is_served, self._served_s = True, now_s
            case Alive() | None:
                self.is_served = False
                if not self._is_local:
                    self._give_up(now_s)
            case BadgeRequest(request, is_command) if self.is_served:
                attempt = self._grants.begin(now_s, request=request)
                self._command = attempt.attempt if is_command else None
                self._begin(attempt)
            case PinRequest(attempt) if (
                self._grants.ask_for_pin(attempt) if attempt is not None else self._is_idle(now_s)
            ):
                self._display.answer(Signal.ENTER_PIN, now_s + ATTEMPT_S)
            case Grant():
                self._redeem(reply, now_s)
            case Denial(attempt) if (
                self._grants.end(attempt) if attempt is not None else self._is_idle(now_s)
            ):
                self._refuse(now_s)
            case Receipt(cue=Cue() as cue):
                self._display.cue(cue, now_s)

    def _redeem(self, grant: Grant, now_s: float) -> None:
        lock, panel, opening = self._hardware.lock, self._hardware.panel, self._grants.redeem(grant, now_s)
        may_open = may_unlock(self._policy.of_door(now_s))
        if may_open and opening and panel and panel.offer(opening.card, opening.expires_s):
            self._display.answer(Signal.READY, now_s + PANEL_S)  # The panel may yet refuse.
        elif may_open and opening and lock and lock.release(self._leased_until_s):
            is_command = grant.attempt is not None and grant.attempt == self._command
            self._step(Admitted(Release.COMMAND if is_command else Release.GRANT), now_s)
            self._drive_lock(now_s)
            self._display.answer(Signal.GRANTED, now_s + lock.unlock_s)
        else:
            cause = "the lock cannot take it" if opening else "it has expired"
            log.warning(
                "a grant was not used: %s", cause if may_open else "the door is locked down, or only reports"
            )
            if self._is_idle(now_s):
                self._refuse(now_s)

    def _drive_lock(self, now_s: float) -> None:
        until_s = min(self._machine.doorway.released_until_s, now_s + LEASE_S)
        is_same = self._leased_until_s == until_s or max(self._leased_until_s, until_s) <= now_s
        is_far_off = now_s + LEASE_S / 2 < self._leased_until_s <= until_s
        if (lock := self._hardware.lock) and not (is_same or is_far_off) and lock.release(until_s):
            self._leased_until_s = until_s

    def _give_up(self, now_s: float) -> None:
        if attempt := self._grants.attempt:
            self._grants.end(attempt.attempt)
            if attempt.card and not self._is_local:
                self._machine.report_badge(Missed.BADGE_REFUSED, attempt.read_s, attempt.card)
            self._refuse(now_s)

    def _refuse(self, now_s: float) -> None:
        self._display.answer(Signal.REFUSED, now_s + REFUSED_S)

    def _is_idle(self, now_s: float) -> bool:
        return self._grants.attempt is None and self._display.answer_at(now_s) in (None, Signal.ENTER_PIN)

    def _standing(self, now_s: float) -> Signal:
        if self.state.release in (Release.FIRE, Release.HOLD, Release.SCHEDULE):
            return Signal.UNLOCKED
        if self.state.locked_down:
            return Signal.LOCKED_DOWN
        if self.trouble or not (self.is_served or self.opens_alone):
            return Signal.OUT_OF_SERVICE
        return Signal.LOOK_HERE if self._grants.attempt else Signal.READY
