"""Pairing: `transom pair` on the camera's host, and `transom cameras` on the server's."""

from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Data, Json, open_site
from transom.cli.terminal import err, local_day, out, print_json, print_list

commands = typer.Typer()
cameras = typer.Typer(help="List, pair, move, rename and revoke the server's cameras.", no_args_is_help=True)
commands.add_typer(cameras, name="cameras")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The camera's name, such as 'front door'.")]


@commands.command()
def pair(
    servers: Annotated[
        list[str], typer.Argument(metavar="KEY@HOST:PORT...", help="As `transom serve` prints, best first.")
    ],
    data: Data = DEFAULT_DATA,
) -> None:
    """Pair this camera's host with a server, and print the command to run there."""
    from transom.host.pairing import camera_keys, remember_servers
    from transom_protocol.keys import Contact

    contacts = [Contact.parse(server) for server in servers]
    key = camera_keys(data).public.hex()
    remember_servers(data, contacts)
    err.print("now run this on the server, with a name for the camera:")
    out.print(f"transom cameras add NAME {key}")


@cameras.command()
def add(
    name: Name,
    key: Annotated[str, typer.Argument(metavar="KEY", help="As `transom pair` prints.")],
    door: Annotated[
        str | None, typer.Option("--door", metavar="DOOR", help="Its door.", show_default="that of its name")
    ] = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Let a camera connect. A new name makes a new door."""
    with open_site(data, create=True) as site:
        known = site.access.doors()
        camera = site.cameras.pair(name, key, door=door)
    out.print(f"paired {camera.name}")
    if camera.door in known:
        err.print(f"note: it takes over the rules, settings and visits of the door {camera.door.name}")


@cameras.command()
def move(name: Name, door: str, data: Data = DEFAULT_DATA) -> None:
    """Put a camera at another door. Each door keeps its rules and its visits."""
    with open_site(data) as site:
        camera = site.cameras.move(name, door)
    out.print(f"moved {camera.name} to {camera.door.name}")


@cameras.command()
def rename(name: Name, new_name: str, data: Data = DEFAULT_DATA) -> None:
    """Change a camera's name, and its door's if that is the same. All else stays with them."""
    with open_site(data) as site:
        out.print(f"renamed {name} to {site.cameras.rename(name, new_name).name}")


@cameras.command()
def revoke(name: Name, data: Data = DEFAULT_DATA) -> None:
    """Cut a camera off, also from a running server."""
    with open_site(data) as site:
        out.print(f"revoked {site.cameras.revoke(name).name}")


@cameras.command("list")
def list_cameras(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """Every camera that is paired or was revoked, with the MQTT topic of its visits."""
    from transom_server.outputs.topics import visit_topic

    with open_site(data) as site:
        known, integrations = site.cameras.all(), site.settings.integrations
    if not known:
        err.print("no camera is paired; `transom serve` prints how to pair one")
    for camera in known:
        state, since = "revoked" if camera.revoked else "paired", camera.revoked_at or camera.paired_at
        topic = visit_topic(integrations, camera.door)
        if as_json:
            seen_at = camera.last_seen_at and camera.last_seen_at.isoformat()
            print_json(
                {"camera": camera.name, "state": state, "since": since.isoformat(), "key": camera.public_key}
                | {"last_seen_at": seen_at, "agent_version": camera.agent_version, "topic": topic}
                | {"door": camera.door.name, "door_id": camera.door.id}
            )
        else:
            name = camera.name + f" (at {camera.door.name})" * (camera.door.name != camera.name)
            out.print(f"{state:7}  {local_day(since)}  {camera.public_key[:8]}  {name}  {topic}")


@cameras.command()
def health(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """How each paired camera is doing, as the running server sees it."""
    from transom.host.local_api import server_health

    doors = server_health(data)["cameras"]
    records = ({"camera": camera, **gauges} for camera, gauges in doors.items())
    rows = ((camera, *_health(gauges)) for camera, gauges in doors.items())
    print_list(as_json, records, ("Camera", "State", "Frames/s", "Valid depth"), rows)


def _health(gauges: dict[str, float]) -> tuple[str, str, str]:
    if not gauges["connected"]:
        return "offline", "", ""
    state = "no frames" if gauges["sensor_trouble"] else "door fault" if gauges["door_trouble"] else "online"
    return state, f"{gauges['frames_per_second']:.0f}", f"{gauges['valid_depth_ratio']:.0%}"
