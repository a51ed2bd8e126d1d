"""The stranger rate, where it is hardest to keep: people who share a camera, a dress code or their kin."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from tests.pictures import installed_model
from transom_lab.door_trial import scenario_of
from transom_lab.evaluation.choices import Crowd
from transom_lab.population import Population
from transom_lab.training import calibration as fitting
from transom_lab.training.site_pairs import Meetings
from transom_lab.training.sites import FRAMES, PEOPLE, simulated_sites
from transom_protocol.codec import decode_crop
from transom_server.recognition.evidence.methods import SHAPE, method_named
from transom_server.recognition.evidence.recogniser import DEFAULT_STRANGER_RATE
from transom_server.recognition.evidence.stranger_scores import threshold
from transom_server.recognition.experts.calibration import calibration
from transom_server.recognition.experts.traits import frame_template
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face

CROWD = 16
LOOSE_RATE = 0.05
"""240 meetings cannot show 1 in 1,000, but the same curve passes through this."""


def shape_of(faces):
    return SHAPE.pool([SHAPE.describe(face) for face in faces if isinstance(face, Face)])


@pytest.mark.parametrize("crowd", [Crowd.CHILDREN, Crowd.FAMILIES, Crowd.UNSEEN, Crowd.STEREO])
def test_strangers_of_ones_own_kind_keep_to_the_rate(head_model, crowd, request):
    if crowd is Crowd.CHILDREN:
        request.getfixturevalue("ict_heads")
    fps = 12 if crowd is Crowd.STEREO else 3  # Its broad noise averages away only over many frames.
    people = scenario_of(crowd, Population(head_model, seed=500, fps=fps)).population
    people = replace(people, families=min(people.families, 1))
    matcher = SHAPE.fit([shape_of(people.sitting(n)) for n in range(CROWD)])
    visits = [shape_of(map(admit, map(decode_crop, people.walk(n)))) for n in range(CROWD)]
    scores = np.array([*map(matcher.scores, visits)])
    own, strangers = scores.diagonal(), scores[~np.eye(CROWD, dtype=bool)]
    assert np.mean(strangers > threshold(1, LOOSE_RATE)) <= LOOSE_RATE / 2
    assert np.sum(strangers > threshold(1, DEFAULT_STRANGER_RATE)) <= 1
    assert np.mean(own > threshold(1, DEFAULT_STRANGER_RATE)) >= 0.8


def test_strangers_likelihood_ratios_average_at_most_one_for_every_expert(head_model, tmp_path):
    experts, models = method_named("fused", installed_model()).experts, calibration()
    meetings = Meetings.of(simulated_sites(head_model, tmp_path, experts, 10, seed=500), models, 20, seed=0)
    weighed = {name: meetings.evidence(name, model) for name, model in models.supporters.items()}
    in_simulation = msgspec.structs.replace(models.shape, margin=1)  # The margin is for real frames.
    weighed = {SHAPE.name: in_simulation.evidence(meetings.pairs)} | weighed
    assert [expert.name for expert in experts] == [*weighed]
    for name, evidence in weighed.items():
        counted = meetings.counted.get(name, True)
        own, strangers = evidence[counted & meetings.is_own], evidence[counted & ~meetings.is_own]
        assert len(strangers) > 200
        assert np.exp(strangers).mean() <= 1, name
        assert own.mean() > strangers.mean(), name


def made_up_sites(rng, shared, error, sites=200, traits=40):
    shape = (sites, PEOPLE, 2, FRAMES, traits)
    values = rng.normal(0, shared**0.5, (sites, 1, 1, 1, traits)) + rng.normal(
        0, 1, (sites, PEOPLE, 1, 1, traits)
    )
    values = values + rng.normal(0, (2 * error) ** 0.5, shape)
    templates = frame_template(values.reshape(-1, 1), np.full(values.size, 1 / 2))
    return {SHAPE.name: templates.reshape(*shape, -1)}


def test_the_fit_keeps_the_rate_and_the_margin_follows_the_real_error():
    rng = np.random.default_rng(0)
    models = fitting.fit_models(sites := made_up_sites(rng, shared=2, error=1), {}, seed=0)
    ((_, recognised, named),) = fitting.report(models, made_up_sites(rng, shared=2, error=1), seed=1)
    assert recognised > 0.3
    assert named <= DEFAULT_STRANGER_RATE
    same, noisier = (
        fitting.fit_margins(models, sites, {}, real, seed=0).shape.margin
        for real in (sites, made_up_sites(rng, shared=2, error=2))
    )
    assert noisier < 0.8 * same
    assert same == pytest.approx(1, abs=0.15)
