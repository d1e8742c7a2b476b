"""The counts behind the 256 features that can be taken from each post alone, without training."""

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
from earlyrisk.features.linguistic.english import english_tallies, tagged_words
from earlyrisk.features.linguistic.lexicon import Lexicon
from earlyrisk.features.linguistic.tokens import Tokens
from earlyrisk.features.linguistic.word_lists import empath_entries, word_list

#: The hour, in the post's local time, before which a post counts as written at night.
NIGHT_ENDS = 7
#: Stands for a post in another language, or with too few words to tell.
UNKNOWN_LANGUAGE = -1

_SEASONS = [column.name for column in FEATURES if column.family == "seasons"]
#: Features that also count the entries of other lists, and those lists.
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
        r"\[\p{Han}{1,4}\]",  # Weibo and WeChat write their emoticons this way.
        r"[\p{Extended_Pictographic}--[©®™]](?:[\p{Emoji_Modifier}\ufe0f]|\u200d.)*",
    ]
)


@dataclass(frozen=True)
class Tallies(Feature[csr_array]):
    """Each post's counts, with a column for each name in `TALLIES`."""

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> csr_array:
        texts = posts["text"]
        tokens = Tokens.of(texts)
        words, languages = tokens.texts.lengths, post_languages(tokens)
        tallies = _as_tallies(_language_free_counts(posts, words))
        for index, language in enumerate(LANGUAGES):
            if not (chosen := languages == index).any():
                continue
            counts = {f"words_{language}": words}
            if language in FEATURES[AT["capitals"]].languages:
                counts["capitals"] = texts.str.count_matches(_CAPITALS).to_numpy()
            if language == "en":
                counts |= english_tallies(texts, tokens)
            tallies += only_posts(
                chosen, _as_tallies(counts) + built_in_lexicon(language).count(tokens)
            )
        return tallies


def only_posts(posts: Bools, tallies: csr_array) -> csr_array:
    """Return the tallies with zeros in the rows of all but the flagged posts."""
    return csr_array(tallies.multiply(posts[:, None]))


@cache
def built_in_lexicon(language: str) -> Lexicon:
    """Return a language's built-in lists as one lexicon. The English one includes Empath's."""
    rows = [
        (word, column.name, -1 if word.startswith("-") else 1)
        for column in FEATURES
        if column.listed and language in column.languages and column.family != "empath"
        for name in [column.name, *_INCLUDES.get(column.name, [])]
        if language in FEATURES[AT[name]].languages
        for word in word_list(language, name)
        if name == column.name or not word.startswith("-")
    ]
    entries = pl.DataFrame(rows, ["word", "category", "weight"], orient="row")
    if language == "en":
        entries = pl.concat([entries, empath_entries().with_columns(weight=pl.lit(1, pl.Int64))])
    return Lexicon.of(entries)


def post_languages(tokens: Tokens) -> Ints:
    """Return each text's index in `LANGUAGES`, or `UNKNOWN_LANGUAGE`, by a vote of its words."""

    def matching(pattern: str) -> Bools:
        return tokens.words.str.contains(pattern).to_numpy()

    votes = matching(r"^\p{L}") & ~tokens.among(word_list("signs", "shared"))
    is_other = tokens.among(word_list("signs", "other")) | matching(r"[\p{L}--[a-záéíóúüñ\p{Han}]]")
    is_spanish = (tokens.among(word_list("signs", "spanish")) | matching("[áíóúñ]")) & ~is_other
    is_english = tokens.among(tagged_words()) & votes & ~is_spanish & ~is_other
    words, english, spanish, other, han, kana = map(
        tokens.total,
        [votes, is_english, is_spanish, is_other, matching(r"\p{Han}"), matching(r"\p{Hiragana}")],
    )
    found = {
        "zh": (2 * han > words) & (kana == 0),
        # Spanish needs fewer votes, as only its commonest words are listed, but most English ones.
        "es": (spanish > 2 * other) & (2 * spanish > english) & (5 * spanish >= words),
        "en": (2 * english >= words) & (english > 2 * (spanish + other)),
    }
    return np.select(
        list(found.values()), [LANGUAGES.index(code) for code in found], UNKNOWN_LANGUAGE
    )


def _language_free_counts(posts: pl.DataFrame, words: Ints) -> dict[str, Ints]:
    """Return the counts that do not depend on language. A post without a kind is not a comment."""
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
    } | {name: time.dt.month() % 12 // 3 == index for index, name in enumerate(_SEASONS)}
    table = posts.with_columns(**counts).select(pl.col(counts).cast(pl.Int64).fill_null(0))
    return {column.name: column.to_numpy() for column in table}


def _as_tallies(counts: Mapping[str, Ints]) -> csr_array:
    """Return a table with the columns of `TALLIES`, in which only these counts are filled in."""
    packed = csr_array(np.column_stack(list(counts.values())).astype(np.int32))
    columns = np.array([AT[name] for name in counts], np.int32)
    return csr_array(
        (packed.data, columns[packed.indices], packed.indptr), (packed.shape[0], len(AT))
    )
