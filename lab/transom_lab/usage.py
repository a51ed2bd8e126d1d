"""What a Linux process has used, from /proc."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    cpu_s: float
    resident_mb: float
    peak_mb: float
    heap_mb: float
    """Anonymous, in memory or in swap. Libraries' pages come and go, and could hide a leak."""
    descriptors: int
    threads: int


def usage_of(pid: int) -> Usage:
    process = Path(f"/proc/{pid}")
    sizes = re.findall(r"(\w+):\s+(\d+) kB", (process / "status").read_text())
    mb = {name: int(kib) * 1024 / 1e6 for name, kib in sizes}
    return Usage(
        cpu_s=_cpu_s(process),
        resident_mb=mb["VmRSS"],
        peak_mb=mb["VmHWM"],
        heap_mb=mb["RssAnon"] + mb["VmSwap"],
        descriptors=len(list((process / "fd").iterdir())),
        threads=len(list((process / "task").iterdir())),
    )


def threads_cpu_s(pid: int, prefix: str) -> float:
    """Of the threads whose names begin so."""
    total_s = 0.0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):  # It has just ended.
            total_s += _cpu_s(thread) if (thread / "comm").read_text().startswith(prefix) else 0
    return total_s


def family_of(pid: int) -> list[int]:
    """The process, and then its children."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(child) for each in lists for child in each.read_text().split())]


def peak_until_exit_mb(pid: int) -> float:
    """For a child that has not been waited for. Its peak is gone when it exits, so this watches it."""
    peak_mb = 0.0
    with suppress(KeyError, OSError):
        while True:
            peak_mb = usage_of(pid).peak_mb
            time.sleep(0.02)
    return peak_mb


def _cpu_s(task: Path) -> float:
    """The fields are numbered as in proc_pid_stat(5)."""
    field = dict(enumerate((task / "stat").read_text().rpartition(")")[2].split(), 3))
    return (int(field[14]) + int(field[15])) / os.sysconf("SC_CLK_TCK")
