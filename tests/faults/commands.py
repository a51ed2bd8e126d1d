"""Goes through the commands beside a running server and agent: `python -m tests.faults.commands FOLDER`."""

import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import httpx
from typer.testing import CliRunner

from tests.faults.cameras import ADA, BO, recording
from tests.faults.sites import DIRECT
from transom.cli.app import app
from transom.processes import Process, ServerProcess

PACKAGES = ("transom", "transom_agent", "transom_lab", "transom_protocol", "transom_server")


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, (arguments, result.output)


def import_everything():
    """This stands for the commands that need a head model or torch: a library could report as it loads."""
    for package in PACKAGES:
        for module in walk_packages(import_module(package).__path__, f"{package}."):
            if not module.name.endswith(("__main__", "migrations.env")):  # These are scripts.
                with suppress(ModuleNotFoundError):
                    import_module(module.name)


def main(folder):
    data, camera, backup = folder / "data", folder / "camera", folder / "backup"
    ada = recording(ADA, folder)
    (folder / "set" / BO).mkdir(parents=True)
    recording(BO, folder / "set" / BO)
    run("enroll", ADA, ada, "--consent", "simulated", "--data", data)
    run("import", folder / "set", "--consent", "simulated", "--data", data)
    with ServerProcess(data) as server, Process("agent", ada, "--data", server.pair("door", camera)):
        server.wait_for_results(1)
        for url in (server.api_url, f"{server.api_url}/openapi.json", server.metrics_url):
            httpx.get(url, timeout=60, **DIRECT).raise_for_status()
        run("pair", server.contact, "--data", camera)
        run("replay", ada, "--lossless", "--data", camera)
        run("record", ada, folder / "copy.mcap", "--data", camera)
        run("doctor", ada, "--seconds", 0, "--data", camera)
        run("detect", ada)
        for arguments in (
            ("identify", ada),
            ("people",),
            ("people", "export", ADA, folder / "export.zip"),
            ("visits",),
            ("cameras", "health"),
            ("tokens", "create", "script"),
            ("doctor",),
            ("backup", backup),
            ("restore", backup),
            ("forget", BO),
        ):
            run(*arguments, "--data", data)
        run("demo")
        import_everything()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
