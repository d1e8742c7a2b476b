"""The training loop, which saves its state as it goes and can resume."""

import logging
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import TypeVar

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from training.network import DEVICE

log = logging.getLogger(__name__)

Network = TypeVar("Network", bound=nn.Module)
Item = TypeVar("Item")

_WARM_UP_STEPS, _SAVE_EVERY = 30, 200


def fit(
    network: Network,
    loss_of: Callable[[Network, Item], Tensor],
    steps: Sequence[Sequence[Item]],
    rates: tuple[float, float],
    checkpoint: Path,
    *,
    muon: bool = True,
) -> Network:
    """Train on the batches of each step, while the learning rate moves linearly between `rates`.

    With `muon`, the layers' matrices are trained by Muon, and all else is trained by AdamW.
    If the `checkpoint` exists, training goes on from there, with the optimisers' momentum afresh.
    """
    network, start = network.to(DEVICE).train(), 0
    if checkpoint.exists():
        saved = load_file(checkpoint)
        start = int(saved.pop("steps"))
        network.load_state_dict(saved)
    # Gradients are computed in bfloat16, which is much faster, and applied to the float32 weights.
    rounded, optimisers = deepcopy(network).bfloat16(), _optimisers(network, muon)
    pairs = list(zip(network.parameters(), rounded.parameters(), strict=True))
    recent, began = [], time.monotonic()
    for step in range(start, len(steps)):
        for batch in steps[step]:
            (loss := loss_of(rounded, batch)).backward()
            recent.append(loss.item())
        for exact, copy in pairs:
            exact.grad, copy.grad = copy.grad.float(), None
        nn.utils.clip_grad_norm_(network.parameters(), len(steps[step]))
        rate = rates[0] + (rates[1] - rates[0]) * step / len(steps)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(1, (step - start + 1) / _WARM_UP_STEPS)
            optimiser.step()
        for exact, copy in pairs:
            copy.data.copy_(exact.data)
        if (done := step + 1) % _SAVE_EVERY == 0 or done == len(steps):
            save(network.state_dict() | {"steps": torch.tensor(done)}, checkpoint)
            facts = done, len(steps), sum(recent) / len(recent), time.monotonic() - began
            log.info("%s: step %d of %d, loss %.4f, %.0f s", checkpoint.stem, *facts)
            recent.clear()
    return network.eval()


def save(tensors: dict[str, Tensor], path: Path) -> None:
    """Write the file whole or not at all, so that an interrupted run can resume."""
    save_file(tensors, draft := path.with_suffix(".draft"))
    draft.replace(path)


def _optimisers(network: nn.Module, muon: bool) -> list[torch.optim.Optimizer]:
    matrices, others = [], []
    for name, weights in network.named_parameters():
        (matrices if muon and "layers." in name and weights.ndim == 2 else others).append(weights)
    optimisers = [torch.optim.AdamW(others, betas=(0.9, 0.98), fused=True)]
    if muon:
        optimisers.append(
            torch.optim.Muon(matrices, weight_decay=0.01, adjust_lr_fn="match_rms_adamw")
        )
    return optimisers


def in_steps(batches: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [batches[start : start + size] for start in range(0, len(batches), size)]
