"""What the experts that support shape have in common. Each says how it describes a face."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import inf, log

from transom_protocol.arrays import Indices
from transom_server.recognition.experts.calibration import calibration
from transom_server.recognition.experts.departures import DepartureMatcher, DepartureModel
from transom_server.recognition.experts.interface import Template
from transom_server.recognition.experts.traits import pool_frames
from transom_server.recognition.gate.face import Face


class Supporter(ABC):
    name: str
    version: str
    pool = staticmethod(pool_frames)
    sees_the_camera = True
    """Then every stranger resembles a look that alone is from their camera. They can be taken only for that
    one, so the evidence may use up what the threshold allows for the other looks, and no more."""

    @abstractmethod
    def describe(self, face: Face) -> Template | None: ...

    def calibrated(self) -> DepartureModel:
        return calibration().supporters[self.name]

    def fit(self, looks: Sequence[Template], people: Indices | None = None) -> DepartureMatcher:
        most = log(len(looks)) if self.sees_the_camera else inf
        return DepartureMatcher(self.calibrated(), looks, people, most)
