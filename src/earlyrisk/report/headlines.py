"""The findings of a summary in sentences, for the terminal and the report."""

from collections.abc import Callable, Iterable
from math import ceil, floor
from typing import Literal, TypeAlias

from earlyrisk._utils.errors import counted
from earlyrisk.data.targets import Target
from earlyrisk.metrics.names import title_of
from earlyrisk.metrics.outcomes import AUC_WITHIN
from earlyrisk.metrics.summary import Summary

#: What a summary's names stand for: models that were evaluated, or runs that were scored.
Compared: TypeAlias = Literal["model", "run"]


def headlines(summary: Summary, compared: Compared = "model") -> list[str]:
    """Say what the first model found, how the others compare, and which are better than chance."""
    first = next(iter(summary.models))
    lines = [
        "" if summary.target == str(Target()) else f"Target: {summary.target}.",
        outcome(summary, first, compared),
        within_corpora(summary, first),
        comparison(summary),
        *chance_lines(summary, summary.models),
        *rank_lines(summary),
    ]
    return [line for line in lines if line]


def quoted(*names: str) -> str:
    """Put names in quotes, so that one such as 'evidence' is not read as part of the sentence."""
    *others, last = (f"'{name}'" for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def outcome(summary: Summary, name: str, compared: Compared = "model") -> str:
    """Say how many subjects a model found, how early, and with how many false alerts."""

    def part(share: float, whole: int, noun: str) -> str:
        if summary.repeats > 1:
            return f"{share:.0%} of {noun}s"
        return f"{round(share * whole):,} of {counted(whole, noun)}"

    metrics = summary.models[name].metrics
    recall, false_share = metrics["recall"] or 0, 1 - (metrics["specificity"] or 0)
    median = round((metrics["latency_tp"] or 0) - summary.delay_offset, 1)
    # In one run, half of the alerts come by the median rounded down. A mean of the medians of
    # several repeats gives no such guarantee, so it is rounded up.
    median = ceil(median) if summary.repeats > 1 else floor(median)
    when = f", half of them by post {median}" if recall else ""
    control = "control" if summary.unit == "subject" else "control case"
    is_only_run = compared == "run" and len(summary.models) == 1
    who = "The run" if is_only_run else f"{compared.capitalize()} {quoted(name)}"
    return (
        f"{who} found {part(recall, summary.at_risk, summary.unit)} at risk{when}, and falsely "
        f"alerted {part(false_share, summary.subjects - summary.at_risk, control)}."
    )


def within_corpora(summary: Summary, name: str) -> str:
    """Set a model's AUC over pooled corpora beside its AUC within them. Unpooled, return ""."""
    metrics = summary.models[name].metrics
    if not summary.corpora or metrics["auc"] is None:
        return ""
    pooled = f"Its AUC is {metrics['auc']:.2f} over the pooled corpora"
    if (within := metrics[AUC_WITHIN]) is None:
        return f"{pooled}, but no corpus has both classes, so it may only tell the corpora apart."
    return f"{pooled}, and {within:.2f} within them."


def comparison(summary: Summary) -> str:
    """Say whose AUC differs from the first model's, by the intervals of the paired differences."""
    names_by_verdict: dict[str, list[str]] = {}
    for name, difference in summary.differences.items():
        if interval := difference.intervals.get(summary.auc_key):
            low, high = interval
            verdict = "higher" if low > 0 else "lower" if high < 0 else "not clearly different"
            names_by_verdict.setdefault(verdict, []).append(name)
    if not names_by_verdict:
        return ""
    verdicts = (f"{verdict} for {quoted(*names)}" for verdict, names in names_by_verdict.items())
    first, auc = next(iter(summary.models)), title_of(summary.auc_key)
    return f"Compared with {quoted(first)}, the {auc} is {'; '.join(verdicts)}."


def chance_lines(summary: Summary, names: Iterable[str]) -> list[str]:
    """Say which of these models are better than chance. Those with one verdict share a line."""
    names_by_verdict: dict[str, list[str]] = {}
    for name in names:
        if name in summary.chance:
            names_by_verdict.setdefault(str(summary.chance[name]), []).append(name)
    if len(summary.models) == 1:
        return [f"Its scores {verdict}." for verdict in names_by_verdict]
    return [
        f"The scores of {quoted(*alike)} {verdict}." for verdict, alike in names_by_verdict.items()
    ]


def rank_lines(summary: Summary) -> list[str]:
    """List the models from the best down, by each metric that the task ranks by."""
    ranks = summary.ranks if len(summary.models) > 1 else {}
    return [f"By {title_of(key)}: {', '.join(map(quoted, names))}." for key, names in ranks.items()]


def key_figures(summary: Summary, name: str) -> dict[str, tuple[str, str]]:
    """Return the value and the interval of each figure at the top of the report, by its title."""
    estimate = summary.models[name]

    def figure(key: str, as_text: Callable[[float], str]) -> tuple[str, str]:
        value, interval = estimate.metrics[key], estimate.intervals[key]
        if value is None:
            return "-", ""
        ends = sorted(set(interval or ()), reverse=key == "specificity")
        span = " to ".join(map(as_text, ends))
        return as_text(value), f"95% interval {span}" if len(ends) > 1 else ""

    auc_title = "AUC within corpora" if summary.corpora else "AUC after the last post"
    return {
        "At risk found": figure("recall", "{:.0%}".format),
        "Median post of a true alert": figure(
            "latency_tp", lambda k: f"{round(k - summary.delay_offset, 1):,g}"
        ),
        "Controls falsely alerted": figure("specificity", lambda share: f"{1 - share:.0%}"),
        auc_title: figure(summary.auc_key, "{:.2f}".format),
    }
