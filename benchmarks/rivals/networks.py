"""Train a network on whole timelines, and replay a fifth of the subjects, each k afresh."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from replaying import last_rows
from tables import write_run


def train_and_replay(
    network: torch.nn.Module,
    inputs: Callable[[np.ndarray], tuple[torch.Tensor, ...]],
    posts: pd.DataFrame,
    split: tuple[np.ndarray, np.ndarray],
    *,
    epochs: int,
    batch: int,
) -> None:
    """`inputs` gives, for some rows, the timelines up to those posts."""
    train, held = split
    last, labels = train[last_rows(posts.iloc[train])], torch.tensor(posts["label"].to_numpy())
    optimiser, random = torch.optim.Adam(network.parameters(), 2e-4), np.random.default_rng(0)
    for _ in range(epochs):
        for rows in np.array_split(random.permutation(last), -(-len(last) // batch)):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(*inputs(rows)), labels[rows]).backward()
            optimiser.step()
    network.eval()
    with torch.inference_mode():
        logits = [network(*inputs(rows)) for rows in np.array_split(held, -(-len(held) // 64))]
    scores = torch.cat(logits).softmax(1)[:, 1].numpy()
    write_run(posts.iloc[held], scores, scores > 0.5)
