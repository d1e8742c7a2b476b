"""What the neural models share.

A network is a dict of named weights. They start from a NumPy generator and not from torch's global
one, so that folds which train side by side give repeatable results.
"""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from earlyrisk._utils.arrays import Arrays

Weights: TypeAlias = dict[str, Tensor]


def new_dense(
    name: str, inputs: int, outputs: int, random: np.random.Generator, gain: float = 1.0
) -> Arrays:
    """Return the starting weights of a dense layer: uniform, with biases of zero."""
    weight = random.uniform(-gain, gain, (inputs, outputs)) / inputs**0.5
    return {f"{name}.weight": weight, f"{name}.bias": np.zeros(outputs)}


def dense(weights: Weights, name: str, rows: Tensor) -> Tensor:
    """Apply the dense layer of this name."""
    return torch.addmm(weights[f"{name}.bias"], rows, weights[f"{name}.weight"])


def tensors(arrays: Arrays, prefix: str, device: str = "cpu") -> Weights:
    """Copy into tensors the arrays whose names start with `prefix`."""
    return {
        key: torch.tensor(array, dtype=torch.float32, device=device)
        for key, array in arrays.items()
        if key.startswith(prefix)
    }


def minimise(weights: Weights, losses: Iterable[Tensor], learning_rate: float) -> None:
    """Take a step of Adam on each loss, changing the weights in place.

    `losses` must be lazy, so that each loss is computed after the step before it.
    """
    trained = [weight.requires_grad_() for weight in weights.values()]
    optimiser = torch.optim.Adam(trained, learning_rate, fused=True)
    for loss in losses:
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    for weight in trained:
        weight.requires_grad_(False)
