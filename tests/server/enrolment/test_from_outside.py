"""Invitations and learning through the commands and the API, with a real server and a real agent."""

import json
import re
import shlex
from functools import partial
from itertools import cycle
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.daemons import eventually
from tests.galleries import library
from tests.recorded import walk_frames
from tests.served import serving
from transom.cli.app import app
from transom_lab.simulator.door import SimulatedAgent
from transom_protocol.cards import card_for_panel
from transom_protocol.door.policy import DoorMode
from transom_protocol.keys import KeyPair
from transom_server.operations.actor import Actor
from transom_server.operations.doors import configure_door
from transom_server.operations.tokens import create_token
from transom_server.storage.tokens import Role

PAGE = (Path(__file__).parents[3] / "docs/people.md").read_text()


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(
        app, [*shlex.split(line), "--data", "data"], catch_exceptions=False
    )


def states(run):
    return {
        one["name"]: one["state"] for one in map(json.loads, run("invitations --json").stdout.splitlines())
    }


def test_the_docs_commands_invite_those_who_consented_and_a_later_no_ends_that(run):
    for name in ("Ada", "李明", "Bo"):
        run(f"people add {name}")
    Path("consent.csv").write_text(re.search("(?s)```csv\n(.*?)```", PAGE)[1].replace("2030", "2130"))
    commands = re.findall(r"(?m)^transom ((?:invitations|learning) .*?)(?: +#.*)?$", PAGE)
    assert len(commands) >= 3
    assert {run(command).exit_code for command in commands} == {0}
    assert states(run) == {"Ada": "invited", "李明": "invited"}
    assert re.search("Ada +invited .* 0 of 3 +has no badge", run("invitations").stdout)
    assert json.loads(run("learning --json").stdout)["name"] == "Ada"

    Path("consent.csv").write_text("name,consented\nAda,no\nBo,\nCy,yes\n")
    result = run("invitations consent --consent-csv consent.csv")
    assert (result.exit_code, result.stderr.count("left out")) == (1, 3)
    assert (states(run), run("learning --json").stdout) == ({"李明": "invited"}, "")
    run("invitations end 李明")
    assert states(run) == {"李明": "not_invited"}
    run("invitations end 李明 --withdraw")
    assert states(run) == {}


def test_a_badge_at_a_real_door_leads_to_an_approval_and_then_the_door_can_ask_for_the_face(tmp_path):
    keys, numbers = KeyPair.generate(), [f"12:{card}" for card in range(1, 9)]
    cards = cycle(map(card_for_panel, numbers))  # An agent ignores a card that is repeated.
    with serving(tmp_path) as served:
        site = library(served.gallery)
        api = served.client(create_token(Actor(served.gallery), "desk", Role.ENROLLER)[1])
        site.cameras.pair("front", keys.public.hex())
        ada = site.access.add_person("Ada").id
        for number in numbers:
            site.access.issue_badge("Ada", number)
        site.allow("front", "Ada")
        configure = partial(configure_door, Actor(served.gallery), site.gallery.doors.named("front").id)
        configure(mode=DoorMode.BADGE_ALONE, cooldown_s=0)
        api.put(f"/api/invitations/{ada}/consent", json={"consent": "form 7"}).raise_for_status()
        terms = {"person_ids": None, "days": 1, "needs_approval": True}
        assert [one["name"] for one in api.post("/api/invitations", json=terms).json()] == ["Ada"]

        def awaits_approval():
            door.present(next(cards))
            return api.get("/api/invitations").json()[0]["state"] == "awaits_approval"

        with SimulatedAgent(served.server.contact, keys, fps=8) as door:
            door.in_view = walk_frames("sim-a")[-4:]
            eventually(awaits_approval)
            faces = api.get(f"/api/invitations/{ada}/faces").json()
            assert [face["portrait"][:15] for face in faces] == ["data:image/webp"] * 3
            approved = api.post(f"/api/invitations/{ada}/approval", json={"visit_id": faces[0]["visit_id"]})
            assert approved.json()["consent"]["text"] == "form 7"
            configure(mode=DoorMode.BADGE_AND_FACE)
            eventually(
                lambda: (
                    door.present(next(cards)).opened and api.get("/api/visits").text.count('"person":"Ada"')
                )
            )
        assert api.put(f"/api/people/{ada}/learning", json={"consent": "box 2"}).json()["learning"] == "box 2"
        assert api.delete(f"/api/people/{ada}/learning").json()["learning"] is None
