from contextlib import ExitStack

import pytest

from tests.galleries import add
from transom_server.integrations import courier
from transom_server.integrations.announcer import Announcer
from transom_server.integrations.settings import IntegrationSettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.housekeeping import PrivacySettings


@pytest.fixture
def gallery(tmp_path):
    with Gallery.open(tmp_path / "data") as opened:
        opened.cameras.pair("front", "key")
        yield opened


@pytest.fixture
def ada(gallery):
    person = add(gallery, "Ada +/# {{ 李 }}")
    gallery.cameras.allow("front", [person.id])
    return person


@pytest.fixture
def announce(gallery, monkeypatch):
    """Start an announcer with these settings. Events stay fresh for longer than any test takes."""
    monkeypatch.setattr(courier, "POLL_S", 0.05)
    with ExitStack() as stack:

        def start(online=("front",), gallery=gallery, **settings):
            settings = IntegrationSettings(**{"fresh_s": 300, **settings})
            announcer = Announcer(gallery, settings, PrivacySettings(), lambda: set(online))
            announcer.start()
            stack.callback(announcer.stop)
            return announcer

        yield start
