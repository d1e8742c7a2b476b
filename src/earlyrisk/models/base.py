"""What every model is: it reads posts, and gives a score after each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeAlias, TypeGuard

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.targets import Labels, Target
from earlyrisk.features.batch import Batch, Extractor, Feature
from earlyrisk.features.missing_columns import report_missing_columns
from earlyrisk.metrics.folds import INNER_FOLDS
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.threshold import Threshold

# SECTION: What a model says of one subject's score: how much each post, sentence or picture adds to
# it.


@dataclass(frozen=True)
class Term:
    """What one expert adds to the logit."""

    expert: str
    source: str
    #: What it looks for, in words.
    finds: str
    value: float


@dataclass(frozen=True, eq=False)
class Items:
    """A row for each sentence, readable picture, post with known behaviour, or post."""

    #: Text, images or behaviour, or else "post".
    source: str
    #: How many each post has.
    counts: Ints
    contributions: Floats
    #: By expert: each item's part of that expert's term, and its share of that expert's pool.
    terms: dict[str, Floats] = field(default_factory=dict)
    pool_shares: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Attribution:
    """The baseline and all contributions of a timeline add up to its last score.

    With `terms` they add up to the logit of that score instead, as the baseline and the terms do.
    """

    baseline: float
    items: Sequence[Items]
    terms: Sequence[Term] = ()


# SECTION: What every model is: it reads posts, and gives a score after each.


#: For each fold, what was learned in it, and flags for the subjects that it did not see.
Folds: TypeAlias = list[tuple[Arrays, Bools]]


@dataclass(frozen=True)
class Model(ABC):
    """A model's fields are its settings. It holds neither what it learns nor any subject's state.

    Subclass it as a frozen dataclass, with settings that JSON can store. Only `fit` and `advance`
    are needed.
    """

    #: By default, that of the class.
    name: ClassVar[str] = "Model"
    #: The features that `fit` and `advance` read from a batch, besides the posts themselves.
    reads: ClassVar[frozenset[Feature]] = frozenset()
    #: Whether a score is the probability of being at risk.
    gives_probability: ClassVar[bool] = False
    #: What it tells its policy besides the score. With any, scores have a row for each post: the
    #: score, then these.
    signal_names: ClassVar[tuple[str, ...]] = ()
    #: How many folds give the out-of-fold scores, where `fit` gives none.
    tuning_folds: ClassVar[int] = INNER_FOLDS

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A detector finds its model by name, so a subclass must not pass for its parent.
        cls.name = vars(cls).get("name", cls.__name__)
        report_missing_columns(cls)

    @property
    def uses_encoder(self) -> bool:
        return bool(self.sentence_features() & {"embeddings", "anchors"}) or any(
            extractor.uses_encoder for extractor in self.extractors()
        )

    def sources(self) -> tuple[str, ...]:
        """Return which of text, images and behaviour it reads. A field `use` lets users choose."""
        return ("text",)

    def is_bound_to_language(self) -> bool:
        """Whether it knows only the words of training. Cohorts in other languages are refused."""
        return False

    def sentence_features(self) -> frozenset[Feature]:
        """Return `reads`, less what its settings make needless."""
        return self.reads

    def own_policy(self) -> Policy:
        """Return the policy that it goes with, unless the user names another."""
        return Threshold()

    def second_opinions(self) -> tuple["Model", ...]:
        """Return models that read its features, and whose scores help it to tell classes apart."""
        return ()

    def suited_to(self, cohort: Cohort) -> Self:
        """Return the model with any setting settled that hangs on the cohort or on a file.

        It comes first in training, and reads no labels. It refuses what cannot be served.
        """
        return self

    def check_unseen(self, scored: Cohort) -> None:  # noqa: B027
        """Refuse to be evaluated on subjects who are in a file that it learns from."""

    def narrowed(self, learned: Arrays) -> Self:
        """Return the model to keep: without the sources, or the paths, that it no longer needs."""
        return self

    def remarks(self, learned: Arrays) -> list[str]:
        """Return what whoever trains a detector should be told of the fit."""
        return []

    def check_cohort(self, learned: Arrays, cohort: Cohort) -> None:  # noqa: B027
        """Refuse to replay a cohort that what was learned cannot serve."""

    def extractors(self) -> tuple[Extractor[Any], ...]:
        """Return the features of whole posts that it reads, as `batch[extractor]`."""
        return ()

    def learn_vectors(self, batch: Batch, seed: int) -> Arrays:
        """Learn what `post_vectors` needs, without labels. Inner folds and classes all share it."""
        return {}

    def vector_recipe(self) -> Hashable:
        """Models with equal recipes, other than None, share a fold's vectors."""
        return None

    def post_vectors(self, learned: Arrays, batch: Batch) -> Any:
        """Return what `fit` and `advance` find as `batch.vectors`: anything indexed by post."""
        return batch.vectors

    @abstractmethod
    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, Floats | None]:
        """Learn from whole timelines, and return what was learned.

        A model that cross-validates as it learns also returns the out-of-fold score of each
        post, which the policy is tuned on. For None, the detector works those out if need be.
        """

    def fit_soft_labels(
        self, batch: Batch, shares: Floats, seed: int
    ) -> tuple[Arrays, Floats | None]:
        """`fit`, on the share of annotators who saw a risk. By default, their majority's label."""
        return self.fit(batch, shares >= 0.5, seed)

    @abstractmethod
    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        """Return a score for each post, and a new state for each subject."""

    def explain(self, learned: Arrays, batch: Batch, state: Arrays, scores: Floats) -> Attribution:
        """Say where the score after one subject's new posts comes from. By default, their changes.

        `state` is from before those posts. `scores` has the score then, and that after each.
        """
        posts = Items("post", np.ones(len(batch.posts), int), np.diff(scores))
        return Attribution(float(scores[0]), [posts])


@dataclass(frozen=True)
class ClassModel(Model):
    """A model with its own way to tell classes or levels apart. `questions` serves the others."""

    @abstractmethod
    def fit_classes(self, learned: Arrays, batch: Batch, labels: Labels, seed: int) -> Arrays:
        """Return more arrays, under new names. `learned` is from `fit` on the same subjects."""

    @abstractmethod
    def advance_classes(
        self, learned: Arrays, target: Target, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, Floats, list[Arrays]]:
        """Return the scores of `advance`, each post's row of class probabilities, and states."""


def tells_classes(model: Model, target: Target) -> TypeGuard[ClassModel]:
    """Whether the model's own way with classes serves this target."""
    return isinstance(model, ClassModel) and target.has_classes and target.exclusive


def held_out(folds: Folds, batch: Batch, read: Callable[[Arrays, Batch, Bools], Floats]) -> Floats:
    """Return a row for each post, from the fold that did not see its subject.

    `read` takes what a fold learned, the subjects that it did not see, and flags for their posts.
    """
    parts, rows = [], []
    for learned, unseen in folds:
        posts = unseen[batch.timelines.owner]
        parts.append(read(learned, batch.take(np.flatnonzero(unseen)), posts))
        rows.append(np.flatnonzero(posts))
    return np.concatenate(parts)[np.argsort(np.hstack(rows))]
