import io
import json
import zipfile
from itertools import islice

import pytest
from PIL import Image

from tests.galleries import add, all_bytes, let_expire, library
from transom import enrolment
from transom.demo.recordings import ENROLMENTS
from transom_agent.sources.paths import read_frames
from transom_server.storage import scratch


def frame_files(sitting, count=2):
    """Front frames, as PNG files with their camera.json."""
    files = {}
    for number, frame in enumerate(islice(read_frames(sitting), count)):
        Image.fromarray(frame.depth_mm).save(packed := io.BytesIO(), "PNG")
        files[f"{number}_depth.png"] = packed.getvalue()
    return files | {
        "camera.json": json.dumps({"fx": frame.intrinsics.fx, "fy": frame.intrinsics.fy}).encode()
    }


def upload(served, files, path="/api/people", **fields):
    parts = [("files", part) for part in files.items()]
    return served.admin.post(path, data={"consent": "form 7", **fields}, files=parts)


def test_everyone_is_listed_in_brief_and_some_in_full(served):
    ada, bo = add(served.gallery, "ada"), add(served.gallery, "Bo")
    access = library(served.gallery).access
    access.set_time_zone("UTC")
    cy = access.add_person("Cy", external_id="7", badge_only=True, last_day="2030-01-02")
    access.create_group("Staff", "Cy")
    access.suspend("Cy", "left")
    let_expire(served.gallery, bo)
    of_cy = {"external_id": "7", "groups": ["Staff"], "last_day": "2030-01-02"}
    assert served.admin.get("/api/roster/people").json() == [
        {"id": ada.id, "name": "ada"},
        {"id": bo.id, "name": "Bo", "suspended": True, "has_expired": True, "expires_soon": True},
        {"id": cy.id, "name": "Cy", "has_no_face": True, "badge_only": True, "suspended": True, **of_cy},
    ]
    some = served.admin.get("/api/people", params={"id": [bo.id, ada.id, "erased"]}).json()
    assert some == served.admin.get("/api/people").json()[:2]


def test_someone_is_enrolled_from_a_recording_and_given_a_look_from_frames(served):
    enrolled = upload(
        served, {"a.mcap": ENROLMENTS[0].read_bytes()}, name="李明", expires_at="2090-01-02T03:04:05Z"
    )
    person = enrolled.json()["person"]
    assert (enrolled.status_code, person["name"]) == (201, "李明")
    assert person["consent"]["expires_at"] == "2090-01-02T03:04:05Z"

    looks = f"/api/people/{person['id']}/looks"
    assert "not the face" in upload(served, frame_files(ENROLMENTS[1]), looks, look="hat").json()["detail"]
    person = upload(served, frame_files(ENROLMENTS[0]), looks, look="hat").json()["person"]
    assert person["consent"] == enrolled.json()["person"]["consent"]
    assert [(look["name"], look["frames"]) for look in person["looks"]] == [("default", 10), ("hat", 2)]
    assert upload(served, frame_files(ENROLMENTS[0]), name="李明").status_code == 409
    refusal = upload(served, frame_files(ENROLMENTS[0]), name="Twin").json()["objection"]
    assert (refusal["kind"], refusal["person_id"]) == ("same_face", person["id"])
    assert upload(served, frame_files(ENROLMENTS[0]), name="Twin", twin=True).json()["same_face_as"] == [
        "李明"
    ]


@pytest.mark.parametrize(
    ("files", "fields", "cause"),
    [
        ({"a.mcap": b"text"}, {}, "upload/a.mcap: "),
        ({"../../a.mcap": b"text"}, {}, "upload/a.mcap: "),
        ({"..": b"text"}, {}, "not a file's name"),
        ({"notes.doc": b"text"}, {}, "upload: "),
        ({"a.mcap": b""}, {"consent": " "}, "the consent is empty"),
        ({"a.mcap": b""}, {"expires_at": "2001-01-01T00:00:00Z"}, "in the past"),
        ({"a.mcap": b""}, {"expires_at": "2090-01-01T00:00:00"}, "timezone"),
        ({"a.mcap": b""}, {"expires": "90d"}, "body.expires"),
        ({"a.mcap": b""}, {"name": "Ada\nLovelace"}, "control character"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(served, files, fields, cause):
    response = upload(served, files, **{"name": "Ada", **fields})
    assert (response.status_code, served.gallery.people.all()) == (422, [])
    assert cause in response.json()["detail"]


def test_someone_suspended_is_listed_and_takes_no_look_until_renewed(served):
    let_expire(served.gallery, ada := add(served.gallery, "Ada"))
    path = f"/api/people/{ada.id}"
    assert [person["suspended"] for person in served.admin.get("/api/people").json()] == [True]
    assert "renew it first" in upload(served, {"a.mcap": b""}, f"{path}/looks").json()["detail"]
    renewed = served.admin.put(f"{path}/consent", json={"consent": "form 8"}).json()
    assert (renewed["suspended"], renewed["earlier_consents"][0]["text"]) == (False, "form 7")


def test_an_upload_of_too_many_frames_is_cut_short(served, monkeypatch):
    monkeypatch.setattr(enrolment, "MAX_UPLOADED_FRAMES", 1)
    assert "more than 1 frames" in upload(served, frame_files(ENROLMENTS[0]), name="Ada").json()["detail"]


def test_someone_is_renamed_renewed_exported_and_erased(served):
    path = f"/api/people/{add(served.gallery, 'Ada', days=3).id}"
    add(served.gallery, "Grace")
    assert served.admin.get(path).json()["expires_soon"]
    assert served.admin.patch(path, json={"name": "GRACE"}).status_code == 409
    assert served.admin.patch(path, json={"name": "Lovelace"}).json()["name"] == "Lovelace"
    assert not served.admin.put(f"{path}/consent", json={"consent": "form 8"}).json()["expires_soon"]
    with zipfile.ZipFile(io.BytesIO(served.admin.get(f"{path}/export").content)) as export:
        assert json.loads(export.read("person.json"))["consent"]["text"] == "form 8"
    assert b"Lovelace" in all_bytes(served.gallery.folder)
    assert "backups" in served.admin.delete(path).json()["out_of_reach"]
    assert b"Lovelace" not in all_bytes(served.gallery.folder)
    assert [served.admin.request(method, path).status_code for method in ("GET", "DELETE")] == [404, 404]


@pytest.mark.parametrize(
    "body", [b"", b"{", b"\xff", b'{"name": "\\ud800"}', b'{"name": 7}', b'{"\\ud800": ""}']
)
def test_malformed_json_gets_one_line_and_changes_nothing(served, body):
    path = f"/api/people/{add(served.gallery, 'Ada').id}"
    response = served.admin.patch(path, content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422)
    assert response.json()["detail"].isprintable()
    assert served.admin.get(path).json()["name"] == "Ada"


def test_an_upload_lies_only_where_it_is_swept_away_after_a_crash(served, monkeypatch):
    room, seen = served.gallery.folder / scratch.FOLDER, []
    monkeypatch.setattr(enrolment.FaceCollector, "read", lambda *_: seen.extend(room.rglob("*.mcap")))
    upload(served, {"a.mcap": b"frames"}, name="Ada")
    assert [(file.name, file.exists()) for file in seen] == [("a.mcap", False)]
