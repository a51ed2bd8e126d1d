"""Whether frames were read with the wrong turn, unit or axes: tries the others, and names those with a face.

It only ever names an option. A face that it finds is not used.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from transom_agent.finder.head import Head
from transom_agent.frame import Frame
from transom_agent.settings import Mounting
from transom_agent.sources.files.formats import RECORDINGS
from transom_agent.sources.options import Axes, Layout, ReadOptions
from transom_agent.sources.paths import frame_files, read_frames
from transom_protocol.errors import InputError
from transom_protocol.pose import HeadPose

T = TypeVar("T")
FindHeads = Callable[[Frame], Iterable[Head]]
"""The finder, or better, the finder and the gate."""

TURNS_DEG = (0, 90, 180, 270)
GRID_UNITS_MM = (1, 0.25, 0.2, 0.125, 0.1, 10, 1000)
"""Millimetres, an L515's, TUM's, SUN RGB-D's, a D405's, centimetres and metres."""
CLOUD_UNITS_MM = (1, 10, 1000)
CLOUDS, CLOUDS_OR_GRIDS = (Layout.PCD, Layout.PLY, Layout.OBJ), (Layout.TEXT, Layout.NPY)

PLAUSIBLE_SCORE, MOST_ROLL_DEG = 0.95, 45
"""Nine real faces in ten score more, and hardly any that the finder makes out of a turned picture."""
LESS_DOUBT = 4
"""Another reading must leave this many times less doubt than the user's own, as must two changes than one."""
SAMPLED_FRAMES, SAMPLED_CLOUDS, SCANNED_FRAMES = 6, 2, 900


class Sureness(NamedTuple):
    """Of the surest upright face in some frames."""

    score: float = 0
    distance_mm: float = 0


def is_plausible(pose: HeadPose, score: float) -> bool:
    return score >= PLAUSIBLE_SCORE and abs(pose.roll) < MOST_ROLL_DEG


def surest(frames: Iterable[Frame], find: FindHeads, turn_deg: int = 0) -> Sureness:
    heads = (head for frame in frames for head in find(frame.clockwise(turn_deg)))
    upright = (head for head in heads if head.shows_face and abs(head.pose.roll) < MOST_ROLL_DEG)
    return max((Sureness(head.score, head.pose.nose_mm[2]) for head in upright), default=Sureness())


def better_reading(
    path: Path, options: ReadOptions, find: FindHeads, mounting: Mounting | None = None
) -> str | None:
    """Such as "a face appears with --turn 90 (at 1.0 m)". None if no option beats those given."""
    try:
        layout, files = frame_files(path, options)
    except InputError:
        return None
    files = _spread(files, SAMPLED_CLOUDS if layout in (*CLOUDS, Layout.TEXT) else SAMPLED_FRAMES)
    unturned = replace(options.depth_only(), layout=layout, turn_deg=None)
    frames = _sample(files, unturned)
    as_given = [(mounting or Mounting()).upright(options.upright(frame)) for frame in frames]
    own = surest(as_given, find)
    if own.score >= PLAUSIBLE_SCORE:
        return None
    own_turn = options.turn_deg
    if own_turn is None:
        own_turn = mounting.turn_deg if mounting and not any(frame.turned for frame in frames) else 0
    turns = {f"--turn {turn}": turn for turn in TURNS_DEG if turn != own_turn % 360}
    others = {option: _sample(files, changed) for option, changed in _other_readings(layout, unturned)}

    one_change = {option: surest(frames, find, turn) for option, turn in turns.items()}
    one_change |= {option: surest(other, find, own_turn) for option, other in others.items()}
    if better := _better(one_change, own, PLAUSIBLE_SCORE):
        return better
    two_changes = {
        f"{option} {turning}": surest(other, find, turn)
        for option, other in others.items()
        for turning, turn in turns.items()
    }
    return _better(two_changes, own, 1 - (1 - PLAUSIBLE_SCORE) / LESS_DOUBT)


def _better(readings: dict[str, Sureness], own: Sureness, least: float) -> str | None:
    """Units a quarter apart can both give a face, so each comes with its distance, the surest first."""
    least = max(least, 1 - (1 - own.score) / LESS_DOUBT)
    named = [
        f"{option} (at {found.distance_mm / 1000:.2f} m)"
        for option, found in sorted(readings.items(), key=lambda reading: -reading[1].score)
        if found.score > least and not _is_same_face(option, found, own)
    ]
    return f"a face appears with {' or '.join(named[:3])}" if named else None


def _is_same_face(option: str, found: Sureness, own: Sureness) -> bool:
    """A small face is surer when it is read as a quarter larger, which says nothing against its unit."""
    only_unit = option.startswith("--depth-unit-mm") and "--turn" not in option
    return only_unit and own.distance_mm / 1.5 < found.distance_mm < own.distance_mm * 1.5


def _other_readings(layout: Layout, options: ReadOptions) -> Iterator[tuple[str, ReadOptions]]:
    if layout in (*CLOUDS, *CLOUDS_OR_GRIDS):
        for axes in Axes:
            yield f"--axes {axes}", replace(options, axes=axes)
    if layout not in (*RECORDINGS, Layout.FAKENECT):  # These fix their own unit.
        for unit_mm in CLOUD_UNITS_MM if layout in CLOUDS else GRID_UNITS_MM:
            yield f"--depth-unit-mm {unit_mm:g}", replace(options, depth_unit_mm=unit_mm)


def _sample(files: Sequence[Path], options: ReadOptions) -> list[Frame]:
    """A few frames, evenly spread. A reading that fails gives none."""
    sample = []
    for file in files:
        kept, step = list[Frame](), 1
        with suppress(InputError), closing(read_frames(file, options)) as frames:
            for number, frame in enumerate(islice(frames, SCANNED_FRAMES // len(files))):
                if number % step == 0:
                    kept.append(frame)
                if len(kept) > 2 * SAMPLED_FRAMES:
                    kept, step = kept[::2], 2 * step
        sample += kept
    return _spread(sample, 2 * SAMPLED_FRAMES)


def _spread(items: Sequence[T], count: int) -> list[T]:
    count = min(count, len(items))
    return [items[(2 * number + 1) * len(items) // (2 * count)] for number in range(count)]
