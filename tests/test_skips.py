import os
import subprocess
import sys
from pathlib import Path

import pytest

MODULES = {
    "test_package.py": "import pytest; pytest.importorskip('no_such_package')",
    "test_program.py": "import pytest\ndef test(): pytest.skip('promtool is not installed')",
    "test_slow.py": "import pytest\ndef test(): pytest.skip('slow: set a variable')",
}


@pytest.mark.parametrize(("ci", "summary"), [("", "3 skipped"), ("true", "1 failed, 1 skipped, 1 error")])
def test_only_ci_fails_for_want_of_a_program_or_a_package(ci, summary, tmp_path):
    for name, text in MODULES.items():
        (tmp_path / name).write_text(text)
    bare = {"CI": ci, "PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "tests.skips", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env={**os.environ, **bare, "PYTHONPATH": str(Path(__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert f"= {summary} in " in run.stdout
