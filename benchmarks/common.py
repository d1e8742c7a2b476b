"""What the benchmarks share."""

import argparse
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from earlyrisk.features.batch import Batch
from earlyrisk.models.classic.doc2vec import ParagraphVectors
from earlyrisk.models.registry import MODELS

REAL = ["cssrs", "esconv", "mmpsy", "worry"]
COMPOSED = [
    "composed-depression-en",
    "composed-eating-en",
    "composed-depression-es",
    "composed-multimodal-zh",
    "composed-suicide-en",
]
#: The built-in detector that suits each cohort's labels.
CONDITIONS = {
    "cssrs": "suicide",
    "esconv": "depression",
    "mmpsy": "depression",
    "worry": "anxiety",
    "composed-depression-en": "depression",
    "composed-eating-en": "eating",
    "composed-depression-es": "depression",
    "composed-multimodal-zh": "suicide",
    "composed-suicide-en": "suicide",
}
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


@contextmanager
def fitting_once() -> Iterator[None]:
    """Have the models remember their work on each fold, for trying many policies on one seed."""
    done: dict[tuple[object, ...], Any] = {}

    def remembering(kind: type, method: str, told_by: Callable[..., tuple[Batch, object]]) -> Any:
        work = getattr(kind, method)

        def once(model: object, *given: Any, **named: Any) -> Any:
            batch, rest = told_by(*given, **named)
            key = method, model, rest, *batch.posts["subject"].unique(maintain_order=True)
            if key not in done:
                done[key] = work(model, *given, **named)
            return done[key]

        return patch.object(kind, method, once)

    def fit(batch: Batch, labels: np.ndarray, seed: int) -> tuple[Batch, object]:
        return batch, (labels.tobytes(), batch.vectors[:9].tobytes())

    patches = [
        *(remembering(kind, "fit", fit) for kind in MODELS.values()),
        remembering(ParagraphVectors, "fit", lambda batch, seed: (batch, None)),
        remembering(
            ParagraphVectors, "transform", lambda known, batch: (batch, id(known["vocabulary"]))
        ),
    ]
    with ExitStack() as stack:
        for patched in patches:
            stack.enter_context(patched)
        yield
