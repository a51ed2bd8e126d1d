"""What an operator is shown of one head: its shaded shape, or the gate's advice. Never its colour."""

import base64
import io
from math import dist

import cv2
import numpy as np
from PIL import Image
from pydantic import BaseModel, Field

from transom_protocol.arrays import Floats
from transom_protocol.crop import CUBE_CENTRE_MM, CUBE_EDGE_MM, Crop
from transom_protocol.pose import transformed
from transom_server.gate.face import Admission, Face, Reason

ADVICE = {
    Reason.TOO_FAR: "Step closer",
    Reason.TOO_CLOSE: "Step back",
    Reason.TURNED_AWAY: "Face the camera",
    Reason.OBSCURED: "Uncover your face",
    Reason.NOT_A_FACE: "Look at the camera and hold still",
    Reason.FLAT: "Show a face, not a picture",
}
SIDE_PX = 256
SMOOTHING_MM = 4.0
"""At 1 m. Depth noise grows with distance, and so does this."""
LIGHT = np.array([-0.3, -0.25, -0.92], np.float32)
"""Towards a lamp above the camera and to its left."""


class Preview(BaseModel):
    camera: str
    replayed: bool
    portrait: str | None = Field(default=None, description="The shaded depth of a face, as a data URL.")
    distance_mm: int | None = None
    refusal: Reason | None = Field(default=None, description="Why the gate found no usable face.")
    advice: str | None = Field(default=None, description="What the person should do about that.")


def preview(admission: Admission) -> Preview:
    camera, replayed, seen = admission.camera, admission.replayed, admission.admitted
    if not isinstance(seen, Face):
        return Preview(camera=camera, replayed=replayed, refusal=seen.reason, advice=ADVICE[seen.reason])
    encoded = io.BytesIO()
    portrait(seen.crop).save(encoded, "WEBP", quality=85, method=0)
    url = f"data:image/webp;base64,{base64.b64encode(encoded.getvalue()).decode()}"
    distance_mm = round(dist(seen.nose_mm, (0, 0, 0)))
    return Preview(camera=camera, replayed=replayed, portrait=url, distance_mm=distance_mm)


def portrait(crop: Crop) -> Image.Image:
    """Like a plaster cast, at one size whatever the distance, and clear where there is no reading."""
    depth_mm, solidity = _resampled(crop)
    down, across = np.gradient(depth_mm, CUBE_EDGE_MM / SIDE_PX)
    lit = (across * LIGHT[0] + down * LIGHT[1] - LIGHT[2]) / np.sqrt(across**2 + down**2 + 1)
    nearness = np.clip(1 - (depth_mm - crop.pose.nose_mm[2]) / CUBE_EDGE_MM / 2, 0.5, 1)
    grey = (0.3 + 0.68 * np.clip(lit, 0, 1) ** 1.5) * nearness
    opacity = np.clip((solidity - 0.2) / 0.35, 0, 1)
    return Image.fromarray((255 * np.dstack([grey, opacity])).astype(np.uint8))


def _resampled(crop: Crop) -> tuple[Floats, Floats]:
    """Smooth depth on the portrait's grid, and the share of each pixel's surroundings that was measured."""
    lens, (x, y, z) = crop.intrinsics, transformed(crop.pose.T_camera_face, np.array(CUBE_CENTRE_MM))
    steps_mm = np.linspace(-CUBE_EDGE_MM / 2, CUBE_EDGE_MM / 2, SIDE_PX)
    padded = np.pad(crop.depth_mm, 1).astype(np.float32)
    rows = np.clip(np.rint(lens.cy + lens.fy * (y + steps_mm) / z) + 1, 0, padded.shape[0] - 1)
    columns = np.clip(np.rint(lens.cx + lens.fx * (x + steps_mm) / z) + 1, 0, padded.shape[1] - 1)
    depth_mm = padded[np.ix_(rows.astype(int), columns.astype(int))]
    sigma_px = SMOOTHING_MM * max(z / 1000, 0.8) * SIDE_PX / CUBE_EDGE_MM
    solidity, sums = (
        np.asarray(cv2.GaussianBlur(image, (0, 0), sigma_px, borderType=cv2.BORDER_REFLECT), np.float32)
        for image in ((depth_mm > 0).astype(np.float32), depth_mm)
    )
    return sums / np.maximum(solidity, 1e-6), solidity
