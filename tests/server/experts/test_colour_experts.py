from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.pictures import frontal, installed_model, unlit
from tests.recorded import enrolment_faces, look_of, walk_faces
from transom_lab.demo_recordings import ENROLLED
from transom_protocol.errors import UsageError
from transom_server.evidence.methods import TEXTURE, method_named
from transom_server.evidence.recogniser import Recogniser
from transom_server.evidence.visit import judge_stills
from transom_server.experts.cohort import COHORT
from transom_server.experts.colour_model import ModelMatcher

FEATURES = ("pca", "lda", "hog", "lbp", "gabor", "sift")


def random_textures(count, seed):
    templates = np.tile(TEXTURE.describe(frontal("sim-a")[1]), (count, 1, 1))
    templates[..., 2:] *= np.random.default_rng(seed).random(templates[..., 2:].shape, np.float32)
    return list(templates)


@given(st.integers(1, 40), st.integers(0, 99), st.booleans())
def test_texture_ratios_average_at_most_one_and_are_bounded_whoever_comes(looks, seed, enrolled):
    stranger, *gallery = random_textures(looks + 1, seed)
    evidence = TEXTURE.fit(gallery).scores(gallery[0] if enrolled else stranger)
    assert np.exp(evidence).mean() <= 1 + 1e-5
    assert -1.1 < evidence.min() <= evidence.max() <= np.log(looks) + 1e-5


def test_texture_finds_a_look_outside_the_cohort_of_a_large_gallery():
    gallery, among = random_textures(4 * COHORT, 0), np.array([900, 2, 0, 513])
    evidence = TEXTURE.fit(gallery).scores(gallery[2], among)
    assert (evidence > 0).tolist() == [False, True, False, False]


def ranked_first(method, enrolled, probes):
    expert = method_named(method).ranker
    matcher = expert.fit([expert.pool([*map(expert.describe, faces)]) for faces in enrolled])
    scores = np.array([matcher.scores(expert.describe(probe)) for probe in probes])
    assert np.isfinite(scores).all()
    return scores.argmax(axis=1)


@pytest.mark.parametrize(
    "method",
    [*(f"{name}+none" for name in FEATURES), *(f"none+{name}" for name in FEATURES), "hog+lda", "lbp+lda"],
)
def test_every_feature_tells_people_apart_on_colour_and_on_depth(method):
    enrolled = [enrolment_faces(name)[0:8:2] for name in ENROLLED]
    probes = [face for name in ENROLLED for face in enrolment_faces(name)[1:8:2]]
    assert np.sum(ranked_first(method, enrolled, probes) == np.repeat([0, 1, 2], 4)) >= 8  # By chance, 4.


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("frames", [[[0]], [[0, 2]], [[0], [0]], [[0, 0], [0, 0]], [[0, 2], [0]]], ids=str)
def test_the_smallest_galleries_work(feature, frames):
    enrolled = [[enrolment_faces(name)[i] for i in own] for name, own in zip(ENROLLED, frames, strict=False)]
    assert ranked_first(f"{feature}+{feature}", enrolled, enrolled[0][:1]) == [0]


def test_in_the_dark_a_pair_is_its_depth_feature_and_colour_alone_has_nothing():
    dark = unlit(enrolment_faces("sim-b")[0])
    pair, depth = (method_named(name).ranker for name in ("hog+lda", "none+lda"))
    fused, alone = (
        expert.fit([expert.describe(enrolment_faces(name)[1]) for name in ENROLLED]).scores(
            expert.describe(dark)
        )
        for expert in (pair, depth)
    )
    np.testing.assert_allclose(fused, alone, atol=1e-4)
    assert method_named("hog+none").ranker.describe(dark) is None


@pytest.mark.parametrize("method", ["hog+lda", "hog+lda:baseline", "lbp+lda:a", "lbp+lda:b"])
def test_a_pair_names_the_enrolled_and_never_a_stranger(method):
    looks = [look_of(name, enrolment_faces(name)[::2], method) for name in ENROLLED]
    judge = Recogniser(method_named(method), looks)
    assert judge_stills(enrolment_faces("sim-a")[1:2], judge).person == "sim-a"
    assert judge_stills(walk_faces("stranger")[-3:], judge).person is None


@pytest.mark.parametrize(
    "name", ["hog", "hog+", "hog+lda+pca", "none+none", "hog+lda:", "hog+lda:c", "fused:a"]
)
def test_an_unknown_pair_is_refused_with_the_choices(name):
    with pytest.raises(UsageError, match="choose"):
        method_named(name)


@pytest.fixture
def model():
    return next(
        each for each in method_named("fused", installed_model()).experts if each.name == "colour-model"
    )


def test_the_model_joins_fused_and_tells_people_apart_from_any_thread(model):
    faces = [enrolment_faces(name)[0] for name in ENROLLED]
    with ThreadPoolExecutor(3) as threads:
        matcher = model.fit(list(threads.map(model.describe, faces)))
    probes = [model.describe(enrolment_faces(name)[1]) for name in ENROLLED]
    assert [matcher.scores(probe).argmax() for probe in probes] == [0, 1, 2]
    assert model.describe(unlit(faces[0])) is None


def embedded(embeddings):
    ones = np.ones((len(embeddings), 2))
    return np.hstack([ones, (embeddings**2).sum(axis=1, keepdims=True), embeddings], dtype=np.float32)


def test_the_models_evidence_is_bounded_and_discounts_a_gallery_of_look_alikes():
    rng = np.random.default_rng(0)
    varied, alike = (embedded(rng.normal(0, spread, (21, 128))) for spread in (0.1, 0.02))
    evidence = ModelMatcher(varied).scores(varied[:1])
    assert 5 < evidence[0] <= 8
    assert -2.4 < evidence[1:].min() <= evidence[1:].max() < 0
    assert ModelMatcher(alike[1:]).scores(alike[:1]).max() < 0
