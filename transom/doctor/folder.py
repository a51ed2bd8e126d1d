"""The data folder and its keys. Looking at them makes neither."""

import os
import shlex
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from transom_agent.doctor.finding import Finding, Status
from transom_protocol.errors import UsageError
from transom_protocol.keys import KeyPair

LEAST_FREE_BYTES = 100 * 10**6


def check_folder(data: Path) -> Iterator[Finding]:
    if not os.path.isdir(data):  # noqa: PTH112 - `Path.is_dir` raises where a parent may not be entered.
        advice = "check --data or TRANSOM_DATA; `transom pair` or `transom serve` makes the folder"
        yield Finding("data", Status.FAIL, f"{data} is not a folder that this user can find", advice)
    elif not os.access(data, os.R_OK | os.W_OK | os.X_OK):
        advice = "run Transom as the folder's owner"
        yield Finding("data", Status.FAIL, f"this user may not read and write {data}", advice)
    elif os.geteuid() == 0 and data.stat().st_uid != 0:
        advice = "run Transom as the folder's owner, since root passes checks that the service would fail"
        yield Finding("data", Status.WARN, f"{data} belongs to another user", advice)
    elif (free := shutil.disk_usage(data).free) < LEAST_FREE_BYTES:
        yield Finding("data", Status.WARN, f"{data} has {free // 10**6} MB free", "free some space")
    else:
        yield Finding("data", Status.OK, f"{data} has {free / 10**9:.1f} GB free")


def check_key(file: Path, read: Callable[[Path], KeyPair]) -> Finding:
    """`read` takes the folder of a `file` that exists."""
    try:
        keys = read(file.parent)
    except UsageError as error:
        return Finding("keys", Status.FAIL, str(error), "restore it, or delete it and pair again")
    if _is_exposed(file.stat()):
        advice = (
            f"chmod 600 {shlex.quote(str(file))}; if someone may have copied it, delete it and pair again"
        )
        return Finding("keys", Status.FAIL, f"{file} is open to other users", advice)
    return Finding("keys", Status.OK, f"{file.name} is private; its public key is {keys.public.hex()}")


def _is_exposed(file: os.stat_result) -> bool:
    """Kubernetes lends a secret to its pod through the pod's own group."""
    lent = file.st_uid != os.geteuid() and file.st_gid == os.getegid()
    return bool(file.st_mode & (stat.S_IRWXO if lent else stat.S_IRWXO | stat.S_IRWXG))
