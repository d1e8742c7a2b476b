"""VGG16 up to its output layer, in float32, with a fraction of the usual arithmetic.

Convolutions use Winograd's F(4x4, 3x3) (Lavin and Gray, 2016), which takes 36 products for a tile
of 16 outputs in place of 144. Dense layers skip their inputs that are zero, which most are.
"""

import torch
from torch import Tensor
from torch.nn import functional

#: The convolutions' numbers among the weights. Each stage ends in a pooling.
_STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
#: Tiles transformed at a time, few enough to stay in the processor's cache.
_BAND = 64


def _both_ways(*rows: list[float]) -> Tensor:
    """Make a transform of a line into one of a flattened square."""
    line = torch.tensor(rows, dtype=torch.float32)
    return torch.kron(line, line)


_FROM_TILE = _both_ways(
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
)
_FROM_KERNEL = _both_ways(
    [1 / 4, 0, 0],
    [-1 / 6, -1 / 6, -1 / 6],
    [-1 / 6, 1 / 6, -1 / 6],
    [1 / 24, 1 / 12, 1 / 6],
    [1 / 24, -1 / 12, 1 / 6],
    [0, 0, 1],
)
_TO_OUTPUT = _both_ways(
    [1, 1, 1, 1, 1, 0],
    [0, 1, -1, 2, -2, 0],
    [0, 1, 1, 4, 4, 0],
    [0, 1, -1, 8, -8, 1],
)


class Vgg16:
    def __init__(self, weights: dict[str, Tensor]) -> None:
        def layer(name: str) -> tuple[Tensor, Tensor]:
            return weights[f"{name}.weight"], weights[f"{name}.bias"].clone()

        self._stages = [[Convolution(*layer(f"features.{n}")) for n in one] for one in _STAGES]
        self._dense = [Dense(*layer(f"pre_logits.{name}")) for name in ("fc1", "fc2")]

    def __call__(self, pixels: Tensor) -> Tensor:
        """From (224, 224, 3) to 4096 values."""
        maps = pixels
        for stage in self._stages:
            for convolution in stage:
                maps = convolution(maps).relu_()
            maps = functional.max_pool2d(maps[None].permute(0, 3, 1, 2), 2)[0].permute(1, 2, 0)
        values = maps.permute(2, 0, 1).flatten()
        for dense in self._dense:
            values = dense(values).relu_()
        return values


class Convolution:
    """3 by 3 and padded, on a square with its channels last."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        kernels = _FROM_KERNEL @ weight.permute(2, 3, 1, 0).reshape(9, -1)
        self._kernels, self._bias = kernels.view(36, -1, len(bias)), bias

    def __call__(self, maps: Tensor) -> Tensor:
        side, _, channels = maps.shape
        across = -(-side // 4)
        padded = functional.pad(maps, (0, 0) + (1, 4 * across + 1 - side) * 2)
        tiles = padded.unfold(0, 6, 4).unfold(1, 6, 4)
        result = maps.new_empty(across, 4, across, 4, len(self._bias))
        rows = max(1, _BAND // across)
        for band, place in zip(tiles.split(rows), result.split(rows), strict=True):
            inputs = _FROM_TILE @ band.permute(3, 4, 0, 1, 2).reshape(36, -1)
            products = inputs.view(36, -1, channels) @ self._kernels
            outputs = (_TO_OUTPUT @ products.flatten(1)).view(4, 4, len(band), across, -1)
            torch.add(outputs.permute(2, 0, 3, 1, 4), self._bias, out=place)
        return result.view(4 * across, 4 * across, -1)[:side, :side]


class Dense:
    """Sums the weights of the inputs that are not zero: reading weights is all of its cost."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._by_input, self._bias = weight.flatten(1).T.contiguous(), bias

    def __call__(self, values: Tensor) -> Tensor:
        active = values.nonzero().T
        sums = functional.embedding_bag(
            active, self._by_input, mode="sum", per_sample_weights=values[active]
        )
        return sums[0] + self._bias
