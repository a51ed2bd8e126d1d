"""The commands for people, on the bundled simulated recordings."""

import json
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import cycle

import numpy as np
import pytest
from scipy.ndimage import binary_fill_holes
from typer.testing import CliRunner

from tests.agent.sources.fakenect_rig import fakenect_environment
from tests.agent.sources.writers import fakenect
from tests.galleries import add, all_bytes, let_expire
from transom import enrolment
from transom.cli.app import app
from transom.detection import Detector
from transom.identification import Identifier
from transom.processes import Process
from transom.testing import RECORDINGS
from transom_agent.frame import Trouble
from transom_agent.settings import AgentSettings, Mounting
from transom_agent.sources.files.recording import write_recording
from transom_agent.sources.opening import Source
from transom_agent.sources.paths import read_frames
from transom_protocol.codec import encode_crop
from transom_protocol.errors import InputError, UsageError
from transom_protocol.head_picture import decode_window
from transom_server.enrolment import posing
from transom_server.enrolment.selection import POSES, pose_name
from transom_server.operations.actor import Actor
from transom_server.operations.cameras import pair_camera
from transom_server.operations.people import add_person
from transom_server.recognition.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.storage.gallery import Gallery

CONSENT = ("--consent", "form 7")


@cache
def frames_of(person):
    return list(read_frames(sorted((RECORDINGS / "enrol").glob("*.mcap"))[person]))


def few(person, start=0):
    frames = frames_of(person)
    return frames[start :: len(frames) // 4]


def no_one():
    return [replace(few(0)[0], depth_mm=np.full_like(few(0)[0].depth_mm, 2500))]


def recorded(file, frames):
    file.parent.mkdir(parents=True, exist_ok=True)
    write_recording(file, [replace(frame, time_s=number / 30) for number, frame in enumerate(frames)])
    return file


@pytest.fixture
def gallery(tmp_path):
    with Gallery.open(tmp_path / "data") as opened:
        yield opened


@pytest.fixture
def transom(gallery):
    def run(*arguments, data=gallery.folder):
        return CliRunner().invoke(app, [*map(str, arguments), "--data", str(data)], catch_exceptions=False)

    return run


@pytest.fixture
def enroll(transom, tmp_path):
    def run(name, frames, *options):
        (file := tmp_path / "sitting.mcap").unlink(missing_ok=True)
        return transom("enroll", name, recorded(file, frames), *CONSENT, *options)

    return run


def test_an_enrolment_is_listed_with_its_templates_ready(enroll, transom, gallery):
    enroll("Zoë [b]", few(0), "--expires", "2090-03-25")
    listed = json.loads(transom("people", "--json").stdout)
    assert (listed["name"], listed["consent"]["text"]) == ("Zoë [b]", "form 7")
    assert transom("people").stdout.splitlines()[1].startswith("Zoë [b]  default (")
    assert "2090-03-25" in transom("people").stdout
    assert gallery.looks(
        method_named(DEFAULT_METHOD).experts, lambda *_: pytest.fail("had to build templates")
    )


def test_missing_poses_are_named_and_more_frames_fill_them_in(enroll, gallery):
    detector = Detector()
    by_pose = {pose_name(face): frame for frame in frames_of(0)[::2] for face in detector.faces(frame)}
    assert "missing poses: left, right, up, down." in enroll("Ada", [by_pose["front"]]).stdout
    assert "missing poses: right, up, down." in enroll("ada", [by_pose["left"]]).stdout
    enroll("Ada", [by_pose["front"]])
    assert [look.frames for look in gallery.people.named("Ada").looks] == [2]


def test_a_new_look_must_be_the_same_person(enroll, gallery):
    enroll("Ada", few(0))
    enroll("Ada", few(0, start=1), "--look", "glasses")
    before = gallery.people.all()
    with pytest.raises(InputError, match="not the face enrolled as 'Ada'"):
        enroll("Ada", few(1), "--look", "hat")
    assert gallery.people.all() == before
    assert [look.name for look in before[0].looks] == ["default", "glasses"]


def test_a_look_that_is_vouched_for_is_taken_unless_it_is_someone_elses(enroll, transom, gallery):
    enroll("Ada", few(0))
    enroll("Bo", few(1))
    with pytest.raises(InputError, match="but that of 'Bo'"):
        enroll("Ada", few(1), "--look", "hat", "--vouch", "--twin")
    with pytest.raises(InputError, match="needs a name of its own"):
        enroll("Ada", few(2), "--vouch")
    enroll("Ada", few(2), "--look", "hat", "--vouch")
    assert gallery.audit.entries(gallery.people.named("Ada").id)[-1].action == "vouched_for"
    transom("people", "delete-look", "ada", "HAT")
    with pytest.raises(InputError, match="the only look"):
        transom("people", "delete-look", "ada", "default")


def test_a_face_under_a_second_name_is_refused_unless_a_twins_and_can_be_merged(enroll, transom, gallery):
    enroll("Ada", few(0))
    with pytest.raises(InputError, match=r"'Ada' has the same face.*--twin"):
        enroll("Augusta", few(0, start=1))
    assert "has the same face as 'Ada'" in enroll("Augusta", few(0, start=1), "--twin").stderr
    assert gallery.audit.entries(gallery.people.named("Augusta").id)[-1].action == "twin_confirmed"
    transom("people", "merge", "Augusta", "--into", "Ada")
    assert [(person.name, len(person.looks)) for person in gallery.people.all()] == [("Ada", 2)]


def test_bad_input_enrols_no_one(enroll, transom, gallery, tmp_path):
    with pytest.raises(InputError, match=r"sitting\.mcap: .*more than one person"):
        enroll("Ada", few(0) + few(1))
    with pytest.raises(InputError, match=r"no usable face \(frames: 1 without a head\)"):
        enroll("Ada", no_one())
    with pytest.raises(InputError, match=r"absent\.png: no such file"):
        enroll("Ada", few(0), tmp_path / "absent.png")
    for name, options in [("a\tb", ()), ("Ada", ("--expires", "2001-01-01")), ("Ada", ("--consent", " "))]:
        with pytest.raises(UsageError):
            enroll(name, few(0), *options)
    with pytest.raises(UsageError, match="without consent"):
        transom("enroll", "Ada", tmp_path)
    assert gallery.revision() == 0


def test_import_enrols_whom_it_can_and_says_who_was_left_out(transom, gallery, tmp_path):
    staff = tmp_path / "staff"
    recorded(staff / "Ada/monday/near/1.mcap", few(0))
    recorded(staff / "Augusta/1.mcap", few(0, start=1))
    recorded(staff / "Bo/1.mcap", few(1))
    (staff / "Bo/2.mcap").write_text("broken")
    recorded(staff / "Cy/1.mcap", no_one())
    for empty in ("Di", ".thumbnails"):
        (staff / empty).mkdir()
    result = transom("import", staff, *CONSENT)
    assert result.exit_code == 1
    assert [person.name for person in gallery.people.all()] == ["Ada", "Bo"]
    assert "Enrolled 2 of 5." in result.stdout
    for said in ("Bo/2.mcap: ", "Cy': no usable face", "Di: no depth frames"):
        assert said in result.stderr
    assert result.stderr.count("same face") == 1


def test_import_with_a_sheet_enrols_only_those_who_consent(transom, gallery, tmp_path):
    for number, name in enumerate(("Zoe\u0308", "Bo", "Cy")):
        recorded(tmp_path / "staff" / name / "1.mcap", few(number))
    (sheet := tmp_path / "consent.csv").write_text(
        "Name;Consented;Consent;Expires\nzoë;yes;form 9;25.03.2090\nBo;Opted out;form 10;\nDee;yes;;\n"
    )
    add_person(Actor(gallery), "Zoë", external_id="E1")
    result = transom("import", tmp_path / "staff", "--consent-csv", sheet, *CONSENT)
    (zoe,) = gallery.people.all()
    assert (zoe.name, zoe.consent.text, zoe.consent.expires_at.year) == ("Zoë", "form 9", 2090)
    assert "line 3, gives no consent" in result.stderr
    assert "Cy': not in" in result.stderr
    assert "left out 'Dee'" in result.stderr
    assert ("Enrolled 1 of 4." in result.stdout, zoe.external_id) == (True, "E1")
    with pytest.raises(UsageError, match="without consent"):
        transom("import", tmp_path / "staff")


def test_whoever_has_withdrawn_on_a_sheet_is_no_longer_recognised(enroll, transom, gallery, tmp_path):
    enroll("Ada", few(0))
    recorded(tmp_path / "staff/Bo/1.mcap", few(1))
    for row, recognised_after in (("Ada,,", ["Ada"]), ("Ada,yes,2026-05-02", [])):
        (sheet := tmp_path / "consent.csv").write_text(f"name,consented,withdrawn\n{row}\n")
        transom("import", tmp_path / "staff", "--consent-csv", sheet)
        assert list(gallery.people.names().values()) == recognised_after
    assert gallery.people.named("Ada").consent.text == "withdrawn: line 2 of a consent sheet"


def test_a_sheet_of_references_enrols_no_one_until_the_operator_says_that_all_consented(
    transom, gallery, tmp_path
):
    recorded(tmp_path / "staff/Ada/1.mcap", few(0))
    (sheet := tmp_path / "consent.csv").write_text("name,consent\nAda,form 9\n")
    command = ("import", tmp_path / "staff", "--consent-csv", sheet, *CONSENT)
    with pytest.raises(UsageError, match="--all-consented"):
        transom(*command)
    transom(*command, "--all-consented")
    assert gallery.people.named("Ada").consent.text == "form 9"


def test_a_further_look_leaves_the_consent_alone(enroll, transom, gallery, tmp_path):
    enroll("Ada", few(0), "--expires", "2090-03-25")
    before = gallery.people.named("Ada").consent
    assert (
        "stay as they were" in enroll("Ada", few(0, start=1), "--look", "hat", "--consent", "form 8").stderr
    )
    file = recorded(tmp_path / "staff/Ada/1.mcap", few(0))
    assert transom("enroll", "Ada", file, "--look", "beard").stderr == ""
    transom("import", tmp_path / "staff", *CONSENT, "--look", "glasses")
    ada = gallery.people.named("Ada")
    assert (ada.consent, len(ada.looks)) == (before, 4)


@pytest.mark.parametrize("command", [("enroll", "Ada"), ("import",)])
def test_someone_erased_while_their_look_is_read_stays_erased(
    command, transom, gallery, tmp_path, monkeypatch
):
    recorded(tmp_path / "staff/Ada/1.mcap", few(0))
    arguments = (*command, tmp_path / "staff", *CONSENT)
    transom(*arguments)

    def erasing(*how):
        Process("forget", "Ada", "--data", gallery.folder).finish()
        return read_frames(*how)

    monkeypatch.setattr("transom.detection.read_frames", erasing)
    with suppress(InputError):
        transom(*arguments)
    assert gallery.people.all() == []


@pytest.mark.parametrize("registered", [True, False])
def test_no_background_is_stored(enroll, gallery, registered):
    frame = few(0)[0]
    person = binary_fill_holes(
        (frame.depth_mm > 0) & (frame.depth_mm < Detector().faces(frame)[0].nose_mm[2] + 400)
    )
    room = np.where(person[..., None], frame.colour, np.uint8([0, 255, 0]))
    enroll("Ada", [replace(frame, colour=room, colour_registered=registered)])
    (crop,) = gallery.looks.crops(gallery.people.named("Ada").looks[0].id)
    red, green, _ = np.moveaxis(decode_window(crop.colour).astype(int), 2, 0)
    assert np.mean(green > red + 100) < 0.03  # Gaps in the depth that the outline spans.


def test_a_sitting_at_a_sensor_asks_for_each_pose_and_ends_by_itself(monkeypatch):
    monkeypatch.setattr(posing, "FACES_A_POSE", 1)
    monkeypatch.setattr(posing, "KEEP_EVERY_S", 0)
    live, asked = enrolment.FaceCollector(Detector()), []
    live.pose_for(Source("kinect", cycle(frames_of(0))), AgentSettings(), asked.append)
    assert asked[0] == "Look straight at the camera."
    assert {pose_name(face) for face in live.usable.faces} >= set(POSES)
    absent = Source("kinect", cycle([Trouble("not plugged in", "plug it in")]))
    with pytest.raises(InputError, match="kinect: not plugged in"):
        enrolment.FaceCollector(Detector()).pose_for(absent, AgentSettings(), asked.append)


def test_a_sitting_at_a_sensor_heeds_its_mounting_and_zone():
    lying = [replace(Mounting(turn_deg=-90).upright(frame), colour=None) for frame in few(0)]
    for far_mm, count in ((2000, len(lying)), (300, 0)):
        live, settings = (
            enrolment.FaceCollector(Detector()),
            AgentSettings(mounting={"turn_deg": 90}, zone={"far_mm": far_mm}),
        )
        live.pose_for(Source("kinect", iter(lying)), settings, lambda _: None)
        assert len(live.usable.faces) == count


@pytest.mark.parametrize(("options", "has_colour"), [((), False), (("--colour",), True)])
def test_a_kinects_colour_is_stored_only_when_asked_for(
    options, has_colour, transom, gallery, tmp_path, monkeypatch
):
    (dump := tmp_path / "dump").mkdir()
    for name, value in fakenect_environment(dump).items():
        monkeypatch.setenv(name, value)
    fakenect(dump, few(0)[:1], repeats=900)
    monkeypatch.setattr(
        posing.PoseGuide, "covered", property(lambda guide: {"front": len(guide.kept["front"])})
    )
    transom("enroll", "Ada", "kinect", *CONSENT, *options)
    crops = gallery.looks.crops(gallery.people.named("Ada").looks[0].id)
    assert any(crop.colour for crop in crops) == has_colour


def test_forget_leaves_no_byte_and_a_restore_does_not_undo_it(enroll, transom, gallery, tmp_path):
    enroll("Ada Lovelace", few(0))
    crops = gallery.looks.crops(gallery.people.named("Ada Lovelace").looks[0].id)
    traces = [b"Ada Lovelace", *(encode_crop(crop)[200:216] for crop in crops)]
    transom("backup", tmp_path / "backup")
    before = all_bytes(gallery.folder)
    assert "Out of reach: backups" in transom("forget", "ada lovelace").stdout
    assert "erased since: 1" in transom("restore", tmp_path / "backup").stdout
    after = all_bytes(gallery.folder)
    assert sum(trace in before for trace in traces) >= len(traces) - 1  # One may straddle two pages.
    assert not any(trace in after for trace in traces)
    with pytest.raises(InputError, match="no one called 'Ada Lovelace'"):
        transom("forget", "Ada Lovelace")


def test_renaming_renewing_and_exporting_are_audited(transom, gallery, tmp_path):
    ada = add(gallery, "Ada", days=10)
    assert "Ada will be suspended on" in transom("people").stderr
    transom("people", "rename", "ada", "Augusta")
    transom("people", "renew", "augusta", "--consent", "form 8", "--expires", "2y")
    assert transom("people").stderr == ""
    transom("people", "export", "Augusta", file := tmp_path / "augusta.zip")
    assert json.loads(zipfile.ZipFile(file).read("person.json"))["consent"]["text"] == "form 8"
    assert file.stat().st_mode & 0o077 == 0
    entries = [json.loads(line) for line in transom("people", "audit", "--json").stdout.splitlines()]
    assert [entry["action"] for entry in entries] == ["enrolled", "renamed", "consent_renewed", "exported"]
    assert {entry["subject"] for entry in entries} == {ada.id}


def test_with_no_server_the_expired_are_erased_only_on_request(transom, gallery):
    let_expire(gallery, add(gallery, "Ada Lovelace"))
    bo = add(gallery, "Bo")
    assert "Ada Lovelace is suspended" in transom("people").stderr
    assert "Erased Ada Lovelace" in transom("forget", "--expired").stdout
    assert b"Ada Lovelace" not in all_bytes(gallery.folder)
    assert gallery.people.all() == [bo]


@pytest.mark.parametrize(
    "command",
    [
        "people",
        "people audit",
        "people renew Ada --consent form",
        "forget Ada",
        "backup copy",
        "visits",
        "tokens",
        "cameras list",
        "identify a.png",
        "enroll Ada a.png",
    ],
)
def test_a_mistyped_data_folder_is_refused_and_not_made(command, transom, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="dtaa: holds no gallery"):
        transom(*command.split(), data="dtaa")
    assert [each.name for each in tmp_path.iterdir()] == ["data"]


def test_an_identifier_follows_erasures_and_enrolments_by_other_processes(enroll, gallery, tmp_path):
    enroll("Ada", few(0))
    identifier, visit = Identifier(gallery), recorded(tmp_path / "visit.mcap", few(0, start=1))
    assert identifier.identify(visit).person == "Ada"
    Process("forget", "Ada", "--data", gallery.folder).finish()
    answer = identifier.identify(visit)
    assert (answer.person, answer.candidates) == (None, ())
    enroll("Augusta", few(0))
    assert identifier.identify(visit).person == "Augusta"


def test_options_before_a_sub_command_are_not_passed_over(transom, tmp_path):
    with pytest.raises(UsageError, match="after `people audit`"):
        transom("people", "--data", tmp_path / "meant", "audit")


def test_a_token_is_read_only_unless_asked_and_can_be_revoked(transom, gallery):
    panel, owner = (
        transom("tokens", "create", *each).stdout.strip() for each in (["panel"], ["me", "--admin"])
    )
    assert [gallery.tokens.verify(secret).role for secret in (panel, owner)] == ["read-only", "admin"]
    transom("tokens", "revoke", "panel")
    assert gallery.tokens.verify(panel) is None
    listed = transom("tokens").stdout + transom("tokens", "--json").stdout
    assert listed.count("panel") == 2
    assert owner not in listed


def test_a_cameras_list_is_kept_by_name(transom, gallery):
    add(gallery, "Ada"), add(gallery, "Bo")
    pair_camera(Actor(gallery), "front door", "key")
    assert transom("people", "allow", "front door", "bo", "ada").stdout == "Ada\nBo\n"
    transom("people", "disallow", "front door", "Ada")
    with pytest.raises(InputError, match="no one called 'Cy'"):
        transom("people", "allow", "front door", "Ada", "Cy")
    assert transom("people", "allow", "front door").stdout == "Bo\n"
