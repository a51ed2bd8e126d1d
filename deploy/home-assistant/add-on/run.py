"""Starts the server under Home Assistant's Supervisor, with its broker, a certificate and a first token."""

import json
import os
import pwd
import secrets
import subprocess
import sys
from pathlib import Path
from typing import Any

import httpx

import transom

USER = "transom"
SUPERVISOR = "http://supervisor"
OPTIONS, SSL = Path("/data/options.json"), Path("/ssl")
SERVE = ("sh", "-c", "exec transom serve >/dev/null")
"""Events on stdout carry names, and an erasure cannot reach the add-on's log."""


def main() -> None:
    data, cache = Path(os.environ["TRANSOM_DATA"]), Path(os.environ["NUMBA_CACHE_DIR"])
    options = json.loads(OPTIONS.read_bytes())
    named = named_certificate(options, SSL)
    become(USER, data, cache)
    with supervisor_at(SUPERVISOR, os.environ.pop("SUPERVISOR_TOKEN")) as supervisor:
        os.environ.update(prepare(supervisor, options, data, named))
    os.execvp(SERVE[0], SERVE)


def prepare(
    supervisor: httpx.Client, options: dict[str, Any], data: Path, named: bytes | None
) -> dict[str, str]:
    """The server's settings, as variables."""
    if options["make_token"]:
        hand_over_token(supervisor, options, data)
    pem = certificate(data, named)
    settings = {"api": "0.0.0.0:8357", "tls_certificate": pem, "tls_key": pem}
    settings |= {"privacy__visit_days": options["visit_days"]} | broker(supervisor)
    return {
        f"TRANSOM_SERVER_{key.upper()}": str(value) for key, value in settings.items() if value is not None
    }


def supervisor_at(url: str, token: str) -> httpx.Client:
    return httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=30
    )


def broker(supervisor: httpx.Client) -> dict[str, Any]:
    """Doors must open without a broker too."""
    answer = supervisor.get("/services/mqtt")
    if answer.status_code == httpx.codes.BAD_REQUEST:
        print("Home Assistant has no MQTT broker: install Mosquitto, and restart Transom", file=sys.stderr)
        return {}
    found = answer.raise_for_status().json()["data"]
    mqtt = {key: found.get(key) for key in ("host", "port", "username", "password")} | {
        "tls": found.get("ssl")
    }
    return {f"integrations__mqtt__{key}": value for key, value in mqtt.items()}


def hand_over_token(supervisor: httpx.Client, options: dict[str, Any], data: Path) -> None:
    """Through the options, which only Home Assistant's administrators see. Logs get pasted into forums."""
    name = f"add-on {secrets.token_hex(3)}"
    with transom.open(data) as site:
        handed = options | {"make_token": False, "admin_token": site.tokens.create(name, admin=True)}
        try:
            supervisor.post("/addons/self/options", json={"options": handed}).raise_for_status()
        except httpx.HTTPError:
            site.tokens.revoke(name)
            raise
    print("sign in to the console with the admin token in this add-on's configuration", file=sys.stderr)


def named_certificate(options: dict[str, Any], folder: Path) -> bytes | None:
    names = [options.get("certfile"), options.get("keyfile")]
    if any(names) and not all(names):
        raise transom.UsageError("certfile and keyfile need each other")
    return b"\n".join((folder / str(name)).read_bytes() for name in names) if any(names) else None


def certificate(data: Path, named: bytes | None) -> Path:
    """With its key. The console is on the network, so it always has TLS."""
    file = data / ("named.pem" if named else "self-signed.pem")
    if named or not file.exists():
        request = "openssl req -x509 -newkey rsa:2048 -noenc -days 3650 -subj /CN=Transom -keyout -"
        names = "subjectAltName=DNS:homeassistant.local,DNS:homeassistant"
        pem = named or subprocess.check_output(
            [*request.split(), "-addext", names], stderr=subprocess.DEVNULL
        )
        file.touch(mode=0o600)
        file.write_bytes(pem)
    return file


def become(user: str, *folders: Path) -> None:
    entry = pwd.getpwnam(user)
    for folder in folders:
        folder.mkdir(mode=0o700, exist_ok=True)
        # A restored backup belongs to root.
        subprocess.run(["chown", "-hR", f"{entry.pw_uid}:{entry.pw_gid}", folder], check=True)
    os.setgroups([])
    os.setgid(entry.pw_gid)
    os.setuid(entry.pw_uid)


if __name__ == "__main__":
    try:
        main()
    except (transom.TransomError, httpx.HTTPError, OSError) as error:
        sys.exit(f"error: {error}")
