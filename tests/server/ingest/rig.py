"""The server's side of the link on real sockets, up to the backlog, where the test takes over."""

import threading
from contextlib import ExitStack, closing, contextmanager

import zmq

from transom_agent.link.connection import Connection
from transom_protocol.keys import Address, Contact, KeyPair
from transom_protocol.messages import Health, Mode, Sighting
from transom_server.ingest.cameras import CameraGauges, ConnectedCameras
from transom_server.ingest.job_queue import JobQueue
from transom_server.ingest.listener import Authenticator, Listener
from transom_server.ingest.overload import Overload
from transom_server.ingest.refusal_log import RefusalLog
from transom_server.ingest.track_router import TrackRouter
from transom_server.metrics import Metrics
from transom_server.operations.actor import Actor
from transom_server.operations.cameras import pair_camera

HEALTH = Health("1.0", 30.0, 0.8)


def sighting(track=1, mode=Mode.LIVE):
    return Sighting(track, mode, 0.0, b"")


def one_by_one(job_queue, worker=0):
    return (job for (job,) in job_queue.batches(worker))


@contextmanager
def bare_socket(server, keys, routing_id=None):
    """For sending what a real agent never would."""
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.curve_secretkey, socket.curve_publickey = keys.secret, keys.public
        socket.curve_serverkey, socket.routing_id = server.key, routing_id or keys.public.hex().encode()
        socket.linger, socket.rcvtimeo, socket.sndtimeo, socket.sndhwm = 0, 60_000, 60_000, 16
        socket.connect(f"tcp://{server.address}")
        yield socket


class Rig:
    def __init__(self, gallery):
        self.gallery, self.keys = gallery, KeyPair.generate()
        self.cameras, self.job_queue = ConnectedCameras(gallery), JobQueue()
        self.cameras.refresh()
        self.metrics = Metrics()
        self.metrics.registry.register(CameraGauges(self.cameras))
        self.refusal_log = RefusalLog(self.metrics)
        self.overload = Overload()
        parts = self.job_queue, self.cameras, self.refusal_log, self.metrics, self.overload
        self.track_router = TrackRouter(*parts, lambda: True, lambda *_: None)

    @contextmanager
    def listening(self, port=0):
        stopping = threading.Event()
        with ExitStack() as stack:
            context = zmq.Context()
            stack.callback(context.destroy, linger=0)
            authenticator = Authenticator(context, self.cameras, self.refusal_log)
            address = Address("127.0.0.1", port)
            listener = Listener(
                context, address, self.keys, self.track_router, self.cameras, self.refusal_log
            )
            self.contact = Contact(self.keys.public, listener.address)
            for part in (authenticator, listener):
                thread = threading.Thread(target=part.run, args=(stopping,))
                thread.start()
                stack.callback(thread.join)
            stack.callback(stopping.set)
            yield self

    def pair(self, name):
        keys = KeyPair.generate()
        pair_camera(Actor(self.gallery), name, keys.public.hex())
        return keys

    def connect(self, keys):
        return closing(Connection(self.contact, keys))

    def metric(self, name, **labels):
        return self.metrics.registry.get_sample_value(f"transom_{name}", labels)
