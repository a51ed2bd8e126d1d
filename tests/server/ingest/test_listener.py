"""Both ends of the link, over loopback."""

import socket
import sys
from contextlib import ExitStack, closing, contextmanager

import pytest
from msgspec import msgpack

from tests.daemons import eventually, free_port
from tests.galleries import library
from tests.server.ingest.rig import HEALTH, Rig, bare_socket, one_by_one, sighting
from transom_agent.link import uplink
from transom_agent.link.connection import Connection, LinkError
from transom_agent.link.uplink import Uplink
from transom_protocol.codec import decode_from_server, encode_message
from transom_protocol.errors import UsageError
from transom_protocol.keys import Address, Contact, KeyPair
from transom_protocol.limits import MAX_MESSAGE_BYTES
from transom_protocol.messages import Alive, Mode, Receipt
from transom_server.ingest import peers
from transom_server.operations.actor import Actor
from transom_server.operations.cameras import pair_camera


def ask(connection):
    connection.send(HEALTH)
    return eventually(lambda: list(connection.receive(0.1)))


def is_alive(connection):
    return list(map(type, ask(connection))) == [Alive]


@contextmanager
def linked(servers, keys, *, patient=True):
    link = Uplink(servers, keys, lambda *_: HEALTH, mode=Mode.LIVE, patient=patient)
    link.start()
    try:
        yield link
    finally:
        link.stop()


def test_a_camera_is_known_by_its_key_whatever_it_calls_itself(rig):
    with rig.listening():
        rig.pair("front")
        with bare_socket(rig.contact, rig.pair("back"), routing_id=b"front") as back:
            back.send(encode_message(sighting()))
            eventually(lambda: rig.metric("crops_total", camera="back"))
    assert rig.metric("crops_total", camera="front") is None


def test_an_unpaired_camera_is_refused_and_both_ends_say_how_to_pair_it(rig, caplog):
    keys = KeyPair.generate()
    command = f"transom cameras add NAME {keys.public.hex()}"
    with rig.listening(), rig.connect(keys) as connection, pytest.raises(LinkError, match=command):
        ask(connection)
    assert command in caplog.text
    assert rig.metric("connections_refused_total", reason="unpaired") == 1


def test_a_camera_does_not_talk_to_a_server_with_another_key(rig):
    with rig.listening():
        expected = Contact(KeyPair.generate().public, rig.contact.address)
        with closing(Connection(expected, rig.pair("door"))) as connection:
            with pytest.raises(LinkError, match="key is not the one"):
                ask(connection)
            eventually(lambda: rig.metric("connections_refused_total", reason="handshake"))
    assert rig.cameras.connected() == []


def test_a_revoked_camera_is_cut_off_from_its_open_connection(rig):
    keys = rig.pair("door")
    with rig.listening():
        with rig.connect(keys) as connection:
            assert is_alive(connection)
            library(rig.gallery).cameras.revoke("door")
            rig.cameras.refresh()
            with pytest.raises(LinkError, match="closed the connection"):
                ask(connection)
        with rig.connect(keys) as connection, pytest.raises(LinkError, match="revoked"):
            ask(connection)


def test_bad_messages_are_refused_and_counted_and_the_server_carries_on(rig):
    bad = {
        "malformed": b"\xc1",
        "newer_version": msgpack.encode([99, {}]),
        "oversized": bytes(MAX_MESSAGE_BYTES + 1),
    }
    with rig.listening(), bare_socket(rig.contact, rig.pair("door")) as camera:
        for reason, data in bad.items():
            camera.send(data)
            assert decode_from_server(camera.recv()).reason == reason
            assert rig.metric("messages_refused_total", camera="door", reason=reason) == 1
        camera.send(encode_message(HEALTH))
        assert isinstance(decode_from_server(camera.recv()), Alive)


def test_a_message_of_several_parts_is_refused(rig):
    with rig.listening(), bare_socket(rig.contact, rig.pair("door")) as camera:
        camera.send_multipart([encode_message(sighting()), b"more"])
        eventually(lambda: rig.metric("messages_refused_total", camera="door", reason="malformed"))
    assert rig.metric("crops_total", camera="door") is None


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's TCP_INFO")
def test_a_message_with_endless_parts_is_cut_off_before_it_ends(rig, monkeypatch):
    monkeypatch.setattr(peers, "MAX_UNFINISHED_BYTES", 2**20)
    with (
        rig.listening(),
        rig.connect(rig.pair("good")) as good,
        bare_socket(rig.contact, rig.pair("bad")) as bad,
    ):
        assert is_alive(good)
        bad.send_multipart([bytes(2**19)] * 400, copy=False)
        eventually(lambda: rig.metric("connections_refused_total", reason="endless_message"))
        assert is_alive(good)
    assert rig.metric("messages_refused_total", camera="bad", reason="malformed") is None


def test_a_port_in_use_is_a_usage_error(rig):
    with (
        rig.listening(),
        pytest.raises(UsageError, match="in use"),
        Rig(rig.gallery).listening(rig.contact.address.port),
    ):
        pass


def test_a_waiting_camera_connects_once_paired_and_again_after_a_restart(rig, caplog):
    keys = KeyPair.generate()
    address = Address("127.0.0.1", free_port())
    with linked([Contact(rig.keys.public, address)], keys) as link:
        with rig.listening(address.port):
            eventually(lambda: "refused this camera" in caplog.text)
            pair_camera(Actor(rig.gallery), "door", keys.public.hex())
            link.wait_until_connected()
        eventually(lambda: "closed the connection" in caplog.text)
        with rig.listening(address.port):
            link.wait_until_connected()
            link.send(sighting())
            eventually(lambda: rig.metric("crops_total", camera="door"))


def test_a_camera_moves_on_from_a_server_that_says_nothing(rig, monkeypatch, caplog):
    monkeypatch.setattr(uplink, "QUIET_AFTER_S", 1.5)
    with closing(socket.create_server(("127.0.0.1", 0))) as frozen, rig.listening():
        servers = [Contact(rig.keys.public, Address(*frozen.getsockname())), rig.contact]
        with linked(servers, rig.pair("door")) as link:
            link.wait_until_connected()
    assert f"{servers[0].address} has not answered" in caplog.text


def test_an_impatient_link_fails_when_its_server_goes(rig):
    with ExitStack() as server:
        server.enter_context(rig.listening())
        with linked([rig.contact], rig.pair("door"), patient=False) as link:
            link.wait_until_connected()
            link.send(sighting())
            server.close()
            with pytest.raises(LinkError, match="closed the connection"):
                link.wait_until_settled()


def test_the_server_can_slow_a_track_down_and_speed_it_up_again(rig):
    with rig.listening(), linked([rig.contact], rig.pair("door")) as link:
        link.wait_until_connected()
        jobs = one_by_one(rig.job_queue)
        for slow_down, apart_s, pace_s in ((True, 0.1, 0.3), (False, 0.1, 0.1), (False, 0, 0)):
            link.send(sighting(7))
            next(jobs).track.reply(Receipt(7, slow_down, apart_s=apart_s))
            link.wait_until_settled()
            assert link.pace_s(7) == pace_s
