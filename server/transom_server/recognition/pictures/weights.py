"""The model folder, and dlib's file: where it comes from, and proof that it is the calibrated one."""

import bz2
import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from transom_protocol.errors import InputError, UsageError

VARIABLE = "TRANSOM_COLOUR_MODEL"
FOLDER = "models"
FILE = "dlib_face_recognition_resnet_model_v1.dat"
URL = f"https://dlib.net/files/{FILE}.bz2"
SIZE = 22_466_066
SHA256 = "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"
"""Of the unpacked file, as it also comes in PyPI's `face_recognition_models` 0.3.0."""
PATIENCE_S = 30


def model_folder(data: Path | None = None, setting: Path | None = None) -> Path | None:
    """The variable's, else the setting's, else the data folder's own if a network has been put there."""
    if named := os.environ.get(VARIABLE):
        return Path(named).expanduser()
    if data and setting:
        return data / setting.expanduser()
    return data / FOLDER if data and os.path.lexists(network_file(data / FOLDER)) else None


def network_file(folder: Path) -> Path:
    """An ONNX network outranks dlib's, which need not be there."""
    found = sorted(file for file in folder.glob("*.[oO][nN][nN][xX]") if not file.name.startswith("."))
    if len(found) > 1:
        raise UsageError(f"{folder}: holds {len(found)} ONNX networks; leave only the one to be used")
    return found[0] if found else folder / FILE


def read_weights(folder: Path) -> bytes:
    file, advice = folder / FILE, "`transom model get` fetches it"
    try:
        with file.open("rb") as opened:
            weights = opened.read(SIZE + 1)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}; {advice}") from None
    if sha256(weights).hexdigest() != SHA256:
        raise UsageError(f"{file}: is damaged, still packed, or another model; {advice} afresh")
    return weights


def download(url: str, folder: Path, on_progress: Callable[[float], None]) -> None:
    """The file appears whole and checked, or not at all. `on_progress` is told the share that has come."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            with (arriving := Path(scratch, FILE)).open("wb") as file:
                file.write(_fetched(url, on_progress))
                file.flush()
                os.fsync(file.fileno())
            arriving.replace(folder / FILE)
    except OSError as error:
        raise UsageError(f"{folder}: cannot save the model: {error.strerror}") from error


def _fetched(url: str, on_progress: Callable[[float], None]) -> bytes:
    import httpx  # Slow to import, and recognition has no use for it.

    unpacker, weights = bz2.BZ2Decompressor(), bytearray()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=PATIENCE_S) as response:
            if not response.is_success:
                raise InputError(f"{url}: answers {response.status_code} {response.reason_phrase}")
            for packed in response.iter_bytes():
                weights += unpacker.decompress(packed, SIZE + 1 - len(weights))
                on_progress(len(weights) / SIZE)
                if unpacker.eof or max(len(weights), response.num_bytes_downloaded) > SIZE:
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(f"{url}: {error}") from error
    except OSError as error:
        raise InputError(f"{url}: is not a bzip2 file; nothing was saved") from error
    if sha256(weights).hexdigest() != SHA256:
        raise InputError(f"{url}: does not have the model's checksum; nothing was saved")
    return bytes(weights)
