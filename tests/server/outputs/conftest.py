from contextlib import ExitStack
from functools import partial

import pytest

from tests.daemons import Mosquitto
from tests.galleries import add, door_id
from tests.server.outputs.home import listening
from transom_protocol.clock import steady_s
from transom_server.events.event import Freshness
from transom_server.metrics import Metrics
from transom_server.operations.actor import Actor
from transom_server.operations.broker_commands import obey_broker
from transom_server.operations.cameras import pair_camera
from transom_server.operations.doors import allow
from transom_server.outputs import delivery
from transom_server.outputs.outputs import Outputs
from transom_server.pipeline.conclusion import conclude
from transom_server.pipeline.tailgating import TailgatingWatch
from transom_server.settings import IntegrationSettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now


class CapturingOutputs(Outputs):
    """Does the pipeline's part too: it takes each visit to have been captured when it was decided."""

    def __init__(self, gallery, settings, *rest):
        super().__init__(gallery, settings, *rest)
        self._conclude = partial(conclude, gallery, TailgatingWatch(settings.tailgating), self, keep=True)

    def record(self, visit):
        self._freshness.start(visit.id, steady_s() - (now() - visit.decided_at).total_seconds())
        return self._conclude(visit)


@pytest.fixture
def gallery(tmp_path):
    with Gallery.open(tmp_path / "data") as opened:
        pair_camera(Actor(opened), "front", "key")
        yield opened


@pytest.fixture
def ada(gallery):
    person = add(gallery, "Ada +/# {{ 李 }}")
    allow(Actor(gallery), door_id(gallery, "front"), "person", [person.id])
    return person


@pytest.fixture
def announce(gallery, monkeypatch):
    """Start outputs with these settings. Events stay fresh for longer than any test takes."""
    monkeypatch.setattr(delivery, "POLL_S", 0.05)
    with ExitStack() as stack:

        def start(online=("front",), gallery=gallery, started=True, health=(), **settings):
            settings = IntegrationSettings(**{"fresh_s": 300, **settings})
            outputs = CapturingOutputs(
                gallery,
                settings,
                lambda: set(online),
                Freshness(settings.fresh_s),
                Metrics(),
                lambda camera: dict(health).get(camera),
                partial(obey_broker, gallery),
            )
            if started:
                outputs.start()
            stack.callback(outputs.stop)
            return outputs

        yield start


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def mqtt(broker):
    return {"host": "127.0.0.1", "port": broker.port}


@pytest.fixture
def home(broker):
    with listening(broker) as listener:
        yield listener
