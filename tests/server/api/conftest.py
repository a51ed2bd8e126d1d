import pytest

from tests.served import serving
from transom_server.operations.actor import Actor
from transom_server.operations.erasure import erase_person


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data")) as served:
        yield served


@pytest.fixture
def served(running):
    """With no one enrolled, not even someone whose consent has expired."""
    for person in running.gallery.people.summaries():
        erase_person(Actor(running.gallery), person.id)
    return running
