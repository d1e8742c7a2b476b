"""A summary in sentences, the same on a terminal and on a page."""

from collections.abc import Callable, Sequence
from math import ceil, floor

from earlyrisk.data.targets import Target
from earlyrisk.metrics.chance import Chance
from earlyrisk.metrics.names import title_of
from earlyrisk.metrics.outcomes import AUC_WITHIN
from earlyrisk.metrics.summary import Summary
from earlyrisk.report.findings import Finding


def headlines(summary: Summary) -> list[str]:
    lines = [] if summary.target == str(Target()) else [f"Target: {summary.target}."]
    for name in summary.models:
        lines += filter(None, [outcome(summary, name), within_corpora(summary, name)])
        if (chance := summary.chance.get(name)) and is_news(chance):
            lines.append(f"{name} {chance}.")
    return lines + rank_lines(summary)


def outcome(summary: Summary, name: str) -> str:
    """Say how many a model found, how early and at what cost."""

    def part(share: float, whole: int) -> str:
        return (
            f"{share:.0%} of" if summary.repeats > 1 else f"{round(share * whole):,} of {whole:,}"
        )

    metrics = summary.models[name].metrics
    recall, false_share = metrics["recall"] or 0, 1 - (metrics["specificity"] or 0)
    median = round((metrics["latency_tp"] or 0) - summary.delay_offset, 1)
    # Half of one run's alerts come by its median's floor. That is untrue of a mean of medians.
    median = ceil(median) if summary.repeats > 1 else floor(median)
    when = f", half of them by post {median}" if recall else ""
    controls = "controls" if summary.unit == "subject" else "control cases"
    return (
        f"{name} found {part(recall, summary.at_risk)} {summary.unit}s at risk{when}, "
        f"and falsely alerted {part(false_share, summary.subjects - summary.at_risk)} {controls}."
    )


def within_corpora(summary: Summary, name: str) -> str:
    """Set a pooled cohort's AUC beside the one that telling its corpora apart cannot raise."""
    metrics = summary.models[name].metrics
    if not summary.corpora or metrics["auc"] is None:
        return ""
    pooled = f"The AUC of {name} is {metrics['auc']:.2f} over the pooled corpora"
    if (within := metrics[AUC_WITHIN]) is None:
        return f"{pooled}, but no corpus has both classes, so it may only tell the corpora apart."
    return f"{pooled}, and {within:.2f} within them."


def is_news(chance: Chance) -> bool:
    """Whether it says more than that a clearly good result is one."""
    return bool(chance.permutations) or chance.within_corpora or not chance.better_than_chance


def rank_lines(summary: Summary) -> list[str]:
    ranks = summary.ranks if len(summary.models) > 1 else {}
    return [f"By {title_of(key)}: {', '.join(one)}." for key, one in ranks.items()]


def key_figures(summary: Summary, name: str) -> dict[str, tuple[str, str]]:
    estimate = summary.models[name]

    def figure(key: str, shown: Callable[[float], str]) -> tuple[str, str]:
        value, interval = estimate.metrics[key], estimate.intervals[key]
        if value is None:
            return "-", ""
        ends = sorted(set(interval or ()), reverse=key == "specificity")
        span = " to ".join(map(shown, ends))
        return shown(value), f"95% interval {span}" if len(ends) > 1 else ""

    auc = (
        {"AUC within corpora": AUC_WITHIN}
        if summary.corpora
        else {"AUC after the last post": "auc"}
    )

    return {
        "At risk found": figure("recall", "{:.0%}".format),
        "Median post of a true alert": figure(
            "latency_tp", lambda k: f"{round(k - summary.delay_offset, 1):,g}"
        ),
        "Controls falsely alerted": figure("specificity", lambda share: f"{1 - share:.0%}"),
    } | {title: figure(key, "{:.2f}".format) for title, key in auc.items()}


def audit_lines(findings: Sequence[Finding]) -> list[str]:
    return [f"Audit: {finding}" for finding in findings] or ["Audit: nothing found."]
