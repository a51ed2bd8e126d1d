"""The shipped recordings, and a few crops of them for the server to warm up on."""

from contextlib import closing
from itertools import islice
from pathlib import Path

from transom_agent.finder.search import HeadFinder
from transom_agent.pipeline import still_crops
from transom_agent.sources.paths import read_frames
from transom_protocol.crop import Crop

RECORDINGS = Path(__file__).parent / "recordings"
"""Simulated people: `enrol/NAME.mcap` for each, and their visits to a few doors."""

SITTINGS = tuple(sorted(RECORDINGS.glob("enrol/*.mcap")))
CROPS = 3


def sample_crops() -> list[Crop]:
    """They pass through the codec, since kernels are compiled for the very kind of array that it gives."""
    finder = HeadFinder()
    with closing(read_frames(SITTINGS[0])) as frames:
        crops = (crop for frame in frames for crop in still_crops(frame, finder) if crop.score)
        return list(islice(crops, CROPS))
