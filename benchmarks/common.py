"""What the benchmarks share."""

import argparse
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import earlyrisk as er
from earlyrisk.features.batch import Batch
from earlyrisk.models import MODELS

REAL = ["cssrs", "esconv"]
COMPOSED = [
    "composed-depression-en",
    "composed-eating-en",
    "composed-depression-es",
    "composed-multimodal-zh",
]
SEEDS = (0, 1, 2)


def parser(description: str, *, cache: bool = False) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds the cohorts")
    if cache:
        arguments.add_argument("--cache", required=True, help="a folder for embeddings")
    return arguments


def unseen_third(subjects: Iterable[str]) -> np.ndarray:
    """Flag the subjects who took no part in choosing any model's design or defaults."""
    return np.array([zlib.crc32(subject.encode()) % 3 == 0 for subject in subjects])


def fitted_once(names: Iterable[str]) -> list[er.Model]:
    """Return models that remember their work on each fold, for trying many policies on one seed."""
    done: dict[tuple[object, ...], Any] = {}

    def once(work: Callable[[], Any], batch: Batch, *key: object) -> Any:
        key += tuple(batch.posts["subject"].unique(maintain_order=True))
        if key not in done:
            done[key] = work()
        return done[key]

    def remembering(kind: type[er.Model]) -> er.Model:
        maker = kind.name.removeprefix("forest-")  # of vectors: forest-doc2vec has doc2vec's

        class Remembering(kind):
            def learn_vectors(self, batch: Batch, seed: int) -> Any:
                return once(lambda: kind.learn_vectors(self, batch, seed), batch, maker)

            def post_vectors(self, learned: Any, batch: Batch) -> Any:
                fold = id(learned.get("vocabulary"))
                return once(lambda: kind.post_vectors(self, learned, batch), batch, maker, fold)

            def fit(self, batch: Batch, labels: np.ndarray, seed: int) -> Any:
                key = kind, labels.tobytes(), batch.vectors[:9].tobytes()
                return once(lambda: kind.fit(self, batch, labels, seed), batch, *key)

        return Remembering()

    return [remembering(MODELS[name]) for name in names]
