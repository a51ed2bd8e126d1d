"""Simulated people who stand in front of a camera for as long as a test needs."""

import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from itertools import count, islice

from tests.daemons import eventually
from tests.recorded import detector
from tests.server.ingest.rig import HEALTH
from transom.testing import RECORDINGS
from transom_agent.agent import Agent
from transom_agent.frame import Trouble
from transom_agent.link.connection import Connection
from transom_agent.settings import AgentSettings
from transom_agent.sources.files.recording import write_recording
from transom_agent.sources.paths import read_frames
from transom_protocol.codec import encode_crop
from transom_protocol.messages import Alive, Mode, Receipt, Sighting, TrackEnd

ADA, BO, STRANGER = "sim-a", "sim-b", "sim-c"
FRAMES = 5
PERIOD_S = 0.15
NO_ONE = Trouble("no one is there", "wait")
"""Ends the tracks at once, and costs no search."""

_tracks = count()


@cache
def frames(person):
    """The same frames enrol and visit, so that no test here depends on how good recognition is."""
    with closing(read_frames(RECORDINGS / f"enrol/{person}.mcap")) as recorded:
        return [replace(frame, time_s=n * PERIOD_S) for n, frame in enumerate(islice(recorded, FRAMES))]


@cache
def faces(person):
    return [face for frame in frames(person) for face in detector().faces(frame)]


def recording(person, folder):
    write_recording(path := folder / f"{person}.mcap", frames(person))
    return path


def long_stay(person, folder):
    """A folder that plays for minutes."""
    (parts := folder / f"stay of {person}").mkdir()
    part = recording(person, folder)
    for number in range(400):
        (parts / f"{number}.mcap").symlink_to(part)
    return parts


def send_visit(contact, keys, person, times_s=None):
    """One whole live visit from ready-made crops. Returns once they are judged."""
    track, times_s = next(_tracks), times_s or [n * PERIOD_S for n in range(2 * FRAMES)]
    with closing(Connection(contact, keys)) as connection:
        for face, time_s in zip(2 * faces(person), times_s, strict=False):
            connection.send(Sighting(track, Mode.LIVE, time_s, encode_crop(face.crop)))
            _await(Receipt, connection)
        connection.send(TrackEnd(track))
        connection.send(HEALTH)  # TrackClosed would wait for the database.
        _await(Alive, connection)


def _await(answer, connection):
    eventually(lambda: answer in map(type, list(connection.receive(1))))


class LiveCamera:
    """A real agent on a thread, with the test in place of its sensor."""

    def __init__(self, servers, keys):
        self.clock_s = 0.0
        self._agent = Agent(AgentSettings(), servers, keys, mode=Mode.LIVE, patient=True)
        self._showing, self._closing = None, False
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self):
        self._watching = self._thread.submit(self._watch)
        return self

    def __exit__(self, *_):
        self._closing = True
        self._thread.shutdown()
        self._watching.result()

    @contextmanager
    def showing(self, person):
        self._showing = frames(person)
        yield
        self._showing = None
        eventually(lambda: self._is_empty)

    def _watch(self):
        with self._agent:
            deque(self._agent.watch(self._readings()), maxlen=0)

    def _readings(self):
        for number in count():
            if self._closing:
                return
            showing = self._showing
            self._is_empty = not showing
            yield (
                replace(showing[number % FRAMES], time_s=self.clock_s + number * PERIOD_S)
                if showing
                else NO_ONE
            )
            time.sleep(PERIOD_S)
