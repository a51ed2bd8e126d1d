"""Fits the gate's two small networks: for a mask or a scarf, and for a head's size."""

from dataclasses import replace

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from transom_lab.simulator.dress_code import DressCode
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.person import Person
from transom_lab.simulator.physique import anyone, child
from transom_lab.training.views import dressed, random_view
from transom_protocol.arrays import Floats
from transom_protocol.pose import transformed
from transom_server.recognition.gate.admission import FURTHEST_MM, NEAREST_MM
from transom_server.recognition.gate.clusters import solid_points
from transom_server.recognition.gate.cover import cover_features
from transom_server.recognition.gate.face import Refusal
from transom_server.recognition.gate.first_fit import first_fit, sampled
from transom_server.recognition.gate.perceptron import Perceptron
from transom_server.recognition.gate.size import size_features

VIEWS = 3
HIDDEN = 48
SIZE_UNIT = 0.1


def cover_examples(model: HeadModel, rng: np.random.Generator) -> list[dict[str, Floats]]:
    """One person, bare-faced and covered."""
    bare = DressCode.draw(rng).on(Person.draw(model, rng, anyone(model, rng)).dress(rng), rng)
    examples = []
    for covered, figure in enumerate((bare, bare.masked(rng))):
        for _ in range(VIEWS - covered):
            crop = random_view(figure, rng)
            T_face_camera = first_fit(crop, points_mm := solid_points(crop), sampled(points_mm))
            if not isinstance(T_face_camera, Refusal) and NEAREST_MM <= crop.pose.nose_mm[2] <= FURTHEST_MM:
                features = cover_features(transformed(T_face_camera, points_mm))
                examples.append({"features": features, "covered": np.array(covered, np.float32)})
    return examples


def size_examples(model: HeadModel, rng: np.random.Generator) -> list[dict[str, Floats]]:
    """One person. Children and small grown faces are far commoner here than at a door."""
    physique = child(model, rng) if rng.random() < 0.25 else anyone(model, rng)
    if rng.random() < 0.1:
        physique = replace(physique, size=rng.uniform(0.72, 0.95))
    examples = []
    for _ in range(2):
        crop = random_view(dressed(Person.draw(model, rng, physique), rng), rng)
        features = size_features(solid_points(crop), np.linalg.inv(crop.pose.T_camera_face))
        examples.append({"features": features, "log_size": np.log(physique.size, dtype=np.float32)})
    return examples


def fit_cover(data: dict[str, Floats], seed: int) -> Perceptron:
    network = MLPClassifier((HIDDEN,), alpha=0.03, early_stopping=True, random_state=seed)
    return _weights(network.fit(data["features"], data["covered"]))


def fit_size(data: dict[str, Floats], seed: int) -> Perceptron:
    network = MLPRegressor(hidden_layer_sizes=(HIDDEN,), alpha=0.1, early_stopping=True, random_state=seed)
    return _weights(network.fit(data["features"], data["log_size"] / SIZE_UNIT), SIZE_UNIT)


def _weights(network: MLPClassifier | MLPRegressor, unit: float = 1) -> Perceptron:
    (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    return Perceptron(hidden, hidden_bias, unit * output[:, 0], unit * output_bias[0])
