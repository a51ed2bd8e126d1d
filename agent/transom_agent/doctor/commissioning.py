"""The test of a newly fitted door. An installer works each part, while the agent watches."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Protocol

from transom_agent.doctor.finding import Finding, Status
from transom_agent.door.controller import DoorController
from transom_agent.door.hardware import Hardware, Reader
from transom_agent.door.signals import Signal
from transom_agent.door_settings import HardwareSettings
from transom_protocol.clock import steady_s
from transom_protocol.door.state import Line, Release
from transom_protocol.messages import Card

TURN_S = 0.01


class Installer(Protocol):
    def tell(self, what: str) -> None: ...

    def confirm(self, question: str) -> bool: ...


class Witness:
    """Counts what a door's reader reads and what its visitors are shown. It keeps no card and no PIN."""

    def __init__(self, hardware: Hardware) -> None:
        self.counts = Counter[type | Signal]()
        self._reader: Reader | None = hardware.reader
        self._signal_s = -inf
        self.hardware = replace(hardware, reader=self, indicators=[*hardware.indicators, self])

    def service(self, now_s: float) -> str | None:
        return self._reader.service(now_s) if self._reader else None

    def entries(self, now_s: float) -> list[Card | str]:
        entries = self._reader.entries(now_s) if self._reader else []
        self.counts.update(map(type, entries))
        return entries

    def show(self, signal: Signal, since_s: float, now_s: float) -> None:
        self.counts[signal] += since_s != self._signal_s
        self._signal_s = since_s

    def sees(self, *kinds: type | Signal) -> Callable[[], bool]:
        """Whether there has been another of each since now."""
        before = self.counts.copy()
        return lambda: all(self.counts[kind] > before[kind] for kind in kinds)


class _Failed(Exception):
    pass


@dataclass
class Commissioning:
    """One failure stops no other test."""

    wiring: HardwareSettings
    door: DoorController
    witness: Witness
    installer: Installer
    patience_s: float

    def run(self) -> Iterator[Finding]:
        wiring, self.door.wants_stranger_rate = self.wiring, True
        has_relay, inputs = bool(wiring.relay), wiring.inputs
        for name, can_be_tried, test in (
            ("server", True, self._connection),
            ("reader", wiring.reader, self._refusal),
            ("keypad", wiring.reader, self._keypad),
            ("lock", True, self._grant if has_relay else self._grant_by_panel),
            ("contact", Line.CONTACT in inputs, self._contact),
            ("forced open", Line.CONTACT in inputs, self._forcing),
            ("exit button", Line.EXIT_BUTTON in inputs, self._exit),
            ("fire", Line.FIRE in inputs, self._fire),
            ("tamper", wiring.reader or Line.TAMPER in inputs, self._tamper),
            ("lockdown", True, self._lockdown),
            ("reader lost", wiring.reader, self._lost_reader),
            ("server lost", True, self._lost_server),
        ):
            try:
                detail = test() if can_be_tried else None
                yield Finding(
                    name, Status.OK if detail else Status.WARN, detail or "not fitted, so not tried"
                )
            except _Failed as failure:
                yield Finding(name, Status.FAIL, str(failure))
        rate = self.door.stranger_rate or "Stranger rate: the server did not tell it"
        yield Finding("strangers", Status.OK if " 1 in " in rate else Status.WARN, rate)

    def _connection(self) -> str:
        self._expect("", lambda: self.door.is_served, "no server answers")
        return "a server answers"

    def _refusal(self) -> str:
        seen = self.witness.sees(Card, Signal.REFUSED)
        self._expect("Present a badge that no one holds.", seen, "no badge was read and refused")
        self._ask(
            "Did the lamp flicker red, with three beeps?", "the lamp or the buzzer did not show the refusal"
        )
        return "an unknown badge is read and refused, with lamp and buzzer"

    def _keypad(self) -> str | None:
        if not self.installer.confirm("Has the reader a keypad?"):
            return None
        self._expect("Type a few digits, and then #.", self.witness.sees(str), "no keys arrived")
        return "a PIN arrives"

    def _grant(self) -> str:
        self._ask("Is the door shut and locked?", "it is not locked at rest: check door.relay.active_high")
        self._expect(
            "Ask to be let in, as someone who may pass.", self.witness.sees(Signal.GRANTED), "no grant"
        )
        self._ask("Did the lock let go, and then lock again?", "the lock does not follow the relay")
        return "it is locked at rest, and a grant releases it for a while"

    def _grant_by_panel(self) -> str:
        self.installer.tell("Ask to be let in, as someone who may pass.")
        self._ask("Did the panel release the lock?", "the panel did not open for a grant")
        return "the panel opens for a grant, as the installer saw"

    def _contact(self) -> str:
        self._shut()
        self._expect(
            "Be let in again, and open the door.", lambda: self.door.state.is_open, "not seen to open"
        )
        if limit_s := self.door.held_open_s:
            what = f"Keep it open for {limit_s:g} s."
            self._expect(what, lambda: self.door.state.held_open, "no alarm when held open", limit_s)
        self._shut()
        return "opening and closing are seen" + f", and it is held open after {limit_s:g} s" * bool(limit_s)

    def _forcing(self) -> str:
        self._shut()
        what = "Wait 2 s. Then open the door with its key, or take the contact's magnet away."
        self._expect(what, lambda: self.door.state.forced_open, "no alarm")
        self._shut()
        return "opening it while it is locked raises the alarm"

    def _exit(self) -> str:
        self._expect("", lambda: self.door.state.release is not Release.EXIT_BUTTON, "it is always pressed")
        self._expect(
            "Press the exit button.", lambda: self.door.state.release is Release.EXIT_BUTTON, "not seen"
        )
        self._ask("Did the lock let go?", "the lock did not let go")
        return "it releases the lock"

    def _fire(self) -> str:
        self._expect("", lambda: not self.door.state.fire, "it is always active")
        self._expect("Trip the fire alarm's relay.", lambda: self.door.state.fire, "the alarm was not seen")
        is_free = self.installer.confirm("Is the door unlocked?")
        self._expect("Reset the fire alarm.", lambda: not self.door.state.fire, "its end was not seen")
        if not is_free:
            raise _Failed("the lock did not let go")
        return "it releases the lock while it lasts"

    def _tamper(self) -> str:
        self._expect("", lambda: not self.door.state.tamper, "it is always active")
        what = "Open the case, or lift the reader from its mount."
        self._expect(what, lambda: self.door.state.tamper, "it was not seen")
        self._expect("Put it back.", lambda: not self.door.state.tamper, "its end was not seen")
        return "it raises the alarm"

    def _lockdown(self) -> str:
        self._expect("Lock this door down from the console.", lambda: self.door.state.locked_down, "not seen")
        holds = self.installer.confirm("Is someone who may pass kept out, while the way out is free?")
        self._expect("Lift the lockdown.", lambda: not self.door.state.locked_down, "it was not lifted")
        if not holds:
            raise _Failed("it let someone in, or blocked the way out")
        return "it keeps people out, and leaves the way out free"

    def _lost_reader(self) -> str:
        self._expect("", lambda: not self.door.trouble, "there is a fault already")
        self._expect("Unplug the reader.", lambda: self.door.trouble, "no fault was reported")
        self._expect("Plug it in again.", lambda: not self.door.trouble, "it did not come back")
        return "the fault is reported, and the reader comes back"

    def _lost_server(self) -> str:
        self._expect("", lambda: self.door.is_served, "no server answers")
        self._expect(
            "Unplug the network, or stop the server.", lambda: not self.door.is_served, "not noticed"
        )
        opens = self.door.opens_alone or bool(self.wiring.panel and self.wiring.panel.pass_badges_when_away)
        outcome = "opens for" if opens else "stays shut for"
        holds = self.installer.confirm(
            f"Wait 5 s, and try it. It {outcome} the badge of someone who may pass?"
        )
        self._expect("Connect it again.", lambda: self.door.is_served, "the server did not come back")
        if not holds:
            raise _Failed(f"by its settings it {outcome} a valid badge, and it did not")
        return f"meanwhile the door {outcome} a valid badge, and the agent comes back"

    def _shut(self) -> None:
        def is_shut() -> bool:
            return self.door.state.is_open is False and not self.door.state.release

        self._expect("" if is_shut() else "Close the door.", is_shut, "not seen shut and locked")

    def _ask(self, question: str, failure: str) -> None:
        if not self.installer.confirm(question):
            raise _Failed(failure)

    def _expect(self, what: str, has_happened: Callable[[], object], failure: str, more_s: float = 0) -> None:
        if what:
            self.installer.tell(what)
        due_s = steady_s() + self.patience_s + more_s
        while not has_happened():
            self.door.check()
            if steady_s() > due_s:
                raise _Failed(f"{failure} in {self.patience_s + more_s:g} s")
            time.sleep(TURN_S)


def check_way_out(installer: Installer) -> Iterator[Finding]:
    """Once the agent has stopped."""
    installer.tell("The agent has stopped, as it would in a failure.")
    for name, question, claim in (
        ("way out", "Can you still leave, by the handle, bar or button?", "one can leave"),
        ("fire release", "Does the fire alarm still release the door, if it must?", "the fire rules are met"),
    ):
        if installer.confirm(question):
            yield Finding(name, Status.OK, f"with Transom stopped, {claim}, as the installer saw")
        else:
            yield Finding(name, Status.FAIL, "it depends on Transom", "wire it straight to the lock")
