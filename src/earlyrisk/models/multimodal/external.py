"""Learn from files outside the cohort: a corpus of posts, and a set of labelled pictures.

Every fold and every combination of sources asks for the same fits, so the latest ones are cached
for as long as their files are unchanged.
"""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Arrays
from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.pictures import picture_paths
from earlyrisk.data.duplicates import pairs_across
from earlyrisk.features.captions import Captions
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.pictures.encoding import content_hash, encode_pictures
from earlyrisk.features.pictures.files import Fault
from earlyrisk.features.pictures.posts import check_pictures
from earlyrisk.features.sources import has_pictures
from earlyrisk.models.fitting import FEWEST_PER_CLASS
from earlyrisk.models.multimodal.word2vec import Word2vec
from earlyrisk.readers.formats import source_files
from earlyrisk.readers.reading import read_posts
from earlyrisk.readers.table.loading import read_table

#: Folds that run side by side wait for the first one's result, and then find it in the cache.
_corpus_lock, _pictures_lock = threading.Lock(), threading.Lock()


@dataclass(frozen=True)
class Accuracy:
    """How the picture classifier did on pictures that were held out of its training.

    Attributes
    ----------
    pictures : int
        How many were held out.
    accuracy : float or None
        The share that it labelled right, or None if none could be held out.
    baseline : float or None
        The accuracy of always naming the commoner label.
    """

    pictures: int
    accuracy: float | None
    baseline: float | None

    @classmethod
    def of(cls, layers: Arrays) -> Self:
        """Read it from the confusion matrix that the picture layers store."""
        counts = layers["held_out"]
        if not (total := int(counts.sum())):
            return cls(0, None, None)
        return cls(total, int(np.trace(counts)) / total, int(counts.sum(axis=1).max()) / total)

    def __str__(self) -> str:
        if not self.pictures:
            return "The picture classifier's accuracy is unknown, as no picture could be held out."
        return (
            f"The picture classifier's accuracy is {self.accuracy:.3f} on "
            f"{counted(self.pictures, 'held-out picture')}. Always naming the commoner label "
            f"gives {self.baseline:.3f}."
        )


def check_corpus(path: Path) -> None:
    """Refuse a corpus that cannot be read, before any picture is encoded."""
    read_posts(path)


def check_unseen_posts(path: Path, scored: Cohort) -> None:
    """Refuse a corpus with the timelines of these subjects, under whatever id."""
    if len(shared := np.unique(pairs_across(scored.posts, read_posts(path).posts)[0])):
        raise InputError(
            f"{path} holds the posts of {counted(len(shared), 'subject')} to be scored: "
            f"{examples(scored.people[shared])}. Take them out of it, or leave out the setting "
            "corpus to learn from each fold's training subjects."
        )


def check_unseen_pictures(path: Path, scored: Cohort) -> None:
    """Refuse a set with the pictures of these subjects, under whatever name."""
    if not has_pictures(scored.posts):
        return
    files = scored.posts["image"].explode().drop_nulls().unique()
    theirs = set(map(content_hash, files)).difference(Fault)
    if shared := [file for file in read_picture_set(path) if content_hash(file) in theirs]:
        raise InputError(
            f"{path} labels {counted(len(shared), 'picture')} of subjects that are to be scored: "
            f"{examples(Path(file).name for file in shared)}. Take them out of it, or leave out "
            "the setting pictures to learn from each fold's training subjects."
        )


def corpus_vectors(path: Path, captions: Captions, word2vec: Word2vec, seed: int) -> Arrays:
    """Return the vocabulary and the word vectors of a corpus."""
    with _corpus_lock:
        return _corpus_vectors(path, captions, word2vec, seed, _stamps(source_files(path)))


@lru_cache(maxsize=2)
def _corpus_vectors(
    path: Path, captions: Captions, word2vec: Word2vec, seed: int, _version: object
) -> Arrays:
    corpus = read_posts(path)
    learned = word2vec.learn(captions(corpus.posts, Encoder()), corpus.timelines.owner, seed)
    if not len(learned["vocabulary"]):
        raise InputError(
            f"{path}: no word in this corpus is used by three subjects or more. Give the posts of "
            "more people, each under their own id."
        )
    return learned


def read_picture_set(path: Path) -> dict[str, bool]:
    """Map each picture's absolute path to its label."""
    table = read_table(path)
    if not (columns := picture_paths(table, path.parent)):
        raise InputError(f"{path}: there is no column 'image'. Give a table of image and label.")
    labels = table.flags("label")
    table.require(labels.is_not_null(), "the label is blank. Write 1 for depressive, or else 0")
    table.require(columns[0].list.len() == 1, "this row does not name one picture. Name one")
    rows = pl.DataFrame([columns[0].list.first(), labels.alias("label")])
    agrees = rows.select(pl.col("label") == pl.col("label").first().over("image")).to_series()
    table.require(agrees, "an earlier row gives this picture the other label. Keep one")
    return dict(rows.iter_rows())


def check_picture_set(path: Path) -> None:
    """Refuse a set with too few pictures of a label, or with none that can be read."""
    labels = read_picture_set(path)
    _check_labels(path, list(labels.values()))
    try:
        check_pictures(pl.DataFrame({"image": [list(labels)]}))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def picture_set_layers(
    path: Path, epochs: int, seed: int, cache: PathLike | None, models_folder: PathLike | None
) -> Arrays:
    """Return the picture layers, trained on a set of labelled pictures."""
    with _pictures_lock:
        version = _stamps([path, *map(Path, read_picture_set(path))])
        folders = (Path(folder) if folder else None for folder in (cache, models_folder))
        return _picture_set_layers(path, epochs, seed, *folders, version)


@lru_cache(maxsize=2)
def _picture_set_layers(
    path: Path,
    epochs: int,
    seed: int,
    cache: Path | None,
    models_folder: Path | None,
    _version: object,
) -> Arrays:
    from earlyrisk.models.multimodal.picture_layers import learn

    labels = read_picture_set(path)
    vectors, _, readable = encode_pictures(
        labels, "vgg16", cache=cache, models_folder=models_folder
    )
    shares = np.fromiter(labels.values(), float)[readable]
    _check_labels(path, shares.tolist())
    return learn(vectors, shares, np.arange(len(shares)), epochs, seed)


def _check_labels(path: Path, labels: Sequence[float]) -> None:
    if min(depressive := int(sum(labels)), len(labels) - depressive) < FEWEST_PER_CLASS:
        raise InputError(
            f"{path}: training needs at least {FEWEST_PER_CLASS} readable pictures of each label, "
            f"and has {depressive} of 1 and {len(labels) - depressive} of 0. Add pictures."
        )


def _stamps(files: Iterable[Path]) -> tuple[tuple[Path, int, int], ...]:
    """Return each file's path, size and time of change, as a key for a cache."""
    stamps = []
    for file in files:
        with suppress(OSError, ValueError):
            status = file.stat()
            stamps.append((file.absolute(), status.st_size, status.st_mtime_ns))
    return tuple(stamps)
