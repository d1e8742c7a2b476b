"""Two layers on top of VGG16: the first gives a picture 64 values, the second its degree."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earlyrisk._utils.arrays import Arrays, Floats, Ints, row_lengths
from earlyrisk._utils.threads import one_thread
from earlyrisk.metrics.folds import assign_folds
from earlyrisk.models.multimodal.network import Schedule
from earlyrisk.models.neural import Weights, dense, minimise, new_dense, tensors

_VALUES = 64
#: VGG16's vectors are given length 1, centred, and multiplied by this.
_GAIN = 8
_LEARNING_RATE, _BATCH_SIZE = 1e-3, 32
#: One group in so many is held out, to measure the accuracy.
_HELD_OUT = 5
_PICTURES_AT_ONCE = 1024


@one_thread()
def learn(vectors: Floats, shares: Floats, groups: Ints, epochs: int, seed: int) -> Arrays:
    """Train the layers. Each picture has its owner's soft label and group.

    The array "held_out" is a confusion matrix, by true label and then by predicted label. It comes
    from a first fit without a fifth of the groups.
    """
    unseen = assign_folds(shares >= 0.5, _HELD_OUT, seed, groups) == 0
    schedule = Schedule(epochs, _LEARNING_RATE, _BATCH_SIZE, np.random.default_rng(seed))
    trial = _train(vectors, shares, np.flatnonzero(~unseen), schedule)
    cells = 2 * (shares[unseen] >= 0.5) + (describe(trial, vectors[unseen])[1] > 0.5)
    held_out = np.bincount(cells, minlength=4).reshape(2, 2)
    return _train(vectors, shares, np.arange(len(shares)), schedule) | {"held_out": held_out}


@one_thread()
def describe(layers: Arrays, vectors: Floats) -> tuple[Floats, Floats]:
    """Return each picture's 64 values, and its depressive degree from 0 to 1."""
    weights = tensors(layers, "")
    blocks = np.split(vectors, range(_PICTURES_AT_ONCE, len(vectors), _PICTURES_AT_ONCE))
    values = torch.cat([_values(weights, block) for block in blocks])
    return values.numpy(), dense(weights, "degree", values).double().softmax(1)[:, 1].numpy()


def _values(weights: Weights, vectors: Floats) -> Tensor:
    rows = functional.normalize(torch.tensor(vectors, dtype=torch.float32))
    return dense(weights, "values", _GAIN * (rows - weights["centre"])).relu()


def _train(vectors: Floats, shares: Floats, chosen: Ints, schedule: Schedule) -> Arrays:
    """Train on the chosen pictures. The two labels weigh the same, as in the paper's set."""
    start = new_dense("values", vectors.shape[1], _VALUES, schedule.random)
    weights = tensors(start | new_dense("degree", _VALUES, 2, schedule.random), "")
    counted = np.zeros(len(vectors), np.float32)
    counted[chosen] = 1 / max(len(chosen), 1)
    lengths = row_lengths(vectors)[:, 0]
    fixed = {"centre": torch.from_numpy(np.einsum("i,ij->j", counted / lengths, vectors))}
    wanted = np.column_stack([1 - shares, shares])[chosen]
    wanted = (wanted * len(chosen) / (2 * wanted.sum(axis=0).clip(1))).astype(np.float32)
    losses = (
        functional.cross_entropy(
            dense(weights, "degree", _values(weights | fixed, vectors[chosen[pictures]])),
            torch.from_numpy(wanted[pictures]),
        )
        for pictures in schedule.batches(len(chosen))
    )
    minimise(weights, losses, schedule.learning_rate)
    return {name: weight.numpy() for name, weight in (weights | fixed).items()}
