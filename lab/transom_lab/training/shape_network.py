"""The shape expert's network: a face's charts in, its traits out. Needs the `train` extra."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from transom_lab.training.fitting import Convolution

TRAITS = 80
WIDTH = 512
FURTHEST = 4.5
"""Of a reading, in standard deviations."""


class ShapeNetwork(nn.Module):
    """It folds the face along its middle, so each place meets its mirror image and the work is halved.

    Its dense layers are convolutions of one cell, which can run in 8 bits.
    """

    def __init__(self) -> None:
        super().__init__()
        self.surface = nn.Sequential(
            Convolution(8, 48, side=2, stride=2),
            nn.ReLU(inplace=True),
            Convolution(48, 80, stride=2),
            Residual(80),
            Convolution(80, 160, stride=2),
            Residual(160),
            Residual(160),
            Convolution(160, 48, side=1),
        )
        self.widen = Convolution(48 * 8 * 4 + 2 * 32 * 16, WIDTH, side=1)
        self.of_size = nn.Parameter(torch.zeros(WIDTH, 1, 1))
        self.refine = nn.Sequential(Residual(WIDTH, side=1), Residual(WIDTH, side=1))
        self.traits = nn.Linear(WIDTH, TRAITS)
        self.sureness = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 128), nn.GELU(), nn.Linear(128, TRAITS)
        )
        nn.init.zeros_(self.traits.weight)

    def forward(self, charts: Tensor) -> Tensor:
        """Each trait's expected value, and the log of the precision that this frame adds to the prior's."""
        left, right = charts.chunk(2, dim=3)
        height, count, facing, enlargement = torch.stack([left, right.flip(3)], 2).unbind(1)
        weight = torch.tanh(2 * count)
        relief = 2.5 * torch.tanh(height / 10) * weight
        planes = torch.cat([relief, weight - 0.7, torch.sqrt(count) / 2 - 0.4, facing - 0.5], 1)
        surface = self.surface(planes.contiguous(memory_format=torch.channels_last)).permute(0, 2, 3, 1)
        # Identity is close to linear in the relief, so that also goes straight to the dense layers.
        features = torch.cat([surface.flatten(1), functional.avg_pool2d(relief, 2).flatten(1)], 1)
        hidden = self.widen(functional.dropout(features, 0.1, self.training)[..., None, None])
        hidden = self.refine(hidden + 40 * enlargement[:, :1, :1, :1] * self.of_size).flatten(1)
        reading, log_precision = self.traits(hidden).float(), self.sureness(hidden).float()
        # An expected value may vary only as much as its precision allows, or no likelihood would give it.
        spread = torch.sqrt(torch.sigmoid(log_precision) + 1e-6)
        return torch.stack([spread * FURTHEST * torch.tanh(reading / FURTHEST), log_precision], 1)


class Residual(nn.Module):
    def __init__(self, width: int, side: int = 3) -> None:
        super().__init__()
        self.change = nn.Sequential(
            Convolution(width, width, side=side), nn.ReLU(inplace=True), Convolution(width, width, side=side)
        )

    def forward(self, planes: Tensor) -> Tensor:
        return planes + self.change(planes)
