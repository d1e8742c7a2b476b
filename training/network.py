"""The networks as torch trains them, and the batches that they read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from earlyrisk.features.encoder.default import BASE_ENCODER, BASE_REVISION
from earlyrisk.features.encoder.model_files import locate
from earlyrisk.features.symptoms.topics import TOPICS

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WIDTH, HEADS, MAX_TOKENS = 384, 12, 128
#: How many tokens pass through a network at a time. This many fit in a processor's cache.
BATCH_TOKENS = 768

#: Where each part of a layer lies in a BERT checkpoint. The three projections are joined here.
PARTS = {
    "projections": [f"attention.self.{part}" for part in ("query", "key", "value")],
    "attended": ["attention.output.dense"],
    "first_norm": ["attention.output.LayerNorm"],
    "widened": ["intermediate.dense"],
    "narrowed": ["output.dense"],
    "second_norm": ["output.LayerNorm"],
}


@cache
def base_folder() -> Path:
    return locate(BASE_ENCODER, BASE_REVISION)


@cache
def base_weights() -> dict[str, Tensor]:
    return load_file(base_folder() / "model.safetensors", str(DEVICE))


def tokenise(texts: Sequence[str]) -> list[list[int]]:
    tokenizer = Tokenizer.from_file(str(base_folder() / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(list(texts))]


def batches(tokens: Sequence[list[int]], rows: Sequence[int]) -> Iterator[list[int]]:
    """Group these rows by their number of tokens, so that no batch needs padding."""
    by_length = defaultdict(list)
    for row in rows:
        by_length[len(tokens[row])].append(row)
    for length, alike in by_length.items():
        parts = -(-len(alike) * length // BATCH_TOKENS)
        yield from (part.tolist() for part in np.array_split(alike, parts))


def shuffled_batches(
    tokens: Sequence[list[int]], rows: Sequence[int], seed: int
) -> list[list[int]]:
    random = Random(seed)
    found = list(batches(tokens, random.sample(rows, len(rows))))
    return random.sample(found, len(found))


def ids_of(tokens: Sequence[list[int]], rows: list[int]) -> Tensor:
    return torch.tensor([tokens[row] for row in rows], device=DEVICE)


class Layer(nn.Module):
    """One layer of BERT, on tokens that lie end to end."""

    def __init__(self) -> None:
        super().__init__()
        self.projections, self.attended = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.widened, self.narrowed = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH, 1e-12), nn.LayerNorm(WIDTH, 1e-12)

    def forward(self, states: Tensor) -> Tensor:
        by_head = self.projections(states).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = by_head.contiguous()
        # On a CPU, the gradient of torch's fused attention takes longer than all the rest.
        attention = (query @ key.mT * (WIDTH / HEADS) ** -0.5).softmax(-1)
        attended = (attention @ value).transpose(1, 2).flatten(2)
        states = self.first_norm(states + self.attended(attended))
        return self.second_norm(states + self.narrowed(functional.gelu(self.widened(states))))


class Bert(nn.Module):
    """Some layers of the base model, on its token table, which is never trained."""

    def __init__(self, layers: Sequence[int]) -> None:
        super().__init__()
        self.positions = nn.Embedding(MAX_TOKENS, WIDTH)
        self.norm = nn.LayerNorm(WIDTH, 1e-12)
        self.layers = nn.ModuleList(Layer() for _ in layers)
        base = base_weights()
        self.load_state_dict(
            {
                name: torch.cat([base[part] for part in parts])[: len(self.get_parameter(name))]
                for name, parts in self.names_in_checkpoint(layers).items()
            }
        )

    @staticmethod
    def names_in_checkpoint(layers: Sequence[int]) -> dict[str, list[str]]:
        """Map each parameter to its parts in a BERT checkpoint, where the layers are these."""
        modules = {"norm": ["embeddings.LayerNorm"]} | {
            f"layers.{number}.{name}": [f"encoder.layer.{layer}.{part}" for part in parts]
            for number, layer in enumerate(layers)
            for name, parts in PARTS.items()
        }
        return {"positions.weight": ["embeddings.position_embeddings.weight"]} | {
            f"{name}.{kind}": [f"{part}.{kind}" for part in parts]
            for name, parts in modules.items()
            for kind in ("weight", "bias")
        }

    def forward(self, ids: Tensor) -> Tensor:
        """Return the state of each token."""
        base = base_weights()
        words = base["embeddings.word_embeddings.weight"][ids]
        words += base["embeddings.token_type_embeddings.weight"][0]
        states = self.norm(words.to(self.norm.weight.dtype) + self.positions.weight[: ids.shape[1]])
        for layer in self.layers:
            states = layer(states)
        return states


class Head(nn.Module):
    """The sentence model. Its outputs are the logit of each topic, of distress, and of urgency."""

    def __init__(self, width: int = 512) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(WIDTH, width), nn.Linear(width, len(TOPICS) + 2)
        nn.init.constant_(self.output.bias[: len(TOPICS)], -4)

    def forward(self, embeddings: Tensor) -> Tensor:
        # Scaled so that each value is about 1, as torch's initial weights assume.
        scaled = functional.normalize(embeddings.float()) * WIDTH**0.5
        hidden = functional.relu(self.hidden(scaled.to(self.hidden.weight.dtype)))
        return self.output(functional.dropout(hidden, 0.2, self.training)).float()


class Reader(nn.Module):
    """An encoder with a head."""

    def __init__(self, encoder: Bert, head: Head) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, ids: Tensor) -> Tensor:
        return self.head(self.encoder(ids).float().mean(dim=1))
