from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.pictures import installed_model, unlit
from tests.recorded import enrolment_faces, look_of, walk_faces
from transom_lab.demo_recordings import ENROLLED
from transom_protocol.errors import UsageError
from transom_server.recognition.evidence.methods import TEXTURE, method_named
from transom_server.recognition.evidence.naming import judge_stills
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.experts.departures import COHORT
from transom_server.recognition.experts.traits import frame_template

FEATURES = ("pca", "lda", "hog", "lbp", "gabor", "sift")


def random_textures(count, seed, light=0.0):
    histograms = np.random.default_rng(seed).random((count, 172, 6)) + light
    return [frame_template(each, np.ones(172)) for each in histograms]


@given(st.integers(1, 40), st.integers(0, 99))
def test_texture_does_not_speak_for_a_stranger_and_cannot_veto(looks, seed):
    stranger, *gallery = random_textures(looks + 1, seed)
    own, strangers = (TEXTURE.fit(gallery).scores(probe) for probe in (gallery[0], stranger))
    assert strangers.min() > -1.1
    assert np.exp(strangers).mean() <= 1
    assert own[0] == 0 if looks < 3 else own[0] > 0


def test_texture_gives_nothing_to_a_stranger_of_the_only_look_of_its_kind():
    stranger, own = random_textures(2, 0, light=np.random.default_rng(1).random((172, 6)) / 2)
    others = random_textures(10, 2)
    matcher = TEXTURE.fit([own, *others])
    assert matcher.scores(stranger)[0] <= 0 < matcher.scores(others[0])[1]


def test_texture_finds_a_look_outside_the_cohort_of_a_large_gallery():
    gallery, among = random_textures(16 * COHORT, 0), np.array([900, 2, 0, 513])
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


def embedded(count, apart, seed=0):
    """Single frames of people who are about this far apart."""
    embeddings = np.random.default_rng(seed).normal(0, apart / 16, (count, 1, 128))
    return [frame_template(each, np.ones(1)) for each in embeddings]


@pytest.mark.parametrize("apart", [0.4, 0.56, 0.9])
def test_the_model_speaks_for_no_stranger_however_alike_it_finds_a_group(model, apart):
    people = embedded(220, apart)
    matcher = model.fit(people[:20])
    strangers = np.array([*map(matcher.scores, people[20:])])
    assert matcher.scores(people[0])[0] > max(2, strangers.max())
    assert strangers.min() > -1.1
    assert np.exp(strangers).mean() <= 1


def test_the_model_says_nothing_where_the_gallery_cannot_vouch_for_it(model):
    (alone,) = embedded(1, 0.7)
    assert model.fit([alone]).scores(alone) == [0]


def test_more_frames_bring_no_stranger_closer(model):
    rng, (*people, _), others = np.random.default_rng(0), embedded(3, 0.45), embedded(8, 0.7, seed=1)
    look, probe = (
        [frame_template(person[:, 3:] + rng.normal(0, 0.0165, 128), np.ones(1)) for _ in range(12)]
        for person in people
    )
    single = np.mean(
        [model.fit([one, *others]).scores(other)[0] for one, other in zip(look, probe, strict=True)]
    )
    assert model.fit([model.pool(look), *others]).scores(model.pool(probe))[0] < single + 0.5
