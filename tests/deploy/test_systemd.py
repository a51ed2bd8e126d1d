import re
import shlex
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest
import typer

from transom.cli.app import AGENT_COMMANDS, app
from transom_agent.sources.sensors.recovery import LONGEST_PAUSE_TICKS, PATIENT_TICKS, TICK_S
from transom_agent.sources.sensors.sensor import BUILT_IN
from transom_agent.sources.sensors.usb import KINECT_CAMERAS, KINECT_OTHER_PARTS

UNITS = ["transom-agent.service", "transom-server.service"]
INSTALLED = "/opt/transom/bin"


def values(unit, key):
    return re.findall(rf"^{key}=(.*)$", unit.read_text(), re.M)


@pytest.mark.parametrize("name", UNITS)
def test_systemd_finds_no_fault_and_little_exposure(name, deploy, program, tmp_path):
    unit = tmp_path / name
    text = (deploy / "systemd" / name).read_text()
    unit.write_text(text.replace(INSTALLED, str(Path(sys.executable).parent)))
    analyze = program("systemd-analyze")
    verified = subprocess.run(
        [analyze, "verify", "--recursive-errors=no", unit], capture_output=True, text=True
    )
    assert verified.returncode == 0, verified.stderr
    assert name not in verified.stderr  # Older versions only warn of an unknown key.
    subprocess.run([analyze, "security", "--offline=true", "--threshold=25", unit], check=True)


@pytest.mark.parametrize("name", UNITS)
def test_a_unit_runs_a_real_command_on_the_folder_that_systemd_makes(name, deploy):
    unit = deploy / "systemd" / name
    environment = dict(pair.split("=") for pair in values(unit, "Environment"))
    (line,) = values(unit, "ExecStart")
    executable, command, *arguments = shlex.split(re.sub(r"\${(\w+)}", lambda m: environment[m[1]], line))
    parsed = typer.main.get_command(app).commands[command].make_context(command, arguments)
    assert executable == f"{INSTALLED}/transom"
    assert command == "serve" or parsed.params["source"] in BUILT_IN
    assert [environment["TRANSOM_DATA"]] == [f"/var/lib/{each}" for each in values(unit, "StateDirectory")]


@pytest.mark.parametrize("name", ["transom-agent.service", "door.conf"])
def test_an_appliance_has_every_command_that_its_units_run(name, deploy):
    (line,) = values(deploy / "systemd" / name, r"Exec\w+")
    assert line.split()[1] in AGENT_COMMANDS


def test_the_watchdog_outlasts_the_agents_longest_healthy_silence(deploy):
    unit = deploy / "systemd/transom-agent.service"
    assert values(unit, "Type") == ["notify"]
    assert int(*values(unit, "WatchdogSec")) > 2 * (PATIENT_TICKS + LONGEST_PAUSE_TICKS) * TICK_S


def test_names_stay_out_of_the_journal(deploy):
    assert values(deploy / "systemd/transom-server.service", "StandardOutput") == ["null"]


def assigned_by_udev(rules, **attributes):
    """A model of udev's matching, since `udevadm verify` is newer than Debian 12. Any other syntax fails."""
    device = {"SUBSYSTEM": "usb", **{f"ATTR{{{name}}}": value for name, value in attributes.items()}}
    assigned = {}
    for rule in re.findall(r"^[^#\n].*", rules.read_text(), re.M):
        terms = [
            re.fullmatch(r'([A-Z]+(?:{[\w/]+})?)(==?)"([^"]+)"', term).groups() for term in rule.split(", ")
        ]
        tests = [(device.get(key, ""), text.split("|")) for key, sign, text in terms if sign == "=="]
        if all(any(fnmatch(value, pattern) for pattern in patterns) for value, patterns in tests):
            assigned |= {key: text for key, sign, text in terms if sign == "="}
    return assigned


def test_udev_gives_the_agents_group_every_supported_camera_and_nothing_else(deploy):
    rules = deploy / "udev/70-transom.rules"
    (group,) = values(deploy / "systemd/transom-agent.service", "SupplementaryGroups")
    kinects = [{"idVendor": id[:4], "idProduct": id[5:]} for id in KINECT_CAMERAS | KINECT_OTHER_PARTS]
    for device in (*kinects, {"product": "Intel(R) RealSense(TM) Depth Camera 435"}, {"idVendor": "2bc5"}):
        assert assigned_by_udev(rules, **device) == {
            "GROUP": group,
            "MODE": "0660",
            "ATTR{power/control}": "on",
        }
    assert not assigned_by_udev(rules, idVendor="045e", idProduct="0745", product="Keyboard")


def test_the_doors_drop_in_reaches_every_kind_of_port(deploy):
    drop_in = deploy / "systemd/door.conf"
    kinds = ("ttyUSB", "ttyACM", "ttyAMA", "ttyS", "ttySC", "gpiochip")  # As /proc/devices names them.
    assert set(values(drop_in, "DeviceAllow")) == {f"char-{kind} rw" for kind in kinds}
    assert values(drop_in, "SupplementaryGroups") == ["dialout gpio"]
