"""The shipped recordings with their pictures changed."""

from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest

from tests.recorded import detector
from transom.demo.recordings import RECORDINGS
from transom_agent.picture_windows import colour_window
from transom_agent.sources.paths import read_frames


@cache
def frontal(name):
    """The first frame of someone's enrolment, and its face."""
    frame = next(iter(read_frames(RECORDINGS / f"enrol/{name}.mcap")))
    return frame, detector().faces(frame)[0]


def installed_model():
    if not (package := find_spec("face_recognition_models")):
        pytest.skip("face-recognition-models is not installed")
    return Path(package.origin).with_name("models")


def in_infrared(frame):
    """In the dark, with the colour picture's red as its infrared."""
    return replace(frame, colour=None, infrared=np.square(frame.colour[..., 0], dtype=np.uint16))


def with_window(face, window):
    return replace(face, crop=msgspec.structs.replace(face.crop, colour=window))


def seen_as(frame, face, colour, *, registered=True):
    """The frame's face, had its picture been this one."""
    left, top = (
        round(a - b)
        for a, b in (
            (frame.intrinsics.cx, face.crop.intrinsics.cx),
            (frame.intrinsics.cy, face.crop.intrinsics.cy),
        )
    )
    frame = replace(frame, colour=colour, colour_registered=registered)
    return with_window(face, colour_window(frame, face.crop.depth_mm, left, top, alone=True))


def retouched(face, change):
    window = face.crop.colour
    pixels = cv2.imdecode(np.frombuffer(window.jpeg, np.uint8), cv2.IMREAD_COLOR)
    jpeg = cv2.imencode(".jpg", np.clip(change(pixels), 0, 255).astype(np.uint8))[1].tobytes()
    return with_window(face, msgspec.structs.replace(window, jpeg=jpeg))


def unlit(face):
    return retouched(face, lambda pixels: np.random.default_rng(0).integers(0, 8, pixels.shape))


def nose_px(frame, face):
    return frame.intrinsics.project(np.array(face.nose_mm))


def moved(picture, from_px, to_px, scale=1.0):
    warp = np.column_stack([scale * np.eye(2), np.subtract(to_px, scale * np.array(from_px))])
    return cv2.warpAffine(picture, warp, picture.shape[1::-1])


def picture_of(name, frame, nose_mm):
    """Someone's enrolment picture, life size, with the nose at this point of another frame."""
    source, face = frontal(name)
    return moved(
        source.colour,
        nose_px(source, face),
        frame.intrinsics.project(np.array(nose_mm)),
        face.nose_mm[2] / nose_mm[2],
    )
