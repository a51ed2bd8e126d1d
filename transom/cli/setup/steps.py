"""Setup's steps. Whatever can be refused about the host is refused before anything is changed."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile

from transom.cli.setup.devices import as_toml, find_camera, with_devices
from transom.cli.setup.dialogue import Dialogue, Wishes
from transom.cli.setup.hosts import MARK_FILE, Host
from transom.cli.terminal import err, out
from transom.host import is_agent_only
from transom.host.pairing import SERVER_KEY_FILE, camera_keys, paired_servers, remember_servers, server_keys
from transom.host.settings import agent_settings, checked, read_toml
from transom_agent.door.wiring import door_extra
from transom_agent.door_settings import BusSettings
from transom_agent.settings import AgentSettings
from transom_protocol.errors import UsageError
from transom_protocol.keys import Contact

PAIRING_S = 60


def set_up(host: Host, wishes: Wishes, dialogue: Dialogue) -> None:
    if (host.server_data / MARK_FILE).exists():
        raise UsageError(f"{host.server_data}: holds a simulated door; give a real one another folder")
    source = find_camera(host.root, wishes)
    before = agent_settings(host.agent_data)
    settings, own_files = _agent_settings(host, source, before, wishes, dialogue)
    elsewhere = _servers_elsewhere(host, settings, wishes, dialogue)
    has_door, serves = bool(settings.door), not elsewhere
    files = dialogue.to_write(host.files(source, has_door=has_door, serves=serves))
    if serves:
        from transom.cli.setup.first_door import FirstDoor

        first_door = FirstDoor.planned(host, settings.door, wishes, dialogue)

    host.prepare(has_door=has_door, serves=serves)
    with host.as_agent():
        key = camera_keys(host.agent_data).public.hex()
        if settings.door and settings.door.reader:  # Before it is in the settings, so a failure is retried.
            _pair_reader(settings.door.reader, before, host.agent_data)
        _write(own_files, 0o600)
    _write(files, 0o644)

    servers = elsewhere or [first_door.start_server(key, afresh=bool(files))]
    has_moved = False
    with host.as_agent():
        if (elsewhere or host.agent_data != host.server_data) and not settings.servers:
            has_moved = servers != paired_servers(host.agent_data)
            remember_servers(host.agent_data, servers)
    host.start_agent(source, afresh=bool(files or own_files or has_moved))
    if serves:
        first_door.lead(key)
    else:
        err.print("Unless you have, run this on the server. Then enrol someone in its console.")
        out.print(f"transom cameras add NAME {key}")
    err.print(host.last_words(source, serves=serves))


def _agent_settings(
    host: Host, source: str, before: AgentSettings, wishes: Wishes, dialogue: Dialogue
) -> tuple[AgentSettings, dict[Path, str]]:
    """Those that will hold, and their file if it is to be written."""
    file = host.agent_data / "agent.toml"
    old = read_toml(file) if file.exists() else {}
    values = with_devices(old, source, host.root, wishes, dialogue)
    settings = checked(AgentSettings, values, file)
    files = {} if settings == before else dialogue.to_write({file: as_toml(values)})
    return settings if files else before, files


def _servers_elsewhere(
    host: Host, settings: AgentSettings, wishes: Wishes, dialogue: Dialogue
) -> list[Contact]:
    """Empty if the server is to run on this host."""
    known = [*map(Contact.parse, settings.servers)] or paired_servers(host.agent_data)
    typed = wishes.server
    if not (typed or known) and is_agent_only():
        typed = dialogue.ask("The server, as KEY@HOST:PORT from `transom serve`")
        if not typed:
            raise UsageError("this is an agent-only install, so name its server: --server KEY@HOST:PORT")
    if typed and (wanted := Contact.parse(typed.removeprefix("transom pair "))) not in known:
        if settings.servers:
            raise UsageError("agent.toml names the servers: change them there")
        change = "".join(f"  -{each}\n" for each in known) + f"  +{wanted}"
        if not known or dialogue.may_replace("this camera's server", change):
            known = [wanted]
    has_key = os.path.lexists(host.server_data / SERVER_KEY_FILE) and not is_agent_only()
    if not known or (has_key and server_keys(host.server_data).public in [each.key for each in known]):
        return []
    if wishes.name or wishes.badge or wishes.door or wishes.face_alone:
        raise UsageError("this camera's server is on another host: name the door and enrol people there")
    return known


def _pair_reader(reader: BusSettings, before: AgentSettings, data: Path) -> None:
    with door_extra():
        from transom_agent.door.bus_key import BusKey
        from transom_agent.door.pairing import pair

    if not (before.door and before.door.reader == reader and BusKey("reader", reader, data).value):
        err.print(f"Put the reader in install mode, so that it takes a key. Waiting up to {PAIRING_S} s.")
        pair("reader", reader, data, PAIRING_S)
        err.print("Paired with the reader.")


def _write(files: dict[Path, str], mode: int) -> None:
    """Each whole or not at all."""
    for path, text in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
                draft.write(text)
                draft.flush()
                os.fchmod(draft.fileno(), mode)
                os.fsync(draft.fileno())
            Path(draft.name).replace(path)
        except OSError as error:
            raise UsageError(f"{path}: cannot be written: {error.strerror}") from error
        err.print(f"Wrote {path}")
