"""Notices someone unrecognised close behind someone who was. Pure: time is an argument."""

from datetime import datetime, timedelta

from transom_server.evidence.decision import Decision, Outcome
from transom_server.gate.face import Reason
from transom_server.integrations.settings import TailgatingSettings
from transom_server.storage.names import folded


class TailgatingWatch:
    def __init__(self, settings: TailgatingSettings) -> None:
        self._cameras = {folded(camera) for camera in settings.cameras}
        self._within = timedelta(seconds=settings.within_s)
        self._named_at: dict[tuple[str, bool], datetime] = {}

    def observe(
        self, camera: str, decision: Decision, started_at: datetime, decided_at: datetime, replayed: bool
    ) -> bool:
        """Whether this visit is tailgating. A hidden face counts; someone who stayed far off does not."""
        if folded(camera) not in self._cameras:
            return False
        if decision.outcome is Outcome.RECOGNIZED:
            self._named_at[camera, replayed] = decided_at
            return False
        named_at = self._named_at.get((camera, replayed))
        if named_at is None or decision.reason == Reason.TOO_FAR:
            return False
        return started_at <= named_at + self._within and decided_at >= named_at
