import pytest

from tests.server.ingest.rig import Rig
from transom_server.storage.gallery import Gallery


@pytest.fixture
def rig(tmp_path):
    with Gallery.open(tmp_path) as gallery:
        yield Rig(gallery)
