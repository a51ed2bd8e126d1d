"""Transom as systemd's services: each has a user and a data folder of its own."""

import os
import pwd
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from transom_protocol.errors import TransomError, UsageError

SHIPPED = Path(__file__).with_name("system")
USUAL_PROGRAMS = "/opt/transom/bin"
HIDDEN_FROM_SERVICES = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
SERVER_USER, AGENT_USER = "transom", "transom-agent"
SERVER_UNIT, AGENT_UNIT = "transom-server.service", "transom-agent.service"
UDEV_RULES = "70-transom.rules"


@dataclass
class Services:
    """For root. Each step may be repeated."""

    root: Path = Path("/")
    programs: Path = Path(sys.executable).parent

    def __post_init__(self) -> None:
        if not (self.root / "run/systemd/system").is_dir():
            raise UsageError("this host does not run systemd; to set up with no services, pass --data FOLDER")
        if any(map(self.programs.is_relative_to, HIDDEN_FROM_SERVICES)):
            raise UsageError(f"a service cannot see {self.programs}: install Transom in /opt/transom")
        self.server_data = self.root / "var/lib" / SERVER_USER
        self.agent_data = self.root / "var/lib" / AGENT_USER

    def files(self, source: str, *, has_door: bool, serves: bool) -> dict[Path, str]:
        units = self.root / "etc/systemd/system"
        drop_ins = units / f"{AGENT_UNIT}.d"
        shipped = [self.root / "etc/udev/rules.d" / UDEV_RULES, units / AGENT_UNIT]
        shipped += [drop_ins / "door.conf"] * has_door + [units / SERVER_UNIT] * serves
        texts = {path: (SHIPPED / path.name).read_text(encoding="utf-8") for path in shipped}
        return {path: text.replace(USUAL_PROGRAMS, str(self.programs)) for path, text in texts.items()} | {
            drop_ins / "source.conf": f"[Service]\nEnvironment=SOURCE={_unit_word(source)}\n"
        }

    def prepare(self, *, has_door: bool, serves: bool) -> None:
        groups = ["video", *["dialout", "gpio"] * has_door]
        for group in groups:  # Ubuntu has no gpio, and the service would not start without it.
            run("groupadd", "--force", "--system", group)
        _add_user(AGENT_USER, self.agent_data)
        run("usermod", "--append", "--groups", ",".join(groups), AGENT_USER)
        if serves:
            _add_user(SERVER_USER, self.server_data)

    def as_agent(self) -> AbstractContextManager[None]:
        return acting_as(AGENT_USER)

    def as_server(self) -> AbstractContextManager[None]:
        return acting_as(SERVER_USER)

    def start_server(self, *, afresh: bool) -> None:
        _start(SERVER_UNIT, afresh=afresh)

    def start_agent(self, source: str, *, afresh: bool) -> None:
        """Its drop-in names the source."""
        run("udevadm", "control", "--reload")
        run("udevadm", "trigger", "--settle", "--subsystem-match=usb")
        _start(AGENT_UNIT, afresh=afresh)

    def check(self) -> None:
        """systemd restarts whatever ends."""

    def where_to_look(self) -> str:
        return "see `journalctl -u 'transom-*'`"

    def last_words(self, source: str, *, serves: bool) -> str:
        user, data = (SERVER_USER, self.server_data) if serves else (AGENT_USER, self.agent_data)
        return (
            "Transom now starts with this computer. To run its other commands:\n"
            f"  alias transom='sudo -u {user} env TRANSOM_DATA={data} {self.programs}/transom'"
        )


@contextmanager
def acting_as(user: str) -> Iterator[None]:
    """So that what is made in a service's folder is its own, and no link in there can lead root astray."""
    entry = pwd.getpwnam(user)
    with ExitStack() as stack:
        stack.callback(os.environ.update, HOME=str(Path.home()))
        os.environ["HOME"] = entry.pw_dir  # Where numba keeps what it cannot keep beside the code.
        stack.callback(os.setgroups, os.getgroups())
        os.initgroups(user, entry.pw_gid)
        stack.callback(os.setegid, os.getegid())
        os.setegid(entry.pw_gid)
        stack.callback(os.seteuid, os.geteuid())
        os.seteuid(entry.pw_uid)
        yield


def run(*command: str | Path) -> None:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except OSError as error:
        raise TransomError(f"{command[0]} cannot be run: {error.strerror}") from error
    if done.returncode:
        raise TransomError(f"`{' '.join(map(str, command))}` failed: {' '.join(done.stderr.split())}")


def _add_user(user: str, home: Path) -> None:
    try:
        pwd.getpwnam(user)
    except KeyError:
        run("useradd", "--system", "--user-group", "--home-dir", home, user)
    run("install", "--directory", "--mode=0700", f"--owner={user}", f"--group={user}", home)


def _start(unit: str, *, afresh: bool) -> None:
    run("systemctl", "daemon-reload")
    run("systemctl", "enable", unit)
    run("systemctl", "restart" if afresh else "start", unit)


def _unit_word(source: str) -> str:
    if not source.isprintable() or set(source) & set(" \"'\\"):
        raise UsageError(f"{source!r}: a service's source may hold no space, quote or backslash")
    return source.replace("%", "%%")
