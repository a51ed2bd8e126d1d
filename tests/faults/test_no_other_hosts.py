"""Nothing looks up or contacts a host that the user did not name.

Commands run under strace, in a network namespace that has only loopback and so no way out.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from transom.processes import PATIENCE_S

NAMESPACE = ("unshare", "--map-root-user", "--net", "--mount", "--pid", "--kill-child")
# /run holds the sockets of the host's resolvers, which would look a name up from outside the namespace.
ISOLATE = """set -e
ip link set lo up
mount -t tmpfs none /run
if [ -e /etc/resolv.conf ]; then mount --bind "$0" /etc/resolv.conf; fi
exec "$@"
"""
TRACE = (
    "strace",
    "--follow-forks",
    "--seccomp-bpf",
    "--trace=connect,sendto,sendmsg,sendmmsg",
    "--signal=none",
)
ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\).*?"([0-9a-f.:]+)"')
DNS = 53


@pytest.fixture
def contacted(tmp_path):
    """Runs Python with no variable that a library could take for CI, and gives the addresses it tried."""
    for program in ("unshare", "ip", "mount", "strace"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    if subprocess.run([*NAMESPACE, "true"]).returncode:
        pytest.skip("this user may not make a network namespace")
    trace, resolver = tmp_path / "trace", tmp_path / "resolv.conf"
    resolver.write_text("nameserver 127.0.0.1\n")
    (tmp_path / "home").mkdir()
    environment = {"PATH": os.environ["PATH"], "HOME": tmp_path / "home", "OMP_NUM_THREADS": "1"}

    def run(*arguments):
        command = [*NAMESPACE, "sh", "-c", ISOLATE, resolver, *TRACE, "-o", trace, sys.executable, *arguments]
        subprocess.run(
            command, env=environment, cwd=Path(__file__).parents[2], check=True, timeout=2 * PATIENCE_S
        )
        return {(host, int(port)) for port, host in ADDRESS.findall(trace.read_text(errors="replace"))}

    return run


def test_the_trace_shows_a_look_up(contacted):
    look_up = (
        "import contextlib, socket\nwith contextlib.suppress(OSError): socket.getaddrinfo('door.invalid', 1)"
    )
    assert contacted("-c", look_up) == {("127.0.0.1", DNS)}


def test_commands_server_and_agent_contact_only_each_other_and_keep_no_device_id(contacted, tmp_path):
    addresses = contacted("-m", "tests.faults.commands", tmp_path)
    assert {host for host, _ in addresses} == {"127.0.0.1"}
    assert DNS not in {port for _, port in addresses}
    left = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert [path for path in left if not path.match(".cache/matplotlib/fontlist-*.json")] == []


def test_the_orbbec_sdk_searches_no_network_for_cameras(contacted):
    """It passes over loopback, so the namespace gets a cable that ends in itself."""
    pytest.importorskip("pyorbbecsdk")
    search = """
import os, subprocess, time
from transom_agent import ReadOptions
from transom_agent.sources.sensors import orbbec
for step in ("link add name v0 type veth peer name v1", "addr add 10.9.9.1/24 dev v0",
             "link set dev v0 up", "link set dev v1 up"):
    subprocess.run(["ip", *step.split()], check=True)
try:
    next(orbbec.frames("999", ReadOptions()))
except ConnectionError:
    time.sleep(1)  # Its context is still alive here, and would search on a thread.
    os._exit(0)
"""
    assert contacted("-c", search) == set()
