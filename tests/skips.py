"""A pytest plugin. In CI, a test that is skipped for want of a program or a package fails."""

import os

import pytest

EXCUSES = ("TRANSOM_SHARED is not set", "slow:")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _held_to_account((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _held_to_account((yield))


def _held_to_account(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not reason.startswith(EXCUSES):
            report.outcome, report.longrepr = "failed", f"CI must not skip this: {reason}"
    return report
