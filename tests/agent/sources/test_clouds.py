import re

import numpy as np
import pytest
from scipy.ndimage import binary_fill_holes
from scipy.spatial.transform import Rotation

from tests.agent.sources.writers import dome, ply_bytes, points_of, text_of
from transom_agent.sources.options import Axes, ReadOptions
from transom_agent.sources.paths import read_frames
from transom_protocol.errors import InputError

CENTRE_MM = np.array([40.0, -30.0, 900.0])


def read_cloud(folder, points, **options):
    (folder / "cloud.ply").write_bytes(ply_bytes(points, np.full((len(points), 3), 200, np.uint8)))
    (frame,) = read_frames(folder / "cloud.ply", ReadOptions(**options))
    return frame


def ball(count):
    """Points at random all round a sphere of 90 mm, the back included."""
    directions = np.random.default_rng(1).normal(size=(count, 3))
    return CENTRE_MM + 90 * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def pinholes(frame):
    return np.count_nonzero(binary_fill_holes(frame.depth_mm > 0) & (frame.depth_mm == 0))


@pytest.mark.parametrize("count", [8000, 30_000, 200_000])
def test_scattered_points_become_their_near_surface_without_pinholes(count, tmp_path):
    frame = read_cloud(tmp_path, ball(count))
    offsets_mm = points_of(frame)[0] - CENTRE_MM
    face_on = np.linalg.norm(offsets_mm[:, :2], axis=1) < 60
    assert pinholes(frame) == 0
    assert offsets_mm[face_on, 2].max() < 0
    assert np.percentile(abs(np.linalg.norm(offsets_mm[face_on], axis=1) - 90), 95) < 1.5


@pytest.mark.parametrize("unit_mm", [1, 1000])
def test_a_face_that_was_turned_and_moved_to_the_origin_is_put_back_in_view(unit_mm, tmp_path):
    points_mm = points_of(dome(240, 240, 575.8, 650))[0]
    points_mm = Rotation.from_euler("yz", [20, 10], degrees=True).apply(points_mm - points_mm.mean(axis=0))

    frame = read_cloud(tmp_path, points_mm / unit_mm)

    seen_mm = points_of(frame)[0]
    assert pinholes(frame) == 0
    assert 680 < seen_mm[:, 2].min() < 700
    assert np.ptp(seen_mm, axis=0)[:2] == pytest.approx(np.ptp(points_mm, axis=0)[:2], abs=4)
    assert 0.7 < len(seen_mm) / len(points_mm) < 1.4


def test_shuffled_points_of_a_sensor_are_put_back_on_its_pixels(tmp_path):
    original = dome()
    original.depth_mm[40:44] = 0
    frame = read_cloud(tmp_path, np.random.default_rng(0).permutation(points_of(original)[0]))
    np.testing.assert_allclose(points_of(frame)[0], points_of(original)[0], atol=0.01)


def test_a_moved_face_that_points_along_z_needs_its_axes_named(tmp_path):
    points_mm = points_of(dome())[0]
    points_mm -= points_mm.mean(axis=0)
    with pytest.raises(InputError, match="--axes y-up"):
        read_cloud(tmp_path, points_mm * (1, -1, -1))
    turned = read_cloud(tmp_path, points_mm * (1, -1, -1), axes=Axes.Y_UP)
    np.testing.assert_array_equal(turned.depth_mm, read_cloud(tmp_path, points_mm).depth_mm)


def test_centimetres_are_not_guessed(tmp_path):
    points_mm = points_of(dome())[0]
    with pytest.raises(InputError, match=r"cloud\.ply.*--depth-unit-mm"):
        read_cloud(tmp_path, points_mm / 10)
    np.testing.assert_allclose(
        points_of(read_cloud(tmp_path, points_mm / 10, depth_unit_mm=10))[0], points_mm, atol=0.01
    )


def test_a_cloud_without_points_is_an_empty_frame(tmp_path):
    assert not read_cloud(tmp_path, np.full((500, 3), np.nan)).depth_mm.any()


def reordered(text):
    return "id,B,G,R,z,y,x\n" + "".join(
        ",".join([str(number), *line.split()[::-1]]) + "\n" for number, line in enumerate(text.splitlines())
    )


HABITS = {
    "crlf and a bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "a header": lambda text: "X Y Z R G B\n" + text,
    "a title and a count": lambda text: f"Scan of 3 May, café\n{text.count(chr(10))}\n\n{text}",
    "commas": lambda text: text.replace(" ", ","),
    "commas and spaces": lambda text: text.replace(" ", ", "),
    "trailing commas": lambda text: text.replace(" ", ",").replace("\n", ",\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "semicolons and decimal commas": lambda text: text.replace(" ", ";").replace(".", ","),
    "decimal commas": lambda text: text.replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(\S+)\.(\S+)", r'"\1,\2"', text).replace(" ", ","),
    "quoted values": lambda text: re.sub(r"\S+", r'"\g<0>"', text),
    "quoted lines": lambda text: re.sub(r".+", r'"\g<0>"', text.replace(" ", ",")),
    "minus signs": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "nan rows": lambda text: "nan nan nan 0 0 0\n" + text.replace("\n", "\nNaN NaN NaN\n", 40),
    "windows nan rows": lambda text: text.replace("\n", "\n1.#QNAN 1.#QNAN -nan(ind) 0 0 0\n", 3),
    "empty cells": lambda text: text.replace(" ", ",").replace("\n", "\n,,,0,0,0\n\n", 3),
    "zero rows": lambda text: "0 0 0 0 0 0\n" * 9 + text,
    "named columns in another order": reordered,
}


@pytest.mark.parametrize("habit", HABITS)
def test_text_as_people_save_it_reads_the_same(habit, tmp_path):
    points_mm, colours = points_of(dome())
    text = text_of(points_mm / 1000, colours, packed=False)
    (tmp_path / "1 clean.txt").write_text(text)
    (tmp_path / "2 sauvé.TXT").write_bytes(HABITS[habit](text).encode())
    (tmp_path / "README.txt").write_text("Scans from 2014, 18 people, 6 sets.\n" * 40)

    clean, saved = read_frames(tmp_path)

    np.testing.assert_array_equal(saved.depth_mm, clean.depth_mm)
    np.testing.assert_array_equal(saved.colour, clean.colour)
    assert saved.intrinsics == clean.intrinsics


@pytest.mark.parametrize(("line", "cause"), [("0.1 0.2 oops", "'oops'"), ("0.1 0.2", "2 values")])
def test_a_bad_line_of_text_is_named(line, cause, tmp_path):
    (tmp_path / "a.xyz").write_text("0.1 0.2 0.8\n" * 6 + line)
    with pytest.raises(InputError, match=rf"a\.xyz: line 7 has {cause}"):
        list(read_frames(tmp_path / "a.xyz"))


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ('-27.5,64.1,"1,277.0"', "1,277.0"),
        ('-27.5,64.1,"1,277"', "1,277"),
        ("-27.5;64.1;1,277", "1,277"),
        ("-27,5;64,1;1.277,0", "-27,5"),
        ("(27.5),64.1,977", "(27.5)"),
    ],
)
def test_numbers_formatted_for_show_are_neither_guessed_nor_taken_for_a_title(line, value, tmp_path):
    (tmp_path / "a.csv").write_text(f"{line}\n" * 200)
    with pytest.raises(InputError, match=re.escape(f"a.csv: line 1 has {value!r}")):
        list(read_frames(tmp_path))
