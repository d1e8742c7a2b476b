"""The Transformer encoder layer and the MLP, as functions of named weights.

The windows' messages lie end to end, so no work is spent on padding.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk._utils.threads import one_thread
from earlyrisk.models.anchor_transformer.windows import BLOCK, MessageWindows
from earlyrisk.models.neural import Weights, dense, new_dense, tensors

#: Windows that pass through the layer at a time in replay: few enough to stay in the CPU's cache.
_AT_ONCE = 16


def new_layer(width: int, feed_forward: int, random: np.random.Generator) -> Arrays:
    """Return starting weights like `torch.nn.TransformerEncoderLayer`'s, but with zero biases."""
    return {
        **new_dense("layer.project", width, 3 * width, random, gain=1.5**0.5),  # Xavier's gain
        **new_dense("layer.mix", width, width, random),
        **_new_norm("layer.first_norm", width),
        **new_dense("layer.widen", width, feed_forward, random),
        **new_dense("layer.narrow", feed_forward, width, random),
        **_new_norm("layer.second_norm", width),
    }


def new_mlp(name: str, sizes: tuple[int, int, int], random: np.random.Generator) -> Arrays:
    """Return the starting weights of an MLP with these input, hidden and output sizes."""
    inputs, hidden, outputs = sizes
    return {
        **new_dense(f"{name}.hidden", inputs, hidden, random),
        **_new_norm(f"{name}.norm", hidden),
        **new_dense(f"{name}.output", hidden, outputs, random),
    }


def _new_norm(name: str, width: int) -> Arrays:
    return {f"{name}.weight": np.ones(width), f"{name}.bias": np.zeros(width)}


def _norm(weights: Weights, name: str, rows: Tensor) -> Tensor:
    scale, shift = weights[f"{name}.weight"], weights[f"{name}.bias"]
    return functional.layer_norm(rows, scale.shape, scale, shift)


def project(weights: Weights, messages: Tensor) -> Tensor:
    """Return each message's query, key and value, which are the same in every window."""
    return dense(weights, "layer.project", messages)


def pool(weights: Weights, messages: Tensor, projected: Tensor, sizes: Ints, heads: int) -> Tensor:
    """Return the mean of the layer's output over each window, or zeros for an empty one."""
    lengths, width = sizes.tolist(), messages.shape[1] // heads
    by_head = [part.transpose(0, 1) for part in projected.unflatten(1, (3, heads, width)).unbind(1)]
    attended = [
        torch.bmm((torch.bmm(queries, keys.mT) * width**-0.5).softmax(2), values).transpose(0, 1)
        for queries, keys, values in zip(*(part.split(lengths, 1) for part in by_head), strict=True)
    ]
    mixed = dense(weights, "layer.mix", torch.cat(attended).flatten(1))
    rows = _norm(weights, "layer.first_norm", mixed.add_(messages))
    fed = dense(weights, "layer.narrow", dense(weights, "layer.widen", rows).relu_())
    rows = _norm(weights, "layer.second_norm", fed.add_(rows))
    # Average by a matrix product, as sums by index are not repeatable on a GPU.
    return rows.new_tensor(np.repeat(np.diag(1 / sizes.clip(1)), sizes, axis=1)) @ rows


def mlp(weights: Weights, name: str, inputs: Tensor) -> Tensor:
    """Return an MLP's logits. Until its batch norm has a stored mean, it uses the batch's own."""
    mean, variance, scale, shift = (
        weights.get(f"{name}.norm.{part}") for part in ("mean", "variance", "weight", "bias")
    )
    hidden = dense(weights, f"{name}.hidden", inputs)
    normal = functional.batch_norm(hidden, mean, variance, scale, shift, training=mean is None)
    return dense(weights, f"{name}.output", normal.relu())


def log_shares(logits: Tensor, sides: Bools) -> Tensor:
    """Return each class's log probability among the classes with the same value in `sides`."""
    apart = logits.new_tensor(np.where(sides[:, None] == sides, 0, -np.inf))
    return logits - (logits[:, None] + apart).logsumexp(2)


@one_thread()
def subject_vectors(learned: Arrays, windows: MessageWindows, heads: int) -> Floats:
    """Return a vector for each window. The messages that windows share are projected once."""
    weights, vectors = tensors(learned, "layer"), []
    for block in windows.blocks(BLOCK):
        used = np.unique(block.rows)
        messages = torch.from_numpy(windows.embeddings[used])
        projected = project(weights, messages)
        for few in block.blocks(_AT_ONCE):
            rows = torch.from_numpy(np.searchsorted(used, few.rows))
            inputs = messages.index_select(0, rows), projected.index_select(0, rows)
            vectors.append(pool(weights, *inputs, few.lengths, heads).numpy())
    return np.vstack(vectors)


@one_thread()
def probabilities(learned: Arrays, name: str, inputs: Floats, sides: Bools) -> Floats:
    """Return an MLP's probabilities. They sum to 1 over classes with the same value in `sides`."""
    logits = mlp(tensors(learned, name), name, torch.from_numpy(inputs))
    shares: Floats = log_shares(logits.double(), sides).exp().numpy()
    return shares
