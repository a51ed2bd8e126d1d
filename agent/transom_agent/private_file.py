"""Files that only their owner may read, and that a power cut leaves whole."""

import os
from pathlib import Path


def replace_file(file: Path, data: bytes) -> None:
    draft = file.with_name(f"{file.name}.new")
    _write(draft, "wb", data)
    draft.replace(file)
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def append_to_file(file: Path, data: bytes) -> None:
    _write(file, "ab", data)


def _write(file: Path, mode: str, data: bytes) -> None:
    with open(file, mode, opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
        opened.write(data)
        opened.flush()
        os.fsync(opened.fileno())
