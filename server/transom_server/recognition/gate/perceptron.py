"""The gate's small networks: one hidden layer, one output."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from transom_protocol.arrays import Floats


class Perceptron(NamedTuple):
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def response(self, features: Floats) -> float:
        hidden = np.maximum(features.dot(self.hidden) + self.hidden_bias, 0)
        return float(hidden.dot(self.output)) + float(self.output_bias.item())


@cache
def perceptron(name: str) -> Perceptron:
    with (files(__package__) / f"{name}.npz").open("rb") as file:
        return Perceptron(**np.load(file))
