"""Trains the shape expert's network. Needs the `train` extra.

A simulated face is a known vector of identity weights. The network predicts the part of it that a camera can
see, and its own error. That is a contrastive loss against every other possible person at once, and it leaves
each frame with a likelihood rather than a bare embedding.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from transom_lab.training.chart_variation import varied
from transom_lab.training.fitting import DEVICE, Schedule, export, fit, in_half_precision
from transom_lab.training.quantising import EXAMPLES, quantise
from transom_lab.training.shape_data import STEPS
from transom_lab.training.shape_network import TRAITS, ShapeNetwork
from transom_protocol.arrays import Floats
from transom_server.recognition.gate.chart import CELLS, folded

BATCH = 512


def train_shape(
    data: dict[str, Floats], epochs: int, seed: int, checkpoint: Path, path: Path, recipe: str
) -> None:
    """The traits are learned too: each has its own precision, which works best if hair spoils only a few."""
    torch.manual_seed(seed)
    data = data | {"identity": _whitened(data["identity"])}
    charts, enlargement, identity, start, steps = (
        torch.from_numpy(array).to(DEVICE)
        for array in (data["charts"], data["enlargement"], data["identity"], visible_traits(data), STEPS)
    )
    network, turn = ShapeNetwork(), nn.ParameterList([torch.zeros(start.numel())])

    def inputs(chosen: Tensor) -> Tensor:
        height, root, facing = (charts[chosen] * steps).unbind(1)
        return torch.stack([height, root**2, facing, enlargement[chosen, None, None].expand_as(root)], 1)

    def loss_of(chosen: Tensor) -> Tensor:
        seen = varied(inputs(chosen)) if network.training else inputs(chosen)
        directions = start + turn[0].view_as(start) / 2
        factor = torch.linalg.cholesky_ex(directions.T @ directions).L
        orthonormal = torch.linalg.solve_triangular(factor, directions.T, upper=False)
        return _surprise(in_half_precision(network, seen), identity[chosen].float() @ orthonormal.T)

    schedule = Schedule(epochs, BATCH, rate=3e-3, decay=0.2)
    fit(nn.ModuleList([network, turn]), loss_of, len(charts), schedule, checkpoint)
    export(network, torch.zeros(1, 4, CELLS, CELLS), {0: "faces"}, path, recipe)
    quantise(path, [*inputs(torch.arange(EXAMPLES)).cpu().numpy()])


def _whitened(identity: Floats) -> Floats:
    """So that every direction is standard normal over the people, as the pair model takes traits to be."""
    centred = identity - identity.mean(axis=0, dtype=np.float64).astype(np.float32)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    return np.asarray(centred @ (directions / np.sqrt(variances) @ directions.T), np.float16)


def _surprise(output: Tensor, traits: Tensor) -> Tensor:
    """Of the true traits, relative to knowing nothing: minus the information in a frame, in nats."""
    expected, log_precision = output.unbind(1)
    precision = 1 + log_precision.exp()
    return (precision * (expected - traits) ** 2 - precision.log() - traits**2).sum(1).mean() / 2


def visible_traits(data: dict[str, Floats], examples: int = 100_000) -> Floats:
    """The orthonormal directions of identity that ridge regression recovers best from a chart, best first.

    Charts are folded left onto right, so traits survive a mirror, as some cameras' drivers apply one.
    """
    height, root = (data["charts"][:examples, plane] * STEPS[plane] for plane in (0, 1))
    weight = np.tanh(2 * root**2) * (np.abs(height) < 12)
    relief = np.array([folded(h * w) / (folded(w) + 0.5) for h, w in zip(height, weight, strict=True)])
    relief -= relief.mean(axis=0)
    covariance = relief.T @ data["identity"][:examples].astype(np.float32)
    explained = covariance.T @ np.linalg.solve(
        relief.T @ relief + 0.05 * len(relief) * np.eye(512), covariance
    )
    return np.linalg.eigh(explained).eigenvectors[:, : -TRAITS - 1 : -1].astype(np.float32)
