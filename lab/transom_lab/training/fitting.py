"""The training loop and the export that both networks share. Needs the `train` extra."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn

log = logging.getLogger(__name__)

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WARM_UP_STEPS = 100
HELD_OUT_ONE_IN = 100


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


class Schedule(NamedTuple):
    epochs: int
    batch: int
    rate: float
    decay: float


def fit(
    network: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    examples: int,
    schedule: Schedule,
    checkpoint: Path,
) -> None:
    """`loss_of` takes the numbers of a batch's examples. The last few are held out, to show overfitting.

    It goes on from the `checkpoint`, which it writes after each epoch.
    """
    epochs, batch, rate, decay = schedule
    held_out = torch.arange(examples - examples // HELD_OUT_ONE_IN, examples, device=DEVICE)
    batches = (examples - len(held_out)) // batch
    network.to(DEVICE)
    matrices = [p for p in network.parameters() if p.ndim == 2]
    others = [p for p in network.parameters() if p.ndim != 2]
    optimisers = (
        torch.optim.Muon(matrices, rate, weight_decay=decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0, fused=True),
    )
    parts, done = (network, *optimisers), 0
    if checkpoint.exists():
        done, states = torch.load(checkpoint, DEVICE)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    seed, torch.backends.cudnn.benchmark = torch.initial_seed(), True
    for epoch in range(done, epochs):
        torch.manual_seed(1000 * seed + epoch)
        order, total = torch.randperm(examples - len(held_out), device=DEVICE), torch.zeros((), device=DEVICE)
        network.train()
        for step, chosen in enumerate(order[: batches * batch].split(batch), epoch * batches):
            loss = loss_of(chosen)
            network.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5, foreach=True)
            for optimiser in optimisers:
                share = min((step + 1) / WARM_UP_STEPS, 1 - step / (epochs * batches))
                optimiser.param_groups[0]["lr"] = rate * share
                optimiser.step()
            total += loss.detach()
        network.eval()
        with torch.no_grad():
            unmet = sum(loss_of(chosen) * len(chosen) for chosen in held_out.split(batch)) / len(held_out)
        log.info("epoch %d of %d: loss %.3f, held out %.3f", epoch + 1, epochs, total / batches, unmet)
        torch.save((epoch + 1, [part.state_dict() for part in parts]), checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)
    network.eval().cpu()


def in_half_precision(network: nn.Module, inputs: Tensor) -> Tensor:
    """Where the processor has it: emulated, it is many times slower than full precision."""
    has_it = DEVICE == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    with torch.autocast(DEVICE, torch.bfloat16, enabled=has_it):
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
