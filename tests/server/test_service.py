"""A whole server in this process, with a camera that sends ready-made crops."""

import signal
from contextlib import ExitStack, closing

import cv2
import pytest

from tests.daemons import eventually
from tests.galleries import noise_crop
from transom.demo.recordings import sample_crops
from transom_agent.link.connection import Connection
from transom_protocol.codec import encode_crop
from transom_protocol.keys import KeyPair
from transom_protocol.limits import SLOW_CROP_EVERY_S
from transom_protocol.messages import Mode, Receipt, Sighting, TrackClosed, TrackEnd, TrackStart, Verdict
from transom_server.ingest import cameras, job_queue
from transom_server.operations.actor import Actor
from transom_server.operations.cameras import pair_camera
from transom_server.operations.erasure import erase_person
from transom_server.operations.looks import add_first_look
from transom_server.pipeline import judging, visit_steps, worker_process, workers
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face
from transom_server.service import Server
from transom_server.settings import ServerSettings
from transom_server.storage.consent import Consent
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import NewLook

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@pytest.fixture(scope="module")
def crops():
    return sample_crops()


class Site:
    def __init__(self, stack, folder, crops):
        self.gallery, self.crops, self.events = stack.enter_context(Gallery.open(folder)), crops, []
        settings = ServerSettings(listen="127.0.0.1:0", metrics="127.0.0.1:0", workers=2)
        self.server = Server(self.gallery, KeyPair.generate(), settings, crops)
        stack.enter_context(self.server.events.subscription(self.events.append))
        self.running = stack.enter_context(ExitStack())
        self.running.enter_context(self.server)
        keys = KeyPair.generate()
        pair_camera(Actor(self.gallery), "door", keys.public.hex())
        self.camera = stack.enter_context(closing(Connection(self.server.contact, keys)))

    def enrol(self, name):
        look = NewLook.of([admit(crop) for crop in self.crops], self.server.method.experts)
        person = add_first_look(Actor(self.gallery), name, Consent.given("test"), look)
        eventually(lambda: self.server.metrics.registry.get_sample_value("transom_people"))
        return person

    def ask(self, message, answer):
        """The replies up to the awaited kind."""
        self.camera.send(message)
        replies = []
        eventually(lambda: replies.extend(self.camera.receive(0.1)) or answer in map(type, replies))
        return replies

    def show_face(self, track, mode=Mode.LIVE):
        sightings = (
            Sighting(track, mode, n / 10, encode_crop(crop)) for n, crop in enumerate(self.crops * 3)
        )
        return [reply for sighting in sightings for reply in self.ask(sighting, Receipt)]

    def visit(self, track, mode=Mode.LIVE):
        return self.show_face(track, mode) + self.ask(TrackEnd(track), TrackClosed)

    @property
    def outcomes(self):
        return [(event.outcome, event.person or event.reason) for event in self.events]


@pytest.fixture
def site(tmp_path, crops):
    with ExitStack() as stack:
        yield Site(stack, tmp_path, crops)


def test_a_name_comes_before_the_track_ends_once_and_then_the_camera_may_slow_down(site):
    site.enrol("Ada")
    receipts = site.show_face(1)
    assert (receipts[0].slow_down, receipts[-1].slow_down) == (False, True)
    eventually(lambda: site.events)
    with site.server.cameras.at_full_rate("door"):
        assert not site.show_face(1)[-1].slow_down
    site.ask(TrackEnd(1), TrackClosed)
    assert site.outcomes == [("recognized", "Ada")]


def test_a_server_that_is_behind_asks_for_fewer_crops_unless_the_camera_is_wanted_at_full_rate(
    site, monkeypatch
):
    monkeypatch.setattr(judging, "APART_PER_WAIT", 1e9)
    with site.server.cameras.at_full_rate("door"):
        assert {receipt.pace_s for receipt in site.show_face(1)} == {0}
    assert {receipt.pace_s for receipt in site.show_face(2)} == {SLOW_CROP_EVERY_S}
    assert site.show_face(3, Mode.LOSSLESS)[0].pace_s == 0


def test_a_visit_whose_crops_all_went_stale_in_the_queue_says_so(site, monkeypatch):
    monkeypatch.setattr(judging, "CROP_STALE_AFTER_S", 0)
    site.visit(1)
    assert site.outcomes == [("no_face", "overloaded")]


def test_only_a_replay_learns_the_name_and_its_event_says_replayed(site):
    site.enrol("Ada")
    assert Verdict not in map(type, site.visit(1))
    assert [reply.person for reply in site.visit(2, Mode.REPLAY) if isinstance(reply, Verdict)] == ["Ada"]
    assert [event.replayed for event in site.events] == [False, True]


def test_someone_erased_is_not_named_while_the_recogniser_is_still_being_rebuilt(site):
    ada = site.enrol("Ada")
    with site.gallery.looks._lock:  # Holds up the rebuild.
        erase_person(Actor(site.gallery), ada.id)
        assert site.visit(1)[-2].slow_down, "the old recogniser should have matched her"
    assert site.outcomes == [("unknown", "no_match")]


def test_a_server_out_of_touch_with_its_database_names_no_one(site, monkeypatch):
    site.enrol("Ada")
    site.visit(1)
    monkeypatch.setattr(cameras, "STALE_AFTER_S", 0)
    site.visit(2)
    assert site.outcomes == [("recognized", "Ada"), ("unknown", "gallery_unavailable")]
    assert not site.server.is_ready


def test_visits_open_at_shutdown_get_their_outcomes(site):
    site.camera.send(TrackStart(2, Mode.LOSSLESS))
    site.show_face(1, Mode.LOSSLESS)
    site.running.close()
    assert sorted(event.outcome for event in site.events) == ["no_face", "unknown"]
    assert len(site.gallery.visits.page()) == 2


def test_a_camera_that_floods_the_log_is_held_to_a_pace_and_a_lossless_replay_only_waits(
    site, monkeypatch, caplog
):
    monkeypatch.setattr(job_queue, "VISITS_IN_A_RUSH", 10)
    monkeypatch.setattr(job_queue, "VISIT_EVERY_S", 0.2)
    for track in range(20):
        site.camera.send(TrackStart(track, Mode.LOSSLESS))
        assert list(map(type, site.ask(TrackEnd(track), TrackClosed))) == [Verdict, TrackClosed]
    assert len(site.events) == 20
    assert (site.events[-1].decided_at - site.events[0].decided_at).total_seconds() > 1.5
    assert caplog.text.count("camera 'door' has more visits than any door") == 1


def test_a_watcher_sees_each_face_and_refusal_with_its_track(site):
    seen = []
    with site.server.admissions.subscription(seen.append):
        for track, crop in enumerate([site.crops[0], noise_crop(0)]):
            site.ask(Sighting(track, Mode.LIVE, 0, encode_crop(crop)), Receipt)
    assert [(each.camera, each.track, isinstance(each.admitted, Face)) for each in seen] == [
        ("door", 0, True),
        ("door", 1, False),
    ]


def test_a_face_comes_with_its_points_only_for_an_enrolment(site):
    seen, sighting = [], Sighting(1, Mode.LIVE, 0, encode_crop(site.crops[0]))
    with site.server.admissions.subscription(seen.append):
        site.ask(sighting, Receipt)
        with site.server.cameras.at_full_rate("door"):
            site.ask(sighting, Receipt)
    assert [len(each.admitted.points_mm) for each in seen] == [0, len(admit(site.crops[0]).points_mm)]


def test_neither_a_damaged_crop_nor_a_bug_stops_the_server(site, monkeypatch):
    site.enrol("Ada")
    refused, _ = site.ask(Sighting(1, Mode.LIVE, 0, b"damaged"), Receipt)
    assert refused.reason == "malformed"
    with monkeypatch.context() as patch:
        patch.setattr(visit_steps, "admit", lambda _: 1 / 0)
        assert site.show_face(1)[0].reason == "server_error"
    site.visit(1)
    assert site.outcomes == [("recognized", "Ada")]


def test_worker_processes_follow_the_gallery_survive_a_death_and_end_with_the_server(
    site, monkeypatch, caplog
):
    def processes():
        return site.server._workers._processes.copy().values()

    def are_ready():
        return site.server.metrics.registry.get_sample_value("transom_worker_processes") == 2

    monkeypatch.setattr(workers, "PROCESSES_FROM_CAMERAS", 1)
    eventually(are_ready)
    with monkeypatch.context() as patch:
        patch.setattr(visit_steps, "admit", None)  # So that no thread of the server could do this work.
        site.visit(1)
        ada = site.enrol("Ada")
        damaged = encode_crop(site.crops[0]).replace(ZSTD_MAGIC, b"spam")
        assert site.ask(Sighting(2, Mode.LIVE, 0, damaged), Receipt)[0].reason == "malformed"
        site.visit(2)
        erase_person(Actor(site.gallery), ada.id)
        eventually(lambda: not any(process._looks for process in processes()))
        site.visit(3)
        site.enrol("Bo")
        site.ask(Sighting(4, Mode.LIVE, 0, encode_crop(site.crops[0])), Receipt)

    monkeypatch.setattr(workers, "START_EVERY_S", 0)
    for process in processes():
        process._child.kill()
        process._child.wait()
    site.visit(4)
    eventually(lambda: caplog.text.count("a worker's process ended with the code -9") == 2 and are_ready())
    site.ask(Sighting(5, Mode.LIVE, 0, encode_crop(site.crops[0])), Receipt)
    last = [*processes()]
    site.running.close()
    unknown = ("unknown", "empty_gallery")
    assert site.outcomes == [
        unknown,
        ("recognized", "Ada"),
        unknown,
        ("recognized", "Bo"),
        ("unknown", "too_brief"),
    ]
    assert all(process.exit_code is not None for process in last)


def test_a_process_keeps_its_looks_through_an_outage_and_is_replaced_if_it_hangs(site, monkeypatch, caplog):
    monkeypatch.setattr(workers, "PROCESSES_FROM_CAMERAS", 1)
    site.enrol("Ada")
    eventually(lambda: site.server._workers.ready_processes == 2)
    processes = [*site.server._workers._processes.values()]
    with monkeypatch.context() as patch:
        patch.setattr(cameras, "STALE_AFTER_S", 0)
        site.visit(1)
        assert all(process._looks for process in processes)
    site.visit(2)
    for process in processes:
        process._child.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(worker_process, "PATIENCE_S", 0.1)
    assert (
        site.ask(Sighting(3, Mode.LIVE, 0, encode_crop(site.crops[0])), Receipt)[0].reason == "server_error"
    )
    eventually(lambda: "a worker's process ended with the code -9" in caplog.text)
    assert site.outcomes[:2] == [("unknown", "gallery_unavailable"), ("recognized", "Ada")]


def test_opencv_starts_no_threads_beside_the_workers(site):
    assert cv2.getNumThreads() == 1
