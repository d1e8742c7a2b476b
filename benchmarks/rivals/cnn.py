"""Three convolutions over the word2vec vectors of the latest 1,000 words, padded with zeros."""

import os

import numpy as np
import torch
from gensim.models import Word2Vec
from gensim.parsing.preprocessing import STOPWORDS
from gensim.utils import simple_preprocess
from networks import train_and_replay
from replaying import folds
from tables import read_posts
from torch import nn

LENGTH, SIZE = 1000, 400

posts = read_posts()
words = [
    [word for word in simple_preprocess(text) if word not in STOPWORDS] for text in posts["text"]
]
split = next(folds(posts, 5))
corpus = [words[row] for row in split[0]]
known = Word2Vec(corpus, vector_size=SIZE, sg=1, epochs=10, min_count=3, workers=os.cpu_count()).wv
ids = [[known.key_to_index[word] for word in post if word in known] for post in words]
vectors = torch.tensor(known.vectors)


def inputs(rows: np.ndarray) -> tuple[torch.Tensor]:
    padded = torch.zeros(len(rows), LENGTH, SIZE)
    for place, row in enumerate(rows):
        timeline = ids[row + 1 - posts["k"][row] : row + 1]
        latest = [word for post in timeline for word in post][-LENGTH:]
        padded[place, : len(latest)] = vectors[latest]
    return (padded.mT,)


def stage(width: int) -> nn.Module:
    return nn.Sequential(nn.Conv1d(width, 32, 5), nn.ReLU(), nn.MaxPool1d(5))


head = nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 2)
network = nn.Sequential(stage(SIZE), stage(32), stage(32), *head)
train_and_replay(network, inputs, posts, split, epochs=20, batch=32)
