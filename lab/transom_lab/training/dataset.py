"""Simulated examples, made on every core and kept on disk in shards, so that a stopped run resumes."""

import logging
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


def simulate(
    recipe: Recipe, model: HeadModel, people: int, seed: int, cache: Path, workers: int
) -> dict[str, Floats]:
    """Each field of the recipe's examples, stacked. The result does not depend on `workers`."""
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

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(make, range(len(shards))))
    return {
        field: np.concatenate([np.load(shard)[field] for shard in shards]) for field in np.load(shards[0])
    }
