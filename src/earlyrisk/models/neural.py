"""What the neural models share. A network is named weights, and uses no global random state."""

from collections.abc import Iterable
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from earlyrisk._utils.arrays import Arrays

Weights: TypeAlias = dict[str, Tensor]

#: The defaults of `torch.optim.Adam`. That class takes over a second to import torch's compiler.
_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
_ADAM |= {"amsgrad": False, "maximize": False}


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
    means, squares = ([torch.zeros_like(weight) for weight in free] for _ in range(2))
    steps = [weight.new_zeros(()) for weight in free]
    for loss in losses:
        loss.backward()
        gradients = [weight.grad for weight in free]
        used = [gradient is not None for gradient in gradients]
        lists = (list(compress(one, used)) for one in (free, gradients, means, squares, [], steps))
        with torch.no_grad():
            adam(*lists, lr=learning_rate, fused=True, **_ADAM)
        for weight in free:
            weight.grad = None
    for weight in free:
        weight.requires_grad_(False)
