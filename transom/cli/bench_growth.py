"""For `transom bench`: a large site's work as people ask for it, by the API, Python and the command."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import httpx

import transom
from transom.cli.bench_sites import server_of
from transom.processes import Process
from transom_lab.bench.growth import RUNS, best_ms
from transom_server.operations.actor import Actor
from transom_server.operations.tokens import create_token
from transom_server.storage.gallery import Gallery
from transom_server.storage.tokens import Role

PATIENCE_S = 600
PERSON = f"person {3 * RUNS - 1}"
"""The other measurements leave them as they are."""
CONSOLE_LISTS = (
    "people",
    "doors",
    "cameras",
    "invitations",
    "doors/door0/access",
    "doors/door0/left-to-enrol",
)


def through_a_server(gallery: Gallery, database_url: str | None) -> Iterator[tuple[str, float]]:
    """One change by each way in, since the rest differ only in their operation. Then the console's lists."""
    person_id, token = gallery.people.named(PERSON).id, create_token(Actor(gallery), "bench", Role.ADMIN)[1]
    environment = {"TRANSOM_SERVER_DATABASE_URL": database_url} if database_url else {}
    with ExitStack() as stack:
        server, _ = stack.enter_context(server_of(gallery, database_url))
        site = stack.enter_context(transom.connect(server.api_url, token))
        api = stack.enter_context(
            httpx.Client(
                base_url=f"{server.api_url}/api",
                headers={"Authorization": f"Bearer {token}"},
                timeout=PATIENCE_S,
                trust_env=False,
            )
        )

        def by_api(_: int) -> None:
            api.put(f"people/{person_id}/suspension", json={"reason": "bench"}).raise_for_status()
            api.delete(f"people/{person_id}/suspension").raise_for_status()

        def by_python(_: int) -> None:
            site.access.suspend(PERSON, "bench")
            site.access.resume(PERSON)

        def by_command(_: int) -> None:
            for words in (("suspend", PERSON, "--reason", "bench"), ("resume", PERSON)):
                Process("people", *words, "--data", gallery.folder, environment=environment).finish()

        def getting(path: str) -> Callable[[int], object]:
            return lambda _: api.get(path).raise_for_status()

        yield "suspend and resume, by the API", best_ms(by_api)
        yield "suspend and resume, by connected Python", best_ms(by_python)
        yield "suspend and resume, by the command", best_ms(by_command, 1)
        yield "GET a person's doors", best_ms(getting(f"people/{person_id}/access"))
        for path in CONSOLE_LISTS:
            yield f"GET {path}", best_ms(getting(path), 3)
