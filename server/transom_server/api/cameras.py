"""Cameras: pair, move, rename, revoke, health, and what they see now."""

from collections.abc import AsyncIterable
from datetime import datetime
from math import inf

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, Field

from transom_protocol.door.policy import DoorSettings
from transom_server.api.authentication import OPERATORS
from transom_server.api.context import Acting, ApiContext, Context, Id, Renaming, Strict
from transom_server.api.streams import Stream
from transom_server.enrolment.preview import Preview, preview
from transom_server.events.door_event import LiveState
from transom_server.events.event import VisitEvent
from transom_server.operations import cameras, visits
from transom_server.outputs.topics import visit_topic
from transom_server.pipeline.door_control import state_of
from transom_server.pipeline.stranger_rates import StrangerRate
from transom_server.recognition.gate.face import Admission, Face
from transom_server.storage.cameras import Camera
from transom_server.storage.tokens import Role

router = APIRouter(prefix="/cameras", tags=["cameras"])


class CameraHealth(BaseModel):
    version: str = Field(description="The agent's.")
    frames_per_s: float
    valid_depth: float = Field(description="The share of pixels with a reading.")
    dropped_crops: int
    trouble: str | None = Field(description="What is wrong with the sensor.")
    has_lock: bool = Field(description="The agent drives a relay or a panel.")
    door_trouble: str | None = Field(description="What is wrong with its reader, its panel or its relay.")


class CameraDetail(BaseModel):
    id: str
    name: str
    public_key: str
    paired_at: datetime
    revoked_at: datetime | None
    door: str
    door_id: str
    settings: DoorSettings = Field(description="Its door's.")
    door_state: LiveState | None = Field(description="While its agent, with a lock, reports to this server.")
    topic: str = Field(description="Where MQTT carries its visits.")
    connected: bool = Field(description="To this server.")
    last_seen_at: datetime | None = Field(description="By any server. It outlasts a restart.")
    agent_version: str | None = Field(description="As of then.")
    health: CameraHealth | None = Field(description="As last reported since this server started.")
    experts: tuple[str, ...] = Field(description="Those that gave evidence in its last ten visits here.")
    strangers: StrangerRate = Field(description="Its own measure of the stranger rate.")


class Paired(CameraDetail):
    inherited: bool = Field(description="Its door was there already, with its rules and visits.")


class Pairing(Strict):
    name: str
    public_key: str = Field(description="As `transom pair` prints on the camera's host.")
    door_id: Id | None = Field(
        default=None, description="By default the door of its name, which is made if need be."
    )


class Move(Strict):
    door_id: Id


class Presentation(Strict):
    badge: str = Field(description="Its number, as it was issued.")


@router.get("")
def list_cameras(context: Context) -> list[CameraDetail]:
    """The revoked among them."""
    return [_shown(context, camera) for camera in context.gallery.cameras.all()]


@router.post("", status_code=201)
def pair_camera(pairing: Pairing, context: Context, actor: Acting) -> Paired:
    key = cameras.camera_key(pairing.public_key, context.server.contact.key)
    inherited = bool(pairing.door_id or cameras.door_for(context.gallery, pairing.name))
    camera = cameras.pair_camera(actor, pairing.name, key, pairing.door_id)
    return Paired(**dict(_shown(context, camera)), inherited=inherited)


@router.get("/live", dependencies=OPERATORS, response_class=EventSourceResponse)
async def watch_cameras(context: Context, actor: Acting, stream: Stream) -> AsyncIterable[Preview]:
    """The nearest head at each camera that sees one, up to ten times a second."""
    nearest: dict[str, Admission] = {}

    def keep(new: Admission) -> None:
        old = nearest.get(new.camera, new)
        if old.track == new.track or _depth_mm(new) < _depth_mm(old):
            nearest[new.camera] = new

    def may_watch(camera: str) -> bool:
        if actor.acts_as(Role.ADMIN):
            return True
        paired = context.gallery.cameras.find(camera)
        return bool(paired and actor.acts_as(Role.OPERATOR, paired.door.id))

    stream.follow(context.server.admissions, keep)
    async for _ in stream.ticks():
        for camera in list(nearest):
            admission = nearest.pop(camera)
            if await run_in_threadpool(may_watch, camera):
                yield await run_in_threadpool(preview, admission)


@router.get("/{camera_id}")
def get_camera(camera_id: Id, context: Context) -> CameraDetail:
    return _shown(context, context.gallery.cameras.get(camera_id))


@router.put("/{camera_id}/name")
def rename_camera(camera_id: Id, renaming: Renaming, context: Context, actor: Acting) -> CameraDetail:
    """A door that has its name is renamed with it."""
    tailgating = context.server.settings.integrations.tailgating
    return _shown(context, cameras.rename_camera(actor, camera_id, renaming.name, tailgating))


@router.put("/{camera_id}/door")
def move_camera(camera_id: Id, move: Move, context: Context, actor: Acting) -> CameraDetail:
    return _shown(context, cameras.move_camera(actor, camera_id, move.door_id))


@router.delete("/{camera_id}")
def revoke_camera(camera_id: Id, context: Context, actor: Acting) -> CameraDetail:
    return _shown(context, cameras.revoke_camera(actor, camera_id))


@router.post("/{camera_id}/attempts", dependencies=OPERATORS)
def present_badge(camera_id: Id, presentation: Presentation, context: Context, actor: Acting) -> VisitEvent:
    """As if it were held to the door's reader: the face in view must match. Waits for the answer."""
    visits.note_presentation(actor, camera_id, presentation.badge)
    camera = context.gallery.cameras.get(camera_id)
    return context.server.locked_doors.present(camera.name, presentation.badge)


def _shown(context: ApiContext, camera: Camera) -> CameraDetail:
    status, door = context.server.cameras.status(camera.name), camera.door
    stored = vars(camera) | {
        "door": door.name,
        "door_id": door.id,
        "settings": door.settings,
        "topic": visit_topic(context.server.settings.integrations, door),
        "door_state": None if camera.revoked else state_of(status),
        "connected": False,
        "health": None,
        "experts": status.experts,
        "strangers": context.server.stranger_rates.of(camera.name),
    }
    # What was heard before the pairing came from its predecessor.
    if not (status.health and status.last_seen_at and status.last_seen_at > camera.paired_at):
        return CameraDetail.model_validate(stored)
    heard = {
        "connected": status.connected and not camera.revoked,
        "health": CameraHealth.model_validate(status.health, from_attributes=True),
        "last_seen_at": max(status.last_seen_at, camera.last_seen_at or status.last_seen_at),
        "agent_version": status.health.version,
    }
    return CameraDetail.model_validate(stored | heard)


def _depth_mm(admission: Admission) -> float:
    return admission.admitted.nose_mm[2] if isinstance(admission.admitted, Face) else inf
