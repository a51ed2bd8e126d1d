"""The head finder's network and its loss. Needs the `train` extra."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from transom_agent.finder.network import ANGLE_UNIT, STRIDE
from transom_lab.training.finder_data import PATCH_CELLS, Subject
from transom_lab.training.fitting import DEVICE, Convolution, Schedule, export, fit, in_half_precision
from transom_lab.training.quantising import EXAMPLES, quantise
from transom_protocol.arrays import Floats


def train_finder(
    data: dict[str, Floats], epochs: int, seed: int, checkpoint: Path, path: Path, recipe: str
) -> None:
    torch.manual_seed(seed)
    hidden = (
        Convolution(3, 16, stride=2),
        Convolution(16, 16),
        Convolution(16, 32, stride=2),
        Convolution(32, 48),
        Convolution(48, 48, dilation=2),
        Convolution(48, 48, dilation=3),
        Convolution(48, 32),
    )
    last = Convolution(32, 7, side=1)
    nn.init.constant_(last.mix.bias[:2], -4)
    network = nn.Sequential(*(part for layer in hidden for part in (layer, nn.ReLU(inplace=True))), last)
    patches, labels = (torch.from_numpy(data[field]).to(DEVICE) for field in ("features", "label"))
    slopes, signs, shifts = (
        torch.tensor(values, device=DEVICE)
        for values in ([[[-1]], [[1]], [[1]]], [1, -1, 1, -1, 1, -1], [0, PATCH_CELLS - 1, 0, 0, 0, 0])
    )

    def loss_of(chosen: Tensor) -> Tensor:
        inputs, label = patches[chosen].float(), labels[chosen]
        if torch.rand(()) < 0.5:
            inputs, label = inputs.flip(3) * slopes, label * signs + shifts
        return _loss(in_half_precision(network, inputs.contiguous(memory_format=torch.channels_last)), label)

    fit(network, loss_of, len(labels), Schedule(epochs, 256, rate=4e-3, decay=0.05), checkpoint)
    export(network, patches[:1].float().cpu(), {2: "rows", 3: "columns"}, path, recipe)
    quantise(path, [*patches[:EXAMPLES].float().cpu().numpy()])


def _loss(output: Tensor, label: Tensor) -> Tensor:
    """Cells near the subject say what it is and point to it; a ring around them may say anything."""
    cells = torch.arange(output.shape[-1], device=DEVICE)
    grid = torch.stack(torch.meshgrid(cells, cells, indexing="xy"))
    offset = label[:, 1:3, None, None] / STRIDE - grid
    distance = offset.norm(dim=1)
    is_face, is_faceless = (
        label[:, 0, None, None] == subject for subject in (Subject.FACE, Subject.FACELESS_HEAD)
    )
    on_nose, on_head = is_face & (distance < 1), is_faceless & (distance < 1.6)
    target = torch.stack([on_nose, on_head], 1)
    counted = target | ~torch.stack([is_face & (distance < 1.8), is_faceless & (distance < 3)], 1)
    surprise = functional.binary_cross_entropy_with_logits(output[:, :2], target.float(), reduction="none")
    heat = (surprise * (1 - torch.exp(-surprise)) * counted).sum() / 3

    near = is_face & (distance < 1.5)
    place = ((output[:, 2:4] - offset).abs().sum(1) * (near + 0.1 * on_head)).sum() / 7
    angles = ((output[:, 4:] - label[:, 3:, None, None] / ANGLE_UNIT).abs().sum(1) * near).sum() / 7
    return (heat + 2 * place + 2 * angles) / len(label)
