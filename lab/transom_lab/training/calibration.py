"""Fits shape's pair model, and each other expert's spread and weight, on sites that the networks never met.

Every number minimises one cost: that of logistic regression, where strangers far outnumber the enrolled. Its
minimum is the true likelihood ratio, and what it weighs most is the strangers who come nearest to a name.
"""

import logging
from itertools import starmap
from math import exp, log

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import expit, softmax

from transom_lab.training.site_pairs import Meetings, Sites, repeated_share
from transom_protocol.arrays import Floats, Mask
from transom_server.recognition.evidence.methods import SHAPE
from transom_server.recognition.evidence.recogniser import DEFAULT_STRANGER_RATE
from transom_server.recognition.experts.calibration import Calibration
from transom_server.recognition.experts.departures import DepartureModel
from transom_server.recognition.experts.pair_model import Kind, PairModel

logger = logging.getLogger(__name__)

LOG_ODDS = log(200)
"""Of a stranger. The default rate's own 1,000 would rest on too few of them."""
HOPELESS = 0.01
"""A miss at longer odds than these costs no more, or the worst frames would widen the error of all."""
MEETINGS = 30_000
FIRST_GUESS = PairModel((Kind(0.3, 0.15), Kind(0.6, 0.5), Kind(0.1, 2.0)), 0.6, 0.02, 0.7, 0)
FREEDOM = 8
"""A simulated spread counts for as much as a gallery of five people."""
WEIGHTS = np.arange(1, 21) / 20
HIGHEST_MEAN = 0.85
"""Of simulated strangers' likelihood ratios. Markov's bound needs 1."""
PULL = 0.01
"""Towards the first guess, in cost for a factor of e. It settles what the data leave open."""


def fit_models(dark: Sites, lit: Sites, seed: int) -> Calibration:
    """Shape's comes from the first, which are cheaper to simulate, and the other experts' from the second."""
    guess = replace(FIRST_GUESS, repeated=repeated_share(dark[SHAPE.name]))
    shape = _fitted(guess, _meetings(dark, Calibration(guess, {}), seed))
    logger.info("fitted shape")
    supporters = {name: DepartureModel(repeated_share(lit[name])) for name in [*lit][1:]}
    if not supporters:
        return Calibration(shape, {})
    meetings = _meetings(lit, Calibration(shape, supporters), seed)
    for name, (similarity, _, squares, freedom) in meetings.similarities.items():
        spread = float(np.median(np.sqrt(squares / freedom)))
        own = float(np.median(similarity[meetings.is_own[meetings.counted[name]]]))
        supporters[name] = replace(supporters[name], own=own, spread=spread, freedom=FREEDOM)
    return _weighted(Calibration(shape, supporters), meetings, meetings)


def fit_margins(models: Calibration, dark: Sites, lit: Sites, real: Sites, seed: int) -> Calibration:
    """Shape's is how much closer a real person's two sittings are than a simulated one's.

    The other experts' are their weights, since simulated skin has little pattern of its own.
    """
    meetings = _meetings(real, models, seed)
    margin = _misfit(_meetings(dark, models, seed)) / _misfit(meetings)
    models = replace(models, shape=replace(models.shape, margin=margin))
    return _weighted(models, meetings, _meetings(lit, models, seed)) if lit else models


def report(models: Calibration, sites: Sites, seed: int) -> list[tuple[str, float, float]]:
    """For each expert with those that it adds to: the shares of residents and of strangers who are named."""
    meetings, rows = _meetings(sites, models, seed), []
    for name in sites:
        named = _total(meetings, models, name) > -log(DEFAULT_STRANGER_RATE)
        counted = meetings.counted.get(name, True)
        rows.append((name, named[counted & meetings.is_own].mean(), named[counted & ~meetings.is_own].mean()))
    return rows


def _meetings(sites: Sites, models: Calibration, seed: int) -> Meetings:
    count, people = sites[SHAPE.name].shape[:2]
    return Meetings.of(sites, models, min(max(MEETINGS // (count * people), 1), 25), seed)


def _fitted(guess: PairModel, meetings: Meetings) -> PairModel:
    start = np.log([*np.ravel(guess.kinds), guess.person, guess.day, guess.error])

    def model_of(logs: Floats) -> PairModel:
        kinds = tuple(map(Kind, softmax(logs[:-3:2]).tolist(), np.exp(logs[1:-3:2]).tolist()))
        person, day, error = np.exp(logs[-3:]).tolist()
        return PairModel(kinds, person, day, error, guess.repeated)

    def cost(logs: Floats) -> float:
        misfit = _cost(model_of(logs).evidence(meetings.pairs), meetings.is_own)
        return misfit + PULL * float(((logs - start) ** 2).sum())

    return model_of(minimize(cost, start, method="L-BFGS-B", options={"eps": 1e-3, "ftol": 1e-4}).x)


def _weighted(models: Calibration, meetings: Meetings, simulated: Meetings) -> Calibration:
    """Each weight is the one that adds most to the evidence before it, and keeps simulated strangers out."""
    for name in meetings.similarities:
        counted, strangers = meetings.counted[name], simulated.counted[name] & ~simulated.is_own
        options: list[Calibration] = []
        for weight in WEIGHTS.tolist():
            model = replace(models.supporters[name], weight=weight)
            if not options or np.exp(simulated.evidence(name, model)[strangers]).mean() <= HIGHEST_MEAN:
                options.append(replace(models, supporters=models.supporters | {name: model}))
        costs = [_cost(_total(meetings, each, name)[counted], meetings.is_own[counted]) for each in options]
        models = options[np.argmin(costs)]
    return models


def _total(meetings: Meetings, models: Calibration, name: str) -> Floats:
    """This expert's evidence with what it is added to: shape's, and that of others on its own channel."""
    beneath = [(each, model) for each, model in models.supporters.items() if name.startswith(each)]
    return sum(starmap(meetings.evidence, beneath), models.shape.evidence(meetings.pairs))


def _misfit(meetings: Meetings) -> float:
    """The median over people's own pairs of the squared difference in their shape, for its noise."""
    first, first_noise, second, second_noise = meetings.pairs
    misfits = ((first - second) ** 2 / (first_noise + second_noise)).mean(axis=1)
    return float(np.median(misfits[meetings.is_own]))


def _cost(evidence: Floats, is_own: Mask) -> float:
    found, named = expit(evidence[is_own] - LOG_ODDS), np.logaddexp(0, evidence[~is_own] - LOG_ODDS)
    return float(exp(LOG_ODDS) * named.mean() - np.log(found + HOPELESS).mean())
