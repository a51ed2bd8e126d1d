"""The agent's loop: readings from a source go through the pipeline and up the link."""

import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from transom_agent.door.controller import DoorController
from transom_agent.door.hardware import Hardware
from transom_agent.door.kept_policy import KeptPolicy
from transom_agent.frame import Frame, Trouble
from transom_agent.health import HealthMonitor
from transom_agent.link.reports import KeptReports
from transom_agent.link.uplink import Uplink
from transom_agent.pipeline import FramePipeline
from transom_agent.repeats import without_repeats
from transom_agent.settings import AgentSettings
from transom_agent.watchdog import Watchdog
from transom_protocol.clock import steady_s
from transom_protocol.errors import InputError
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.messages import AgentMessage, Health, Mode, Sighting, Verdict

REPORTS_FILE = "missed-visits.json"
LONGEST_PAUSE_S = 10.0
"""Between two frames of a file. A recorder's clock may have jumped by years."""


class Agent:
    """A `patient` agent waits for a server for ever. Any other raises LinkError when it has none.

    Only a live one may be given a door's `hardware`. What must outlast it is kept in `folder`, if any.
    """

    def __init__(
        self,
        settings: AgentSettings,
        servers: Sequence[Contact],
        keys: KeyPair,
        *,
        mode: Mode,
        patient: bool,
        hardware: Hardware | None = None,
        folder: Path | None = None,
    ) -> None:
        if hardware and mode is not Mode.LIVE:
            raise ValueError("a replay may not open a door")
        self._mode = mode
        self._monitor = HealthMonitor()
        self._watchdog = Watchdog()
        policy = KeptPolicy(folder if hardware else None, keys.secret)
        self._link = Uplink(
            servers,
            keys,
            self._health,
            mode=mode,
            patient=patient,
            reports=KeptReports(folder and folder / REPORTS_FILE),
            on_reply=lambda reply: self.door.hear(reply) if self.door else None,
            on_refusal=lambda: policy.discard(steady_s()),
            save=policy.save,
        )
        self.door: DoorController | None = DoorController(hardware, self._link, policy) if hardware else None
        self._pipeline = FramePipeline(settings, mode, self._pace_s)

    def __enter__(self) -> Self:
        self._link.start()
        if self.door:
            self.door.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.door:
            self.door.stop()
        self._send(self._pipeline.finish())
        self._link.stop()

    def watch(self, readings: Iterable[Frame | Trouble]) -> Iterator[Verdict]:
        """Run until the readings end. Only a replay is told any verdicts."""
        if self._mode is Mode.LIVE:
            readings = without_repeats(readings)
        else:
            self._link.wait_until_connected()
        try:
            for reading, captured_s in _with_capture_times(readings, live=self._mode is Mode.LIVE):
                self._monitor.note(reading, steady_s())
                self._send(
                    self._pipeline.see(reading) if isinstance(reading, Frame) else self._pipeline.finish(),
                    captured_s,
                )
                if self._mode is Mode.LOSSLESS:
                    self._link.wait_until_settled()
                yield from self._link.take_verdicts()
                if self.door:
                    self.door.check()
                self._watchdog.feed(time.monotonic())
        except InputError:  # The frames before a bad one still deserve their outcomes.
            yield from self._last_verdicts()
            raise
        yield from self._last_verdicts()

    def _last_verdicts(self) -> list[Verdict]:
        self._send(self._pipeline.finish())
        self._link.wait_until_settled()
        return self._link.take_verdicts()

    def _send(self, messages: Iterable[AgentMessage], captured_s: float | None = None) -> None:
        for message in messages:
            timed = replace(message, captured_s=captured_s) if isinstance(message, Sighting) else message
            if self.door:
                self.door.note_sent(timed)
            self._link.send(timed)

    def _pace_s(self, track: int) -> float:
        return 0.0 if self.door and self.door.wants_faces else self._link.pace_s(track)

    def _health(self, dropped_crops: int, now_s: float) -> Health:
        health = self._monitor.report(dropped_crops, now_s)
        return self.door.added_to(health) if self.door else health


def _with_capture_times(
    readings: Iterable[Frame | Trouble], *, live: bool
) -> Iterator[tuple[Frame | Trouble, float]]:
    """The earliest that each can have been captured, on the steady clock. A file's is when it is played.

    A sensor's frame may have waited for a frozen agent. But it is newer than the frame before, which was
    the newest there was when it was asked for.
    """
    asked_before_s = asked_s = steady_s()
    for reading in readings:
        yield reading, asked_before_s if live else steady_s()
        asked_before_s, asked_s = asked_s, steady_s()


def at_recorded_pace(frames: Iterable[Frame]) -> Iterator[Frame]:
    """No frame is skipped, so a slow machine plays slowly."""
    due_s, recorded_s = 0.0, None
    for frame in frames:
        if recorded_s is None:
            due_s, recorded_s = time.monotonic(), frame.time_s
        due_s, recorded_s = due_s + min(frame.time_s - recorded_s, LONGEST_PAUSE_S), frame.time_s
        time.sleep(max(0.0, due_s - time.monotonic()))
        yield frame
