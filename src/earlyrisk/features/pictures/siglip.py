"""SigLIP puts pictures and captions in one space, so it can tell a grim picture without labels.

Like patches are merged as they go (Bolya et al., 2023), which halves the time. Smaller squares
would save as much, but SigLIP sees little in them.
"""

import tomllib
from collections.abc import Sequence
from importlib.resources import files
from itertools import zip_longest

import torch
from torch import Tensor
from torch.nn import functional

from earlyrisk.features.pictures.layers import Layers

GRIMNESS = tomllib.loads((files(__package__) / "grimness.toml").read_text("utf-8"))
_LAYERS, _HEADS, _WIDTH, _PATCH = 12, 12, 768, 16
#: How many of the 196 patches each layer merges away.
_MERGES = (32, 28, 24, 20, 16, 12, 12, 8, 8, 4)


class Siglip(Layers):
    def __init__(self, weights: dict[str, Tensor], merges: Sequence[int] = _MERGES) -> None:
        self._weights = {name: one for name, one in weights.items() if name.startswith("vision")}
        self._merges = merges
        self._grimness = torch.tensor(GRIMNESS["direction"], dtype=torch.float32)

    def __call__(self, pixels: Tensor) -> Tensor:
        """From (224, 224, 3) to 768 values, and then how much nearer they are to grim captions."""
        projection = self._layer("vision_model.embeddings.patch_embedding")
        patches = functional.conv2d(pixels[None].permute(0, 3, 1, 2), *projection, stride=_PATCH)
        tokens, sizes = self._tower(patches.reshape(_WIDTH, -1).T)
        tokens = self._norm(tokens, "vision_model.post_layernorm")

        # One learned query pools the tokens.
        head, weights = "vision_model.head", self._weights
        matrices, biases = (
            weights[f"{head}.attention.in_proj_{one}"] for one in ("weight", "bias")
        )
        rows = weights[f"{head}.probe"][0], tokens, tokens
        query, key, value = map(functional.linear, rows, matrices.chunk(3), biases.chunk(3))
        pooled = self._linear(_attend(query, key, value, sizes), f"{head}.attention.out_proj")
        pooled = pooled + self._mlp(self._norm(pooled, f"{head}.layernorm"), head)
        vector = functional.normalize(pooled)
        return torch.cat([vector[0], vector @ self._grimness])

    def _tower(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return the last layer's tokens, and how many of the first each stands for."""
        tokens = tokens + self._weights["vision_model.embeddings.position_embedding.weight"]
        sizes = torch.ones(len(tokens), 1)
        for number, count in zip_longest(range(_LAYERS), self._merges):
            block = f"vision_model.encoder.layers.{number}"
            normed = self._norm(tokens, f"{block}.layer_norm1")
            query, key, value = (self._linear(normed, f"{block}.self_attn.{x}_proj") for x in "qkv")
            attended = _attend(query, key, value, sizes)
            tokens = tokens + self._linear(attended, f"{block}.self_attn.out_proj")
            if count:
                tokens, sizes = _merged(tokens, sizes, key, count)
            tokens = tokens + self._mlp(self._norm(tokens, f"{block}.layer_norm2"), block)
        return tokens, sizes

    def _mlp(self, tokens: Tensor, block: str) -> Tensor:
        hidden = functional.gelu(self._linear(tokens, f"{block}.mlp.fc1"), approximate="tanh")
        return self._linear(hidden, f"{block}.mlp.fc2")


def _attend(query: Tensor, key: Tensor, value: Tensor, sizes: Tensor) -> Tensor:
    """A merged token draws the attention of all that it stands for."""
    query, key, value = (
        one.view(1, len(one), _HEADS, -1).transpose(1, 2) for one in (query, key, value)
    )
    heads = functional.scaled_dot_product_attention(query, key, value, attn_mask=sizes.log().T)
    return heads[0].transpose(0, 1).flatten(1)


def _merged(tokens: Tensor, sizes: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Merge the `count` even tokens whose keys are most like an odd one's into those."""
    keys = functional.normalize(keys.view(len(keys), _HEADS, -1).mean(1))
    likeness, partners = (keys[::2] @ keys[1::2].T).max(1)
    order = likeness.argsort(descending=True, stable=True)
    going, staying = order[:count], order[count:]
    sums = torch.cat([tokens * sizes, sizes], 1)
    odd = sums[1::2].index_add(0, partners[going], sums[::2][going])
    sums = torch.cat([sums[::2][staying], odd])
    return sums[:, :-1] / sums[:, -1:], sums[:, -1:]
