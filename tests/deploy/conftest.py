import json
import os
import shutil
from pathlib import Path

import pytest

from tests.receivers import receiving
from transom.processes import Process, ServerProcess
from transom.testing import RECORDINGS


@pytest.fixture(scope="session")
def deploy():
    return Path(__file__).parents[2] / "deploy"


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """A real one, which knows sim-a and has a webhook."""
    data = tmp_path_factory.mktemp("server")
    Process(
        "enroll", "sim-a", RECORDINGS / "enrol/sim-a.mcap", "--consent", "simulated", "--data", data
    ).finish()
    with receiving() as receiver:
        environment = {"TRANSOM_SERVER_INTEGRATIONS__WEBHOOKS": json.dumps([receiver.settings])}
        with ServerProcess(data, environment=environment) as server:
            yield server


@pytest.fixture(autouse=True)
def _no_real_installation(monkeypatch):
    for name in [name for name in os.environ if name.startswith("TRANSOM_")]:
        monkeypatch.delenv(name)
