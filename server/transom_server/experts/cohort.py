"""Turns likeness in colour into evidence that stays honest under any light and any camera."""

from math import log

import numpy as np

from transom_protocol.arrays import Floats, Indices

COHORT = 256


def cohort_of(looks: int) -> Indices:
    """An even sample of the gallery; all of a small one."""
    return np.linspace(0, looks - 1, min(looks, COHORT)).round().astype(np.intp)


def relative_evidence(likeness: Floats, sharpness: float) -> Floats:
    """Log-likelihood ratios that average exactly 1 over the looks compared, whoever the probe shows.

    So colour only moves belief between looks, and gives one at most the logarithm of their number.
    """
    logits = sharpness * (likeness - likeness.max()) / (likeness.std() + 1e-6)
    evidence: Floats = logits - log(np.exp(logits).mean())
    return evidence


def tempered(evidence: Floats, quality: Floats, changed: float) -> Floats:
    """Allows for a poor picture, and for the chance that light, make-up or a beard `changed` the face.

    That chance bounds the case against a name at its logarithm. A ratio that averaged at most 1 still does.
    """
    allowed: Floats = quality * np.logaddexp(log(changed), log(1 - changed) + evidence)
    return allowed
