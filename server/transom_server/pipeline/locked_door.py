"""A door's state machine, as the server's threads share it."""

import threading
from collections.abc import Callable, Sequence
from datetime import datetime

from transom_protocol.clock import steady_s
from transom_protocol.door.machine import DoorMachine
from transom_protocol.door.policy import Policy
from transom_protocol.door.steps import Action, Answer, Claim, Input, Now
from transom_protocol.messages import PinRequest
from transom_server.ingest.job_queue import Reply
from transom_server.storage.schema import now


class LockedDoor:
    """One for each agent with a lock, since a grant must name that very agent's badge or frame."""

    def __init__(
        self, record: Callable[["LockedDoor", Claim], None], clock_s: Callable[[], float] = steady_s
    ) -> None:
        self.machine = DoorMachine()
        self.send: Reply = lambda _: None
        """To the connection of its last heartbeat."""
        self.has_keypad = False
        self._record, self._clock_s, self._lock = record, clock_s, threading.RLock()

    def step(self, given: Input, policy: Policy, at: datetime | None = None) -> Sequence[Action]:
        """Each claim is sent on to the recorder, in order. The other actions are the caller's."""
        with self._lock:
            actions = self.machine.step(given, policy, Now(self._clock_s(), at or now()))
            for action in actions:
                if isinstance(action, Claim):
                    self._record(self, action)
            return actions

    def tell(self, answer: Answer, reply: Reply) -> None:
        """An agent from before keypads could not read a request for a PIN."""
        if self.has_keypad or not isinstance(answer, PinRequest):
            reply(answer)
