"""The Home Assistant add-on, against the Supervisor's documented schema and a mock of its API."""

import json
import re
import runpy
import ssl
import subprocess
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from ruamel.yaml import YAML

import transom
from tests.daemons import Mosquitto, eventually
from transom.host.settings import server_settings
from transom.processes import ServerProcess
from transom_protocol.keys import Address

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "deploy/home-assistant/add-on"
CONFIG = YAML().load(SOURCE / "config.yaml")
run = SimpleNamespace(**runpy.run_path(str(SOURCE / "run.py")))

TEXT, ADDRESS = {"type": "string"}, r"://\[HOST\]:\[PORT:\d+\]"
OPTION = r"^(bool|password|email|url|port|(str|int|float)(\([\d.]*,[\d.]*\))?)\??$"
DOCUMENTED = {  # Of the developer documentation's "App configuration", the keys that we might use.
    "required": ["name", "version", "slug", "description", "arch"],
    "additionalProperties": False,
    "properties": {
        **dict.fromkeys(("name", "version", "description"), TEXT),
        "slug": TEXT | {"pattern": "^[-_.A-Za-z0-9]+$"},
        "arch": {"type": "array", "items": {"enum": ["aarch64", "amd64"]}},
        "stage": {"enum": ["stable", "experimental", "deprecated"]},
        "services": {"type": "array", "items": TEXT | {"pattern": "^(mqtt|mysql):(provide|want|need)$"}},
        "webui": TEXT | {"pattern": f"^https?{ADDRESS}"},
        "watchdog": TEXT | {"pattern": f"^(https?|tcp){ADDRESS}"},
        "ports": {
            "propertyNames": {"pattern": r"^\d+/(tcp|udp)$"},
            "additionalProperties": {"type": ["integer", "null"]},
        },
        "ports_description": {"type": "object", "additionalProperties": TEXT},
        "map": {"items": {"required": ["type"], "properties": {"type": {"enum": ["ssl", "share", "media"]}}}},
        "timeout": {"type": "integer", "minimum": 10, "maximum": 300},
        "backup": {"enum": ["hot", "cold"]},
        "backup_exclude": {"type": "array", "items": TEXT},
        "options": {"type": "object"},
        "schema": {"type": "object", "additionalProperties": TEXT | {"pattern": OPTION}},
    },
}


class Supervisor(BaseHTTPRequestHandler):
    def do_GET(self):
        assert self.path == "/services/mqtt"
        self._answer(self.server.mqtt, "Service not enabled")

    def do_POST(self):
        assert self.path == "/addons/self/options"
        options = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["options"]
        needed = {key for key, kind in CONFIG["schema"].items() if not kind.endswith("?")}
        if is_taken := self.server.takes_options and needed <= set(options) <= set(CONFIG["schema"]):
            self.server.options = options
        self._answer({} if is_taken else None, "Invalid options")

    def _answer(self, data, refusal):
        is_ours = self.headers["Authorization"] == "Bearer the add-on's"
        body = {"result": "error", "message": refusal} if data is None else {"result": "ok", "data": data}
        self.send_response(401 if not is_ours else 400 if data is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() * is_ours)


@pytest.fixture
def supervisor(program):
    program("openssl")
    with HTTPServer(("127.0.0.1", 0), Supervisor) as mock:
        mock.mqtt, mock.options, mock.takes_options = None, dict(CONFIG["options"]), True
        threading.Thread(target=mock.serve_forever, args=(0.02,), daemon=True).start()
        with run.supervisor_at(f"http://127.0.0.1:{mock.server_port}", "the add-on's") as client:
            mock.prepare = lambda data, named=None: run.prepare(client, mock.options, data, named)
            yield mock
        mock.shutdown()


def test_the_configuration_meets_the_documented_schema():
    pytest.importorskip("jsonschema").validate(CONFIG, DOCUMENTED)
    assert CONFIG["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert set(CONFIG["options"]) == {key for key, kind in CONFIG["schema"].items() if not kind.endswith("?")}
    assert set(YAML().load(SOURCE / "translations/en.yaml")["configuration"]) == set(CONFIG["schema"])


def test_the_assembled_folder_builds_on_our_image_and_holds_all_that_is_copied(tmp_path):
    subprocess.run([SOURCE / "assemble.sh", folder := tmp_path / "add-on"], check=True)
    steps = pytest.importorskip("dockerfile").parse_file(str(folder / "Dockerfile"))
    assert [step.value for step in steps if step.cmd == "FROM"][-1] == ("server", "AS", "add-on")
    copied = [name for step in steps if step.cmd == "COPY" and not step.flags for name in step.value[:-1]]
    assert "run.py" in copied
    packages = tomllib.loads((folder / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]
    assert all((folder / name).exists() for name in (*copied, *packages["wheel"]["packages"]))
    assert [*folder.rglob("config.*")] == [folder / "config.yaml"]  # The Supervisor takes each for an add-on.
    assert re.search(rf"useradd .* {run.USER} ", (folder / "Dockerfile").read_text())


def test_the_server_reaches_the_supervisors_broker_and_takes_the_token_from_the_options(supervisor, tmp_path):
    subprocess.run(
        ["mosquitto_passwd", "-b", "-c", users := tmp_path / "users", "addons", "a secret"], check=True
    )
    with Mosquitto(tmp_path, f"password_file {users}\nlog_dest file {tmp_path}/log") as broker:
        supervisor.mqtt = {"host": "127.0.0.1", "port": broker.port, "ssl": False, "protocol": "3.1.1"}
        supervisor.mqtt |= {"username": "addons", "password": "a secret", "addon": "core_mosquitto"}
        with ServerProcess(data := tmp_path / "data", environment=supervisor.prepare(data)) as server:
            eventually(lambda: "u'addons'" in (tmp_path / "log").read_text())  # It has been let in.
            trust = ssl.create_default_context(cafile=data / "self-signed.pem")
            token = supervisor.options["admin_token"]
            with httpx.Client(
                verify=trust, trust_env=False, headers={"Authorization": f"Bearer {token}"}
            ) as web:
                about = web.get(
                    f"{server.api_url}/api/server", extensions={"sni_hostname": "homeassistant.local"}
                )
    assert about.json()["role"] == "admin"
    assert not [line for line in server.log if token in line or "a secret" in line]


def test_a_second_start_keeps_the_token_and_the_certificate_and_needs_no_broker(
    supervisor, tmp_path, monkeypatch
):
    supervisor.prepare(tmp_path)
    before = supervisor.options, (tmp_path / "self-signed.pem").read_bytes()
    for name, value in supervisor.prepare(tmp_path).items():
        monkeypatch.setenv(name, value)
    settings = server_settings(tmp_path)
    assert (supervisor.options, settings.tls_key.read_bytes()) == before
    assert settings.integrations.mqtt is None
    published = [Address.parse(address) for address in (settings.listen, settings.api)]
    assert {f"{one.port}/tcp" for one in published if one.host == "0.0.0.0"} == set(CONFIG["ports"])


def test_a_named_certificate_is_used_and_needs_its_key(supervisor, tmp_path):
    (tmp_path / "chain.pem").write_text("chain")
    (tmp_path / "key.pem").write_text("key")
    named = run.named_certificate({"certfile": "chain.pem", "keyfile": "key.pem"}, tmp_path)
    assert (
        Path(supervisor.prepare(tmp_path / "data", named)["TRANSOM_SERVER_TLS_KEY"]).read_text()
        == "chain\nkey"
    )
    with pytest.raises(transom.UsageError, match="need each other"):
        run.named_certificate({"certfile": "chain.pem"}, tmp_path)


def test_a_token_that_could_not_be_handed_over_is_revoked(supervisor, tmp_path):
    supervisor.takes_options = False
    with pytest.raises(httpx.HTTPStatusError):
        supervisor.prepare(tmp_path)
    with transom.open(tmp_path) as site:
        assert [bool(token.revoked_at) for token in site.tokens.all()] == [True]
