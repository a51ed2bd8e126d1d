"""The terminal's side of `transom enroll --camera`: show a face, have it confirmed, pass on the prompts."""

import base64
import io
import time
from typing import Any

import numpy as np
from PIL import Image
from rich.prompt import Confirm
from rich.text import Text

from transom.cli.terminal import err
from transom.enrolment import WAYS_ON
from transom.host.local_api import Call, local_api
from transom_server.api.enrolments import Enrolled, EnrolmentStatus, Offer
from transom_server.enrolment.posing import Stage
from transom_server.operations.enrolment import EnrolmentRequest
from transom_server.storage.gallery import Gallery

ASK_EVERY_S = 0.2
PORTRAIT_COLUMNS = 44


def pose_at(camera: str, request: EnrolmentRequest, gallery: Gallery, *, asks: bool = True) -> Enrolled:
    """Unless it `asks` whose face is shown, it takes a face that is alone in view."""
    start = {"camera": camera, "look": request.look, "vouch": request.vouch, "twin": request.twin}
    if request.person_id:
        start |= {"person_id": request.person_id}
    elif consent := request.consent:
        start |= {"name": request.name, "consent": consent.text, "expires_at": consent.expires_at.isoformat()}
    with local_api(gallery) as call:
        return _guide(call, start, request.name, asks=asks)


def _guide(call: Call, start: dict[str, Any], name: str, *, asks: bool) -> Enrolled:
    progress = EnrolmentStatus.model_validate(call("POST", "enrolments", start))
    path, said = f"enrolments/{progress.id}", None
    try:
        while progress.stage is not Stage.COMPLETE:
            doubt = progress.objection
            words = f"warning: {doubt.detail}; {WAYS_ON[doubt.kind]}" if doubt else f"{progress.prompt}."
            if words != said:
                err.print(said := words)
            offers = progress.offers
            theirs = (one for one in offers if (_is_confirmed(one, name) if asks else len(offers) == 1))
            if chosen := next(theirs, None):
                call("POST", f"{path}/confirm", {"offer": chosen.offer})
            time.sleep(ASK_EVERY_S)
            progress = EnrolmentStatus.model_validate(call("GET", path))
        return Enrolled.model_validate(call("POST", f"{path}/finish"))
    finally:
        call("DELETE", path)


def _is_confirmed(offer: Offer, name: str) -> bool:
    if offer.portrait and err.color_system:
        err.print(_in_characters(offer.portrait))
    question = Text(f"Is this face, {offer.distance_mm} mm from the camera, {name}?")
    return Confirm.ask(question, console=err, default=False)


def _in_characters(portrait: str) -> Text:
    """Each character is two pixels: its upper half in ink, its lower half in paper."""
    picture = Image.open(io.BytesIO(base64.b64decode(portrait.partition(",")[2])))
    grey, opacity = np.moveaxis(np.array(picture.convert("LA").resize((PORTRAIT_COLUMNS,) * 2), int), 2, 0)
    inks = [[f"#{f'{level:02x}' * 3}" for level in row] for row in grey * opacity // 255]
    return Text("\n").join(
        Text.assemble(*(("▀", f"{ink} on {paper}") for ink, paper in zip(upper, lower, strict=True)))
        for upper, lower in zip(inks[::2], inks[1::2], strict=True)
    )
