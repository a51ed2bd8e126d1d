"""A face network from the model folder: any ONNX file of the ArcFace convention, or else dlib's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np
import onnx

from transom_protocol.arrays import ColourImage, Floats
from transom_protocol.errors import UsageError
from transom_protocol.inference import OnnxModel
from transom_server.recognition.pictures import chip, dlib_network
from transom_server.recognition.pictures.weights import FILE, network_file, read_weights

ARCFACE_SIDE_PX, ARCFACE_NOSE_PX, ARCFACE_SCALE = 112, (56.0, 71.7), 0.665
"""These put the chip's eyes, nose and mouth on InsightFace's five points."""
LARGEST_BYTES = 512 << 20
LENGTHS = range(32, 4097)
LEAST_DIFFERENCE = 1e-3
"""Between two trial pictures' embeddings. With less, rounding errors could pass for a likeness."""


@dataclass(frozen=True)
class FaceNetwork:
    """Safe to share between threads."""

    file: Path
    digest: str
    embed: Callable[[ColourImage], Floats]
    """Takes the frontal chip."""

    @property
    def is_dlibs(self) -> bool:
        return self.file.name == FILE


def load_network(folder: Path) -> FaceNetwork:
    if (file := network_file(folder)).name == FILE:
        weights = read_weights(folder)
        embed = dlib_network.embedder(weights)
        return FaceNetwork(file, sha256(weights).hexdigest(), embed)
    try:
        if file.stat().st_size > LARGEST_BYTES:
            raise ValueError(f"it is larger than {LARGEST_BYTES >> 20} MB")
        weights = file.read_bytes()
        embed = _arcface_embedder(weights)
        ramp = np.linspace(0, 255, chip.SIDE_PX**2 * 3).reshape(chip.SIDE_PX, -1, 3).astype(np.uint8)
        one, other = embed(ramp), embed(255 - ramp)
        if len(one) not in LENGTHS or not np.isfinite([one, other]).all():
            raise ValueError(f"it gives {len(one)} values, which are no embedding")
        if np.linalg.norm(one - other) < LEAST_DIFFERENCE:
            raise ValueError("it gives the same for any picture")
    except Exception as error:  # Those of protobuf and onnxruntime have no narrower class in common.
        wanted = "an ONNX network that takes one 112 × 112 picture and gives an embedding"
        raise UsageError(f"{file}: is not {wanted}: {error}") from error
    return FaceNetwork(file, sha256(weights).hexdigest(), embed)


def _arcface_embedder(weights: bytes) -> Callable[[ColourImage], Floats]:
    graph, model = onnx.load_from_string(weights).graph, OnnxModel(weights)
    # Networks that come from MXNet, as OpenCV's SFace does, centre and scale the picture themselves.
    opening = [node.op_type for node in graph.node if node.op_type not in {"Constant", "Identity"}][:3]
    return partial(_embedded, model, is_raw="Sub" in opening and "Conv" not in opening[:2])


def _embedded(model: OnnxModel, frontal: ColourImage, *, is_raw: bool) -> Floats:
    shift = np.subtract(ARCFACE_NOSE_PX, np.multiply(ARCFACE_SCALE, chip.NOSE_PX))
    warp, size = np.column_stack([ARCFACE_SCALE * np.eye(2), shift]), (ARCFACE_SIDE_PX,) * 2
    pixels = cv2.warpAffine(frontal, warp, size, borderValue=(chip.GREY,) * 3).astype(np.float32)
    pixels = pixels if is_raw else pixels / np.float32(127.5) - 1
    embedding = model(pixels if model.input_shape[-1] == 3 else pixels.transpose(2, 0, 1)).ravel()
    return np.asarray(embedding / (np.linalg.norm(embedding) + 1e-12), np.float32)
