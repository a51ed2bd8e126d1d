"""Things to put in a gallery, for tests that need no real face."""

import subprocess
from collections import Counter
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from sqlalchemy import func, insert, select, update

from transom.site import Site
from transom_protocol.camera import Intrinsics
from transom_protocol.crop import Crop
from transom_protocol.pose import HeadPose
from transom_server.operations.actor import Actor
from transom_server.operations.looks import add_first_look
from transom_server.pipeline.conclusion import conclude
from transom_server.pipeline.decided_visit import DecidedVisit
from transom_server.pipeline.tailgating import TailgatingWatch
from transom_server.recognition.evidence.decision import Candidate, Decision, Outcome, Step
from transom_server.settings import ServerSettings, TailgatingSettings
from transom_server.storage import schema
from transom_server.storage.consent import Consent
from transom_server.storage.gallery import FILE, Gallery
from transom_server.storage.looks import NewLook, edition_of
from transom_server.storage.outbox import enqueue
from transom_server.storage.schema import now

STRANGER = Decision(Outcome.UNKNOWN, reason="no_match", faces=4)


class MeanDepth:
    """An expert that counts its work."""

    def __init__(self, name="mean", version="1"):
        self.name, self.version, self.described = name, version, 0

    def describe(self, face):
        self.described += 1
        return np.array([[face.crop.depth_mm.mean(), float(self.version)]], np.float32)

    def pool(self, templates):
        return np.concatenate(templates)


MEAN = edition_of(MeanDepth())


def noise_crop(seed, side=24):
    depth_mm = np.random.default_rng(seed).integers(800, 1000, (side, side), np.uint16)
    return Crop(depth_mm, Intrinsics(500, 500, 12, 12), HeadPose((0, 0, 800)), 1.0)


def noise_look(seed=0, name="default", side=24):
    template = np.random.default_rng(seed).random((2, 16), np.float32)
    return NewLook(name, [noise_crop(seed, side)], {MEAN: template})


def empty_gallery(folder):
    """On SQLite. A copy of a new one, since the migrations take longer than most tests do."""
    folder.mkdir(0o700)
    (folder / FILE).touch(0o600)
    (folder / FILE).write_bytes(_new_gallery_file())
    return Gallery.open(folder)


@cache
def _new_gallery_file():
    with TemporaryDirectory() as folder:
        Gallery.open(Path(folder)).close()
        return Path(folder, FILE).read_bytes()


def library(gallery):
    return Site(gallery, ServerSettings())


def door_id(gallery, name):
    return gallery.doors.named(name).id


def listed(gallery, door):
    """The ids of those whose own rule always holds."""
    return {rule.id for rule in gallery.rules.at(door.id) if rule.kind == "person" and not rule.hours}


def add(gallery, name, seed=0, days=365):
    return add_first_look(
        Actor(gallery), name, Consent.given("form 7", now() + timedelta(days=days)), noise_look(seed)
    )


def let_expire(gallery, person):
    with gallery.database.writing() as connection:
        whom = schema.people.c.id == person.id
        connection.execute(update(schema.people).where(whom), {"expires_at": now() - timedelta(seconds=1)})


def let_servers_run(gallery, time, until=None):
    """As if they had run for that long and the host's clock now said `until`."""
    with gallery.database.writing() as connection:
        readings = schema.clock_readings.c
        running_s = connection.scalar(select(func.max(readings.running_s))) + time.total_seconds()
        connection.execute(
            insert(schema.clock_readings),
            {"running_s": running_s, "offset_s": (until or now()).timestamp() - running_s},
        )


def recognised(person):
    trail = (Step(0.0, {"shape": 4.0}), Step(0.1, {"shape": 9.5}))
    return Decision(Outcome.RECOGNIZED, person.id, None, (Candidate(person.id, 9.5),), 7.0, 2, trail)


def decided(decision, camera="front", ago=timedelta(0), replayed=False):
    return DecidedVisit(camera, decision, now() - ago, now() - ago, replayed, camera_first_name=camera)


def record(gallery, decided, keep=True, destinations=(), reserved_for=timedelta(0)):
    """The event is queued for the destinations, and no one delivers it."""
    queue = partial(enqueue, destinations=destinations, reserved_for=reserved_for)
    outputs = SimpleNamespace(enqueue=queue, deliver=lambda _: None)
    return conclude(gallery, TailgatingWatch(TailgatingSettings()), outputs, decided, keep=keep)


def visit(gallery, decision, camera="front", ago=timedelta(0), **options):
    return record(gallery, decided(decision, camera, ago), **options)


def undelivered(gallery):
    """How many events each destination has yet to take."""
    with gallery.database.reading() as connection:
        return Counter(connection.scalars(select(schema.outbox.c.destination)))


def all_bytes(folder):
    """Read by another process, since closing a file drops this one's locks on it."""
    return subprocess.check_output(["cat", *(path for path in folder.rglob("*") if path.is_file())])
