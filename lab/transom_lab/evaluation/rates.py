"""Shares, with intervals that count people and not frames."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, log

from scipy.special import betaincinv

TAIL = 0.025
"""On each side of a 95% interval."""


@dataclass(frozen=True)
class Rate:
    count: int
    total: int
    people: int
    share: float
    low: float
    high: float


def rate(trials: Iterable[tuple[str, bool]]) -> Rate | None:
    """How often something happened, from each trial's person and outcome. None without a trial.

    The interval is Clopper and Pearson's, with each person as one trial, since a person's frames may all
    go the same way. People with unequal numbers of trials count as fewer: Kish's effective sample size.
    """
    trials = list(trials)
    if not trials:
        return None
    sizes = Counter(person for person, _ in trials).values()
    count, total = sum(happened for _, happened in trials), len(trials)
    effective = total**2 / sum(size**2 for size in sizes)
    yes, no = effective * count / total, effective * (total - count) / total
    low = float(betaincinv(yes, no + 1, TAIL)) if yes else 0.0
    high = float(betaincinv(yes + 1, no, 1 - TAIL)) if no else 1.0
    return Rate(count, total, len(sizes), count / total, low, high)


def provable(people: int) -> float:
    """The top of the interval when nothing happened to any of these people."""
    return float(1 - TAIL ** (1 / people))


def people_to_prove(share: float) -> int:
    """The fewest people for whom that is no more than this share."""
    return ceil(log(TAIL) / log(1 - share))
