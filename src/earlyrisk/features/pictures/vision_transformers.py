"""The vision transformers SigLIP and DINOv2, computed from their weights with torch alone."""

import tomllib
from collections.abc import Sequence
from importlib.resources import files
from itertools import zip_longest

import torch
from torch import Tensor
from torch.nn import functional

#: Grim and glad captions, and the direction from the glad to the grim among SigLIP's embeddings.
GRIMNESS = tomllib.loads((files(__package__) / "grimness.toml").read_text("utf-8"))

#: Both networks have this many layers.
_LAYERS = 12
_SIGLIP_HEADS, _SIGLIP_WIDTH, _SIGLIP_PATCH = 12, 768, 16
#: How many of the 196 patches each layer merges into others.
_SIGLIP_MERGES = (32, 28, 24, 20, 16, 12, 12, 8, 8, 4)
_DINO_HEADS, _DINO_WIDTH, _DINO_PATCH = 6, 384, 14
#: The mean of the last few layers tells pleasant from unpleasant better than the last layer alone.
_DINO_POOLED_LAYERS = 4


class _Transformer:
    """Applies a transformer's layers, each found by the name of its weights."""

    _weights: dict[str, Tensor]

    def _linear(self, tokens: Tensor, name: str) -> Tensor:
        return functional.linear(tokens, *self._layer(name))

    def _norm(self, tokens: Tensor, name: str) -> Tensor:
        return functional.layer_norm(tokens, tokens.shape[-1:], *self._layer(name), eps=1e-6)

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


class Siglip(_Transformer):
    """SigLIP's picture encoder. It shares a space with captions, so it can score grimness.

    Each layer merges similar patches (Bolya et al., 2023), which halves the time. A smaller picture
    would save as much, but SigLIP recognises little in one.
    """

    def __init__(self, weights: dict[str, Tensor], merges: Sequence[int] = _SIGLIP_MERGES) -> None:
        self._weights = {name: weights[name] for name in weights if name.startswith("vision")}
        self._merges = merges
        self._grimness = torch.tensor(GRIMNESS["direction"], dtype=torch.float32)

    def __call__(self, pixels: Tensor) -> Tensor:
        """Map pixels of shape (224, 224, 3) to an embedding of 768 values, and its grimness."""
        projection = self._layer("vision_model.embeddings.patch_embedding")
        patches = functional.conv2d(
            pixels[None].permute(0, 3, 1, 2), *projection, stride=_SIGLIP_PATCH
        )
        tokens, sizes = self._encode_patches(patches.reshape(_SIGLIP_WIDTH, -1).T)
        tokens = self._norm(tokens, "vision_model.post_layernorm")

        # Pool the tokens by attention, with a single learned query.
        head, weights = "vision_model.head", self._weights
        matrices, biases = (
            weights[f"{head}.attention.in_proj_{part}"] for part in ("weight", "bias")
        )
        rows = weights[f"{head}.probe"][0], tokens, tokens
        query, key, value = map(functional.linear, rows, matrices.chunk(3), biases.chunk(3))
        pooled = self._linear(_attend(query, key, value, sizes), f"{head}.attention.out_proj")
        pooled = pooled + self._mlp(self._norm(pooled, f"{head}.layernorm"), head)
        vector = functional.normalize(pooled)
        return torch.cat([vector[0], vector @ self._grimness])

    def _encode_patches(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return the last layer's tokens, and how many patches were merged into each."""
        tokens = tokens + self._weights["vision_model.embeddings.position_embedding.weight"]
        sizes = torch.ones(len(tokens), 1)
        for number, count in zip_longest(range(_LAYERS), self._merges):
            block = f"vision_model.encoder.layers.{number}"
            normed = self._norm(tokens, f"{block}.layer_norm1")
            query, key, value = (self._linear(normed, f"{block}.self_attn.{x}_proj") for x in "qkv")
            attended = _attend(query, key, value, sizes)
            tokens = tokens + self._linear(attended, f"{block}.self_attn.out_proj")
            if count:
                tokens, sizes = _merge_tokens(tokens, sizes, key, count)
            tokens = tokens + self._mlp(self._norm(tokens, f"{block}.layer_norm2"), block)
        return tokens, sizes

    def _mlp(self, tokens: Tensor, block: str) -> Tensor:
        hidden = functional.gelu(self._linear(tokens, f"{block}.mlp.fc1"), approximate="tanh")
        return self._linear(hidden, f"{block}.mlp.fc2")


class Dinov2(_Transformer):
    """DINOv2-small (Oquab et al., 2023), which was trained without labels."""

    def __init__(self, weights: dict[str, Tensor], side: int) -> None:
        self._weights = weights
        # The position embeddings were learned on a grid of 37 by 37 patches. Resize them to ours.
        positions = weights["embeddings.position_embeddings"][0]
        grid = positions[1:].T.reshape(1, _DINO_WIDTH, 37, 37)
        self._positions = functional.interpolate(grid, side // _DINO_PATCH, mode="bicubic")
        self._class_token = weights["embeddings.cls_token"][0] + positions[:1]

    def __call__(self, pixels: Tensor) -> Tensor:
        """Map pixels of shape (side, side, 3) to the mean class token of the last layers."""
        projection = self._layer("embeddings.patch_embeddings.projection")
        patches = functional.conv2d(
            pixels[None].permute(0, 3, 1, 2), *projection, stride=_DINO_PATCH
        )
        tokens = torch.cat(
            [self._class_token, (patches + self._positions).reshape(_DINO_WIDTH, -1).T]
        )
        class_tokens = []
        for number in range(_LAYERS):
            tokens = self._block(tokens, f"encoder.layer.{number}")
            class_tokens.append(tokens[0])
        return self._norm(torch.stack(class_tokens[-_DINO_POOLED_LAYERS:]), "layernorm").mean(0)

    def _block(self, tokens: Tensor, block: str) -> Tensor:
        normed = self._norm(tokens, f"{block}.norm1")
        query, key, value = (
            self._linear(normed, f"{block}.attention.attention.{part}")
            .view(1, len(tokens), _DINO_HEADS, -1)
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


def _attend(query: Tensor, key: Tensor, value: Tensor, sizes: Tensor) -> Tensor:
    """Apply attention, with each token weighted by the number of patches merged into it."""
    query, key, value = (
        rows.view(1, len(rows), _SIGLIP_HEADS, -1).transpose(1, 2) for rows in (query, key, value)
    )
    heads = functional.scaled_dot_product_attention(query, key, value, attn_mask=sizes.log().T)
    return heads[0].transpose(0, 1).flatten(1)


def _merge_tokens(tokens: Tensor, sizes: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Merge `count` tokens into others, and return the remaining tokens with their sizes.

    Each token at an even position is paired with the one at an odd position whose key is most
    similar. The most similar pairs are replaced by their mean, weighted by size.
    """
    keys = functional.normalize(keys.view(len(keys), _SIGLIP_HEADS, -1).mean(1))
    similarity, partners = (keys[::2] @ keys[1::2].T).max(1)
    order = similarity.argsort(descending=True, stable=True)
    merging, staying = order[:count], order[count:]
    sums = torch.cat([tokens * sizes, sizes], 1)
    odd = sums[1::2].index_add(0, partners[merging], sums[::2][merging])
    sums = torch.cat([sums[::2][staying], odd])
    return sums[:, :-1] / sums[:, -1:], sums[:, -1:]
