import pytest

from tests.faults.cameras import ADA
from tests.faults.sites import Site


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """Shared, so each test pairs cameras of its own and leaves the server running."""
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.enrol(ADA)
        yield site


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A failure comes with each server's log, which would otherwise go with the fixture."""
    report = yield
    if report.failed:
        for each in filter(None, item.funcargs.get("sites") or [item.funcargs.get("site")]):
            title = f"server in {each.folder.name}, exit code {each.server.exit_code}"
            report.sections.append((title, "\n".join(each.server.log)))
    return report
