"""What changes from day to day and hides the face: hair, beards, glasses, masks, hats, hoods and clothes.

Everything is in the face frame, and is placed by where a vertex lies on the mean head.
"""

from itertools import pairwise

import numpy as np
from scipy.spatial import ConvexHull

from transom_lab.simulator.head_model import SKULL_CENTRE_MM
from transom_lab.simulator.mesh import Albedo, Mesh, ellipsoid, joined, limb, lumps, sheet, unit_sphere
from transom_protocol.arrays import Floats


def ramp(value: Floats, start: float, end: float) -> Floats:
    """0 at `start`, 1 at `end`, and level beyond both."""
    return np.clip((value - start) / (end - start), 0, 1)


def cloth(rng: np.random.Generator) -> Albedo:
    return (*(rng.uniform(0.03, 0.6) * rng.uniform(0.4, 1, 3)), rng.uniform(0.15, 0.9))


def scalp_hair(rng: np.random.Generator, mean_mm: Floats) -> tuple[Floats, Floats]:
    """For each vertex, how far hair covers it (0 to 1) and how thick that hair is."""
    x, y, z = mean_mm.T
    locks = lumps(rng, rng.uniform(25, 70))(mean_mm)
    fringe = rng.random() < 0.3
    forehead = rng.uniform(-85, -48) if fringe else rng.uniform(-125, -88)
    temple = rng.uniform(55, 85)
    hairline = np.interp(z, [40, temple, temple + 25, 135, 175], [forehead, -70, -35, -35, 40]).astype(
        np.float32
    )
    hairline += (6 * locks + rng.normal(0, 0.25) * x if fringe else 2 * locks) * (z < temple)
    cover = ramp(hairline - y, 0, rng.uniform(4, 25))
    thickness = rng.uniform(2, 28) * (0.5 + 0.5 * ramp(y, -40, -120)) * (1 + rng.uniform(0.05, 0.3) * locks)
    return cover, cover * thickness


def beard(rng: np.random.Generator, mean_mm: Floats) -> tuple[Floats, Floats]:
    """As `scalp_hair`: anything from stubble to a full beard, or a goatee."""
    x, y, z = np.abs(mean_mm[:, 0]), mean_mm[:, 1], mean_mm[:, 2]
    reach = rng.choice([32, 90, 90])
    cover = ramp(y + 0.25 * np.minimum(x, 70) * (x > 30), 16, 34) * ramp(y, 115, 95) * ramp(z, 110, 90)
    cover *= ramp(x, reach + 8, reach) * ramp(np.hypot(x / 27, (y - 39) / 10), 0.9, 1.3)
    thickness = min(rng.exponential(3.5), 14) * (0.6 + ramp(y, 45, 80)) * (1 + 0.2 * lumps(rng, 25)(mean_mm))
    return cover, cover * thickness


def drape(rng: np.random.Generator, albedo: Albedo) -> Mesh:
    """Long hair, a headscarf or a hood: a shell around the head with an opening for the face."""
    radii = np.array([86, 128, 108]) + rng.uniform(0, 24) + rng.normal(0, 4, 3)
    shell = ellipsoid((0, -18, 112), radii, albedo, roundness=0.85, rings=33)
    vertices = shell.vertices_mm
    x, y, z = vertices.T
    vertices += unit_sphere(33).reshape(-1, 3) * (rng.uniform(1, 5) * lumps(rng, 70)(vertices))[:, None]
    y += ramp(y, 0, 110) * rng.uniform(0, 130)
    opening = np.hypot(
        (x - rng.normal(0, 7)) / rng.uniform(52, 85), np.minimum(y + 10, 0) / rng.uniform(62, 100)
    )
    open_below = np.inf if rng.random() < 0.7 else rng.uniform(85, 110)
    return shell.only((opening > 1) | (z > 110) | (y > open_below))


def cap(rng: np.random.Generator) -> Mesh:
    albedo, rim = cloth(rng), rng.uniform(-95, -70)
    crown = ellipsoid(SKULL_CENTRE_MM - (0, 25, -5), (92, rng.uniform(100, 125), 108), albedo, rings=21)
    brim = ellipsoid((0, rim, 20), (78, 5, rng.uniform(20, 80)), albedo)
    return joined([crown.only(crown.vertices_mm[:, 1] < rim + 8), brim])


def glasses(rng: np.random.Generator, bridge_mm: Floats) -> Mesh:
    """Rims and arms. Lenses pass infrared, so only the rims show."""
    albedo = (0.03, 0.03, 0.03, rng.uniform(0.05, 0.5))
    width, height, radius = rng.uniform(23, 28), rng.uniform(14, 22), rng.uniform(0.8, 2.6)
    front = bridge_mm + np.array([0, rng.uniform(0, 6), -rng.uniform(3, 8)])
    corners = np.array(
        [(-1, -0.6), (-0.7, -1), (0.8, -1), (1, -0.6), (0.8, 0.8), (0, 1), (-0.7, 0.8), (-1, -0.6)]
    )
    x, y = width + 8 + corners[:, 0] * width, corners[:, 1] * height
    rim = np.column_stack([x, y, x**2 / 450])
    bars = [*pairwise(rim), (rim[0], rim[0] * (0, 1, 1)), (rim[3], (80, -5, 110))]
    half = joined([limb(start, end, radius, albedo) for start, end in bars])
    sides = [
        Mesh((half.vertices_mm * (side, 1, 1) + front).astype(np.float32), half.triangles, half.albedo)
        for side in (1, -1)
    ]
    return joined(sides)


def face_mask(rng: np.random.Generator, face_mm: Floats, nose_mm: Floats) -> Mesh:
    """Stretched over this face's nose, cheeks and chin: plain or pleated cloth, a stiff cup, or a scarf."""
    style = rng.choice(["cloth", "cup", "scarf"], p=[0.55, 0.25, 0.2])
    top, droop = rng.uniform(-32, -10), rng.uniform(0.001, 0.005)
    under = face_mm[::6] - nose_mm
    under = under[(under[:, 1] > top - 6 + droop * under[:, 0] ** 2) & (under[:, 1] < 95)]
    if style == "cup":
        tip = (0, rng.uniform(20, 45), -rng.uniform(8, 25))
        under = np.vstack([under, tip + rng.uniform(0, 25) * unit_sphere(5).reshape(-1, 3) * (1, 1, 0.3)])
    planes = ConvexHull(under).equations

    middle, reach = np.array([0, 35, 70]), 1.9 if style == "scarf" else rng.uniform(1.15, 1.5)
    down, around = np.meshgrid(np.linspace(-1, 1.2, 36), np.linspace(-reach, reach, 41), indexing="ij")
    rays = np.dstack([np.sin(around) * np.cos(down), np.sin(down), -np.cos(around) * np.cos(down)])
    radius = 1 / (rays @ (planes[:, :3] / -(planes[:, :3] @ middle + planes[:, 3])[:, None]).T).max(axis=2)
    taut = middle + radius[..., None] * rays
    if style == "scarf":
        slack = rng.uniform(5, 14) + rng.uniform(1, 4) * lumps(rng, 60)(taut * (0.5, 1.5, 1))
    else:
        pleats = rng.uniform(-1, 1.5) * np.sin(taut[..., 1] / rng.uniform(2.5, 4))
        slack = rng.uniform(1.5, 5) + pleats + rng.uniform(0, 1.2) * lumps(rng, 50)(taut)
    mask = sheet(nose_mm + taut + np.maximum(slack, 1)[..., None] * rays, cloth(rng))
    return mask.only((taut[..., 1] > top + droop * taut[..., 0] ** 2).ravel())


def clothed_body(rng: np.random.Generator) -> Mesh:
    """Shoulders, trunk and arms, perhaps with a high collar."""
    albedo, half_width, top = cloth(rng), rng.uniform(165, 225), rng.uniform(110, 150)
    parts = [
        ellipsoid(
            (0, top + 370, 150), (half_width, 370, rng.uniform(95, 140)), albedo, roundness=0.72, rings=21
        )
    ]
    for side in (-1, 1):
        shoulder = (side * half_width, top + 95, 140)
        parts.append(limb(shoulder, (side * (half_width + rng.uniform(10, 70)), top + 620, 110), 50, albedo))
        parts.append(limb(shoulder, (side * 40, top + 35, 145), 48, albedo))
    if rng.random() < 0.3:
        parts.append(
            ellipsoid((0, rng.uniform(110, 140), 135), rng.uniform((75, 35, 75), (125, 60, 110)), albedo)
        )
    body = joined(parts)
    body.vertices_mm[:, 2] += rng.uniform(1, 7) * lumps(rng, 130)(body.vertices_mm)
    return body
