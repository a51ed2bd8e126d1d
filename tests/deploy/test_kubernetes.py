import json
import secrets

import httpx
import pytest

from transom.host.pairing import SERVER_KEY_FILE, server_keys
from transom.host.settings import server_settings
from transom_protocol.keys import Address

kubernetes_validate = pytest.importorskip("kubernetes_validate")
yaml = pytest.importorskip("yaml")

KUBERNETES = "1.33"
FROM_THE_CLUSTER = {
    "TRANSOM_SERVER_WORKERS": "2",
    "TRANSOM_SERVER_DATABASE_URL": "postgresql://u@127.0.0.1/d",
}


@pytest.fixture(scope="module")
def manifests(deploy):
    folder = deploy / "kubernetes"
    names = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    assert {*names, "kustomization.yaml"} == {file.name for file in folder.glob("*.yaml")}
    return [manifest for name in names for manifest in yaml.safe_load_all((folder / name).read_text())]


@pytest.fixture(scope="module")
def pod(manifests):
    return next(each["spec"]["template"] for each in manifests if each["kind"] == "StatefulSet")


@pytest.fixture(scope="module")
def container(pod):
    (container,) = pod["spec"]["containers"]
    return container


def test_every_manifest_meets_its_schema(manifests):
    for manifest in manifests:
        assert kubernetes_validate.validate(manifest, KUBERNETES, strict=True) == KUBERNETES


def test_each_service_selects_the_servers_and_one_of_their_ports(manifests, pod, container):
    services = [each["spec"] for each in manifests if each["kind"] == "Service"]
    assert all(service["selector"] == pod["metadata"]["labels"] for service in services)
    targets = [port["targetPort"] for service in services for port in service["ports"]]
    assert targets == [port["name"] for port in container["ports"]]


def test_a_pods_settings_are_accepted_and_open_its_ports(deploy, container, tmp_path, monkeypatch):
    def in_pod(path):
        return path.replace("/etc/", f"{tmp_path}/etc/")

    text = in_pod((deploy / "kubernetes/server.toml").read_text())
    contents = {"settings": {"server.toml": text}, "tls": {"tls.crt": "", "tls.key": ""}}
    for mount in container["volumeMounts"]:
        for name, content in contents.get(mount["name"], {}).items():
            folder = tmp_path / mount["mountPath"].lstrip("/")
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content)
    for variable in container["env"]:
        monkeypatch.setenv(
            variable["name"], in_pod(variable.get("value") or FROM_THE_CLUSTER[variable["name"]])
        )

    settings = server_settings(tmp_path)
    listening = {"cameras": settings.listen, "api": settings.api, "metrics": settings.metrics}
    ports = {port["name"]: Address("0.0.0.0", port["containerPort"]) for port in container["ports"]}
    assert {name: Address.parse(address) for name, address in listening.items()} == ports
    assert settings.database_url
    assert settings.tls_certificate


@pytest.mark.parametrize("probe", ["startupProbe", "livenessProbe", "readinessProbe"])
def test_a_real_server_answers_each_probe_without_a_token(probe, container, server):
    request = container[probe]["httpGet"]
    assert (request["port"], request["scheme"]) == ("api", "HTTPS")
    assert httpx.get(server.api_url + request["path"], trust_env=False, timeout=60).status_code == 200


def test_the_shared_key_is_mounted_in_the_data_folder_and_can_be_made_as_documented(container, tmp_path):
    assert f"/data/{SERVER_KEY_FILE}" in [mount["mountPath"] for mount in container["volumeMounts"]]
    secret = secrets.token_hex(32)
    (tmp_path / SERVER_KEY_FILE).write_text(json.dumps({"version": 1, "secret": secret}))
    keys = server_keys(tmp_path)
    assert (keys.secret.hex(), len(keys.public)) == (secret, 32)
