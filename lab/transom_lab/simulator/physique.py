"""Who there is in the simulated world: the shape and size of a head, for each kind of person."""

from dataclasses import dataclass, replace

import numpy as np

from transom_lab.simulator.head_model import HeadModel
from transom_protocol.arrays import Floats

CHILD_YEARS = (3, 14)
SIBLING_SHARE = 0.5
"""Of the variance between people. Brothers and sisters share half their genes, and so at most this."""
SPREADS = (0.85, 1.25)
"""Some faces lie further from the mean in every way than others do."""
TRAINED_SLIDERS = slice(0, None, 2)
"""The other half of MakeHuman's sliders is never trained on."""


@dataclass(frozen=True, eq=False)
class Physique:
    identity: Floats
    """The weights of ICT's identity modes, which the shape network learns to read."""
    offset_mm: Floats | float = 0.0
    """The rest of the shape."""
    size: float = 1.0
    years: float = 35.0


def adult(model: HeadModel, rng: np.random.Generator) -> Physique:
    """Of ICT's model alone."""
    return Physique(rng.standard_normal(len(model.identity_mm), np.float32))


def sibling(parents: Physique, own: Physique, share: float = SIBLING_SHARE) -> Physique:
    """Of a family whose children all have a part of `parents`."""
    identity = float(share) ** 0.5 * parents.identity + float(1 - share) ** 0.5 * own.identity
    return replace(own, identity=identity)


def child(model: HeadModel, rng: np.random.Generator) -> Physique:
    return aged(model, adult(model, rng), rng.uniform(*CHILD_YEARS), rng)


def unseen(model: HeadModel, rng: np.random.Generator) -> Physique:
    """An adult who owes nothing to ICT's scans, and half of whose features no network was trained on."""
    makehuman, years = model.makehuman, rng.uniform(20, 80)
    kind_mm, size = makehuman.kind(*_background(rng), years)
    features_mm = np.tensordot(rng.standard_normal(len(makehuman.sliders_mm), "f"), makehuman.sliders_mm, 1)
    nothing = np.zeros(len(model.identity_mm), np.float32)
    return Physique(nothing, makehuman.offset_mm + kind_mm + features_mm, size, years)


def anyone(model: HeadModel, rng: np.random.Generator) -> Physique:
    """For training: of any age and ancestry, and anywhere between the two head models.

    What sets a grown face apart counts as identity, whatever its cause: taught to see past ancestry, sex and
    age, a network tells real people apart less well. Only what is childish about a face is left out.
    """
    physique, makehuman = adult(model, rng), model.makehuman
    if rng.random() < 0.5:
        kind_mm, _ = makehuman.kind(*_background(rng), rng.triangular(25, 25, 90))
        sliders_mm = makehuman.sliders_mm[TRAINED_SLIDERS]
        features_mm = np.tensordot(rng.standard_normal(len(sliders_mm), "f"), sliders_mm, 1)
        shares = rng.uniform(0.2, 1, 3).tolist()
        shown, rest_mm = model.in_modes(
            shares[0] * kind_mm + shares[1] * makehuman.offset_mm + shares[2] * features_mm
        )
        physique = Physique(0.85 * physique.identity + shown, rest_mm)
    physique = replace(physique, identity=np.float32(rng.uniform(*SPREADS)) * physique.identity)
    if (chance := rng.random()) < 0.13:
        return aged(model, physique, rng.uniform(*CHILD_YEARS), rng)
    # Size keeps only loosely to proportions.
    return replace(physique, size=rng.uniform(0.75, 0.95)) if chance < 0.24 else physique


def aged(model: HeadModel, physique: Physique, years: float, rng: np.random.Generator) -> Physique:
    background = _background(rng)
    (then_mm, size), (grown_mm, _) = (model.makehuman.kind(*background, age) for age in (years, 25))
    return Physique(physique.identity, physique.offset_mm + then_mm - grown_mm, size, years)


def _background(rng: np.random.Generator) -> tuple[Floats, float]:
    """Ancestry, mostly of one kind, and maleness."""
    return rng.dirichlet([0.3] * 3), rng.beta(0.4, 0.4)
