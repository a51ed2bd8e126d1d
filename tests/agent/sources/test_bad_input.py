import struct
import zlib
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.agent.sources.ros_bags import COMPRESSED, ros_bag
from tests.agent.sources.writers import WRITERS, dome, pcd_bytes, ply_bytes, points_of
from transom_agent.sources.options import Preset, ReadOptions
from transom_agent.sources.paths import read_frames
from transom_protocol.errors import InputError

DEPTH_MM = dome().depth_mm
LENS = ReadOptions(intrinsics=(300, 300))


def refusal(path, options=LENS):
    with pytest.raises(InputError) as caught:
        list(read_frames(path, options))
    message = str(caught.value)
    assert message.startswith(str(path if path.suffix else path / ""))
    assert "\n" not in message
    return message


def saved(folder, image):
    Image.fromarray(image).save(folder / "a_depth.png")
    return folder / "a_depth.png"


def test_missing_and_empty_paths(tmp_path):
    assert "no such file" in refusal(tmp_path / "a_depth.png")
    assert "no depth frames" in refusal(tmp_path)


def test_no_intrinsics(tmp_path):
    assert "--preset or --intrinsics" in refusal(saved(tmp_path, DEPTH_MM), ReadOptions())


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ('{"fx": 300}', "`fy`"),
        ('{"fx": 0.3, "fy": 0.3}', "fx"),
        ('{"fx": NaN, "fy": 300}', "fx"),
        ('{"fx": 300, "fy": 300,}', "not valid JSON"),
        ('{"fx": 300, "fy": 300, "depth_scale": 5000}', "'depth_scale'"),
        ('{"fx": 300, "fy": 300, "color_registered": true}', "colour_registered"),
    ],
)
def test_a_bad_camera_json_is_named(contents, cause, tmp_path):
    (tmp_path / "camera.json").write_text(contents)
    with pytest.raises(InputError, match=rf"camera\.json: .*{cause}"):
        list(read_frames(saved(tmp_path, DEPTH_MM)))


@pytest.mark.parametrize("image", [(DEPTH_MM // 8).astype(np.uint8), dome().colour])
def test_an_8_bit_image(image, tmp_path):
    assert "8-bit" in refusal(saved(tmp_path, image))


@pytest.mark.parametrize("steps_per_mm", [0.001, 0.1, 5, 10])
def test_depth_in_the_wrong_unit(steps_per_mm, tmp_path):
    file = saved(tmp_path, (DEPTH_MM * steps_per_mm).round().astype(np.uint16))
    assert "--depth-unit-mm" in refusal(file)
    (frame,) = read_frames(file, ReadOptions(intrinsics=(300, 300), depth_unit_mm=1 / steps_per_mm))
    assert abs(frame.depth_mm.astype(int) - DEPTH_MM).max() <= 0.5 / steps_per_mm


def test_raw_kinect_values_are_not_taken_for_millimetres(tmp_path):
    file = saved(tmp_path, np.where(DEPTH_MM[:90], 744, 2047).astype(np.uint16))
    assert "--preset kinect1-raw" in refusal(file)
    (frame,) = read_frames(file, ReadOptions(preset=Preset.KINECT1_RAW))
    assert set(np.unique(frame.depth_mm)) == {0, 1000}


def test_a_tum_folder_needs_its_unit(tmp_path):
    (WRITERS["tum"](tmp_path, [dome()]) / "camera.json").unlink()
    assert "TUM" in refusal(tmp_path)


@pytest.mark.parametrize(
    "image",
    [
        np.full((90, 90), 1000),
        np.full((90, 90), 4000),
        np.pad(DEPTH_MM, 400),
        np.eye(90) * 9000,
        DEPTH_MM * 4 + (DEPTH_MM > 0),
        np.where(DEPTH_MM, DEPTH_MM, 15_001),
    ],
    ids=["sheet", "far wall", "padded crop", "a few stray readings", "nothing near", "a street behind"],
)
def test_odd_but_real_scenes_pass(image, tmp_path):
    (frame,) = read_frames(saved(tmp_path, image.astype(np.uint16)), LENS)
    np.testing.assert_array_equal(frame.depth_mm, image)


def png_of_size(side):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 16, 0, 0, 0, 0), b"IDAT", b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def tiff_of_size(side):
    entries = [(256, side), (257, side), (258, 64), (273, 8), (279, 8), (339, 3)]
    tags = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in entries)
    return b"II*\0" + struct.pack("<IH", 8, len(entries)) + tags + bytes(4)


NPY_HEADER = b"{'descr': '<u2', 'fortran_order': False, 'shape': (900000, 900000)}".ljust(117) + b"\n"
ABSURD = {
    "large_depth.png": png_of_size(9000),
    "huge_depth.png": png_of_size(2_000_000),
    "a.tif": tiff_of_size(9000),
    "a.csv": b"1," * 5000 + b"1\n",
    "a.pgm": b"P5 900000 900000 65535\n",
    "d-1.0-1.pgm": b"P5 900000 900000 65535\n",
    "a.npy": b"\x93NUMPY\x01\x00\x76\x00" + NPY_HEADER,
    "a_depth.bin": struct.pack("<4i", 2**30, 2**30, 2**30, 0),
    "a.pcd": pcd_bytes(dome()).replace(b"WIDTH 128", b"WIDTH 99999999999"),
    "b.pcd": pcd_bytes(dome()).split(b"binary")[0] + b"binary_compressed\n" + b"\xff" * 16,
    "a.ply": ply_bytes(*points_of(dome())).replace(b"vertex ", b"vertex 99999999", 1),
}


@pytest.mark.parametrize("name", ABSURD)
def test_an_absurd_declared_size_is_refused(name, tmp_path):
    (tmp_path / name).write_bytes(ABSURD[name])
    assert "declares" in refusal(tmp_path / name)


@pytest.mark.parametrize("compression", ["zlib", "lzma"])
def test_a_tiff_that_unpacks_to_more_than_its_pixels_is_refused(compression, tmp_path):
    tifffile.imwrite(
        file := tmp_path / "a.tif",
        np.zeros((2048, 2048), np.uint16),
        compression=compression,
        rowsperstrip=2048,
    )
    with tifffile.TiffFile(file, mode="r+") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(8)
    assert "unpacks to more than" in refusal(file)


def test_a_tiff_whose_pages_form_a_loop_is_refused(tmp_path):
    (tmp_path / "a.tif").write_bytes(tiff_of_size(1)[:-4] + struct.pack("<I", 8))
    assert "form a loop" in refusal(tmp_path / "a.tif")


def compressed_bag(name):
    return lambda folder, frames: ros_bag(folder / name, frames, "16UC1; compressedDepth", **COMPRESSED[name])


MANGLED = WRITERS | {f"ros-{name}": compressed_bag(name) for name in COMPRESSED}


@cache
def small_sample(form):
    with TemporaryDirectory() as folder:
        MANGLED[form](Path(folder), [dome(24, 32, 100.0)])
        if form == "fakenect":
            for file in Path(folder).glob("?-*"):
                file.write_bytes(file.read_bytes().replace(b"640 480", b"32 24")[:2400])
        files = sorted(file for file in Path(folder).rglob("*") if file.is_file() and "pose" not in file.name)
        return {file.name: file.read_bytes() for file in files}


INSERTS = [
    b"",
    b"\n",
    b" ",
    b"-",
    b"0",
    b"9" * 12,
    b"e99",
    b"nan",
    b"\xff\xff\xff\x7f",
    b"\0" * 8,
    b"\x7f\x80\0\1",
]
EDITS = st.tuples(
    st.integers(0, 9),
    st.integers(0, 260) | st.integers(0, 20_000),
    st.sampled_from([0, 1, 1, 4, 10**6]),
    st.sampled_from(INSERTS) | st.binary(min_size=1, max_size=4),
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", sorted(MANGLED.keys() - {"tum"}))
def test_mangled_files_give_frames_or_an_input_error(form):
    sample = small_sample(form)

    @given(st.lists(EDITS, min_size=1, max_size=3))
    def check(edits):
        files = dict(sample)
        for number, at, removed, inserted in edits:
            name = list(files)[number % len(files)]
            at %= len(files[name]) + 1
            files[name] = files[name][:at] + inserted + files[name][at + removed :]
        with TemporaryDirectory() as folder:
            for name, data in files.items():
                Path(folder, name).write_bytes(data)
            try:
                frames = list(read_frames(folder))
            except InputError as error:
                frames, message = [], str(error)
                assert message.startswith(folder)
                assert "\n" not in message
        for frame in frames:
            assert (frame.depth_mm.dtype, frame.depth_mm.ndim) == (np.uint16, 2)
            assert 50 <= frame.intrinsics.fx <= 10_000

    check()
