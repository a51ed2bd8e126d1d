import re
import shlex
import subprocess
import sys
import tomllib

import pytest

from transom.host.settings import server_settings
from transom_protocol.keys import Address

dockerfile = pytest.importorskip("dockerfile")  # Docker's own parser.
yaml = pytest.importorskip("yaml")


@pytest.fixture(scope="module")
def stages(deploy):
    """Each stage's instructions, after those of the stage that it is built on."""
    stages = {}
    for instruction in dockerfile.parse_file(str(deploy / "containers/Dockerfile")):
        assert instruction.cmd.lower() in map(str.lower, dockerfile.all_cmds())
        if instruction.cmd == "FROM":
            base, _, name = instruction.value
            assert base in stages or base.startswith("python:3.")
            current = stages[name] = list(stages.get(base, ()))
        current.append(instruction)
    return stages


@pytest.fixture(scope="module")
def compose(deploy):
    return yaml.safe_load((deploy / "containers/compose.yaml").read_text())


def last(stage, keyword):
    return [instruction.value for instruction in stage if instruction.cmd == keyword][-1]


@pytest.mark.parametrize("target", ["agent", "server"])
def test_an_image_is_copied_from_its_build_and_runs_unprivileged(target, stages):
    (copy,) = (instruction for instruction in stages[target] if instruction.cmd == "COPY")
    assert copy.flags == (f"--from=build-{target}",)
    assert f"build-{target}" in stages
    assert int(*last(stages[target], "USER")) > 0


def test_the_builds_ask_for_groups_and_extras_that_exist_and_are_sent_every_file_they_need(stages, deploy):
    project = tomllib.loads((deploy.parent / "pyproject.toml").read_text())
    runs = " ".join(each.value[0] for stage in stages.values() for each in stage if each.cmd == "RUN")
    assert set(re.findall(r"--extra (\S+)", runs)) <= set(project["project"]["optional-dependencies"])
    assert set(re.findall(r"--only-group (\S+)", runs)) <= set(project["dependency-groups"])
    packages = [
        path.split("/")[0] for path in project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    ]
    files = [
        project["project"]["readme"],
        *project["project"]["license-files"],
        *last(stages["build"], "COPY")[:-1],
    ]
    sent = re.findall(r"^!(.*)", (deploy / "containers/Dockerfile.dockerignore").read_text(), re.M)
    assert set(sent) == {*packages, *files}


def test_names_stay_out_of_the_containers_log(stages):
    assert shlex.split(last(stages["server"], "CMD")[-1]) == ["exec", "transom", "serve", ">/dev/null"]


def test_the_health_check_passes_on_a_real_server_and_fails_on_its_console(stages, server):
    _, _, option, code = last(stages["server"], "HEALTHCHECK")
    address = f"http://{server_settings(server.data).metrics}/metrics"
    assert address in code
    checks = (
        [sys.executable, option, code.replace(address, url)] for url in (server.metrics_url, server.api_url)
    )
    assert [subprocess.run(check, capture_output=True).returncode for check in checks] == [0, 1]


def test_the_compose_file_meets_the_specification(deploy, compose, stages):
    pytest.importorskip("check_jsonschema")
    file = deploy / "containers/compose.yaml"
    schema = ("--builtin-schema", "vendor.compose-spec")
    subprocess.run([sys.executable, "-m", "check_jsonschema", *schema, file], check=True)
    for build in (service["build"] for service in compose["services"].values()):
        assert (file.parent / build["context"] / build["dockerfile"]).is_file()
        assert build["target"] in stages


def test_compose_publishes_the_servers_ports_and_only_the_cameras_beyond_loopback(
    compose, tmp_path, monkeypatch
):
    service = compose["services"]["server"]
    for name, value in service["environment"].items():
        monkeypatch.setenv(name, value)
    settings = server_settings(tmp_path)
    cameras, api, metrics = map(Address.parse, (settings.listen, settings.api, settings.metrics))
    assert {cameras.host, api.host, metrics.host} == {"0.0.0.0"}
    assert service["ports"] == [
        f"{cameras.port}:{cameras.port}",
        f"127.0.0.1:{api.port}:{api.port}",
        f"127.0.0.1:{metrics.port}:{metrics.port}",
    ]
