"""Choose the few sentences that explain an alert.

The service keeps no timelines, so it cannot explain a score as `explain` does. Each sentence is
weighed instead by the score that the detector gives to it alone. That works for every model, and
reuses the embeddings that were computed for the post.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import cast

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Ints
from earlyrisk._utils.errors import counted
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Batch
from earlyrisk.features.behaviour import posts_for_explanation
from earlyrisk.features.sentences import split_sentences
from earlyrisk.report.parts import behaviour_in_words, masked_sentences
from earlyrisk.service.schemas import Excerpt
from earlyrisk.service.scorer import Scorer

#: How many of a subject's strongest excerpts are kept.
MAX_STRONGEST = 5
#: While an alert stands, this many of the strongest excerpts since it was raised are kept too.
_MAX_SINCE_ALERT = 10
#: So are this many of the newest, however low they score, with this many at most from one post.
_MAX_NEWEST, _MAX_OF_A_POST = 15, 3
#: Models forget old posts, so an excerpt counts for half once it is this many posts old.
_HALF_LIFE = 50


def excerpts_of(scorer: Scorer, batch: Batch, rows: Ints, k: Ints) -> list[list[Excerpt]]:
    """Return the scored excerpts of the posts in these rows, not yet masked.

    A post has one for each sentence, and one that describes its pictures and behaviour.
    """
    by_post: list[list[Excerpt]] = [[] for _ in rows]
    if not len(rows):
        return by_post
    sources = scorer.detector.sources
    sentences = [split_sentences(text, batch.splitting) for text in batch.posts["text"][rows]]
    if "text" in sources and any(sentences):
        scores = iter(_scores(scorer, _sentences_as_subjects(scorer, batch, rows, sentences)))
        for excerpts, row, texts in zip(by_post, rows, sentences, strict=True):
            excerpts += [
                Excerpt(k=k[row], source="text", text=text, score=next(scores)) for text in texts
            ]
    if sources != ("text",):
        rest = _other_sources_as_subjects(batch, rows)
        described = zip(
            _describe(posts_for_explanation(rest), sources), _scores(scorer, rest), strict=True
        )
        for excerpts, row, (text, score) in zip(by_post, rows, described, strict=True):
            if text:
                excerpts.append(Excerpt(k=k[row], source="other", text=text, score=score))
    return by_post


def strongest(
    excerpts: Sequence[Excerpt], prior: float, count: int = MAX_STRONGEST
) -> list[Excerpt]:
    """Return the excerpts that score furthest above `prior`, without repeats.

    Older ones count for less in the choice. The result is sorted by score, highest first.
    """
    latest = max((excerpt.k for excerpt in excerpts), default=0)
    ranked = sorted(
        excerpts,
        key=lambda excerpt: (prior - excerpt.score) * 0.5 ** ((latest - excerpt.k) / _HALF_LIFE),
    )
    distinct: dict[str, Excerpt] = {}
    for excerpt in ranked:
        distinct.setdefault(excerpt.text, excerpt)
    return sorted(list(distinct.values())[:count], key=lambda excerpt: -excerpt.score)


def for_alert(excerpts: Sequence[Excerpt], prior: float, alert_k: int) -> list[Excerpt]:
    """Return the evidence of an alert that was raised at post `alert_k`, strongest first.

    Later posts have places of their own, so that older and stronger sentences cannot hide them.
    """
    notable = [excerpt for excerpt in excerpts if excerpt.score > prior or excerpt.k <= alert_k]
    kept = strongest(notable, prior)
    kept += strongest(
        [excerpt for excerpt in notable if excerpt.k > alert_k], prior, _MAX_SINCE_ALERT
    )
    since_alert = sorted(
        (excerpt for excerpt in excerpts if excerpt.k > alert_k), key=lambda excerpt: -excerpt.k
    )
    newest: dict[str, Excerpt] = {}
    for _, of_post in groupby(since_alert, lambda excerpt: excerpt.k):
        for excerpt in strongest(list(of_post), prior, _MAX_OF_A_POST):
            newest.setdefault(excerpt.text, excerpt)
    kept += list(newest.values())[:_MAX_NEWEST]
    distinct = {excerpt.text: excerpt for excerpt in sorted(kept, key=lambda excerpt: excerpt.k)}
    return sorted(distinct.values(), key=lambda excerpt: -excerpt.score)


def mask(excerpts: Sequence[Excerpt], posts: Sequence[str], splitting: int) -> None:
    """Mask addresses, handles and numbers in the excerpts, in place.

    Each excerpt's whole post is masked, because an address may span the end of a sentence.
    """
    distinct = list(dict.fromkeys(posts))
    by_post = masked_sentences(pl.Series(distinct), splitting=splitting)
    masked = {
        post: dict(zip(split_sentences(post, splitting), sentences, strict=True))
        for post, sentences in zip(distinct, by_post, strict=True)
    }
    for excerpt, post in zip(excerpts, posts, strict=True):
        excerpt.text = masked[post][excerpt.text]


def _scores(scorer: Scorer, batch: Batch) -> list[float]:
    """Return the score of each post of a batch in which every subject has one post."""
    signals, _ = scorer.fitted.read_whole(batch, [{}] * len(batch.posts))
    return cast(list[float], signals["score"].tolist())


def _sentences_as_subjects(
    scorer: Scorer, batch: Batch, rows: Ints, sentences: list[list[str]]
) -> Batch:
    """Return a batch in which each sentence is a subject's only post."""
    texts = pl.Series("text", [text for of_post in sentences for text in of_post], pl.String)
    posts = scorer.blank[np.zeros(len(texts), int)].with_columns(texts)
    # Features of sentences are reused. Those of posts are computed anew for the single sentences.
    source, ones = batch.part(Timelines(np.ones(len(rows), int)), rows), np.ones(len(texts), int)
    of_posts = [feature for feature in batch.features if feature.unit == "post"]
    computed = Batch.of(Cohort(posts), of_posts, scorer.detector.encoder)
    return replace(
        computed,
        timelines=Timelines(ones),
        features={**source.features, **computed.features},
        sentence_counts=ones if source.sentence_counts.any() else computed.sentence_counts,
    )


def _other_sources_as_subjects(batch: Batch, rows: Ints) -> Batch:
    """Return a batch in which each post's pictures and behaviour are a subject's only post."""
    part = batch.part(Timelines(np.ones(len(rows), int)), rows)
    return part.keep_sentences(np.zeros(part.sentence_counts.sum(), bool))


def _describe(posts: pl.DataFrame, sources: Sequence[str]) -> list[str]:
    """Put each post's pictures and behaviour in a few words."""
    pictures = [counted(count, "picture") if count else "" for count in posts["image"].list.len()]
    behaviour = behaviour_in_words(posts) if "behaviour" in sources else [""] * len(posts)
    return [", ".join(filter(None, parts)) for parts in zip(pictures, behaviour, strict=True)]
