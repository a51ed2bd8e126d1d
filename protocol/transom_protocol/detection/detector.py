"""Finds a head's own face in a colour window that does not line up with its depth."""

from math import cos, dist, radians
from pathlib import Path
from threading import local

import cv2
import numpy as np
from cv2.data import haarcascades

from transom_protocol.arrays import ColourImage, Floats
from transom_protocol.crop import Crop
from transom_protocol.detection.square import Square
from transom_protocol.head_picture import decode_window

SEARCH_FACE_PX = 56
"""The window is resampled until the expected face is this wide, so that every search costs the same."""
SEARCH_SIDE = 2.8
"""In faces. The agent pads the window to about this."""
MOST_SHIFT = 0.6
"""In faces: about 100 mm, well under the distance between two faces that both show."""
MOST_SIZE_RATIO = 1.4

MOST_TURN_DEG = 35
"""The detector knows frontal faces. One that it finds beside a head turned further is somebody else's."""

_thread = local()


def own_face(crop: Crop, T_camera_face: Floats) -> Square | None:
    """The only face in the colour window, if it has about the place and size that the depth foretells.

    A second face rules out both, even if depth did not see its head: either could be anyone's.
    """
    nose_mm, backwards = T_camera_face[:3, 3], T_camera_face[:3, 2]
    is_frontal = nose_mm @ backwards >= cos(radians(MOST_TURN_DEG)) * np.linalg.norm(nose_mm)
    if crop.colour is None or not is_frontal or (picture := decode_window(crop.colour)) is None:
        return None
    expected = Square.around(crop.intrinsics, T_camera_face).in_window(crop.colour)
    faces = _faces(picture, expected)
    if len(faces) != 1:
        return None
    (face,) = faces
    in_place = dist(face[:2], expected[:2]) <= MOST_SHIFT * expected.side
    return face if in_place and 1 / MOST_SIZE_RATIO <= face.side / expected.side <= MOST_SIZE_RATIO else None


def _faces(picture: ColourImage, expected: Square) -> list[Square]:
    side_px, step = round(SEARCH_SIDE * SEARCH_FACE_PX), expected.side / SEARCH_FACE_PX
    grey = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (0, 0), np.clip(step / 3, 0.1, 5))
    searched = expected._replace(side=side_px * step).cut(np.asarray(grey, np.uint8), side_px)
    boxes = _cascade().detectMultiScale(searched, 1.08, 3, minSize=(SEARCH_FACE_PX // 2,) * 2)
    return [
        Square(
            expected.u + step * (left + (side - side_px) / 2),
            expected.v + step * (top + (side - side_px) / 2),
            step * side,
        )
        for left, top, side, _ in np.asarray(boxes).tolist()
    ]


def _cascade() -> cv2.CascadeClassifier:
    """Viola and Jones's detector, one for each thread: it keeps the image that it is working on."""
    if not hasattr(_thread, "cascade"):
        _thread.cascade = cv2.CascadeClassifier(str(Path(haarcascades, "haarcascade_frontalface_alt2.xml")))
    cascade: cv2.CascadeClassifier = _thread.cascade
    return cascade
