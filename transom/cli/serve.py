"""`transom serve`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Config, Data, MethodName, StrangerRate
from transom.cli.running import logging_in_background, printing_events, until_stopped
from transom.cli.terminal import err

commands = typer.Typer()

FIRST_TOKEN_FILE = "first-token.txt"


@commands.command()
def serve(
    data: Data = DEFAULT_DATA,
    config: Config = None,
    listen: Annotated[str | None, typer.Option(help="Where cameras connect.", metavar="HOST:PORT")] = None,
    api: Annotated[
        str | None, typer.Option(help="Where the console and the API listen.", metavar="HOST:PORT")
    ] = None,
    metrics: Annotated[
        str | None, typer.Option(help="Where Prometheus scrapes.", metavar="HOST:PORT")
    ] = None,
    method: MethodName = None,
    stranger_rate: StrangerRate = None,
) -> None:
    """Recognise people at the paired cameras, and print each visit's outcome as a line of JSON."""
    from transom.demo.recordings import sample_crops
    from transom.enrolment import uploaded_faces
    from transom.host.pairing import advertised, server_keys
    from transom.host.settings import server_settings
    from transom.remote import answering
    from transom_server.api.listening import serving_api
    from transom_server.operations.actor import Actor
    from transom_server.operations.tokens import create_first_token
    from transom_server.service import Server
    from transom_server.storage.gallery import Gallery

    addresses = {"listen": listen, "api": api, "metrics": metrics}
    settings = server_settings(data, config, **addresses, method=method, stranger_rate=stranger_rate)
    with until_stopped(), logging_in_background(), Gallery.open(data, settings.database_url) as gallery:
        server = Server(gallery, server_keys(data), settings, sample_crops())
        err.print("warming up; the first start compiles, which can take a minute")
        with (
            printing_events(server),
            serving_api(server, uploaded_faces, answering(server)) as api_address,
            server,
            advertised(
                data,
                server.contact,
                server.metrics_address,
                api_address,
                settings.tls_certificate,
                server.health_token,
            ) as running,
        ):
            if secret := create_first_token(Actor(gallery)):
                hand_over(secret, data / FIRST_TOKEN_FILE)
            err.print(f"to pair a camera, run on its host: transom pair {server.public_contact}")
            err.print(
                f"ready: console on {running.api_url}, cameras on {server.contact.address}, "
                f"metrics on http://{server.metrics_address}/metrics"
            )
            server.wait()


def hand_over(secret: str, file: Path) -> None:
    """A log is kept, and read by others, so the secret is printed only to a terminal."""
    if sys.stderr.isatty():
        err.print(f"sign in to the console with this admin token, shown only now: {secret}")
    else:
        file.touch(mode=0o600)
        file.write_text(f"{secret}\n", encoding="ascii")
        err.print(f"sign in to the console with the admin token in {file}, then delete that file")
