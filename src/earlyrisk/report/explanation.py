"""Why a detector gave one subject their score, as plain records. Their text is masked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.files import PathLike, write_text
from earlyrisk.data.columns.formulas import write_table
from earlyrisk.data.targets import SEPARATOR
from earlyrisk.models.base import Term
from earlyrisk.report.rendering import framed
from earlyrisk.report.subject import subject_page


@dataclass(frozen=True)
class Part:
    """A sentence, a picture, a post's behaviour, or a whole post."""

    k: int
    #: Text, images or behaviour, or else "post".
    source: str
    #: Among those of its source in the post, from 1.
    number: int
    text: str
    #: None if the score explained does not rest on it, or if the model tells nothing of it.
    contribution: float | None = None
    #: The contribution over the sum of all contributions' sizes: from -1 to 1.
    share: float | None = None
    #: By expert: its part of that expert's term, and its share of that expert's pool.
    terms: dict[str, float] = field(default_factory=dict)
    pool_shares: dict[str, float] = field(default_factory=dict)
    #: A small JPEG without metadata.
    picture: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Post:
    k: int
    #: By the writer's clock where that is known, and else in UTC.
    time: datetime | None
    score: float
    #: The score to reach, if the policy has one here.
    threshold: float | None
    language: str
    parts: Sequence[Part]
    #: By class. These two are empty without classes, and where the policy gives no answer.
    probabilities: dict[str, float] = field(default_factory=dict)
    prediction: tuple[str, ...] = ()


@dataclass(frozen=True)
class Symptom:
    name: str
    condition: str
    #: After each post. They are similarities, not probabilities.
    similarity: Sequence[float]
    #: The k and text of the strongest sentences that are nearer to it than to any other.
    sentences: Sequence[tuple[int, str]]


@dataclass(frozen=True, repr=False)
class Explanation:
    """It explains the score after post `k`.

    The baseline and the parts' contributions add up to that score or, where there are `terms`, to
    its logit. So do the baseline and the terms.
    """

    subject: str
    model: str
    #: The policy, in words.
    rule: str
    gives_probability: bool
    k: int
    alert_k: int | None
    baseline: float
    terms: Sequence[Term]
    posts: Sequence[Post]
    symptoms: Sequence[Symptom] = ()
    #: The k at which release in chunks gave a final negative.
    closed_k: int | None = None
    #: Whether the detector was trained on this subject.
    trained_on: bool = False
    #: The first post that the score rests on. Any before it are outside the detector's window.
    first_k: int = 1

    @property
    def score(self) -> float:
        return self.posts[self.k - 1].score

    @property
    def parts(self) -> list[Part]:
        return [part for post in self.posts for part in post.parts]

    def strongest(self, count: int = 3, *, lowering: bool = False) -> list[Part]:
        """Return the parts that raise the score most, or else those that lower it most."""
        sign = -1 if lowering else 1
        pushing = (part for part in self.parts if sign * (part.contribution or 0) > 0)
        return sorted(pushing, key=lambda part: -abs(part.contribution or 0))[:count]

    def to_frame(self) -> pl.DataFrame:
        """Return a row for the baseline, and one for each part, with its post's values."""
        baseline = {"subject": self.subject, "source": "baseline", "contribution": self.baseline}
        rows = [self._row(post, part) for post in self.posts for part in post.parts]
        columns = dict.fromkeys(name for row in rows for name in row)
        frame = pl.from_dicts([baseline, *rows], list(columns), infer_schema_length=None)
        frame = frame.cast({pl.Boolean: pl.Int8})
        return frame.select(column for column in frame if column.count())

    def to_html(self) -> str:
        return subject_page(self)

    def write_html(self, path: PathLike) -> None:
        write_text(path, output_kinds.SUBJECT_PAGE, self.to_html())

    def write_csv(self, path: PathLike) -> None:
        write_table(path, output_kinds.EXPLANATION, self.to_frame())

    def _row(self, post: Post, part: Part) -> dict[str, Any]:
        experts = [term.expert for term in self.terms]
        return {
            "subject": self.subject,
            "k": post.k,
            "time": post.time and post.time.isoformat(),
            "score": post.score,
            "threshold": post.threshold,
            "alert": self.alert_k is not None and post.k >= self.alert_k,
            "trained_on": self.trained_on or None,
            "source": part.source,
            "number": part.number,
            "text": part.text,
            "contribution": part.contribution,
            "share": part.share,
            **{f"term_{name}": part.terms.get(name) for name in experts},
            **{f"pool_{name}": part.pool_shares.get(name) for name in experts},
            "prediction": SEPARATOR.join(post.prediction) or None,
            **{f"p_{name}": value for name, value in post.probabilities.items()},
            **{f"similarity_{one.name}": one.similarity[post.k - 1] for one in self.symptoms},
        }

    def _repr_html_(self) -> str:
        return framed(self.to_html(), f"Subject {self.subject}")

    def __repr__(self) -> str:
        alert = f"alerted at post {self.alert_k}" if self.alert_k else "not alerted"
        return f"Explanation(score {self.score:.3f} after post {self.k}, {alert})"
