"""Pairing: `transom pair` on the camera's host, and `transom cameras` on the server's."""

from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Data, Json, open_gallery
from transom.cli.terminal import err, local_day, out, print_json, print_table

commands = typer.Typer()
cameras = typer.Typer(help="List, pair, rename and revoke the server's cameras.", no_args_is_help=True)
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
    data: Data = DEFAULT_DATA,
) -> None:
    """Let a camera connect."""
    from transom.host.pairing import SERVER_KEY_FILE, server_keys
    from transom_server.storage.cameras import camera_key

    public_key = camera_key(key, server_keys(data).public if (data / SERVER_KEY_FILE).exists() else None)
    with open_gallery(data, create=True) as gallery:
        replaced = gallery.cameras.replaced_by(name)
        out.print(f"paired {gallery.cameras.pair(name, public_key).name}")
    if replaced:
        err.print("note: it takes over the rules, settings and visits of the revoked camera of that name")


@cameras.command()
def rename(name: Name, new_name: str, data: Data = DEFAULT_DATA) -> None:
    """Change a camera's name. Its visits, rules, MQTT topics and Home Assistant entities stay with it."""
    from transom.host.settings import server_settings
    from transom_server.events.tailgating import check_rename

    check_rename(server_settings(data).integrations.tailgating, name, new_name)
    with open_gallery(data) as gallery:
        out.print(f"renamed {name} to {gallery.cameras.rename(name, new_name).name}")


@cameras.command()
def revoke(name: Name, data: Data = DEFAULT_DATA) -> None:
    """Cut a camera off, also from a running server."""
    with open_gallery(data) as gallery:
        out.print(f"revoked {gallery.cameras.revoke(name).name}")


@cameras.command("list")
def list_cameras(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """Every camera that is paired or was revoked, with the MQTT topic of its visits."""
    from transom.host.settings import server_settings
    from transom_server.events.outputs.topics import visit_topic

    integrations = server_settings(data).integrations
    with open_gallery(data) as gallery:
        known = gallery.cameras.all()
    if not known:
        err.print("no camera is paired; `transom serve` prints how to pair one")
    for camera in known:
        state, since = "revoked" if camera.revoked else "paired", camera.revoked_at or camera.paired_at
        topic = visit_topic(integrations, camera)
        if as_json:
            seen_at = camera.last_seen_at and camera.last_seen_at.isoformat()
            print_json(
                {"camera": camera.name, "state": state, "since": since.isoformat(), "key": camera.public_key}
                | {"last_seen_at": seen_at, "agent_version": camera.agent_version, "topic": topic}
            )
        else:
            out.print(f"{state:7}  {local_day(since)}  {camera.public_key[:8]}  {camera.name}  {topic}")


@cameras.command()
def health(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """How each paired camera is doing, as the running server sees it."""
    from transom.host.local_api import server_health

    doors = server_health(data)["cameras"]
    if as_json:
        for camera, gauges in doors.items():
            print_json({"camera": camera, **gauges})
    else:
        rows = ((camera, *_health(gauges)) for camera, gauges in doors.items())
        print_table(("Camera", "State", "Frames/s", "Valid depth"), rows)


def _health(gauges: dict[str, float]) -> tuple[str, str, str]:
    if not gauges["connected"]:
        return "offline", "", ""
    state = "no frames" if gauges["sensor_trouble"] else "door fault" if gauges["door_trouble"] else "online"
    return state, f"{gauges['frames_per_second']:.0f}", f"{gauges['valid_depth_ratio']:.0%}"
