"""A real `transom serve` that a test can kill, freeze and start again, with its gallery open beside it."""

import os
import signal
from contextlib import contextmanager

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.daemons import eventually, free_port
from tests.faults.cameras import faces, recording
from transom.processes import PATIENCE_S, ServerProcess
from transom_protocol.keys import KeyPair
from transom_server.operations.actor import Actor
from transom_server.operations.cameras import pair_camera
from transom_server.operations.looks import add_first_look
from transom_server.operations.tokens import create_token
from transom_server.recognition.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.storage.consent import Consent
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import NewLook
from transom_server.storage.tokens import Role
from transom_server.storage.visits import VisitFilter


class Site:
    """`patch` is Python that the server runs first, for faults that cannot be aimed from outside."""

    def __init__(self, folder, database_url=None, patch=""):
        self.folder, self.data, self._port = folder, folder / "data", free_port()
        self.gallery = Gallery.open(self.data, database_url)
        self._token = create_token(Actor(self.gallery), folder.name, Role.ADMIN)[1]
        self._earlier_events = []
        (folder / "sitecustomize.py").write_text(patch)
        self.environment = {
            "PYTHONPATH": str(folder),
            "PYTHONFAULTHANDLER": "1",
            "TRANSOM_SERVER_WORKERS": "2",
        }
        if database_url:
            self.environment["TRANSOM_SERVER_DATABASE_URL"] = database_url

    def __enter__(self):
        self._start()
        return self

    def __exit__(self, *_):
        self.server.stop()
        self.gallery.close()

    def restart(self):
        """As its supervisor would, once it has died. Returns the exit code."""
        code = self.server.wait()
        self._earlier_events += self.server.results
        self._start()
        return code

    def _start(self):
        listen = f"--listen=127.0.0.1:{self._port}"
        self.server = ServerProcess(self.data, listen, environment=self.environment).__enter__()
        self.contact = self.server.contact
        assert not [line for line in self.server.log if "Error in sitecustomize" in line], self.server.log

    def pair(self, camera):
        keys = KeyPair.generate()
        pair_camera(Actor(self.gallery), camera, keys.public.hex())
        return keys

    def enrol(self, person):
        look = NewLook.of(faces(person), method_named(DEFAULT_METHOD).experts)
        enrolled = add_first_look(Actor(self.gallery), person, Consent.given("simulated"), look)
        eventually(lambda: self.metric("people") == len(self.gallery.people.all()))
        return enrolled

    def api(self, method, path, **request):
        headers, url = {"Authorization": f"Bearer {self._token}"}, f"{self.server.api_url}{path}"
        return httpx.request(method, url, headers=headers, timeout=PATIENCE_S, **DIRECT, **request)

    def upload(self, name, person, folder):
        files = {"files": ("frames.mcap", recording(person, folder).read_bytes())}
        return self.api("POST", "/api/people", data={"name": name, "consent": "simulated"}, files=files)

    def metric(self, name, **labels):
        for family in text_string_to_metric_families(
            httpx.get(self.server.metrics_url, timeout=PATIENCE_S, **DIRECT).text
        ):
            for sample in family.samples:
                if (sample.name, sample.labels) == (f"transom_{name}", labels):
                    return sample.value
        return 0

    def judged(self, camera):
        return self.metric("stage_seconds_count", camera=camera, stage="evidence")

    def events(self, camera, count=0):
        """Those printed for the camera, once there are that many."""

        def printed():
            return [each for each in self._earlier_events + self.server.results if each["camera"] == camera]

        eventually(lambda: len(printed()) >= count)
        return printed()

    def outcomes(self, camera, count=0):
        """The name, or else the kind of outcome."""
        return [event["person"] or event["outcome"] for event in self.events(camera, count)]

    def stored_all_printed(self, camera):
        stored = [visit.event.id for visit in self.gallery.visits.page(VisitFilter(camera))]
        return stored[::-1] == [event["id"] for event in self.events(camera)]


DIRECT = {"trust_env": False, "verify": False}
"""Plain HTTP on loopback: no proxy, and no authorities' certificates to load for each request."""


@contextmanager
def frozen(process):
    os.kill(process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(process.pid, signal.SIGCONT)
