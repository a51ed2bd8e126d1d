import pytest

from tests.galleries import empty_gallery
from transom_server.storage.gallery import Gallery


@pytest.fixture
def gallery(tmp_path, database_url):
    folder = tmp_path / "data"
    with Gallery.open(folder, database_url) if database_url else empty_gallery(folder) as opened:
        yield opened


@pytest.fixture
def other(gallery, database_url):
    """The same gallery, as a second server has it."""
    with Gallery.open(gallery.folder, database_url) as opened:
        yield opened


@pytest.fixture
def sqlite(tmp_path):
    with empty_gallery(tmp_path / "sqlite") as opened:
        yield opened
