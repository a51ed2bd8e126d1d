"""Cameras, their live faces, and the visit log."""

import base64
import csv
import io
from datetime import timedelta

import numpy as np
import pytest
from PIL import Image

from tests.galleries import STRANGER, add, library, recognised, visit
from tests.served import crops, following, serving
from transom_protocol.clock import steady_s
from transom_protocol.keys import KeyPair
from transom_protocol.messages import Health
from transom_server.enrolment.preview import ADVICE
from transom_server.operations.actor import Actor
from transom_server.operations.backup import back_up
from transom_server.operations.restore import restore
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Admission, Reason, Refusal
from transom_server.settings import PrivacySettings
from transom_server.storage import visits
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now


def first_of(client, path, feed, news):
    with following(client, path, feed) as events:
        feed.publish(news)
        return next(events)


def test_a_camera_is_paired_reports_its_health_and_is_revoked(served):
    pairing = {"name": "back/門", "public_key": KeyPair.generate().public.hex().upper()}
    camera = served.admin.post("/api/cameras", json=pairing).json()
    assert (camera["public_key"], camera["connected"]) == (pairing["public_key"].lower(), False)
    path = f"/api/cameras/{camera['id']}"
    served.server.cameras.note_health("back/門", Health("1", 29.5, 0.75, trouble="unplugged"))
    assert served.admin.get(path).json()["health"]["trouble"] == "unplugged"
    revoked = served.admin.delete(path).json()
    assert (revoked["revoked_at"] is not None, revoked["connected"]) == (True, False)


def test_last_seen_outlasts_a_restart_and_a_rename_but_not_a_replacement(tmp_path):
    with serving(tmp_path) as served:
        path = f"/api/cameras/{served.pair('front').id}"
        served.server.cameras.refresh()
        served.server.cameras.note_health("front", Health("1.2.3", 30, 0.9))
        library(served.gallery).tokens.revoke("admin")
    with serving(tmp_path, integrations={"tailgating": {"cameras": ["front", "hall"]}}) as served:
        assert "tailgating" in served.admin.put(f"{path}/name", json={"name": "lobby"}).json()["detail"]
        camera = served.admin.put(f"{path}/name", json={"name": "hall"}).json()
        assert (camera["name"], camera["agent_version"], camera["connected"]) == ("hall", "1.2.3", False)
        assert camera["last_seen_at"] > camera["paired_at"]
        served.admin.delete(path)
        pairing = {"name": "Hall", "public_key": KeyPair.generate().public.hex()}
        replacement = served.admin.post("/api/cameras", json=pairing).json()
        assert (replacement["inherited"], replacement["last_seen_at"]) == (True, None)


def test_days_come_whole_and_in_pages(served):
    door, ada = served.pair("days").name, add(served.gallery, "Ada")
    library(served.gallery).allow(door, ada.name)
    for days in (2, 2, 1):
        visit(served.gallery, recognised(ada), door, timedelta(days=days))
    asked = {"camera": door, "limit": 1, "zone": "Pacific/Auckland"}
    first = served.admin.get("/api/visits/days", params=asked).json()
    second = served.admin.get("/api/visits/days", params=asked | {"until": first["next"]}).json()
    assert ([one["visits"] for one in first["days"] + second["days"]], second["next"]) == ([1, 2], None)
    assert "not a time zone" in served.admin.get("/api/visits/days?zone=../etc").json()["detail"]


def test_a_token_cannot_revoke_itself(served):
    (own,) = (token for token in served.admin.get("/api/tokens").json() if token["name"] == "admin")
    assert served.admin.delete(f"/api/tokens/{own['id']}").status_code == 409


def test_a_key_that_cannot_be_a_cameras_is_refused(served):
    own = served.admin.get("/api/server").json()["contact"].partition("@")[0]
    for key, cause in [(own, "the server's own key"), ("abc", "64 hexadecimal digits")]:
        assert (
            cause in served.admin.post("/api/cameras", json={"name": "x", "public_key": key}).json()["detail"]
        )


def test_the_live_view_has_a_grey_face_or_the_gates_advice(served):
    def shown(admitted):
        news = Admission("front", 1, admitted, False)
        return first_of(served.admin, "/api/cameras/live", served.server.admissions, news)

    assert shown(Refusal(Reason.TOO_FAR))["advice"] == "Step closer"
    assert set(ADVICE) == set(Reason)
    packed = base64.b64decode(shown(admit(crops()[0]))["portrait"].partition(",")[2])
    pixels = np.array(Image.open(io.BytesIO(packed)), int)
    face = pixels[80:176, 96:160]
    assert (face[..., 3].mean() > 240, pixels[0, 0, 3]) == (True, 0)
    assert face[..., 0].std() > 10
    assert np.ptp(face[..., :3], axis=2).max() < 4


def test_visits_are_filtered_paged_and_explained(served):
    served.pair("hall"), served.pair("yard")
    ada = add(served.gallery, "Ada")
    old = visit(served.gallery, STRANGER, "hall", ago=timedelta(hours=2))
    hers = [visit(served.gallery, recognised(ada), camera).id for camera in ("hall", "yard", "hall", "hall")]

    def ids(**query):
        page = served.admin.get("/api/visits", params=query).json()
        return [each["id"] for each in page["visits"]], page["next"]

    first, cursor = ids(person_id=ada.id, limit=2)
    assert (first, ids(person_id=ada.id, limit=2, before=cursor)) == (hers[:1:-1], (hers[1::-1], None))
    assert ids(camera="YARD")[0] == [hers[1]]
    assert ids(camera="hall", outcome="unknown")[0] == [old.id]
    assert ids(camera="hall", until=(now() - timedelta(hours=1)).isoformat())[0] == [old.id]
    explained = served.admin.get(f"/api/visits/{hers[0]}").json()
    assert (explained["threshold"], explained["trail"][-1]) == (
        7,
        {"time_s": 0.1, "evidence": {"shape": 9.5}},
    )


@pytest.mark.parametrize(
    "query", ["limit=0", "outcome=maybe", "persn=1", "since=0001-01-01T00:00:00%2B10:00", f"before={2**63}"]
)
def test_a_filter_that_makes_no_sense_is_refused_not_ignored(served, query):
    assert served.admin.get(f"/api/visits?{query}").status_code == 422


@pytest.mark.parametrize("late", [False, True])
def test_a_read_only_token_follows_visits_as_they_happen_and_is_told_which_are_late(served, late):
    event = visit(served.gallery, recognised(add(served.gallery, f"Ada {late}")))
    served.server.freshness.start(event.id, steady_s() + (-600 if late else 600))
    first = first_of(served.reader(), "/api/visits/live", served.server.events, event)
    assert first == event.model_dump(mode="json") | {"late": late}


def test_the_csv_has_every_visit_and_no_name_in_it_is_a_formula(served, monkeypatch):
    monkeypatch.setattr(visits, "READ_BATCH", 2)
    served.pair("@gate")
    cells = {
        "=1+1": "'=1+1",
        "-2": "'-2",
        "+3": "'+3",
        'a; "=4': "a;' \"=4",
        'Zoë, "Z" Day-Lewis': 'Zoë, "Z" Day-Lewis',
    }
    for name in cells:
        visit(served.gallery, recognised(add(served.gallery, name)), "@gate")
    sheet = served.admin.get("/api/visits/export", params={"camera": "@gate"}).content
    rows = list(csv.DictReader(io.StringIO(sheet.decode("utf-8-sig"))))
    assert [row["person"] for row in reversed(rows)] == list(cells.values())
    assert {(row["camera"], row["score"]) for row in rows} == {("'@gate", "9.5")}


def test_restored_visits_can_be_paged_to_the_end(served, tmp_path):
    served.pair("lost")
    with Gallery.open(tmp_path / "lost") as lost:
        ids = [visit(lost, STRANGER, "lost").id for _ in range(4)]
        back_up(Actor(lost), tmp_path / "backup")
    restore(Actor(served.gallery), tmp_path / "backup", PrivacySettings())
    cursor = {}
    for expected in reversed(ids):
        page = served.admin.get("/api/visits", params={"camera": "lost", "limit": 1, **cursor}).json()
        assert [each["id"] for each in page["visits"]] == [expected]
        cursor = {"before": page["next"]}
    assert page["next"] is None
