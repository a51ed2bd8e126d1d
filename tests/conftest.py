import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.daemons import running_postgres

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

QUICK = (
    "agent/link/",
    "lab/test_simulator",
    "protocol/",
    "released/test_f77b8bb",
    *(f"server/{name}" for name in ("api/", "enrolment/", "pipeline/", "storage/test_visit", "test_alerts")),
    *(f"server/operations/test_{name}" for name in ("badges", "doors", "merging", "roster", "rules")),
)


def _is_listed(file):
    return file.relative_to(Path(__file__).parent).as_posix().startswith(QUICK)


def pytest_ignore_collect(collection_path, config):
    """The other files take long to import, and some need an extra for that."""
    if config.option.markexpr == "quick" and collection_path.is_file() and not _is_listed(collection_path):
        return True
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """CI runs the quick tests only as a newcomer would, so none may need more than a newcomer has."""
    for item in items:
        # The simulator's own tests try the stand-in head model. The others should get ICT's.
        lacking = {"postgres", "shared"} | (set() if item.path.stem == "test_simulator" else {"head_model"})
        needs_more = "postgresql" in item.name or lacking & {*item.fixturenames}
        if _is_listed(item.path) and not needs_more:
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
