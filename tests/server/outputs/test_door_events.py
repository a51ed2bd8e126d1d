from datetime import timedelta
from math import inf

import pytest

from tests.galleries import library, undelivered
from tests.receivers import SECRET
from transom_protocol.clock import steady_s
from transom_protocol.door.state import DoorEventKind
from transom_server.operations.actor import Actor
from transom_server.operations.housekeeping import keep_house
from transom_server.settings import PrivacySettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now


@pytest.fixture
def gallery(tmp_path, database_url):
    with Gallery.open(tmp_path / "data", database_url) as opened:
        library(opened).cameras.pair("front", "01" * 32)
        yield opened


def test_a_door_event_is_logged_and_queued_once_and_kept_as_visits_are(announce, gallery, sqlite, tmp_path):
    outputs = announce(started=False, webhooks=[{"url": "http://127.0.0.1:1/", "secret": SECRET}])
    for _ in range(2):
        outputs.record_door_event("old", "front", DoorEventKind.TAMPER, now() - timedelta(days=2), -inf)
        outputs.record_door_event("new", "front", DoorEventKind.OPENED, now(), steady_s())
    library(gallery).cameras.rename("front", "hall")
    new, old = gallery.door_events.page()
    assert [(one.id, one.camera, one.door, one.late) for one in (new, old)] == [
        ("new", "hall", "hall", False),
        ("old", "hall", "hall", True),
    ]
    for only in ({"kind": DoorEventKind.TAMPER}, {"alert": True}, {"before": "new"}):
        assert gallery.door_events.page(**only) == [old]
    ((destination, waiting),) = undelivered(gallery).items()
    assert (waiting, gallery.outbox.claim(destination, timedelta(minutes=1)).event.kind) == (2, "tamper")

    library(gallery).back_up(tmp_path / "backup")
    library(sqlite).restore(tmp_path / "backup")
    assert sqlite.door_events.page() == [new, old]
    keep_house(Actor(gallery), PrivacySettings(visit_days=1))
    assert gallery.door_events.page() == [new]
