import numpy as np
import onnx

from tests.recorded import detector, walk_frames
from transom_agent.finder.features import features, window_around
from transom_agent.finder.network import WEIGHTS
from transom_lab.training.quantising import ROUNDED, quantise
from transom_protocol.inference import OnnxModel


def unrounded_finder() -> bytes:
    model = onnx.load_from_string(WEIGHTS.read_bytes())
    graph = model.graph
    for node in graph.node:
        node.input[:] = [name.removesuffix(ROUNDED) for name in node.input]
    for node in [node for node in graph.node if node.op_type.endswith("uantizeLinear")]:
        graph.node.remove(node)
    for scale in [each for each in graph.initializer if each.name.endswith((".step", ".zero"))]:
        graph.initializer.remove(scale)
    return model.SerializeToString()


def test_a_network_in_8_bits_gives_nearly_the_same_answers(tmp_path):
    frames = walk_frames("sim-a")[-8:]
    *samples, unseen = (features(f, window_around(f, detector().faces(f)[0].nose_mm, 64)) for f in frames)
    (file := tmp_path / "network.onnx").write_bytes(unrounded_finder())
    quantise(file, samples)
    exact, rounded = (OnnxModel(weights)(unseen) for weights in (unrounded_finder(), file.read_bytes()))
    assert 0 < np.linalg.norm(rounded - exact) < 0.05 * np.linalg.norm(exact)
