"""DINOv2-small (Oquab et al., 2023), a vision transformer trained without labels."""

import torch
from torch import Tensor
from torch.nn import functional

_PATCH, _WIDTH, _HEADS, _LAYERS = 14, 384, 6, 12


class Dinov2:
    def __init__(self, weights: dict[str, Tensor], side: int) -> None:
        self._weights = weights
        # Positions were learned on a grid of 37 by 37 patches, and are shrunk to ours.
        positions = weights["embeddings.position_embeddings"][0]
        grid = positions[1:].T.reshape(1, _WIDTH, 37, 37)
        self._positions = functional.interpolate(grid, side // _PATCH, mode="bicubic")
        self._class_token = weights["embeddings.cls_token"][0] + positions[:1]

    def __call__(self, pixels: Tensor) -> Tensor:
        """From (side, side, 3) to the class token."""
        projection = self._layer("embeddings.patch_embeddings.projection")
        patches = functional.conv2d(pixels[None].permute(0, 3, 1, 2), *projection, stride=_PATCH)
        tokens = torch.cat([self._class_token, (patches + self._positions).reshape(_WIDTH, -1).T])
        for number in range(_LAYERS):
            tokens = self._block(tokens, f"encoder.layer.{number}")
        return self._norm(tokens, "layernorm")[0]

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

    def _linear(self, tokens: Tensor, name: str) -> Tensor:
        return functional.linear(tokens, *self._layer(name))

    def _norm(self, tokens: Tensor, name: str) -> Tensor:
        return functional.layer_norm(tokens, [_WIDTH], *self._layer(name), eps=1e-6)

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
