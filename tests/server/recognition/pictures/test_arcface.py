"""A network of the ArcFace convention that Transom has never met: here, one that reads a picture's blocks."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from typer.testing import CliRunner

from tests.pictures import frontal
from transom.cli.app import app
from transom_lab.demo_recordings import ENROLLED
from transom_protocol.crop import Channel
from transom_protocol.errors import UsageError
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.evidence.methods import method_named, picture_models
from transom_server.recognition.experts.colour_model import ColourModel
from transom_server.recognition.experts.traits import frame_template
from transom_server.recognition.pictures.chip import NOSE_PX, SIDE_PX
from transom_server.recognition.pictures.network import load_network
from transom_server.recognition.pictures.weights import FILE, VARIABLE, model_folder


def network(folder, *, raw=False, channels_last=False, side=112, block=8, name="blocks.onnx", then=()):
    steps = [("Transpose", [], {"perm": [0, 3, 1, 2]})] * channels_last
    steps += [("Sub", ["middle"], {}), ("Div", ["middle"], {})] * raw
    steps += [("AveragePool", [], {"kernel_shape": [block] * 2, "strides": [block] * 2}), ("Flatten", [], {})]
    steps += [(kind, [], {}) for kind in then]
    nodes = [
        helper.make_node(kind, [f"x{at}", *more], [f"x{at + 1}"], **attributes)
        for at, (kind, more, attributes) in enumerate(steps)
    ]
    shape = ("n", side, side, 3) if channels_last else ("n", 3, side, side)
    graph = helper.make_graph(
        nodes,
        "blocks",
        [helper.make_tensor_value_info("x0", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(f"x{len(steps)}", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.float32(127.5), "middle")],
    )
    folder.mkdir(exist_ok=True)
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), folder / name
    )
    return folder


def people(count, seed=0, length=128):
    rng = np.random.default_rng(seed)
    return rng.normal(0, 1, length) + rng.normal(0, 1, (count, length))


def seen(embedding, seed=0):
    noisy = embedding + np.random.default_rng(seed).normal(0, 0.6, embedding.shape)
    return frame_template(noisy[None] / np.linalg.norm(noisy), np.ones(1))


def test_every_layout_and_scaling_gives_the_same_embedding_with_the_nose_in_its_place(tmp_path):
    chip = np.full((SIDE_PX, SIDE_PX, 3), 128, np.uint8)
    u, v = np.rint(NOSE_PX).astype(int)
    chip[v - 5 : v + 6, u - 5 : u + 6, 0] = 255
    layouts = ({}, {"raw": True}, {"channels_last": True}, {"raw": True, "channels_last": True})
    plain, *others = (
        load_network(network(tmp_path / str(at), block=7, **layout)).embed(chip)
        for at, layout in enumerate(layouts)
    )
    np.testing.assert_allclose(others, [plain] * 3, atol=1e-5)
    red = plain.reshape(3, 16, 16)[0] - plain.min()
    middle = [np.average(7 * np.arange(16) + 3, weights=red.sum(axis)) for axis in (0, 1)]
    assert middle == pytest.approx((56, 71.7), abs=1)


def test_it_joins_fused_and_outranks_dlibs_and_another_file_has_other_templates(tmp_path, monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    (network(tmp_path / "models") / FILE).touch()
    (tmp_path / "models" / "._blocks.onnx").write_bytes(b"what macOS leaves on a stick")
    method = method_named("fused", model_folder(tmp_path))
    assert Look.of("a", [frontal("sim-a")[1]], method.experts).templates["colour-model"].shape == (1, 3 + 588)
    assert method.experts[-1].version != picture_models(network(tmp_path / "other", raw=True))[0].version


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda folder: (folder / "a.onnx").write_text("version https://git-lfs"), "a.onnx: is not an ONNX"),
        (lambda folder: network(folder, side=160), "112 × 112"),
        (lambda folder: network(folder, block=112), "3 values"),
        (lambda folder: network(folder, then=("Exp", "Sign")), "the same for any picture"),
        (lambda folder: network(network(folder), name="second.ONNX"), "2 ONNX networks"),
    ],
)
def test_anything_else_is_refused_by_name(make, complaint, tmp_path):
    make(tmp_path)
    with pytest.raises(UsageError, match=complaint):
        load_network(tmp_path)


def test_a_picture_on_which_it_overflows_gives_no_evidence(tmp_path):
    overflowing = replace(load_network(network(tmp_path)), embed=lambda _: np.full(128, np.nan, np.float32))
    assert ColourModel(Channel.COLOUR, overflowing).describe(frontal("sim-a")[1]) is None


def test_it_is_silent_until_the_gallery_has_measured_it_and_then_keeps_the_rate(tmp_path):
    model, _ = picture_models(network(tmp_path))
    assert not model.fit([*map(seen, people(3))]).scores(seen(people(3)[0], 1)).any()
    for size, least_nats in ((4, 2), (8, 8), (40, 12)):
        own, strangers = [], []
        for seed in range(60):
            crowd = [*people(size + 10, seed)]
            matcher = model.fit([seen(one, at) for at, one in enumerate(crowd[:size])])
            own.append(matcher.scores(seen(crowd[0], 99))[0])
            strangers += [matcher.scores(seen(one, 100 + at)) for at, one in enumerate(crowd[size:])]
        assert np.median(own) > least_nats
        assert np.exp(strangers).mean() <= 1


def test_a_persons_second_look_is_not_taken_for_a_look_alike(tmp_path):
    (model, _), crowd = picture_models(network(tmp_path)), people(6)
    looks = [seen(one, at) for at, one in enumerate([*crowd, *crowd])]
    once, twice = model.fit(looks[:6]), model.fit(looks, np.arange(6))
    assert twice.scores(seen(crowd[0], 99))[0] == pytest.approx(once.scores(seen(crowd[0], 99))[0])


def test_labelled_frames_calibrate_it_for_a_small_gallery(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(folder := network(tmp_path / "models")))
    rng = np.random.default_rng(0)

    def calibrate(count):
        for number in range(count):
            frame, _ = frontal(ENROLLED[number % 3])
            (person := tmp_path / "people" / str(number)).mkdir(parents=True, exist_ok=True)
            blotches = Image.fromarray(rng.uniform(0.7, 1, (60, 80)).astype("f")).resize(
                frame.colour.shape[1::-1]
            )
            Image.fromarray(frame.depth_mm).save(person / "0_depth.png")
            Image.fromarray((frame.colour * np.array(blotches)[..., None]).astype("B")).save(
                person / "0_rgb.png"
            )
            lens = {key: getattr(frame.intrinsics, key) for key in ("fx", "fy", "cx", "cy")}
            (person / "camera.json").write_text(json.dumps(lens | {"colour_registered": True}))
        return CliRunner().invoke(
            app, ["model", "calibrate", str(tmp_path / "people"), "--data", str(tmp_path)]
        )

    assert "pictures of 7 people, and 8 are needed" in str(calibrate(7).exception)
    assert calibrate(8).exit_code == 0
    colour, infrared = picture_models.__wrapped__(folder)
    looks, probe = [*map(seen, people(3))], seen(people(3)[0], 1)
    assert colour.fit(looks).scores(probe).any()
    assert not infrared.fit(looks).scores(probe).any()
    colour.spread_file.write_text('{"spread": -1, "freedom": 5}')
    with pytest.raises(UsageError, match="calibrate again"):
        picture_models.__wrapped__(folder)
