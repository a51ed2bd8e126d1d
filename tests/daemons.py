"""Real PostgreSQL and Mosquitto servers on loopback, for tests that skip when they are not installed."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

DEADLINE_S = 60
SLEEP_BY_TIMEOUT = """
import select, time

time.sleep = lambda seconds: select.select([], [], [], seconds)
"""


def eventually(condition):
    """The condition's first true value. The deadline allows for a machine that is very busy."""
    deadline = time.monotonic() + DEADLINE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def faking_the_date(folder):
    """The variables that load libfaketime into a process. Its monotonic clock stays true.

    `time.sleep` waits for a moment on that clock, which libfaketime then makes invalid. So it is replaced.
    """
    with (folder / "sitecustomize.py").open("a") as patch:
        patch.write(SLEEP_BY_TIMEOUT)
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    return {
        "LD_PRELOAD": str(library or pytest.skip("faketime is not installed")),
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "PYTHONPATH": str(folder),
    }


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    return found or pytest.skip(f"{name} is not installed")


class Postgres:
    def __init__(self, folder):
        self._psycopg = pytest.importorskip("psycopg")
        self._programs = Path(_program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
        self._folder, self._port, self._users = folder, free_port(), 0
        # PostgreSQL refuses to run as root.
        self._options = {"user": "nobody" if os.geteuid() == 0 else None, "cwd": folder}
        if self._options["user"]:
            shutil.chown(folder, "nobody")
        command = [
            self._programs / "initdb",
            "-D.",
            "-Utransom",
            "-Atrust",
            "-EUTF8",
            "--locale=C",
            "--no-sync",
        ]
        subprocess.run(command, check=True, capture_output=True, **self._options)

    def start(self):
        command = [self._programs / "postgres", "-D.", "-h127.0.0.1", f"-p{self._port}", "-k", "", "-F"]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._options)
        ready = [self._programs / "pg_isready", "-q", "-h127.0.0.1", f"-p{self._port}"]
        eventually(lambda: subprocess.run(ready).returncode == 0)

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(DEADLINE_S)

    def new_database(self):
        """The URL of a new user with an empty schema of their own, which is far quicker than a database."""
        self._users += 1
        user, server = f"test{self._users}", f"127.0.0.1:{self._port}/postgres"
        with self._psycopg.connect(f"postgresql://transom@{server}") as connection:
            connection.execute(f"CREATE USER {user}; CREATE SCHEMA AUTHORIZATION {user}")
        return f"postgresql://{user}@{server}"


@contextmanager
def running_postgres():
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="transom-postgres-") as folder:
        postgres = Postgres(Path(folder))
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.stop()


class Mosquitto:
    """It keeps nothing over a restart."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self._program = _program("mosquitto", "/usr/sbin")
        self.port = free_port()
        self._config = folder / "mosquitto.conf"
        # Started by root, it would otherwise become a user who cannot read the test's folder.
        self._config.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n")

    def start(self):
        self.process = subprocess.Popen([self._program, "-c", self._config], stderr=subprocess.DEVNULL)
        eventually(self._listens)

    def stop(self):
        self.process.kill()
        self.process.wait(DEADLINE_S)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
