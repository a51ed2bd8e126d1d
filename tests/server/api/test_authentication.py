"""Who gets in. The walks take their routes from the OpenAPI document, so a new route is covered unasked."""

import re
import socket
import ssl
import subprocess

import httpx
import pytest

from tests.daemons import eventually
from tests.galleries import add, library
from tests.served import PATIENCE_S, serving, unstarted
from transom.enrolment import uploaded_faces
from transom.host.local_api import local_api, server_health
from transom.remote import answering
from transom_protocol.errors import UsageError
from transom_server.api import authentication, streams
from transom_server.api.listening import serving_api
from transom_server.operations.actor import Actor
from transom_server.operations.tokens import create_first_token, create_token
from transom_server.settings import ServerSettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.tokens import Role

PUBLIC = {("GET", "/healthz"), ("GET", "/readyz")}


def statuses(client, ids=None):
    """Of every operation in the OpenAPI document."""
    found = {}
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        url = re.sub(r"\{(\w+)\}", lambda match: (ids or {}).get(match[1], "0" * 24), path)
        for method in map(str.upper, operations):
            with client.stream(method, url) as response:
                found[method, path] = response.status_code
    assert len(found) > 20
    return found


@pytest.mark.parametrize("kind", ["none", "wrong", "revoked", "in the query"])
def test_every_private_route_refuses_a_request_without_a_valid_token(served, kind, monkeypatch):
    monkeypatch.setattr(authentication, "LONGEST_DELAY_S", 0)
    secret = create_token(Actor(served.gallery), kind, Role.ADMIN)[1]
    client = served.client({"wrong": secret[:-1], "revoked": secret}.get(kind))
    if kind == "revoked":
        library(served.gallery).tokens.revoke(kind)
    if kind == "in the query":
        client.params = {"token": secret, "access_token": secret}
    found = statuses(client)
    assert found == {route: 200 if route in PUBLIC else 401 for route in found}


def test_the_openapi_document_says_which_routes_need_a_token(served):
    paths = served.client().get("/openapi.json").json()["paths"]
    open_routes = {
        (m.upper(), path) for path in paths for m, how in paths[path].items() if "security" not in how
    }
    assert open_routes == PUBLIC


@pytest.mark.parametrize("path", ["/api/visits/live", "/api/cameras/live"])
def test_revoking_a_token_ends_its_open_stream(served, path):
    with served.client(create_token(Actor(served.gallery), path, Role.ADMIN)[1]).stream(
        "GET", path
    ) as stream:
        assert stream.status_code == 200
        library(served.gallery).tokens.revoke(path)
        assert next(stream.iter_lines(), "ended") == "ended"  # A stream left open would send a ping.


def test_a_change_is_audited_with_the_token_that_made_it(served):
    ada = add(served.gallery, "Ada")
    served.admin.patch(f"/api/people/{ada.id}", json={"name": "Ada L"})
    served.admin.delete(f"/api/people/{ada.id}")
    admin = served.gallery.tokens.all()[0].id
    trail = [(entry.action, entry.actor) for entry in served.gallery.audit.entries(ada.id)]
    assert trail == [("enrolled", None), ("renamed", admin), ("erased", admin)]


def test_a_body_is_bounded_whether_or_not_it_declares_its_length(served):
    body, headers = b'{"name": "' + b"x" * 100_000 + b'"}', {"Content-Type": "application/json"}
    for content in (body, iter([body])):
        assert served.admin.post("/api/cameras", content=content, headers=headers).status_code == 413


@pytest.mark.parametrize(("has_token", "megabytes", "status"), [(False, 1, b"401"), (True, 300, b"413")])
def test_an_upload_is_refused_before_it_is_read(served, has_token, megabytes, status):
    token = f"Authorization: {served.admin.headers['Authorization']}\r\n" * has_token
    with socket.create_connection(("127.0.0.1", served.admin.base_url.port), PATIENCE_S) as connection:
        connection.sendall(
            f"POST /api/people HTTP/1.1\r\nHost: test\r\n{token}Content-Length: {megabytes << 20}\r\n"
            "Content-Type: multipart/form-data; boundary=x\r\n\r\n".encode()
        )
        assert connection.recv(100).split()[1] == status


@pytest.mark.parametrize(
    ("path", "status"), [("/", 200), ("/app.js", 200), ("/api/people", 401), ("/docs", 404)]
)
def test_every_answer_forbids_foreign_content_and_caching(served, path, status):
    response = served.client().get(path)
    assert response.status_code == status
    assert response.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    assert response.headers["Cache-Control"] == "no-store"


def test_it_is_alive_before_it_is_ready_and_an_open_stream_does_not_hold_up_its_end(tmp_path, caplog):
    with Gallery.open(tmp_path) as gallery, httpx.Client(trust_env=False, timeout=PATIENCE_S) as client:
        server = unstarted(gallery)
        client.headers["Authorization"] = f"Bearer {create_first_token(Actor(gallery))}"
        with serving_api(server, uploaded_faces, answering(server)) as address:
            client.base_url, paths = f"http://{address}", ("/healthz", "/readyz", "/api/server")
            assert [client.get(path).status_code for path in paths] == [200, 503, 503]
            with server:
                assert [client.get(path).status_code for path in paths] == [200, 200, 200]
                stream = client.send(client.build_request("GET", "/api/visits/live"), stream=True)
        assert stream.read() == b""
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_it_listens_on_loopback_unless_told_and_names_an_address_that_is_taken(served):
    assert ServerSettings().api.startswith("127.0.0.1:")
    taken = served.url.removeprefix("http://")
    with (
        pytest.raises(UsageError, match=f"cannot serve the API on {taken}"),
        serving_api(server := unstarted(served.gallery, api=taken), uploaded_faces, answering(server)),
    ):
        pass


def test_tls_serves_browsers_and_the_command_line(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=hall -days 1"
    )
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with serving(tmp_path / "data", tls_certificate=certificate, tls_key=key) as served:
        shown = ssl.get_server_certificate(("127.0.0.1", served.admin.base_url.port))
        assert shown == certificate.read_text()
        with local_api(served.gallery) as call:
            assert call("GET", "server")["role"] == "admin"
    with (
        pytest.raises(UsageError, match="not a certificate and its key"),
        serving(tmp_path / "data", tls_certificate=key, tls_key=certificate),
    ):
        pass


def test_the_servers_own_token_opens_its_health_alone_and_needs_no_database(served, monkeypatch):
    monkeypatch.setattr(authentication, "LONGEST_DELAY_S", 0)
    client = served.client(served.server.health_token)
    let_in = {route for route, status in statuses(client).items() if status != 401}
    assert let_in == PUBLIC | {("GET", "/api/health")}
    served.pair("cellar")
    served.server.cameras.refresh()
    monkeypatch.setattr(served.gallery.tokens, "verify", lambda _: pytest.fail("asked the database"))
    cellar = server_health(served.gallery.folder)["cameras"]["cellar"]
    assert cellar == {"connected": 0, "last_seen_timestamp_seconds": 0}


def test_an_idle_stream_asks_the_database_for_its_token_only_after_a_change(served, monkeypatch):
    monkeypatch.setattr(streams, "IDLE_S", 0.01)
    reader, checks, polls = served.reader(), [], []
    eventually(lambda: served.server.cameras.revision == served.gallery.revision())
    verify, revision = served.gallery.tokens.verify, served.gallery.revision
    monkeypatch.setattr(served.gallery.tokens, "verify", lambda secret: checks.append(1) or verify(secret))
    monkeypatch.setattr(served.gallery, "revision", lambda: polls.append(1) or revision())
    with reader.stream("GET", "/api/visits/live"):
        eventually(lambda: len(checks) >= 2 and len(polls) > 15)
        assert len(checks) == 2, "one for the request, and one as the stream began"
