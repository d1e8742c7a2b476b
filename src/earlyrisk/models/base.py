"""The base class of models, and the records that go with it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeGuard

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.targets import Labels, Target
from earlyrisk.features.batch import Batch, Feature, FeatureLike, find_features
from earlyrisk.features.missing_columns import report_missing_columns
from earlyrisk.metrics.folds import INNER_FOLDS
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.threshold import Threshold


@dataclass(frozen=True)
class Term:
    """What one expert of the model `evidence` adds to the logit."""

    expert: str
    source: str
    #: What the expert looks for, in words.
    finds: str
    value: float


@dataclass(frozen=True, eq=False)
class Items:
    """What each sentence, picture or post of one source contributes to a score."""

    #: "text", "images" or "behaviour", or "post" for whole posts.
    source: str
    #: How many items each post has.
    counts: Ints
    contributions: Floats
    #: By expert: each item's part of that expert's term, and its share of that expert's pool.
    terms: dict[str, Floats] = field(default_factory=dict)
    pool_shares: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Attribution:
    """A subject's score, split into a baseline and the contributions of items.

    They add up to the score. If there are `terms`, they add up to its logit instead, as do the
    baseline and the terms.
    """

    baseline: float
    items: Sequence[Items]
    terms: Sequence[Term] = ()


@dataclass(frozen=True)
class Vectoriser(ABC):
    """Turns posts into vectors that are learned without labels, as doc2vec's are.

    It is fitted once on the training subjects. A model's inner folds and classes share that fit,
    and so do all the models in an evaluation whose vectorisers are equal.
    """

    @abstractmethod
    def fit(self, batch: Batch, seed: int) -> Arrays:
        """Return what `transform` needs. It is saved with what the model learns."""

    @abstractmethod
    def transform(self, learned: Arrays, batch: Batch) -> Any:
        """Return what the model finds as `batch.vectors`: anything that posts' rows can index."""


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a model needs of its input and of the code that runs it. `Model.needs` returns one.

    Parameters
    ----------
    features : tuple of Feature
        The features to compute for it. Those of sentences may also be given by name, as
        "embeddings" and "terms".
    sources : tuple of str, default ("text",)
        Which of "text", "images" and "behaviour" it reads.
    columns : tuple of str
        The columns that posts must have besides "subject" and "text". A trained detector refuses
        posts without them, and so does the service.
    history : str
        If a subject's state holds their posts in some form, a phrase that says what it holds. The
        service keeps no timelines, so it refuses such a model.
    tuning_folds : int, default 5
        How many more fits give the out-of-fold scores on which the policy is tuned, if `fit`
        returns none. A model whose fit is costly asks for fewer.
    vectoriser : Vectoriser, optional
        Learns vectors of posts without labels, before `fit`. They arrive as `batch.vectors`.
    second_opinions : tuple of Model
        Models whose scores help this one to tell classes apart. They get the same features.

    Examples
    --------
    >>> import earlyrisk as er
    >>> class Likes(er.Model):
    ...     def needs(self, learned=None):
    ...         return er.Needs(sources=("behaviour",), columns=("likes",))
    ...
    ...     def fit(self, batch, labels, seed):
    ...         return {}, None
    ...
    ...     def advance(self, learned, batch, states):
    ...         return -batch.posts["likes"].fill_null(0).to_numpy(), states
    >>> Likes().needs().columns
    ('likes',)
    """

    features: tuple[Feature[Any], ...] = ()
    sources: tuple[str, ...] = ("text",)
    columns: tuple[str, ...] = ()
    history: str = ""
    tuning_folds: int = INNER_FOLDS
    vectoriser: Vectoriser | None = None
    second_opinions: tuple["Model", ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "features", find_features(self.features))

    @property
    def uses_encoder(self) -> bool:
        """Whether any of the features comes from the text encoder."""
        return any(feature.uses_encoder for feature in self.features)


@dataclass(frozen=True)
class Model(ABC):
    """Base class of models. A model reads posts, and gives a score after each.

    Subclass it as a frozen dataclass, and write `fit` and `advance`. The other methods are
    optional. Its fields are its settings, each with a default that JSON can store. It holds neither
    what it learns nor any subject's state: both are passed in and returned.

    Attributes
    ----------
    name : str
        Its name in results and in a saved detector. By default, the name of the class.
    reads : frozenset
        The features that it reads besides the posts: "embeddings", "terms", or any `Feature`.
    gives_probability : bool, default False
        Whether a score is the probability of being at risk.
    signal_names : tuple of str
        Further values that it gives its policy. If there are any, scores have a row for each post:
        the score, and then these.

    Examples
    --------
    >>> import numpy as np
    >>> import earlyrisk as er
    >>> class Mentions(er.Model):
    ...     def fit(self, batch, labels, seed):
    ...         return {}, None
    ...
    ...     def advance(self, learned, batch, states):
    ...         hits = batch.posts["text"].str.contains("alone|empty").to_numpy()
    ...         before = np.array([state.get("total", 0) for state in states])
    ...         totals = batch.timelines.running_sum(hits, start=before)
    ...         return totals, [{"total": total} for total in totals[batch.timelines.last]]
    >>> er.Detector(Mentions()).fit(er.read("study/")).sources
    ('text',)
    """

    name: ClassVar[str] = "Model"
    reads: ClassVar[frozenset[FeatureLike]] = frozenset()
    gives_probability: ClassVar[bool] = False
    signal_names: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A saved detector finds its model by name, so a subclass must not inherit its parent's.
        cls.name = vars(cls).get("name", cls.__name__)
        report_missing_columns(cls)

    @abstractmethod
    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, Floats | None]:
        """Learn from whole timelines.

        Parameters
        ----------
        batch : Batch
            The training subjects' posts and features.
        labels : array of bool
            Whether each subject is at risk.
        seed : int
            For whatever is drawn at random.

        Returns
        -------
        learned : dict of arrays
            All that `advance` needs. A sentence under the key "remark" is logged after training.
        scores : array or None
            Each post's out-of-fold score, if the model cross-validates as it learns. The policy is
            tuned on these. For None, the detector computes them by further fits.
        """

    @abstractmethod
    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        """Score new posts.

        Parameters
        ----------
        learned : dict of arrays
            What `fit` returned.
        batch : Batch
            Only the new posts of some subjects.
        states : list of dict
            What the last call returned for each of these subjects. A new subject's is empty.

        Returns
        -------
        scores : array
            A finite score for each post, higher for more risk.
        states : list of dict
            Each subject's new state, as arrays of numbers.
        """

    def needs(self, learned: Arrays | None = None) -> Needs:
        """Declare what the model needs. By default, the text and the features in `reads`.

        `learned` is None before training. Afterwards it is what `fit` returned, and the result says
        what it takes to score new posts.
        """
        return Needs(features=find_features(self.reads))

    def is_bound_to_language(self) -> bool:
        """Whether it knows only the words of training. If so, other languages are refused."""
        return False

    def own_policy(self) -> Policy:
        """Return the policy that it goes with, unless the user names another."""
        return Threshold()

    def prepare(self, cohort: Cohort, scored: Cohort | None = None) -> Self:
        """Return the model with the settings settled that depend on the cohort or on a file.

        It is called once before training, reads no labels, and refuses a cohort that the model
        cannot learn from. In an evaluation, `scored` holds the subjects that will be scored, so
        that a model which also learns from a file can refuse one that they are in.
        """
        return self

    def fit_soft_labels(
        self, batch: Batch, shares: Floats, seed: int
    ) -> tuple[Arrays, Floats | None]:
        """`fit`, given the share of annotators who saw a risk. By default, the majority decides."""
        return self.fit(batch, shares >= 0.5, seed)

    def finalise(self, learned: Arrays) -> Self:
        """Return the model to save after training, without sources or paths it is done with."""
        return self

    def check_cohort(self, learned: Arrays, cohort: Cohort) -> None:  # noqa: B027
        """Refuse a cohort that cannot be scored, for a reason that `needs` cannot declare."""

    def explain(self, learned: Arrays, batch: Batch, state: Arrays, scores: Floats) -> Attribution:
        """Split the score after one subject's new posts. By default, each post gets its change.

        `state` is from before those posts. `scores` has the score then, and the score after each.
        """
        posts = Items("post", np.ones(len(batch.posts), int), np.diff(scores))
        return Attribution(float(scores[0]), [posts])


@dataclass(frozen=True)
class ClassModel(Model):
    """A model with its own way to tell classes or levels apart. Others go through `one_vs_rest`."""

    @abstractmethod
    def fit_classes(self, learned: Arrays, batch: Batch, labels: Labels, seed: int) -> Arrays:
        """Return more arrays, under new names. `learned` is from `fit` on the same subjects."""

    @abstractmethod
    def advance_classes(
        self, learned: Arrays, target: Target, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, Floats, list[Arrays]]:
        """Return the scores of `advance`, each post's class probabilities, and the new states."""


def has_own_classifier(model: Model, target: Target) -> TypeGuard[ClassModel]:
    """Whether the model itself tells this target's classes apart."""
    return isinstance(model, ClassModel) and target.has_classes and target.exclusive
