"""Davis King's face ResNet for dlib, converted from his own file to run through onnxruntime.

The layers are those of `anet_type` in dlib's `dnn_face_recognition_ex.cpp`.
"""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from transom_protocol.arrays import ColourImage, Floats
from transom_protocol.inference import OnnxModel
from transom_server.recognition.pictures.chip import SIDE_PX

MEAN_RGB = np.array([122.782, 117.001, 104.298], np.float32)
STAGES = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))
"""Filters and residual blocks. The first block of every stage but the first halves the picture."""
EMBEDDING = 128
OPSET, IR_VERSION = 17, 8


def embedder(dlib_file: bytes) -> Callable[[ColourImage], Floats]:
    model = OnnxModel(_converted(dlib_file))
    return lambda chip: model(((chip - MEAN_RGB) / 256).transpose(2, 0, 1))


class _Parameters:
    """Reads dlib's serialisation from the input layer on. Each layer has a tag, and later its tensor."""

    def __init__(self, dlib_file: bytes) -> None:
        self._file, self._at = dlib_file, 0

    def of_next(self, tag: bytes, integers_before: int = 0) -> Floats:
        self._at = self._file.index(tag, self._at) + len(tag)
        *_, _version, samples, k, rows, columns = (self._integer() for _ in range(integers_before + 5))
        values = np.frombuffer(self._file, "<f4", prod((samples, k, rows, columns)), self._at)
        self._at += values.nbytes
        return values

    def _integer(self) -> int:
        """A byte for the length, then the bytes, lowest first."""
        start = self._at + 1
        self._at = start + self._file[self._at]
        return int.from_bytes(self._file[start : self._at], "little")


class _Graph:
    """Each method adds a layer, and returns the name of its output."""

    def __init__(self, parameters: _Parameters) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._parameters = parameters

    def node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        output = f"layer{len(self.nodes)}"
        names = [one if isinstance(one, str) else f"{output}.{at}" for at, one in enumerate(inputs)]
        self.constants += [
            numpy_helper.from_array(one, name)
            for one, name in zip(inputs, names, strict=True)
            if not isinstance(one, str)
        ]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def convolution(self, source: str, filters: int, side: int, stride: int) -> str:
        """With the affine layer after it folded in. dlib pads only where the stride is 1."""
        weights, bias = np.split(self._parameters.of_next(b"con_4"), [-filters])
        gain, shift = self._parameters.of_next(b"affine_").reshape(2, filters)
        weights = weights.reshape(filters, -1, side, side) * gain[:, None, None, None]
        pads = [side // 2 if stride == 1 else 0] * 4
        return self.node("Conv", source, weights, bias * gain + shift, strides=[stride] * 2, pads=pads)

    def branch(self, source: str, filters: int, stride: int) -> str:
        return self.convolution(
            self.node("Relu", self.convolution(source, filters, 3, stride)), filters, 3, 1
        )

    def padded(self, source: str, channels: int = 0, side: int = 0) -> str:
        """dlib adds tensors of unequal sizes as if the smaller went on with zeros."""
        ends = np.array([0, 0, 0, 0, 0, channels, side, side], np.int64)
        return self.node("Pad", source, ends) if ends.any() else source


def _converted(dlib_file: bytes) -> bytes:
    graph = _Graph(parameters := _Parameters(dlib_file))
    channels, side = STAGES[0][0], ((SIDE_PX - 7) // 2 + 1 - 3) // 2 + 1
    layer = graph.node("Relu", graph.convolution("input", channels, 7, 2))
    layer = graph.node("MaxPool", layer, kernel_shape=[3, 3], strides=[2, 2])
    for stage, (filters, blocks) in enumerate(STAGES):
        for block in range(blocks):
            if stage and not block:
                branch = graph.padded(graph.branch(layer, filters, 2), side=1 - side % 2)
                halved = graph.node("AveragePool", layer, kernel_shape=[2, 2], strides=[2, 2])
                layer, channels, side = graph.padded(halved, filters - channels), filters, side // 2
            else:
                branch = graph.branch(layer, filters, 1)
            layer = graph.node("Relu", graph.node("Add", branch, layer))
    layer = graph.node("Flatten", graph.node("GlobalAveragePool", layer))
    layer = graph.node("MatMul", layer, parameters.of_next(b"fc_2", 2).reshape(channels, EMBEDDING))

    source = helper.make_tensor_value_info("input", TensorProto.FLOAT, (1, 3, SIDE_PX, SIDE_PX))
    result = helper.make_tensor_value_info(layer, TensorProto.FLOAT, (1, EMBEDDING))
    whole = helper.make_graph(graph.nodes, "face", [source], [result], graph.constants)
    model = helper.make_model(whole, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
    converted: bytes = model.SerializeToString()
    return converted
