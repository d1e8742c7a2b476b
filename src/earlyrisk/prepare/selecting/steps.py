"""The steps by which subjects are labelled or left out."""

import logging
from dataclasses import dataclass

import polars as pl

from earlyrisk._utils.errors import counted
from earlyrisk.features.keywords import Keywords
from earlyrisk.prepare.selecting.rules import KEYWORD_LISTS, Rules

log = logging.getLogger(__name__)

_LINK = r"(?i-u)https?://|\bwww\.[a-z0-9-]+\.[a-z]|[a-z0-9]\.(?:com|net|org|be|cn|co|ee|es|gl|ly|me|tw)/"
_AT_RISK, _CONTROL = pl.col("label") == 1, pl.col("label") == 0


@dataclass(frozen=True)
class Count:
    """How many subjects are left after a step. `not_applied` says why it was skipped, if it was."""

    step: str
    at_risk: int
    controls: int
    not_applied: str | None = None


def every_keyword(rules: Rules) -> Keywords:
    return Keywords(keyword for key in KEYWORD_LISTS for keyword in rules[key])


def gather_facts(posts: pl.DataFrame, profiles: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Return a row for each subject, with all that the steps ask about.

    Keywords are looked for only in the posts that the column `suspect` marks.
    """
    risk_words = Keywords([*rules["controls.risk_words"], *rules["at_risk.bio"]])
    suspects = posts.select("subject", "text", "suspect").filter("suspect")
    texts, bios = suspects["text"], profiles["bio"]
    found = suspects.select(
        "subject",
        risk_tag=Keywords(rules["at_risk.hashtags"]).first_hashtag_in(texts),
        control_tag=Keywords(rules["controls.hashtags"]).first_hashtag_in(texts),
        risk_in_posts=risk_words.first_in(texts),
    )
    found = found.group_by("subject").agg(pl.all().drop_nulls().first())
    sizes = posts.select("subject", link=pl.col("text").str.contains(_LINK))
    sizes = sizes.group_by("subject").agg(posts=pl.len(), links=pl.sum("link"))
    profiles = profiles.drop("bio").with_columns(
        has_profile=True,
        report=Keywords(rules["at_risk.bio"]).first_in(bios),
        risk_in_bio=risk_words.first_in(bios),
    )
    facts = sizes.join(found, "subject", "left").join(profiles, "subject", "full", coalesce=True)
    return facts.with_columns(pl.col("posts", "links").fill_null(0))


class Screening:
    """Apply the rules in order, recording each subject's label and reason, and the counts."""

    def __init__(self, facts: pl.DataFrame, follows: pl.DataFrame | None, rules: Rules) -> None:
        self._subjects = facts.with_columns(
            label=pl.lit(None, pl.Int8), reason=pl.lit(None, pl.String)
        )
        self.counts = [Count("hashtag", facts["risk_tag"].count(), facts["control_tag"].count())]
        # Those at risk come second, so someone with both kinds of hashtag is never a control.
        for label, tag in enumerate([pl.col("control_tag"), pl.col("risk_tag")]):
            self._assign(tag.is_not_null(), pl.lit(label), pl.format("hashtag '{}'", tag))
        for step, (fault, why) in _CRITERIA.items():
            self._leave_out(fault, why)
            self._count(step)
        if follows is not None:
            self._widen(follows)
        self._count("widened by follows", "no table of follows" if follows is None else None)
        self._apply_limits(rules)

    @property
    def labels(self) -> pl.DataFrame:
        """Subject, label and reason: those at risk, then the controls, then those left out."""
        reason = (
            pl.when(_AT_RISK)
            .then(pl.format("{}; '{}' in the bio", "reason", "report"))
            .when(_CONTROL)
            .then(pl.col("reason") + "; no risk word")
            .otherwise(pl.col("reason").fill_null("left out: no selecting hashtag"))
        )
        labels = self._subjects.select("subject", "label", reason=reason)
        return labels.sort("label", "subject", descending=[True, False], nulls_last=True)

    def _widen(self, follows: pl.DataFrame) -> None:
        """Screen those who follow, or are followed by, a labelled subject. They need no hashtag."""
        labelled = self._subjects.drop_nulls("label").select(other="subject")
        nearest = follows.join(labelled, "other").group_by("subject").agg(pl.min("other"))
        self._subjects = self._subjects.join(nearest, "subject", "left")
        reports = pl.col("report").is_not_null()
        # Someone already left out would fail again, except a control with a self-report, who
        # may now be at risk.
        is_open = pl.col("label").is_null() & (pl.col("reason").is_null() | reports)
        reason = pl.format("follows or is followed by '{}'", "other")
        self._assign(is_open & pl.col("other").is_not_null(), reports, reason)
        for fault, why in _CRITERIA.values():
            self._leave_out(fault, why)

    def _apply_limits(self, rules: Rules) -> None:
        share, fewest = rules["limits.most_link_share"], rules["limits.fewest_posts"]
        self._leave_out(
            (pl.col("links") / pl.col("posts")).fill_nan(0) > share,
            pl.format("links in {} of {} posts", "links", "posts"),
        )
        self._count(f"links in at most {100 * share:g}% of posts")
        noun = pl.when(pl.col("posts") == 1).then(pl.lit("post")).otherwise(pl.lit("posts"))
        self._leave_out(pl.col("posts") < fewest, pl.format("only {} {}", "posts", noun))
        self._count(f"{counted(fewest, 'post')} or more")
        for kind in dict.fromkeys(rules["limits.excluded_accounts"]):
            if kind not in self._subjects.columns:
                self._count(f"not {kind}", f"no column tells which accounts are {kind}")
                continue
            self._leave_out(pl.col(kind), pl.lit(f"{kind} account"))
            self._count(f"not {kind}")
            unknown = pl.col("label").is_not_null() & pl.col(kind).is_null()
            self._note(unknown, pl.lit(f"not known if {kind}"))
            if count := len(self._subjects.filter(unknown)):
                log.warning("Kept %s whose account may be %s.", counted(count, "subject"), kind)

    def _assign(self, who: pl.Expr, label: pl.Expr, reason: pl.Expr) -> None:
        self._subjects = self._subjects.with_columns(
            label=pl.when(who).then(label.cast(pl.Int8)).otherwise("label"),
            reason=pl.when(who).then(reason).otherwise("reason"),
        )

    def _leave_out(self, fault: pl.Expr, why: pl.Expr) -> None:
        reason = pl.format("{}; left out: {}", "reason", why)
        self._assign(pl.col("label").is_not_null() & fault, pl.lit(None), reason)

    def _note(self, who: pl.Expr, note: pl.Expr) -> None:
        self._assign(who, pl.col("label"), pl.format("{}; {}", "reason", note))

    def _count(self, step: str, not_applied: str | None = None) -> None:
        at_risk, controls = self._subjects.select(a=_AT_RISK.sum(), b=_CONTROL.sum()).row(0)
        self.counts.append(Count(step, at_risk, controls, not_applied))


def _controls_with(column: str, place: str) -> tuple[pl.Expr, pl.Expr]:
    return _CONTROL & pl.col(column).is_not_null(), pl.format(f"'{{}}' {place}", column)


#: For each step, an expression that flags who fails it, and one that gives the reason.
_CRITERIA = {
    "no overlap": _controls_with("risk_tag", "as a hashtag"),
    "has a profile": (pl.col("has_profile").is_null(), pl.lit("no row in the table of subjects")),
    "self-report in the bio": (
        _AT_RISK & pl.col("report").is_null(),
        pl.lit("no self-report in the bio"),
    ),
    "no risk word in the bio": _controls_with("risk_in_bio", "in the bio"),
    "no risk word in the posts": _controls_with("risk_in_posts", "in a post"),
}
