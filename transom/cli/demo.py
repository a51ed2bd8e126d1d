"""`transom demo`."""

import threading
import webbrowser
from typing import Annotated

import typer

from transom.cli.running import until_stopped
from transom.cli.terminal import err, out, print_table

commands = typer.Typer()


@commands.command()
def demo(
    console: Annotated[
        bool, typer.Option("--console", help="Stay up with the doors replaying, and open the console.")
    ] = False,
) -> None:
    """Enrol simulated people, start a server and cameras, and show who comes and who gets in."""
    if console:
        _stay_up()
    else:
        _play_once()


def _stay_up() -> None:
    from transom.demo.doors import console_demo

    with until_stopped(), console_demo(err.print) as server:
        address = f"{server.api_url}/#token={server.token('demo')}"
        err.print("Simulated people. Someone waits at reception to be enrolled. Ctrl-C ends it all.")
        out.print(address)
        if out.is_terminal:
            webbrowser.open(address)
        server.wait(threading.TIMEOUT_MAX)
        server.finish()  # It has ended by itself; this says why.


def _play_once() -> None:
    from transom.demo.badges import present_badges
    from transom.demo.doors import running_demo

    with running_demo(err.print) as running:
        events = running.play()
        err.print("Presenting a badge at a door with a lock")
        attempts = present_badges(running.server)
    out.print("Simulated people and cameras; the back door is in the dark.\n")
    rows = (
        (
            event["camera"],
            event["outcome"],
            event["person"] or "-",
            f"{event['score']:.1f}" if event["score"] is not None else "-",
        )
        for event in events
    )
    print_table(("Door", "Outcome", "Person", "Evidence"), rows)
    out.print("\nA door that needs a badge and its holder's face, with a simulated reader and lock.\n")
    answers = (
        (event["badge_holder"], visitor, "granted" if opened else "refused", event["access"])
        for visitor, opened, event in attempts
    )
    print_table(("Badge of", "Presented by", "Answer", "Why"), answers)
