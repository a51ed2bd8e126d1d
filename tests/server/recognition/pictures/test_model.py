"""The learned model: its file, its conversion, and where a data folder finds it."""

import bz2
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

import transom
from tests.pictures import frontal, installed_model
from transom.demo.recordings import RECORDINGS
from transom.processes import Process
from transom_lab.demo_recordings import ENROLLED
from transom_protocol.errors import InputError, UsageError
from transom_server.recognition.pictures.chip import frontal_chip
from transom_server.recognition.pictures.network import load_network
from transom_server.recognition.pictures.registration import registered_picture
from transom_server.recognition.pictures.weights import (
    FILE,
    SIZE,
    VARIABLE,
    download,
    model_folder,
    read_weights,
)


@pytest.fixture(autouse=True)
def no_variable(monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)


@pytest.fixture
def offered(tmp_path):
    """Puts bytes on a web server on loopback, and gives their address."""
    (root := tmp_path / "www").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def offer(content):
            if content is not None:
                (root / "model.bz2").write_bytes(content)
            return f"http://127.0.0.1:{server.server_port}/model.bz2"

        yield offer
        server.shutdown()


def test_embeddings_are_dlib_s_from_any_thread():
    dlib = pytest.importorskip("dlib")
    chips = [frontal_chip(face, registered_picture(face)) for _, face in map(frontal, ENROLLED)]
    chips.append(np.random.default_rng(0).integers(0, 256, chips[0].shape, np.uint8))
    peer = dlib.face_recognition_model_v1(str(installed_model() / FILE))
    wanted = [list(peer.compute_face_descriptor(chip)) for chip in chips]
    with ThreadPoolExecutor(4) as threads:
        embeddings = list(threads.map(load_network(installed_model()).embed, chips * 5))
    np.testing.assert_allclose(embeddings, wanted * 5, atol=1e-5)


def test_one_command_gets_the_model_and_the_folder_then_uses_it(offered, tmp_path):
    weights, data = read_weights(installed_model()), tmp_path / "data"
    with transom.open(data) as site:
        for name in ("sim-a", "sim-b", "sim-c"):  # Pictures are judged against the other looks.
            site.enroll(name, frontal(name)[0], consent="form 7")
    for url, said in ((offered(bz2.compress(weights, 1)), "Saved"), (offered(None) + ".gone", "already")):
        assert said in Process("model", "get", "--url", url, "--data", data).finish().output[0]
    assert [file.read_bytes() for file in (data / "models").iterdir()] == [weights]

    def score():
        with transom.open(data) as site:
            return site.identify(RECORDINGS / "enrol/sim-a.mcap").candidates[0][1]

    with_model = score()
    (data / "models" / FILE).unlink()
    assert with_model > score()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "answers 404"),
        (b"<html>Sign in to the Wi-Fi</html>", "not a bzip2 file"),
        (bz2.compress(b"another model"), "checksum"),
        (bz2.compress(b"another model")[:30], "checksum"),
        (bz2.compress(bytes(SIZE + 9)), "checksum"),
    ],
    ids=["missing", "a page", "another file", "cut short", "too large"],
)
def test_a_bad_download_says_why_and_replaces_nothing(content, complaint, offered, tmp_path):
    (folder := tmp_path / "models").mkdir()
    (folder / FILE).write_bytes(b"what was there")
    with pytest.raises(InputError, match=complaint):
        download(offered(content), folder, lambda _: None)
    assert [file.read_bytes() for file in folder.iterdir()] == [b"what was there"]


@pytest.mark.parametrize(("content", "complaint"), [(None, "No such file"), (b"BZh91AY", "damaged")])
def test_a_missing_or_damaged_model_is_a_usage_error(content, complaint, tmp_path):
    if content:
        (tmp_path / FILE).write_bytes(content)
    (tmp_path / "server.toml").write_text('colour_model = "."')
    with transom.open(tmp_path) as site, pytest.raises(UsageError, match=f"{FILE}.*{complaint}.*model get"):
        site.identify([])


def test_the_variable_outranks_the_setting_and_that_the_data_folder(tmp_path, monkeypatch):
    assert model_folder(tmp_path) is None
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / FILE).touch()
    assert model_folder(tmp_path) == tmp_path / "models"
    assert model_folder(tmp_path, tmp_path / "set") == tmp_path / "set"
    monkeypatch.setenv(VARIABLE, str(tmp_path / "named"))
    assert model_folder(tmp_path, tmp_path / "set") == model_folder() == tmp_path / "named"
