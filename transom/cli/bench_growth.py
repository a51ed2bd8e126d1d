"""For `transom bench`: times each operation through Python, the API, the command and the console."""

import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import partial
from importlib.util import find_spec
from string import Template

import httpx
from typer.testing import CliRunner

import transom
from transom.cli.app import app
from transom.cli.bench_operations import OPERATIONS, PAGES, PIN, Operation, Run
from transom.cli.bench_sites import server_of
from transom.processes import Process
from transom_lab.bench.growth import best_ms, id_of, wall_ms
from transom_protocol.errors import TransomError
from transom_server.operations.actor import Actor
from transom_server.operations.tokens import create_token
from transom_server.settings import ServerSettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now
from transom_server.storage.tokens import Role

PATIENCE_S = 600
RUNS = 3
DRAW_MS = """place => new Promise((done, fail) => {
  const start = performance.now();
  const shown = () => setTimeout(() => done(performance.now() - start));
  const drawn = () => (/not be loaded/.test(document.body.innerText) ? fail() : requestAnimationFrame(shown));
  new MutationObserver(drawn).observe(document.querySelector("title"), { childList: true });
  location.hash = place;
})"""
"""The console sets its title as it shows a page."""


def through_each_interface(gallery: Gallery, database_url: str | None) -> Iterator[tuple[str, float]]:
    """Beside a running server. Commands run in this process, so their start is timed apart."""
    environment = {"TRANSOM_SERVER_DATABASE_URL": database_url} if database_url else {}
    with ExitStack() as stack:
        server, _ = stack.enter_context(server_of(gallery, database_url))
        token = create_token(Actor(gallery), "bench", Role.ADMIN)[1]
        local = transom.Site(gallery, ServerSettings())
        connected = stack.enter_context(transom.connect(server.api_url, token))
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        api = stack.enter_context(httpx.Client(headers=headers, timeout=PATIENCE_S, trust_env=False))

        def request(operation: Operation, run: Run) -> None:
            for method, path, *body in (step.split(" ", 2) for step in _steps(operation.api, run)):
                api.request(method, f"{server.api_url}/api/{path}", content="".join(body)).raise_for_status()

        def command(operation: Operation, run: Run) -> None:
            # As in a `Process`, no variable may lead it to a real installation's database.
            variables = {name: None for name in os.environ if name.startswith("TRANSOM_")} | environment
            for step in _steps(operation.command, run):
                words = [*shlex.split(step), "--data", str(gallery.folder)]
                if (ended := CliRunner().invoke(app, words, PIN, variables, False)).exit_code:
                    raise TransomError(f"`transom {step}` failed: {ended.output}")

        ways: dict[str, Callable[[Operation, Run], object]] = {
            "Python": lambda operation, run: operation.python(local, run),
            "connected Python": lambda operation, run: operation.python(connected, run),
            "the API": request,
            "the command": command,
        }
        yield from _console(server.api_url, token)
        for operation in OPERATIONS:
            for turn, (way, do) in enumerate(ways.items()):
                runs = (_run(gallery, turn * RUNS + number) for number in range(RUNS))
                yield f"{operation.what}, by {way}", min(wall_ms(partial(do, operation), run) for run in runs)
    words = "calendar", "--data", gallery.folder
    yield "start a command", best_ms(lambda _: Process(*words, environment=environment).finish(), 1)


def _run(gallery: Gallery, number: int) -> Run:
    guest, file = gallery.people.find(f"guest {number}"), gallery.folder / "roster.csv"
    rows = (f"staff {number}-{row},team {number},{100 + number}:{row}\n" for row in range(9))
    file.write_text(roster := f"name,groups,badges\n{''.join(rows)}")
    soon, past = now() + timedelta(hours=1), now() - timedelta(days=27)
    return Run(number, f"person {number}", id_of(number), guest.id if guest else "", roster, file, soon, past)


def _steps(text: str, run: Run) -> list[str]:
    times = {key: f"{at:%Y-%m-%dT%H:%M:%S}" for key, at in vars(run).items() if isinstance(at, datetime)}
    return [Template(step).substitute(vars(run) | times) for step in text.split("; ")]


def _console(url: str, token: str) -> Iterator[tuple[str, float]]:
    """From a new address until its page is painted, where Playwright and Chromium are at hand."""
    if not (find_spec("playwright") and (chromium := shutil.which("chromium"))):
        return
    from playwright.sync_api import sync_playwright

    offline = "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=[*offline, "--disable-gpu"]).new_page()
        page.goto(f"{url}/#token={token}")
        page.get_by_role("alert").first.wait_for(state="attached")
        rounds = [[page.evaluate(DRAW_MS, f"#/{place}") for place in PAGES.values()] for _ in range(RUNS)]
    for what, times_ms in zip(PAGES, zip(*rounds, strict=True), strict=True):
        yield f"the console's page of {what}", min(times_ms)
