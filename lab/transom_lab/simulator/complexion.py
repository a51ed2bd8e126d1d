"""The colours of a head: skin tone, lips, brows, eyes and hair."""

import numpy as np

from transom_lab.simulator.head_model import EYEBALLS, SKIN
from transom_lab.simulator.mesh import Albedo, lumps
from transom_lab.simulator.wardrobe import ramp
from transom_protocol.arrays import Floats

# Skin differs far less in the near infrared than it does to the eye.
LIGHTEST_SKIN = np.array([0.72, 0.50, 0.40, 0.62])
DARKEST_SKIN = np.array([0.10, 0.05, 0.03, 0.42])


def hair_colour(rng: np.random.Generator) -> Albedo:
    lightness = 0.015 + 0.4 * rng.random() ** 3
    return (
        lightness,
        lightness * rng.uniform(0.6, 0.9),
        lightness * rng.uniform(0.35, 0.7),
        rng.uniform(0.05, 0.4),
    )


def complexion(rng: np.random.Generator, mean_mm: Floats, hair: Albedo) -> Floats:
    """Each vertex's albedo."""
    x, y = np.abs(mean_mm[:, 0]), mean_mm[:, 1]
    in_front = mean_mm[:, 2] < 60
    tone = LIGHTEST_SKIN * (DARKEST_SKIN / LIGHTEST_SKIN) ** rng.random() * rng.uniform(0.93, 1.07, 4)
    albedo: Floats = (1 + 0.06 * lumps(rng, 45)(mean_mm))[:, None] * tone.astype(np.float32)

    lips = ramp(np.hypot(x / 26, (y - 38) / rng.uniform(8, 11)), 1.05, 0.85) * in_front
    paint(albedo, lips, tone * (0.9, *[rng.uniform(0.5, 0.8)] * 2, 1))
    arch = rng.normal(-56, 2) + (x - 36) ** 2 / rng.uniform(60, 160)
    brows = ramp(np.abs(y - arch) / rng.uniform(2.5, 6), 1.3, 0.6) * ramp(np.abs(x - 35), 27, 20) * in_front
    paint(albedo, brows * rng.uniform(0.5, 1), hair)

    albedo[SKIN.stop :] = tone * (0.5, 0.2, 0.2, 0.4)
    albedo[EYEBALLS] = (0.6, 0.58, 0.55, 0.35)
    iris = ramp(np.hypot(x[EYEBALLS] - 32, y[EYEBALLS] + 31), 8, 6.5)
    paint(albedo[EYEBALLS], iris, (*rng.uniform(0.01, 0.12, 3), 0.15))
    return albedo


def paint(albedo: Floats, cover: Floats, colour: Albedo) -> None:
    albedo += cover[:, None].astype(np.float32) * (np.asarray(colour, np.float32) - albedo)
