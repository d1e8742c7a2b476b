"""Train and score models on subjects that they have not seen."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from itertools import product
from typing import TYPE_CHECKING

from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.label_options import Names, names_in
from earlyrisk.detector.checks import check_labels
from earlyrisk.detector.detector import Detector
from earlyrisk.evaluation.audit.audit import audit_split
from earlyrisk.evaluation.candidates import ablated, by_name, prepared
from earlyrisk.evaluation.description import describe
from earlyrisk.evaluation.energy import energy_by_model, energy_meter
from earlyrisk.evaluation.feature_tables import chi_squared_for_report
from earlyrisk.evaluation.fitting import flags_urgent, run_folds
from earlyrisk.evaluation.permutation import permutation_count, with_permutation_tests
from earlyrisk.evaluation.provenance import provenance
from earlyrisk.evaluation.result import Evaluation
from earlyrisk.evaluation.split import Split
from earlyrisk.features.batch import Batch, Embeddings
from earlyrisk.features.cluster.jobs import compute_batch
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.keywords import without_terms
from earlyrisk.metrics.groups import Grouping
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
    """Measure one model or several on subjects that they were not trained on.

    All the models get the same split: folds of `cohort`, a held-out share of it, or a `test`
    cohort. Everything that is learned, the policy included, comes from the training subjects of
    each fold. A cohort counts as small with under 150 people, or under 30 in either class.

    Parameters
    ----------
    cohort : Cohort
        The posts and their labels.
    model : str, Model or a list of them, default="evidence"
        The models to compare. Each is a name, an instance, a class or "FILE.py:CLASS".
    policy : str or policy, optional
        The policy that turns scores into alerts. By default, each model has its own.
    folds : int, default=5
        The number of folds of cross-validation. One person's cases stay in one fold.
    holdout : float, optional
        A share of the subjects to score, in place of folds.
    repeats : int, optional
        The number of splits to average over. By default 5 for the folds of a small cohort, and
        otherwise 1.
    permutations : int, optional
        How many shuffles of the labels to test the AUC against: 19 or more, or 0 for no test. By
        default only a small cohort is tested.
    test : Cohort, optional
        A cohort to score after training on all of `cohort`, in place of folds.
    same_ids : bool, default=False
        Whether an id that is in both `cohort` and `test` names two different people. Otherwise
        such an id is refused.
    mask : str or list of str, optional
        Terms to take out of every post first, such as those that the cohort was selected by.
    by : str or list of str, optional
        Columns of the table of subjects or of labels, to give the errors by.
    use : str or list of str, optional
        Which of "text", "images" and "behaviour" to read. By default, all that the cohort has.
    ablate : bool, default=False
        Whether to score each model on every combination of its sources.
    task : str or path, optional
        A campaign's scoring conventions: a name such as "erisk", or a TOML file.
    chunks : int or Chunks, optional
        Release each timeline in so many chunks, and not post by post.
    energy : bool, default=False
        Whether to estimate the time, energy and CO2 that each model takes to answer a round.
    country : str, optional
        With `energy`, the country whose electricity is counted, such as "ESP". By default, the
        world's mean.
    encoder : Encoder, str or path, optional
        The text encoder. Pass an `Encoder` with a cache to keep embeddings between calls.
    seed : int, default=0
        The seed of the splits, the fits and the resamples.
    client : distributed.Client, optional
        A Dask client, whose workers compute the features.

    Returns
    -------
    Evaluation
        The metrics with their intervals, the runs, the audit's findings and the report.

    Examples
    --------
    >>> import earlyrisk as er
    >>> cohort = er.read("study/")
    >>> result = er.evaluate(cohort, ["tfidf", "ss3"], folds=3, repeats=1, permutations=0)
    >>> list(result.runs)
    ['tfidf', 'ss3']
    >>> result.metrics["auc"] > 0.9
    True
    """
    # 1. Make a detector of each model.
    encoder = encoder if isinstance(encoder, Encoder) else Encoder(encoder)
    task = None if task is None else find_task(task)
    models = model if isinstance(model, Iterable) and not isinstance(model, str) else [model]
    candidates = by_name(
        Detector(model, policy, use=use, task=task, chunks=chunks, encoder=encoder, seed=seed)
        for model in models
    )
    first = next(iter(candidates.values()))

    # 2. Split the subjects.
    cohort, test = without_terms(cohort, mask), test and without_terms(test, mask)
    split = Split.of(cohort, test, folds, holdout, repeats, seed, same_ids=same_ids)

    # 3. Refuse what cannot be done, before any long work.
    for detector, (training, _) in product(candidates.values(), split.folds):
        check_labels(detector.model, detector.policy, split.labels.take(training))
    meter, groupings = energy_meter(energy, country), _groupings(split.scored, by)
    permutations = permutation_count(split, permutations)
    candidates = prepared(candidates, split)
    candidates = ablated(candidates) if ablate else candidates

    # 4. Train and replay on each fold. The audit runs meanwhile, as both often leave a core idle.
    with ThreadPoolExecutor(1) as background:
        findings = background.submit(audit_split, split)
        batch = _features_for(candidates, split.posts, encoder, client)
        trials = run_folds(candidates, batch, split, ablate=ablate)

    # 5. Score the runs.
    scoring = _scoring_task(task, first.chunks)
    readings = {name: trial.readings(split, scoring) for name, trial in trials.items()}
    summary = with_permutation_tests(summarise(readings, seed), trials, batch, split, permutations)
    if meter:
        summary = replace(summary, energy=energy_by_model(trials, split.scored, meter))

    # 6. Record the results, and how they were made.
    masked_terms = len(names_in(mask, []))
    return Evaluation(
        summary=summary,
        repeats={name: trial.runs for name, trial in trials.items()},
        rules={name: trial.rules for name, trial in trials.items()},
        settings={
            "folds": int(folds) if test is None and holdout is None else None,
            "holdout": holdout and float(holdout),
            "repeats": len(split.repeats),
            "permutations": permutations,
            "masked_terms": masked_terms,
            "seed": first.seed,
            "ablate": bool(ablate),
            "by": list(groupings),
            "task": first.task and asdict(scoring),
            "country": meter and meter.country,
            **provenance(split, trials),
        },
        description=describe(split, trials, summary, masked_terms),
        readings=readings,
        audit=findings.result(),
        groups={
            column: grouping.errors(split.scored.labels, readings)
            for column, grouping in groupings.items()
        },
        features=chi_squared_for_report(candidates.values(), batch, split.labels),
    )


def _groupings(cohort: Cohort, by: Names) -> dict[str, Grouping]:
    columns = names_in(by, [*cohort.attributes.columns, *cohort.label_rows.columns])
    return {column: Grouping.of(cohort, column) for column in columns}


def _features_for(
    candidates: Mapping[str, Detector], cohort: Cohort, encoder: Encoder, client: "Client | None"
) -> Batch:
    """Compute every feature that some model reads. Features learn nothing, so folds share them."""
    needs = (detector.model.needs() for detector in candidates.values())
    features = [feature for need in needs for feature in need.features]
    if any(map(flags_urgent, candidates.values())):
        features.append(Embeddings())
    return compute_batch(cohort, features, encoder, client)


def _scoring_task(task: Task | None, chunks: Chunks | None) -> Task:
    """Return the conventions to score by. A task in chunks takes the user's number of them."""
    task = find_task(task)
    return replace(task, chunks=chunks.count) if task.chunks and chunks else task
