"""The shape expert's network and its loss. Needs the `train` extra.

A simulated face is a known, standard normal vector of identity weights. The network predicts the
part of it that a camera can see, and its own error. That is a contrastive loss against every other
possible person at once, and it leaves each frame with a likelihood rather than a bare embedding.
"""

import logging
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from transom_lab.training.fitting import Convolution, export, fit, in_half_precision
from transom_protocol.arrays import Floats

log = logging.getLogger(__name__)

HELD_OUT = 5000
TRAITS = 64
WIDTH = 384


class ShapeNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.surface = nn.Sequential(
            Convolution(4, 16, side=2, stride=2),
            nn.ReLU(inplace=True),
            Convolution(16, 48, stride=2),
            Residual(48),
            Convolution(48, 96, stride=2),
            Residual(96),
            Convolution(96, 28, side=1),
        )
        self.widen = nn.Linear(28 * 8 * 8 + 32 * 32, WIDTH)
        self.refine = nn.ModuleList(_dense(WIDTH, WIDTH, WIDTH) for _ in range(2))
        self.traits = nn.Linear(WIDTH, TRAITS)
        self.sureness = _dense(WIDTH, 128, TRAITS)
        nn.init.zeros_(self.traits.weight)

    def forward(self, charts: Tensor) -> Tensor:
        """Each trait's expected value, and the log of the precision that this frame adds to the prior's."""
        height, count, facing = charts.split(1, dim=1)
        weight = torch.tanh(2 * count)
        relief = 2.5 * torch.tanh(height / 10) * weight
        planes = torch.cat([relief, weight - 0.7, torch.sqrt(count) / 2 - 0.4, facing - 0.5], 1)
        surface = self.surface(planes.contiguous(memory_format=torch.channels_last)).permute(0, 2, 3, 1)
        # Identity is close to linear in the relief, so that also goes straight to the dense layers.
        features = torch.cat([surface.flatten(1), functional.avg_pool2d(relief, 2).flatten(1)], 1)
        hidden = self.widen(functional.dropout(features, 0.12, self.training))
        for layer in self.refine:
            hidden = hidden + layer(hidden)
        return torch.stack([self.traits(hidden), self.sureness(hidden)], 1)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(
            Convolution(width, width), nn.ReLU(inplace=True), Convolution(width, width)
        )

    def forward(self, planes: Tensor) -> Tensor:
        return planes + self.change(planes)


def _dense(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(inputs), nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs)
    )


def train_shape(data: dict[str, Floats], epochs: int, seed: int, path: Path, recipe: str) -> None:
    torch.manual_seed(seed)
    network = ShapeNetwork()
    charts = torch.from_numpy(data["charts"])
    traits = torch.from_numpy(data["identity"].astype(np.float32) @ visible_traits(data))

    def loss_of(chosen: Tensor) -> Tensor:
        return _surprise(in_half_precision(network, _varied(charts[chosen].float())), traits[chosen])

    fit(network, loss_of, len(charts) - HELD_OUT, epochs=epochs, batch=256, rate=3e-3, decay=0.25)
    _calibrate(network, charts[-HELD_OUT:], traits[-HELD_OUT:])
    export(network, charts[:1].float(), {0: "faces"}, path, recipe)


def _surprise(output: Tensor, traits: Tensor) -> Tensor:
    """Of the true traits, relative to knowing nothing: minus the information in a frame, in nats."""
    expected, log_gain = output.unbind(1)
    precision = 1 + torch.exp(log_gain)
    return (precision * (expected - traits) ** 2 - torch.log(precision) - traits**2).sum(1).mean() / 2


def _varied(charts: Tensor) -> Tensor:
    """Mirror half of the batch, and hide a patch of some, so that no example is ever seen twice alike."""
    count, cells = len(charts), torch.arange(charts.shape[-1])
    charts[: count // 2] = charts[: count // 2].flip(3)
    middle, reach = torch.rand(2, count, 1) * len(cells), torch.rand(2, count, 1) * 26 - 10
    rows, columns = (cells - middle).abs() < reach
    charts[:, :2] *= ~(rows[:, None, :, None] & columns[:, None, None, :])
    return charts


def _calibrate(network: ShapeNetwork, charts: Tensor, traits: Tensor) -> None:
    """A network is too sure of faces like those it has seen; rescale each trait on people it has not."""
    with torch.no_grad():
        output = torch.cat([network(part.float()) for part in charts.split(256)])
    scale, shift = (torch.zeros(TRAITS, requires_grad=True) for _ in range(2))
    optimiser = torch.optim.Adam([scale, shift], 0.02)
    for _ in range(150):
        loss = _surprise(torch.stack([output[:, 0] * scale.exp(), output[:, 1] + shift], 1), traits)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    log.info(
        "a frame of an unseen person gives %.1f nats (%.1f uncalibrated)",
        -loss.item(),
        -_surprise(output, traits),
    )
    with torch.no_grad():
        network.traits.weight *= scale.exp()[:, None]
        network.traits.bias *= scale.exp()
        network.sureness[-1].bias += shift


def visible_traits(data: dict[str, Floats], examples: int = 100_000) -> Floats:
    """The orthonormal directions of identity that ridge regression recovers best from a chart, best first.

    Charts are folded left onto right, so traits survive a mirror, as some cameras' drivers apply one.
    """
    height, count = (data["charts"][:examples, plane].astype(np.float32) for plane in (0, 1))
    weight = np.tanh(2 * count) * (np.abs(height) < 12)

    def folded(plane: Floats) -> Floats:
        halves = plane[..., :32] + plane[..., :31:-1]
        cells: Floats = halves.reshape(-1, 32, 2, 16, 2).sum(axis=(2, 4)).reshape(len(plane), -1)
        return cells

    relief = folded(height * weight) / (folded(weight) + 0.5)
    relief -= relief.mean(axis=0)
    covariance = relief.T @ data["identity"][:examples].astype(np.float32)
    explained = covariance.T @ np.linalg.solve(
        relief.T @ relief + 0.05 * len(relief) * np.eye(512), covariance
    )
    return np.linalg.eigh(explained).eigenvectors[:, : -TRAITS - 1 : -1].astype(np.float32)
