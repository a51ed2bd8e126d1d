"""`transom doors`: running them."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from transom.cli.calendar import OneDoor, need_time_zone
from transom.cli.options import DEFAULT_DATA, MOMENTS, Data, Door, Json, open_site
from transom.cli.terminal import err, out, print_list
from transom_protocol.errors import UsageError

if TYPE_CHECKING:
    from transom_protocol.door.policy import DoorSettings
    from transom_server.events.door_event import LiveState

control = typer.Typer()

TIME_ALONE = "%H:%M"
NO_YEAR = 1900
"""What a time alone is parsed with."""
Doors = Annotated[list[str] | None, typer.Argument(metavar="[DOOR]...", show_default=False)]
Every = Annotated[bool, typer.Option("--all", help="Every door.")]


@control.command()
def unlock(door: Door, data: Data = DEFAULT_DATA) -> None:
    """Unlock a door once, for as long as a grant would."""
    with open_site(data) as site:
        site.access.unlock(door)
    out.print(f"Unlocked {door}.")


@control.command()
def hold(
    door: Door,
    until: Annotated[
        datetime | None,
        typer.Option(formats=[TIME_ALONE, *MOMENTS], metavar="HH:MM", help="Today, in the site's time zone."),
    ] = None,
    minutes: Annotated[int | None, typer.Option(min=1, max=24 * 60, help="From now.")] = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Keep a door unlocked until a time."""
    if bool(until) == bool(minutes):
        raise UsageError("give either --until or --minutes")
    with open_site(data) as site:
        name = site.access.time_zone()
        zone = ZoneInfo(name) if name else None
        if until and not until.tzinfo:
            need_time_zone(site)
        if until and until.year == NO_YEAR:
            until = datetime.combine(datetime.now(zone).date(), until.time())
        end = site.access.hold_open(
            door, until or datetime.now(UTC) + timedelta(minutes=minutes or 0)
        ).hold_until
    assert end
    out.print(f"Holding {door} open until {end.astimezone(zone):%H:%M}.")


@control.command()
def end_hold(door: Door, data: Data = DEFAULT_DATA) -> None:
    """End a hold before its time. The door's unlock hours go on."""
    with open_site(data) as site:
        site.access.end_hold(door)
    out.print(f"{door} is no longer held open.")


@control.command()
def lock_down(names: Doors = None, every: Every = False, data: Data = DEFAULT_DATA) -> None:
    """Let nothing open these doors from outside, until it is lifted. The way out stays free."""
    with open_site(data) as site:
        changed, states = site.access.lock_down(*_chosen(names, every)), site.access.states()
    out.print(f"Locked down: {', '.join(door.name for door in changed)}.")
    if unheard := [door.name for door in changed if not states[door.name]]:
        err.print(f"warning: no lock is connected at {', '.join(unheard)}; one that is cut off has not heard")


@control.command()
def lift_lockdown(names: Doors = None, every: Every = False, data: Data = DEFAULT_DATA) -> None:
    """Let these doors go by their rules and hours again."""
    with open_site(data) as site:
        changed = site.access.lift_lockdown(*_chosen(names, every))
    out.print(f"Not locked down: {', '.join(door.name for door in changed)}.")


@control.command()
def state(as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """Show how each door stands now."""
    with open_site(data) as site:
        found, states = site.access.doors(), site.access.states()
    records = ({"door": door.name, "state": states[door.name]} for door in found)
    rows = ((door.name, _in_words(states[door.name], door.settings)) for door in found)
    print_list(as_json, records, ("Door", "State"), rows)


@control.command()
def events(
    door: OneDoor = None,
    alerts: Annotated[
        bool, typer.Option("--alerts", help="Only those that someone should look into.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000)] = 100,
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """List what has happened to the doors, newest first."""
    with open_site(data) as site:
        found, name = site.access.door_events(door, alerts=alerts, limit=limit), site.access.time_zone()
    zone = ZoneInfo(name) if name else None
    rows = (
        (
            f"{one.happened_at.astimezone(zone):%Y-%m-%d %H:%M:%S}",
            one.door or one.camera,
            one.kind,
            one.access or "",
        )
        for one in found
    )
    print_list(
        as_json, (one.model_dump(mode="json") for one in found), ("Time", "Door", "Event", "Why"), rows
    )


def _chosen(names: list[str] | None, every: bool) -> list[str]:
    if bool(names) == every:
        raise UsageError("name the doors, or give --all")
    return names or []


def _in_words(live: "LiveState | None", settings: "DoorSettings") -> str:
    words = ["locked down"] * settings.locked_down
    if not live:
        return ", ".join([*words, "no lock is connected"])
    if live.is_locked is not None:
        words.append("locked" if live.is_locked else f"unlocked ({live.release})")
    if live.is_open is not None:
        words.append("open" if live.is_open else "closed")
    alarms = ("forced_open", "held_open", "fire", "tamper")
    return (
        ", ".join([*words, *(one.replace("_", " ") for one in alarms if getattr(live, one))])
        or "behind a panel"
    )
