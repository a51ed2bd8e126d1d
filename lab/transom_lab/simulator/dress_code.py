"""What everyone at one site may wear: eyewear that the camera sees, beards, hairnets and headscarves."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from transom_lab.simulator import wardrobe
from transom_lab.simulator.complexion import hair_colour, paint
from transom_lab.simulator.head_model import FACE, NOSE_TIP, SKIN
from transom_lab.simulator.mesh import Mesh, ellipsoid, lumps, sheet
from transom_lab.simulator.person import Figure
from transom_protocol.arrays import Floats


class Item(StrEnum):
    EYEWEAR = "eyewear"
    BEARD = "beard"
    HAIRNET = "hairnet"
    HEADSCARF = "headscarf"


CHANCES = {Item.EYEWEAR: 0.13, Item.BEARD: 0.06, Item.HAIRNET: 0.06, Item.HEADSCARF: 0.05}


@dataclass(frozen=True)
class DressCode:
    items: tuple[Item, ...] = ()
    cut: int = 0
    """Seeds the items' shapes, so that everyone's are the same."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls(tuple(item for item in Item if rng.random() < CHANCES[item]), int(rng.integers(2**32)))

    def on(self, figure: Figure, rng: np.random.Generator) -> Figure:
        """Each time that it is put on, it sits a little differently."""
        for item in self.items:
            cut = np.random.default_rng([self.cut, list(Item).index(item)])
            if item is Item.BEARD:
                figure = bearded(figure, cut, rng)
                continue
            if item is Item.EYEWEAR:
                worn = _eyewear(cut, figure.head.vertices_mm, rng.normal(0, 1.5))
            else:
                worn = (_hairnet if item is Item.HAIRNET else _headscarf)(cut, rng)
            figure = replace(figure, worn=(*figure.worn, worn))
        return figure


def _eyewear(cut: np.random.Generator, head_mm: Floats, slipped_mm: float) -> Mesh:
    """Safety glasses, goggles or sunglasses, resting on the face. Some lenses return no light at all."""
    half_width, half_height = cut.uniform(60, 80), cut.uniform(13, 29)
    x, y = np.meshgrid(np.linspace(-1, 1, 49) * half_width, np.linspace(-1, 1, 21) * half_height)
    across, down, rake = cut.uniform(110, 300), cut.uniform(150, 900), cut.normal(0, 0.1)
    kept = np.abs(x / half_width) ** (corners := cut.uniform(3, 12)) + np.abs(y / half_height) ** corners <= 1
    if (style := cut.random()) < 0.6:  # A notch for the nose, or two separate lenses.
        kept &= np.abs(x) > (y + half_height * (style / 0.3 - 0.6 if style < 0.3 else 0)) * 0.5 + 6 * (
            style > 0.3
        )

    nose = head_mm[NOSE_TIP]
    middle = nose + np.array([0, cut.uniform(-42, -30) + slipped_mm, 0])
    face_x, face_y, face_z = (head_mm[FACE] - middle).T
    under = (np.abs(face_x) < half_width) & (np.abs(face_y + 4) < 0.6 * half_height)
    touching = (face_z - face_x**2 / across - face_y**2 / down - rake * face_y)[under].min()
    front = touching - cut.uniform(-1, 9) if cut.random() < 0.7 else cut.uniform(4, 18)
    lens = np.dstack([x, y, front + x**2 / across + y**2 / down + rake * y]) + middle
    return sheet(lens, (0.2, 0.2, 0.2, cut.choice([0.002, cut.uniform(0.1, 0.8)], p=[0.2, 0.8]))).only(
        kept.ravel()
    )


def bearded(
    figure: Figure, cut: np.random.Generator, rng: np.random.Generator, grown_mm: float | None = None
) -> Figure:
    """A full beard, or the net over one."""
    mean = figure.model.mean_mm[SKIN]
    cover, _ = wardrobe.beard(cut, mean)
    length_mm = (
        (grown_mm or cut.uniform(4, 20)) * rng.uniform(0.8, 1.2) * (0.4 + wardrobe.ramp(mean[:, 1], 40, 85))
    )
    thickness_mm = cover * length_mm * (1 + 0.15 * lumps(rng, 30)(mean))
    vertices, albedo = figure.head.vertices_mm.copy(), figure.head.albedo.copy()
    vertices[SKIN] += thickness_mm[:, None] * figure.model.outward[SKIN]
    paint(albedo[SKIN], cover, hair_colour(rng))
    return replace(figure, head=replace(figure.head, vertices_mm=vertices, albedo=albedo))


def _hairnet(cut: np.random.Generator, rng: np.random.Generator) -> Mesh:
    """Or a helmet or a woollen hat: pulled down towards the brows, and over the ears."""
    radii = np.array([92, 110, 104]) + cut.uniform(0, 18)
    shell = ellipsoid((0, -55, 106), radii, wardrobe.cloth(cut), roundness=0.85, rings=41)
    _, y, z = shell.vertices_mm.T
    z += cut.uniform(0, 4) * lumps(rng, 45)(shell.vertices_mm)
    return shell.only(y < cut.uniform(-85, -55) + rng.normal(0, 3) + 75 * wardrobe.ramp(z, 45, 115))


def _headscarf(cut: np.random.Generator, rng: np.random.Generator) -> Mesh:
    """Close about the face, from the forehead to under the chin."""
    half_width, half_height = rng.normal((cut.uniform(54, 68), cut.uniform(68, 88)), 2)
    around, back = np.meshgrid(np.linspace(0, 2 * np.pi, 49), np.linspace(0, 1, 12))
    spread = cut.uniform(25, 45) * np.sin(2.4 * back)
    x, y = (half_width + spread) * np.sin(around), (half_height + 1.3 * spread) * np.cos(around)
    grid = np.dstack([x, y, cut.uniform(14, 24) + 34 * np.sin(around) ** 2 + 150 * back**1.6])
    grid[..., 2] += cut.uniform(0.5, 3) * lumps(rng, 50)(grid)
    return sheet(grid, wardrobe.cloth(cut))
