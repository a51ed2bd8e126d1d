"""`transom setup`: the newcomer's page, and a stand-in for systemd that runs the units' commands."""

import os
import re
import shlex
import subprocess
import sys
import threading
import tomllib
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path

import pytest
from typer.testing import CliRunner

import transom
from tests.daemons import eventually
from transom.cli.app import app
from transom.cli.setup import first_door
from transom.cli.setup.devices import as_toml
from transom.cli.setup.dialogue import Dialogue, Wishes
from transom.cli.setup.steps import set_up
from transom.demo.badges import BADGE
from transom.host import services
from transom.host.pairing import paired_servers
from transom.host.settings import agent_settings
from transom.processes import Process, ServerProcess
from transom.testing import RECORDINGS
from transom_agent import Sensor
from transom_protocol.cards import card_for_panel
from transom_protocol.keys import Address, Contact, KeyPair

ROOT = Path(__file__).parents[2]
UNATTENDED = Dialogue(is_heard=False)
ELSEWHERE = str(Contact(KeyPair.generate().public, Address("127.0.0.1", 1)))
OWN_CAMERA = "tests.deploy.test_setup:CAMERA"
CAMERA = Sensor("camera that is never opened", lambda *_: ())


def test_a_newcomer_opens_a_simulated_door_in_the_pages_steps(program, tmp_path):
    section = (ROOT / "docs/first-door.md").read_text().split("\n## ")[1]
    assert 1 < len(re.findall(r"(?m)^\d+\. ", section)) <= 6
    program("uv")
    clone = {"UV_PROJECT": str(ROOT), "UV_PROJECT_ENVIRONMENT": sys.prefix, "UV_NO_SYNC": "1"}
    steps = re.findall(r"(?m)^ +\$ (.*)\n((?: +[^$` ].*\n)*)", section)
    assert "The door opened" in steps[0][1]
    for command, shown in steps:
        done = subprocess.run(
            shlex.split(command),
            cwd=tmp_path,
            env=os.environ | clone,
            input="",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert re.fullmatch(
            r"\s+".join(map(re.escape, shown.split())).replace("…", ".*"), done.stdout.strip()
        )


def test_the_simulated_person_is_kept_out_of_a_real_gallery(tmp_path):
    transom.open(tmp_path).close()
    refusal = CliRunner().invoke(app, ["setup", "--simulated", "--data", str(tmp_path)]).exception
    assert "is in use" in str(refusal)
    assert not (tmp_path / "camera.key").exists()


def test_and_a_real_door_out_of_the_simulated_persons_gallery(tmp_path):
    (tmp_path / "simulated").touch()
    refusal = CliRunner().invoke(app, ["setup", "--data", str(tmp_path)]).exception
    assert "holds a simulated door" in str(refusal)


class System(ExitStack):
    """Takes the place of the programs that change a host. It has no users, so everything is ours."""

    def __init__(self, root, monkeypatch):
        super().__init__()
        self.root, self.commands, self.running, self.runs_units = root, [], {}, False
        (root / "run/systemd/system").mkdir(parents=True)
        monkeypatch.setattr(services, "run", self._run)
        monkeypatch.setattr(services, "acting_as", lambda user: nullcontext())
        self.host = services.Services(root, Path("/srv/transom/bin"))
        self.settings = self.host.agent_data / "agent.toml"

    def files(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def set_up(self, dialogue=UNATTENDED, **wishes):
        set_up(self.host, Wishes(**{"source": OWN_CAMERA} | wishes), dialogue)

    def _run(self, *command):
        self.commands.append(" ".join(map(str, command)))
        if command[0] == "install":
            command[-1].mkdir(parents=True, exist_ok=True)
        elif self.runs_units and command[1] in ("start", "restart") and command[2] not in self.running:
            self.running[command[2]] = self.enter_context(self._started(command[2]))

    def _started(self, unit):
        text = "".join(file.read_text() for file in sorted(self.root.glob(f"etc/systemd/system/{unit}*/*")))
        text = (self.root / "etc/systemd/system" / unit).read_text() + text
        variables = dict(re.findall(r"(?m)^Environment=(\w+)=(.*)", text))
        line = re.sub(r"\${(\w+)}", lambda name: variables[name[1]], re.search(r"ExecStart=(.*)", text)[1])
        program, *arguments = line.split()
        assert program == "/srv/transom/bin/transom"
        data = self.root / variables["TRANSOM_DATA"].lstrip("/")
        if arguments == ["serve"]:
            return ServerProcess(data)
        return Process(*arguments, "--data", data, environment={"PYTHONPATH": str(self.root)})


@pytest.fixture
def system(tmp_path, monkeypatch):
    with System(tmp_path, monkeypatch) as system:
        yield system


def test_one_host_goes_from_a_reader_in_install_mode_to_a_relay_that_opens(system, monkeypatch):
    osdp = pytest.importorskip("osdp")
    from tests.door import doors, rig

    monkeypatch.setattr(rig, "_info", lambda pty, _: osdp.PDInfo(0, pty, flags=[osdp.LibFlag.InstallMode]))
    root, system.runs_units, card = system.root, True, card_for_panel(BADGE)
    monkeypatch.syspath_prepend(root)
    reader = system.enter_context(closing(rig.BadgeReader(key=None)))
    door = doors.Door(None, "", root, reader, None)
    (root / "dev/serial/by-id").mkdir(parents=True)
    (root / "dev/serial/by-id/usb-RS485").symlink_to(reader.pty.path)
    posing = [*transom.read_frames(RECORDINGS / "enrol/sim-a.mcap")]
    monkeypatch.setattr(
        doors, "frames_of", lambda scene, real=doors.frames_of: posing if scene == "posing" else real(scene)
    )

    def hold_badge():
        reader.wait_until_polled()
        reader.present(card)

    def obey(line):
        """The person does what setup says."""
        if "stand alone" in line:
            door.show("posing")
        elif "badge to the reader" in line:
            threading.Thread(target=hold_badge, daemon=True).start()
        elif "walk up again" in line:
            door.clear()
            door.show("sim-a")
            reader.present(card)

    monkeypatch.setattr(first_door.err, "print", obey)
    wishes = {"source": f"stage:camera:{root}", "relay_pin": rig.RELAY, "active_high": True, "reader": "find"}
    system.set_up(**wishes, name="Ada", consent="form 7")
    assert eventually(lambda: door.pins.pulses(rig.RELAY)) == 1
    assert "usermod --append --groups video,dialout,gpio transom-agent" in system.commands
    assert {f"systemctl enable transom-{role}.service" for role in ("agent", "server")} <= {*system.commands}

    kept = {path: text for path, text in system.files().items() if path.suffix in (".toml", ".key", ".conf")}
    system.commands.clear()
    system.set_up(**wishes)
    assert kept.items() <= system.files().items()
    assert not [command for command in system.commands if "restart" in command]
    with transom.open(system.host.server_data) as site:
        assert [badge.number for badge in site.access.badges("Ada")] == [BADGE]
        site.cameras.revoke("front door")
    with pytest.raises(transom.InputError, match="was revoked"):
        system.set_up(**wishes)


def test_a_camera_for_a_server_elsewhere_gets_no_server_and_keeps_its_pairing(system, capsys):
    system.set_up(server=ELSEWHERE, turn=90)
    assert capsys.readouterr().out.startswith("transom cameras add NAME ")
    assert agent_settings(system.host.agent_data).mounting.turn_deg == 90
    before = system.files()
    assert {path.name for path in before} == {
        *("70-transom.rules", "transom-agent.service", "source.conf"),
        *("agent.toml", "camera.key", "paired.json"),
    }
    system.set_up()
    assert system.files() == before
    assert [*map(str, paired_servers(system.host.agent_data))] == [ELSEWHERE]


def test_an_agent_only_install_can_set_itself_up(tmp_path):
    (tmp_path / "own.py").write_text("from transom_agent import Sensor\ncamera = Sensor('camera', list)")
    code = "import sys; sys.modules.update(numba=None, sqlalchemy=None, httpx=None)\n"
    code += "from transom.cli.app import main; main()"
    command = [sys.executable, "-c", code, "setup", "--source", "own:camera", "--data", "data"]
    refused, done = (
        subprocess.run(command + more, cwd=tmp_path, input="", capture_output=True, text=True)
        for more in ([], ["--server", ELSEWHERE])
    )
    assert "name its server" in refused.stderr
    assert (done.returncode, done.stdout.split()[:3]) == (0, ["transom", "cameras", "add"]), done.stderr


@pytest.mark.parametrize("changed", ["settings", "unit", "server"])
def test_nothing_is_replaced_without_a_yes(changed, system, monkeypatch):
    system.set_up(server=ELSEWHERE)
    system.settings.write_text("# Mine\ncolour = true\n[mounting]\ntilt_deg = 10.5\n")
    wishes = {"settings": {"turn": 90}, "unit": {}, "server": {"server": f"{ELSEWHERE}1"}}[changed]
    if changed == "unit":
        (system.root / "etc/systemd/system/transom-agent.service").write_text("mine")
    before, system.commands = system.files(), []
    with pytest.raises(transom.UsageError, match="--overwrite"):
        system.set_up(**wishes)
    assert (system.files(), system.commands) == (before, [])

    monkeypatch.setattr("typer.prompt", lambda *_, **__: "")
    for answer in (False, True):
        monkeypatch.setattr("typer.confirm", lambda *_, answer=answer, **__: answer)
        system.set_up(Dialogue(is_heard=True), **wishes)
        assert (system.files() != before) is answer
    assert agent_settings(system.host.agent_data).mounting.tilt_deg == 10.5


@pytest.mark.parametrize(
    ("wishes", "cause"),
    [
        ({"source": None}, "no Orbbec, RealSense or Kinect"),
        ({"source": "door.mcap"}, "not a sensor"),
        ({"source": f"{OWN_CAMERA}:a\nUser=root"}, "not a sensor|no space"),
        ({"relay_pin": 17}, "--active-high or --active-low"),
        ({"relay_pin": 99, "active_high": True}, "relay.pin"),
        ({"turn": 45}, "turn_deg"),
        ({"reader": "find"}, "needs a lock"),
        ({"server": "hall"}, "KEY@HOST:PORT"),
        ({"server": ELSEWHERE, "name": "Ada"}, "another host"),
        ({"consent": "form 7"}, "--name"),
        ({"name": " "}, "name"),
    ],
)
def test_a_wrong_option_is_named_before_anything_is_changed(wishes, cause, system):
    with pytest.raises(transom.TransomError, match=cause):
        system.set_up(**wishes)
    assert (system.files(), system.commands) == ({}, [])


def test_the_camera_on_usb_is_found(system, monkeypatch):
    (device := system.root / "sys/bus/usb/devices/2-1").mkdir(parents=True)
    for name, text in {
        "idVendor": "2bc5",
        "idProduct": "0669",
        "busnum": "2",
        "devnum": "3",
        "speed": "5000",
    }.items():
        (device / name).write_text(text)
    monkeypatch.setattr("transom_agent.sources.sensors.orbbec.find_spec", lambda name: None)
    with pytest.raises(transom.UsageError, match="pip install --no-deps pyorbbecsdk2"):
        system.set_up(source=None, server=ELSEWHERE)
    monkeypatch.setattr("transom_agent.sources.sensors.orbbec.find_spec", lambda name: True)
    system.set_up(source=None, server=ELSEWHERE)
    assert "SOURCE=orbbec\n" in next(system.root.rglob("source.conf")).read_text()


def test_a_reader_is_found_at_its_own_address_though_it_has_a_key(monkeypatch):
    osdp = pytest.importorskip("osdp")
    from tests.door import rig
    from transom_agent.door.scan import find_reader

    secure = {"flags": [osdp.LibFlag.EnforceSecure]}
    monkeypatch.setattr(rig, "_info", lambda pty, key: osdp.PDInfo(2, pty, bytes.fromhex(key), **secure))
    with closing(rig.BadgeReader()) as reader:
        assert find_reader(reader.pty.path).address == 2


def test_settings_are_written_as_they_were_read():
    values = {
        "servers": ["a", 'b"\\'],
        "colour": True,
        "door": {"relay": {"pin": 1}, "reader": {"port": "/é"}},
    }
    assert tomllib.loads(as_toml(values)) == values


def test_a_services_files_are_made_as_its_user_and_root_comes_back():
    if os.geteuid():
        with pytest.raises(PermissionError), services.acting_as("nobody"):
            pass
        return
    code = "import os; from transom.host.services import acting_as\n"
    code += "with acting_as('nobody'): print(os.geteuid() > 0, os.getegid() > 0, 0 in os.getgroups())\n"
    code += "print(os.geteuid(), os.getegid())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True True False\n0 0\n"
