"""Teach a small network to give the states that a larger one gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from training.fitting import save
from training.network import DEVICE, WIDTH, Bert, batches, ids_of

#: The weight of the squared error on each token, beside the cosine on their mean.
_TOKEN_WEIGHT = 0.3


@dataclass(frozen=True)
class States:
    """Some texts' tokens, and the state that a network gave to each token."""

    tokens: Sequence[list[int]]
    #: The row of each text's first token in `values`.
    starts: Tensor
    values: Tensor

    @classmethod
    def of(cls, network: Bert, tokens: Sequence[list[int]], path: Path) -> Self:
        """Run the network, unless `path` already holds the result."""
        ends = torch.tensor(np.cumsum([0, *map(len, tokens)]))
        if path.exists():
            return cls(tokens, ends[:-1], load_file(path)["states"])
        states = cls(tokens, ends[:-1], torch.empty(ends[-1], WIDTH, dtype=torch.bfloat16))
        network = network.to(DEVICE).bfloat16()
        with torch.no_grad():
            for rows in batches(tokens, range(len(tokens))):
                states.values[states.places(rows)] = network(states.ids(rows)).cpu()
        save({"states": states.values}, path)
        return states

    def ids(self, rows: list[int]) -> Tensor:
        return ids_of(self.tokens, rows)

    def places(self, rows: list[int]) -> Tensor:
        """Return where the tokens of these equally long texts lie in `values`."""
        return self.starts[rows, None] + torch.arange(len(self.tokens[rows[0]]))

    def embeddings(self, rows: list[int]) -> Tensor:
        return self.values[self.places(rows)].to(DEVICE).float().mean(dim=1)

    def distance(self, states: Tensor, rows: list[int]) -> Tensor:
        """Return how far another network's states for these texts are from these."""
        states, wanted = states.float(), self.values[self.places(rows)].to(DEVICE).float()
        cosines = functional.cosine_similarity(states.mean(1), wanted.mean(1))
        errors = (states - wanted).square().mean() / wanted.square().mean()
        return 1 - cosines.mean() + _TOKEN_WEIGHT * errors
