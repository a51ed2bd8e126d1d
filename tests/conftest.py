import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real frames, the head model and reference values, which is not part of the project."""
    if not os.environ.get("TRANSOM_SHARED"):
        pytest.skip("TRANSOM_SHARED is not set")
    return Path(os.environ["TRANSOM_SHARED"])


@pytest.fixture(scope="session")
def head_model(shared):
    from transom_lab.simulator.head_model import load_head_model

    return load_head_model(shared / "data/head-model/ict_head.npz")
