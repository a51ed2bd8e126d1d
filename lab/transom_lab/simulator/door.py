"""A real live agent on a thread, with a simulated camera, badge reader, lock and lamp."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from queue import Empty, SimpleQueue
from typing import NamedTuple, Self

import numpy as np

from transom_agent.agent import Agent
from transom_agent.door.signals import Signal
from transom_agent.door.simulated import SimulatedDoor
from transom_agent.frame import Frame
from transom_agent.settings import AgentSettings
from transom_protocol.camera import Intrinsics
from transom_protocol.clock import steady_s
from transom_protocol.errors import TransomError
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.messages import Card, Mode

PATIENCE_S = 60.0
NOBODY = (Frame(np.zeros((120, 160), np.uint16), Intrinsics(145, 145, 80, 60)),)


class Answer(NamedTuple):
    opened: bool
    after_s: float


class SimulatedAgent:
    """The camera shows the frames that are `in_view`, round and round."""

    def __init__(
        self,
        server: Contact,
        keys: KeyPair,
        fps: float,
        unlock_s: float = 0.5,
        *,
        others: Sequence[Contact] = (),
    ) -> None:
        self.in_view: Sequence[Frame] = NOBODY
        self._fps = fps
        self._pin: str | None = None
        self._answers: SimpleQueue[tuple[bool, float]] = SimpleQueue()
        self._serving, self._stopping = threading.Event(), threading.Event()
        self.devices = SimulatedDoor(unlock_s, self._note)
        hardware = self.devices.hardware
        self._agent = Agent(
            AgentSettings(), [server, *others], keys, mode=Mode.LIVE, patient=True, hardware=hardware
        )
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def wait_for_server(self) -> None:
        if not self._serving.wait(PATIENCE_S):
            raise TransomError("the simulated door found no server")

    def present(self, card: Card | str, pin: str | None = None) -> Answer:
        """The PIN is typed if the door asks for one."""
        self.wait_for_server()
        presented_s, self._pin, self._answers = steady_s(), pin, SimpleQueue()
        self.devices.present(card)
        try:
            opened, answered_s = self._answers.get(timeout=PATIENCE_S)
        except Empty:
            raise TransomError("the simulated door gave no answer") from None
        return Answer(opened, answered_s - presented_s)

    def _note(self, signal: Signal) -> None:
        if signal in (Signal.GRANTED, Signal.REFUSED):
            self._answers.put((signal is Signal.GRANTED, steady_s()))
        if signal is Signal.ENTER_PIN and self._pin:
            self.devices.type_pin(self._pin)
        if signal is not Signal.OUT_OF_SERVICE:
            self._serving.set()

    def _run(self) -> None:
        with self._agent:
            deque(self._agent.watch(self._frames()), maxlen=0)

    def _frames(self) -> Iterator[Frame]:
        for number in count():
            if self._stopping.wait(-time.monotonic() % (1 / self._fps)):
                return
            frames = self.in_view
            yield replace(frames[number % len(frames)], time_s=time.monotonic())
