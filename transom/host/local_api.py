"""Asks the server that runs on a data folder, for the commands that need its cameras."""

import secrets
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from json import JSONDecodeError
from pathlib import Path
from typing import Any, Protocol

import httpx

from transom.host.pairing import Running, running_server
from transom_protocol.errors import InputError, TransomError, UsageError
from transom_server.operations.actor import Actor
from transom_server.operations.tokens import create_token, revoke_token
from transom_server.storage.errors import Forbidden
from transom_server.storage.gallery import Gallery
from transom_server.storage.tokens import Role

PATIENCE_S = 120
HEALTH_PATIENCE_S = 5
REFUSALS: dict[int, type[TransomError]] = {401: Forbidden, 403: Forbidden, 413: InputError}


class Call(Protocol):
    def __call__(self, method: str, path: str, body: object = None) -> Any:
        """The answer's JSON. A refusal raises InputError or Forbidden."""


@contextmanager
def local_api(gallery: Gallery) -> Iterator[Call]:
    """Whoever can write to the gallery can make a token, so one is made for the while and then revoked."""
    running, actor = _running(gallery.folder), Actor(gallery)
    token, secret = create_token(actor, f"command line {secrets.token_hex(3)}", Role.ADMIN)
    try:
        with _calling(running, secret, PATIENCE_S) as call:
            yield call
    finally:
        revoke_token(actor, token.id)


def calls_through(client: httpx.Client) -> Call:
    def call(method: str, path: str, body: object = None) -> Any:
        try:
            response = client.request(method, f"api/{path}", json=body)
            if not response.is_success:
                raise REFUSALS.get(response.status_code, InputError)(response.json()["detail"])
            return response.json() if response.content else None
        except (httpx.HTTPError, JSONDecodeError, LookupError) as error:
            raise InputError(f"the server at {client.base_url} does not answer: {error}") from error

    return call


def server_health(data: Path) -> dict[str, dict[str, dict[str, float]]]:
    """The gauges of `cameras` and of `destinations`. It writes nothing, and works without the database."""
    running = _running(data)
    with _calling(running, running.health_token, HEALTH_PATIENCE_S) as call:
        return dict(call("GET", "health"))


def is_serving(data: Path) -> bool:
    """A server that was killed leaves its addresses behind, so this asks it."""
    with suppress(TransomError):
        return bool(server_health(data))
    return False


@contextmanager
def _calling(running: Running, token: str, patience_s: float) -> Iterator[Call]:
    headers = {"Authorization": f"Bearer {token}"}
    try:
        trust = _trust(running)
    except OSError as error:
        raise InputError(f"the certificate of the server at {running.api_url}: {error}") from error
    with httpx.Client(
        base_url=running.api_url, headers=headers, verify=trust, trust_env=False, timeout=patience_s
    ) as client:
        yield calls_through(client)


def _running(data: Path) -> Running:
    if running := running_server(data):
        return running
    raise UsageError(f"no server is running on the data folder {data}; start `transom serve`")


def _trust(running: Running) -> ssl.SSLContext:
    """The server's own certificate and no other, whatever host it names: this is the loopback address."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if running.certificate:
        context.load_verify_locations(running.certificate)
    return context
