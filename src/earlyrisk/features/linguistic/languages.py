"""Which language each post is in, from its own words alone."""

import numpy as np

from earlyrisk._utils.arrays import Bools, Ints
from earlyrisk.features.linguistic.columns import LANGUAGES
from earlyrisk.features.linguistic.english import tagged_words
from earlyrisk.features.linguistic.tokens import Tokens
from earlyrisk.features.linguistic.word_lists import own_list

#: Another language, or too little to tell by.
UNKNOWN = -1


def languages_of(tokens: Tokens) -> Ints:
    """Return each text's place in `LANGUAGES`, or `UNKNOWN`. Its words vote."""

    def spelt(pattern: str) -> Bools:
        return tokens.words.str.contains(pattern).to_numpy()

    votes = spelt(r"^\p{L}") & ~tokens.among(own_list("signs", "shared"))
    is_other = tokens.among(own_list("signs", "other")) | spelt(r"[\p{L}--[a-záéíóúüñ\p{Han}]]")
    is_spanish = (tokens.among(own_list("signs", "spanish")) | spelt("[áíóúñ]")) & ~is_other
    is_english = tokens.among(tagged_words()) & votes & ~is_spanish & ~is_other
    words, english, spanish, other, han, kana = map(
        tokens.total,
        [votes, is_english, is_spanish, is_other, spelt(r"\p{Han}"), spelt(r"\p{Hiragana}")],
    )
    found = {
        "zh": (2 * han > words) & (kana == 0),
        # Only Spanish's commonest words are listed, against most of English's.
        "es": (spanish > 2 * other) & (2 * spanish > english) & (5 * spanish >= words),
        "en": (2 * english >= words) & (english > 2 * (spanish + other)),
    }
    return np.select(list(found.values()), [LANGUAGES.index(one) for one in found], UNKNOWN)
