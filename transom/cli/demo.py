"""`transom demo`."""

import signal
import sys
import threading
import webbrowser
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.running import until_stopped
from transom.cli.terminal import err, out, print_table

if TYPE_CHECKING:
    from transom.demo.lock import Act

commands = typer.Typer()


@commands.command()
def demo(
    console: Annotated[
        bool,
        typer.Option(
            "--console", help="Stay up with the doors replaying and a lock to try, and open the console."
        ),
    ] = False,
) -> None:
    """Enrol simulated people, start a server and cameras, and show who comes and who gets in."""
    if console:
        _stay_up()
    else:
        _play_once()


def _stay_up() -> None:
    from transom.demo.doors import console_demo
    from transom.demo.lock import workable_door

    with until_stopped(), console_demo(err.print) as server, workable_door(server) as acts:
        address = f"{server.api_url}/#token={server.token('demo')}"
        err.print("Simulated people. Someone waits at reception to be enrolled. Ctrl-C ends it all.")
        err.print("Unlock the lab door in the console, or lock it down. To work the door itself, type here:")
        for word, act in acts.items():
            err.print(f"  {word:8}{act.meaning}")
        out.print(address)
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # Or reading would stop a demo in the background.
        threading.Thread(target=_obey, args=(acts,), name="keyboard", daemon=True).start()
        if out.is_terminal:
            webbrowser.open(address)
        server.wait(threading.TIMEOUT_MAX)
        server.finish()  # It has ended by itself; this says why.


def _obey(acts: "dict[str, Act]") -> None:
    """Past stdin's buffer, whose lock this thread would hold when Python exits."""
    with suppress(OSError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        for line in keyboard:
            if act := acts.get(line.decode(errors="replace").strip().casefold()):
                act.do()
                err.print(f"{act.meaning}.")
            else:
                err.print(f"Type one of: {', '.join(acts)}")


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
