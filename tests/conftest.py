import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.daemons import running_postgres

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

QUICK = (
    *(
        "agent/link/",
        "protocol/",
        "released/test_f77b8bb",
        "server/api/",
        "server/enrolment/",
        "server/pipeline/",
    ),
    *(f"server/operations/test_{name}" for name in ("badges", "doors", "merging", "roster", "rules")),
    *("server/storage/test_visit", "server/test_alerts"),
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(QUICK) and "postgresql" not in item.name:
            item.add_marker("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real frames, the head model and reference values, which is not part of the project."""
    if not os.environ.get("TRANSOM_SHARED"):
        pytest.skip("TRANSOM_SHARED is not set")
    return Path(os.environ["TRANSOM_SHARED"])


@pytest.fixture(scope="session")
def head_model_file(request, tmp_path_factory):
    """ICT's, on which the networks were trained, or without the shared folder a stand-in."""
    if os.environ.get("TRANSOM_SHARED"):
        return request.getfixturevalue("shared") / "data/head-model/ict_head.npz"
    from tests.heads import write_head_model

    return write_head_model(tmp_path_factory.mktemp("head") / "model.npz")


@pytest.fixture(scope="session")
def head_model(head_model_file):
    from transom_lab.simulator.head_model import load_head_model

    return load_head_model(head_model_file)


@pytest.fixture(scope="session")
def ict_heads(shared):
    """For a claim that holds for ICT's heads, and not for the stand-in's."""


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
