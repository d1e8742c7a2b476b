"""What the neural models share. A network is named weights, and uses no global random state."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from earlyrisk.arrays import Arrays

Weights: TypeAlias = dict[str, Tensor]


def new_dense(
    name: str, inputs: int, outputs: int, random: np.random.Generator, gain: float = 1.0
) -> Arrays:
    weight = random.uniform(-gain, gain, (inputs, outputs)) / inputs**0.5
    return {f"{name}.weight": weight, f"{name}.bias": np.zeros(outputs)}


def dense(weights: Weights, name: str, rows: Tensor) -> Tensor:
    return torch.addmm(weights[f"{name}.bias"], rows, weights[f"{name}.weight"])


def tensors(arrays: Arrays, name: str, device: str = "cpu") -> Weights:
    """Copy the arrays of one part of the network, or of all for an empty name."""
    return {
        key: torch.tensor(array, dtype=torch.float32, device=device)
        for key, array in arrays.items()
        if key.startswith(name)
    }


def descend(weights: Weights, losses: Iterable[Tensor], learning_rate: float) -> None:
    """Take a step of Adam on each loss, in place. `losses` must work each out only when asked."""
    free = [weight.requires_grad_() for weight in weights.values()]
    adam = torch.optim.Adam(free, learning_rate, fused=True)
    for loss in losses:
        adam.zero_grad()
        loss.backward()
        adam.step()
    for weight in free:
        weight.requires_grad_(False)
