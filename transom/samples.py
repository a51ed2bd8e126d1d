"""The shipped recordings, and a few crops of them for the server to warm up on."""

from contextlib import closing
from itertools import islice
from pathlib import Path

from transom_agent.cube import cube_crop
from transom_agent.finder.search import HeadFinder
from transom_agent.sources.paths import read_frames
from transom_protocol.codec import decode_crop, encode_crop
from transom_protocol.crop import Crop

RECORDINGS = Path(__file__).parent / "recordings"
"""Simulated people: `enrol/NAME.mcap` for each, and their visits to a few doors."""

SITTINGS = tuple(sorted(RECORDINGS.glob("enrol/*.mcap")))
CROPS = 3


def sample_crops() -> list[Crop]:
    """They pass through the codec, since kernels are compiled for the very kind of array that it gives."""
    finder = HeadFinder()
    with closing(read_frames(SITTINGS[0])) as frames:
        faces = ((frame, head) for frame in frames for head in finder.find(frame) if head.shows_face)
        crops = [cube_crop(frame, head, colour=True) for frame, head in islice(faces, CROPS)]
    return [decode_crop(encode_crop(crop)) for crop in crops]
