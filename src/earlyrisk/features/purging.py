"""Take subjects who have withdrawn out of a cache."""

import logging
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, get_args

import polars as pl

from earlyrisk._utils.errors import InputError, examples
from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.duplicates import PERSON
from earlyrisk.features.encoder.cache import cache_files, keep_only, key_of
from earlyrisk.features.language import Language
from earlyrisk.features.messages import emoji_to_words
from earlyrisk.features.pictures.encoding import content_hash
from earlyrisk.features.pictures.files import Fault
from earlyrisk.features.sentences import split_sentences
from earlyrisk.features.sources import has_pictures

log = logging.getLogger(__name__)


class Purged(NamedTuple):
    """Counts of vectors, over all encoders."""

    removed: int
    kept: int


def purge(
    cache: PathLike, cohort: Cohort | Iterable[Cohort], subjects: str | Iterable[str] = ()
) -> Purged:
    """Keep in the cache only what the cohort accounts for, without these subjects.

    A cache does not say whose a vector is. Keeping only the known, and not removing only the
    known, also reaches masked posts, older exports and subjects whose files are already deleted.
    """
    files = cache_files(Path(cache))
    if not files:
        raise InputError(f"{cache} holds no cache. Name the folder that was given to --cache.")
    cohorts = [cohort] if isinstance(cohort, Cohort) else list(cohort)
    leaving = [subjects] if isinstance(subjects, str) else list(map(str, subjects))
    if unknown := sorted(set(leaving).difference(*(one.people for one in cohorts))):
        raise InputError(
            f"The posts have no subject {examples(unknown)}, so nothing was purged. Check the id. "
            "If their posts are already deleted, leave out --subject."
        )
    leaves = PERSON.is_in(pl.Series(leaving, dtype=pl.String).implode())
    keys = set[bytes]().union(*(_keys(one.posts.filter(~leaves)) for one in cohorts))
    keys.difference_update(*(_keys(one.posts.filter(leaves)) for one in cohorts))
    counts = [count for file in files if (count := keep_only(file, keys))]
    if unreadable := len(files) - len(counts):
        log.warning("Erased %d unreadable cache file(s) whole.", unreadable)
    return Purged(sum(removed for removed, _ in counts), sum(kept for _, kept in counts))


def _keys(posts: pl.DataFrame) -> set[bytes]:
    """Return what models would look these posts up by. One that is missed costs only time."""
    texts = posts["text"].unique().to_list()
    keys = {key_of(form) for text in texts for form in {text, *split_sentences(text)}}
    if find_spec("emoji"):
        for language in set(get_args(Language)) - {"auto"}:
            keys.update(map(key_of, set(emoji_to_words(texts, language)).difference(texts)))
    if has_pictures(posts):
        hashes = map(content_hash, posts["image"].explode().drop_nulls().unique())
        keys.update(key_of(one) for one in hashes if not isinstance(one, Fault))
    return keys
