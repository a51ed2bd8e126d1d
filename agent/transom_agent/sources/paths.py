"""Frames from any path: one frame's file, a folder of them, or a recording."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from transom_agent.frame import FRAME_PERIOD_S, Frame
from transom_agent.sources.files.folder import choose_layout, find_frames, frame_layout
from transom_agent.sources.files.foreign import foreign_format
from transom_agent.sources.files.formats import BY_SUFFIX, FORMATS, layout_of
from transom_agent.sources.limits import blaming
from transom_agent.sources.options import DEFAULT_OPTIONS, Layout, ReadOptions
from transom_protocol.errors import InputError


def read_frames(path: Path | str, options: ReadOptions = DEFAULT_OPTIONS) -> Generator[Frame, None, None]:
    """The frames at a path, in order, read as they are asked for.

    Bad input raises InputError. In a folder that happens last, once every good frame has been given.
    """
    with blaming(path):
        if Path(path).is_dir():
            yield from map(options.upright, _read_folder(Path(path), options))
        else:
            yield from map(options.upright, _read_file(path, _layout_of_file(Path(path), options), options))


def holds_frames(path: Path) -> bool:
    """Whether a file is a frame or a recording, or a folder directly holds some. Nothing is decoded."""
    with blaming(path):
        return bool(find_frames(path) if path.is_dir() else frame_layout(path))


def frame_files(path: Path, options: ReadOptions) -> tuple[Layout, list[Path]]:
    """The files that `read_frames` would read, and their format."""
    with blaming(path):
        if not path.is_dir():
            return _layout_of_file(path, options), [path]
        found = find_frames(path, options.layout)
        layout = choose_layout(path, found, options.layout)
        return layout, found[layout]


def _layout_of_file(file: Path, options: ReadOptions) -> Layout:
    if not file.is_file():
        raise ValueError("not a regular file" if file.exists() else "no such file or folder")
    if layout := options.layout or layout_of(file):
        return layout
    unknown = f"not a depth file by its extension ({' '.join(BY_SUFFIX)}); if it is one, pass --layout"
    raise ValueError(foreign_format(file) or unknown)


def _read_file(file: Path | str, layout: Layout, options: ReadOptions) -> Iterator[Frame]:
    with blaming(file):
        try:
            loaded = FORMATS[layout].read(Path(file), options)
            for frame in [loaded] if isinstance(loaded, Frame) else loaded:
                yield replace(frame, name=frame.name or str(file))
        except ValueError as error:
            raise ValueError(foreign_format(Path(file)) or error) from error


def _read_folder(folder: Path, options: ReadOptions) -> Iterator[Frame]:
    layout, files = frame_files(folder, options)
    failures: list[str] = []
    next_s = 0.0
    for file in files:
        start_s = next_s
        try:
            for frame in _read_file(file, layout, options):
                next_s = start_s + frame.time_s + FRAME_PERIOD_S
                yield replace(frame, time_s=start_s + frame.time_s)
        except InputError as error:
            failures.append(str(error))
    if failures:
        others = len(set(failures)) - 1
        raise InputError(failures[0] + (f" ({others} more in the folder failed too)" if others else ""))
