"""The terminal's side of `transom enroll --camera`: show a face, and have it confirmed."""

import base64
import io

import numpy as np
from PIL import Image
from rich.prompt import Confirm
from rich.text import Text

from transom.cli.terminal import err
from transom_server.api.enrolments import Offer

PORTRAIT_COLUMNS = 44


def confirmed(name: str, offers: list[Offer]) -> Offer | None:
    return next((one for one in offers if _is_confirmed(one, name)), None)


def alone(offers: list[Offer]) -> Offer | None:
    return offers[0] if len(offers) == 1 else None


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
