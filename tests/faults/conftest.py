import pytest

from tests.faults.cameras import ADA
from tests.faults.sites import Site


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """Shared, so each test pairs cameras of its own and leaves the server running."""
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.enrol(ADA)
        yield site
