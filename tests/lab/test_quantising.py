import numpy as np

from tests.recorded import detector, walk_frames
from transom_agent.finder.features import features, window_around
from transom_agent.finder.network import WEIGHTS
from transom_lab.training.quantising import quantise
from transom_protocol.inference import OnnxModel


def test_a_network_in_8_bits_gives_nearly_the_same_answers(tmp_path):
    frames = walk_frames("sim-a")[-8:]
    *samples, unseen = (features(f, window_around(f, detector().faces(f)[0].nose_mm, 64)) for f in frames)
    (file := tmp_path / "network.onnx").write_bytes(WEIGHTS.read_bytes())
    quantise(file, samples)
    exact, rounded = (OnnxModel(weights.read_bytes())(unseen) for weights in (WEIGHTS, file))
    assert 0 < np.linalg.norm(rounded - exact) < 0.05 * np.linalg.norm(exact)
