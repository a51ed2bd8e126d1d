"""The path of a frame: turn upright > find heads > track > cube crop. No clock, no sockets."""

import secrets
from collections.abc import Callable, Iterator
from math import inf

from transom_agent.cube import cube_crop
from transom_agent.finder.head import Head
from transom_agent.finder.search import HeadFinder
from transom_agent.finder.stillness import Scene
from transom_agent.finder.tracker import Changes, Tracker
from transom_agent.frame import Frame
from transom_agent.picture_windows import without_background
from transom_agent.settings import AgentSettings
from transom_protocol.codec import as_decoded, encode_crop
from transom_protocol.crop import Crop
from transom_protocol.limits import SLOW_CROP_EVERY_S
from transom_protocol.messages import AgentMessage, Mode, Sighting, TrackEnd, TrackStart


class FramePipeline:
    """Turns frames into messages. `pace_s` gives the time that the server wants between a track's crops."""

    def __init__(self, settings: AgentSettings, mode: Mode, pace_s: Callable[[int], float]) -> None:
        self._mounting, self._mode, self._pace_s = settings.mounting, mode, pace_s
        self._colour = settings.sends_colour(live=mode is Mode.LIVE)
        self._infrared = settings.sends_infrared(live=mode is Mode.LIVE)
        self._finder = HeadFinder()
        # Ids start anywhere, so that a restarted agent cannot add to a visit that it opened before.
        self._tracker = Tracker(lambda head: settings.zone.holds(head, self._mounting), secrets.randbits(52))
        self._cropped_s: dict[int, float] = {}
        self._empty: Scene | None = None

    def see(self, frame: Frame) -> Iterator[AgentMessage]:
        frame = self._mounting.upright(frame)
        heads, searched = self._find_heads(frame)
        changes = self._tracker.update(heads, frame.time_s, searched=searched)
        yield from self._announce(changes)
        for track, head in changes.seen.items():
            if self._wants_crop(track, head, frame.time_s):
                self._cropped_s[track] = frame.time_s
                crop = _crop(frame, head, heads, colour=self._colour, infrared=self._infrared)
                yield Sighting(track, self._mode, float(frame.time_s), encode_crop(without_background(crop)))

    def finish(self) -> Iterator[AgentMessage]:
        """The frames have stopped, for now or for good."""
        return self._announce(self._tracker.finish())

    def _find_heads(self, frame: Frame) -> tuple[list[Head], bool]:
        """The heads, and whether it took a search of the whole frame."""
        known = self._tracker.to_follow(frame.time_s)
        followed = self._finder.follow(frame, known)
        if known and len(followed) == len(known):
            return followed, False
        scene = Scene.of(frame)
        movement = scene.movement_since(self._empty) if self._empty else None
        if movement is not None and not movement.any():
            return [], False
        heads = self._finder.find(frame, movement)
        if heads or self._tracker.is_following:
            self._empty = None
        elif movement is None:
            self._empty = scene
        return heads, True

    def _announce(self, changes: Changes) -> Iterator[AgentMessage]:
        for track in changes.ended:
            self._cropped_s.pop(track, None)
            yield TrackEnd(track)
        for track in changes.started:
            yield TrackStart(track, self._mode)

    def _wants_crop(self, track: int, head: Head, time_s: float) -> bool:
        """A few crops are enough to say why no face shows, or to notice that the face has changed."""
        pace_s = self._pace_s(track) if head.shows_face else SLOW_CROP_EVERY_S
        return not pace_s or time_s - self._cropped_s.get(track, -inf) >= pace_s


def still_crops(frame: Frame, finder: HeadFinder) -> list[Crop]:
    """Every head of a frame that stands alone, nearest first, as a server would decode it."""
    return crops_of(frame, finder.find(frame))


def crops_of(frame: Frame, heads: list[Head]) -> list[Crop]:
    return [as_decoded(_crop(frame, head, heads, colour=True, infrared=True)) for head in heads]


def _crop(frame: Frame, head: Head, heads: list[Head], *, colour: bool, infrared: bool) -> Crop:
    others = [other for other in heads if other is not head]
    return cube_crop(frame, head, colour=colour, infrared=infrared, others=others)
