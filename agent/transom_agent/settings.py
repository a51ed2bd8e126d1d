"""What `agent.toml` may say: how the camera is mounted, the part of its view to look at, and its door."""

from dataclasses import replace
from math import cos, radians, sin
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from transom_agent.door_settings import HardwareSettings
from transom_agent.finder.head import Head
from transom_agent.frame import Frame


class Mounting(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    turn_deg: int = Field(default=0, ge=-270, le=270, multiple_of=90)
    """How far to turn the picture clockwise for people to stand upright in it."""
    tilt_deg: float = Field(default=0, ge=-60, le=60)
    """How far the camera looks down from level."""

    def upright(self, frame: Frame) -> Frame:
        return frame if frame.turned else frame.clockwise(self.turn_deg)

    def for_recording(self, frame: Frame) -> Frame:
        """Upright for good, since the commands that read files know of no mounting."""
        return replace(self.upright(frame), turned=True) if self.turn_deg % 360 else frame

    def levelled(self, point_mm: tuple[float, float, float]) -> tuple[float, float, float]:
        """A point of the upright frame as right, down and ahead, as if the camera were level."""
        x, y, z = point_mm
        cosine, sine = cos(radians(self.tilt_deg)), sin(radians(self.tilt_deg))
        return x, y * cosine + z * sine, z * cosine - y * sine


class Zone(BaseModel):
    """A rectangle on the floor, measured from the spot below the camera. Heights do not matter."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    left_mm: float = -2000
    """Negative is towards the left of the upright picture."""
    right_mm: float = 2000
    near_mm: float = 0
    far_mm: float = 2000

    @model_validator(mode="after")
    def _has_room_for_a_head(self) -> Self:
        if self.right_mm - self.left_mm < 100:
            raise ValueError("right_mm must exceed left_mm by 100 millimetres or more")
        if self.far_mm - self.near_mm < 100:
            raise ValueError("far_mm must exceed near_mm by 100 millimetres or more")
        return self

    def holds(self, head: Head, mounting: Mounting) -> bool:
        right_mm, _, ahead_mm = mounting.levelled(head.pose.nose_mm)
        return self.left_mm <= right_mm <= self.right_mm and self.near_mm <= ahead_mm <= self.far_mm


class AgentSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    servers: tuple[str, ...] = ()
    """As KEY@HOST:PORT, in the order in which to try them. Replaces the list saved by `transom pair`."""
    colour: bool | None = None
    """Whether crops carry colour. Unless told, those of a live camera do not and those of files do."""
    infrared: bool | None = None
    """The same for infrared."""
    mounting: Mounting = Mounting()
    zone: Zone = Zone()
    door: HardwareSettings | None = None
    """Without it, the camera only reports."""

    @field_validator("servers", mode="before")
    @classmethod
    def _split(cls, servers: object) -> object:
        return servers.replace(",", " ").split() if isinstance(servers, str) else servers

    def sends_colour(self, *, live: bool) -> bool:
        return not live if self.colour is None else self.colour

    def sends_infrared(self, *, live: bool) -> bool:
        return not live if self.infrared is None else self.infrared
