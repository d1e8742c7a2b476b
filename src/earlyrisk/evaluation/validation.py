"""Cross-validation by subject, or one test cohort."""

import logging
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import asdict
from itertools import product

import joblib
import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from earlyrisk.arrays import Bools, Ints
from earlyrisk.cohort import Cohort
from earlyrisk.detector import FEWEST_PER_CLASS, Detector
from earlyrisk.errors import InputError, examples
from earlyrisk.evaluation.result import Evaluation
from earlyrisk.features.batch import Batch
from earlyrisk.features.encoder import Encoder
from earlyrisk.files import PathLike
from earlyrisk.models import Model
from earlyrisk.policies import Threshold
from earlyrisk.progress import progress
from earlyrisk.run import Run
from earlyrisk.scoring.folds import assign_folds
from earlyrisk.scoring.metrics import Outcomes
from earlyrisk.scoring.summary import summarise
from earlyrisk.scoring.tasks import ERISK

log = logging.getLogger(__name__)

#: The fold of a subject that is only ever trained on.
_UNSCORED = -1
#: Each job copies its part of the embeddings. Jobs run side by side up to so many bytes of them.
_BYTES_AT_ONCE = 2 * 2**30


def evaluate(
    cohort: Cohort,
    model: str | Model | Sequence[str | Model] = "evidence",
    policy: Threshold | None = None,
    *,
    folds: int = 5,
    test: Cohort | None = None,
    encoder: Encoder | PathLike | None = None,
    seed: int = 0,
) -> Evaluation:
    """Score one model or several, on the same folds of `cohort` or else on `test`.

    Everything learned, the policy included, comes from the training subjects of each fold.
    """
    encoder = encoder if isinstance(encoder, Encoder) else Encoder(encoder)
    models = [model] if isinstance(model, str | Model) else model
    detectors = _by_name([Detector(one, policy, encoder=encoder, seed=seed) for one in models])
    scored, labels = cohort.labelled()
    notes = [cohort.unmatched]
    if test is None:
        posts, fold = scored, _folds(labels, folds, seed)
        protocol = f"{folds}-fold cross-validation by subject"
    else:
        training, (scored, test_labels) = scored, test.labelled()
        posts = _side_by_side(training, scored)
        fold = np.repeat([_UNSCORED, 0], [len(labels), len(test_labels)])
        protocol = f"A test after training on {len(labels):,} subjects"
        notes.append(test.unmatched)
        if shared := len(training.labels.keys() & scored.labels.keys()):
            notes.append(
                f"{shared} id(s) are in both cohorts: if they name the same people, these "
                "figures are too good."
            )
            log.warning(notes[-1])
        labels = np.hstack([labels, test_labels])
    first = next(iter(detectors.values()))
    for number in range(fold.max() + 1):
        first.check(labels[fold != number])

    features = {feature for one in detectors.values() for feature in one.model.reads}
    batch = Batch.of(posts, features, encoder)
    runs, rules = _run_folds(detectors, batch, labels, fold, scored)
    outcomes = {
        name: Outcomes.of(
            run, scored.labels, ERISK, may_be_probability=detectors[name].model.gives_probability
        )
        for name, run in runs.items()
    }
    summary = summarise(outcomes, seed)
    uses_encoder = any(one.model.uses_encoder for one in detectors.values())
    description = (
        f"{protocol}, seed {seed}: {summary.subjects:,} subjects, {summary.at_risk:,} at risk, "
        f"{summary.posts:,} posts. Policy: {first.policy}."
    )
    return Evaluation(
        summary=summary,
        runs=runs,
        rules=rules,
        settings={
            "folds": int(folds) if test is None else None,
            "seed": first.seed,
            "models": {name: asdict(one.model) for name, one in detectors.items()},
            "policy": asdict(first.policy),
            "encoder": encoder.fingerprint if uses_encoder else None,
        },
        description=" ".join(filter(None, [description, *notes])),
    )


def _by_name(detectors: list[Detector]) -> dict[str, Detector]:
    """Number the repeats of a model, as when its settings are compared."""
    if not detectors:
        raise InputError("No model is named. Name one, such as 'evidence'.")
    named, seen = {}, Counter[str]()
    for detector in detectors:
        seen[name := detector.model.name] += 1
        named[name if seen[name] == 1 else f"{name}-{seen[name]}"] = detector
    return named


def _folds(labels: Bools, folds: int, seed: int) -> Ints:
    if folds < 2:
        raise InputError(f"Cross-validation needs 2 folds or more, not {folds}.")
    # Each fold needs one of each class to score, and must leave enough to train on.
    needed = max(folds, -(-FEWEST_PER_CLASS * folds // (folds - 1)))
    if min(labels.sum(), (~labels).sum()) < needed:
        raise InputError(
            f"{folds} folds need at least {needed} subjects of each class, and there are "
            f"{labels.sum()} at risk and {(~labels).sum()} controls. "
            + ("Use fewer folds, or add subjects." if needed == folds else "Add subjects.")
        )
    return assign_folds(labels, folds, seed)


def _side_by_side(training: Cohort, test: Cohort) -> Cohort:
    """Join the two, so that they are encoded together. One id may name two people."""
    known = training.posts.select("subject", "text").unique().with_columns(seen=True)
    written = test.posts.filter(pl.col("text") != "").join(known, ["subject", "text"], how="left")
    shares = written.group_by("subject").agg(pl.col("seen").is_not_null().mean()).sort("subject")
    if (repeated := shares.filter(pl.col("seen") >= 0.5)["subject"]).len():
        raise InputError(
            f"{repeated.len()} subject(s) are in both the training and the test cohort, with the "
            f"same id and posts: {examples(repeated)}. Take them out of one."
        )
    parts = [
        one.posts.with_columns(subject=pl.lit(side) + pl.col("subject"))
        for side, one in (("0", training), ("1", test))
    ]
    return Cohort(pl.concat(parts, how="diagonal"), {})


def _run_folds(
    detectors: dict[str, Detector], batch: Batch, labels: Bools, fold: Ints, scored: Cohort
) -> tuple[dict[str, Run], dict[str, list[Threshold]]]:
    def fit_and_replay(job: tuple[str, int]) -> tuple[Run, Threshold]:
        name, number = job
        seen, unseen = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
        detector = copy(detectors[name]).fit_batch(batch.take(seen), labels[seen])
        run, _ = detector.advance_batch(batch.take(unseen), unseen.astype(str).tolist(), {})
        report(1)
        return run, detector.rule

    jobs = list(product(detectors, range(fold.max() + 1)))
    # Fits run faster side by side than on many BLAS threads each.
    cores = joblib.cpu_count()
    at_once = max(1, min(cores, len(jobs), _BYTES_AT_ONCE // (batch.embeddings.nbytes + 1)))
    with (
        progress("Training and replaying", len(jobs)) as report,
        threadpool_limits(cores // at_once),
        ThreadPoolExecutor(at_once) as workers,
    ):
        results = list(workers.map(fit_and_replay, jobs))

    timelines = scored.timelines
    fold_of_post = fold[fold != _UNSCORED][timelines.owner]
    size = len(fold_of_post)
    runs = {
        name: Run(scored.subjects, timelines, timelines.k, np.empty(size), np.empty(size, bool))
        for name in detectors
    }
    rules: dict[str, list[Threshold]] = {name: [] for name in detectors}
    for (name, number), (part, rule) in zip(jobs, results, strict=True):
        runs[name].score[fold_of_post == number] = part.score
        runs[name].alert[fold_of_post == number] = part.alert
        rules[name].append(rule)
    return runs, rules
