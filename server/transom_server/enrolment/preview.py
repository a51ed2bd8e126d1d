"""What an operator is shown of one head: its shaded shape, or the gate's advice. Never its colour."""

import base64
import io
from math import dist

from pydantic import BaseModel, Field

from transom_protocol.crop import Crop
from transom_server.recognition.gate.face import Admission, Face, Reason
from transom_server.recognition.pictures.relief import relief

ADVICE = {
    Reason.TOO_FAR: "Step closer",
    Reason.TOO_CLOSE: "Step back",
    Reason.TURNED_AWAY: "Face the camera",
    Reason.OBSCURED: "Uncover your face",
    Reason.NOT_A_FACE: "Look at the camera and hold still",
    Reason.FLAT: "Show a face, not a picture",
}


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
    distance_mm = round(dist(seen.nose_mm, (0, 0, 0)))
    return Preview(camera=camera, replayed=replayed, portrait=portrait(seen.crop), distance_mm=distance_mm)


def portrait(crop: Crop) -> str:
    encoded = io.BytesIO()
    relief(crop).save(encoded, "WEBP", quality=85, method=0)
    return f"data:image/webp;base64,{base64.b64encode(encoded.getvalue()).decode()}"
