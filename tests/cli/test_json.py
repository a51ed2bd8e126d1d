"""Every command that lists takes --json, and then prints nothing else."""

import inspect
import json
import re

import pytest
import typer
from typer.testing import CliRunner

import transom
from transom.cli.app import app
from transom_protocol.keys import KeyPair

NOT_LISTS = "calendar import", "demo", "doors set", "people set", "simulate ", "train "
"""Their tables report on what they have just done."""
ARGUMENTS = {"door": "front", "group": "Staff", "name": "Ada"}


def commands(command, words=()):
    if words and getattr(command, "invoke_without_command", True):
        yield " ".join(words), command
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(below, (*words, word))


def lists(command):
    says_so = re.search(r"^(List|Show|Every)\b|show the list", command.help)
    return says_so or re.search(r"print_(table|list)\(", inspect.getsource(inspect.unwrap(command.callback)))


LISTS = {
    name: one
    for name, one in commands(typer.main.get_command(app))
    if lists(one) and not name.startswith(NOT_LISTS)
}


def test_whatever_lists_takes_json():
    assert {"groups show", "people", "cameras health"} <= set(LISTS)
    assert [
        name for name, one in LISTS.items() if not any("--json" in each.opts for each in one.params)
    ] == []


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    with transom.open(folder := tmp_path_factory.mktemp("data")) as site:
        site.cameras.pair("front", KeyPair.generate().public.hex())
        site.access.add_person("Ada")
        site.access.create_group("Staff", "Ada")
        site.access.issue_badge("Ada", "12:34567")
        site.allow("front", "Ada")
    return folder


@pytest.mark.parametrize("name", sorted(LISTS.keys() - {"detect", "cameras health"}))  # These have their own.
def test_each_line_is_an_object(name, data):
    needed = [ARGUMENTS[each.name] for each in LISTS[name].params if each.required]
    result = CliRunner().invoke(
        app, [*name.split(), *needed, "--json", "--data", str(data)], catch_exceptions=False
    )
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert (result.exit_code, {type(line) for line in found} - {dict}) == (0, set())
    if name in ("groups show", "people allow"):
        assert found == [{"person": "Ada"}]
