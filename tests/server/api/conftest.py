import pytest

from tests.served import serving


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data")) as served:
        yield served


@pytest.fixture
def served(running):
    """With no one enrolled."""
    for person_id in running.gallery.people.names():
        running.gallery.people.erase(person_id)
    return running
