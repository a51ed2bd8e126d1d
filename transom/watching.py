"""The agent's path and the server's in one thread, with a call in place of the link."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from transom.calls import Heads
from transom.frames import Frames, frames_and_paths
from transom_agent.frame import FRAME_PERIOD_S, Frame, Trouble
from transom_agent.pipeline import FramePipeline
from transom_agent.settings import AgentSettings
from transom_agent.sources.opening import is_sensor, open_source
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.paths import read_frames
from transom_protocol.codec import decode_crop
from transom_protocol.errors import InputError, TransomError
from transom_protocol.limits import SLOW_CROP_EVERY_S
from transom_protocol.messages import AgentMessage, Mode, Sighting, TrackEnd
from transom_server.recognition.gate.admission import admit

T = TypeVar("T")


def decide_visits(
    frames: Frames,
    options: ReadOptions,
    settings: AgentSettings,
    follow: Callable[[int, Heads, float], tuple[T | None, bool]],
) -> Iterator[T]:
    """Each outcome as soon as it is known. `follow` is `Faces.follow`, here or on a server."""
    seen_s, decided = dict[int, float](), dict[int, bool]()
    pipeline = FramePipeline(
        settings, Mode.LOSSLESS, lambda track: SLOW_CROP_EVERY_S * decided.get(track, False)
    )
    try:
        for message in _messages(pipeline, _readings(frames, options, settings)):
            if isinstance(message, Sighting):
                track, head = message.track, admit(decode_crop(message.crop))
                seen_s[track] = message.time_s
                outcome, decided[track] = follow(track, [head], message.time_s)
            elif isinstance(message, TrackEnd):
                del decided[message.track]
                outcome, _ = follow(message.track, [], seen_s.pop(message.track))
            else:
                continue
            if outcome:
                yield outcome
    finally:  # Its reader may stop early, and no one's face is to stay in memory.
        with suppress(TransomError, RuntimeError):  # The site may have been closed first.
            for track, time_s in seen_s.items():
                follow(track, [], time_s)


def _messages(pipeline: FramePipeline, readings: Iterable[Frame | Trouble]) -> Iterator[AgentMessage]:
    try:
        for reading in readings:
            yield from pipeline.see(reading) if isinstance(reading, Frame) else pipeline.finish()
    except InputError:  # The frames before a bad one still deserve their outcomes.
        yield from pipeline.finish()
        raise
    yield from pipeline.finish()


def _readings(frames: Frames, options: ReadOptions, settings: AgentSettings) -> Iterator[Frame | Trouble]:
    for are_sensors, run in groupby(frames_and_paths(frames, options), _is_sensor):
        if not are_sensors:
            yield from in_time(run, options)
            continue
        for name in run:
            with open_source(str(name), options.under(settings, live=True)) as sensor:
                yield from sensor


def in_time(sources: Iterable[Frame | Path | str], options: ReadOptions) -> Iterator[Frame]:
    """Frames that share a time, as all do that were given none, follow each other at 30 a second."""
    before_s, added_s = None, 0.0
    for one in sources:
        for frame in [one] if isinstance(one, Frame) else read_frames(one, options):
            added_s += FRAME_PERIOD_S * (frame.time_s == before_s)
            before_s = frame.time_s
            yield replace(frame, time_s=frame.time_s + added_s)


def _is_sensor(source: Frame | Path | str) -> bool:
    return isinstance(source, str) and is_sensor(source)
