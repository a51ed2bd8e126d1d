"""The keys and addresses in a data folder. No secret key ever leaves the folder in which it was made."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import msgspec

from transom.host import is_agent_only
from transom.host.settings import open_gallery
from transom_protocol.errors import UsageError
from transom_protocol.keys import Address, Contact, KeyPair

if TYPE_CHECKING:
    from transom_agent.settings import AgentSettings

log = logging.getLogger(__name__)

CAMERA_KEY_FILE = "camera.key"
SERVER_KEY_FILE = "server.key"
PAIRED_FILE = "paired.json"
RUNNING_FILE = "running.json"
LOCAL_CAMERA = "local"
LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}
"""How to reach, from its own host, a server that listens on every interface."""


class _Stored(msgspec.Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1


class _Key(_Stored, frozen=True):
    secret: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]


class _Paired(_Stored, frozen=True):
    servers: tuple[str, ...]


class Running(_Stored, frozen=True):
    """Where the server of this data folder listens, which matters most when it chose its own ports."""

    contact: str
    metrics: str
    api: str
    certificate: str | None
    """The file of the API's certificate, if it has TLS."""
    health_token: str = "none"
    """A server from before the health route wrote none."""

    @property
    def api_url(self) -> str:
        return f"{'https' if self.certificate else 'http'}://{self.api}"


Stored = TypeVar("Stored", bound=_Stored)


def camera_keys(data: Path) -> KeyPair:
    return _keys(data / CAMERA_KEY_FILE)


def server_keys(data: Path) -> KeyPair:
    return _keys(data / SERVER_KEY_FILE)


def remember_servers(data: Path, servers: Sequence[Contact]) -> None:
    _write(data / PAIRED_FILE, _Paired(tuple(map(str, servers))), replace=True)


def paired_servers(data: Path) -> list[Contact]:
    paired = _read(data / PAIRED_FILE, _Paired)
    return [Contact.parse(server) for server in paired.servers] if paired else []


def servers_for(data: Path, settings: "AgentSettings") -> list[Contact]:
    """Those in the settings, or else those paired with, or else the one running on this very folder."""
    if settings.servers:
        return [Contact.parse(server) for server in settings.servers]
    if paired := paired_servers(data):
        return paired
    if running := running_server(data):
        if not is_agent_only():  # That cannot open a gallery. Both ends will log how to pair it.
            _pair_locally(data)
        return [Contact.parse(running.contact)]
    raise UsageError(
        f"{data}: not paired with a server, and none is running on this data folder; "
        "run the `transom pair` command that `transom serve` prints"
    )


def running_server(data: Path) -> Running | None:
    """A server that was killed leaves its addresses behind."""
    return _read(data / RUNNING_FILE, Running)


@contextmanager
def advertised(
    data: Path, contact: Contact, metrics: Address, api: Address, certificate: Path | None, health_token: str
) -> Iterator[Running]:
    running = Running(
        str(Contact(contact.key, _from_here(contact.address))),
        str(_from_here(metrics)),
        str(_from_here(api)),
        str(certificate.absolute()) if certificate else None,
        health_token,
    )
    try:
        _write(data / RUNNING_FILE, running, replace=True)
    except UsageError as error:  # A full disk is no reason to keep paired cameras out.
        log.warning("%s", error)
    try:
        yield running
    finally:
        (data / RUNNING_FILE).unlink(missing_ok=True)


def _from_here(address: Address) -> Address:
    return Address(LOOPBACK_FOR.get(address.host, address.host), address.port)


def _pair_locally(data: Path) -> None:
    """Whoever can write to the server's folder could pair any camera. A revoked key stays revoked."""
    from transom_server.operations.actor import Actor
    from transom_server.operations.cameras import pair_camera

    key = camera_keys(data).public.hex()
    with open_gallery(data, create=True) as gallery:
        if all(camera.public_key != key for camera in gallery.cameras.all()):
            pair_camera(Actor(gallery), LOCAL_CAMERA, key)
            log.info("paired with the server on this data folder, as camera %r", LOCAL_CAMERA)


def _keys(path: Path) -> KeyPair:
    while not (stored := _read(path, _Key)):
        _write(path, _Key(KeyPair.generate().secret.hex()), replace=False)
    return KeyPair(bytes.fromhex(stored.secret))


def _read(path: Path, form: type[Stored]) -> Stored | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=form) if os.path.lexists(path) else None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{path}: damaged, or from a newer Transom: {error}") from error


def _write(path: Path, stored: _Stored, *, replace: bool) -> None:
    """Whole or not at all, and for the owner alone. Of two processes that make a key, the first wins."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                file.write(msgspec.json.encode(stored) + b"\n")
                file.flush()
                os.fsync(file.fileno())
            with suppress(FileExistsError):
                (os.replace if replace else os.link)(draft, path)
    except OSError as error:
        raise UsageError(f"{path}: cannot be written: {error.strerror}") from error
