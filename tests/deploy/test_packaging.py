"""The built wheel, installed away from the checkout: in full, and as an appliance."""

import ast
import json
import os
import re
import shlex
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import typer
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from transom.cli.app import AGENT_COMMANDS, app
from transom.testing import RECORDINGS
from transom_agent.sources.sensors.sensor import BUILT_IN
from transom_server.operations.actor import Actor
from transom_server.operations.cameras import pair_camera
from transom_server.storage.gallery import Gallery

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = [ROOT / path for path in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]

MOST_DISK_BYTES, MOST_RESIDENT_BYTES = 300e6, 150e6
# A child's peak starts from its parent's size, so the parent must be far smaller than pytest.
REPORT_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"""


def run(*command, cwd=ROOT, code=0):
    environment = {
        name: text for name, text in os.environ.items() if not name.startswith(("TRANSOM_", "PYTHON"))
    }
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == code, done.stderr
    return done


def names(requirements):
    return {canonicalize_name(Requirement(text).name) for text in requirements}


@pytest.fixture(scope="module")
def uv(program):
    return program("uv")


@pytest.fixture(scope="module")
def dist(uv, tmp_path_factory):
    """The wheel is built from the sdist, so it holds nothing that the sdist lacks."""
    folder = tmp_path_factory.mktemp("dist")
    run(uv, "build", "--out-dir", folder)
    return folder


@pytest.fixture(scope="module")
def install(uv, dist, tmp_path_factory):
    """Gives the `transom` of a new environment, with the locked versions of what is asked for."""

    def install(*what, options=()):
        venv = tmp_path_factory.mktemp("venv")
        run(uv, "venv", "--python", sys.executable, venv)
        locked = run(
            uv, "export", "--frozen", "--no-default-groups", "--no-emit-project", "--no-hashes"
        ).stdout
        (venv / "locked.txt").write_text(locked)
        pip_install = (uv, "pip", "install", "--python", venv, "--constraints", venv / "locked.txt", *options)
        run(*pip_install, *what)
        run(*pip_install, "--no-deps", *dist.glob("*.whl"))
        return venv / "bin/transom"

    return install


@pytest.fixture(scope="module")
def appliance(install):
    return install("--group", "agent", options=["--compile-bytecode"])  # As pip does.


def test_the_agent_group_repeats_dependencies_word_for_word():
    assert set(PYPROJECT["dependency-groups"]["agent"]) < set(PYPROJECT["project"]["dependencies"])


def test_the_dependencies_are_what_the_code_imports():
    imported = set()
    for file in (file for package in PACKAGES for file in package.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                imported |= {module.partition(".")[0] for module in modules}
    # `compression` is in Python 3.14, and `transom.testing` is a plugin for whoever has pytest.
    imported -= {*sys.stdlib_module_names, *(package.name for package in PACKAGES), "compression", "pytest"}
    not_installed = {
        "dlib": "dlib-bin",
        "osdp": "libosdp",
        "pyorbbecsdk": "pyorbbecsdk2",
        "serial": "pyserial",
    }
    providers = {module: [name] for module, name in not_installed.items()} | packages_distributions()
    used = names(name for module in imported for name in providers.get(module, [module]))
    required = names(PYPROJECT["project"]["dependencies"])
    optional = names(
        text for extra in PYPROJECT["project"]["optional-dependencies"].values() for text in extra
    )
    optional |= {"dlib-bin", "playwright", "lgpio"}  # `transom bench` and gpiozero use these if present.
    assert used - optional == required - {"python-multipart", "tzdata"}  # FastAPI and zoneinfo import those.


def test_the_wheel_holds_every_file_of_the_packages_and_the_sdist_what_deploys_them(dist):
    with zipfile.ZipFile(*dist.glob("*.whl")) as wheel, tarfile.open(*dist.glob("*.tar.gz")) as sdist:
        shipped, source = set(wheel.namelist()), {name.partition("/")[2] for name in sdist.getnames()}
    files = ((package, file) for package in PACKAGES for file in package.rglob("*") if file.is_file())
    wanted = {
        str(file.relative_to(package.parent)) for package, file in files if "__pycache__" not in file.parts
    }
    assert {".onnx", ".mcap", ".html", ".npy"} <= {Path(name).suffix for name in wanted}
    assert wanted - shipped == set()
    assert {"uv.lock", "deploy/systemd/transom-agent.service"} <= source


def test_the_demo_runs_from_a_plain_install_in_another_folder(install, dist, tmp_path):
    transom = install(*dist.glob("*.whl"))
    (site_packages,) = transom.parents[1].glob("lib/*/site-packages")
    # These save half a minute. CI compiles them in an install without extras, and numba checks their sources.
    for kernels in (ROOT / "server").rglob("*.nb[ic]"):
        (copy := site_packages / kernels.relative_to(ROOT / "server")).parent.mkdir(exist_ok=True)
        copy.write_bytes(kernels.read_bytes())
    rows = run(transom, "demo", cwd=tmp_path).stdout.splitlines()
    assert ["front", "door", "recognized", "sim-a"] in [row.split()[:4] for row in rows]


def test_an_appliance_is_small_on_disk(appliance):
    venv = appliance.parents[1]
    assert not list(venv.glob("lib/*/site-packages/scipy"))
    disk_bytes = int(run("du", "--summarize", "--block-size=1", venv).stdout.split()[0])
    print(f"{disk_bytes / 1e6:.0f} MB on disk")
    assert disk_bytes < MOST_DISK_BYTES


def test_an_appliance_pairs_records_and_streams_to_a_name_in_little_memory(appliance, server, tmp_path):
    def transom(*arguments):
        return run(appliance, *arguments, "--data", "camera", cwd=tmp_path).stdout

    key = transom("pair", str(server.contact)).split()[-1]
    with Gallery.open(server.data) as gallery:
        pair_camera(Actor(gallery), "appliance", key)
    run(appliance, "record", RECORDINGS / "front.mcap", "walk.mcap", cwd=tmp_path)
    assert "agent-only" in transom("doctor", "walk.mcap")
    assert "sim-a" in [
        json.loads(line)["person"] for line in transom("replay", "walk.mcap", "--lossless").splitlines()
    ]

    agent = (appliance, "agent", "walk.mcap", "--data", "camera")
    resident_bytes = int(run(sys.executable, "-c", REPORT_PEAK, *agent, cwd=tmp_path).stdout)
    print(f"{resident_bytes / 1e6:.0f} MB resident")
    assert resident_bytes < MOST_RESIDENT_BYTES
    server.wait_for(lambda: sum(event["camera"] == "appliance" for event in server.results) > 2)


def test_an_appliance_has_help_and_says_in_one_line_what_it_lacks(appliance, tmp_path):
    commands = set(typer.main.get_command(app).commands)
    assert commands > set(AGENT_COMMANDS)
    assert commands <= set(run(appliance, "--help", cwd=tmp_path).stdout.split())
    for command in ("serve", "demo", "cameras"):
        (line,) = run(appliance, command, cwd=tmp_path, code=2).stderr.splitlines()
        assert line.startswith("error: this is an agent-only install")


def test_an_appliance_reads_frames_in_python_and_says_what_it_lacks(appliance, tmp_path):
    code = "import sys, transom; print(next(transom.read_frames(sys.argv[1])).depth_mm.shape); transom.detect"
    ran = run(appliance.with_name("python"), "-c", code, RECORDINGS / "front.mcap", cwd=tmp_path, code=1)
    assert ran.stdout == "(480, 640)\n"
    assert "ImportError: transom.detect needs the full install" in ran.stderr


GUIDE = (ROOT / "docs/appliance.md").read_text()
APPLIANCES = [
    (sensor, python, int(glibc))
    for sensors, python, glibc in re.findall(r"(?m)^\| (`.*`) \| .* \| (3\.\d+) \| 2\.(\d+) \|$", GUIDE)
    for sensor in re.findall(r"\w+", sensors)
]


def test_the_guide_installs_each_sensors_extra_on_some_system():
    assert {sensor for sensor, _, _ in APPLIANCES} == set(BUILT_IN)
    for sensor in BUILT_IN:
        (driver,) = names(PYPROJECT["project"]["optional-dependencies"][sensor])
        assert re.search(rf"# For {sensor}\n[^`]*pip install (--no-deps )?{driver}\n", GUIDE)


@pytest.mark.parametrize(("sensor", "python", "glibc"), APPLIANCES)
def test_each_sensor_installs_on_the_guides_arm_systems_at_locked_versions(
    sensor, python, glibc, uv, tmp_path
):
    locked = tmp_path / "locked.txt"
    locked.write_text(
        run(uv, "export", "--frozen", "--no-emit-project", "--no-hashes", "--extra", sensor).stdout
    )
    (driver,) = PYPROJECT["project"]["optional-dependencies"][sensor]
    platform = f"aarch64-manylinux_2_{min(glibc, 40)}"  # The newest that uv knows.
    target = ("--python-platform", platform, "--python-version", python, "--target", tmp_path / "site")
    pip_install = (uv, "pip", "install", "--python", sys.executable, "--constraints", locked, *target)
    wheels = ("--only-binary", ":all:", "--no-binary", "freenect")  # The guide builds that one.
    run(*pip_install, *wheels, "--dry-run", "--group", "agent", driver)
    if sensor != "kinect":  # A wheel's tag can promise an older glibc than its libraries need.
        run(*pip_install, *wheels, "--no-deps", driver)
        libraries = (file.read_bytes() for file in (tmp_path / "site").rglob("*.so"))
        assert (
            max(int(minor) for code in libraries for minor in re.findall(rb"GLIBC_2\.(\d+)", code)) <= glibc
        )


@pytest.mark.parametrize(("python", "glibc"), sorted({system[1:] for system in APPLIANCES}))
def test_the_doors_libraries_install_as_the_guide_says_on_its_arm_systems(python, glibc, uv, tmp_path):
    (wanted,) = map(shlex.split, re.findall(r"PYPI=1 \S+ install (.*)", GUIDE))
    assert names(wanted) == {"lgpio", *names(PYPROJECT["project"]["optional-dependencies"]["door"])}
    platform = f"aarch64-manylinux_2_{min(glibc, 40)}"
    target = ("--python-platform", platform, "--python-version", python, "--target", tmp_path)
    built = ("--no-binary", "lgpio") if python == "3.13" else ()  # It has no wheel there.
    pip_install = (uv, "pip", "install", "--python", sys.executable, "--dry-run", "--only-binary", ":all:")
    assert "lgpio==0.2." in run(*pip_install, *target, *built, *wanted).stderr
    assert re.search(r"apt install .*python3-dev swig\n", GUIDE)
