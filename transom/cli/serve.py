"""`transom serve`."""

import socket
from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Data
from transom.cli.running import Config, until_stopped
from transom.cli.terminal import err, print_json

commands = typer.Typer()


@commands.command()
def serve(
    data: Data = DEFAULT_DATA,
    config: Config = None,
    listen: Annotated[str | None, typer.Option(help="Where cameras connect.", metavar="HOST:PORT")] = None,
    metrics: Annotated[
        str | None, typer.Option(help="Where Prometheus scrapes.", metavar="HOST:PORT")
    ] = None,
    method: Annotated[str | None, typer.Option(help="How to recognise people.")] = None,
    stranger_rate: Annotated[
        float | None, typer.Option(help="The share of strangers' visits that may be given a name.")
    ] = None,
) -> None:
    """Recognise people at the paired cameras, and print each visit's outcome as a line of JSON."""
    from transom.configuration import server_settings
    from transom.pairing import LOOPBACK_FOR, advertised, server_keys
    from transom.samples import sample_crops
    from transom_protocol.keys import Address, Contact
    from transom_server.service import Server
    from transom_server.storage.gallery import Gallery

    options = {"listen": listen, "metrics": metrics, "method": method, "stranger_rate": stranger_rate}
    settings = server_settings(data, config, **options)
    with until_stopped(), Gallery.open(data, settings.database_url) as gallery:
        server = Server(gallery, server_keys(data), settings, sample_crops())
        err.print("warming up; the first start compiles, which can take a minute")
        with (
            server.events.subscription(lambda event: print_json(event.model_dump(mode="json"))),
            server,
            advertised(data, server.contact, server.metrics_address),
        ):
            bound = server.contact.address
            host = socket.gethostname() if bound.host in LOOPBACK_FOR else bound.host
            contact = Contact(server.contact.key, Address(host, bound.port))
            err.print(f"to pair a camera, run on its host: transom pair {contact}")
            err.print(f"ready: cameras on {bound}, metrics on http://{server.metrics_address}/metrics")
            server.wait()
