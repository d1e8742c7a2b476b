"""What training settles: the unigrams and the user's lexicon, both as hashes."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from earlyrisk.arrays import Arrays, Bools, Ints
from earlyrisk.errors import InputError
from earlyrisk.features.batch import Batch
from earlyrisk.features.linguistic.columns import AT, FEATURES, LANGUAGES, NAMES, UNIGRAMS, WORDS_IN
from earlyrisk.features.linguistic.lexicon import Lexicon
from earlyrisk.features.linguistic.lexicon_file import lexicon_language, read_lexicon
from earlyrisk.features.linguistic.tallies import Tallies, only
from earlyrisk.features.linguistic.tokens import Tokens, plain_words
from earlyrisk.features.linguistic.word_lists import own_list
from earlyrisk.features.terms import choose_vocabulary, in_vocabulary
from earlyrisk.features.words import Words, count_words, hash_words, split_words

EXTRACTORS = (Tallies(), Words())

_NO_WORD = -1


def learn_features(batch: Batch, at_risk: Bools, lexicon: str = "") -> Arrays:
    """Choose the unigrams, in the cohort's main language, and take in a lexicon file if named."""
    words = batch[Tallies()][:, WORDS_IN].sum(axis=0)
    language = int(words.argmax())
    learned: Arrays = {
        "unigrams": _commonest(batch, at_risk, language),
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
    """Return `Tallies` with the unigrams counted, and the user's lists in place of ours."""
    tallies, unigrams = batch[Tallies()], learned["unigrams"]
    order = np.argsort(unigrams)
    uses = in_vocabulary(count_words(batch[Words()]), unigrams[order])
    uses = csr_array((uses.data.astype(np.int32), order[uses.indices], uses.indptr), tallies.shape)
    tallies = tallies + only(_written_in(batch, int(learned["unigram_language"])), uses)
    if "lexicon_keys" in learned:
        lexicon = Lexicon.from_arrays(learned)
        ours = tallies.multiply(np.isin(np.arange(len(AT)), lexicon.weights.indices))
        change = lexicon.count(Tokens.of(batch.posts["text"])) - ours
        tallies += only(_written_in(batch, int(learned["lexicon_language"])), change)
    return tallies


def served(learned: Arrays) -> Bools:
    """Flag, for each language and feature, whether the feature can be counted in it."""
    flags = np.array([[one in column.languages for column in FEATURES] for one in LANGUAGES])
    flags[:, :UNIGRAMS] = False
    flags[learned["unigram_language"], :UNIGRAMS] = learned["unigrams"] != _NO_WORD
    if "lexicon_keys" in learned:
        flags[learned["lexicon_language"], Lexicon.from_arrays(learned).weights.indices] = True
    return flags


def _written_in(batch: Batch, language: int) -> Bools:
    flags: Bools = batch[Tallies()][:, [WORDS_IN[language]]].toarray()[:, 0] > 0
    return flags


def _commonest(batch: Batch, at_risk: Bools, language: int) -> Ints:
    """Return the content words that those at risk use most, of those that enough subjects use."""
    posts = np.flatnonzero(_written_in(batch, language))
    counts, owner = count_words(batch[Words()][posts]), batch.timelines.owner[posts]
    shared = choose_vocabulary(counts, batch.groups[owner])
    vocabulary = np.setdiff1d(shared, _function_words(language))
    uses = in_vocabulary(counts[at_risk[owner]], vocabulary).astype(np.int64).sum(axis=0)
    best = np.argsort(-uses, kind="stable")[:UNIGRAMS]
    chosen = vocabulary[best[uses[best] > 0]]
    return np.pad(chosen, (0, UNIGRAMS - len(chosen)), constant_values=_NO_WORD)


@cache
def _function_words(language: int) -> Ints:
    """With or without accents; and numbers, letters and the pieces of links."""
    listed = pl.Series(list(own_list(LANGUAGES[language], "function_words")))
    words = split_words(pl.concat([listed, plain_words(listed)])).explode()
    return hash_words([*words, *own_list("signs", "scraps"), *map(str, range(2100))])
