"""What a program passes as frames: its own arrays, which are checked, or paths."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.limits import blaming, checked
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.units import FEWEST_READINGS, check_millimetres

Frames: TypeAlias = Frame | Path | str | Iterable[Frame | Path | str]
"""A path may be one frame's file, a folder of them, or a recording."""


def frames_and_paths(frames: Frames, options: ReadOptions) -> Iterator[Frame | Path | str]:
    """One at a time, so the frames may be endless and may share a buffer.

    Only the first frame with readings has its unit checked: a hand over the lens must not end a stream.
    """
    if not isinstance(frames, Iterable) or isinstance(frames, str):
        frames = [frames]
    unit_is_known = False
    for number, one in enumerate(frames):
        if isinstance(one, Path | str):
            yield one
        elif isinstance(one, Frame):
            with blaming(one.name or f"frame {number}"):
                frame = checked(one)
                if not unit_is_known and np.count_nonzero(frame.depth_mm) >= FEWEST_READINGS:
                    check_millimetres(frame.depth_mm)
                    unit_is_known = True
            yield options.as_asked(frame)
        else:
            raise TypeError(
                f"expected a transom.Frame or a path, not {type(one).__name__}; depth needs its camera, "
                "as in transom.Frame(depth_mm, transom.Intrinsics(fx, fy, cx, cy))"
            )
