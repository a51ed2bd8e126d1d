"""Makes each agent's copy of its door's policy, and keeps it current."""

from dataclasses import dataclass, field
from math import inf

from transom_protocol.clock import steady_s
from transom_protocol.door.offline import COPY_EVERY_S, encode_policy, for_agent, revision_of
from transom_protocol.door.policy import DoorSettings
from transom_protocol.limits import MAX_MESSAGE_BYTES
from transom_protocol.messages import Notice, PolicyPart
from transom_server.ingest.cameras import ConnectedCameras
from transom_server.ingest.job_queue import Reply
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now

PART_BYTES = MAX_MESSAGE_BYTES // 2
SEND_AGAIN_S = 5.0
TURN_S = 0.02
REST_PER_WORK = 4
"""Any change may concern any door, and a copy of thousands of people takes a while. Badges come first."""


@dataclass(frozen=True)
class _Copy:
    data: bytes = b""
    revision: str = ""
    settings: DoorSettings | None = None
    gallery_revision: int | None = None
    made_s: float = -inf


@dataclass
class _Agent:
    camera: str
    send: Reply
    has: str
    heard_s: float
    copy: _Copy = field(default_factory=_Copy)
    current_s: float = -inf
    sent: tuple[str, float] = ("", -inf)


class PolicyCopies:
    """One thread calls `notice`, and another `refresh`, which alone waits for the database."""

    def __init__(self, gallery: Gallery, cameras: ConnectedCameras) -> None:
        self._gallery, self._cameras = gallery, cameras
        self._agents: dict[str, _Agent] = {}
        """By their camera's first name."""
        self._rest_until_s = -inf

    def notice(self, camera: str, has: str, send: Reply) -> Notice:
        """The answer to a heartbeat from an agent that `has` a copy of this revision."""
        now_s = steady_s()
        agent = self._agents.setdefault(self._cameras.first_name(camera), _Agent(camera, send, has, now_s))
        agent.camera, agent.send, agent.has, agent.heard_s = camera, send, has, now_s
        age_s, revision = min(now_s - agent.current_s, 1e9), agent.copy.revision
        return Notice(now().timestamp(), self._cameras.policy(camera).settings.locked_down, revision, age_s)

    def refresh(self) -> None:
        began_s = steady_s()
        current_s, revision = began_s - self._cameras.unrefreshed_s, self._cameras.revision
        is_rested = began_s >= self._rest_until_s
        for first_name, agent in sorted(self._agents.copy().items(), key=lambda item: item[1].copy.made_s):
            if began_s - agent.heard_s > SEND_AGAIN_S:
                continue
            is_urgent = agent.copy.settings != self._cameras.policy(agent.camera).settings
            if agent.copy.gallery_revision == revision and began_s - agent.copy.made_s < COPY_EVERY_S:
                agent.current_s = max(agent.current_s, current_s)
            elif is_urgent or (is_rested and steady_s() - began_s < TURN_S):
                agent.copy = self._copy_for(first_name)
                agent.current_s = agent.copy.made_s
                self._rest_until_s = steady_s() + REST_PER_WORK * (steady_s() - began_s)
            _send(agent)

    def _copy_for(self, first_name: str) -> _Copy:
        gallery, made_s = self._gallery, steady_s()
        with gallery.database.reading():
            if not (camera := gallery.cameras.first_named(first_name)) or camera.revoked:
                return _Copy()
            door, revision = camera.door, gallery.revision()
            policy = gallery.policies.without_faces(door)
        data = encode_policy(for_agent(policy, now()))
        return _Copy(data, revision_of(data), door.settings, revision, made_s)


def _send(agent: _Agent) -> None:
    copy, (sent, sent_s) = agent.copy, agent.sent
    if agent.has != copy.revision and (sent != copy.revision or steady_s() - sent_s > SEND_AGAIN_S):
        agent.sent = copy.revision, steady_s()
        for offset in range(0, len(copy.data), PART_BYTES):
            agent.send(PolicyPart(copy.revision, offset, copy.data[offset : offset + PART_BYTES]))
