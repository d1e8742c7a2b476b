"""Say in a few sentences what was measured, and what its reader should know."""

from collections.abc import Mapping

from earlyrisk._utils.errors import counted
from earlyrisk.evaluation.fitting import Trial
from earlyrisk.evaluation.split import Split, unit_of
from earlyrisk.metrics.summary import Summary
from earlyrisk.report.headlines import quoted


def described(split: Split, trials: Mapping[str, Trial], summary: Summary, masked: int) -> str:
    first = next(iter(trials.values())).first
    size = summary.counted + " scored in all" * (len(split.repeats) > 1)
    release = f", released in {first.chunks}" if first.chunks else ""
    sentences = [
        f"{split.protocol}, seed {first.seed}: {size}, {summary.at_risk:,} at risk, "
        f"{summary.posts:,} posts{release}.",
        split.scored.read_report.definition,
        _policies(trials),
        _sources_read(trials, len(split.folds)),
        f"The posts were read without {counted(masked, 'masked term')}." if masked else "",
        *split.notes,
        *_caveats(trials, split),
    ]
    return " ".join(filter(None, sentences))


def _policies(trials: Mapping[str, Trial]) -> str:
    policies = {name: str(trial.first.policy) for name, trial in trials.items()}
    if len(set(policies.values())) == 1:
        return f"Policy: {next(iter(policies.values()))}."
    return (
        "Policies: "
        + "; ".join(f"for {quoted(name)}, {policy}" for name, policy in policies.items())
        + "."
    )


def _sources_read(trials: Mapping[str, Trial], fits: int) -> str:
    """Say which sources there were beside text, and which of them some fits found no use for."""
    offered = dict.fromkeys(source for trial in trials.values() for source in trial.sources)
    idle = [
        f" Model {quoted(name)} left out {source}, as not clearly over chance, in "
        f"{fits - count} of {counted(fits, 'fit')}."
        for name, trial in trials.items()
        for source, count in trial.sources.items()
        if count < fits
    ]
    return "" if list(offered) == ["text"] else f"Sources: {', '.join(offered)}." + "".join(idle)


def _caveats(trials: Mapping[str, Trial], split: Split) -> list[str]:
    detectors = [trial.first for trial in trials.values()]
    fewest, share = min(len(unseen) for _, unseen in split.folds), split.labels.at_risk.mean()
    found = [one.policy.caveat(fewest, float(share)) for one in detectors]
    found += [one.chunks.caveat(split.scored.timelines) for one in detectors if one.chunks]
    if len(split.repeats[0]) > 1 and any(one.policy.ranks_within_cohort for one in detectors):
        found.insert(0, f"{unit_of(split.scored).capitalize()}s are ranked within their fold.")
    return list(dict.fromkeys(found))
