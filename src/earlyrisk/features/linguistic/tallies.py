"""Count, in each post alone, everything that needs no training."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Bools, Ints
from earlyrisk.data.columns.zones import local_times
from earlyrisk.features.batch import Feature
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.linguistic.columns import AT, FEATURES, LANGUAGES
from earlyrisk.features.linguistic.english import english_tallies
from earlyrisk.features.linguistic.languages import languages_of
from earlyrisk.features.linguistic.lexicon import Lexicon
from earlyrisk.features.linguistic.tokens import Tokens
from earlyrisk.features.linguistic.word_lists import empath_entries, own_list

NIGHT_ENDS = 7  # o'clock, by the post's own clock

_SEASONS = [column.name for column in FEATURES if column.family == "seasons"]
#: Lists whose entries count for another feature too.
_INCLUDES = {
    "first_person": ["i", "me", "my", "mine", "myself"],
    "symptoms_and_drugs": ["antidepressants"],
    "negative": ["negative_emotions"],
}
_CAPITALS = r"\b\p{Lu}[\p{Lu}'’]*\p{Lu}\b"
_EMOTICON = "|".join(
    [
        r"[:;=]['-]?(?:[()]+|[DPpOo]\b|[/|](?:\s|$))",
        r"\b[xX]D+\b|</?3+\b|\^_*\^|[-T;>]_+[-T;<]",
        r"\[\p{Han}{1,4}\]",  # as Weibo and WeChat write theirs
        r"[\p{Extended_Pictographic}--[©®™]](?:[\p{Emoji_Modifier}\ufe0f]|\u200d.)*",
    ]
)


@dataclass(frozen=True)
class Tallies(Feature[csr_array]):
    """Whole numbers, with a column for each of `TALLIES`."""

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> csr_array:
        texts = posts["text"]
        tokens = Tokens.of(texts)
        words, languages = tokens.texts.lengths, languages_of(tokens)
        tallies = _spread(_any_language(posts, words))
        for place, language in enumerate(LANGUAGES):
            if not (chosen := languages == place).any():
                continue
            counts = {f"words_{language}": words}
            if language in FEATURES[AT["capitals"]].languages:
                counts["capitals"] = texts.str.count_matches(_CAPITALS).to_numpy()
            if language == "en":
                counts |= english_tallies(texts, tokens)
            tallies += only(chosen, _spread(counts) + own_lexicon(language).count(tokens))
        return tallies


def only(posts: Bools, tallies: csr_array) -> csr_array:
    """Empty the other posts' rows."""
    return csr_array(tallies.multiply(posts[:, None]))


@cache
def own_lexicon(language: str) -> Lexicon:
    """Return our lists for a language, and for English Empath's too."""
    rows = [
        (word, column.name, -1 if word.startswith("-") else 1)
        for column in FEATURES
        if column.listed and language in column.languages and column.family != "empath"
        for name in [column.name, *_INCLUDES.get(column.name, [])]
        if language in FEATURES[AT[name]].languages
        for word in own_list(language, name)
        if name == column.name or not word.startswith("-")
    ]
    entries = pl.DataFrame(rows, ["word", "category", "weight"], orient="row")
    if language == "en":
        entries = pl.concat([entries, empath_entries().with_columns(weight=pl.lit(1, pl.Int64))])
    return Lexicon.of(entries)


def _any_language(posts: pl.DataFrame, words: Ints) -> dict[str, Ints]:
    """A post of no stated kind is not a comment."""
    time = local_times(posts)
    kind = pl.col("kind").cast(pl.String) if "kind" in posts.columns else pl.lit(None, pl.String)
    text, length, comment = pl.col("text"), pl.lit(pl.Series(words)), kind.eq_missing("comment")
    counts = {
        "writings": pl.lit(1),
        "words": length,
        "punctuation": text.str.count_matches("[!?！？]+"),
        "emoticons": text.str.count_matches(_EMOTICON),
        "with_kind": kind.is_not_null(),
        "posts": ~comment,
        "comments": comment,
        "words_per_post": length * ~comment,
        "words_per_comment": length * comment,
        "with_time": time.is_not_null(),
        "night": time.dt.hour() < NIGHT_ENDS,
    } | {name: time.dt.month() % 12 // 3 == place for place, name in enumerate(_SEASONS)}
    table = posts.with_columns(**counts).select(pl.col(counts).cast(pl.Int64).fill_null(0))
    return {column.name: column.to_numpy() for column in table}


def _spread(counts: Mapping[str, Ints]) -> csr_array:
    """Put each named count in its column."""
    packed = csr_array(np.column_stack(list(counts.values())).astype(np.int32))
    places = np.array([AT[name] for name in counts], np.int32)
    return csr_array(
        (packed.data, places[packed.indices], packed.indptr), (packed.shape[0], len(AT))
    )
