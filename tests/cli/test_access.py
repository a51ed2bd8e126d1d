"""The commands and the Python example of docs/access.md."""

import json
import re
import shlex
from datetime import datetime
from pathlib import Path

import pytest
from typer.testing import CliRunner

import transom
from transom.cli.app import app
from transom_protocol.errors import InputError, UsageError
from transom_server.operations.actor import Actor
from transom_server.operations.cameras import pair_camera
from transom_server.storage.gallery import Gallery

PAGE = (Path(__file__).parents[2] / "docs/access.md").read_text()


def block(kind):
    return re.search(f"(?s)```{kind}\n(.*?)```", PAGE)[1]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("staff.csv").write_text(block("csv"))
    with Gallery.open(tmp_path / "data") as gallery:
        pair_camera(Actor(gallery), "front door", "key")
    return lambda line: CliRunner().invoke(
        app, [*shlex.split(line), "--data", "data"], catch_exceptions=False
    )


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_docs_commands_give_the_answer_that_they_show(run):
    *commands, answer = block("console").splitlines()
    results = [run(command.removeprefix("$ transom ")) for command in commands]
    assert ({result.exit_code for result in results}, results[-1].stdout) == ({0}, answer + "\n")
    check = "doors check 'Front Door' 李明 --at 2030-12-24T07:00"
    assert run(check).stdout == "refused: not_enrolled\n"
    run("people set 李明 --badge-only")
    assert run(check).stdout == "allowed: in_hours, through Staff\n"
    run("people set 李明 --no-badge-only")
    assert [(rule["name"], rule["hours"]) for rule in lines(run("doors rules 'front door' --json"))] == [
        ("Staff", "mon-fri 07:00-19:00"),
        ("Ada", None),
    ]
    assert [person["name"] for person in lines(run("people --needs-enrolling --json"))] == ["Ada", "李明"]
    assert "through the group Staff" in run("people disallow 'front door' Ada").stderr
    assert re.search(r"access_lost +Ada +front door", run("people audit --names").stdout)
    assert "Ada" not in run("people audit").stdout
    _, *hers = run("people audit --names --about ada").stdout.splitlines()
    assert ["Ada" in line for line in hers] == [True] * max(len(hers), 1)
    run("calendar reopen 2030-12-25")
    assert lines(run("calendar --json"))[0]["closed_days"] == [{"day": "2030-12-26", "door": None}]


def test_the_docs_python_prints_what_it_says(run, capsys):
    exec(block("python"), {"transom": transom, "datetime": datetime})
    assert capsys.readouterr().out == "in_hours\n"


def test_groups_badges_and_settings_change_and_are_listed(run):
    for line in (
        *("people add Ada --id E1", "people add Bo", "people set Bo --badge-only --home-assistant"),
        *(
            "groups create Staff Ada",
            "groups add staff Bo",
            "groups remove staff Ada",
            "groups rename staff Crew",
        ),
        *("groups create Other", "groups delete other", "badges issue Ada 7", "badges issue Bo 012-0034"),
        *("badges revoke 007", "doors set 'front door' --mode face_alone --cooldown 9 --alert-picture"),
    ):
        assert run(line).exit_code == 0
    assert (lines(run("groups --json")), run("groups show crew").stdout) == (
        [{"group": "Crew", "size": 1}],
        "Bo\n",
    )
    assert [(badge["number"], badge["person"]) for badge in lines(run("badges --json"))] == [("12:34", "Bo")]
    assert re.search(r"front door +face_alone +yes +9 s +yes", run("doors").stdout)
    assert re.search(r"Ada +needs enrolling .* E1\nBo +badge only .* Crew", run("people").stdout)


def test_a_door_is_added_and_renamed_and_a_camera_is_paired_at_it_and_moved(run):
    for line in (
        "doors add bay",
        f"cameras add outside {'0a' * 32} --door bay",
        "cameras move 'front door' bay",
    ):
        assert run(line).exit_code == 0
    run("doors rename bay dock")
    found = {door["door"]: door["cameras"] for door in lines(run("doors --json"))}
    assert found == {"dock": ["front door", "outside"], "front door": []}


def test_a_door_is_given_factors_and_hours_and_is_held_and_locked_down(run):
    def settings():
        return lines(run("doors --json"))[0]

    for line in ("calendar time-zone UTC", "people add Bo", "doors allow 'front door' Bo"):
        run(line)
    timed = "--timed-mode 'badge_alone=mon 9-12' --timed-mode 'badge_alone=tue 9-12'"
    changed = run(f"doors set 'front door' --mode badge_and_pin {timed} --unlock-hours 'sat 9-10'")
    assert "1 with a rule here may lack" in changed.stderr
    assert settings()["timed_modes"] == [{"mode": "badge_alone", "hours": "mon-tue 09:00-12:00"}]
    run("doors set 'front door' --timed-mode '' --unlock-hours ''")
    assert (settings()["timed_modes"], settings()["unlock_hours"]) == ([], None)
    typed = CliRunner().invoke(app, ["pins", "set", "bo", "--data", "data"], input="4817\n")
    assert (typed.output, lines(run("pins --json"))[0]["person"]) == ("Bo has a new PIN.\n", "Bo")
    assert lines(run("doors left-to-enrol 'front door' --mode badge_and_pin --json"))[0]["lacks"] == ["badge"]
    run("doors hold 'front door' --minutes 5")
    assert settings()["hold_until"]
    assert "has not heard" in run("doors lock-down --all").stderr
    assert (settings()["hold_until"], "locked down" in run("doors state").stdout) == (None, True)
    run("doors lift-lockdown 'front door'")
    assert not settings()["locked_down"]
    assert "locked_down: True -> False" in run("people audit").stdout


def test_a_mistake_is_named_and_grants_nothing(run):
    run("people add Ada")
    for line, cause in [
        ("doors allow 'front door' Ada --hours 'mon 8-9'", "calendar time-zone"),
        ("doors allow 'front door' Ada --hours ''", "hours is empty"),
        ("doors allow 'front door' Ada --group Nobody", "no group"),
        ("doors allow 'front door'", "name people"),
        ("doors set 'front door' --mode open", "must be one of"),
        ("doors set 'front door' --cooldown nan", "from 0 to"),
        ("doors set 'front door' --offline-mode face_alone", "can fall back on"),
        ("doors hold 'front door' --until 17:00", "calendar time-zone"),
        ("doors lock-down", "name the doors"),
        ("calendar time-zone ../../etc", "not a time zone"),
        ("people renew Ada --consent form", "no face"),
        ("enroll Ada nowhere", "without consent"),
    ]:
        with pytest.raises((InputError, UsageError), match=cause):
            run(line)
    assert run("doors rules 'front door' --json").stdout == ""


def test_days_and_suspension_shut_someone_out(run):
    def access(day):
        (found,) = lines(run(f"doors who 'front door' --at 2030-06-{day}T23:59 --json"))
        assert lines(run(f"people doors Bo --at 2030-06-{day}T23:59 --json")) == [found]
        return found["access"]

    run("calendar time-zone Pacific/Auckland")
    run("people add Bo --badge-only --first-day 2030-06-11")
    run("people set Bo --last-day 2030-06-16 --pass-last-day 2030-06-15")
    run("badges issue Bo 12:1 --last-day 2030-06-13")
    run("doors allow 'front door' Bo --first-day 2030-06-12")
    assert [access(day) for day in range(10, 18)] == [
        *("outside_days", "rule_outside_days", "always", "always"),
        *("badge_needed", "badge_needed", "not_enrolled", "outside_days"),
    ]
    run("people suspend Bo --reason 'on leave'")
    assert (access(12), "suspended: on leave" in run("people").stdout) == ("suspended", True)
    run("people resume Bo")
    run("people set Bo --last-day ''")
    assert (access(12), access(17)) == ("always", "not_enrolled")
    run("people remove-access Bo")
    assert (run("badges --json").stdout, lines(run("badges --revoked --json"))[0]["number"]) == ("", "12:1")
