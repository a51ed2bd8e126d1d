"""The learned picture expert: a face network, on the face turned to the front."""

from collections.abc import Sequence
from math import sqrt
from typing import TYPE_CHECKING, Annotated

import msgspec
import numpy as np

from transom_protocol.crop import Channel
from transom_protocol.errors import UsageError
from transom_server.recognition.experts.departures import DepartureModel
from transom_server.recognition.experts.interface import Template
from transom_server.recognition.experts.supporter import Supporter
from transom_server.recognition.experts.traits import frame_template
from transom_server.recognition.gate.face import Face
from transom_server.recognition.pictures.chip import frontal_chip
from transom_server.recognition.pictures.portrait import portrait
from transom_server.recognition.pictures.registration import registered_picture

if TYPE_CHECKING:
    from transom_server.recognition.pictures.network import FaceNetwork

LEAST_MEASURED, MOST_FREEDOM = 8, 20
"""People, and what so many are worth. More count for no more: the door's camera and light may be others."""


class Spread(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What `transom model calibrate` found of a network on one channel, as in `DepartureModel`."""

    spread: Annotated[float, msgspec.Meta(ge=0, le=1)]
    freedom: Annotated[float, msgspec.Meta(ge=0, le=MOST_FREEDOM)]


class ColourModel(Supporter):
    """The embedding is one group of traits."""

    sees_the_camera = False

    def __init__(self, channel: Channel, network: "FaceNetwork") -> None:
        self.channel, self.name, self.version = channel, f"{channel}-model", network.digest[:16]
        self._network = network
        self.spread_file = network.file.with_name(f"{network.file.stem}.{self.version[:8]}.{channel}.json")
        """Named for the network's content, so that it never serves another."""
        self._spread = self._read_spread()

    def describe(self, face: Face) -> Template | None:
        # Networks know only bare faces, and find masked ones alike.
        picture = None if face.covered else registered_picture(face, self.channel)
        if picture is None or not (quality := portrait(face, picture).quality):
            return None
        if not np.isfinite(embedding := self._network.embed(frontal_chip(face, picture))).all():
            return None  # A network in half precision can overflow, and NaN is under no threshold.
        precision = quality * max(-face.towards_camera[2], 0.1) ** 4  # Half at 33° from the front.
        return frame_template(embedding[None], np.array([precision]))

    def calibrated(self) -> DepartureModel:
        known = msgspec.structs.asdict(self._spread) if self._spread else {}
        return msgspec.structs.replace(super().calibrated(), **known)

    def measure(self, people: Sequence[Template]) -> None:
        """From one look of each person. It keeps two numbers beside the network, and nothing of anyone."""
        matcher = self.fit(people)
        self._spread = Spread(sqrt(matcher.squares / matcher.freedom), min(matcher.freedom, MOST_FREEDOM))
        try:
            self.spread_file.write_bytes(msgspec.json.encode(self._spread))
        except OSError as error:
            raise UsageError(f"{self.spread_file}: cannot be saved: {error.strerror}") from error

    def _read_spread(self) -> Spread | None:
        """None for the shipped calibration's. Of any other network nothing is known until it is measured."""
        if not self.spread_file.exists():
            return None if self._network.is_dlibs else Spread(0, 0)
        try:
            return msgspec.json.decode(self.spread_file.read_bytes(), type=Spread)
        except (OSError, msgspec.DecodeError) as error:
            raise UsageError(f"{self.spread_file}: {error}; delete it, or calibrate again") from error
