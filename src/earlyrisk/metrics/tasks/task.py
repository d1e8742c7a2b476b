"""A campaign's scoring conventions."""

from dataclasses import dataclass, field
from typing import Literal

from earlyrisk.data.columns.label_options import LabelOptions

#: What a threshold can be tuned for, in words and as a pattern.
OBJECTIVES = (
    "macro-f1, f1, f-latency, or an ERDE such as erde30",
    r"macro-f1|f1|f-latency|erde[1-9]\d{0,3}",
)


@dataclass(frozen=True)
class Server:
    """How a task's rounds are fetched and answered."""

    protocol: Literal["erisk", "mentalriskes"]
    #: eRisk: "getwritings" or "getdiscussions". MentalRiskES: the task, such as "task2".
    fetch: str
    #: eRisk: "submit". MentalRiskES: the task or subtask, such as "task2a".
    submit: str
    answer: Literal["decision", "share", "class", "shares", "class+contexts", "decision+type"]
    #: The classes as the server spells and orders them, and then its contexts or types.
    classes: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    #: How many runs must answer before the next round is released, if that is fixed.
    runs: int | None = None


@dataclass(frozen=True)
class Task:
    """One campaign's conventions: its labels, its metrics and their constants, and its server."""

    name: str
    #: The values of o for which the organisers give ERDE_o.
    deadlines: tuple[int, ...] = (5, 30, 50)
    #: p in the latency penalty -1 + 2 / (1 + exp(-p (k - 1))). Without it there is no speed.
    penalty_rate: float | None = None
    #: The values of k after which the ranking of subjects is scored.
    ranking_ks: tuple[int, ...] = ()
    #: How the name of its gold file ends, such as "task2a", where a release has several.
    gold: str | None = None
    labels: LabelOptions = field(default_factory=LabelOptions)
    server: Server | None = None
    #: Added to the posts read, where a delay is charged.
    delay_offset: int = 0
    #: Whether speed is 0, rather than undefined, where there is no true alert.
    zero_speed_without_hits: bool = False
    #: Readings of energy with a duration under so many seconds are skipped.
    shortest_reading: int = 0
    #: How many chunks each timeline is released in, if not post by post.
    chunks: int | None = None
    #: The values of n for MentalRiskES's P@n. Without them, rankings are scored as in eRisk.
    precision_at: tuple[int, ...] = ()
    #: Columns of flags that are scored beside the classes.
    contexts: tuple[str, ...] = ()
    #: The metrics of the organisers' tables, and those that they rank runs by.
    metrics: tuple[str, ...] = ()
    rank_by: tuple[str, ...] = ()
    #: What a threshold is tuned for.
    optimize: str | None = None

    @property
    def scores_are_shares(self) -> bool:
        """Whether a run's scores, or its classes' probabilities, are themselves the prediction."""
        return "rmse" in self.metrics

    @property
    def context_labels(self) -> LabelOptions:
        return LabelOptions(self.contexts, kind="labels")

    @property
    def conventions(self) -> str:
        """The conventions in words, to print beside the metrics."""
        delay = "k counts posts read, from 1"
        if self.chunks:
            delay = (
                f"of n posts, k = floor(n / {self.chunks}) for each chunk read, and n after the "
                "last; a negative decision is final too"
            )
        if self.delay_offset:
            delay += f"; the delay charged is k + {self.delay_offset}"
        penalty = f"latency penalty p = {self.penalty_rate}"
        if self.penalty_rate is None:
            penalty = "no latency penalty is set, so there is no speed"
        conventions = (
            f"Conventions ({self.name}): {delay}; the first alert is final; "
            f"ERDE with o = {', '.join(map(str, self.deadlines))}, a false alert costing the share "
            f"at risk among those scored; {penalty}."
        )
        if self.precision_at:
            conventions += (
                " P@n as released follows the organisers' scorer, where only a share of 1 counts "
                "and, of several classes, the first two are swapped; corrected, a share of 0.5 "
                "counts and none is swapped."
            )
        return conventions
