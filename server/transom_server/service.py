"""The running server: its parts, their threads, and the order in which they start and stop."""

import logging
import secrets
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Self

import cv2
import zmq
from threadpoolctl import threadpool_limits

from transom_protocol.crop import Crop
from transom_protocol.keys import Address, Contact, KeyPair
from transom_protocol.limits import QUIET_AFTER_S
from transom_protocol.log_once import LogOnce
from transom_server.cores import usable_cores
from transom_server.events.event import Freshness, VisitEvent
from transom_server.events.feed import Feed
from transom_server.ingest.cameras import CameraGauges, ConnectedCameras
from transom_server.ingest.connections import CappedListener, raise_descriptor_limit
from transom_server.ingest.job_queue import JobQueue
from transom_server.ingest.listener import Authenticator, Listener
from transom_server.ingest.overload import CHECK_EVERY_S, Overload
from transom_server.ingest.refusal_log import RefusalLog
from transom_server.ingest.track_router import TrackRouter
from transom_server.metrics import Metrics, serving_metrics
from transom_server.operations.actor import Actor
from transom_server.operations.badge_watch import BadgeWatch
from transom_server.operations.broker_commands import obey_broker
from transom_server.operations.housekeeping import HOUSEKEEPING_EVERY_S, keep_house
from transom_server.outputs.outputs import Outputs
from transom_server.pipeline.agent_reports import AgentReports
from transom_server.pipeline.conclusion import conclude
from transom_server.pipeline.door_control import StateWatch, take_commands
from transom_server.pipeline.judging import Pipeline
from transom_server.pipeline.locked_doors import LockedDoors
from transom_server.pipeline.policy_copies import PolicyCopies
from transom_server.pipeline.recorder import VisitRecorder
from transom_server.pipeline.reporting import Reporter
from transom_server.pipeline.stranger_rates import STORE_EVERY_S, StrangerRates
from transom_server.pipeline.tailgating import TailgatingWatch
from transom_server.pipeline.visit_steps import warm_up
from transom_server.pipeline.worker_process import Setup, versions_of
from transom_server.pipeline.workers import Workers
from transom_server.recognition.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.recognition.evidence.recogniser import DEFAULT_STRANGER_RATE, Recogniser
from transom_server.recognition.evidence.recogniser_cache import RecogniserCache
from transom_server.recognition.gate.face import Admission
from transom_server.recognition.pictures.weights import model_folder
from transom_server.settings import DEFAULT_METRICS_PORT, ServerSettings
from transom_server.storage.errors import StorageError
from transom_server.storage.gallery import Gallery
from transom_server.storage.rescue import Rescue

log = logging.getLogger(__name__)

POLL_EVERY_S = 0.2
DOORS_EVERY_S = 0.1
LAST_SEEN_EVERY_S = 60.0
MAX_METRICS_CONNECTIONS = 32
MOST_WORKERS = 8
"""By default. One server's connections and database cannot feed more."""


class Server:
    """Serves inside a `with`, and on leaving it gives every open visit its outcome.

    `cameras` tells how each camera is doing; `events` and `admissions` can be subscribed to at any time.
    Whoever acts on an event after a wait asks `freshness` whether it is late by then.
    """

    contact: Contact
    metrics_address: Address

    def __init__(
        self, gallery: Gallery, keys: KeyPair, settings: ServerSettings, sample_crops: Sequence[Crop]
    ) -> None:
        """`sample_crops` show any face, to warm up on."""
        self.gallery = gallery
        model = model_folder(gallery.folder, settings.colour_model)
        self.method = method_named(settings.method or DEFAULT_METHOD, model)
        self.cameras = ConnectedCameras(gallery)
        self.events: Feed[VisitEvent] = Feed()
        self.admissions: Feed[Admission] = Feed()
        self.metrics = Metrics()
        self.refusal_log = RefusalLog(self.metrics)
        self.overload = Overload()
        self.freshness = Freshness(settings.integrations.fresh_s)
        self._keys, self.settings, self._sample_crops = keys, settings, sample_crops
        self.health_token = secrets.token_urlsafe()
        """Opens the API's health route alone, and needs no database."""
        integrations, keep = settings.integrations, settings.privacy.keeps_visits
        rate = settings.stranger_rate or DEFAULT_STRANGER_RATE
        self._recognisers = RecogniserCache(gallery, self.method, rate)
        workers = settings.workers or min(usable_cores(), MOST_WORKERS)
        setup = Setup(self.method.name, model, rate, sample_crops, versions_of(self.method))
        self._workers = Workers(workers, setup)
        self.stranger_rates = StrangerRates(gallery, self.cameras, self._recognisers)
        self._tailgating = TailgatingWatch(integrations.tailgating)
        self.outputs = Outputs(
            gallery,
            integrations,
            self.cameras.connected,
            self.freshness,
            self.metrics,
            lambda camera: self.cameras.status(camera).health,
            partial(obey_broker, gallery),
            keeps_log=keep,
        )
        self.door_states = StateWatch(gallery, self.cameras)
        record = partial(conclude, gallery, self._tailgating, self.outputs, keep=keep)
        self._recorder = VisitRecorder(record, self.events, self.metrics, self.freshness)
        self._job_queue = JobQueue()
        self._reporter = Reporter(
            self._recorder,
            self.cameras,
            self._tailgating,
            self.outputs.pictures,
            self._job_queue,
            self.refusal_log,
            self.metrics,
        )
        self.locked_doors = LockedDoors(
            gallery,
            self.cameras,
            self._reporter,
            self._job_queue,
            PolicyCopies(gallery, self.cameras),
            AgentReports(self.cameras, self._recorder, self.outputs.record_door_event),
            self.stranger_rates,
        )
        self._started = False
        self._stopping = threading.Event()
        self._crash: Exception | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:  # Whatever starts last stops first.
            self._start(stack)
            self._shutdown = stack.pop_all()
        self._started = True
        return self

    def __exit__(self, *_: object) -> None:
        self._shutdown.close()
        if self._crash:
            raise self._crash

    @property
    def is_ready(self) -> bool:
        return (
            self._started
            and self.gallery.database.is_in_place
            and self.cameras.is_current
            and not self._stopping.is_set()
        )

    def recogniser(self) -> Recogniser:
        """The one that the doors use, with every change so far."""
        self._recognisers.refresh()
        return self._recognisers.recogniser

    @property
    def public_contact(self) -> Contact:
        """For a camera on another host."""
        bound = self.contact.address
        host = socket.gethostname() if bound.host in ("0.0.0.0", "::") else bound.host
        return Contact(self.contact.key, Address(host, bound.port))

    def wait(self) -> None:
        """Until interrupted, or one of the server's threads has crashed."""
        self._stopping.wait()

    def _start(self, stack: ExitStack) -> None:
        job_queue, refusal_log, recorder = self._job_queue, self.refusal_log, self._recorder
        cameras, doors, metrics = self.cameras, self.locked_doors, self.metrics
        track_router = TrackRouter(
            job_queue, cameras, refusal_log, metrics, self.overload, self._can_store, doors.receive
        )
        pipeline = Pipeline(
            job_queue,
            self._recognisers,
            self.stranger_rates,
            cameras,
            doors,
            self._reporter,
            self.admissions,
            refusal_log,
            metrics,
            self.overload,
            self._workers,
        )
        address = Address.parse(self.settings.listen)

        raise_descriptor_limit()
        rescue = stack.enter_context(closing(Rescue(self.gallery.database)))
        self._repeat(stack, "gallery file", rescue.check, POLL_EVERY_S)
        self._repeat(stack, "withdrawals", self.gallery.withdrawals.complete_file, POLL_EVERY_S)
        self._serve_metrics(stack)
        warm_up(self.method, self._sample_crops)
        _keep_libraries_to_one_thread(stack)
        self._recognisers.refresh()
        self.cameras.refresh()
        self.stranger_rates.store()

        context = zmq.Context()
        stack.callback(context.destroy, linger=0)
        authenticator = Authenticator(context, self.cameras, refusal_log)
        listener = Listener(context, address, self._keys, track_router, self.cameras, refusal_log)
        self.contact = Contact(self._keys.public, listener.address)

        self._tailgating.check(camera.name for camera in self.gallery.cameras.all())
        if self.settings.integrations.mqtt:
            stack.enter_context(self.admissions.subscription(self.outputs.door_states.see))
        self.outputs.start()
        stack.callback(self.outputs.stop)
        self._spawn(stack, "recorder", recorder.run, recorder.close)
        stack.callback(self._workers.close)
        for worker in self._workers.numbers:
            self._spawn(stack, "worker", partial(pipeline.work, worker), job_queue.close)
        if not self.method.ranker:  # Those are slow to fit, and a process would keep its doors waiting.
            self._repeat(stack, "processes", pipeline.keep_processes, POLL_EVERY_S)
        self._repeat(stack, "overload", self.overload.check, CHECK_EVERY_S)
        self._spawn(stack, "replays", pipeline.prepare_replays, job_queue.close)
        self._spawn(stack, "badges", partial(doors.run, self._stopping), self._stopping.set)
        self._repeat(stack, "cameras", self.cameras.refresh, POLL_EVERY_S)
        self._repeat(stack, "policies", doors.copies.refresh, POLL_EVERY_S)
        stack.callback(self._forget_door_states)
        self._repeat(stack, "door states", self.door_states.refresh, DOORS_EVERY_S)
        self._repeat(
            stack, "commands", partial(take_commands, self.gallery, cameras, doors.unlock), DOORS_EVERY_S
        )
        self._repeat(stack, "last seen", self._store_last_seen, LAST_SEEN_EVERY_S)
        stack.callback(self._store_last_seen)
        self._repeat(stack, "people", self._recognisers.refresh, POLL_EVERY_S)
        self._watch_badges(stack)
        self._repeat(stack, "stranger rates", self.stranger_rates.store, STORE_EVERY_S)
        self._repeat(stack, "pictures", self.outputs.pictures.expire, POLL_EVERY_S)
        chores = partial(keep_house, Actor(self.gallery), self.settings.privacy)
        self._repeat(stack, "housekeeping", chores, HOUSEKEEPING_EVERY_S)
        self._spawn(stack, "authenticator", partial(authenticator.run, self._stopping), self._stopping.set)
        self._spawn(stack, "listener", partial(listener.run, self._stopping), self._stopping.set)

    def _watch_badges(self, stack: ExitStack) -> None:
        def recogniser(camera: str) -> Recogniser:
            self._recognisers.refresh()
            return self.stranger_rates.recogniser(camera)

        watch = BadgeWatch(Actor(self.gallery), recogniser)
        stack.enter_context(self.admissions.subscription(watch.see, watch.wants_faces))
        stack.enter_context(self.events.subscription(watch.note))
        self._repeat(stack, "badge visits", watch.work, POLL_EVERY_S)

    def _store_last_seen(self) -> None:
        """So that it outlasts a restart. It is not worth a wait for a database that is away."""
        statuses = self.cameras.statuses() if self._can_store() else []
        if seen := [
            (one.camera, one.last_seen_at, one.health.version)
            for one in statuses
            if one.last_seen_at and one.health
        ]:
            with suppress(StorageError):
                self.gallery.cameras.note_seen(seen)

    def _forget_door_states(self) -> None:
        if self._can_store():
            with suppress(StorageError):
                self.door_states.refresh(is_stopping=True)

    def _can_store(self) -> bool:
        return max(self.cameras.unrefreshed_s, self._recorder.stalled_s) < QUIET_AFTER_S

    def _serve_metrics(self, stack: ExitStack) -> None:
        self.metrics.registry.register(CameraGauges(self.cameras))
        self.metrics.registry.register(self.stranger_rates)
        self.metrics.registry.register(self.door_states)
        self.metrics.people.set_function(lambda: self._recognisers.people)
        self.metrics.overloaded.set_function(lambda: self.overload.is_overloaded)
        self.metrics.worker_processes.set_function(lambda: self._workers.ready_processes)
        self.metrics.gallery_current.set_function(lambda: self.cameras.is_current)
        address = Address.parse(self.settings.metrics, DEFAULT_METRICS_PORT)
        listener = CappedListener(address, "metrics", MAX_METRICS_CONNECTIONS, self.refusal_log.shed)
        port = stack.enter_context(serving_metrics(listener, self.metrics.registry))
        self.metrics_address = Address(address.host, port)

    def _spawn(self, stack: ExitStack, name: str, run: Callable[[], None], stop: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                run()
            except Exception as crash:  # noqa: BLE001 - half a server must exit, for its supervisor to restart it
                self._crash = self._crash or crash  # Later ones may only follow from the first.
                self._stopping.set()

        thread = threading.Thread(target=guarded, name=name, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop)

    def _repeat(self, stack: ExitStack, name: str, chore: Callable[[], object], every_s: float) -> None:
        def run() -> None:
            outage = LogOnce(log)
            while not self._stopping.is_set():
                try:
                    chore()
                    outage.end()
                except (StorageError, OSError) as error:  # Out of disk space or descriptors, for now.
                    outage.warning(name, "%s: %s; trying again", name, error)
                self._stopping.wait(every_s)

        self._spawn(stack, name, run, self._stopping.set)


def _keep_libraries_to_one_thread(stack: ExitStack) -> None:
    """The workers fill the cores already. OpenCV has a pool of its own, which threadpoolctl does not see."""
    stack.enter_context(threadpool_limits(1))
    stack.callback(cv2.setNumThreads, cv2.getNumThreads())
    cv2.setNumThreads(1)
