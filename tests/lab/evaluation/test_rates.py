import numpy as np
import pytest
from scipy.stats import binomtest

from transom_lab.evaluation.rates import people_to_prove, provable, rate


@pytest.mark.parametrize("count", [0, 1, 40, 78])
def test_one_trial_for_each_person_gives_the_exact_binomial_interval(count):
    found = rate((str(person), person < count) for person in range(78))
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(count, 78).proportion_ci()))


def test_more_frames_of_the_same_people_prove_nothing_more():
    trials = [(str(person), person < 3) for person in range(11)]
    once, often = rate(trials), rate(trials * 50)
    assert (often.count, often.total, often.people) == (150, 550, 11)
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_the_interval_covers_the_truth_when_each_persons_frames_go_one_way():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(300):
        people = zip(rng.integers(1, 30, 15), rng.random(15) < 0.2, strict=True)
        found = rate((str(n), bool(fails)) for n, (frames, fails) in enumerate(people) for _ in range(frames))
        covered.append(found.low <= 0.2 <= found.high)
    assert np.mean(covered) >= 0.95


def test_no_trials_give_no_rate():
    assert rate([]) is None


def test_what_a_clean_sample_proves_is_the_top_of_its_interval():
    assert provable(11) == pytest.approx(rate((str(person), False) for person in range(11)).high)
    assert provable(people_to_prove(0.001)) <= 0.001 < provable(people_to_prove(0.001) - 1)
