"""What agents say of their doors: heartbeats, badges and PINs. And what they are told to do from afar."""

import logging
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from queue import Empty, SimpleQueue

import msgspec

from transom_protocol.cards import normal_form, numbers_on, printed_number
from transom_protocol.clock import steady_s
from transom_protocol.door.doorway import may_unlock
from transom_protocol.door.policy import Policy
from transom_protocol.door.steps import Badge, Claim, Command, Heartbeat, Tick
from transom_protocol.limits import ATTEMPT_S, GRANT_S
from transom_protocol.messages import Attempt, BadgeRequest, Card, Denial, Grant, Health, Notice, PinRequest
from transom_protocol.messages import Report as AgentReport
from transom_server.events.event import VisitEvent
from transom_server.ingest.cameras import ConnectedCameras
from transom_server.ingest.job_queue import JobQueue, Reply
from transom_server.pipeline.agent_reports import AgentReports, date_of
from transom_server.pipeline.decided_visit import DecidedVisit
from transom_server.pipeline.locked_door import LockedDoor
from transom_server.pipeline.policy_copies import PolicyCopies
from transom_server.pipeline.reporting import Report, Reporter
from transom_server.pipeline.stranger_rates import StrangerRates
from transom_server.recognition.evidence.decision import Decision, Outcome
from transom_server.storage.errors import Conflict, StorageError
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now

log = logging.getLogger(__name__)

TICK_S = 0.1
READING_S = 30
NO_ONE = Policy()


@dataclass(frozen=True)
class _Presented:
    """A badge from the API, until its attempt has an event."""

    door: LockedDoor
    number: str
    at_s: float
    event: Future[VisitEvent] = field(default_factory=Future)


@dataclass
class LockedDoors:
    """Safe to share between threads. `at` and `receive` never wait for the database."""

    gallery: Gallery
    cameras: ConnectedCameras
    reporter: Reporter
    job_queue: JobQueue
    copies: PolicyCopies
    reports: AgentReports
    stranger_rates: StrangerRates
    _doors: dict[str, LockedDoor] = field(default_factory=dict)
    """By their camera's first name."""
    _badges: SimpleQueue[tuple[LockedDoor, Badge, Card | None]] = field(default_factory=SimpleQueue)
    _requests: dict[int | None, _Presented] = field(default_factory=dict)
    _commands: dict[int | None, tuple[LockedDoor, Future[int]]] = field(default_factory=dict)
    """Each waits for the attempt that its agent begins for it."""
    _readings: dict[str, Future[str]] = field(default_factory=dict)
    """By door id, whoever waits for a card there."""
    _pins: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "pins"))

    def at(self, camera: str) -> LockedDoor | None:
        """None unless an agent with a lock is connected."""
        door = self._doors.get(self.cameras.first_name(camera))
        return door if door and door.machine.is_connected(steady_s()) else None

    def receive(self, camera: str, message: Health | Attempt | AgentReport, reply: Reply) -> Notice | None:
        """For one thread."""
        match message:
            case Health():
                return self._hear(camera, message, reply) if message.has_lock else None
            case Attempt() if (asked := self._commands.pop(message.request, None)) and asked[0] is self.at(
                camera
            ):
                asked[1].set_result(message.attempt)
            case Attempt():
                badge = (door := self.at(camera)) and self._badge(camera, door, message, reply)
                if door and badge and not self.job_queue.count_visit(camera):
                    self._badges.put((door, badge, message.card))
                else:
                    reply(Denial(message.attempt))
            case _:
                self.reports.receive(camera, message, reply)
        return None

    def unlock(self, camera: str) -> None:
        """Once. Returns when the grant is on its way, which the agent takes only while it is fresh."""
        door, given_s, request = self._connected(camera), steady_s(), secrets.randbits(52)
        self._commands[request] = _, begun = door, Future[int]()
        try:
            door.send(BadgeRequest(request, is_command=True))
            command = Command(begun.result(GRANT_S), given_s)
        except TimeoutError:
            raise Conflict(f"the door {camera!r} did not answer in time, and stays shut") from None
        finally:
            self._commands.pop(request, None)
        paired = self.gallery.cameras.first_named(self.cameras.first_name(camera))
        policy = self.gallery.policies.at(paired.door if paired and not paired.revoked else None)
        answer = door.step(command, policy)[-1]
        assert isinstance(answer, Grant | Denial)
        door.send(answer)
        if isinstance(answer, Denial):
            health = self.cameras.status(camera).health
            why = _why_shut(policy, has_panel=bool(health and health.has_panel))
            raise Conflict(f"the door {camera!r} {why}, and stays shut")

    def present(self, camera: str, number: str) -> VisitEvent:
        """As if the badge were held to the door's reader. Waits for the answer."""
        number, request = normal_form(number), secrets.randbits(52)
        door = self._connected(camera)
        self._requests[request] = presented = _Presented(door, number, steady_s())
        try:
            door.send(BadgeRequest(request))
            return self.reporter.recorder.freshness.checked(presented.event.result(ATTEMPT_S + GRANT_S))
        except TimeoutError:
            raise Conflict(f"the door {camera!r} did not answer in time, and stays shut") from None
        finally:
            self._requests.pop(request, None)

    def read_card(self, door_id: str) -> str:
        """The number of the next card at that door's readers that no one holds. The door refuses it."""
        name, paired = self.gallery.doors.get(door_id).name, self.gallery.cameras.all()
        if not any(self.at(one.name) for one in paired if one.door.id == door_id and not one.revoked):
            raise Conflict(f"no agent with a relay or a panel is connected to this server at {name!r}")
        self._readings[door_id] = reading = Future[str]()
        try:
            return reading.result(READING_S)
        except TimeoutError:
            raise Conflict(
                f"no card that is free was held to the reader at {name!r} in {READING_S} s"
            ) from None
        finally:
            if self._readings.get(door_id) is reading:
                self._readings.pop(door_id, None)

    def run(self, stopping: threading.Event) -> None:
        """Gives each badge to its door with its holder's policy, and lets time pass."""
        is_last = False
        while not (is_last and self._badges.empty()):
            is_last = stopping.is_set()
            with suppress(Empty):
                self._hand_over(*self._badges.get(timeout=TICK_S), look_up=not is_last)
            for door in self._doors.copy().values():
                door.step(Tick(is_last), NO_ONE)
        self._pins.shutdown()

    def _connected(self, camera: str) -> LockedDoor:
        if door := self.at(camera):
            return door
        raise Conflict(f"no agent with a relay or a panel is connected to this server as {camera!r}")

    def _hear(self, camera: str, health: Health, reply: Reply) -> Notice | None:
        if not (door := self._doors.get(first_name := self.cameras.first_name(camera))):
            door = self._doors[first_name] = LockedDoor(self._record)
        door.send, door.has_keypad = reply, health.door is not None
        door.step(Heartbeat(health.has_panel), self.cameras.policy(camera))
        if health.door is None:
            return None
        rate = self.stranger_rates.of(camera).summary if health.wants_stranger_rate else None
        return msgspec.structs.replace(self.copies.notice(camera, health.policy, reply), stranger_rate=rate)

    def _record(self, door: LockedDoor, claim: Claim) -> None:
        if claim.badge and claim.badge.pin is not None:
            self._pins.submit(self._try_pin_first, door, claim, claim.badge)
        else:
            self.reporter.record_claim(door, claim)

    def _try_pin_first(self, door: LockedDoor, claim: Claim, badge: Badge) -> None:
        """The hash is slow on purpose, and neither the database nor another door's badge may wait for it."""
        try:
            for person in self.gallery.policies.at(
                None, claim.face.person_id, badge=badge.number
            ).people.values():
                if not person.wrong_pins.block(now()):
                    badge.has_pin(person.pin_hash)
        finally:
            self.reporter.record_claim(door, claim)

    def _hand_over(self, door: LockedDoor, badge: Badge, card: Card | None, *, look_up: bool) -> None:
        visit, policy = badge.detail.visit, NO_ONE
        try:
            if look_up and (camera := self.gallery.cameras.first_named(visit.camera_first_name)):
                if card and (held := self.gallery.badges.first_held(numbers_on(card))):
                    badge = replace(badge, number=held.number)
                elif card and (reading := self._readings.pop(camera.door.id, None)):
                    reading.set_result(badge.number)
                policy = self.gallery.policies.at(camera.door, badge=badge.number)
                if badge.number and not policy.people:
                    log.info("no one holds the badge %s, presented at %r", badge.number, visit.camera)
        except StorageError:
            badge.detail.visit = replace(
                visit, decision=Decision(Outcome.UNKNOWN, reason="gallery_unavailable")
            )
        for action in door.step(badge, policy):
            if isinstance(action, PinRequest):
                door.tell(action, badge.detail.reply)
        self.job_queue.hurry(visit.camera, lambda: door.machine.awaits_a_face)

    def _badge(self, camera: str, door: LockedDoor, message: Attempt, reply: Reply) -> Badge | None:
        def report(read_s: float, then: Callable[[VisitEvent], object]) -> Report:
            decision, first_name = (
                Decision(Outcome.NO_FACE, reason="not_compared"),
                self.cameras.first_name(camera),
            )
            visit = DecidedVisit(camera, decision, date_of(read_s), now(), camera_first_name=first_name)
            return Report(visit, reply, then)

        if (card := message.card) or message.pin:
            number, read_s = printed_number(card) if card else "", min(message.read_s, steady_s())
            return Badge(
                message.attempt, number, "reader", read_s, report(read_s, lambda _: None), message.pin
            )
        if (asked := self._requests.pop(message.request, None)) and asked.door is door:
            return Badge(
                message.attempt, asked.number, "api", asked.at_s, report(asked.at_s, asked.event.set_result)
            )
        return None


def _why_shut(policy: Policy, *, has_panel: bool) -> str:
    if policy.settings.locked_down:
        return "is locked down"
    if not may_unlock(policy):
        return "has had its camera revoked" if policy.is_revoked else "only reports"
    return "has its lock on a panel" if has_panel else "did not answer in time"
