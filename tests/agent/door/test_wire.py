"""The bytes of the agent's two OSDP roles, against peers that share no code with it."""

import os
import random
from contextlib import ExitStack, closing
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("osdp")

from tests.agent.door import wire
from tests.agent.door.test_osdp import CARD, NEXT_CARD, after, read, serviced
from tests.agent.door.wire import ACK, INSTALLATION_KEY, KEYSET, LED, NAK, POLL, RAW
from tests.daemons import eventually
from transom.processes import Process
from transom_agent.door import bus
from transom_agent.door.bus_key import BusKey
from transom_agent.door.controller import DoorController
from transom_agent.door.kept_policy import KeptPolicy
from transom_agent.door.packets import last_packet
from transom_agent.door.pairing import pair
from transom_agent.door.panel import OsdpPanel
from transom_agent.door.reader import SETTLING_S, OsdpReader
from transom_agent.door.wiring import open_hardware
from transom_agent.door_settings import BusSettings, HardwareSettings
from transom_protocol.clock import steady_s
from transom_protocol.errors import InputError, UsageError
from transom_protocol.limits import GRANT_S
from transom_protocol.messages import Alive, Card, Grant

KEY, NEW_KEY = bytes(range(1, 17)), bytes(range(101, 117))
AS_SENT = (RAW, b"\x00\x01\x1a\x00\x01\x02\x03\x40")
RED, GREEN = 1, 2


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def ours(stack, tmp_path):
    def ours(theirs, key=KEY):
        line = BusSettings(port=theirs.line.path, **({"key": key.hex()} if key else {}))
        kind, peer = (OsdpPanel, "panel") if isinstance(theirs, wire.Panel) else (OsdpReader, "reader")
        device = stack.enter_context(closing(kind(line, BusKey(peer, line, tmp_path))))
        device.service(steady_s())
        return device

    return ours


@pytest.fixture
def panel(stack):
    return stack.enter_context(closing(wire.Panel()))


@pytest.fixture
def reader(stack):
    return stack.enter_context(closing(wire.Reader(KEY)))


def settle(device, reader):
    serviced(device, lambda: reader.polls)
    serviced(device, after(SETTLING_S + 0.1))


def damage(whole, chance):
    at = chance.randrange(len(whole))
    return whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]


def first_damaged(*codes):
    """Noise that hits the first packet of each of these codes."""
    left, chance = set(codes), random.Random(1)

    def noise(whole):
        if (code := wire.parts(whole)[1]) not in left:
            return whole
        left.remove(code)
        return damage(whole, chance)

    return noise, left


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=40), st.binary(max_size=40), st.integers(0, 80))
def test_a_packet_is_found_after_any_noise_and_in_any_pieces(noise, data, cut):
    whole = wire.packet(0, 1, LED, data)
    early, rest = last_packet((noise + whole)[:cut])
    late, rest = last_packet(rest + (noise + whole)[cut:])
    assert ((late or early).whole, rest) == (whole, b"")


class TestBeforeAPanel:
    @pytest.mark.parametrize(
        ("question", "answer"), [(wire.LSTAT, (wire.LSTATR, b"\0\0")), (wire.RSTAT, (NAK, b"\x09"))]
    )
    def test_a_status_is_sent_in_the_secure_channel_and_a_waiting_card_after_it(
        self, ours, panel, question, answer
    ):
        device = ours(panel)
        assert panel.connect(KEY)
        assert panel.ask(question) == answer
        assert device.offer(CARD, steady_s() + 60)
        assert [panel.ask(code) for code in (question, POLL, POLL)] == [answer, AS_SENT, (ACK, b"")]

    def test_a_status_is_not_taken_for_the_delivery_of_a_card(self, ours, panel):
        device = ours(panel)
        assert panel.connect(KEY)
        assert device.offer(CARD, steady_s() + 60)
        panel.ask(wire.LSTAT)
        panel.ask(wire.CAP, b"\0")
        device.service(steady_s())
        device.service(steady_s() + 60)
        assert panel.ask(POLL) == (ACK, b"")

    def test_it_declares_raw_cards_a_timed_lamp_of_three_colours_and_a_timed_buzzer(self, ours, panel):
        ours(panel)
        assert panel.connect(KEY)
        code, data = panel.ask(wire.CAP, b"\0")
        declared = set(zip(data[::3], data[1::3], data[2::3], strict=True))
        assert (code, declared >= {(3, 1, 0), (4, 4, 1), (5, 2, 1)}) == (wire.PDCAP, True)

    def test_only_a_comset_that_changes_nothing_is_accepted(self, ours, panel, caplog):
        ours(panel)
        assert panel.connect(KEY)
        same, faster = (b"\0" + baud.to_bytes(4, "little") for baud in (9600, 115200))
        assert [panel.ask(wire.COMSET, each) for each in (same, faster)] == [(wire.COM, same), (NAK, b"\x09")]
        assert "address 0 at 115200 baud" in caplog.text

    @pytest.mark.parametrize("line", ["noisy", "echoing", "shared"])
    def test_a_card_arrives_once_and_the_session_lasts(self, ours, panel, line):
        def others():
            for address in range(1, 32):  # Encrypted data may hold start bytes, and may be damaged too.
                panel.line.send(wire.packet(address, 1, POLL))
                panel.line.send(
                    wire.packet(0x80 | address, 1, RAW, b"\x53\x00\x09\x00" * 4)[: -(address % 2) or None]
                )

        device = ours(panel)
        panel.line.noise, unharmed = first_damaged(*[POLL, RAW] * (line == "noisy"))
        panel.line.echoes = line == "echoing"
        if line == "shared":
            panel.between = others
        assert panel.connect(KEY)
        assert device.offer(CARD, steady_s() + 60)
        assert ([panel.ask(POLL) for _ in range(2)], unharmed) == ([AS_SENT, (ACK, b"")], set())

    def test_a_key_that_the_panel_changes_outlasts_a_restart_until_the_settings_change(
        self, ours, panel, tmp_path
    ):
        device = ours(panel)
        assert panel.connect(KEY)
        assert panel.ask(KEYSET, b"\x01\x10" + NEW_KEY) == (ACK, b"")
        assert panel.connect(NEW_KEY)
        assert panel.ask(POLL) == (ACK, b"")
        assert (tmp_path / "osdp-panel.key").stat().st_mode & 0o777 == 0o600
        for configured, used in [(KEY, NEW_KEY), (None, NEW_KEY), (KEY[::-1], KEY[::-1])]:
            device.close()
            device = ours(panel, configured)
            assert [panel.connect(key) for key in (KEY, INSTALLATION_KEY, used)] == [False, False, True]

    def test_a_command_pairs_with_it(self, ours, panel, tmp_path):
        with pytest.raises(UsageError, match="transom pair-osdp panel"):
            ours(panel, None)
        (tmp_path / "agent.toml").write_text(f'[door.panel]\nport = "{panel.line.path}"')
        with Process("pair-osdp", "panel", "--data", tmp_path) as command:
            command.wait_for_log("waiting 60 s")
            assert panel.connect(INSTALLATION_KEY)
            assert panel.ask(KEYSET, b"\x01\x10" + NEW_KEY) == (ACK, b"")
            assert panel.connect(NEW_KEY)
            command.finish()
        ours(panel, None)
        assert [panel.connect(key) for key in (INSTALLATION_KEY, NEW_KEY)] == [False, True]

    def test_pairing_ends_on_time(self, panel, tmp_path):
        with pytest.raises(InputError, match=r"did not pair in 0\.1 s"):
            pair("panel", BusSettings(port=panel.line.path), tmp_path, 0.1)
        assert not list(tmp_path.iterdir())

    @pytest.mark.parametrize(
        "refusal",
        [bytes([0, 0, 2, 1, 0, RED, 0, 2, 0, *bytes(5)]), bytes([*bytes(9), 1, 1, 0, RED, 0])],
        ids=["timed", "permanent"],
    )
    def test_its_refusal_is_shown_and_green_never_is(self, stack, panel, reader, tmp_path, refusal):
        def colours():
            return [data[5] for code, data in reader.commands if code == LED]

        lines = {"panel": panel.line, "reader": reader.line}
        door = HardwareSettings(
            **{name: {"port": line.path, "key": KEY.hex()} for name, line in lines.items()}
        )
        controller = DoorController(
            stack.enter_context(open_hardware(door, tmp_path)),
            Mock(send=lambda attempt: controller.hear(Grant(attempt.attempt, None))),
            KeptPolicy(None, b"secret"),
        )
        controller.hear(Alive(opens_doors=True))
        controller.start()
        stack.callback(controller.stop)
        assert panel.connect(KEY)
        panel.ask(LED, bytes([*bytes(9), 1, 1, 0, RED, 0]))  # Its colour at rest.
        eventually(lambda: reader.polls > 10)
        reader.commands.clear()
        reader.present(CARD)
        eventually(lambda: panel.ask(POLL) == AS_SENT)
        panel.ask(LED, refusal)
        eventually(lambda: RED in colours())
        eventually(after(0.5))
        assert (GREEN in colours(), wire.BUZ in dict(reader.commands)) == (False, False)


class TestWithAReader:
    @pytest.mark.parametrize("line", ["noisy", "noisy and complaining", "echoing"])
    def test_each_card_arrives_once_and_the_session_lasts(self, ours, reader, line):
        reader.line.echoes, reader.complains = line == "echoing", "complaining" in line
        settle(device := ours(reader), reader)
        reader.line.noise, unharmed = first_damaged(*[POLL, RAW] * ("noisy" in line))
        for card in (CARD, NEXT_CARD):
            reader.present(card)
        assert read(device, lambda cards: NEXT_CARD in cards) == [CARD, NEXT_CARD]
        assert (reader.sessions, unharmed) == (1, set())

    def test_a_card_that_comes_as_text_is_reported(self, ours, reader):
        settle(device := ours(reader), reader)
        reader.reports.append((wire.FMT, b"\0\0\x041234"))
        assert "set it to send raw bits" in eventually(lambda: device.service(steady_s()))

    def test_the_trouble_names_a_wrong_key_in_libosdps_words_and_a_silent_line(
        self, ours, reader, monkeypatch
    ):
        monkeypatch.setattr(bus, "STARTING_S", 0)
        device = ours(reader, NEW_KEY)
        serviced(device, lambda: "libosdp: Failed to verify PD cryptogram" in device.service(steady_s()))
        assert "not heard at address 0 and 9600 baud" in device.service(steady_s() + 60)

    def test_one_in_install_mode_gets_a_key_only_by_pairing(self, ours, reader, tmp_path, monkeypatch):
        monkeypatch.setattr(bus, "STARTING_S", 0)
        reader.key = None
        with closing(ours(reader)) as device:
            serviced(device, lambda: "libosdp" in device.service(steady_s()))
        assert (reader.key, reader.sessions) == (None, 0)
        pair("reader", BusSettings(port=reader.line.path), tmp_path, 60)
        assert len(reader.key) == 16
        reader.polls = 0
        settle(device := ours(reader, None), reader)
        reader.present(CARD)
        assert read(device, bool) == [CARD]


@pytest.mark.skipif(not os.environ.get("TRANSOM_TEST_NOISE"), reason="slow: set TRANSOM_TEST_NOISE=1")
def test_a_thousand_badges_get_from_reader_to_panel_once_with_one_packet_in_a_hundred_damaged(
    ours, reader, panel
):
    def noise(whole):
        is_hit.append(chance.random() < 0.01)
        return damage(whole, chance) if is_hit[-1] else whole

    chance, is_hit, arrived = random.Random(0), [], []
    settle(from_reader := ours(reader), reader)
    to_panel = ours(panel)
    assert panel.connect(KEY)
    reader.line.noise, panel.line.noise, reader.complains = noise, noise, True
    for number in range(1000):
        reader.present(Card(number.to_bytes(4), 32))
        (card,) = read(from_reader, bool)
        assert to_panel.offer(card, steady_s() + GRANT_S)
        arrived += [data[4:] for code, data in (panel.ask(POLL), panel.ask(POLL)) if code == RAW]
        to_panel.service(steady_s())
    print(f"{sum(is_hit)} of {len(is_hit)} packets damaged")
    assert (arrived, reader.sessions) == ([number.to_bytes(4) for number in range(1000)], 1)
