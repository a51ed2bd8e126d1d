"""Asks the server that runs on a data folder, for the commands that need its cameras."""

import secrets
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import httpx
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from transom.host.pairing import Running, running_server
from transom_protocol.errors import InputError, UsageError
from transom_server.storage.gallery import Gallery
from transom_server.storage.tokens import Role

PATIENCE_S = 120
CAMERA_GAUGE = "transom_camera_"


class Call(Protocol):
    def __call__(self, method: str, path: str, body: object = None) -> Any:
        """The answer's JSON. A refusal raises InputError."""


@contextmanager
def local_api(gallery: Gallery) -> Iterator[Call]:
    """Whoever can write to the gallery can make a token, so one is made for the while and then revoked."""
    running, name = _running(gallery.folder), f"command line {secrets.token_hex(3)}"
    headers = {"Authorization": f"Bearer {gallery.tokens.create(name, Role.ADMIN)}"}

    def call(method: str, path: str, body: object = None) -> Any:
        response = client.request(method, f"{running.api_url}/api/{path}", json=body)
        if response.is_error:
            raise InputError(response.json()["detail"])
        return response.json() if response.content else None

    try:
        with httpx.Client(
            headers=headers, verify=_trust(running), trust_env=False, timeout=PATIENCE_S
        ) as client:
            yield call
    except (httpx.HTTPError, OSError) as error:
        raise InputError(f"the server at {running.api_url} does not answer: {error}") from error
    finally:
        gallery.tokens.revoke(name)


def camera_gauges(data: Path) -> dict[str, dict[str, float]]:
    """Each paired camera's health."""
    gauges: dict[str, dict[str, float]] = {}
    for sample in _metrics(data):
        if sample.name.startswith(CAMERA_GAUGE):
            gauges.setdefault(sample.labels["camera"], {})[sample.name.removeprefix(CAMERA_GAUGE)] = (
                sample.value
            )
    return gauges


def destination_gauges(data: Path) -> dict[str, dict[str, float]]:
    """How delivery to the broker and to each webhook is going."""
    gauges: dict[str, dict[str, float]] = {}
    for sample in _metrics(data):
        if "destination" in sample.labels:
            destination = "{destination} at {host}".format_map(sample.labels)
            gauges.setdefault(destination, {})[sample.name.removeprefix("transom_")] = sample.value
    return gauges


def _metrics(data: Path) -> list[Sample]:
    """They take no token."""
    url = f"http://{_running(data).metrics}/metrics"
    try:
        text = httpx.get(url, trust_env=False).raise_for_status().text
    except httpx.HTTPError as error:
        raise InputError(f"the server at {url} does not answer: {error}") from error
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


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
