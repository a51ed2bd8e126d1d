"""MakeHuman's heads, laid over ICT's mesh so that they can wear its expressions and our wardrobe.

Artists made them, with no scan in common with ICT's. They give the simulator ages, ancestries, and
people whom the networks' own model did not make.
"""

from dataclasses import dataclass
from importlib.resources import files
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from transom_protocol.arrays import Floats, Indices, Mask

BAKED = files(__package__) / "makehuman.npz"
UNITS_PER_MM = 20

ANCESTRIES = ("african", "asian", "caucasian")
SEXES = ("female", "male")
AGES = {"baby": 1, "child": 11, "young": 25, "old": 90}
"""MakeHuman's own ages for its targets, in years."""

LEVELS_MM = ((-200, -31, 2, 14, 38, 85, 300), (-200, -36.5, -1, 9, 30, 71, 270))
"""How far down the eyes, nose tip, nostrils, mouth and chin lie: on ICT's mean, and on MakeHuman's."""
FITTING_REACH_MM = (30, 30, 20, 20, 12, 12, 8, 5, 3, 3)
WIDEST_SLIDER = 0.5
WIDEST_SLIDER_MM = 0.6
"""A slider's standard deviation is the less of these: a share of its travel, and an RMS over the face.
Together the sliders then move a face about as much as ICT's scans do."""


@dataclass(frozen=True, eq=False)
class MakeHuman:
    """Displacements of ICT's vertices, for a head of adult size."""

    offset_mm: Floats
    """From ICT's mean to MakeHuman's mean young adult."""
    kinds_mm: Floats
    """From there to each ancestry × sex × age."""
    sizes: Floats
    """Of each of those, relative to young adults of the same ancestry and sex."""
    sliders_mm: Floats
    """Sliders × vertices × 3; weights are standard normal."""

    @classmethod
    def over(cls, mean_mm: Floats, outer: Mask) -> Self:
        """`outer` marks the vertices of the skin that shows. The rest go where their neighbours go."""
        with BAKED.open("rb") as file, np.load(file) as baked:
            kinds, sliders = (baked[name].astype(np.float32) / UNITS_PER_MM for name in ("kinds", "sliders"))
            quads = baked["quads"].astype(np.intp)
        young = list(AGES).index("young")
        adult = kinds[young :: len(AGES)].mean(axis=0)
        fitted = _fitted(mean_mm, outer, _densely(adult, quads))
        spread = _averaging(adult, fitted, neighbours=8, reach_mm=2.5)

        face = outer & (np.linalg.norm(mean_mm, axis=1) < 95)
        heads = np.array([*(fitted + spread @ (kind - adult) for kind in kinds), fitted, mean_mm])
        heads -= heads[:, face].mean(axis=1, keepdims=True)
        radii = np.linalg.norm(heads[:, face], axis=2).mean(axis=1)
        *of_kinds, of_adult, of_mean = heads * (radii[-1] / radii)[:, None, None]
        by_kind = radii[:-2].reshape(len(ANCESTRIES), len(SEXES), len(AGES))

        moves = np.array([spread @ slider for slider in sliders])
        relief = np.linalg.norm(moves[:, face].std(axis=1), axis=1) / 2
        moves *= np.minimum(WIDEST_SLIDER, WIDEST_SLIDER_MM / (relief + 1e-6))[:, None, None]
        kinds_mm = (np.array(of_kinds) - of_adult).reshape(*by_kind.shape, -1, 3)
        return cls(of_adult - of_mean, kinds_mm, by_kind / by_kind[..., young, None], moves)

    def kind(self, ancestry: Floats, maleness: float, years: float) -> tuple[Floats, float]:
        """The displacement and the size of a blend. The shares of `ancestry` add up to 1."""
        ages = [np.interp(years, list(AGES.values()), anchor) for anchor in np.eye(len(AGES))]
        weights = np.einsum("a,s,y->asy", ancestry, [1 - maleness, maleness], ages).astype(np.float32)
        return np.tensordot(weights, self.kinds_mm, 3), float((weights * self.sizes).sum())


def _densely(vertices_mm: Floats, quads: Indices) -> Floats:
    """Points all over the quads, about a millimetre apart on the face."""
    u, v = (np.indices((5, 5)).reshape(2, -1) + 0.5) / 5
    corners = np.array([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v])
    points: Floats = np.einsum("cp,qcd->qpd", corners, vertices_mm[quads]).reshape(-1, 3)
    return points


def _fitted(mean_mm: Floats, outer: Mask, surface_mm: Floats) -> Floats:
    """Pull the mesh onto a surface, stiffly at first and then in ever finer detail."""
    surface, fitted = KDTree(surface_mm), mean_mm * np.float32(0.92)
    fitted[:, 1] = np.interp(mean_mm[:, 1], *LEVELS_MM)
    fitted[:, 2] -= np.minimum(mean_mm[:, 2], 15) / 3
    for reach_mm in FITTING_REACH_MM:
        handles = np.flatnonzero(outer)[:: max(reach_mm**2 // 6, 1)]
        pull = surface_mm[surface.query(fitted[handles])[1]] - fitted[handles]
        fitted += _averaging(mean_mm[handles], mean_mm, neighbours=16, reach_mm=reach_mm) @ pull
    return fitted


def _averaging(known_mm: Floats, wanted_mm: Floats, *, neighbours: int, reach_mm: float) -> csr_array:
    """The matrix that takes values at the known points to their local means at the wanted ones."""
    distance, nearest = KDTree(known_mm).query(wanted_mm, neighbours)
    weights = np.exp((distance[:, :1] ** 2 - distance**2) / (2 * (reach_mm + distance[:, :1] / 2) ** 2))
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(0, nearest.size + 1, neighbours)
    shape = (len(wanted_mm), len(known_mm))
    return csr_array((weights.ravel().astype(np.float32), nearest.ravel(), starts), shape)
