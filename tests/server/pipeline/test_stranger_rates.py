"""A camera's own measure of its stranger rate, from a visit to the threshold, the API and the metrics."""

import gc
import weakref

import numpy as np
import pytest
from prometheus_client import generate_latest

from tests.daemons import eventually
from tests.galleries import library
from tests.recorded import enrolment_frames, walk_frames
from tests.served import serving, unstarted
from transom_lab.demo_recordings import ENROLLED
from transom_lab.simulator.door import NOBODY, SimulatedAgent
from transom_protocol.keys import KeyPair
from transom_server.operations.actor import Actor
from transom_server.operations.cameras import pair_camera
from transom_server.recognition.evidence.stranger_scores import threshold
from transom_server.storage.errors import StorageError
from transom_server.storage.gallery import Gallery


def note_high_scores(served, camera):
    for scores in np.random.default_rng(0).normal(5, 4, (20, 7)):
        served.server.stranger_rates.note(camera, scores)
    served.server.stranger_rates.store()


def test_only_the_camera_that_measured_high_scores_is_stricter_and_stays_so_after_a_restart(tmp_path):
    with serving(tmp_path) as served:
        library(served.gallery).enroll("Ada", enrolment_frames(ENROLLED[0]), consent="form 7")
        for name in ("front", "back"):
            served.pair(name)
        served.server.cameras.refresh()
        note_high_scores(served, "front")
        library(served.gallery).tokens.revoke("admin")
    with serving(tmp_path) as served:
        front, back = (served.server.stranger_rates.recogniser(name).threshold for name in ("front", "back"))
        assert back == threshold(1, 1e-3) < front - 3
        shown = {camera["name"]: camera["strangers"] for camera in served.admin.get("/api/cameras").json()}
        assert (shown["back"]["rate"], shown["back"]["raised_nats"]) == (None, 0)
        assert (shown["front"]["rate"], shown["front"]["raised_nats"]) == pytest.approx((1e-3, front - back))
        assert "about 1 in 1,000, from 116 comparisons in 20 visits" in shown["front"]["summary"]
        metrics = generate_latest(served.server.metrics.registry).decode()
        assert 'transom_camera_stranger_rate{camera="front"} 0.00' in metrics
        assert 'transom_camera_stranger_rate{camera="back"}' not in metrics


def test_an_idle_camera_does_not_keep_an_erased_persons_templates_in_memory(tmp_path):
    with Gallery.open(tmp_path) as gallery:
        library(gallery).enroll("Ada", enrolment_frames(ENROLLED[0]), consent="form 7")
        pair_camera(Actor(gallery), "front", KeyPair.generate().public.hex())
        server = unstarted(gallery)
        server.recogniser()
        server.stranger_rates.store()
        look = weakref.ref(server.stranger_rates.recogniser("front").enrolled[0])
        library(gallery).forget("Ada")
        server.recogniser()
        server.stranger_rates.store()
        gc.collect()
        assert look() is None


def test_scores_outlast_a_failure_of_the_database(tmp_path, monkeypatch):
    with Gallery.open(tmp_path) as gallery:
        pair_camera(Actor(gallery), "front", KeyPair.generate().public.hex())
        rates = unstarted(gallery).stranger_rates
        rates.note("front", np.zeros(7))
        with monkeypatch.context() as patch:
            patch.setattr(gallery.database, "_inode", -1)
            with pytest.raises(StorageError):
                rates.store()
        rates.store()
        assert rates.of("front").comparisons == 7


def test_a_recognised_visit_counts_once_as_a_stranger_to_each_of_the_others(tmp_path):
    with serving(tmp_path) as served:
        for name in ENROLLED:
            library(served.gallery).enroll(name, enrolment_frames(name), consent="form 7")
        server, keys, events = served.server, KeyPair.generate(), []
        pair_camera(Actor(served.gallery), "front", keys.public.hex())
        server.cameras.refresh()
        server.recogniser()
        with server.events.subscription(events.append), SimulatedAgent(server.contact, keys, fps=10) as door:
            for name in ("stranger", "sim-a"):
                events.clear()
                door.in_view = walk_frames(name)[-4:]
                eventually(lambda name=name: any((event.person or "stranger") == name for event in events))
            door.in_view = NOBODY
            eventually(lambda: server.stranger_rates.of("front").comparisons)
        assert server.stranger_rates.of("front").comparisons == len(ENROLLED) - 1
