"""What the world is told about a visit: on stdout, in the API, over MQTT and in webhooks."""

from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from transom_server.evidence.decision import Outcome


class VisitEvent(BaseModel):
    """The outcome of one visit. Unless someone was recognised it names no one, not even a candidate."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = Field(
        default=1, description="Of this schema. Fields may be added within a version."
    )
    id: str = Field(description="Unique, and the same each time that the event is delivered.")
    camera: str
    started_at: AwareDatetime
    decided_at: AwareDatetime
    outcome: Outcome
    reason: str | None = Field(default=None, description="Why no one was named.")
    person: str | None = Field(
        default=None, description="The name of the person recognised, until they are erased."
    )
    person_id: str | None = Field(default=None, description="Opaque, and unchanged by a rename.")
    score: float | None = Field(default=None, description="The evidence for the best match.")
    allowed: bool = Field(
        default=False, description="The person is on this camera's list. Never true when late."
    )
    tailgating: bool = Field(default=False, description="Not recognised, and close behind someone who was.")
    replayed: bool = Field(default=False, description="From a recording, not a live camera.")
    late: bool = Field(default=False, description="Not known to be fresh: history, not someone at the door.")

    def as_late(self) -> Self:
        return self.model_copy(update={"late": True, "allowed": False})
