"""The numbers that turn each expert's traits into evidence. `transom train calibration` writes them."""

from functools import cache
from importlib.resources import files

import msgspec

from transom_server.recognition.experts.departures import DepartureModel
from transom_server.recognition.experts.pair_model import PairModel

CALIBRATION = files(__package__) / "calibration.json"


class Calibration(msgspec.Struct, frozen=True):
    shape: PairModel
    supporters: dict[str, DepartureModel]
    recipe: str = ""


@cache
def calibration() -> Calibration:
    return msgspec.json.decode(CALIBRATION.read_bytes(), type=Calibration)
