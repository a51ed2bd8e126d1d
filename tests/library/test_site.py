"""The Python API, on the bundled simulated recordings."""

import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache
from itertools import chain, count, cycle, islice

import numpy as np
import pytest
from PIL import Image

import transom
from tests.recorded import walk_frames
from transom import Frame, InputError, Intrinsics, UsageError
from transom.processes import Process
from transom.testing import RECORDINGS, paired_server, server_toml  # noqa: F401
from transom_agent.sources.options import Preset

ADA, BO = (RECORDINGS / "enrol" / f"sim-{letter}.mcap" for letter in "ab")
DRIVER = f"""
import time
from itertools import cycle
from transom import read_frames
from transom_agent import Sensor

def frames(device, options):
    for frame in cycle(read_frames({str(ADA)!r})):
        yield frame
        time.sleep(0.03)

camera = Sensor("Acme", frames)
"""


@cache
def frames_of(path):
    return list(transom.read_frames(path))


@pytest.fixture
def site(tmp_path):
    with transom.open(tmp_path / "data") as opened:
        opened.enroll("Ada", frames_of(ADA)[::2], consent="form 7")
        yield opened


def nobody(frame):
    return replace(frame, depth_mm=np.zeros_like(frame.depth_mm))


def people(visits):
    return [visit.person for visit in visits]


def test_importing_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import transom; print(*set(sys.modules) - before)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {name.partition(".")[0] for name in loaded.split()} - sys.stdlib_module_names == {"transom"}


def test_managing_people_loads_no_recognition(tmp_path):
    code = "import sys, transom; transom.open('data').people(); sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_each_name_is_what_type_checkers_are_told():
    source = transom.__loader__.get_source("transom")
    declared = {}
    exec(
        "\n".join(line.strip() for line in source.splitlines() if " as " in line and "import" in line),
        declared,
    )
    del declared["__builtins__"]
    assert declared == {name: getattr(transom, name) for name in transom._MODULES}
    assert not hasattr(transom, "enrol")


def test_arrays_give_the_faces_that_their_file_does(tmp_path):
    frame = frames_of(ADA)[0]
    lens = frame.intrinsics
    Image.fromarray(frame.depth_mm).save(file := tmp_path / "a.png")
    (face,) = transom.detect(
        file, options=transom.ReadOptions(intrinsics=(lens.fx, lens.fy, lens.cx, lens.cy))
    )
    frozen = np.asfortranarray(frame.depth_mm)
    frozen.flags.writeable = False
    assert transom.detect(Frame(frozen, lens)) == [face]
    assert frame.depth_mm[round(face.nose_px[1]), round(face.nose_px[0])] == pytest.approx(
        face.nose_mm[2], abs=10
    )
    assert transom.detect(frame.clockwise(90), options=transom.ReadOptions(turn_deg=270)) == [face]
    assert transom.detect(nobody(frame)) == []
    with pytest.raises(InputError, match="detect_each"):
        transom.detect(ADA)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: {"depth_mm": f.depth_mm / 1000}, "uint16, in millimetres, not float64"),
        (lambda f: {"depth_mm": f.depth_mm.astype(np.uint8)}, "not uint8"),
        (lambda f: {"depth_mm": [[900]]}, "not list"),
        (lambda f: {"depth_mm": f.depth_mm[None]}, r"rows × columns, not of shape \(1, "),
        (lambda f: {"depth_mm": f.depth_mm[:0]}, "a side must be 1 to 4096"),
        (
            lambda f: {"depth_mm": np.minimum(f.depth_mm, 1500) // 10},
            "wrong unit.*; depth_mm must be in milli",
        ),
        (lambda f: {"depth_mm": np.minimum(f.depth_mm, 6000) * 10}, "wrong unit"),
        (lambda f: {"intrinsics": np.eye(3)}, "Intrinsics.*not ndarray"),
        (lambda f: {"intrinsics": Intrinsics(0.9, 1.2, 0.5, 0.5)}, "in pixels.*fx"),
        (lambda f: {"intrinsics": Intrinsics(500, 500, np.nan, 240)}, "cx"),
        (lambda f: {"time_s": np.nan}, "time_s"),
        (lambda f: {"time_s": 1.8e18}, "time_s must be .* seconds"),
        (lambda f: {"time_s": None}, "time_s"),
        (lambda f: {"colour": f.colour / 255}, "RGB of uint8"),
        (lambda f: {"colour": np.moveaxis(f.colour, 2, 0)}, "RGB of uint8"),
    ],
)
def test_every_entry_names_what_is_wrong_with_a_frame(change, cause, tmp_path):
    frame = replace(frames_of(ADA)[0], name="")
    wrong = replace(frame, **change(frame))
    with transom.open(tmp_path) as site:
        for call in (
            transom.detect,
            site.identify,
            lambda frames: list(site.watch(frames)),
            lambda frames: site.enroll("Ada", frames, consent="form 7"),
        ):
            with pytest.raises(InputError, match=f"frame 0: .*{cause}"):
                call(wrong)
        assert site.people() == []


def test_options_are_checked_and_take_a_choice_by_its_name():
    assert transom.ReadOptions(preset="tum").preset is Preset.TUM
    wrong = {"preset": "kinect9", "turn_deg": 45, "depth_unit_mm": 0, "intrinsics": (0.9, 1.2)}
    for name, value in wrong.items():
        with pytest.raises(UsageError, match=name[:4]):
            transom.ReadOptions(**{name: value})


def test_a_bare_array_is_told_that_it_needs_a_frame():
    depth_mm = frames_of(ADA)[0].depth_mm
    for wrong in (depth_mm, [depth_mm], None):
        with pytest.raises(TypeError, match=r"transom\.Frame\(depth_mm"):
            next(transom.detect_each(wrong))


def test_frames_and_paths_mix_and_a_buffer_may_be_reused(tmp_path):
    def through_one_buffer(frames):
        buffer = np.empty_like(frames[0].depth_mm)
        for frame in frames:
            buffer[:] = frame.depth_mm
            yield Frame(buffer, frame.intrinsics)

    with transom.open(tmp_path) as site:
        report = site.enroll("Ada", through_one_buffer(frames_of(ADA)), consent="form 7")
        assert (report.is_new, report.look.missing_poses) == (True, ())
        assert report.frames == report.usable_frames == len(frames_of(ADA))
        assert site.identify(through_one_buffer(walk_frames("sim-a"))).person == "Ada"
        double = site.enroll("Augusta", [frames_of(ADA)[0], str(ADA)], consent="form 8", twin=True)
        assert (double.frames, double.same_face_as) == (report.frames + 1, ("Ada",))


def test_no_one_is_enrolled_without_a_consent_that_holds(site):
    few = frames_of(BO)[:3]
    for arguments in (
        {},
        {"consent": " "},
        {"consent": True},
        {"consent": "form", "expires": date(2001, 1, 1)},
    ):
        with pytest.raises(UsageError, match="consent"):
            site.enroll("Bo", few, **arguments)
    with pytest.raises(InputError, match="not the face enrolled as 'Ada'"):
        site.enroll("ada", few)
    moment = datetime(2090, 3, 25, tzinfo=UTC)
    assert site.enroll("Bo", few, consent="form", expires=moment).person.consent.expires_at == moment
    until = site.renew("bo", consent="form", expires=date(2091, 1, 2)).consent.expires_at
    assert f"{until.astimezone():%F %R}" == "2091-01-02 23:59"


def test_a_stream_is_decided_as_a_server_decides_it(paired_server):  # noqa: F811
    doors = sorted(RECORDINGS.glob("*.mcap"))
    with transom.open(paired_server.process.data) as site:
        site.enroll("Ada", ADA, consent="form 7")
        site.enroll("Bo", BO, consent="form 8")
        watched = [
            (each.outcome, each.person, each.reason, round(each.time_s, 3)) for each in site.watch(doors)
        ]
    replayed = paired_server.replay(*doors)
    assert watched == [(each["outcome"], each["person"], each["reason"], each["time_s"]) for each in replayed]
    assert [person for _, person, _, _ in watched] == ["Bo", None, "Ada", None]


def test_an_endless_untimed_stream_heeds_what_other_processes_do_meanwhile(site):
    walk = [Frame(frame.depth_mm, frame.intrinsics) for frame in walk_frames("sim-a")]
    visits, data = site.watch(cycle([*walk, *[nobody(walk[0])] * 30])), ("--data", site.gallery.folder)
    assert people(islice(visits, 2)) == ["Ada", "Ada"]
    Process("forget", "Ada", *data).finish()
    assert ((visit := next(visits)).person, visit.candidates) == (None, ())
    Process("enroll", "Augusta", ADA, "--consent", "form 8", *data).finish()
    assert next(visits).person == site.identify(walk).person == "Augusta"


def test_a_stream_outlasts_a_covered_lens_and_answers_for_the_frames_before_a_bad_one(site):
    walk = walk_frames("stranger")
    covered = replace(walk[-1], depth_mm=np.full_like(walk[0].depth_mm, 30))
    visits = site.watch([*walk, covered, replace(covered, depth_mm=None)])
    assert next(visits).outcome == "unknown"
    with pytest.raises(InputError, match="uint16"):
        next(visits)


def test_a_stream_heeds_the_folders_mounting_and_zone(site):
    lying = [frame.clockwise(270) for frame in walk_frames("sim-a")]
    for far_mm, named in ((2000, ["Ada"]), (300, [])):
        (site.gallery.folder / "agent.toml").write_text(f"mounting.turn_deg = 90\nzone.far_mm = {far_mm}\n")
        assert people(site.watch(lying)) == named


def test_a_name_comes_while_the_person_is_still_there(site):
    numbers = count()
    standing = (replace(frame, time_s=next(numbers) / 30) for frame in chain(*[frames_of(ADA)] * 50))
    assert next(site.watch(standing)).person == "Ada"
    assert next(numbers) < 10


def test_a_sensor_is_enrolled_at_and_watched_by_its_name(tmp_path, monkeypatch):
    (tmp_path / "acme_site.py").write_text(DRIVER)
    monkeypatch.chdir(tmp_path)
    with transom.open("data") as site:
        prompts = []
        look = site.enroll("Ada", "acme_site:camera", consent="form 7", prompt=prompts.append).look
        assert "camera" in prompts[0]
        assert not any(crop.colour for crop in site.gallery.looks.crops(look.id))
        assert next(site.watch("acme_site:camera")).person == "Ada"


def test_opening_refuses_wrong_settings_and_on_request_a_missing_gallery(tmp_path):
    for arguments, cause in (
        ({"create": False}, "holds no gallery"),
        ({"stranger_rate": 2}, "stranger_rate"),
    ):
        with pytest.raises(UsageError, match=cause):
            transom.open(tmp_path / "data", **arguments)
    assert list(tmp_path.iterdir()) == []
