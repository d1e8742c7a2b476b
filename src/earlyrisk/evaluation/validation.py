"""Fit and replay models on each fold of a split, and score them."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import asdict
from itertools import product

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from earlyrisk.arrays import Ints
from earlyrisk.cohort import Cohort
from earlyrisk.detector import Detector
from earlyrisk.errors import InputError
from earlyrisk.evaluation.result import Evaluation
from earlyrisk.evaluation.split import Split
from earlyrisk.features.batch import Batch
from earlyrisk.features.encoder import Encoder
from earlyrisk.files import PathLike
from earlyrisk.models import Model
from earlyrisk.policies import Chunks, Policy
from earlyrisk.progress import progress
from earlyrisk.run import Run
from earlyrisk.scoring.readings import Readings
from earlyrisk.scoring.summary import summarise
from earlyrisk.scoring.tasks import ERISK

#: Each job copies its part of the embeddings. Jobs run side by side up to so many bytes of them.
_BYTES_AT_ONCE = 2 * 2**30


def evaluate(
    cohort: Cohort,
    model: str | Model | Sequence[str | Model] = "evidence",
    policy: str | Policy | None = None,
    *,
    folds: int = 5,
    test: Cohort | None = None,
    chunks: int | Chunks | None = None,
    encoder: Encoder | PathLike | None = None,
    seed: int = 0,
) -> Evaluation:
    """Score one model or several, on the same folds of `cohort` or else on `test`.

    Each goes with `policy` or else with its own. Everything learned, the policy included, comes
    from the training subjects of each fold.
    """
    encoder = encoder if isinstance(encoder, Encoder) else Encoder(encoder)
    asked = [model] if isinstance(model, str | Model) else model
    detectors = _by_name(
        [Detector(one, policy, chunks=chunks, encoder=encoder, seed=seed) for one in asked]
    )
    split = Split.in_folds(cohort, folds, seed) if test is None else Split.apart(cohort, test)
    for detector, (seen, _) in product(detectors.values(), split.folds):
        detector.check(split.labels.take(seen))
    caveats = _caveats(detectors, split)
    models = {name: one.model.suited_to(split.training) for name, one in detectors.items()}
    features = {feature for one in models.values() for feature in one.reads}
    extractors = [extractor for one in models.values() for extractor in one.extractors()]
    batch = Batch.of(split.posts, features, encoder, extractors)
    runs, rules = _run_folds(detectors, models, batch, split)

    readings = {
        name: Readings.of(
            run, split.scored.labels, ERISK, may_be_probability=models[name].gives_probability
        )
        for name, run in runs.items()
    }
    summary, first = summarise(readings, seed), next(iter(detectors.values()))
    release = f", released in {first.chunks}" if first.chunks else ""
    description = (
        f"{split.protocol}, seed {seed}: {summary.subjects:,} subjects, {summary.at_risk:,} at "
        f"risk, {summary.posts:,} posts{release}. {_policies(detectors)}"
    )
    return Evaluation(
        summary=summary,
        runs=runs,
        rules=rules,
        settings={
            "folds": int(folds) if test is None else None,
            "seed": first.seed,
            "chunks": asdict(first.chunks) if first.chunks else None,
            "models": {name: asdict(one) for name, one in models.items()},
            "policy": asdict(first.policy),
            "policies": {name: asdict(one.policy) for name, one in detectors.items()},
            "encoder": encoder.fingerprint
            if any(one.uses_encoder for one in models.values())
            else None,
        },
        description=" ".join(filter(None, [description, *split.notes, *caveats])),
        readings=readings,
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


def _policies(detectors: dict[str, Detector]) -> str:
    policies = {name: str(one.policy) for name, one in detectors.items()}
    if len(set(policies.values())) == 1:
        return f"Policy: {next(iter(policies.values()))}."
    return "Policies: " + "; ".join(f"for {name}, {one}" for name, one in policies.items()) + "."


def _caveats(detectors: dict[str, Detector], split: Split) -> list[str]:
    fewest, share = min(len(unseen) for _, unseen in split.folds), split.labels.at_risk.mean()
    found = [one.policy.caveat(fewest, float(share)) for one in detectors.values()]
    found += [one.chunks.caveat(split.scored.timelines) for one in detectors.values() if one.chunks]
    if len(split.folds) > 1 and any(one.policy.ranks_within_cohort for one in detectors.values()):
        found.insert(0, "Subjects are ranked within their fold.")
    return list(dict.fromkeys(found))


def _run_folds(
    detectors: dict[str, Detector], models: dict[str, Model], batch: Batch, split: Split
) -> tuple[dict[str, Run], dict[str, list[Policy]]]:
    def fit_and_replay(job: tuple[str, tuple[Ints, Ints]]) -> tuple[Run, Policy]:
        name, (seen, unseen) = job
        detector = copy(detectors[name])
        detector.fit_batch(models[name], batch.take(seen), split.labels.take(seen))
        if split.scored is not split.training:
            detector.check_cohort(split.scored)
        run = detector.predict_batch(batch.take(unseen), unseen.astype(str).tolist())
        report(1)
        return run, detector.rule

    jobs = list(product(detectors, split.folds))
    # Fits run faster side by side than on many BLAS threads each.
    cores = joblib.cpu_count()
    at_once = max(1, min(cores, len(jobs), _BYTES_AT_ONCE // (batch.nbytes + 1)))
    with (
        progress("Training and replaying", len(jobs)) as report,
        threadpool_limits(cores // at_once),
        ThreadPoolExecutor(at_once) as workers,
    ):
        results = workers.map(fit_and_replay, jobs)
        by_model = {name: [next(results) for _ in split.folds] for name in detectors}

    places = np.hstack([unseen for _, unseen in split.folds])
    return (
        {
            name: Run.joined([run for run, _ in folds], split.scored.subjects, places)
            for name, folds in by_model.items()
        },
        {name: [rule for _, rule in folds] for name, folds in by_model.items()},
    )
