"""Fit and replay models on each fold of a split, and score them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import combinations, product
from typing import TYPE_CHECKING

from earlyrisk.audit import Finding, audit
from earlyrisk.cluster.jobs import batch_of
from earlyrisk.cohort import Cohort
from earlyrisk.columns.label_options import Names, names_in
from earlyrisk.detector import Detector
from earlyrisk.energy import Meter
from earlyrisk.errors import InputError
from earlyrisk.evaluation.energy import energy_a_round
from earlyrisk.evaluation.fitting import run_folds
from earlyrisk.evaluation.permutation import permutation_test, permutations_for
from earlyrisk.evaluation.provenance import provenance, shareable_settings
from earlyrisk.evaluation.ranking import ranked_features
from earlyrisk.evaluation.result import Evaluation
from earlyrisk.evaluation.split import Split
from earlyrisk.features.encoder import Encoder
from earlyrisk.features.masking import without_terms
from earlyrisk.files import PathLike
from earlyrisk.models import Model, ModelLike
from earlyrisk.models.settings import with_sources
from earlyrisk.policies import Chunks, Policy
from earlyrisk.scoring.groups import Grouping
from earlyrisk.scoring.readings import Readings
from earlyrisk.scoring.summary import summarise
from earlyrisk.scoring.tasks import Task, find_task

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
    names columns of subjects.csv to give the errors by.
    With a `client`, the workers of its Dask cluster compute the features.
    """
    encoder = encoder if isinstance(encoder, Encoder) else Encoder(encoder)
    asked = model if isinstance(model, Iterable) and not isinstance(model, str) else [model]
    task = None if task is None else find_task(task)
    detectors = _by_name(
        [
            Detector(one, policy, use=use, task=task, chunks=chunks, encoder=encoder, seed=seed)
            for one in asked
        ]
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
        detector.check(split.labels.take(seen))
    columns = names_in(by, split.scored.attributes.columns)
    groupings = {column: Grouping.of(split.scored, column) for column in columns}
    masked = [f"{len(names_in(mask, []))} term(s) were masked."] if mask else []
    caveats, findings = _caveats(detectors, split), _audit(split)
    repeats, permutations = len(split.repeats), permutations_for(split, permutations)
    models = {name: one.model.suited_to(split.training) for name, one in detectors.items()}
    if ablate:
        detectors, models = _ablated(detectors, models)
    features = {feature for one in models.values() for feature in one.sentence_features()}
    extractors = [extractor for one in models.values() for extractor in one.extractors()]
    batch = batch_of(split.posts, features, encoder, extractors, client)
    runs, fits = run_folds(detectors, models, batch, split)
    sources = {
        name: {one: sum(one in fit.sources for fit in fits[name]) for one in model.sources()}
        for name, model in models.items()
    }

    readings = {
        name: [
            Readings.of(
                run,
                split.scored.labels.of(run.subjects),
                task,
                may_be_probability=models[name].gives_probability,
            )
            for run in by_repeat
        ]
        for name, by_repeat in runs.items()
    }
    summary = summarise(readings, seed)
    for name, model in models.items() if permutations else ():
        auc = summary.models[name].metrics["auc"] or 0
        summary.chance[name] = permutation_test(
            auc, runs[name][0], detectors[name], model, batch, split, permutations
        )
    if meter:
        trained = {name: one for name, by_fold in fits.items() if (one := by_fold[0].detector)}
        used = {name: energy_a_round(one, split.scored, meter) for name, one in trained.items()}
        summary = replace(summary, energy=used)
    in_all = " scored in all" * (repeats > 1)
    people, counted = split.scored.people.n_unique(), f"{summary.subjects:,} subjects"
    if people < len(split.scored.subjects):
        counted = f"{summary.subjects:,} cases of {people:,} people"
    release = f", released in {first.chunks}" if first.chunks else ""
    description = (
        f"{split.protocol}, seed {seed}: {counted}{in_all}, "
        f"{summary.at_risk:,} at risk, {summary.posts:,} posts{release}. {_policies(detectors)}"
    )
    uses_encoder = any(one.uses_encoder for one in models.values())
    return Evaluation(
        summary=summary,
        repeats=runs,
        rules={name: [fit.rule for fit in by_fold] for name, by_fold in fits.items()},
        settings={
            "folds": int(folds) if test is None and holdout is None else None,
            "holdout": holdout and float(holdout),
            "repeats": int(repeats),
            "permutations": permutations,
            "masked_terms": len(names_in(mask, [])),
            "seed": first.seed,
            "ablate": bool(ablate),
            "by": list(groupings),
            "task": first.task and asdict(task),
            "country": meter and meter.country,
            "chunks": asdict(first.chunks) if first.chunks else None,
            "models": {name: shareable_settings(one) for name, one in models.items()},
            "sources": sources,
            "policy": shareable_settings(first.policy),
            "policies": {
                name: {"name": one.policy.name} | shareable_settings(one.policy)
                for name, one in detectors.items()
            },
            "encoder": encoder.fingerprint if uses_encoder else None,
            **provenance(split, encoder if uses_encoder else None),
        },
        description=" ".join(
            filter(
                None,
                [
                    description,
                    _sources_read(sources, len(split.folds)),
                    *masked,
                    *split.notes,
                    *caveats,
                ],
            )
        ),
        readings=readings,
        audit=findings,
        groups={name: one.errors(split.scored.labels, readings) for name, one in groupings.items()},
        features=ranked_features(models.values(), batch, split.labels),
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


def _by_name(detectors: list[Detector]) -> dict[str, Detector]:
    """Number the repeats of a model, as when its settings are compared."""
    if not detectors:
        raise InputError("No model is named. Name one, such as 'evidence'.")
    named, seen = {}, Counter[str]()
    for detector in detectors:
        seen[name := detector.model.name] += 1
        named[name if seen[name] == 1 else f"{name}-{seen[name]}"] = detector
    return named


def _ablated(
    detectors: dict[str, Detector], models: dict[str, Model]
) -> tuple[dict[str, Detector], dict[str, Model]]:
    """Return each model once for each combination of its sources, with all of them first."""
    if all(len(model.sources()) == 1 for model in models.values()):
        raise InputError(
            "--ablate needs several sources: posts with pictures or behaviour besides text, and "
            "the model evidence or multimodal-cnn."
        )
    variants = {
        f"{name}-{'+'.join(use)}": (detectors[name], with_sources(model, use))
        for name, model in models.items()
        for size in range(len(model.sources()), 0, -1)
        for use in combinations(model.sources(), size)
    }
    return (
        {name: detector for name, (detector, _) in variants.items()},
        {name: model for name, (_, model) in variants.items()},
    )


def _policies(detectors: dict[str, Detector]) -> str:
    policies = {name: str(one.policy) for name, one in detectors.items()}
    if len(set(policies.values())) == 1:
        return f"Policy: {next(iter(policies.values()))}."
    return "Policies: " + "; ".join(f"for {name}, {one}" for name, one in policies.items()) + "."


def _sources_read(sources: dict[str, dict[str, int]], fits: int) -> str:
    """Say which sources there were beside text, and which of them some fits found no use for."""
    offered = dict.fromkeys(source for kept in sources.values() for source in kept)
    idle = [
        f" {name} left out {source}, as not clearly over chance, in {fits - count} of {fits} fits."
        for name, kept in sources.items()
        for source, count in kept.items()
        if count < fits
    ]
    return "" if list(offered) == ["text"] else f"Sources: {', '.join(offered)}." + "".join(idle)


def _caveats(detectors: dict[str, Detector], split: Split) -> list[str]:
    fewest, share = min(len(unseen) for _, unseen in split.folds), split.labels.at_risk.mean()
    found = [one.policy.caveat(fewest, float(share)) for one in detectors.values()]
    found += [one.chunks.caveat(split.scored.timelines) for one in detectors.values() if one.chunks]
    if len(split.repeats[0]) > 1 and any(
        one.policy.ranks_within_cohort for one in detectors.values()
    ):
        found.insert(0, "Subjects are ranked within their fold.")
    return list(dict.fromkeys(found))
