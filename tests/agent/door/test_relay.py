"""Whatever becomes of either process, the relay ends up off."""

import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import MagicMock, call

import pytest

pytest.importorskip("osdp")

from tests.daemons import eventually
from tests.door.rig import RELAY, Pins
from transom.processes import Process
from transom_agent.door.pins import output_pin
from transom_agent.door.relay import Relay
from transom_agent.door_settings import RelaySettings
from transom_protocol.clock import steady_s
from transom_protocol.errors import UsageError

AGENT = """
import sys, time
from transom_agent.door.relay import Relay, RelaySettings, steady_s
relay = Relay(RelaySettings(pin=17, active_high=True, unlock_s=float(sys.argv[1])))
relay.release(steady_s() + relay.unlock_s)
while True:
    relay.service(steady_s())
    time.sleep(0.01)
"""


@pytest.fixture
def pins(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return Pins(tmp_path)


@contextmanager
def unlocked(pins, unlock_s):
    with subprocess.Popen([sys.executable, "-c", AGENT, str(unlock_s)]) as agent:
        try:
            eventually(lambda: pins.pulses(RELAY))
            yield agent
        finally:
            agent.kill()


def test_it_goes_off_on_time_while_the_agent_hangs(pins):
    with unlocked(pins, 1) as agent:
        agent.send_signal(signal.SIGSTOP)
        eventually(lambda: pins.levels(RELAY) == [0, 1, 0])


@pytest.mark.parametrize(
    ("victim", "fate"),
    [
        ("agent", signal.SIGKILL),
        ("relay", signal.SIGKILL),
        ("relay", signal.SIGSTOP),
        ("relay", signal.SIGTERM),
    ],
)
def test_it_goes_off_early_when_either_process_fails(pins, victim, fate):
    with unlocked(pins, 30) as agent:
        os.kill(agent.pid if victim == "agent" else pins.owner(RELAY), fate)
        unlocked_s = steady_s()
        eventually(lambda: not pins.is_high(RELAY))
        assert (pins.pulses(RELAY), steady_s() - unlocked_s < 25) == (1, True)


def test_a_command_turns_it_off_after_both_were_killed(pins):
    with unlocked(pins, 30) as agent:
        agent.send_signal(signal.SIGSTOP)
        os.kill(pins.owner(RELAY), signal.SIGKILL)
    assert pins.is_high(RELAY)
    (pins.folder / "agent.toml").write_text(f"[door.relay]\npin = {RELAY}\nactive_high = true")
    Process("relay-off", "--data", pins.folder).finish()
    assert not pins.is_high(RELAY)


def test_an_expired_grant_does_nothing_and_an_active_low_relay_rests_high(pins):
    with closing(Relay(RelaySettings(pin=RELAY, active_high=False))) as relay:
        assert relay.release(steady_s())
    assert set(pins.levels(RELAY)) == {1}


def test_a_pin_that_cannot_be_used_is_named(pins):
    with pytest.raises(UsageError, match="GPIO 53 cannot be used"):
        Relay(RelaySettings(pin=53, active_high=True))


@pytest.mark.parametrize(("active_high", "off"), [(False, 1), (True, 0)])
def test_with_lgpio_the_pin_is_claimed_at_its_off_level(monkeypatch, active_high, off):
    """gpiozero's real factory, on a Pi 4, over a record of the calls that would reach the GPIO chip."""
    lgpio = MagicMock(**{"gpiochip_open.return_value": (chip := 7)})
    monkeypatch.setitem(sys.modules, "lgpio", lgpio)
    monkeypatch.delitem(sys.modules, "gpiozero.pins.lgpio", raising=False)
    from gpiozero.pins.lgpio import LGPIOFactory

    monkeypatch.setattr(LGPIOFactory, "_get_revision", lambda _: 0xC03111)
    monkeypatch.setattr("gpiozero.Device.pin_factory", None)
    loaded_in = []
    monkeypatch.setattr(
        "gpiozero.Device._default_pin_factory", lambda: loaded_in.append(Path.cwd()) or LGPIOFactory()
    )
    with closing(output_pin(RELAY, active_high=active_high)) as relay:
        relay.on()
        relay.off()
    assert loaded_in != [Path.cwd()]  # Which the service's user may not be able to write to.
    assert [each for each in lgpio.mock_calls if each[0].startswith("gpio_")] == [
        call.gpio_claim_output(chip, RELAY, off),
        call.gpio_write(chip, RELAY, 1 - off),
        call.gpio_write(chip, RELAY, off),
    ]
