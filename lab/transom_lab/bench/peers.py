"""What Transom is timed against: the Point Cloud Library's features, and dlib's face detector."""

import subprocess
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from transom_lab.bench.figure import REPEATS, cpu_ms
from transom_protocol.arrays import Floats
from transom_protocol.errors import UsageError


def pcl_ms(program: Path, clouds_mm: Sequence[Floats]) -> float:
    """The peer reads files of float32 metres, and ends its output with its CPU milliseconds for a cloud."""
    with TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(len(clouds_mm))]
        for file, cloud_mm in zip(files, clouds_mm, strict=True):
            (cloud_mm / 1000).astype("<f4").tofile(file)
        try:
            runs = (subprocess.check_output([program.resolve(), *files]) for _ in range(REPEATS))
            return min(float(output.split()[-1]) for output in runs)
        except (OSError, subprocess.CalledProcessError, ValueError, IndexError) as error:
            raise UsageError(f"{program}: did not run as the PCL peer: {error}") from error


def dlib_hog_ms() -> float | None:
    if not find_spec("dlib"):
        return None
    import dlib

    detector, picture = (
        dlib.get_frontal_face_detector(),
        np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8),
    )
    return cpu_ms(lambda: detector(picture, 0))
