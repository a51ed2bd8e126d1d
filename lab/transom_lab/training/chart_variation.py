"""Spoils charts in ways that the simulator has no model of, so that a network meets more than it renders.

Needs the `train` extra.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from transom_lab.training.fitting import DEVICE
from transom_server.recognition.gate.chart import CELLS
from transom_server.recognition.gate.generic_face import generic_face


def varied(charts: Tensor) -> Tensor:
    """No example is ever seen twice alike."""
    height, count, facing, enlargement = charts.split(1, dim=1)
    radius = height + _generic_mm()
    # A real face changes more with its pose than a simulated one. The forehead's normal tells the turn.
    unsteady = 1 + 3.5 * (1 - facing[..., 11:12, CELLS // 2, None] ** 2)
    radius = _plated(_filtered(radius, torch.tanh(2 * count)) + unsteady * _bulges_mm(height))
    count = count * (1 - _patches(height, 0.3)) * (1 + 0.1 * torch.randn_like(count)).abs()
    return torch.cat([(radius - _generic_mm()) * (count > 0), count, facing, enlargement], 1)


def _filtered(radius: Tensor, weight: Tensor) -> Tensor:
    """With each band of detail made fainter or sharper."""
    result, finer, chosen = radius, radius, _sometimes(radius, 0.35)
    for cells, spread in ((1.0, 0.3), (2.2, 0.13), (4.5, 0.05)):
        blur = _blur(cells)
        coarser = blur @ (radius * weight) @ blur / (blur @ weight @ blur + 1e-6)
        result = result + chosen * spread * torch.randn_like(chosen) * (finer - coarser).clamp(-6, 6)
        finer = coarser
    return result


def _bulges_mm(like: Tensor) -> Tensor:
    """Smooth fields, mostly the same left and right."""
    total = torch.zeros_like(like)
    for knots, most_mm in ((4, 1.0), (8, 0.7), (18, 0.45)):
        field = torch.randn(len(like), 1, knots, knots, device=DEVICE)
        field = most_mm * _uniform(like, 0, 1) ** 2 * (field + _uniform(like, 0, 1) * field.flip(3))
        total += functional.interpolate(field, CELLS, mode="bilinear")
    return total


def _plated(radius: Tensor) -> Tensor:
    """Under a smooth plate that stands off the face, as a lens, a strap or a dressing does."""
    across, down = _grid()
    bowed = _uniform(radius, -14, 8) * across**2 + _uniform(radius, -8, 8) * down + _uniform(radius, 0, 14)
    blur = _blur(5.0)
    plate = blur @ _generic_mm() @ blur / (blur.sum(1, keepdim=True) * blur.sum(0)) + bowed
    return torch.maximum(radius, plate * _patches(radius, 0.12))


def _patches(like: Tensor, chance: float) -> Tensor:
    """1 within a box, or a pair that mirror each other, in that share of the charts."""
    across, down = _grid()
    across = torch.where(_sometimes(like, 0.5) > 0, across.abs(), across)
    wide = (across - _uniform(like, -0.6, 0.9)).abs() < _uniform(like, 0.05, 0.7)
    high = (down - _uniform(like, -1, 1)).abs() < _uniform(like, 0.05, 0.35)
    return _sometimes(like, chance) * (wide & high)


def _uniform(like: Tensor, low: float, high: float) -> Tensor:
    return torch.empty(len(like), 1, 1, 1, device=DEVICE).uniform_(low, high)


def _sometimes(like: Tensor, chance: float) -> Tensor:
    return (_uniform(like, 0, 1) < chance).float()


@cache
def _grid() -> tuple[Tensor, Tensor]:
    across = torch.linspace(-1, 1, CELLS, device=DEVICE)
    return across, across[:, None]


@cache
def _blur(cells: float) -> Tensor:
    places = torch.arange(CELLS, device=DEVICE)
    return torch.exp(-(((places - places[:, None]) / cells) ** 2) / 2)


@cache
def _generic_mm() -> Tensor:
    return torch.tensor(generic_face().radius_mm, dtype=torch.float32, device=DEVICE)
