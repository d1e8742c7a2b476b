"""Fit and replay models on each fold of a split, and score them."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from itertools import product
from typing import TYPE_CHECKING

from earlyrisk._utils.energy import Meter
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.label_options import Names, names_in
from earlyrisk.detector.checks import check_labels
from earlyrisk.detector.detector import Detector
from earlyrisk.evaluation.audit.audit import audit
from earlyrisk.evaluation.audit.finding import Finding
from earlyrisk.evaluation.candidates import by_name, suited_to
from earlyrisk.evaluation.description import described
from earlyrisk.evaluation.energy import energy_a_round
from earlyrisk.evaluation.feature_tables import ranked_features
from earlyrisk.evaluation.fitting import permutation_test, permutations_for, run_folds
from earlyrisk.evaluation.provenance import provenance
from earlyrisk.evaluation.result import Evaluation
from earlyrisk.evaluation.split import Split
from earlyrisk.features.cluster.jobs import batch_of
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.keywords import without_terms
from earlyrisk.features.language import load_identifier
from earlyrisk.metrics.groups import Grouping
from earlyrisk.metrics.outcomes import AUC_WITHIN
from earlyrisk.metrics.summary import summarise
from earlyrisk.metrics.tasks.catalogue import find_task
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.chunks import Chunks
from earlyrisk.models.registry import ModelLike

if TYPE_CHECKING:
    from distributed import Client


def evaluate(
    cohort: Cohort,
    model: ModelLike | Sequence[ModelLike] = "evidence",
    policy: str | Policy | None = None,
    *,
    folds: int = 5,
    holdout: float | None = None,
    repeats: int | None = None,
    permutations: int | None = None,
    test: Cohort | None = None,
    same_ids: bool = False,
    mask: Names = None,
    by: Names = None,
    use: str | Sequence[str] | None = None,
    ablate: bool = False,
    task: Task | PathLike | None = None,
    chunks: int | Chunks | None = None,
    energy: bool = False,
    country: str | None = None,
    encoder: Encoder | PathLike | None = None,
    seed: int = 0,
    client: "Client | None" = None,
) -> Evaluation:
    """Score one model or several, on the same folds of `cohort`, a share of it, or `test`.

    Each goes with `policy` or else with its own. Everything learned, the policy included, comes
    from the training subjects of each fold. `ablate` scores each combination of a model's sources.
    `task` sets the conventions and the metrics. `energy` estimates what each model takes to answer
    a round, with the CO2 of `country`, a code such as ESP, or else of the world's mean.

    A small cohort gets `repeats` and a test of `permutations` unasked. `mask` takes terms out of
    the posts. `same_ids` says that an id in both `cohort` and `test` names two people. `by`
    names columns of the subjects or the labels to give the errors by.
    With a `client`, the workers of its Dask cluster compute the features.
    """
    load_identifier()  # for the audit
    encoder = encoder if isinstance(encoder, Encoder) else Encoder(encoder)
    task = None if task is None else find_task(task)
    asked = model if isinstance(model, Iterable) and not isinstance(model, str) else [model]
    detectors = by_name(
        Detector(one, policy, use=use, task=task, chunks=chunks, encoder=encoder, seed=seed)
        for one in asked
    )
    first, task = next(iter(detectors.values())), find_task(task)
    if task.chunks and first.chunks:
        task = replace(task, chunks=first.chunks.count)
    meter = _meter(energy, country)
    cohort, test = without_terms(cohort, mask), test and without_terms(test, mask)
    if test is None:
        split = Split.within(cohort, folds, holdout, repeats, seed)
    elif holdout is None and repeats in (None, 1):
        split = Split.apart(cohort, test, same_ids=same_ids)
    else:
        raise InputError("--test scores one fixed cohort. Leave out --holdout and --repeats.")
    for detector, (seen, _) in product(detectors.values(), split.folds):
        check_labels(detector.model, detector.policy, split.labels.take(seen))
    columns = names_in(by, [*split.scored.attributes.columns, *split.scored.label_rows.columns])
    groupings = {column: Grouping.of(split.scored, column) for column in columns}
    permutations = permutations_for(split, permutations)
    for detector in detectors.values():
        detector.model.check_unseen(split.scored)
    detectors = suited_to(detectors, split.training, ablate=ablate)

    models = [one.model for one in detectors.values()]
    features = {feature for one in models for feature in one.sentence_features()}
    extractors = [extractor for one in models for extractor in one.extractors()]
    with ThreadPoolExecutor(1) as beside:  # each leaves a core idle for much of its time
        findings = beside.submit(_audit, split)
        batch = batch_of(split.posts, features, encoder, extractors, client)
        trials = run_folds(detectors, batch, split, ablate=ablate)
    readings = {name: one.readings(split, task) for name, one in trials.items()}
    summary = summarise(readings, seed)
    for name, trial in trials.items() if permutations else ():
        auc = summary.models[name].metrics[AUC_WITHIN if split.corpora else "auc"]
        if auc is not None:
            summary.chance[name] = permutation_test(auc, trial, batch, split, permutations)
    if meter:
        used = {
            name: energy_a_round(one.first, split.scored, meter) for name, one in trials.items()
        }
        summary = replace(summary, energy=used)

    masked = len(names_in(mask, []))
    return Evaluation(
        summary=summary,
        repeats={name: trial.runs for name, trial in trials.items()},
        rules={name: trial.rules for name, trial in trials.items()},
        settings={
            "folds": int(folds) if test is None and holdout is None else None,
            "holdout": holdout and float(holdout),
            "repeats": len(split.repeats),
            "permutations": permutations,
            "masked_terms": masked,
            "seed": first.seed,
            "ablate": bool(ablate),
            "by": list(groupings),
            "task": first.task and asdict(task),
            "country": meter and meter.country,
            **provenance(split, trials),
        },
        description=described(split, trials, summary, masked),
        readings=readings,
        audit=findings.result(),
        groups={name: one.errors(split.scored.labels, readings) for name, one in groupings.items()},
        features=ranked_features(models, batch, split.labels),
    )


def _audit(split: Split) -> list[Finding]:
    of_test = [] if split.scored is split.training else audit(split.scored, grouped=True)
    return audit(split.training, grouped=True) + [
        replace(one, message=f"In the test cohort: {one.message[0].lower()}{one.message[1:]}")
        for one in of_test
    ]


def _meter(energy: bool, country: str | None) -> Meter | None:
    if country and not energy:
        raise InputError("--country goes with --energy. Give that too.")
    return Meter(country) if energy else None
