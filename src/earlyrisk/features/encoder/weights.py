"""Read a BERT-family model's weights without torch, and round them to 8-bit integers (int8)."""

import json
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earlyrisk._utils.arrays import Arrays, Floats

#: NumPy has no bfloat16, so the package safetensors cannot read it. It is half of a float32.
_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
#: How many rows of a weight matrix are rounded at a time, to bound the memory.
_ROWS_AT_ONCE = 1024


def read_weights(path: Path) -> Arrays:
    """Return the floating-point arrays of a safetensors file in float32, under BERT's names."""
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_size))
    weights = {}
    for name, entry in header.items():
        if (kind := entry.get("dtype")) in _FLOATS:
            start = 8 + header_size + entry["data_offsets"][0]
            array = np.fromfile(path, _FLOATS[kind], prod(entry["shape"]), offset=start)
            if kind == "BF16":
                array = np.left_shift(array, 16, dtype=np.uint32).view(np.float32)
            weights[_usual(name)] = array.astype(np.float32, copy=False).reshape(entry["shape"])
    return weights


def round_to_int8(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Return a matrix in int8, and the scale by which each of its rows was multiplied.

    No two neighbouring weights sum to more than 128. Processors without VNNI instructions multiply
    weights by inputs of up to 255, add neighbouring products in 16 bits, and clip any overflow.
    CTranslate2's own scaling allows such overflow, which doubles the error of the embeddings.
    """
    scales, rounded = [], []
    for rows in np.split(weight, range(_ROWS_AT_ONCE, len(weight), _ROWS_AT_ONCE)):
        pairs = rows[:, :-1:2] + rows[:, 1::2]
        largest = np.maximum(np.abs(rows).max(axis=1), np.abs(pairs).max(axis=1))
        scales.append(127 / largest.clip(1e-12))
        rounded.append(np.rint(rows * scales[-1][:, None]).astype(np.int8))
    return np.concatenate(rounded), np.concatenate(scales)


def _usual(name: str) -> str:
    """Return an array's usual name. Some checkpoints have a prefix, or TensorFlow's names."""
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
