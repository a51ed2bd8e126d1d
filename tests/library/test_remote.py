"""`transom.connect`: the same site as on a folder, as far as the token's role allows."""

import inspect
import re
import threading
import weakref
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import repeat
from pathlib import Path
from zipfile import ZipFile

import pytest
from pydantic import BaseModel

import transom
from tests.recorded import enrolment_frames, walk_frames
from tests.served import serving
from tests.server.operations.test_holidays import calendar, day
from transom import faces
from transom.calls import MAX_HEADS, call_of, travelling
from transom.remote import parts_of
from transom_protocol.keys import KeyPair
from transom_server.operations.actor import Actor
from transom_server.operations.enrolment import merge_people
from transom_server.recognition.gate.face import Reason, Refusal

ADA, ADA_TOO, BO = (
    enrolment_frames("sim-a")[::2],
    enrolment_frames("sim-a")[1::2],
    enrolment_frames("sim-b")[::3],
)
KEY = KeyPair.generate().public.hex()
NOON = datetime(2030, 12, 24, 12)  # noqa: DTZ001 - in the site's zone
SOON = datetime.now(UTC) + timedelta(hours=12)
FOLDER_ONLY = {"site.back_up", "site.restore", "site.enroll_collected"}
LIVE = {f"site.live.{name}" for name in ("cameras", "enroll", "present", "read_badge")}
"""These need an agent; see test_live.py."""

STORY = """
    read      site.access.time_zone()
    admin     site.access.set_time_zone("Europe/Berlin")
    enroller  site.enroll("Ada", ADA, consent="form 7", expires=date(2131, 1, 1))
    enroller  site.enroll("Ada", BO, look="hat")
    enroller  site.enroll("Nobody", ADA)
    enroller  site.enroll("Ada", ADA_TOO, look="glasses")
    admin     site.enroll("Twin", ADA_TOO, consent="form 9", twin=True)
    admin     site.merge("Twin", into="Ada")
    admin     site.delete_look("Ada", "glasses")
    admin     site.rename("Ada", "Åda 李")
    admin     site.rename("Åda 李", "Ada")
    enroller  site.renew("Ada", consent="form 8", expires=datetime(2132, 1, 1))
    operator  site.identify(ADA_TOO)
    operator  site.identify([])
    operator  site.verify("Ada", BO)
    operator  site.verify("No one", BO)
    operator  list(site.watch(walk_frames("sim-a")))
    admin     site.cameras.pair("front", KEY)
    admin     site.access.add_door("side")
    admin     site.cameras.move("front", "side")
    admin     site.cameras.rename("front", "hall")
    admin     site.access.rename_door("side", "yard")
    read      site.cameras.all()
    admin     site.cameras.revoke("hall")
    admin     site.access.delete_door("yard")
    admin     site.access.configure("kiosk", cooldown_s=0.0)
    admin     site.access.configure("kiosk", mode="ajar")
    admin     site.access.configure("kiosk", timed_modes={"badge_alone": "sun 1-2"}, unlock_hours="sun 1-2")
    operator  site.access.hold_open("kiosk", SOON)
    operator  site.access.end_hold("kiosk")
    operator  site.access.lock_down("kiosk")
    operator  site.access.unlock("kiosk")
    operator  site.access.lift_lockdown("kiosk")
    read      site.access.states()
    read      site.access.doors()
    enroller  site.access.add_person("Cy", external_id="E-1", first_day=date(2020, 1, 1))
    admin     site.access.amend_person("Cy", last_day="2140-01-01")
    admin     site.access.import_roster(folder / "staff.csv", renames="Ada")
    admin     site.access.create_group("Staff", "Ada")
    admin     site.access.add_to_group("Staff", "Cy")
    admin     site.access.remove_from_group("Staff", "Cy")
    admin     site.access.rename_group("Staff", "Crew")
    read      site.access.groups()
    read      site.access.members("Crew")
    admin     site.access.allow("kiosk", groups="Crew", hours="mon-fri 08:00-18:00")
    admin     site.access.allow("kiosk", "Cy", groups=(name for name in ["Crew"]), hours="tue 10-13")
    admin     site.access.close_on(date(2030, 12, 25), "2030-12-26")
    admin     site.access.reopen_on("2030-12-26")
    admin     site.access.import_holidays(folder / "holidays.ics", dry_run=True)
    read      site.access.closed_days()
    enroller  site.access.set_pin("Cy", "4817")
    enroller  site.access.clear_pin("Cy")
    read      site.access.left_to_enrol("kiosk", "badge_and_pin")
    read      site.access.rules("kiosk")
    read      site.access.check("kiosk", "Ada", NOON)
    read      site.access.at_door("kiosk", NOON.replace(tzinfo=UTC))
    read      site.access.of_person("Ada", at=NOON)
    admin     site.access.disallow("kiosk", groups=["Crew"])
    admin     site.access.delete_group("Crew")
    admin     site.allow("kiosk", "Ada")
    enroller  site.access.issue_badge("Ada", "12:34567")
    enroller  site.access.issue_badge("Cy", "12:34567")
    enroller  site.access.badges()
    operator  site.attempt("kiosk", "12:34567", ADA_TOO)
    operator  site.attempt("kiosk", 99)
    read      site.visits(person="Ada", outcome="recognized", since=datetime(2020, 1, 1))
    read      site.visits(limit=0)
    read      site.access.door_events("kiosk", alerts=True)
    read      site.attendance(date(2030, 1, 1))
    admin     site.mark_misnamed(site.visits(person="Ada")[0].event.id)
    enroller  site.access.revoke_badge("12:34567")
    enroller  site.access.revoke_badge("12:34567")
    admin     site.disallow("kiosk", "Ada")
    enroller  site.invitations.record_consent("Cy", consent="form 1")
    enroller  site.invitations.invite("Cy", days=2)
    enroller  site.invitations.all()
    enroller  site.invitations.approve("Cy")
    enroller  site.invitations.reject("Cy")
    enroller  site.invitations.end("Cy")
    enroller  site.invitations.invite_all(approval=True)
    enroller  site.invitations.withdraw_consent("Cy")
    enroller  site.allow_learning("Ada", consent="form 2")
    enroller  site.end_learning("Ada")
    admin     site.access.suspend("Cy", "away")
    admin     site.access.resume("Cy")
    admin     site.access.remove_all("Cy")
    admin     site.tokens.create("guard", role="operator", doors="kiosk")[:8]
    admin     site.tokens.revoke("guard")
    admin     site.tokens.all()[-1]
    admin     site.export("Ada", folder / "ada.zip")
    admin     site.export("Ada", folder / "ada.zip")
    admin     site.audit(action="renamed", person="Ada")[0].changes
    read      site.people()
    admin     site.withdraw_consent("Ada", "by letter")
    admin     site.forget_expired()
    admin     site.forget("Cy")
"""
"""Each call, after the least role that may make it."""
STEPS = [line.split(maxsplit=1) for line in STORY.strip().splitlines()]


def comparable(value):
    """With its types, but without the ids and times that differ between two galleries."""
    if is_dataclass(value) or isinstance(value, BaseModel):
        names = [one.name for one in fields(value)] if is_dataclass(value) else type(value).model_fields
        return type(value), {name: comparable(getattr(value, name)) for name in names}
    if isinstance(value, list | tuple):
        return type(value), [*map(comparable, value)]
    if isinstance(value, Exception):
        return type(value), re.sub(r"/\S+/", "", str(value))
    if isinstance(value, datetime):
        return value if value.year > datetime.now(UTC).year + 2 else datetime
    return (
        "an id" if isinstance(value, str) and re.fullmatch(r"[0-9a-f-]{24,}", value) else (type(value), value)
    )


def outcome(line, site, folder):
    try:
        return eval(
            line, globals() | {"site": site, "folder": folder, "date": date, "walk_frames": walk_frames}
        )
    except transom.TransomError as error:
        return error


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served")) as served:
        yield served


@pytest.fixture(scope="module")
def sites(served):
    with ExitStack() as stack, transom.open(served.gallery.folder) as local:
        local.access.add_door("kiosk")
        roles = {"admin": {}, "enroller": {}, "operator": {"doors": "kiosk"}, "read-only": {}}
        tokens = {role: local.tokens.create(f"an {role}", role=role, **more) for role, more in roles.items()}
        yield {
            role.removesuffix("-only"): stack.enter_context(transom.connect(served.url, token))
            for role, token in tokens.items()
        }


def test_each_call_gives_what_it_gives_on_a_folder_and_no_lesser_role_may_make_it(sites, served, tmp_path):
    for folder in (here := tmp_path / "here", there := tmp_path / "there"):
        folder.mkdir()
        (folder / "staff.csv").write_text("Name,Badge\nDee,12:1\n")
        (folder / "holidays.ics").write_text(calendar(f"New Year{day(20200101)}\nRRULE:FREQ=YEARLY"))
    with transom.open(tmp_path / "data") as local:
        local.access.add_door("kiosk")
        for role, line in STEPS:
            expected = outcome(line, local, here)
            for other in sites.keys() - {"admin", role} if role != "read" else ():
                before = served.gallery.revision(), served.gallery.audit.page(limit=1)
                refusal = outcome(line, sites[other], there)
                assert type(refusal) in (
                    transom.Forbidden,
                    isinstance(expected, Exception) and type(expected),
                ), (other, line)
                assert (served.gallery.revision(), served.gallery.audit.page(limit=1)) == before, line
            assert comparable(outcome(line, sites[role], there)) == comparable(expected), line
    assert ZipFile(there / "ada.zip").testzip() is None


def test_the_story_has_every_public_method_and_each_that_travels_can(tmp_path):
    with transom.open(tmp_path) as site:
        parts = parts_of(site)
        for part in (*parts.values(), site._faces):
            for name in travelling(part):
                call_of(getattr(type(part), name))  # It refuses a path: mark that method `in_caller`.
    public = {
        f"site.{part_name}.{name}".replace("site.site.", "site.")
        for part_name, part in parts.items()
        for name, _ in inspect.getmembers(part, inspect.ismethod)
        if not name.startswith("_")
    }
    assert public - set(re.findall(r"(site[\w.]+)\(", STORY)) == FOLDER_ONLY | LIVE | {"site.close"}


def test_what_needs_the_folder_says_so_and_the_server_runs_nothing_else(sites, served, tmp_path):
    admin, file = sites["admin"], tmp_path / "backup"
    for use in (admin.back_up, admin.restore, lambda _: admin.gallery.people, lambda _: admin.settings.api):
        with pytest.raises(transom.UsageError, match="needs the data folder"):
            use(file)
    for name in ("site.back_up", "site.export", "site.close", "site._id_of", "gallery.close", "access"):
        answer = served.admin.post(f"/api/calls/{name}", json={"file": str(file)})
        assert "this server has no" in answer.json()["detail"], name
    assert not file.exists()


@pytest.mark.parametrize(
    "body",
    ["", "[]", "[" * 100_000, '{"name": 1}', '{"name": {"$date": 1}}', '{"name": "Ada", "more": 1}', "{}"],
)
def test_arguments_that_do_not_fit_are_refused(body, served):
    answer = served.admin.post("/api/calls/site.forget", content=body)
    assert (answer.status_code, answer.json()["errors"][0]) == (422, "UsageError")


def test_a_damaged_crop_and_too_many_frames_are_refused(sites):
    with pytest.raises(transom.InputError):
        sites["operator"]._faces.identify([b"not a crop"])
    with pytest.raises(transom.InputError, match=f"takes {MAX_HEADS} frames"):
        sites["operator"]._faces.identify(repeat(Refusal(Reason.TOO_FAR)))


def test_a_reader_cannot_learn_which_badges_are_held(sites):
    with pytest.raises(transom.Forbidden):
        sites["read"].access.revoke_badge("12:99")


def test_nor_whether_two_records_have_one_face(served, sites):
    with pytest.raises(transom.Forbidden):
        merge_people(Actor(served.gallery, served.gallery.tokens.called("an read-only")[0]), "one", "another")


def test_a_wrong_or_revoked_token_is_forbidden(sites, served):
    with pytest.raises(transom.Forbidden, match="wrong or revoked"):
        transom.connect(served.url, "transom_wrong")
    with transom.connect(served.url, sites["admin"].tokens.create("brief")) as site:
        sites["admin"].tokens.revoke("brief")
        with pytest.raises(transom.Forbidden):
            site.people()


def test_a_server_forgets_each_visit_that_a_caller_leaves_open_with_no_further_call(monkeypatch):
    monkeypatch.setattr(faces, "ABANDONED_AFTER_S", 0.05)
    memory = faces.Memory(None, forgets=True)
    for _ in range(2):
        weakref.finalize(visit := memory.take("one"), (gone := threading.Event()).set)
        memory.keep("one", visit)
        del visit
        assert gone.wait(30)


def test_a_server_follows_only_so_many_visits(monkeypatch):
    monkeypatch.setattr(faces, "MAX_OPEN_VISITS", 1)
    memory = faces.Memory(None, forgets=True)
    memory.keep("one", visit := memory.take("one"))
    with pytest.raises(transom.InputError, match="following 1"):
        memory.take("two")
    assert memory.take("one") is visit


@pytest.mark.parametrize(
    ("url", "token", "cause"),
    [
        ("127.0.0.1:8357", "t", "address"),
        ("http://user:secret@127.0.0.1", "t", "no user"),
        ("http://transom.invalid", "t", "in the clear"),
        ("http://127.0.0.1", "t\r\nHost: other", "not a token"),
    ],
)
def test_a_doubtful_address_or_token_is_refused_before_anything_is_sent(url, token, cause, monkeypatch):
    monkeypatch.setattr("httpx.Client", None)
    with pytest.raises(transom.UsageError, match=cause):
        transom.connect(url, token)


def test_no_redirect_or_proxy_is_followed(served, sites, monkeypatch):
    asked = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(307)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirecting) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.02,), daemon=True).start()
        for variable in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(variable, url := f"http://127.0.0.1:{mock.server_port}")
        for variable in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(variable, raising=False)
        transom.connect(served.url, sites["admin"].tokens.create("past the proxy")).close()
        with pytest.raises(transom.TransomError, match="307"):
            transom.connect(url, "token")
        mock.shutdown()
    assert asked == ["/api/calls/access.time_zone"]


def test_a_url_is_not_taken_for_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(transom.UsageError, match="connect"):
        transom.open("http://127.0.0.1:8357")
    assert not [*Path().iterdir()]
