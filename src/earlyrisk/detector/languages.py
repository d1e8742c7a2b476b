"""Keep a detector that knows only the words of training from cohorts in other languages."""

import polars as pl

from earlyrisk.errors import InputError
from earlyrisk.features.language import bytes_by_language

#: Less text than this says too little of a cohort's language.
_FEWEST_BYTES = 1000
#: A language with a smaller share of the text is a stray post, or a misjudged one.
_LEAST_SHARE = 0.05


def learned_languages(posts: pl.DataFrame) -> tuple[str, ...]:
    """Return the languages of training posts, the commonest first."""
    found = bytes_by_language(posts)
    least = _LEAST_SHARE * found.total()
    return tuple(language for language, size in found.most_common() if size >= least)


def check_languages(learned: tuple[str, ...], posts: pl.DataFrame) -> None:
    """Refuse posts with next to nothing in these languages. With none, nothing is known."""
    if not learned or posts["text"].str.len_bytes().cast(pl.Int64).sum() < _FEWEST_BYTES:
        return
    found = bytes_by_language(posts)
    readable = sum(found[language] for language in learned)
    if found.total() >= _FEWEST_BYTES and readable < _LEAST_SHARE * found.total():
        raise InputError(
            f"The posts are not in the language of training: they are mostly in "
            f"{found.most_common(1)[0][0]!r}, and this detector knows only words of "
            f"{', '.join(map(repr, learned))}. Train on posts in their language, or choose a "
            "multilingual model such as evidence."
        )
