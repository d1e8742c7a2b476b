"""Turn sums of tallies into the features. The sums are whole, so batching changes no digit."""

from collections.abc import Sequence

import numpy as np

from earlyrisk.arrays import Arrays, Floats
from earlyrisk.features.batch import Batch
from earlyrisk.features.linguistic.columns import AT, FEATURES, WORDS_IN
from earlyrisk.features.linguistic.learning import learned_tallies, served
from earlyrisk.features.linguistic.tallies import Tallies
from earlyrisk.states import gather, scatter

#: A feature is missing unless it could read this share of the subject's words. Below it, what
#: it read is likely a quotation, or a short post taken for the wrong language.
LEAST_SHARE = 0.25
#: `fewest_posts` is over blocks of this many writings: tenths of a timeline would look ahead.
BLOCK = 10

#: What the features that do not hang on language are divided by. The others of them are counts.
_PER = {
    "punctuation": "writings",
    "emoticons": "writings",
    "words_per_post": "posts",
    "words_per_comment": "comments",
    "night": "with_time",
}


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


def _comment_blocks(batch: Batch, states: Sequence[Arrays]) -> Floats:
    """Return for each post: k, the comments in its block so far, and the most in any block."""
    timelines, owner = batch.timelines, batch.timelines.owner
    read, current, most = gather(states, "blocks", (3,)).T
    k = read[owner] + timelines.k
    comments = batch[Tallies()][:, [AT["comments"]]].toarray()[:, 0]
    current = timelines.running_sum(comments, keep=1.0 * (k % BLOCK != 1), start=current)
    apart = owner * (BLOCK + 1)  # lifts each subject above all those before
    most = np.maximum.accumulate(np.maximum(current, most[owner]) + apart) - apart
    return np.column_stack([k, current, most])


def _features(learned: Arrays, sums: Floats, blocks: Floats) -> Floats:
    def total(name: str) -> Floats:
        return sums[:, AT[name]]

    def readable(words: Floats) -> Floats:
        return np.where(words >= np.maximum(LEAST_SHARE * total("words"), 1), words, np.nan)

    values = np.array(sums[:, : len(FEATURES)], order="F")
    sets, chosen = np.unique(served(learned).T, axis=0, return_inverse=True)
    words = [readable(sums[:, WORDS_IN] @ languages) for languages in sets]
    values[:, AT["fewest_posts"]] = blocks[:, 0].clip(max=BLOCK) - blocks[:, 2]
    for place, column in enumerate(FEATURES):
        if column.languages:
            values[:, place] /= words[chosen.flat[place]]
        elif column.name in _PER:
            values[:, place] /= np.where((per := total(_PER[column.name])) > 0, per, np.nan)
        if column.needs:
            values[total(f"with_{column.needs}") == 0, place] = np.nan

    english = readable(total("words_en"))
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
