"""Makes a network's convolutions run in 8 bits, which is faster.

The file keeps its weights unrounded. onnxruntime rounds them as it loads.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from transom_protocol.arrays import Floats
from transom_protocol.inference import OnnxModel

EXAMPLES = 200
"""Enough to show the range of each layer."""
ROUNDED = ".rounded"
"""Ends the name of each tensor that has been through 8 bits."""
LARGEST_WEIGHT = 63
"""With a full 8 bits, the sum of two products can overflow on processors that have only AVX2."""
CLIPPED_SHARE = 1e-5
"""Of a layer's values, at each end of its range."""


def quantise(path: Path, samples: Sequence[Floats]) -> None:
    """All convolutions but those that touch the input or the output, which are too fine.

    `samples` set the range of each layer.
    """
    model = onnx.load(path)
    graph = model.graph
    convolutions = [node for node in graph.node if node.op_type == "Conv"][1:]
    convolutions = [node for node in convolutions if node.output[0] != graph.output[0].name]
    rectified = {node.input[0]: node.output[0] for node in graph.node if node.op_type == "Relu"}
    layers = {node.input[0] for node in convolutions}
    layers |= {rectified.get(node.output[0], node.output[0]) for node in convolutions}
    values = {name: _values(model, name, samples) for name in sorted(layers)}
    stored = {weights.name: weights for weights in graph.initializer}

    for layer, kernel_name, bias_name in [tuple(node.input) for node in convolutions]:
        kernel = numpy_helper.to_array(stored[f"{kernel_name}.half"]).astype(np.float32)
        steps = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True) / LARGEST_WEIGHT
        _round(graph, kernel_name, steps.ravel(), np.zeros(len(steps), np.int8))
        # The bias makes up for what the rounded weights lose on average (Nagel et al., 2019).
        lost = (kernel - np.rint(kernel / steps) * steps).sum(axis=(2, 3)) @ values[layer].mean(
            axis=(0, 2, 3)
        )
        bias = stored[bias_name]
        bias.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(bias) + lost, bias_name))
    for name, seen in values.items():
        low, high = np.quantile(seen, (CLIPPED_SHARE, 1 - CLIPPED_SHARE))
        step = (high - min(low, 0)) / 255
        _round(graph, name, np.array(step, np.float32), np.array(round(-min(low, 0) / step), np.uint8))
    onnx.save(model, path)


def _values(model: onnx.ModelProto, name: str, samples: Sequence[Floats]) -> Floats:
    tapped = onnx.ModelProto()
    tapped.CopyFrom(model)
    tapped.graph.output[0].CopyFrom(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    return np.stack([*map(OnnxModel(tapped.SerializeToString()), samples)])


def _round(graph: onnx.GraphProto, name: str, step: Floats, zero: NDArray[np.integer]) -> None:
    """Whatever reads this tensor now reads it rounded. onnxruntime fuses that into the convolutions."""
    for node in graph.node:
        node.input[:] = [name + ROUNDED if each == name else each for each in node.input]
    scale, in_bytes = [f"{name}.step", f"{name}.zero"], f"{name}.bytes"
    graph.initializer.extend(map(numpy_helper.from_array, (step, zero), scale))
    after = 1 + next(at for at, node in enumerate(graph.node) if name in node.output)
    graph.node.insert(
        after, helper.make_node("DequantizeLinear", [in_bytes, *scale], [name + ROUNDED], axis=0)
    )
    graph.node.insert(after, helper.make_node("QuantizeLinear", [name, *scale], [in_bytes], axis=0))
