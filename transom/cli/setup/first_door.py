"""The server's side of setup: pair the camera, enrol someone, give them the door, and see it open."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Self, TypeVar

from transom.cli.posing import alone, confirmed
from transom.cli.serve import FIRST_TOKEN_FILE, hand_over
from transom.cli.setup.dialogue import Dialogue, Wishes
from transom.cli.setup.hosts import Host
from transom.cli.terminal import err, out
from transom.consent import consent_from
from transom.enrolment import clean_argument
from transom.host.local_api import is_serving, server_health
from transom.host.pairing import running_server
from transom.site import Site
from transom.site import open as open_site
from transom_agent.door_settings import HardwareSettings
from transom_protocol.door.policy import DoorMode, Factor
from transom_protocol.errors import InputError, UsageError
from transom_protocol.keys import Contact
from transom_server.events.event import VisitEvent
from transom_server.operations.actor import Actor
from transom_server.operations.tokens import create_first_token
from transom_server.storage.cameras import Camera
from transom_server.storage.visits import VisitFilter

T = TypeVar("T")

DEFAULT_DOOR = "front door"
ASK_EVERY_S = 0.2
SERVER_PATIENCE_S = 900
"""A first start compiles, perhaps on a Pi."""
CAMERA_PATIENCE_S = 60
WALK_PATIENCE_S = 120


@dataclass
class FirstDoor:
    """It adds what is missing. A rule, a badge or a revocation that is there already stands."""

    host: Host
    wishes: Wishes
    dialogue: Dialogue
    has_lock: bool
    has_reader: bool
    on_posing: Callable[[], object] = lambda: None
    on_walking: Callable[[], object] = lambda: None
    """These two move a simulated person."""

    @classmethod
    def planned(cls, host: Host, door: HardwareSettings | None, wishes: Wishes, dialogue: Dialogue) -> Self:
        for what, text in (("door's name", wishes.door), ("name", wishes.name)):
            if text is not None:
                clean_argument(text, what)
        if wishes.consent is not None:
            consent_from(wishes.consent, None)
        if (wishes.consent or wishes.badge) and not (wishes.name or dialogue.is_heard):
            raise UsageError("--consent and --badge need the --name of the person")
        return cls(host, wishes, dialogue, bool(door), bool(door and door.reader))

    def start_server(self, camera_key: str, *, afresh: bool) -> Contact:
        data = self.host.server_data
        with self.host.as_server(), open_site(data) as site:
            if secret := create_first_token(Actor(site.gallery)):
                hand_over(secret, data / FIRST_TOKEN_FILE)
            camera = self._paired(site, camera_key)
        err.print(f"Door: {camera.door.name}\nStarting the server. The first start compiles for a while.")
        self.host.start_server(afresh=afresh)
        running = self._wait(lambda: is_serving(data) and running_server(data), SERVER_PATIENCE_S)
        if not running:
            raise InputError(f"the server did not start; {self.host.where_to_look()}")
        return Contact.parse(running.contact)

    def lead(self, camera_key: str) -> None:
        """Once the agent has been started."""
        with self.host.as_server(), open_site(self.host.server_data) as site:
            camera = self._paired(site, camera_key)
            self._await_frames(site, camera)
            if self._wants_face_alone(camera):
                site.access.configure(camera.door.name, mode=DoorMode.FACE_ALONE)
            if not (
                name := self.wishes.name or self.dialogue.ask("Whom shall we enrol and let in, if anyone?")
            ):
                err.print("To enrol someone and open the door, run this again with --name and --consent.")
                return
            camera = self._paired(site, camera_key)  # With its door's mode as it is now.
            self.on_posing()
            name = self._enrolled(site, camera, name)
            self._give_door(site, camera, name)
            self._await_visit(site, camera, name)

    def _paired(self, site: Site, key: str) -> Camera:
        known = [camera for camera in site.cameras.all() if camera.public_key == key]
        if paired := [camera for camera in known if not camera.revoked]:
            return paired[0]
        if known:
            raise InputError(f"this camera was revoked; to let it back: transom cameras add NAME {key}")
        return site.cameras.pair(
            self.wishes.door or self.dialogue.ask("The door's name", (), DEFAULT_DOOR), key
        )

    def _await_frames(self, site: Site, camera: Camera) -> None:
        def has_frames() -> bool:
            gauges = server_health(self.host.server_data)["cameras"].get(camera.name, {})
            return bool(gauges.get("connected") and gauges["frames_per_second"])

        err.print("Waiting for the camera.")
        if not self._wait(has_frames, CAMERA_PATIENCE_S):
            health = next((one.health for one in site.live.cameras() if one.id == camera.id), None)
            cause = (health and health.trouble) or "its agent has not connected"
            raise InputError(f"the camera gives no frames: {cause}; {self.host.where_to_look()}")

    def _wants_face_alone(self, camera: Camera) -> bool:
        is_shut = (
            self.has_lock and not self.has_reader and camera.door.settings.mode is not DoorMode.FACE_ALONE
        )
        question = "There is no reader. Open for a face alone, though a twin or a sculpted mask may pass?"
        return self.wishes.face_alone or (is_shut and self.dialogue.agrees(question))

    def _enrolled(self, site: Site, camera: Camera, name: str) -> str:
        if (known := site.gallery.people.find(name)) and known.looks:
            err.print(f"{known.name} is enrolled already.")
            return known.name
        consent = self.wishes.consent or self.dialogue.ask(f"How did {name} consent? Such as 'form 7'")
        choose = partial(confirmed, name) if self.dialogue.is_heard else alone
        err.print(f"{name}: stand alone, about 0.8 m from the camera.")
        person = site.live.enroll(name, camera.name, choose, consent=consent or None, prompt=err.print).person
        out.print(f"Enrolled {person.name}.")
        return person.name

    def _give_door(self, site: Site, camera: Camera, name: str) -> None:
        door, number = camera.door, self.wishes.badge
        takes_badges = self.has_reader and Factor.BADGE in door.settings.mode.factors
        if not any(standing.door == door.name for standing in site.access.of_person(name)):
            site.allow(door.name, name)
            out.print(f"Allowed {name} at {door.name}.")
        if not number and takes_badges and not site.access.badges(name):
            words = f"Hold {name}'s badge to the reader. It is refused this once."
            number = site.live.read_badge(door.name, prompt=lambda _: err.print(words))
        if number:
            out.print(f"{name} holds the badge {site.access.issue_badge(name, number).number}.")

    def _await_visit(self, site: Site, camera: Camera, name: str) -> None:
        mode = camera.door.settings.mode
        can_open = self.has_lock and (self.has_reader or mode is DoorMode.FACE_ALONE)
        can_open &= mode is not DoorMode.REPORT_ONLY
        needs_badge = can_open and Factor.BADGE in mode.factors
        theirs = VisitFilter(camera.first_name, site.gallery.people.id_of(name), since=datetime.now(UTC))
        told: set[str] = set()

        def success() -> VisitEvent | None:
            for event in (visit.event for visit in site.gallery.visits.page(theirs)):
                if event.granted if can_open else event.person:
                    return event
                if (event.badge or not needs_badge) and event.id not in told:
                    told.add(event.id)
                    err.print(f"Refused: {event.access}. Try again.")
            return None

        err.print(f"{name}: step out of view, walk up again{', and present the badge' * needs_badge}.")
        self.on_walking()
        if not site.settings.privacy.keeps_visits:
            err.print("The visit log is off, so see for yourself what the door does.")
        elif not self._wait(success, WALK_PATIENCE_S):
            failure = "the door did not open for" if can_open else "the camera did not recognise"
            raise InputError(f"{failure} {name} in {WALK_PATIENCE_S} s; see the console's visits")
        elif can_open:
            out.print(f"The door opened for {name}.")
        else:
            why = "is set to report only" if self.has_reader else "needs a reader, or --face-alone, to open"
            out.print(f"Recognised {name}. The door {why if self.has_lock else 'has no lock'}.")

    def _wait(self, condition: Callable[[], T], patience_s: float) -> T:
        due_s = time.monotonic() + patience_s
        while not (found := condition()) and time.monotonic() < due_s:
            self.host.check()
            time.sleep(ASK_EVERY_S)
        return found
