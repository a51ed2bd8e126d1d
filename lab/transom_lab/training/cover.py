"""Fits the gate's test for a mask or a scarf."""

import numpy as np
from sklearn.neural_network import MLPClassifier

from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.person import Person
from transom_lab.simulator.physique import anyone
from transom_lab.training.shape_data import random_view
from transom_protocol.arrays import Floats
from transom_protocol.pose import transformed
from transom_server.gate.admission import first_fit
from transom_server.gate.clusters import solid_points
from transom_server.gate.cover import CoverModel, cover_features

VIEWS = 3
HIDDEN = 48


def cover_examples(model: HeadModel, rng: np.random.Generator) -> list[dict[str, Floats]]:
    """One person, bare-faced and covered."""
    bare = Person.draw(model, rng, anyone(model, rng)).dress(rng)
    examples = []
    for covered, figure in enumerate((bare, bare.masked(rng))):
        for _ in range(VIEWS - covered):
            crop = random_view(figure, rng)
            points_mm = solid_points(crop)
            if isinstance(T_face_camera := first_fit(crop, points_mm), np.ndarray):
                features = cover_features(transformed(T_face_camera, points_mm))
                examples.append({"features": features, "covered": np.array(covered, np.float32)})
    return examples


def fit_cover(data: dict[str, Floats], seed: int) -> CoverModel:
    network = MLPClassifier((HIDDEN,), alpha=0.03, early_stopping=True, random_state=seed)
    network.fit(data["features"], data["covered"])
    (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    return CoverModel(hidden, hidden_bias, output[:, 0], output_bias[0])
