import subprocess
import sys

import pytest

INNER = """
from transom_server.recognition.kernel import {decorator}

@{decorator}
def step():
    return {value}
"""
OUTER = """
from inner import step
from transom_server.recognition.kernel import kernel

@kernel
def doubled():
    return 2 * step()

print(doubled(), bool(doubled.stats.cache_misses))
"""


@pytest.mark.parametrize("decorator", ["kernel", "inner"])
def test_a_kernel_is_not_compiled_again_until_one_that_it_calls_changes(tmp_path, decorator):
    def run(step):
        (tmp_path / "inner.py").write_text(INNER.format(decorator=decorator, value=step))
        return subprocess.check_output([sys.executable, "-B", tmp_path / "outer.py"], text=True).split()

    (tmp_path / "outer.py").write_text(OUTER)
    assert [run(1), run(1), run(21)] == [["2", "True"], ["2", "False"], ["42", "True"]]
