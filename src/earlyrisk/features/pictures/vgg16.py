"""VGG16 without its output layer, in float32.

It has its own convolution because, on a processor without AVX-512, a picture then takes about 40%
less time than with torch's conv2d.
"""

from math import ceil

import torch
from torch import Tensor
from torch.nn import functional

#: The numbers by which the weights name each stage's convolutions. A stage ends in a pooling.
_STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
#: How many tiles are transformed at a time: few enough to stay in the processor's cache.
_TILES_AT_ONCE = 64


def _in_two_dimensions(*rows: list[float]) -> Tensor:
    """Turn a one-dimensional transform into the two-dimensional one, for flattened squares."""
    line = torch.tensor(rows, dtype=torch.float32)
    return torch.kron(line, line)


# The matrices that Lavin and Gray call B^T, G and A^T.
_INPUT_TRANSFORM = _in_two_dimensions(
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
)
_KERNEL_TRANSFORM = _in_two_dimensions(
    [1 / 4, 0, 0],
    [-1 / 6, -1 / 6, -1 / 6],
    [-1 / 6, 1 / 6, -1 / 6],
    [1 / 24, 1 / 12, 1 / 6],
    [1 / 24, -1 / 12, 1 / 6],
    [0, 0, 1],
)
_OUTPUT_TRANSFORM = _in_two_dimensions(
    [1, 1, 1, 1, 1, 0],
    [0, 1, -1, 2, -2, 0],
    [0, 1, 1, 4, 4, 0],
    [0, 1, -1, 8, -8, 1],
)


class Vgg16:
    """The network, as a function from a picture to the values before its output layer."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        def layer(name: str) -> tuple[Tensor, Tensor]:
            return weights[f"{name}.weight"], weights[f"{name}.bias"].clone()

        self._stages = [
            [_WinogradConvolution(*layer(f"features.{number}")) for number in stage]
            for stage in _STAGES
        ]
        self._dense = [_SparseInputDense(*layer(f"pre_logits.{name}")) for name in ("fc1", "fc2")]

    def __call__(self, pixels: Tensor) -> Tensor:
        """Map pixels of shape (224, 224, 3) to 4,096 values."""
        maps = pixels
        for stage in self._stages:
            for convolution in stage:
                maps = convolution(maps).relu_()
            maps = functional.max_pool2d(maps[None].permute(0, 3, 1, 2), 2)[0].permute(1, 2, 0)
        values = maps.permute(2, 0, 1).flatten()
        for dense in self._dense:
            values = dense(values).relu_()
        return values


class _WinogradConvolution:
    """A padded 3x3 convolution of a square whose last axis is the channel.

    It uses Winograd's algorithm F(4x4, 3x3) (Lavin and Gray, 2016), which needs 36 multiplications
    for a tile of 16 outputs in destination of 144.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        kernels = _KERNEL_TRANSFORM @ weight.permute(2, 3, 1, 0).reshape(9, -1)
        self._kernels, self._bias = kernels.view(36, -1, len(bias)), bias

    def __call__(self, maps: Tensor) -> Tensor:
        side, _, channels = maps.shape
        tiles_a_side = ceil(side / 4)
        padded = functional.pad(maps, (0, 0) + (1, 4 * tiles_a_side + 1 - side) * 2)
        tiles = padded.unfold(0, 6, 4).unfold(1, 6, 4)
        result = maps.new_empty(tiles_a_side, 4, tiles_a_side, 4, len(self._bias))
        rows = max(1, _TILES_AT_ONCE // tiles_a_side)
        for band, destination in zip(tiles.split(rows), result.split(rows), strict=True):
            inputs = _INPUT_TRANSFORM @ band.permute(3, 4, 0, 1, 2).reshape(36, -1)
            products = inputs.view(36, -1, channels) @ self._kernels
            outputs = (_OUTPUT_TRANSFORM @ products.flatten(1)).view(
                4, 4, len(band), tiles_a_side, -1
            )
            torch.add(outputs.permute(2, 0, 3, 1, 4), self._bias, out=destination)
        return result.view(4 * tiles_a_side, 4 * tiles_a_side, -1)[:side, :side]


class _SparseInputDense:
    """A fully connected layer that skips the inputs that are zero, as most are after a ReLU.

    The layer's time goes into reading weights from memory, and those of such inputs are not read.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._by_input, self._bias = weight.flatten(1).T.contiguous(), bias

    def __call__(self, values: Tensor) -> Tensor:
        active = values.nonzero().T
        sums = functional.embedding_bag(
            active, self._by_input, mode="sum", per_sample_weights=values[active]
        )
        return sums[0] + self._bias
