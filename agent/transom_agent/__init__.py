"""Runs beside the camera: source > find heads > track > cube crop > link.

The names here are all that a driver for another camera needs.
"""

from transom_agent.frame import Frame, Trouble
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.sensor import Sensor
from transom_protocol.camera import Intrinsics

__all__ = ["Frame", "Intrinsics", "ReadOptions", "Sensor", "Trouble"]
