from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from tests.agent.sources.writers import WRITERS, dome, points_of
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.paths import holds_frames, read_frames

WITHOUT_REGISTERED_COLOUR = {"npy", "biwi", "fakenect", "tiff-stack", "snapshot"}


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_gives_back_the_same_surfaces_in_order(form, tmp_path):
    saved = [replace(dome(distance_mm=800 + 30 * n), time_s=n / 30) for n in range(3)]
    path = WRITERS[form](tmp_path, saved)

    frames = list(read_frames(path))

    assert holds_frames(path)
    assert [frame.time_s for frame in frames] == pytest.approx([0, 1 / 30, 2 / 30], abs=1e-4)
    for before, after in zip(saved, frames, strict=True):
        (wanted_mm, wanted_colours), (got_mm, got_colours) = points_of(before), points_of(after)
        distances_mm, nearest = KDTree(got_mm).query(wanted_mm)
        # A fakenect dump has the Kinect's own pixels and steps.
        assert distances_mm.max() < (1.5 if form == "fakenect" else 0.05)
        assert form == "fakenect" or len(got_mm) == len(wanted_mm)
        if form not in WITHOUT_REGISTERED_COLOUR:
            assert after.colour_registered
            assert abs(got_colours[nearest].astype(int) - wanted_colours).mean() < 2


@pytest.mark.parametrize("form", ["png", "tum", "fakenect", "mcap", "pcd-organised", "text"])
def test_colour_is_left_out_when_not_wanted(form, tmp_path):
    path = WRITERS[form](tmp_path, [dome()])
    assert next(read_frames(path)).colour is not None
    assert next(read_frames(path, ReadOptions(colour=False))).colour is None


def test_a_stack_of_arrays_plays_as_a_sequence(tmp_path):
    np.save(tmp_path / "walk.npy", np.stack([dome(distance_mm=d).depth_mm for d in (900, 800)]))
    frames = list(read_frames(tmp_path / "walk.npy", ReadOptions(intrinsics=(300, 300))))
    assert [frame.name for frame in frames] == [f"{tmp_path}/walk.npy#0", f"{tmp_path}/walk.npy#1"]
    np.testing.assert_array_equal(frames[1].depth_mm, dome().depth_mm)


@pytest.mark.parametrize("organised", [True, False])
def test_an_array_of_points_is_a_cloud(organised, tmp_path):
    frame = dome()
    points = frame.intrinsics.unproject(frame.depth_mm)
    np.save(tmp_path / "cloud.npy", points if organised else points.reshape(-1, 3))
    (read,) = read_frames(tmp_path / "cloud.npy")
    np.testing.assert_allclose(points_of(read)[0], points_of(frame)[0], atol=0.01)


def test_a_pgm_with_a_small_maximum_is_not_stretched(tmp_path):
    depth_mm = dome().depth_mm
    (tmp_path / "a.pgm").write_bytes(b"P5\n# mm\n128 96\n4000\n" + depth_mm.astype(">u2").tobytes())
    (frame,) = read_frames(tmp_path / "a.pgm", ReadOptions(intrinsics=(300, 300)))
    np.testing.assert_array_equal(frame.depth_mm, depth_mm)


def test_a_fakenect_dump_plays_up_to_a_cut(tmp_path, caplog):
    last = max(WRITERS["fakenect"](tmp_path, [dome()] * 3).glob("d-*"))
    last.write_bytes(last.read_bytes()[:9000])
    assert len(list(read_frames(tmp_path))) == 2
    assert "cut short" in caplog.text


def test_a_fakenect_frame_is_little_endian_even_without_its_index(tmp_path):
    (with_index,) = read_frames(WRITERS["fakenect"](tmp_path, [dome()]))
    (tmp_path / "INDEX.txt").unlink()
    (without,) = read_frames(tmp_path)
    np.testing.assert_array_equal(without.depth_mm, with_index.depth_mm)


def test_pcl_s_own_compressed_cloud_matches_its_depth_image(shared):
    (cloud,) = read_frames(shared / "data/no-face/five_people_from_behind.pcd")
    (image,) = read_frames(shared / "data/no-face/five_people_from_behind_depth.png")
    assert abs(cloud.depth_mm.astype(int) - image.depth_mm).max() <= 1
    assert cloud.intrinsics.fx == pytest.approx(525, abs=0.1)
    np.testing.assert_array_equal(cloud.colour, image.colour)


def test_no_real_frame_is_refused(shared):
    files = sorted((shared / "data").rglob("*_depth.png"))
    assert files
    assert all(next(read_frames(file, ReadOptions(colour=False))).depth_mm.any() for file in files)
