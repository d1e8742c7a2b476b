"""The counts that exist only for English: parts of speech, tense and those behind readability."""

from functools import cache

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Bools, Ints
from earlyrisk.features.linguistic.tokens import Tokens, plain_words
from earlyrisk.features.linguistic.word_lists import packaged_lines, word_list

#: How many of the commonest words count as familiar in the Dale-Chall score.
FAMILIAR_WORDS = 3000

#: Patterns that guess the tag of an unknown word. The first match wins. With none, it is a noun.
_GUESSES = {
    r"^\d|[^a-z\d]": "SYM",
    "ing$": "VBG",
    "ed$": "VBN",
    "ly$": "RB",
    "(ous|ful|less|ish|ive|ble|al|ic)$": "JJ",
    "(i[sz]e|ify)$": "VB",
}
_SILENT_VOWEL = r"[aeiouy].*([^aeiouyl]e|[aeiouyl]le|[^aeiouytd]ed|[^aeiouyscxzghl]es)$"
_SENTENCE = r"[\p{L}\p{N}](?:[^.!?…\n]|\.\d)*"


@cache
def tagged_words() -> dict[str, str]:
    """Return each word's likeliest Penn tag, from the lexicon that TextBlob's tagger looks up."""
    pairs = packaged_lines("textblob", "en/en-lexicon.txt").str.split(" ")
    written = pairs.list.first()
    word = plain_words(written.str.to_lowercase())
    lexicon = pl.DataFrame({"word": word, "tag": pairs.list.get(1)})
    # Several spellings may have one plain form, and the last wins. Sort the plain spelling last.
    tags = dict(lexicon.sort(word == written, maintain_order=True).iter_rows())
    return tags | dict.fromkeys(word_list("en", "modals"), "MD")


@cache
def _familiar_words() -> set[str]:
    """Return the commonest words by TextBlob's counts, as a stand-in for Dale and Chall's list."""
    pairs = map(str.split, packaged_lines("textblob", "en/en-spelling.txt"))
    common = sorted(pairs, key=lambda pair: -int(pair[1]))[:FAMILIAR_WORDS]
    words = word_list("en", "function_words") | {word for word, _ in common}
    return {word + ending for word in words for ending in ("", "s", "es", "d", "ed", "ing")}


def tag(tokens: Tokens) -> pl.Series:
    """Return a tag for each distinct word. Like TextBlob's tagger, it ignores the context."""
    known = pl.Series(list(map(tagged_words().get, tokens.plain.to_list())), dtype=pl.String)
    word = pl.col("word")
    guesses = [pl.when(word.str.contains(end)).then(pl.lit(tag)) for end, tag in _GUESSES.items()]
    table = pl.DataFrame({"word": tokens.plain, "tag": known})
    return table.select(pl.coalesce("tag", *guesses, pl.lit("NN"))).to_series()


def syllables(words: pl.Series) -> Ints:
    """Estimate each word's number of syllables from its runs of vowels."""
    runs = words.str.count_matches("[aeiouy]+").to_numpy().astype(np.int64)
    counts: Ints = (runs - words.str.contains(_SILENT_VOWEL).to_numpy()).clip(1)
    return counts


def english_tallies(texts: pl.Series, tokens: Tokens) -> dict[str, Ints]:
    """Return the counts of each text by name, assuming that it is English."""
    tags, word_syllables = tag(tokens), syllables(tokens.plain)

    def tagged(pattern: str) -> Bools:
        return tags.str.contains(f"^({pattern})").to_numpy()

    past_time, past_verbs = tokens.among(word_list("en", "past_time")), tagged("VBD|VBN")
    is_number = tokens.plain.str.contains(r"^\d").to_numpy()
    by_word = {
        "adjectives": tagged("JJ"),
        "verbs": tagged("VB|MD"),
        "adverbs": tagged("RB"),
        "nouns": tagged("NN"),
        "overgeneralisation": tagged("JJS|RBS"),
        "past_time": past_time,
        "past_verbs": past_verbs,
        "past_time_and_verbs": past_time | past_verbs,
        "long_words": word_syllables >= 3,
        "rare_words": ~tokens.among(_familiar_words()) & ~is_number,
    }
    return {name: tokens.total(flags) for name, flags in by_word.items()} | {
        "syllables": tokens.total(word_syllables),
        "sentences": texts.str.count_matches(_SENTENCE).to_numpy().clip(1),
        "i_adjective": _self_descriptions(tokens, tagged("JJ|VBN"), tagged("RB")),
    }


def _self_descriptions(tokens: Tokens, adjective: Bools, adverb: Bools) -> Ints:
    """Count phrases such as "I'm tired" and "I just feel so empty", skipping their adverbs."""
    linking = tokens.among(word_list("en", "linking_verbs"))
    subject, contracted = tokens.among(["i", "im", "ive"]), tokens.among(["im"])
    kept = ~adverb[tokens.ids]
    ids, owner = tokens.ids[kept], tokens.texts.owner[kept]

    def follows(flags: Bools) -> Bools:
        """Flag the tokens that come right after a flagged one in the same text."""
        after = np.zeros_like(flags)
        after[1:] = flags[:-1] & (owner[1:] == owner[:-1])
        return after

    linked = contracted[ids] | (linking[ids] & follows(subject[ids]))
    described = (adjective & ~linking)[ids] & follows(linked)
    return np.bincount(owner[described], minlength=len(tokens.texts))
