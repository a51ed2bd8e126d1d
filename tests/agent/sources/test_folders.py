import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.agent.sources.writers import WRITERS, dome
from transom_agent.sources.opening import is_sensor, open_source
from transom_agent.sources.options import Layout, Preset, ReadOptions
from transom_agent.sources.paths import holds_frames, read_frames
from transom_protocol.camera import Intrinsics
from transom_protocol.errors import InputError

FRAME = dome()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "camera.json").write_text('{"fx": 300, "fy": 301}')
    (tmp_path / "Zoë Ng").mkdir()
    return tmp_path / "Zoë Ng"


def save(path, image=FRAME.depth_mm):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(image).save(path)
    return path


def names(path, **options):
    return [Path(frame.name).name for frame in read_frames(path, ReadOptions(**options))]


def test_frames_come_in_natural_order_among_stray_files(folder):
    frames = ["frame_9.png", "Frame_10.PNG", "frame_11 é.TIF"]
    for name in frames:
        save(folder / name)
    save(folder / "screenshot.png", FRAME.colour)
    save(folder / "frame_9_ir.png")
    for name in ("._frame_9.png", "Thumbs.db", "notes.txt", "firmware.bin"):
        (folder / name).write_text("not a frame")
    np.save(folder / "pose.npy", np.eye(4))
    assert names(folder) == frames


def test_a_frame_is_named_by_its_path_as_given(folder, monkeypatch):
    save(folder / "a_depth.png")
    monkeypatch.chdir(folder)
    assert next(read_frames("./a_depth.png")).name == "./a_depth.png"


def test_the_nearest_camera_json_counts_and_the_centre_is_the_default(folder):
    file = save(folder / "a_depth.png")
    assert next(read_frames(file)).intrinsics == Intrinsics(300, 301, 63.5, 47.5)
    near = {"fx": 400, "fy": 400, "cx": 1, "cy": 2, "depth_unit_mm": 2, "width": 128}
    (folder / "camera.json").write_text(json.dumps(near), encoding="utf-8-sig")
    frame = next(read_frames(file))
    assert frame.intrinsics == Intrinsics(400, 400, 1, 2)
    np.testing.assert_array_equal(frame.depth_mm, 2 * FRAME.depth_mm)


def test_options_replace_camera_json(folder):
    file = save(folder / "a_depth.png", FRAME.depth_mm[:90] * 5)
    frame = next(read_frames(file, ReadOptions(preset=Preset.TUM)))
    assert frame.intrinsics == Intrinsics(525, 525, 63.5, 44.5)
    np.testing.assert_array_equal(frame.depth_mm, FRAME.depth_mm[:90])
    options = ReadOptions(intrinsics=(99, 98, 7, 6), depth_unit_mm=0.2)
    assert next(read_frames(file, options)).intrinsics == Intrinsics(99, 98, 7, 6)


def test_a_preset_is_refused_for_another_resolution(folder):
    with pytest.raises(InputError, match=r"128 × 96.*--intrinsics"):
        names(save(folder / "a_depth.png"), preset=Preset.KINECT1)


@pytest.mark.parametrize(
    ("depth", "picture"),
    [
        ("a_depth.png", "a_rgb.jpg"),
        ("A_DEPTH.PNG", "A_RGB.JPG"),
        ("depth/7.png", "color/7.png"),
        ("depth_7.png", "rgb_7.png"),
    ],
)
def test_a_picture_is_found_beside_its_depth(depth, picture, folder):
    save(folder / depth)
    save(folder / picture, FRAME.colour)
    (frame,) = read_frames(folder)
    assert abs(frame.colour.astype(int) - FRAME.colour).mean() < 3
    assert not frame.colour_registered


def test_infrared_is_read_only_when_asked_for(folder):
    save(folder / "a_depth.png")
    save(folder / "a_ir.png", FRAME.depth_mm * 40)
    assert next(read_frames(folder)).infrared is None
    frame = next(read_frames(folder, ReadOptions(infrared=True)))
    assert frame.colour is None
    np.testing.assert_array_equal(frame.infrared, FRAME.depth_mm * 40)
    save(folder / "a_ir.png", FRAME.depth_mm[1:])
    assert next(read_frames(folder, ReadOptions(infrared=True))).infrared is None


def test_a_corrupt_picture_costs_only_the_colour(folder, caplog):
    save(folder / "a_depth.png")
    (folder / "a_rgb.jpg").write_bytes(b"\xff\xd8\xff oops")
    (frame,) = read_frames(folder)
    assert frame.colour is None
    assert "a_rgb.jpg" in caplog.text


def test_a_bad_frame_is_reported_after_the_good_ones(folder):
    save(folder / "1_depth.png")
    (folder / "2_depth.png").write_bytes(b"")
    save(folder / "3_depth.png", 0 * FRAME.depth_mm)
    frames = read_frames(folder)
    assert [next(frames).depth_mm.any(), next(frames).depth_mm.any()] == [True, False]
    with pytest.raises(InputError, match=r"2_depth\.png"):
        next(frames)


def test_several_formats_need_a_layout_unless_some_are_named_depth(tmp_path):
    WRITERS["pcd-organised"](WRITERS["ply-ascii"](tmp_path, [FRAME]), [FRAME])
    with pytest.raises(InputError, match=r"pcd and ply.*--layout"):
        names(tmp_path)
    assert names(tmp_path, layout=Layout.PLY) == ["frame_0.ply"]
    assert names(WRITERS["png"](tmp_path, [FRAME])) == ["0_depth.png"]


def test_a_folder_of_folders_holds_no_frames_itself(folder):
    save(folder / "a_depth.png")
    assert holds_frames(folder)
    assert not holds_frames(folder.parent)
    assert not holds_frames(folder.parent / "camera.json")


def test_a_path_is_a_source_that_ends(folder):
    save(folder / "a_depth.png")
    with open_source(str(folder)) as source:
        assert not is_sensor(source.name)
        assert len(list(source)) == 1
    with pytest.raises(InputError, match="kinetc: no such file or folder, nor a sensor"):
        open_source("kinetc")


def test_an_azure_kinect_s_axis_is_below_the_middle_of_its_frames(folder):
    file = save(folder / "a_depth.png", np.full((576, 640), 900, np.uint16))
    frame = next(read_frames(file, ReadOptions(preset=Preset.AZURE_KINECT)))
    assert frame.intrinsics == Intrinsics(504, 504, 319.5, 331.5)
