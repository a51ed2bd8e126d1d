"""`transom demo`."""

import typer

from transom.cli.terminal import err, out

commands = typer.Typer()


@commands.command()
def demo() -> None:
    """Enrol simulated people, start a server and two cameras, and show who comes to which door."""
    from transom.cli.gallery import print_table
    from transom.demo import running_demo

    with running_demo(err.print) as running:
        events = running.play()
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
