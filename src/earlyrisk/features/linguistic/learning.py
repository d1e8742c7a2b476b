"""Compute the 256 features of timelines, and learn the parts of them that need training.

Training chooses the unigrams and takes in the user's lexicon, and stores both as hashes. A feature
is computed from sums of whole numbers, so it is exactly the same however the posts are batched.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk.data.states import gather, scatter
from earlyrisk.features.batch import Batch
from earlyrisk.features.hashing import hash_words
from earlyrisk.features.linguistic.columns import AT, FEATURES, LANGUAGES, NAMES, UNIGRAMS, WORDS_IN
from earlyrisk.features.linguistic.lexicon import Lexicon
from earlyrisk.features.linguistic.lexicon_file import lexicon_language, read_lexicon
from earlyrisk.features.linguistic.tallies import Tallies, only_posts
from earlyrisk.features.linguistic.tokens import Tokens, plain_words
from earlyrisk.features.linguistic.word_lists import word_list
from earlyrisk.features.terms import choose_vocabulary, in_vocabulary
from earlyrisk.features.words import Words, count_words, split_words

#: What a batch must hold for the functions here.
LINGUISTIC_FEATURES = (Tallies(), Words())
#: A feature is missing unless this share of the subject's words is in a language that it covers.
#: Less than that is likely a quotation, or a short post whose language was mistaken.
LEAST_SHARE = 0.25
#: `fewest_posts` is the minimum over blocks of this many writings. Tenths of the timeline
#: would depend on its final length, and so look ahead.
BLOCK = 10

#: The divisor of each rate that does not depend on language. Other such features are plain counts.
_DIVISORS = {
    "punctuation": "writings",
    "emoticons": "writings",
    "words_per_post": "posts",
    "words_per_comment": "comments",
    "night": "with_time",
}
#: Fills the places of unigrams for which training found no word.
_NO_WORD = -1


def learn_features(batch: Batch, at_risk: Bools, lexicon: str = "") -> Arrays:
    """Choose the unigrams, in the cohort's main language, and take in a lexicon file if named."""
    words = batch[Tallies()][:, WORDS_IN].sum(axis=0)
    language = int(words.argmax())
    learned: Arrays = {
        "unigrams": _choose_unigrams(batch, at_risk, language),
        "unigram_language": np.array(language),
    }
    if not lexicon:
        return learned
    entries = read_lexicon(Path(lexicon))
    language = lexicon_language(entries["word"], otherwise=language)
    if not words[language]:
        raise InputError(
            f"{lexicon}: no post is in this lexicon's language, which seems to be "
            f"{LANGUAGES[language]!r}. Give one in the language of the posts: English, Spanish "
            "or Chinese."
        )
    return learned | Lexicon.of(entries).to_arrays() | {"lexicon_language": np.array(language)}


def subject_features(learned: Arrays, batch: Batch) -> Floats:
    """Return a row for each subject's whole timeline, with NaN for what is missing."""
    timelines = batch.timelines
    sums = (timelines.totals.astype(np.int64) @ learned_tallies(learned, batch)).toarray()
    blocks = _comment_blocks(batch, [{}] * len(timelines))[timelines.last]
    return _features(learned, sums.astype(np.float64), blocks)


def running_features(
    learned: Arrays, batch: Batch, states: Sequence[Arrays]
) -> tuple[Floats, list[Arrays]]:
    """Return a row for each post, of the timeline up to it, and each subject's new state."""
    timelines, tallies = batch.timelines, learned_tallies(learned, batch).toarray(order="F")
    sums = timelines.running_sum(tallies, start=gather(states, "tallies", (len(AT),)))
    blocks = _comment_blocks(batch, states)
    last = timelines.last
    states = scatter(tallies=sums[last].astype(np.int64), blocks=blocks[last].astype(np.int64))
    return _features(learned, sums, blocks), states


def feature_names(learned: Arrays, batch: Batch) -> list[str]:
    """Return the columns' names, with each unigram spelt out if the batch holds the word."""
    uses, names = count_words(batch[Words()]), list(NAMES)
    for place, unigram in enumerate(learned["unigrams"].tolist()):
        if (is_use := uses.indices == unigram).any():
            post = int(uses.indptr.searchsorted(is_use.argmax(), "right")) - 1
            words = split_words(batch.posts["text"].slice(post, 1)).item()
            names[place] = f"unigram_{words[int(is_use.argmax() - uses.indptr[post])]}"
    return names


def learned_tallies(learned: Arrays, batch: Batch) -> csr_array:
    """Return `Tallies` with the unigrams counted, and the user's lists replacing built-in ones."""
    tallies, unigrams = batch[Tallies()], learned["unigrams"]
    order = np.argsort(unigrams)
    uses = in_vocabulary(count_words(batch[Words()]), unigrams[order])
    uses = csr_array((uses.data.astype(np.int32), order[uses.indices], uses.indptr), tallies.shape)
    tallies = tallies + only_posts(_written_in(batch, int(learned["unigram_language"])), uses)
    if "lexicon_keys" in learned:
        lexicon = Lexicon.from_arrays(learned)
        built_in = tallies.multiply(np.isin(np.arange(len(AT)), lexicon.weights.indices))
        change = lexicon.count(Tokens.of(batch.posts["text"])) - built_in
        tallies += only_posts(_written_in(batch, int(learned["lexicon_language"])), change)
    return tallies


def _covered_languages(learned: Arrays) -> Bools:
    """Flag, for each language and feature, whether the feature can be counted in it."""
    flags = np.array([[code in column.languages for column in FEATURES] for code in LANGUAGES])
    flags[:, :UNIGRAMS] = False
    flags[learned["unigram_language"], :UNIGRAMS] = learned["unigrams"] != _NO_WORD
    if "lexicon_keys" in learned:
        flags[learned["lexicon_language"], Lexicon.from_arrays(learned).weights.indices] = True
    return flags


def _comment_blocks(batch: Batch, states: Sequence[Arrays]) -> Floats:
    """Return for each post: k, the comments in its block so far, and the most in any block."""
    timelines, owner = batch.timelines, batch.timelines.owner
    read, current, most = gather(states, "blocks", (3,)).T
    k = read[owner] + timelines.k
    comments = batch[Tallies()][:, [AT["comments"]]].toarray()[:, 0]
    keep = np.where(k % BLOCK == 1, 0.0, 1.0)  # The count starts again with each block.
    current = timelines.running_sum(comments, keep=keep, start=current)
    # Raise each subject's values above all earlier ones, so that the running maximum starts afresh.
    offset = owner * (BLOCK + 1)
    most = np.maximum.accumulate(np.maximum(current, most[owner]) + offset) - offset
    return np.column_stack([k, current, most])


def _features(learned: Arrays, sums: Floats, blocks: Floats) -> Floats:
    """Turn rows of summed tallies into rows of features."""

    def total(name: str) -> Floats:
        return sums[:, AT[name]]

    def if_enough(words: Floats) -> Floats:
        """Return these counts of words, with NaN where they are too few to compute a rate."""
        return np.where(words >= np.maximum(LEAST_SHARE * total("words"), 1), words, np.nan)

    values = np.array(sums[:, : len(FEATURES)], order="F")
    # Features that cover the same languages share a divisor: the words in those languages.
    language_sets, set_of_feature = np.unique(
        _covered_languages(learned).T, axis=0, return_inverse=True
    )
    words = [if_enough(sums[:, WORDS_IN] @ languages) for languages in language_sets]
    values[:, AT["fewest_posts"]] = blocks[:, 0].clip(max=BLOCK) - blocks[:, 2]
    for place, column in enumerate(FEATURES):
        if column.languages:
            values[:, place] /= words[set_of_feature.flat[place]]
        elif column.name in _DIVISORS:
            divisor = total(_DIVISORS[column.name])
            values[:, place] /= np.where(divisor > 0, divisor, np.nan)
        if column.needs:
            values[total(f"with_{column.needs}") == 0, place] = np.nan

    english = if_enough(total("words_en"))
    length = english / total("sentences").clip(1)
    syllables, long, rare = (
        total(name) / english for name in ("syllables", "long_words", "rare_words")
    )
    points = (english + 2 * total("long_words")) / total("sentences").clip(1)
    values[:, AT["gunning_fog"]] = 0.4 * (length + 100 * long)
    values[:, AT["flesch_reading_ease"]] = 206.835 - 1.015 * length - 84.6 * syllables
    values[:, AT["linsear_write"]] = points / 2 - (points <= 20)
    values[:, AT["dale_chall"]] = 15.79 * rare + 0.0496 * length + 3.6365 * (rare > 0.05)
    return values


def _written_in(batch: Batch, language: int) -> Bools:
    """Flag the posts that are in this language."""
    flags: Bools = batch[Tallies()][:, [WORDS_IN[language]]].toarray()[:, 0] > 0
    return flags


def _choose_unigrams(batch: Batch, at_risk: Bools, language: int) -> Ints:
    """Return the hashes of the content words that at-risk subjects use most.

    Only words that enough subjects use are candidates.
    """
    posts = np.flatnonzero(_written_in(batch, language))
    counts, owner = count_words(batch[Words()][posts]), batch.timelines.owner[posts]
    shared = choose_vocabulary(counts, batch.groups[owner])
    vocabulary = np.setdiff1d(shared, _excluded_words(language))
    uses = in_vocabulary(counts[at_risk[owner]], vocabulary).astype(np.int64).sum(axis=0)
    best = np.argsort(-uses, kind="stable")[:UNIGRAMS]
    chosen = vocabulary[best[uses[best] > 0]]
    return np.pad(chosen, (0, UNIGRAMS - len(chosen)), constant_values=_NO_WORD)


@cache
def _excluded_words(language: int) -> Ints:
    """Return the hashes of words that are never unigrams.

    Those are function words with or without accents, numbers, single letters and parts of links.
    """
    listed = pl.Series(list(word_list(LANGUAGES[language], "function_words")))
    words = split_words(pl.concat([listed, plain_words(listed)])).explode()
    return hash_words([*words, *word_list("signs", "scraps"), *map(str, range(2100))])
