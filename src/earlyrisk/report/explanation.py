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
    """A sentence, a picture, a post's behaviour or a whole post, and what it adds to a score.

    Attributes
    ----------
    k : int
        The number of its post, from 1.
    source : str
        "text", "images" or "behaviour", or "post" for a whole post.
    number : int
        Its number among the post's parts of that source, from 1.
    text : str
        Its text, with names and addresses masked.
    contribution : float or None
        What it adds to the score, or to its logit. None if the score does not rest on it, or if
        the model says nothing of it.
    share : float or None
        The contribution over the sum of the sizes of all contributions, from -1 to 1.
    terms, pool_shares : dict of str to float
        By expert, its part of that expert's term, and its share of that expert's pool.
    picture : bytes or None
        A picture's thumbnail, as a JPEG without metadata.
    """

    k: int
    source: str
    number: int
    text: str
    contribution: float | None = None
    share: float | None = None
    terms: dict[str, float] = field(default_factory=dict)
    pool_shares: dict[str, float] = field(default_factory=dict)
    picture: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Post:
    """One post of the timeline, with the score after it."""

    k: int
    #: By the writer's clock where that is known, and else in UTC.
    time: datetime | None
    score: float
    #: The score to reach, if the policy has one here.
    threshold: float | None
    language: str
    parts: Sequence[Part]
    #: The probability of each class, and the classes predicted. Both are empty without classes, and
    #: where the policy gives no answer.
    probabilities: dict[str, float] = field(default_factory=dict)
    prediction: tuple[str, ...] = ()
    #: Its urgent sentences, or None if they were not looked for.
    urgent: Sequence[str] | None = None


@dataclass(frozen=True)
class Symptom:
    """How much a subject's posts show of one symptom."""

    name: str
    condition: str
    #: The level after each post: the sentences' mean probability, or their similarity to anchors.
    similarity: Sequence[float]
    #: The k and text of the strongest sentences that show it.
    sentences: Sequence[tuple[int, str]]
    by_anchors: bool = False


@dataclass(frozen=True, repr=False)
class Explanation:
    """Where one subject's score comes from. `Detector.explain` returns it.

    The baseline and the parts' contributions add up to the score or, where there are `terms`, to
    its logit. So do the baseline and the terms. A notebook shows it as the subject's page.

    Attributes
    ----------
    subject, model, rule : str
        The subject's id, the model's name, and the policy in words.
    gives_probability : bool
        Whether the score is the probability of being at risk.
    k : int
        The post after which the score is explained.
    alert_k, closed_k : int or None
        The post of the alert, and that at which release in chunks gave a final negative.
    baseline : float
        The part of the score, or of its logit, that comes from no post.
    terms : list
        What each of the model's experts adds to the logit, if it has experts.
    posts : list
        Every post, with its `score`, `threshold`, `parts` and `urgent` sentences.
    symptoms : list
        Each symptom's level after each post, as `similarity`, and its strongest `sentences`.
    trained_on : bool
        Whether the detector was trained on this subject.
    first_k : int
        The first post that the score rests on. Any before it are outside the detector's window.

    Examples
    --------
    >>> import earlyrisk as er
    >>> detector = er.Detector("tfidf").fit(er.read("study/"))
    >>> explanation = detector.explain(er.read("new-study/"), "p51", symptoms=False)
    >>> explanation.k, len(explanation.strongest(2))
    (10, 2)
    >>> explanation.write_html("p51.html")
    """

    subject: str
    model: str
    rule: str
    gives_probability: bool
    k: int
    alert_k: int | None
    baseline: float
    terms: Sequence[Term]
    posts: Sequence[Post]
    symptoms: Sequence[Symptom] = ()
    closed_k: int | None = None
    trained_on: bool = False
    first_k: int = 1

    @property
    def score(self) -> float:
        """The score that is explained."""
        return self.posts[self.k - 1].score

    @property
    def parts(self) -> list[Part]:
        """The sentences, pictures and other parts of all the posts, in order."""
        return [part for post in self.posts for part in post.parts]

    def strongest(self, count: int = 3, *, lowering: bool = False) -> list[Part]:
        """Return the parts that raise the score most.

        Parameters
        ----------
        count : int, default=3
            How many parts to return at most.
        lowering : bool, default=False
            Whether to return those that lower the score most instead.

        Returns
        -------
        list of Part
            The parts, the strongest first.
        """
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
        """Return the subject's page. It holds their posts, so keep it as you keep the data."""
        return subject_page(self)

    def write_html(self, path: PathLike) -> None:
        """Write the subject's page to the file `path`."""
        write_text(path, output_kinds.SUBJECT_PAGE, self.to_html())

    def write_csv(self, path: PathLike) -> None:
        """Write the table of `to_frame` to the file `path`."""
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
            "urgent": None if post.urgent is None else bool(post.urgent),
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
            **{
                f"similarity_{symptom.name}": symptom.similarity[post.k - 1]
                for symptom in self.symptoms
            },
        }

    def _repr_html_(self) -> str:
        return framed(self.to_html(), f"Subject {self.subject}")

    def __repr__(self) -> str:
        alert = f"alerted at post {self.alert_k}" if self.alert_k else "not alerted"
        return f"Explanation(score {self.score:.3f} after post {self.k}, {alert})"
