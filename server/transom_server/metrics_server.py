"""Serves the metrics to Prometheus."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from prometheus_client import CollectorRegistry, make_wsgi_app

from transom_protocol.keys import Address
from transom_server.connections import CappedListener
from transom_server.ingest.complaints import Complaints

MAX_CONNECTIONS = 32


@contextmanager
def serving_metrics(
    address: Address, registry: CollectorRegistry, complaints: Complaints
) -> Iterator[Address]:
    """Gives the address bound."""
    on_shed = partial(complaints.refuse_connection, "too_many")
    with _Server(CappedListener(address, "metrics", MAX_CONNECTIONS, on_shed)) as http:
        http.set_app(make_wsgi_app(registry))
        threading.Thread(target=http.serve_forever, name="metrics", daemon=True).start()
        try:
            yield Address(address.host, http.server_port)
        finally:
            http.shutdown()


class _Handler(WSGIRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


class _Server(ThreadingMixIn, WSGIServer):
    """On a socket that is bound already. Binding its own, it would also look its address up in the DNS."""

    daemon_threads = True

    def __init__(self, listener: CappedListener) -> None:
        self.server_name, self.server_port = listener.getsockname()[:2]
        super().__init__((self.server_name, self.server_port), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.setup_environ()

    def handle_error(self, *_: object) -> None:
        """Only a client that hangs up gets here: the handler reports a failure of the metrics themselves."""
