"""DINOv2-small (Oquab et al., 2023), a vision transformer trained without labels."""

import torch
from torch import Tensor
from torch.nn import functional

from earlyrisk.features.pictures.layers import Layers

_PATCH, _WIDTH, _HEADS, _LAYERS = 14, 384, 6, 12
#: The mean of the last few layers tells pleasant from unpleasant better than the last alone.
_POOLED_LAYERS = 4


class Dinov2(Layers):
    def __init__(self, weights: dict[str, Tensor], side: int) -> None:
        self._weights = weights
        # Positions were learned on a grid of 37 by 37 patches, and are shrunk to ours.
        positions = weights["embeddings.position_embeddings"][0]
        grid = positions[1:].T.reshape(1, _WIDTH, 37, 37)
        self._positions = functional.interpolate(grid, side // _PATCH, mode="bicubic")
        self._class_token = weights["embeddings.cls_token"][0] + positions[:1]

    def __call__(self, pixels: Tensor) -> Tensor:
        """From (side, side, 3) to the class token, normalised and averaged over layers."""
        projection = self._layer("embeddings.patch_embeddings.projection")
        patches = functional.conv2d(pixels[None].permute(0, 3, 1, 2), *projection, stride=_PATCH)
        tokens = torch.cat([self._class_token, (patches + self._positions).reshape(_WIDTH, -1).T])
        class_tokens = []
        for number in range(_LAYERS):
            tokens = self._block(tokens, f"encoder.layer.{number}")
            class_tokens.append(tokens[0])
        return self._norm(torch.stack(class_tokens[-_POOLED_LAYERS:]), "layernorm").mean(0)

    def _block(self, tokens: Tensor, block: str) -> Tensor:
        normed = self._norm(tokens, f"{block}.norm1")
        query, key, value = (
            self._linear(normed, f"{block}.attention.attention.{part}")
            .view(1, len(tokens), _HEADS, -1)
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        heads = functional.scaled_dot_product_attention(query, key, value)
        change = self._linear(
            heads[0].transpose(0, 1).flatten(1), f"{block}.attention.output.dense"
        )
        tokens = tokens.addcmul(change, self._weights[f"{block}.layer_scale1.lambda1"])
        hidden = self._linear(self._norm(tokens, f"{block}.norm2"), f"{block}.mlp.fc1")
        change = self._linear(functional.gelu(hidden), f"{block}.mlp.fc2")
        return tokens.addcmul(change, self._weights[f"{block}.layer_scale2.lambda1"])
