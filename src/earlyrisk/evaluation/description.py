"""Say in a few sentences what an evaluation measured, and what its reader should know."""

from collections.abc import Mapping

from earlyrisk._utils.errors import counted
from earlyrisk.evaluation.fitting import Trial
from earlyrisk.evaluation.split import Split, unit_of
from earlyrisk.metrics.summary import Summary
from earlyrisk.report.headlines import quoted


def describe(split: Split, trials: Mapping[str, Trial], summary: Summary, masked_terms: int) -> str:
    first = next(iter(trials.values())).detector
    size = f"{summary.counted} scored in all" if len(split.repeats) > 1 else summary.counted
    release = f", released in {first.chunks}" if first.chunks else ""
    sentences = [
        f"{split.protocol}, seed {first.seed}: {size}, {summary.at_risk:,} at risk, "
        f"{counted(summary.posts, 'post')}{release}.",
        split.scored.read_report.definition,
        _policies(trials),
        *_sources(trials, len(split.folds)),
        f"Masked: {counted(masked_terms, 'term')}." if masked_terms else "",
        *split.notes,
        *_caveats(trials, split),
    ]
    return " ".join(filter(None, sentences))


def _policies(trials: Mapping[str, Trial]) -> str:
    policies = {name: str(trial.detector.policy) for name, trial in trials.items()}
    if len(set(policies.values())) == 1:
        return f"Policy: {next(iter(policies.values()))}."
    by_model = (f"for {quoted(name)}, {policy}" for name, policy in policies.items())
    return f"Policies: {'; '.join(by_model)}."


def _sources(trials: Mapping[str, Trial], fits: int) -> list[str]:
    """Name the sources, unless there is only text, and those that some fits found no use for."""
    offered = dict.fromkeys(source for trial in trials.values() for source in trial.sources)
    if list(offered) == ["text"]:
        return []
    return [f"Sources: {', '.join(offered)}."] + [
        f"Model {quoted(name)} left out {source}, as not clearly over chance, in "
        f"{fits - kept} of {counted(fits, 'fit')}."
        for name, trial in trials.items()
        for source, kept in trial.sources.items()
        if kept < fits
    ]


def _caveats(trials: Mapping[str, Trial], split: Split) -> list[str]:
    detectors = [trial.detector for trial in trials.values()]
    policies = [detector.policy for detector in detectors]
    smallest_fold = min(len(scored) for _, scored in split.folds)
    share_at_risk = float(split.labels.at_risk.mean())
    caveats = []
    if len(split.repeats[0]) > 1 and any(policy.ranks_within_cohort for policy in policies):
        caveats.append(f"{unit_of(split.scored).capitalize()}s are ranked within their fold.")
    caveats += [policy.caveat(smallest_fold, share_at_risk) for policy in policies]
    caveats += [
        detector.chunks.caveat(split.scored.timelines) for detector in detectors if detector.chunks
    ]
    return list(dict.fromkeys(caveats))
