from dataclasses import replace

import numpy as np
import pytest

from transom_lab.simulator import props
from transom_lab.simulator.head_model import CHECKOUT_PARTS, NOSE_TIP, load_head_model
from transom_lab.simulator.lighting import Light
from transom_lab.simulator.person import Person
from transom_lab.simulator.raster import render
from transom_lab.simulator.sensors import KINECT_V1, KINECT_V2
from transom_lab.simulator.shots import capture
from transom_lab.simulator.walks import film, walk_up
from transom_lab.training.generic_face import mean_face_chart
from transom_protocol.errors import InputError
from transom_protocol.pose import HeadPose
from transom_server.recognition.gate.generic_face import generic_face

AHEAD = (0.0, 0.0, 1000.0)


def test_a_ball_is_rendered_where_it_is_and_hides_the_wall():
    view = render(
        [props.wall(2000), props.ball(100).moved(HeadPose(AHEAD).T_camera_face)],
        KINECT_V2.intrinsics,
        KINECT_V2.size,
    )
    on_ball = view.intrinsics.unproject(view.depth_mm)[view.depth_mm < 1500]
    assert np.linalg.norm(on_ball - (0, 0, 1100), axis=1) == pytest.approx(100, abs=0.6)
    assert view.depth_mm[0, 0] == pytest.approx(2000)


@pytest.mark.parametrize(("distance_mm", "step_mm"), [(1000, 2.9), (1500, 6.5)])
def test_structured_light_has_a_kinects_depth_steps(distance_mm, step_mm):
    frame = capture([props.wall(distance_mm)], KINECT_V1, np.random.default_rng(0), around_mm=AHEAD)
    assert np.diff(np.unique(frame.depth_mm[frame.depth_mm > 0])).mean() == pytest.approx(step_mm, abs=0.6)


def test_time_of_flight_is_noisier_on_dark_surfaces():
    bright, dark = (
        capture(
            [props.wall(1000, (0, 0, 0, infrared))], KINECT_V2, np.random.default_rng(0), around_mm=AHEAD
        ).depth_mm
        for infrared in (0.7, 0.08)
    )
    assert 1.5 * bright.std() < dark.std() < 5


def test_time_of_flight_sinks_the_skin_beside_the_nose(head_model):
    rng = np.random.default_rng(0)
    meshes = Person.draw(head_model, rng).dress(rng).posed(HeadPose(AHEAD), {})

    def sunk_mm(meshes):
        view = render(meshes, KINECT_V2.intrinsics, KINECT_V2.size)
        error_mm = KINECT_V2.measure(view, np.random.default_rng(0)) - view.depth_mm
        return error_mm[206:211, [251, 260]].mean() - error_mm[210:214, 255:257].mean()

    assert sunk_mm(meshes) > sunk_mm([replace(mesh, is_flesh=False) for mesh in meshes]) + 2


def test_a_walk_comes_nearer_and_is_the_same_for_the_same_seed(head_model):
    def walk(seed):
        rng = np.random.default_rng(seed)
        figure = Person.draw(head_model, rng).dress(rng)
        return list(film(figure, walk_up(rng, 2), KINECT_V2, rng, light=Light(), reach_mm=150))

    one, same, other = walk(1), walk(1), walk(2)
    assert all(
        np.array_equal(a.depth_mm, b.depth_mm) and np.array_equal(a.colour, b.colour)
        for a, b in zip(one, same, strict=True)
    )
    assert not np.array_equal(one[0].depth_mm, other[0].depth_mm)
    assert (
        one[0].depth_mm[one[0].depth_mm > 0].min()
        > 1500
        > 1000
        > one[-1].depth_mm[one[-1].depth_mm > 0].min()
    )


@pytest.mark.usefixtures("ict_heads")
def test_the_shipped_generic_face_is_the_models_mean(head_model):
    assert mean_face_chart(head_model) == pytest.approx(generic_face().radius_mm, abs=0.05)


def test_a_checkout_is_read_in_centimetres_without_teeth_and_lashes(tmp_path):
    folder = tmp_path / "FaceXModel"
    folder.mkdir()
    neutral = np.random.default_rng(0).uniform(-5, 5, (26719, 3)).round(3)
    faces = "f 1/1 2/2 3/3 4/4\r\nf 17040/1 17041/2 17042/3\r\nf 21452/1 21453/1 21454/1\r\n"
    for name, shift in (
        ("generic_neutral_mesh", (0, 0, 0)),
        ("identity000", (0.1, 0, 0)),
        ("jawOpen", (0, -1, 0)),
    ):
        rows = "".join(f"v {x} {y} {z}\r\n" for x, y, z in neutral + shift)
        (folder / f"{name}.obj").write_text(f"# {name}\r\n{rows}vt 0 0\r\n{faces}", encoding="utf-8-sig")
    model = load_head_model(tmp_path)
    assert np.allclose(
        model.mean_mm, (neutral[CHECKOUT_PARTS] - neutral[NOSE_TIP]) * (10, -10, -10), atol=1e-3
    )
    assert model.triangles.tolist() == [[0, 1, 2], [0, 2, 3], [14062, 14063, 14064]]
    assert np.allclose(model.identity_mm[0], (1, 0, 0), atol=1e-3)
    assert np.allclose(model.expressions_mm["jawOpen"], (0, 10, 0), atol=1e-3)


@pytest.mark.parametrize("name", ["missing.npz", "text.npz", "."])
def test_something_else_is_not_a_head_model(tmp_path, name):
    (tmp_path / "text.npz").write_text("hello")
    with pytest.raises(InputError, match="not a packed head model"):
        load_head_model(tmp_path / name)
