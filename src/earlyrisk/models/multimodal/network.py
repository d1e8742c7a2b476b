"""The CNN, as functions of named weights.

A window is read from its newest vector back, and padded with zeros at its old end. The
convolutions have no bias, so padding stays zero in every layer and needs no work.

They are written out here in place of `conv1d`, because a timeline's windows overlap and repeat
their words, and each distinct vector need be multiplied only once. On 300 ESConv subjects that
made training 3 times as fast, and replay over 20 times, for the same scores.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk._utils.threads import one_thread
from earlyrisk.data.timelines import Timelines
from earlyrisk.models.multimodal.inputs import SPAN, VectorWindows
from earlyrisk.models.neural import Weights, dense, minimise, new_dense, tensors

_LAYERS = 3
#: He's gain, which keeps the scale of what passes through a ReLU.
_HE = 6**0.5
#: A replay works on so many windows at a time, which bounds the memory.
_AT_ONCE = 128


@dataclass(frozen=True)
class Schedule:
    """The settings of training, and the generator that all its random draws come from."""

    epochs: int
    learning_rate: float
    batch_size: int
    random: np.random.Generator

    def batches(self, count: int) -> Iterator[Ints]:
        """Yield the examples of each step, through all the epochs."""
        for _ in range(self.epochs):
            order = self.random.permutation(count)
            for start in range(0, count, self.batch_size):
                yield order[start : start + self.batch_size]


def summarise(weights: Weights, name: str, windows: VectorWindows) -> Tensor:
    """Return a row for each window: three convolutions, each with ReLU and max-pooling."""
    first, *later = (weights[f"{name}.{layer}"] for layer in range(_LAYERS))
    layout = Timelines(np.minimum(windows.lengths, windows.length - SPAN + 1))
    if not layout.lengths.any():
        return first.new_zeros(len(windows), first.shape[1] // SPAN)

    # The first convolution is the same in every window that holds a place, so it is made once.
    places = windows.ends[layout.owner] - layout.k
    places, once, at = np.unique(places, return_index=True, return_inverse=True)
    reach, start = places[:, None] - np.arange(SPAN), windows.starts[layout.owner[once], None]
    vectors, picks = windows.vectors(np.maximum(reach, start))
    rows = _convolve(first, torch.from_numpy(vectors), picks, reach < start)

    for weight in later:
        layout, picks, _ = _spans(layout, SPAN)
        rows = functional.embedding_bag(torch.from_numpy(at[picks]), rows, mode="max")
        rows = _convolve(weight, rows, *_spans(layout, 1)[1:])
        at = np.arange(len(rows))
    # The last pooling, and then the maximum of what it leaves.
    offsets = torch.from_numpy(layout.first)
    return functional.embedding_bag(torch.from_numpy(at), rows, offsets, mode="max")


def _spans(layout: Timelines, stride: int) -> tuple[Timelines, Ints, Bools]:
    """Return the layout of a layer's output, each output's rows, and which stand for padding."""
    output = Timelines(-(-layout.lengths // stride))
    rows = (layout.first[output.owner] + stride * (output.k - 1))[:, None] + np.arange(SPAN)
    last = layout.last[output.owner, None]
    return output, np.minimum(rows, last), rows > last


def _convolve(weight: Tensor, rows: Tensor, picks: Ints, padding: Bools) -> Tensor:
    """Apply a convolution and ReLU. Each row of `picks` names the rows that one output reads.

    Each row is multiplied once by the whole kernel, and each output then sums its five products.
    """
    parts = functional.pad(rows @ weight, (0, 0, 1, 0)).view(-1, weight.shape[1] // SPAN)
    chosen = torch.from_numpy(np.where(padding, 0, SPAN * (picks + 1) + np.arange(SPAN)))
    return parts.index_select(0, chosen.flatten()).unflatten(0, chosen.shape).sum(1).relu()


def _logits(weights: Weights, sequences: Mapping[str, VectorWindows], habits: Floats) -> Tensor:
    """Return the logits of being a control and of being at risk, for each row of habits."""
    summaries = [summarise(weights, name, windows) for name, windows in sequences.items()]
    features = torch.hstack([*summaries, torch.from_numpy(habits)])
    return dense(weights, "output", dense(weights, "hidden", features).relu())


def _take(sequences: Mapping[str, VectorWindows], chosen: Ints | slice) -> dict[str, VectorWindows]:
    return {name: windows.take(chosen) for name, windows in sequences.items()}


@one_thread()
def train(
    sequences: Mapping[str, VectorWindows],
    habits: Floats,
    shares: Floats,
    filters: int,
    hidden: int,
    schedule: Schedule,
) -> Arrays:
    """Train the network. Each subject has a window of each sequence, habits and a soft label."""
    random, start = schedule.random, {}
    for name, windows in sequences.items():
        for layer, inputs in enumerate([windows.width] + [filters] * (_LAYERS - 1)):
            kernel = random.uniform(-1, 1, (inputs, SPAN * filters))
            start[f"{name}.{layer}"] = kernel / (SPAN * inputs) ** 0.5
    start |= new_dense("hidden", filters * len(sequences) + habits.shape[1], hidden, random, _HE)
    start |= new_dense("output", hidden, 2, random)
    wanted = np.column_stack([1 - shares, shares]).astype(np.float32)
    start["output.bias"] = np.log(wanted.sum(axis=0) + 1)
    weights = tensors(start, "")
    losses = (
        functional.cross_entropy(
            _logits(weights, _take(sequences, subjects), habits[subjects]),
            torch.from_numpy(wanted[subjects]),
        )
        for subjects in schedule.batches(len(shares))
    )
    minimise(weights, losses, schedule.learning_rate)
    return {name: weight.numpy() for name, weight in weights.items()}


@one_thread()
def probabilities(
    learned: Arrays, sequences: Mapping[str, VectorWindows], habits: Floats
) -> Floats:
    """Return the probability of risk for each row of habits, with its window of each sequence."""
    weights = tensors(learned, "")
    blocks = (slice(start, start + _AT_ONCE) for start in range(0, len(habits), _AT_ONCE))
    logits = [_logits(weights, _take(sequences, block), habits[block]) for block in blocks]
    risk: Floats = torch.cat(logits).double().softmax(1)[:, 1].numpy()
    return risk
