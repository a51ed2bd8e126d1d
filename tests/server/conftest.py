import pytest

from tests.daemons import running_postgres
from transom_server.storage.gallery import Gallery


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture
def gallery(tmp_path, database_url):
    with Gallery.open(tmp_path / "data", database_url) as opened:
        yield opened


@pytest.fixture
def other(gallery, database_url):
    """The same gallery, as a second server has it."""
    with Gallery.open(gallery.folder, database_url) as opened:
        yield opened


@pytest.fixture
def sqlite(tmp_path):
    with Gallery.open(tmp_path / "sqlite") as opened:
        yield opened
