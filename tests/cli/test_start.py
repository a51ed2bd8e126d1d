import subprocess
import sys
from importlib import import_module
from pkgutil import iter_modules

import pytest
import typer

from transom import cli
from transom.cli.app import COMMANDS, MODULES

LIST_MODULES = """
import atexit, sys
from transom.cli.app import main

atexit.register(lambda: print(*sys.modules))
main()
"""


def test_every_command_is_listed_with_its_module():
    found = {}
    for module in iter_modules(cli.__path__):
        commands = getattr(import_module(f"transom.cli.{module.name}"), "commands", None)
        if isinstance(commands, typer.Typer):
            found |= dict.fromkeys(typer.main.get_group(commands).commands, module.name)
    assert found == {name: MODULES.get(name, name) for name in COMMANDS}


@pytest.mark.parametrize(
    ("arguments", "needless"),
    [
        ("--help", {"pydantic", "sqlalchemy", "numba"}),
        ("people --help", {"numpy", "transom.cli.serve"}),
        ("people add Ada --data data", {"PIL", "numba", "onnxruntime", "transom_agent.settings"}),
    ],
)
def test_a_command_loads_only_what_it_needs(tmp_path, arguments, needless):
    command = [sys.executable, "-c", LIST_MODULES, *arguments.split()]
    loaded = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()[-1].split()
    assert "typer" in loaded
    assert not needless & set(loaded)
