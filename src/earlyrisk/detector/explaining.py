"""Gather one subject's explanation: the run, the model's attribution, and the masked posts."""

import logging
import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import compress, islice
from typing import Any, Literal

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.zones import local_times
from earlyrisk.data.duplicates import PERSON
from earlyrisk.data.redaction.redact import with_common_words
from earlyrisk.data.run import Run
from earlyrisk.data.timelines import Timelines
from earlyrisk.detector.fitted import Fitted
from earlyrisk.detector.window import POSTS_READ, in_words
from earlyrisk.features.batch import Batch, Embeddings
from earlyrisk.features.behaviour import posts_for_explanation
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.language import language_of
from earlyrisk.features.pictures.posts import Pictures
from earlyrisk.features.sources import has_pictures, has_text
from earlyrisk.features.symptoms.anchors import read_anchors
from earlyrisk.features.symptoms.findings import TOP, Findings
from earlyrisk.features.symptoms.measures import choose_measure
from earlyrisk.features.symptoms.urgent import readable_encoder, urgent_by_post
from earlyrisk.models.base import Attribution, Items
from earlyrisk.models.policies.base import Policy, Rounds
from earlyrisk.models.policies.chunks import Chunks
from earlyrisk.report.explanation import Explanation, Part, Post, Symptom
from earlyrisk.report.parts import behaviour_in_words, masked_sentences, thumbnail

log = logging.getLogger(__name__)

#: The post after which a score is explained.
Moment = int | Literal["alert", "last"]

_CHINESE = re.compile("[\u4e00-\u9fff]")


def subject_cohort(cohort: Cohort, subject: str) -> Cohort:
    """Return one subject's posts as a cohort, or say whom the user may have meant."""
    posts = cohort.posts.filter(pl.col("subject") == subject)
    if posts.is_empty():
        if (person := subject.rpartition("@")[0]) in cohort.subjects:
            raise InputError(
                f"{examples([subject])} is a case, and these are whole timelines. Give --labels "
                f"and the options that made the cases, or name the subject {examples([person])}."
            )
        for name in (subject, person):
            if cases := list(compress(cohort.subjects, cohort.people == name)):
                raise InputError(f"{examples([name])} has the cases {examples(cases)}. Name one.")
        by_key = {name.casefold(): name for name in cohort.subjects}
        near = [by_key[key] for key in get_close_matches(subject.strip().casefold(), by_key)]
        raise InputError(
            f"There is no subject {examples([subject])} among the {len(by_key):,} with posts. "
            + (f"Did you mean {examples(near)}?" if near else f"Try {examples(cohort.subjects)}.")
        )
    writers = cohort.posts.select(PERSON).to_series()
    return Cohort(
        posts, read_report=with_common_words(cohort.read_report, cohort.posts["text"], writers)
    )


def explanation(
    fitted: Fitted,
    own: Cohort,
    batch: Batch,
    moment: Moment,
    chunks: Chunks | None,
    run: Run | None,
    symptom_encoder: Encoder | None,
) -> Explanation:
    """Explain the score of the one subject in `own`, whose features `batch` holds.

    A policy that ranks needs the whole cohort's `run`. Without `symptom_encoder`, there is no
    symptom profile, and urgent posts are flagged only if the detector's own encoder can do it.
    """
    signals = fitted.read(batch, [{}])[0]
    run = run or fitted.decide(signals, batch.timelines, own.subjects, {}, chunks)[0]
    number = list(run.subjects).index(own.subjects[0])
    rows = np.flatnonzero(run.timelines.owner == number)
    alert_k, scores = int(run.alert_k[number]) or None, signals["score"]
    k = _k_of(moment, alert_k, len(scores))

    posts_read = signals.get(POSTS_READ, batch.timelines.k).astype(int)
    first_k = k - int(posts_read[k - 1]) + 1
    read = batch.part(Timelines.of([k - first_k + 1]), np.arange(first_k - 1, k))
    # If earlier posts have left the window, score the rest afresh, so that their changes add up.
    steps = scores[:k] if first_k == 1 else fitted.read_whole(read, [{}])[0]["score"]
    model, training = fitted.model, fitted.training
    before = training.share_at_risk if model.gives_probability else 0
    attribution = model.explain(fitted.learned, read, {}, np.append(before, steps))
    sentences = masked_sentences(
        own.posts["text"], own.posts.select(PERSON).to_series(), own.read_report, batch.splitting
    )
    parts = _parts(attribution, _contents(fitted, attribution, batch, sentences), first_k)
    readable, symptoms = batch if fitted.flags_urgent else None, list[Symptom]()
    if symptom_encoder and has_text(own.posts):
        readable, symptoms = _read_apart(own, batch, sentences, symptom_encoder)
    urgent = urgent_by_post(readable, sentences) if readable else [None] * len(sentences)

    language, thresholds = language_of(own), _thresholds(fitted.rule, run, rows, posts_read)
    times = own.posts.with_columns(time=local_times(own.posts).dt.replace_time_zone(None))["time"]
    answered = dict(zip(run.k[rows].tolist(), rows.tolist(), strict=True))
    posts = [
        Post(
            k=row + 1,
            time=time,
            score=float(scores[row]),
            threshold=float(thresholds[row]) if np.isfinite(thresholds[row]) else None,
            language="zh" if language != "ja" and _CHINESE.search(text) else language,
            parts=parts[row],
            urgent=urgent[row],
            **_classes(run, answered.get(row + 1)),
        )
        for row, (time, text) in enumerate(zip(times, own.posts["text"], strict=True))
    ]
    closed = [] if run.closed is None else run.k[rows][run.closed[rows]].tolist()
    return Explanation(
        subject=own.subjects[0],
        model=model.name,
        rule=str(fitted.rule)
        + (f"; a score rests on the last {in_words(fitted.window)}" if fitted.window else "")
        + (f"; it answers only at the end of each of {chunks}" if chunks else ""),
        gives_probability=model.gives_probability,
        k=k,
        alert_k=alert_k,
        closed_k=min(closed, default=None),
        baseline=attribution.baseline,
        terms=attribution.terms,
        posts=posts,
        first_k=first_k,
        symptoms=symptoms,
    )


def _read_apart(
    own: Cohort, batch: Batch, sentences: list[list[str]], encoder: Encoder
) -> tuple[Batch | None, list[Symptom]]:
    """Return a batch that the sentence model can read, and the symptom profile, if they can be had.

    A detector that needs no encoder, or has one of its own, may be used without the default.
    """
    symptoms = []
    try:
        if Embeddings() not in batch.features:
            batch = Batch.of(own, ["embeddings"], encoder, batch.splitting)
        symptoms = _symptoms(batch, sentences, encoder)
        if (readable := readable_encoder(encoder)) is not encoder:
            batch = Batch.of(own, ["embeddings"], readable, batch.splitting)
    except InputError as error:
        left_out = "" if symptoms else ", and the symptom profile is left out"
        log.warning("Urgent posts are not flagged%s. %s", left_out, error)
        return None, symptoms
    return batch, symptoms


def _k_of(moment: Moment, alert_k: int | None, posts: int) -> int:
    """Return the number of the post that a moment stands for."""
    if moment == "last":
        return posts
    if moment == "alert":
        if alert_k is None:
            raise InputError("This subject is not alerted. Leave k out, or give a post's number.")
        return alert_k
    if moment not in range(1, posts + 1):
        raise InputError(
            f"k is {examples([moment])}. Give alert, last, or a post's number from 1 to {posts}."
        )
    return int(moment)


def _thresholds(rule: Policy, run: Run, rows: Ints, posts_read: Ints) -> Floats:
    """Return the score that would alert at each post of the subject with these rows of the run."""
    # The subject gets a row for each post, that of the round in which it came. Any other subjects
    # go first, for a policy that ranks.
    own = rows[np.searchsorted(run.k[rows], np.arange(1, len(posts_read) + 1))]
    others = np.delete(np.arange(len(run.k)), rows)
    lengths = np.delete(run.timelines.lengths, run.timelines.owner[rows[0]])
    timelines, picked = Timelines(np.append(lengths, len(own))), np.append(others, own)
    number = run.timelines.k if run.chunk is None else run.chunk
    k, signals = np.append(run.k[others], posts_read), {"score": run.score[picked]}
    return rule.thresholds(Rounds(timelines, k, number[picked], signals))[len(others) :]


def _classes(run: Run, row: int | None) -> dict[str, Any]:
    """Return the class probabilities and the prediction in a row of the run, if it has any."""
    if row is None or run.probabilities is None or run.prediction is None:
        return {}
    return {
        "probabilities": dict(zip(run.classes, run.probabilities[row].tolist(), strict=True)),
        "prediction": tuple(compress(run.classes, run.prediction[row])),
    }


def _contents(
    fitted: Fitted, attribution: Attribution, batch: Batch, sentences: list[list[str]]
) -> dict[str, list[list[str]]]:
    """Return, by source and then by post, the texts to show or the pictures' paths."""
    sources, posts = fitted.needs.sources, batch.posts
    explained = [items.source for items in attribution.items]
    contents = {}
    if "text" in explained:
        contents["text"] = sentences
    elif "post" in explained:
        contents["post"] = [
            [" ".join(of_post) if "text" in sources else ""] for of_post in sentences
        ]
    if "images" in explained:
        read = next(
            rows for feature, rows in batch.features.items() if isinstance(feature, Pictures)
        )
        paths = iter(read.paths)
        contents["images"] = [list(islice(paths, count)) for count in read.counts]
    elif "images" in sources and has_pictures(posts):
        contents["images"] = posts["image"].to_list()
    if "behaviour" in explained:
        contents["behaviour"] = [
            [text] if text else [] for text in behaviour_in_words(posts_for_explanation(batch))
        ]
    return contents


def _parts(
    attribution: Attribution, contents: dict[str, list[list[str]]], first_k: int
) -> list[list[Part]]:
    """Return each post's parts, one at least. The attribution starts at the post `first_k`."""
    whole = sum(float(np.abs(items.contributions).sum()) for items in attribution.items) or 1
    values = {items.source: _values(items, whole) for items in attribution.items}
    found = []
    for k, by_source in enumerate(zip(*contents.values(), strict=True), 1):
        parts = [
            Part(
                k,
                source,
                number,
                text="" if source == "images" else content,
                picture=thumbnail(content) if source == "images" else None,
                **(next(values.get(source, iter(())), {}) if k >= first_k else {}),
            )
            for source, of_source in zip(contents, by_source, strict=True)
            for number, content in enumerate(of_source, 1)
        ]
        found.append(parts or [Part(k, "post", 1, "")])
    return found


def _values(items: Items, whole: float) -> Iterator[dict[str, Any]]:
    """Yield each item's contribution, and its share of `whole`."""
    for row, contribution in enumerate(items.contributions.tolist()):
        yield {
            "contribution": contribution,
            "share": contribution / whole,
            "terms": {name: float(values[row]) for name, values in items.terms.items()},
            "pool_shares": {name: float(values[row]) for name, values in items.pool_shares.items()},
        }


def _symptoms(batch: Batch, sentences: list[list[str]], encoder: Encoder) -> list[Symptom]:
    """Return the subject's symptom profile, with the masked sentences behind each symptom."""
    anchors = read_anchors()
    measure = choose_measure(anchors, encoder)
    findings = Findings.of(batch, measure)
    rows, symptoms = findings.strongest(TOP)
    listed: list[list[tuple[int, str]]] = [[] for _ in anchors.symptoms]
    for row, symptom, post, place in zip(rows, symptoms, *findings.places(rows), strict=True):
        # One sad sentence is similar to many symptoms' anchors, so only the nearest lists it.
        if measure.gives_probability or symptom == findings.values[row].argmax():
            listed[symptom].append((int(post) + 1, sentences[post][place]))
    return [
        Symptom(symptom.name, symptom.condition, levels, found, not measure.gives_probability)
        for symptom, levels, found in zip(
            anchors.symptoms, findings.levels().T.tolist(), listed, strict=True
        )
    ]
