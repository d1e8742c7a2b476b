"""Each sentence's cosine to the anchors of each symptom, and its highest so far by subject."""

import json
import re
from pathlib import Path

import pandas as pd
from backends import load
from tables import read_posts

encoder = load("default")


def sentences_of(posts: pd.DataFrame) -> pd.DataFrame:
    return posts.assign(text=posts["text"].map(re.compile(r"(?<=[.!?])\s+").split)).explode("text")


def profile(posts: pd.DataFrame, sentences: pd.DataFrame) -> tuple[pd.DataFrame, object]:
    """Return the profile after each post, and the sentences' embeddings."""
    anchors = json.loads(Path("anchors.json").read_text())
    names = [name for name, own in anchors.items() for _ in own]
    texts = [*(anchor for own in anchors.values() for anchor in own), *sentences["text"]]
    encoded = encoder.encode(texts, normalize_embeddings=True)
    centres, embeddings = pd.DataFrame(encoded[: len(names)]).groupby(names), encoded[len(names) :]
    cosines = pd.DataFrame(embeddings, sentences.index) @ centres.mean().T
    return cosines.groupby(level=0).max().groupby(posts["subject"]).cummax(), embeddings


if __name__ == "__main__":
    posts = read_posts()
    table, _ = profile(posts, sentences_of(posts))
    posts[["subject", "k"]].join(table).to_csv("out/profile.csv", index=False)
