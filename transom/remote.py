"""A running server as a `Site`: the caller's end, and the server's."""

import ssl
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property, partial, wraps
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

import httpx

from transom.calls import call_of, in_caller, travelling
from transom.host.local_api import REFUSALS, Call, calls_through
from transom.host.settings import agent_settings
from transom.site import Site
from transom_agent.settings import AgentSettings
from transom_protocol.errors import TransomError, UsageError
from transom_server.operations.actor import Actor
from transom_server.settings import ServerSettings
from transom_server.storage.gallery import Gallery

if TYPE_CHECKING:
    from transom.faces import Faces
    from transom_server.service import Server

T = TypeVar("T")

PATIENCE = httpx.Timeout(600, connect=10)
"""A large roster takes minutes."""
IDLE_S = 2
"""Well before the server closes an idle connection, so that no call is lost to that."""


def connect(url: str, token: str, *, ca_file: Path | str | None = None, plain_http: bool = False) -> Site:
    """The site of the server at this address, as far as the token's role allows. Use it in a `with`.

    `ca_file` takes the place of the system's authorities. Beyond this host, `http://` needs `plain_http`.
    No redirect is followed, and no proxy is used.
    """
    try:
        address, trust = httpx.URL(url), ssl.create_default_context(cafile=ca_file)
    except httpx.InvalidURL as error:
        raise UsageError(f"not a server's address: {error}") from None
    except OSError as error:
        raise UsageError(f"{ca_file}: not a file of certificates: {error}") from error
    if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
        raise UsageError("a server's address is like https://HOST:8357, with no user or query")
    if address.scheme == "http" and not (plain_http or _is_this_host(address.host)):
        raise UsageError(f"{url} would carry the token and faces in the clear: use https, or plain_http=True")
    if not (token.isascii() and token.strip().isprintable() and token.strip()):
        raise UsageError("that is not a token; `transom tokens create` makes one")
    site = RemoteSite(
        httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token.strip()}"},
            verify=trust,
            trust_env=False,
            follow_redirects=False,
            timeout=PATIENCE,
            limits=httpx.Limits(keepalive_expiry=IDLE_S),
        )
    )
    try:
        site.access.time_zone()  # So that a wrong address or token is refused here.
    except BaseException:
        site.close()
        raise
    return site


class RemoteSite(Site):
    """A site with no gallery, each of whose travelling methods asks the server."""

    def __init__(self, client: httpx.Client) -> None:
        super().__init__(cast(Gallery, _OnTheServer()), ServerSettings())
        self._client, self.settings = client, cast(ServerSettings, _OnTheServer())
        for name, part in parts_of(self).items():
            self._forward(name, part)

    @in_caller
    def close(self) -> None:
        self._client.close()

    @cached_property
    def _faces(self) -> "Faces":
        return self._forward("faces", super()._faces)

    def _api(self) -> AbstractContextManager[Call]:
        return nullcontext(calls_through(self._client))

    def _agent_settings(self, **options: object) -> AgentSettings:
        return agent_settings(None, None, **options)

    def _refuse_inside(self, file: Path) -> None:
        """The data folder is the server's."""

    def _forward(self, part_name: str, part: T) -> T:
        for name in travelling(part):
            method = getattr(type(part), name)
            asking = wraps(getattr(part, name))(partial(self._ask, f"{part_name}.{name}", method))
            object.__setattr__(part, name, asking)
        return part

    def _ask(self, name: str, method: Callable[..., Any], /, *args: object, **kwargs: object) -> Any:
        call, url = call_of(method), self._client.base_url
        try:
            answer = self._client.post(f"api/calls/{name}", content=call.request(*args, **kwargs))
        except httpx.HTTPError as error:
            raise TransomError(f"the server at {url} does not answer: {error}") from error
        with suppress(ValueError, LookupError, TypeError):
            if answer.is_success:
                return call.result(answer.content)
            problem = answer.json()
            raise _error_among(problem.get("errors", ()), answer.status_code)(problem["detail"])
        raise REFUSALS.get(answer.status_code, TransomError)(
            f"{url} answered {answer.status_code} {answer.reason_phrase}, unlike this release of Transom"
        )


def answering(server: "Server") -> Callable[[Actor, str, bytes], bytes]:
    """For the HTTP API, which may not import the library."""
    from transom.faces import Memory

    memory = Memory(server.recogniser, forgets=True)

    def answer(actor: Actor, name: str, request: bytes) -> bytes:
        site = Site(server.gallery, server.settings, actor=actor, memory=memory)
        part_name, _, method = name.partition(".")
        part = (parts_of(site) | {"faces": site._faces}).get(part_name)
        if part is None or method not in travelling(part):
            raise UsageError(f"this server has no {name!r}; is it of another release than the caller?")
        call = call_of(getattr(type(part), method))
        return call.answer(getattr(part, method), request)

    return answer


def parts_of(site: Site) -> dict[str, object]:
    """Itself, and each public attribute that is the library's own, such as `access`."""
    public = {name: part for name, part in vars(site).items() if not name.startswith("_")}
    return {"site": site} | {
        name: part
        for name, part in public.items()
        if type(part).__module__.startswith("transom.") and not isinstance(part, _OnTheServer)
    }


class _OnTheServer:
    def __getattr__(self, name: str) -> NoReturn:
        raise UsageError("this needs the data folder: use transom.open on the server's host")


def _error_among(names: list[str], status: int) -> type[TransomError]:
    """The first that is one of ours, and is made from a message alone."""
    known = [TransomError]
    for kind in known:
        known += kind.__subclasses__()
    plain = {kind.__name__: kind for kind in known if kind.__init__ is Exception.__init__}
    return next((plain[name] for name in names if name in plain), REFUSALS.get(status, TransomError))


def _is_this_host(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
