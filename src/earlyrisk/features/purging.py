"""Erase the embeddings of subjects who have withdrawn from a cache."""

import logging
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, get_args

import polars as pl

from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.duplicates import PERSON
from earlyrisk.features.encoder.cache import cache_files, keep_only, key_of
from earlyrisk.features.language import Language
from earlyrisk.features.messages import emoji_to_words
from earlyrisk.features.pictures.encoding import content_hash
from earlyrisk.features.pictures.files import Fault
from earlyrisk.features.sentences import encoded_forms
from earlyrisk.features.sources import has_pictures

log = logging.getLogger(__name__)


class Purged(NamedTuple):
    """The result of `purge`.

    Attributes
    ----------
    removed, kept : int
        How many embeddings were erased, and how many remain, over all encoders.
    """

    removed: int
    kept: int


def purge(
    cache: PathLike, cohort: Cohort | Iterable[Cohort], subjects: str | Iterable[str] = ()
) -> Purged:
    """Erase subjects from a cache of embeddings.

    A cache does not record whose each embedding is. So this keeps only the embeddings of the other
    subjects' posts and pictures. That also erases a subject's masked posts and older exports, and
    their sentences that others wrote too. The old files are overwritten with zeros. End other runs
    on the cache first, as they may write the embeddings back.

    Parameters
    ----------
    cache : str or path
        The folder of the cache.
    cohort : Cohort or iterable of Cohort
        The posts of every study that shares the cache.
    subjects : str or iterable of str, optional
        The ids of the subjects to erase. Leave this out if their posts are already gone from
        `cohort`.

    Returns
    -------
    Purged
        A named tuple of how many embeddings were `removed` and `kept`.

    Raises
    ------
    InputError
        If the folder holds no cache, or a subject is not in `cohort`. Nothing is erased then.

    Examples
    --------
    >>> import earlyrisk as er
    >>> purged = er.purge("cache/", er.read("study/"), "p07")
    >>> purged.removed > 0
    True
    """
    files = cache_files(Path(cache))
    if not files:
        raise InputError(f"{cache} holds no cache. Name the folder that was given to --cache.")
    cohorts = [cohort] if isinstance(cohort, Cohort) else list(cohort)
    leaving = [subjects] if isinstance(subjects, str) else list(map(str, subjects))
    if unknown := sorted(set(leaving).difference(*(study.people for study in cohorts))):
        raise InputError(
            f"The posts have no subject {examples(unknown)}, so nothing was purged. Check the id. "
            "If their posts are already deleted, leave out --subject."
        )
    leaves = PERSON.is_in(pl.Series(leaving, dtype=pl.String).implode())
    keys = set[bytes]().union(*(_cache_keys(study.posts.filter(~leaves)) for study in cohorts))
    keys.difference_update(*(_cache_keys(study.posts.filter(leaves)) for study in cohorts))
    counts = [count for file in files if (count := keep_only(file, keys))]
    if unreadable := len(files) - len(counts):
        log.warning("Erased %s whole.", counted(unreadable, "unreadable cache file"))
    return Purged(sum(removed for removed, _ in counts), sum(kept for _, kept in counts))


def _cache_keys(posts: pl.DataFrame) -> set[bytes]:
    """Return the cache keys of these posts: of their texts, sentences and pictures.

    If a model uses a key that is not among these, its embedding is erased and computed again.
    """
    texts = posts["text"].unique().to_list()
    keys = {key_of(form) for text in texts for form in encoded_forms(text)}
    if find_spec("emoji"):
        for language in set(get_args(Language)) - {"auto"}:
            keys.update(map(key_of, set(emoji_to_words(texts, language)).difference(texts)))
    if has_pictures(posts):
        hashes = map(content_hash, posts["image"].explode().drop_nulls().unique())
        keys.update(key_of(digest) for digest in hashes if not isinstance(digest, Fault))
    return keys
