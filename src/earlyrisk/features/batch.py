"""A batch of posts, and the features that are computed for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from operator import length_hint
from typing import Any, ClassVar, Generic, Literal, TypeAlias, TypeVar, cast

import numpy as np
import polars as pl
from scipy.sparse import csr_array, issparse, vstack

from earlyrisk._utils.arrays import Bools, Floats, Ints, row_lengths
from earlyrisk._utils.errors import InputError, counted
from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.missing_columns import report_missing_columns
from earlyrisk.features.sentences import SPLITTING, split_sentences
from earlyrisk.features.terms import count_terms, in_vocabulary

Rows = TypeVar("Rows")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Feature(ABC, Generic[Rows]):
    """Base class of features: values that are computed from each post or sentence alone.

    A feature learns nothing, so it is computed once for a cohort, and all folds and models share
    it. Subclass this, write `__call__`, and put an instance in a model's `reads`. The model then
    finds the values as `batch[feature]`. Two features of one class and equal settings are equal.

    Attributes
    ----------
    unit : {"post", "sentence", "constant"}, default "post"
        What each row of the result describes. A constant feature does not depend on the posts.
    uses_encoder : bool, default False
        Set this if `__call__` uses the text encoder, so that a saved detector records which.

    Examples
    --------
    >>> import earlyrisk as er
    >>> class Length(er.Feature):
    ...     def __call__(self, posts, encoder):
    ...         return posts["text"].str.len_chars().to_numpy()
    >>> class LongPost(er.Model):
    ...     reads = frozenset({Length()})
    ...
    ...     def fit(self, batch, labels, seed):
    ...         return {"usual": batch[Length()].mean()}, None
    ...
    ...     def advance(self, learned, batch, states):
    ...         return batch[Length()] - learned["usual"], states
    >>> detector = er.Detector(LongPost()).fit(er.read("study/"))
    >>> detector.predict(er.read("new-study/")).score.ndim
    1
    """

    unit: ClassVar[Literal["post", "sentence", "constant"]] = "post"
    uses_encoder: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        report_missing_columns(cls)

    # Unlike a dataclass's own comparison, this also sees what a subclass's `__init__` sets.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))

    @abstractmethod
    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> Rows:
        """Compute the feature.

        Parameters
        ----------
        posts : polars.DataFrame
            The posts. A feature of sentences gets a row for each sentence, in the column "text".
        encoder : Encoder
            The detector's text encoder, which is loaded only if it is used.

        Returns
        -------
        array, sparse array, polars.Series or polars.DataFrame
            A row for each row of `posts`, computed from that row alone.
        """

    def joined(self, parts: Sequence[Rows]) -> Rows:
        """Concatenate the results for several blocks of posts, which a cluster computes apart."""
        return cast(Rows, _concatenate(parts))


class Embeddings(Feature[Floats]):
    """Each sentence's embedding, scaled to a length of 1."""

    unit = "sentence"
    uses_encoder = True

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> Floats:
        rows = encoder.encode(posts["text"].to_list())
        rows /= row_lengths(rows)
        return rows


class Terms(Feature[csr_array]):
    """Each sentence's counts of hashed terms."""

    unit = "sentence"

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> csr_array:
        return count_terms(posts["text"].to_list())


#: A feature, or the name of one of `_NAMED_FEATURES`.
FeatureLike: TypeAlias = Feature[Any] | str

_NAMED_FEATURES: dict[str, Feature[Any]] = {"embeddings": Embeddings(), "terms": Terms()}


def find_features(features: Iterable[FeatureLike]) -> tuple[Feature[Any], ...]:
    """Return the distinct features, with each name replaced by its feature."""
    found: list[Feature[Any]] = []
    for given in features:
        feature = _NAMED_FEATURES.get(given) if isinstance(given, str) else given
        if not isinstance(feature, Feature):
            raise InputError(
                f"{given!r} is not a feature. Give {', '.join(map(repr, _NAMED_FEATURES))}, or an "
                "instance of a subclass of earlyrisk.Feature."
            )
        found.append(feature)
    return tuple(dict.fromkeys(found))


@dataclass(frozen=True, eq=False)
class Batch:
    """New posts of some subjects, with their features. `batch[feature]` gives a feature's rows."""

    #: By subject, and then in order.
    posts: pl.DataFrame
    #: Which rows of `posts` belong to which subject.
    timelines: Timelines
    features: Mapping[Feature[Any], Any]
    #: How many sentences each post has. All are 0 unless a feature of sentences was asked for.
    sentence_counts: Ints
    #: What the model's vectoriser made of each post, if it has one.
    vectors: Any
    #: The folder in which encoders keep their vectors between runs.
    cache: PathLike | None = None
    #: The folder of downloaded encoders that the user named, if any.
    models_folder: PathLike | None = None
    #: The version of the rules by which its posts are split into sentences.
    splitting: int = SPLITTING
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        features: Iterable[FeatureLike],
        encoder: Encoder,
        splitting: int = SPLITTING,
    ) -> "Batch":
        """Compute the features of a cohort's posts."""
        posts, wanted = cohort.posts, find_features(features)
        sentences = pl.DataFrame()
        counts: Ints = np.zeros(len(posts), np.int64)
        if any(feature.unit == "sentence" for feature in wanted):
            sentences, counts = _sentences(posts["text"], splitting)
        computed = {
            feature: _compute(feature, sentences if feature.unit == "sentence" else posts, encoder)
            for feature in wanted
        }
        no_vectors = np.empty((len(posts), 0), np.float32)
        folders = encoder.cache_folder, encoder.models_folder
        return cls(posts, cohort.timelines, computed, counts, no_vectors, *folders, splitting)

    @classmethod
    def joined(cls, cohort: Cohort, parts: Sequence["Batch"]) -> "Batch":
        """Join the batches of a cohort's blocks. Only the first needs the constant features."""
        features = dict(parts[0].features)
        for feature in features:
            if feature.unit != "constant":
                features[feature] = feature.joined([part[feature] for part in parts])
        counts = np.concatenate([part.sentence_counts for part in parts])
        vectors = np.concatenate([part.vectors for part in parts])
        return cls(cohort.posts, cohort.timelines, features, counts, vectors)

    def __getitem__(self, feature: Feature[Rows]) -> Rows:
        if feature not in self.features:
            raise InputError(
                f"The model uses the feature {type(feature).__name__}, but does not ask for it. "
                "Add it to the model's `reads`, with the same settings."
            )
        return cast(Rows, self.features[feature])

    @property
    def embeddings(self) -> Floats:
        """Each sentence's embedding, if the model's `reads` has "embeddings"."""
        return self[Embeddings()]

    @property
    def terms(self) -> csr_array:
        """Each sentence's counts of hashed terms, if the model's `reads` has "terms"."""
        return self[Terms()]

    @property
    def nbytes(self) -> int:
        """The size of the dense features, which take most of a batch's memory."""
        return sum(getattr(rows, "nbytes", 0) for rows in self.features.values())

    @cached_property
    def groups(self) -> Ints:
        """Each subject's group. In training, a person's cases share one, as do duplicates."""
        if "group" not in self.posts.columns:
            return np.arange(len(self.timelines))
        return self.posts["group"].to_numpy()[self.timelines.first]

    @cached_property
    def sentence_owner(self) -> Ints:
        """Each sentence's subject."""
        return np.repeat(self.timelines.owner, self.sentence_counts)

    @cached_property
    def by_post(self) -> csr_array:
        """`by_post @ values` sums the sentences' values within each post."""
        return Timelines(self.sentence_counts).totals

    @cached_property
    def by_subject(self) -> csr_array:
        """`by_subject @ values` sums the sentences' values within each subject."""
        return self.timelines.totals @ self.by_post

    def take(self, subjects: Ints) -> "Batch":
        """Return the batch of these subjects alone. Nothing is computed again."""
        return self.part(*self.timelines.take(subjects))

    def head(self, k: int) -> "Batch":
        """Return the batch of each subject's first k posts."""
        timelines = self.timelines
        return self.part(Timelines(timelines.lengths.clip(max=k)), np.flatnonzero(timelines.k <= k))

    def part(self, timelines: Timelines, posts: Ints) -> "Batch":
        """Return the batch of these rows of posts, divided among subjects as `timelines` says."""
        _, sentences = Timelines(self.sentence_counts).take(posts)
        return replace(
            self,
            posts=self.posts[posts],
            timelines=timelines,
            features=self._select({"post": posts, "sentence": sentences}),
            sentence_counts=self.sentence_counts[posts],
            vectors=self.vectors[posts],
        )

    def keep_sentences(self, is_kept: Bools) -> "Batch":
        """Return the batch with only the flagged sentences. Features of posts stay as they are."""
        features = self._select({"sentence": np.flatnonzero(is_kept)})
        counts = Timelines(self.sentence_counts).count(is_kept)
        return replace(self, features=features, sentence_counts=counts)

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Return `compute()`, cached under `key`, so that models on this batch can share work."""
        if key not in self._memo:
            self._memo[key] = compute()
        return cast(Result, self._memo[key])

    def terms_in(self, vocabulary: Ints) -> csr_array:
        """Return `terms` with a column for each of these hashes. It is cached: do not change it."""
        # Hold on to the vocabulary, so that Python cannot reuse its id() for another array.
        key = ("terms", id(vocabulary))
        return self.once(key, lambda: (vocabulary, in_vocabulary(self.terms, vocabulary)))[1]

    def _select(self, rows_by_unit: Mapping[str, Ints]) -> dict[Feature[Any], Any]:
        """Return the given rows of each feature. Features of any other unit are kept whole."""
        return {
            feature: rows[rows_by_unit[feature.unit]] if feature.unit in rows_by_unit else rows
            for feature, rows in self.features.items()
        }


def _sentences(texts: pl.Series, splitting: int) -> tuple[pl.DataFrame, Ints]:
    """Return a row for each sentence, and each text's number of sentences."""
    sentences, counts = [], np.zeros(len(texts), np.int64)
    for row, text in enumerate(texts):
        sentences += (found := split_sentences(text, splitting))
        counts[row] = len(found)
    return pl.DataFrame({"text": sentences}, {"text": pl.String}), counts


def _compute(feature: Feature[Any], inputs: pl.DataFrame, encoder: Encoder) -> Any:
    """Call a feature, and check that it gives a row for each input."""
    rows = feature(inputs, encoder)
    if feature.unit == "constant":
        return rows
    if isinstance(rows, list):
        rows = np.array(rows)
    # A sparse array has no len().
    found = rows.shape[0] if issparse(rows) else length_hint(rows, len(inputs))
    if found != len(inputs):
        raise InputError(
            f"The feature {type(feature).__name__} got {counted(len(inputs), feature.unit)}, and "
            "did not return a row for each."
        )
    return rows


def _concatenate(parts: Sequence[Any]) -> Any:
    """Concatenate arrays, sparse arrays, series or frames, or dataclasses of those."""
    first = parts[0]
    if isinstance(first, np.ndarray):
        return np.concatenate(parts)
    if issparse(first):
        return vstack(parts, first.format)
    if isinstance(first, pl.Series | pl.DataFrame):
        return pl.concat(parts, rechunk=True)
    if is_dataclass(first) and isinstance(first, Sized):
        columns = ([getattr(part, column.name) for part in parts] for column in fields(first))
        return type(first)(*map(_concatenate, columns))
    raise InputError(
        f"A feature returns a {type(first).__name__}, whose blocks cannot be joined. Give it "
        "the method `joined`, or use no cluster."
    )
