"""Where each point of a face lies in its picture: by the sensor's registration, or else by detection."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from transom_protocol.arrays import ColourImage, Floats
from transom_protocol.crop import Channel
from transom_protocol.detection.detector import own_face
from transom_protocol.detection.square import Square
from transom_protocol.head_picture import decode_window
from transom_server.recognition.gate.face import Face
from transom_server.recognition.pictures.quality import BLACK


@dataclass(frozen=True, eq=False)
class Picture:
    """Crop pixel (u, v) lies at `scale * (u, v) + offset`."""

    pixels: ColourImage
    scale: Floats
    offset: Floats

    def locate(self, crop_px: Floats) -> Floats:
        located: Floats = (crop_px * self.scale + self.offset).astype(np.float32)
        return located

    def pixel_mm(self, face: Face) -> float:
        """How much of the face one pixel spans."""
        return float(face.nose_mm[2] / (face.crop.intrinsics.fx * self.scale[0]))


def registered_picture(face: Face, channel: Channel = Channel.COLOUR) -> Picture | None:
    """None if the face has no such picture that is surely its own."""
    window = face.crop.window(channel)
    if window is None or (pixels := decode_window(window)) is None or pixels.max() <= BLACK:
        return None
    if window.registered:
        return Picture(pixels, np.array(window.scale), np.array(window.offset))
    if channel is not Channel.COLOUR or (in_colour := detected_square(face)) is None:
        return None
    # The paper's algorithm B, with the gate's measurements in place of the nearest point and Canny's edges.
    scale, offset = Square.around(face.crop.intrinsics, np.linalg.inv(face.T_face_camera)).onto(in_colour)
    return Picture(pixels, np.array(scale), np.array(offset))


_detected: WeakKeyDictionary[Face, Square | None] = WeakKeyDictionary()


def detected_square(face: Face) -> Square | None:
    """The face in its colour window. The detector runs once for a face, however many experts ask."""
    if face not in _detected:
        _detected[face] = own_face(face.crop, np.linalg.inv(face.T_face_camera))
    return _detected[face]
