"""Whatever becomes of either process, the relay ends up off."""

import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

pytest.importorskip("osdp")

from tests.daemons import eventually
from tests.door.rig import RELAY, Pins
from transom.processes import Process
from transom_agent.door.relay import Relay
from transom_agent.door_settings import RelaySettings
from transom_protocol.clock import steady_s
from transom_protocol.errors import UsageError

AGENT = """
import sys, time
from transom_agent.door.relay import Relay, RelaySettings, steady_s
relay = Relay(RelaySettings(pin=17, active_high=True, unlock_s=float(sys.argv[1])))
relay.open(None, steady_s() + 60)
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
        assert relay.open(None, steady_s())
    assert set(pins.levels(RELAY)) == {1}


def test_a_pin_that_cannot_be_used_is_named(pins):
    with pytest.raises(UsageError, match="GPIO 53 cannot be used"):
        Relay(RelaySettings(pin=53, active_high=True))
