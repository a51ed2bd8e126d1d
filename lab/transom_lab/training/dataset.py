"""Simulated examples, made on every core and kept on disk in shards, so that a stopped run resumes."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias

import numpy as np

from transom_lab.simulator.head_model import HeadModel
from transom_protocol.arrays import Floats

log = logging.getLogger(__name__)

PEOPLE_PER_SHARD = 250

Recipe: TypeAlias = Callable[[HeadModel, np.random.Generator], Sequence[Mapping[str, Floats]]]
"""Makes the examples of one new person."""


def simulate(model: HeadModel, cache: Path, recipe: Recipe, people: int, seed: int) -> dict[str, Floats]:
    """Each field of the recipe's examples, stacked. The result does not depend on the number of cores."""
    cache.mkdir(parents=True, exist_ok=True)
    shards = [cache / f"{seed}-{number:04d}.npz" for number in range(-(-people // PEOPLE_PER_SHARD))]

    def make(number: int) -> None:
        if shards[number].exists():
            return
        rng = np.random.default_rng([seed, number])
        examples = [example for _ in range(PEOPLE_PER_SHARD) for example in recipe(model, rng)]
        unfinished = shards[number].with_suffix(".part.npz")
        np.savez(
            unfinished,
            allow_pickle=False,
            **{field: np.stack([e[field] for e in examples]) for field in examples[0]},
        )
        unfinished.rename(shards[number])
        log.info("simulated shard %d of %d", number + 1, len(shards))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(make, range(len(shards))))
    return {  # Unlike concatenating, this never holds the examples twice.
        field: np.fromiter((row for shard in shards for row in np.load(shard)[field]), (a.dtype, a.shape[1:]))
        for field, a in np.load(shards[0]).items()
    }
