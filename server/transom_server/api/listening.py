"""Serves the API and the console on a thread of their own."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address

import uvicorn

from transom_protocol.errors import UsageError
from transom_protocol.keys import Address
from transom_server.api.app import build_app
from transom_server.api.context import ApiContext, FaceReader, Library
from transom_server.ingest.connections import CappedListener
from transom_server.operations.sessions import EnrolmentSessions
from transom_server.service import Server
from transom_server.settings import DEFAULT_API_PORT

log = logging.getLogger(__name__)

LAST_REQUESTS_S = 5
MAX_CONNECTIONS = 128
"""Without a token, and as many again with one."""
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",  # An erasure cannot reach a browser's cache.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@contextmanager
def serving_api(server: Server, read_faces: FaceReader, library: Library) -> Iterator[Address]:
    """Enter this before the server, so that /healthz answers while it warms up. Gives the address bound."""
    sessions = EnrolmentSessions(server.gallery, server.cameras, server.admissions, server.recogniser)
    context = ApiContext(server, sessions, read_faces, library)
    address = Address.parse(server.settings.api, DEFAULT_API_PORT)
    with CappedListener(address, "the API", MAX_CONNECTIONS, server.refusal_log.shed) as listener:
        http = uvicorn.Server(_configured(context, listener))
        host, port = listener.getsockname()[:2]
        if not (ip_address(host).is_loopback or http.config.is_ssl):
            log.warning("tokens and faces cross the network in the clear: set tls_certificate and tls_key")
        thread = threading.Thread(target=http.run, args=([listener],), name="api", daemon=True)
        thread.start()
        try:
            yield Address(address.host, port)
        finally:
            context.closing.set()
            http.should_exit = True
            thread.join()


def _configured(context: ApiContext, listener: CappedListener) -> uvicorn.Config:
    settings = context.server.settings
    config = uvicorn.Config(
        build_app(context, listener),
        loop="asyncio",  # uvloop would accept connections without asking the listener.
        headers=list(HEADERS.items()),
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=LAST_REQUESTS_S,
        ssl_certfile=settings.tls_certificate,
        ssl_keyfile=settings.tls_key,
    )
    try:
        config.load()
    except OSError as error:
        files = f"{settings.tls_certificate} and {settings.tls_key}"
        raise UsageError(f"{files}: not a certificate and its key in PEM format: {error}") from error
    return config
