"""A Transformer over the embeddings of messages, with their cosines to an anchor."""

import numpy as np
import torch
from backends import load
from networks import train_and_replay
from replaying import folds
from tables import read_posts
from torch import nn

posts = read_posts()
encoded = torch.tensor(load("default").encode([*posts["text"], "I feel depressed"]))
embeddings, anchor = encoded[:-1], encoded[-1]


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attend = nn.TransformerEncoderLayer(len(anchor), 2, 128, 0, batch_first=True)
        hidden = nn.Linear(len(anchor) + 2, 60), nn.BatchNorm1d(60), nn.ReLU()
        self.head = nn.Sequential(*hidden, nn.Linear(60, 2))

    def forward(self, messages: torch.Tensor) -> torch.Tensor:
        real = messages.any(2, keepdim=True)
        cosines = nn.functional.cosine_similarity(messages, anchor, dim=2)[..., None]
        read = torch.cat([self.attend(messages, src_key_padding_mask=~real[..., 0]), cosines], 2)
        return self.head(torch.cat([(read * real).sum(1) / real.sum(1), cosines.amax(1)], 1))


def inputs(rows: np.ndarray) -> tuple[torch.Tensor]:
    timelines = [embeddings[row + 1 - min(posts["k"][row], 100) : row + 1] for row in rows]
    return (nn.utils.rnn.pad_sequence(timelines, batch_first=True),)


train_and_replay(Network(), inputs, posts, next(folds(posts, 5)), epochs=40, batch=16)
