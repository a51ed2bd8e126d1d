"""The training loop and the export that both networks share. Needs the `train` extra."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from transom_lab.training.quantising import ROUNDED
from transom_protocol.errors import InputError

log = logging.getLogger(__name__)

REPORT_EVERY_STEPS = 100
WARM_UP_STEPS = 40


class Convolution(nn.Module):
    """Keeps its weights as a matrix, which is what Muon optimises."""

    def __init__(
        self, inputs: int, outputs: int, *, side: int = 3, stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.mix = nn.Linear(side * side * inputs, outputs)
        nn.init.normal_(self.mix.weight, std=self.mix.in_features**-0.5)
        self.side, self.stride, self.dilation = side, stride, dilation

    def forward(self, planes: Tensor) -> Tensor:
        kernel = self.mix.weight.view(self.mix.out_features, self.side, self.side, -1).permute(0, 3, 1, 2)
        padding = (self.side - 1) // 2 * self.dilation
        return nn.functional.conv2d(planes, kernel, self.mix.bias, self.stride, padding, self.dilation)


def fit(
    network: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    examples: int,
    *,
    epochs: int,
    batch: int,
    rate: float,
    decay: float,
) -> None:
    """`loss_of` takes the numbers of a batch's examples."""
    steps = epochs * (examples // batch)
    matrices = [p for p in network.parameters() if p.ndim == 2]
    others = [p for p in network.parameters() if p.ndim != 2]
    optimisers = (
        torch.optim.Muon(matrices, rate, weight_decay=decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0, fused=True),
    )
    losses: list[float] = []
    network.train()
    for _ in range(epochs):
        for chosen in torch.randperm(examples)[: examples // batch * batch].split(batch):
            loss = loss_of(chosen)
            network.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5, foreach=True)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate * min(
                    (len(losses) + 1) / WARM_UP_STEPS, 1 - len(losses) / steps
                )
                optimiser.step()
            losses.append(loss.item())
            if len(losses) % REPORT_EVERY_STEPS == 0:
                log.info(
                    "step %d of %d: loss %.3f", len(losses), steps, np.mean(losses[-REPORT_EVERY_STEPS:])
                )
    network.eval()


def load_weights(network: nn.Module, path: Path) -> None:
    """From a file that `export` wrote. A parameter that it lacks keeps its value."""
    graph = onnx.load(path).graph
    stored = {
        weights.name.removesuffix(".half"): torch.tensor(onnx.numpy_helper.to_array(weights)).float()
        for weights in graph.initializer
        if not weights.name.endswith((".step", ".zero"))
    }
    for node in graph.node:
        if node.op_type == "Conv":  # Its kernel was folded into a constant, and lost its name.
            _, kernel, bias = node.input
            stored[bias.replace(".bias", ".weight")] = (
                stored.pop(kernel.removesuffix(ROUNDED)).permute(0, 2, 3, 1).flatten(1)
            )
    if strays := network.load_state_dict(stored, strict=False).unexpected_keys:
        raise InputError(f"{path}: holds another kind of network, with {strays[0]}")


def in_half_precision(network: nn.Module, inputs: Tensor) -> Tensor:
    """Where the processor has it: emulated, it is many times slower than full precision."""
    with torch.autocast("cpu", torch.bfloat16, enabled=torch.backends.cpu.get_cpu_capability() == "AVX512"):
        return network(inputs).float()


def export(network: nn.Module, example: Tensor, free_axes: dict[int, str], path: Path, recipe: str) -> None:
    """Write ONNX, with weights stored in half precision and the recipe that made them."""
    torch.onnx.export(
        network, (example,), path, input_names=["input"], dynamic_axes={"input": free_axes}, dynamo=False
    )
    model = onnx.load(path)
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) > 1:
            name, stored = weights.name, f"{weights.name}.half"
            weights.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights).astype(np.float16), stored)
            )
            model.graph.node.insert(
                0, onnx.helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT)
            )
    for node in model.graph.node:
        node.doc_string = ""
    model.doc_string = recipe
    onnx.save(model, path)
