"""What needs a running server's own cameras and readers, through its HTTP API."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from transom.calls import in_caller, on_server
from transom.consent import Expiry
from transom_protocol.errors import InputError
from transom_protocol.names import quoted
from transom_server.events.event import VisitEvent
from transom_server.operations.actor import Actor
from transom_server.storage.looks import DEFAULT_LOOK
from transom_server.storage.tokens import Role

if TYPE_CHECKING:
    from transom.host.local_api import Call
    from transom_server.api.cameras import CameraDetail
    from transom_server.api.enrolments import Enrolled, Offer

ASK_EVERY_S = 0.2


@dataclass(frozen=True)
class Live:
    """A site's `live`. On a folder, it asks the server that runs there."""

    _actor: Actor
    _api: Callable[[], AbstractContextManager["Call"]]

    @in_caller
    def cameras(self) -> "list[CameraDetail]":
        """Those that are paired, with their connection, health and stranger rate."""
        from transom_server.api.cameras import CameraDetail

        with self._api() as call:
            return [
                CameraDetail.model_validate(one) for one in call("GET", "cameras") if not one["revoked_at"]
            ]

    @in_caller
    def read_badge(self, door: str, *, prompt: Callable[[str], object] = print) -> str:
        """The number of the next card at the door's reader that no one holds. It waits for up to 30 s."""
        door_id = self._door_id(door)
        with self._api() as call:
            prompt(f"Hold the card to the reader at {door}. It is refused this once.")
            return str(call("POST", "badges/readings", {"door_id": door_id})["number"])

    @in_caller
    def present(self, door: str, badge: str | int) -> VisitEvent:
        """As if it were held to the door's reader: the lock opens if the face in view is its holder's."""
        door_id = self._door_id(door)
        with self._api() as call:
            for camera in call("GET", "cameras"):
                if camera["door_id"] == door_id and camera["connected"] and camera["health"]["has_lock"]:
                    event = call("POST", f"cameras/{camera['id']}/attempts", {"badge": str(badge)})
                    return VisitEvent.model_validate(event)
        raise InputError(f"no agent with a relay or a panel is connected at {quoted(door)}")

    @in_caller
    def enroll(
        self,
        name: str,
        camera: str,
        choose: "Callable[[list[Offer]], Offer | None]",
        *,
        consent: str | None = None,
        expires: Expiry = None,
        look: str = DEFAULT_LOOK,
        vouch: bool = False,
        twin: bool = False,
        prompt: Callable[[str], object] = print,
    ) -> "Enrolled":
        """Like a site's `enroll`, in front of a paired camera.

        `choose` is given the faces in view, each with a `portrait`, until it returns the one that is theirs.
        """
        from transom.enrolment import WAYS_ON
        from transom_server.api.enrolments import Enrolled, EnrolmentStatus
        from transom_server.enrolment.posing import Stage

        start = self._whom(name, look, consent, expires) | {"camera": camera, "vouch": vouch, "twin": twin}
        with self._api() as call:
            status = EnrolmentStatus.model_validate(call("POST", "enrolments", start))
            path, said = f"enrolments/{status.id}", None
            try:
                while status.stage is not Stage.COMPLETE:
                    doubt = status.objection
                    words = (
                        f"warning: {doubt.detail}; {WAYS_ON[doubt.kind]}" if doubt else f"{status.prompt}."
                    )
                    if words != said:
                        prompt(said := words)
                    if status.offers and (chosen := choose(status.offers)):
                        call("POST", f"{path}/confirm", {"offer": chosen.offer})
                    time.sleep(ASK_EVERY_S)
                    status = EnrolmentStatus.model_validate(call("GET", path))
                return Enrolled.model_validate(call("POST", f"{path}/finish"))
            finally:
                call("DELETE", path)

    @on_server
    def _door_id(self, name: str) -> str:
        return self._actor.gallery.doors.named(name).id

    @on_server
    def _whom(self, name: str, look: str, consent: str | None, expires: Expiry) -> dict[str, Any]:
        from transom.enrolment import request_for

        self._actor.require(Role.ENROLLER)
        request = request_for(self._actor.gallery, name, look, consent, expires)
        if request.person_id or not (given := request.consent):
            return {"look": request.look, "person_id": request.person_id}
        until = given.expires_at.isoformat()
        return {"look": request.look, "name": request.name, "consent": given.text, "expires_at": until}
