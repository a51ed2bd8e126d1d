"""Finds the people in a folder, and the sets of frames below each."""

import os
from collections.abc import Iterator
from pathlib import Path

from transom_agent.sources.paths import holds_frames
from transom_protocol.errors import InputError


def people_in(folder: Path) -> list[Path]:
    """One sub-folder for each person."""
    try:
        found = sorted(entry for entry in folder.iterdir() if entry.is_dir() and not _is_clutter(entry.name))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    if not found:
        raise InputError(f"{folder}: has no sub-folders; it needs one for each person, named after them")
    return found


def sets_below(path: Path) -> Iterator[Path]:
    """The folders at or below a path that hold frames."""
    seen = set()
    for name, below, _ in os.walk(path, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen:
            below.clear()
            continue
        seen.add(folder.resolve())
        below[:] = sorted(each for each in below if not _is_clutter(each))
        if _may_hold_frames(folder):
            below[:] = [each for each in below if each.lower() != "depth"]  # Read as part of this folder.
            yield folder


def _may_hold_frames(folder: Path) -> bool:
    try:
        return holds_frames(folder)
    except InputError:
        return True  # Reading it reports the cause.


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found")
