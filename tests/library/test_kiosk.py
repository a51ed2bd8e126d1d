"""`verify`, and attempts at a door with no camera."""

from datetime import UTC, datetime, timedelta

import pytest

import transom
from tests.door.doors import frames_of
from tests.recorded import enrolment_frames, walk_frames
from tests.served import serving
from transom_protocol.door.pin import FREE_TRIES
from transom_protocol.keys import KeyPair

BADGE = "12:34567"
ADA, STRANGER = (walk_frames(name)[-6:] for name in ("sim-a", "stranger"))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data")) as served, transom.open(served.gallery.folder) as site:
        for name, recording in (("Ada", "sim-a"), ("Bo", "sim-b")):
            site.enroll(name, enrolment_frames(recording), consent="form 7")
        site.access.issue_badge("Ada", BADGE)
        served.site = site
        yield served


@pytest.fixture
def site(served):
    return served.site


@pytest.fixture
def door(site, request):
    name = site.access.add_door(request.node.name[:60]).name
    site.allow(name, "Ada")
    return name


@pytest.fixture
def kiosk(served, site, door):
    with transom.connect(served.url, site.tokens.create(door, role="operator", doors=door)) as kiosk:
        yield kiosk


def test_verify_is_true_only_for_that_persons_own_face(site):
    assert site.verify("Ada", ADA).person == "Ada"
    for name, frames, outcome in [
        ("Bo", ADA, "unknown"),
        ("Ada", STRANGER, "unknown"),
        ("Ada", frames_of("photo"), "spoof"),
        ("Ada", [], "no_face"),
    ]:
        answer = site.verify(name, frames)
        assert (bool(answer), answer.person, answer.outcome) == (False, None, outcome)
        assert {candidate for candidate, _ in answer.candidates} <= {name}
    site.access.add_person("Faceless")
    with pytest.raises(transom.InputError, match="no face to compare"):
        site.verify("Faceless", ADA)


def test_the_doors_machine_decides_and_remembers(kiosk, site, door):
    site.access.configure(door, cooldown_s=3600)
    tries = [
        (BADGE, STRANGER),
        (BADGE, frames_of("photo")),
        (BADGE, []),
        ("1:1", ADA),
        (BADGE, ADA),
        (BADGE, ADA),
    ]
    events = [kiosk.attempt(door, *each) for each in tries]
    reasons = ["wrong_face", "spoof", "no_face", "unknown_badge", "always", "cooldown"]
    assert [(event.access, event.allowed) for event in events] == [(one, one == "always") for one in reasons]
    assert [visit.event for visit in kiosk.visits(door=door)] == events[::-1]
    entries = site.audit(door=door, action="badge_presented")
    assert [entry.names[entry.actor] for entry in entries] == [door] * len(tries)


def test_uploaded_frames_reach_no_lock_and_no_automation(kiosk, served, site, door):
    heard = []
    with served.server.events.subscription(heard.append):
        event = kiosk.attempt(door, BADGE, ADA)
    assert (event.allowed, event.granted, event.replayed, heard) == (True, False, True, [])
    site.cameras.pair("its camera", KeyPair.generate().public.hex(), door=door)
    with pytest.raises(transom.InputError, match="has a camera"):
        kiosk.attempt(door, BADGE, ADA)


def test_an_attempt_survives_a_restore(site, door, tmp_path):
    event = site.attempt(door, BADGE, ADA)
    site.back_up(tmp_path / "backup")
    with transom.open(tmp_path / "data") as restored:
        restored.restore(tmp_path / "backup")
        assert [visit.event for visit in restored.visits(door=door)] == [event]


def test_a_kiosks_token_is_for_its_own_door(kiosk, site):
    site.access.add_door("another")
    with pytest.raises(transom.Forbidden, match="this door"):
        kiosk.attempt("another", BADGE, ADA)
    assert site.visits(door="another") == []


def test_a_rule_that_is_taken_away_while_the_frames_come_lets_no_one_in(site, door):
    def frames():
        yield from ADA
        site.disallow(door, "Ada")

    assert site.attempt(door, BADGE, frames()).access == "no_rule"


def test_a_bad_frame_does_not_spoil_the_next_attempt(site, door):
    with pytest.raises(transom.InputError):
        site.attempt(door, BADGE, "no such file")
    assert site.attempt(door, BADGE, ADA).allowed


def test_visits_and_the_audit_come_in_pages_and_by_the_sites_clock(site, door):
    ids = [site.attempt(door, "1:1").id for _ in range(3)][::-1]
    first = site.visits(door=door, limit=2)
    assert [one.event.id for one in (*first, *site.visits(door=door, before=first[-1].number))] == ids
    (newest,) = site.audit(door=door, limit=1)
    assert [newest, *site.audit(door=door, before=newest.id)] == site.audit(door=door)
    site.access.set_time_zone("Pacific/Kiritimati")
    an_hour_past_utc = datetime.now(UTC).replace(tzinfo=None) + timedelta(hours=1)
    assert len(site.visits(door=door, since=an_hour_past_utc)) == 3
    assert site.visits(door=door, until=an_hour_past_utc) == []


def test_wrong_pins_at_a_kiosk_block_the_pin(kiosk, site, door):
    site.access.configure(door, mode="badge_and_pin")
    site.access.set_pin("Ada", "2580")
    reasons = [kiosk.attempt(door, BADGE, pin=pin).access for pin in ["1379"] * FREE_TRIES + ["2580"]]
    assert reasons == ["wrong_pin"] * FREE_TRIES + ["pin_blocked"]
