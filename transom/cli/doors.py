"""`transom doors`: who may pass where, and when."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.calendar import need_time_zone
from transom.cli.door_control import control
from transom.cli.options import (
    DEFAULT_DATA,
    MOMENTS,
    Data,
    Door,
    FirstDay,
    Json,
    LastDay,
    Names,
    has_sub_command,
    open_site,
)
from transom.cli.terminal import err, out, print_json, print_list, print_table
from transom_protocol.errors import UsageError

if TYPE_CHECKING:
    import transom
    from transom_protocol.door.policy import DoorSettings
    from transom_server.operations.standing import Standing
    from transom_server.storage.rules import Rule

commands, doors = typer.Typer(), typer.Typer()
commands.add_typer(doors, name="doors")
doors.add_typer(control)

SETTINGS = ("Door", "Mode", "Takes passes", "Cooldown", "Alert picture")
MODES = "badge_and_face, face_alone, badge_alone, badge_and_pin, face_and_pin or report_only."

At = Annotated[
    datetime | None,
    typer.Option(formats=MOMENTS, metavar="YYYY-MM-DDTHH:MM", help="In the site's time zone; else now."),
]
Groups = Annotated[list[str] | None, typer.Option("--group", metavar="GROUP", help="May be repeated.")]


@doors.callback(invoke_without_command=True)
def list_doors(context: typer.Context, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """List the doors; or set one up, say who may pass and when, unlock it or lock it down."""
    if has_sub_command(context):
        return
    from transom_server.storage.doors import plain_settings

    with open_site(data) as site:
        found, paired = site.access.doors(), [each for each in site.cameras.all() if not each.revoked]
    cameras = {door.name: [each.name for each in paired if each.door.id == door.id] for door in found}
    records = (
        {"door": door.name, "id": door.id, **plain_settings(door.settings), "cameras": cameras[door.name]}
        for door in found
    )
    rows = ((door.name, *_cells(door.settings), ", ".join(cameras[door.name])) for door in found)
    print_list(as_json, records, (*SETTINGS, "Cameras"), rows)


@doors.command()
def add(name: str, data: Data = DEFAULT_DATA) -> None:
    """Add a door, so that its rules can be written before a camera is paired."""
    with open_site(data, create=True) as site:
        out.print(f"Added {site.access.add_door(name).name}.")


@doors.command()
def rename(door: Door, new_name: str, data: Data = DEFAULT_DATA) -> None:
    """Change a door's name. Its cameras, rules, visits, audit and MQTT topics stay with it."""
    with open_site(data) as site:
        out.print(f"Renamed {door} to {site.access.rename_door(door, new_name).name}.")


@doors.command()
def delete(door: Door, data: Data = DEFAULT_DATA) -> None:
    """Delete a door and its rules, once no camera is paired at it. Its visits stay."""
    with open_site(data) as site:
        site.access.delete_door(door)
    out.print(f"Deleted {door}.")


@doors.command("set")
def configure(
    door: Door,
    mode: Annotated[str | None, typer.Option(help=MODES)] = None,
    timed_modes: Annotated[
        list[str] | None,
        typer.Option(
            "--timed-mode",
            metavar="MODE=HOURS",
            help="A mode for given hours. May be repeated; '' removes all.",
        ),
    ] = None,
    passes: Annotated[
        bool | None, typer.Option(help="Take a badge-only pass in place of a face, as a new door does.")
    ] = None,
    unlock_hours: Annotated[
        str | None, typer.Option(metavar="HOURS", help="When it stays unlocked; '' for never.")
    ] = None,
    first_person_in: Annotated[
        bool | None, typer.Option(help="Unlock in those hours only once someone has been let in.")
    ] = None,
    offline_mode: Annotated[
        str | None,
        typer.Option(
            help="badge_alone or badge_and_pin, in place of a face with the server away; '' for none."
        ),
    ] = None,
    offline_hours: Annotated[
        float | None, typer.Option(metavar="HOURS", help="How long it goes on without the server.")
    ] = None,
    held_open: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Standing open for longer is an alert; 0 for never."),
    ] = None,
    cooldown: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Between two grants to one person.")
    ] = None,
    alert_picture: Annotated[bool | None, typer.Option(help="Send a picture with each alert.")] = None,
    mqtt_commands: Annotated[
        bool | None, typer.Option(help="Let whoever can publish to the broker unlock it, and lock it down.")
    ] = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Change a door's settings, and show them all."""
    with open_site(data) as site:
        if unlock_hours or any(timed_modes or ()):
            need_time_zone(site)
        settings = site.access.configure(
            door,
            mode=mode,
            timed_modes=_hours_by_mode(timed_modes) if timed_modes else None,
            takes_passes=passes,
            unlock_hours=unlock_hours,
            first_person_in=first_person_in,
            offline_mode=offline_mode,
            offline_hours=offline_hours,
            held_open_s=held_open,
            cooldown_s=cooldown,
            alert_picture=alert_picture,
            mqtt_commands=mqtt_commands,
        )
        print_table(("Setting", door), ((key, _written(value)) for key, value in vars(settings).items()))
        if mode not in (None, "report_only") and (unready := site.access.left_to_enrol(door, settings.mode)):
            err.print(
                f"warning: {len(unready)} with a rule here may lack what it asks for: "
                f"see `transom doors left-to-enrol --mode {settings.mode}`"
            )


@doors.command()
def left_to_enrol(
    door: Door,
    mode: Annotated[str, typer.Option(help="The one that the door is to have.")] = "badge_and_face",
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """List who has a rule at a door, and lacks a badge, a face or a PIN that a mode would ask for."""
    with open_site(data) as site:
        found = site.access.left_to_enrol(door, mode)
    rows = ((one.person, ", ".join(one.lacks)) for one in found)
    print_list(
        as_json, found, ("Name", "Lacks"), rows, if_none=f"Everyone with a rule there is ready for {mode}."
    )


@doors.command()
def rules(door: Door, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """List who may pass a door, and when."""
    with open_site(data) as site:
        found = site.access.rules(door)
    print_list(
        as_json,
        (rule.as_plain() for rule in found),
        ("Who", "Kind", "When"),
        ((rule.name, rule.kind, _when(rule)) for rule in found),
        if_none="No one may pass. See `transom doors allow --help`.",
    )


@doors.command()
def allow(
    door: Door,
    names: Names = None,
    groups: Groups = None,
    hours: Annotated[
        str | None,
        typer.Option(help="Such as 'mon-fri 08:00-18:00, sat 09:00-13:00'.", show_default="always"),
    ] = None,
    on_closed_days: Annotated[
        bool, typer.Option("--on-closed-days", help="The hours hold on closed days as well.")
    ] = False,
    first_day: FirstDay = None,
    last_day: LastDay = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Give people or groups a rule at a door, in place of any that they have there."""
    whom = _whom(names, groups)
    with open_site(data) as site:
        if hours or first_day or last_day:
            need_time_zone(site)
        site.access.allow(
            door,
            *names or (),
            groups=groups or (),
            hours=hours,
            on_closed_days=on_closed_days,
            first_day=first_day,
            last_day=last_day,
        )
    days = f" from {first_day}" * bool(first_day) + f" until {last_day}" * bool(last_day)
    out.print(f"Allowed at {door}, {hours or 'always'}{days}: {whom}.")


@doors.command()
def disallow(door: Door, names: Names = None, groups: Groups = None, data: Data = DEFAULT_DATA) -> None:
    """Take away the rules of people or groups at a door."""
    whom = _whom(names, groups)
    with open_site(data) as site:
        site.access.disallow(door, *names or (), groups=groups or ())
        out.print(f"No rule at {door}: {whom}.")
        warn_of_groups(site, door, names or [])


@doors.command()
def check(
    door: Door,
    name: str,
    at: At = None,
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Say whether the rules let someone pass, and why. It opens nothing."""
    with open_site(data) as site:
        found = site.access.check(door, name, at)
    if as_json:
        print_json({"allowed": found.allowed, "access": found.reason, "group": found.group})
    else:
        through = f", through {found.group}" if found.group else ""
        out.print(f"{'allowed' if found.allowed else 'refused'}: {found.reason}{through}")


@doors.command()
def who(door: Door, at: At = None, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """List everyone with a rule at a door, and whether they may pass."""
    with open_site(data) as site:
        print_standings(site.access.at_door(door, at), as_json)


@doors.command()
def present(
    door: Door,
    badge: Annotated[str, typer.Argument(help="Its number, as it was issued.")],
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Present a badge as if at the door's reader. The door opens if the face in view is its holder's."""
    with open_site(data) as site:
        event = site.live.present(door, badge)
    if as_json:
        print_json(event.model_dump(mode="json"))
    else:
        out.print(f"{'granted' if event.granted else 'refused'}: {event.access}")


def print_standings(standings: "list[Standing]", as_json: bool) -> None:
    rows = (
        (
            one.door,
            one.person,
            "yes, by a pass" if one.with_pass else _written(one.allowed),
            one.access,
            one.group or "",
        )
        for one in standings
    )
    print_list(as_json, standings, ("Door", "Name", "Allowed", "Why", "Through"), rows)


def warn_of_groups(site: "transom.Site", door: str, names: list[str]) -> None:
    """Taking away someone's own rule may leave them the door."""
    gallery = site.gallery
    door = gallery.doors.named(door).name
    for name in names:
        for rule in gallery.rules.of_person(gallery.people.id_of(name)):
            if rule.door == door:
                err.print(f"warning: {name} may still pass through the group {rule.name}")


def _whom(names: list[str] | None, groups: list[str] | None) -> str:
    if not (names or groups):
        raise UsageError("name people, or a group with --group")
    return ", ".join([*(f"the group {group}" for group in groups or ()), *(names or ())])


def _when(rule: "Rule") -> str:
    hours = f"{rule.hours}{', closed days too' * rule.on_closed_days}" if rule.hours else "always"
    return f"{hours} {rule.days}".strip()


def _cells(settings: "DoorSettings") -> tuple[str, ...]:
    passes, picture = map(_written, (settings.takes_passes, settings.alert_picture))
    return settings.mode, passes, f"{settings.cooldown_s:g} s", picture


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return "; ".join(f"{timed.mode}={timed.hours}" for timed in value) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value or "none")


def _hours_by_mode(typed: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for mode, equals, hours in (one.partition("=") for one in typed if one):
        if not equals:
            raise UsageError(f"{mode!r} lacks its hours: write it like 'badge_alone=mon-fri 08:00-18:00'")
        found[mode.strip()] = ", ".join(filter(None, (found.get(mode.strip()), hours)))
    return found
