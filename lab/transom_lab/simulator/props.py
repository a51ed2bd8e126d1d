"""Things that are not faces: furniture, hands, balls, and pictures of faces."""

import numpy as np

from transom_lab.simulator.mesh import Albedo, Mesh, ellipsoid, joined, limb, lumps, sheet
from transom_lab.simulator.wardrobe import cloth
from transom_protocol.pose import HeadPose

PAPER = (0.7, 0.7, 0.7, 0.7)
HAND = (0.45, 0.3, 0.22, 0.55)


def wall(distance_mm: float, albedo: Albedo = PAPER) -> Mesh:
    across = np.linspace(-4000, 4000, 17)
    x, y = np.meshgrid(across, across)
    return sheet(np.dstack([x, y, np.full_like(x, distance_mm)]), albedo)


def ball(radius_mm: float) -> Mesh:
    """Its nearest point is the origin."""
    return ellipsoid((0, 0, radius_mm), [radius_mm] * 3, PAPER, rings=25)


def hand(rng: np.random.Generator) -> Mesh:
    """Anything from an open palm to a fist, centred on the origin, on its forearm."""
    curl = rng.uniform(0, 1.6)
    parts = [
        ellipsoid((0, 0, 0), (44, 52, 16), HAND, roundness=0.7),
        limb((0, 55, 5), (0, 320, rng.uniform(0, 150)), 30, HAND),
    ]
    for x, splay, length in ((-33, -0.3, 36), (-11, -0.1, 44), (11, 0.05, 46), (33, 0.2, 42), (42, 1.3, 34)):
        joint = np.array([x, -45 if splay < 1 else 15, 0], float)
        spread = splay * rng.uniform(0.3, 1.2)
        for bend in (curl * rng.uniform(0.6, 1), 2 * curl):
            tip = joint + length * np.array([np.sin(spread), -np.cos(spread) * np.cos(bend), -np.sin(bend)])
            parts.append(limb(joint, tip, 9.5, HAND))
            joint = tip
    return joined(parts)


def sleeved_hand(rng: np.random.Generator) -> Mesh:
    """A hand or a fist at the end of a baggy sleeve, which together can be as large as a head."""
    elbow = (rng.normal(0, 60), rng.uniform(200, 330), rng.uniform(0, 200))
    radius, wrist = rng.uniform(38, 70), rng.uniform(40, 110)
    sleeve = ellipsoid((0, wrist + 20, 15), (radius, rng.uniform(50, 110), radius), cloth(rng), rings=21)
    sleeve.vertices_mm[:, 2] += rng.uniform(2, 9) * lumps(rng, rng.uniform(40, 100))(sleeve.vertices_mm)
    return joined([hand(rng), sleeve, limb((0, wrist + 50, 15), elbow, radius, cloth(rng))])


def picture(
    bend_radius_mm: float = np.inf, *, cut_out: bool = False, size_mm: tuple[float, float] = (210, 297)
) -> Mesh:
    """A print or a screen about the origin: flat or bent, whole or cut to a head's outline."""
    across, down = np.meshgrid(np.linspace(-0.5, 0.5, 41), np.linspace(-0.5, 0.5, 41))
    radius = np.clip(bend_radius_mm, -1e5, 1e5)
    angle = across * size_mm[0] / radius
    whole = sheet(np.dstack([radius * np.sin(angle), down * size_mm[1], radius * (1 - np.cos(angle))]), PAPER)
    head_and_neck = (np.hypot(across / 0.42, (down + 0.06) / 0.42) < 1) | (
        (np.abs(across) < 0.26) & (down > 0)
    )
    return whole.only(head_and_neck.ravel()) if cut_out else whole


def clutter(rng: np.random.Generator) -> Mesh:
    """A box, a cushion, a bottle, a hand or a ball, lying any way about the origin."""
    match rng.integers(6):
        case 0:
            thing = ellipsoid(
                (0, 0, 0), rng.uniform(15, 260, 3), cloth(rng), roundness=rng.uniform(0.05, 0.4)
            )
        case 1 | 2:
            thing = ellipsoid(
                (0, 0, 0), rng.uniform(45, 200, 3), cloth(rng), roundness=rng.uniform(0.5, 1.2), rings=29
            )
            thing.vertices_mm[:, 2] += rng.uniform(0, 12) * lumps(rng, rng.uniform(50, 200))(
                thing.vertices_mm
            )
        case 3:
            thing = limb(
                (0, -rng.uniform(20, 300), 0), (0, rng.uniform(20, 300), 0), rng.uniform(8, 80), cloth(rng)
            )
        case 4:
            thing = hand(rng)
        case _:
            thing = ball(rng.uniform(50, 140))
    return thing.moved(HeadPose((0, 0, 0), *rng.normal(0, (50, 30, 50)).tolist()).T_camera_face)
