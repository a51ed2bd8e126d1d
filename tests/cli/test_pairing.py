import json

import pytest
from typer.testing import CliRunner

from transom.cli.app import app
from transom.host import pairing
from transom.host.pairing import CAMERA_KEY_FILE, advertised, camera_keys, server_keys, servers_for
from transom_agent.settings import AgentSettings
from transom_protocol.errors import InputError, UsageError
from transom_protocol.keys import Address, Contact


def transom(data, *arguments):
    return CliRunner().invoke(app, [*arguments, "--data", str(data)], catch_exceptions=False).stdout


def cameras(data):
    lines = map(json.loads, transom(data, "cameras", "list", "--json").splitlines())
    return [(line["camera"], line["state"], line["key"]) for line in lines]


def test_pairing_takes_one_command_on_each_side(tmp_path):
    server, camera = tmp_path / "server", tmp_path / "camera"
    contact = Contact(server_keys(server).public, Address("127.0.0.1", 1))
    _, *command = transom(camera, "pair", str(contact)).split()
    transom(server, *["Tür [1]" if word == "NAME" else word for word in command])
    assert servers_for(camera, AgentSettings()) == [contact]
    assert cameras(server) == [("Tür [1]", "paired", camera_keys(camera).public.hex())]
    assert (camera / CAMERA_KEY_FILE).stat().st_mode & 0o777 == 0o600


def test_the_servers_own_key_is_not_taken_for_a_cameras(tmp_path):
    with pytest.raises(InputError, match="the server's own key"):
        transom(tmp_path, "cameras", "add", "hall", server_keys(tmp_path).public.hex())


def test_the_servers_own_folder_pairs_itself_but_not_past_a_revocation(tmp_path):
    with pytest.raises(UsageError, match="not paired"):
        servers_for(tmp_path, AgentSettings())
    key = server_keys(tmp_path).public
    with advertised(
        tmp_path,
        Contact(key, Address("0.0.0.0", 1)),
        Address("127.0.0.1", 2),
        Address("127.0.0.1", 3),
        None,
        "token",
    ):
        assert servers_for(tmp_path, AgentSettings()) == [Contact(key, Address("127.0.0.1", 1))]
        transom(tmp_path, "cameras", "revoke", "local")
        servers_for(tmp_path, AgentSettings())
    assert cameras(tmp_path) == [("local", "revoked", camera_keys(tmp_path).public.hex())]


@pytest.mark.parametrize("stored", ["", json.dumps({"version": 2, "secret": "ab" * 32})])
def test_a_key_that_cannot_be_read_is_never_replaced(tmp_path, stored):
    (tmp_path / CAMERA_KEY_FILE).write_text(stored)
    with pytest.raises(UsageError, match=r"camera\.key: damaged, or from a newer"):
        camera_keys(tmp_path)
    assert (tmp_path / CAMERA_KEY_FILE).read_text() == stored


def test_an_agent_only_install_finds_its_folders_server_but_opens_no_gallery(tmp_path, monkeypatch):
    monkeypatch.setattr(pairing, "is_agent_only", lambda: True)
    contact = Contact(server_keys(tmp_path).public, Address("127.0.0.1", 1))
    with advertised(tmp_path, contact, Address("127.0.0.1", 2), Address("127.0.0.1", 3), None, "token"):
        assert servers_for(tmp_path, AgentSettings()) == [contact]
    assert not list(tmp_path.glob("gallery*"))
