"""Find the few sentences that explain an alert.

Each is weighed by the score that the detector gives to it alone. That compares across a timeline
which is no longer there, serves every model, and needs no second pass of the encoder.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Batch
from earlyrisk.features.behaviour import as_read
from earlyrisk.features.sentences import split_sentences
from earlyrisk.report.parts import behaviour_in_words, masked_sentences
from earlyrisk.service.reader import Reader
from earlyrisk.service.schemas import Sign

MOST_SIGNS = 5
#: Of the posts since an alert, so many more signs are kept, the strongest.
_MOST_SINCE_ALERT = 10
#: While an alert stands, this many of the newest sentences are kept, however low they score.
_MOST_NEWEST, _MOST_OF_A_POST = 15, 3
#: In posts. Models forget, so a sign counts for half when it is so old.
_HALF_LIFE = 50


def signs_in(reader: Reader, batch: Batch, rows: Ints, k: Ints) -> list[list[Sign]]:
    """Return, for each of these rows, its sentences and then the rest of it. None is masked yet."""
    found: list[list[Sign]] = [[] for _ in rows]
    if not len(rows):
        return found
    sources = reader.detector.sources
    if "text" in sources:
        sentences = [split_sentences(text) for text in batch.posts["text"][rows]]
        scores = iter(_alone(reader, _of_sentences(reader, batch, rows, sentences)))
        for signs, row, texts in zip(found, rows, sentences, strict=True):
            signs += [Sign(k=k[row], source="text", text=one, score=next(scores)) for one in texts]
    if sources != ("text",):
        rest = _without_text(batch, rows)
        described = zip(_in_words(as_read(rest), sources), _alone(reader, rest), strict=True)
        for signs, row, (text, score) in zip(found, rows, described, strict=True):
            signs += [Sign(k=k[row], source="other", text=text, score=score)] if text else []
    return found


def strongest(signs: Sequence[Sign], neutral: float, most: int = MOST_SIGNS) -> list[Sign]:
    """Return the few that count most by now, without repeats."""
    latest = max((sign.k for sign in signs), default=0)
    ranked = sorted(
        signs, key=lambda sign: (neutral - sign.score) * 0.5 ** ((latest - sign.k) / _HALF_LIFE)
    )
    distinct: dict[str, Sign] = {}
    for sign in ranked:
        distinct.setdefault(sign.text, sign)
    return sorted(list(distinct.values())[:most], key=lambda sign: -sign.score)


def of_alert(signs: Sequence[Sign], neutral: float, alert_k: int, k: int) -> list[Sign]:
    """Return the evidence of an alert that stands after post `k`, strongest first.

    Later posts have places of their own, so that older and stronger sentences cannot hide them.
    """
    telling = [sign for sign in signs if sign.score > neutral or sign.k <= alert_k]
    kept = strongest(telling, neutral)
    kept += strongest([sign for sign in telling if sign.k > alert_k], neutral, _MOST_SINCE_ALERT)
    since_alert = sorted((sign for sign in signs if sign.k > alert_k), key=lambda sign: -sign.k)
    newest: dict[str, Sign] = {}
    for _, of_post in groupby(since_alert, lambda sign: sign.k):
        for sign in strongest(list(of_post), neutral, _MOST_OF_A_POST):
            newest.setdefault(sign.text, sign)
    kept += list(newest.values())[:_MOST_NEWEST]
    distinct = {sign.text: sign for sign in sorted(kept, key=lambda sign: sign.k)}
    return sorted(distinct.values(), key=lambda sign: -sign.score)


def mask(signs: Sequence[Sign], posts: Sequence[str]) -> None:
    """Mask each sentence as a part of its post, since an address may lie across its end."""
    distinct = list(dict.fromkeys(posts))
    masked = {
        post: dict(zip(split_sentences(post), sentences, strict=True))
        for post, sentences in zip(distinct, masked_sentences(pl.Series(distinct)), strict=True)
    }
    for sign, post in zip(signs, posts, strict=True):
        sign.text = masked[post][sign.text]


def _alone(reader: Reader, batch: Batch) -> list[float]:
    count = len(batch.posts)
    return reader.fitted.read_whole(batch, [{}] * count)[0]["score"].tolist() if count else []


def _of_sentences(reader: Reader, batch: Batch, rows: Ints, sentences: list[list[str]]) -> Batch:
    """Return a batch in which each sentence is a subject's only post."""
    texts = pl.Series("text", [one for some in sentences for one in some], pl.String)
    posts = reader.blank[np.zeros(len(texts), int)].with_columns(texts)
    ones, (_, own) = np.ones(len(texts), int), Timelines(batch.sentence_counts).take(rows)
    encoder = reader.detector.encoder
    return replace(
        batch,
        posts=posts,
        timelines=Timelines(ones),
        sentence_counts=ones * bool(len(own)),
        embeddings=batch.embeddings[own],
        terms=batch.terms[own],
        extracted={one: one(posts, encoder) for one in batch.extracted} if len(texts) else {},
        vectors=np.empty((len(texts), 0), np.float32),
    )


def _without_text(batch: Batch, rows: Ints) -> Batch:
    """Return a batch in which each post's pictures and behaviour are a subject's only post."""
    return replace(
        batch,
        posts=batch.posts[rows],
        timelines=Timelines(np.ones(len(rows), int)),
        sentence_counts=np.zeros(len(rows), int),
        embeddings=batch.embeddings[:0],
        terms=batch.terms[:0],
        extracted={one: values[rows] for one, values in batch.extracted.items()},
        vectors=batch.vectors[rows],
    )


def _in_words(posts: pl.DataFrame, sources: Sequence[str]) -> list[str]:
    pictures = [f"{n} picture{'s' * (n > 1)}" * bool(n) for n in posts["image"].list.len()]
    habits = behaviour_in_words(posts) if "behaviour" in sources else [""] * len(posts)
    return [", ".join(filter(None, both)) for both in zip(pictures, habits, strict=True)]
