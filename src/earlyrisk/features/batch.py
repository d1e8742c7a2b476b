"""New posts of some subjects, with the features that models read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, TypeAlias, TypeVar, cast

import numpy as np
import polars as pl
from scipy.sparse import csr_array, issparse, vstack

from earlyrisk._utils.arrays import Floats, Ints, row_lengths
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.anchors import ANCHORS
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.missing_columns import report_missing_columns
from earlyrisk.features.sentences import split_sentences
from earlyrisk.features.terms import count_terms, in_vocabulary

Feature: TypeAlias = Literal["embeddings", "terms", "anchors"]
Rows = TypeVar("Rows")
Work = TypeVar("Work")


@dataclass(frozen=True)
class Extractor(ABC, Generic[Rows]):
    """A feature of whole posts. Models with equal extractors share the work."""

    uses_encoder: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        report_missing_columns(cls)

    @abstractmethod
    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> Rows:
        """Return an array, series or frame with a row for each post, from that post alone."""

    def joined(self, parts: Sequence[Rows]) -> Rows:
        """Lay the rows of several blocks of posts end to end, as a cluster needs."""
        return cast(Rows, _joined(parts))


@dataclass(frozen=True, eq=False)
class Batch:
    """`posts`, `vectors` and `batch[extractor]` have a row for each post, as `timelines` says.

    `embeddings` (of length 1) and `terms` have a row for each sentence, and `anchors` one for
    each anchor sentence, in training only. A feature that was not asked for has no columns.
    """

    posts: pl.DataFrame
    timelines: Timelines
    embeddings: Floats
    terms: csr_array
    anchors: Floats
    extracted: Mapping[Extractor[Any], Any]
    #: What the model's `post_vectors` made of each post.
    vectors: Any
    #: How many sentences each post has, if a feature of sentences was asked for.
    sentence_counts: Ints
    #: Where the encoders keep their vectors between runs, if anywhere.
    cache: PathLike | None = None
    #: What `once` has kept.
    _done: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        features: Collection[Feature],
        encoder: Encoder,
        extractors: Iterable[Extractor[Any]] = (),
    ) -> "Batch":
        sentences, counts = [], np.zeros(len(cohort.posts), np.int64)
        for post, text in enumerate(cohort.posts["text"] if features else []):
            sentences += (found := split_sentences(text))
            counts[post] = len(found)

        def embed(texts: list[str], feature: Feature) -> Floats:
            if feature not in features:
                return np.empty((len(texts), 0), np.float32)
            rows = encoder.encode(texts)
            rows /= row_lengths(rows)
            return rows

        return cls(
            posts=cohort.posts,
            timelines=cohort.timelines,
            extracted={one: one(cohort.posts, encoder) for one in dict.fromkeys(extractors)},
            vectors=np.empty((len(counts), 0), np.float32),
            sentence_counts=counts,
            terms=count_terms(sentences) if "terms" in features else csr_array((len(sentences), 0)),
            embeddings=embed(sentences, "embeddings"),
            anchors=embed(ANCHORS, "anchors"),
            cache=encoder.cache_folder,
        )

    @classmethod
    def joined(cls, cohort: Cohort, parts: Sequence["Batch"]) -> "Batch":
        """Return the batch of a cohort, given those of its blocks."""
        with_rows = ("embeddings", "terms", "vectors", "sentence_counts")
        return replace(
            parts[0],
            posts=cohort.posts,
            timelines=cohort.timelines,
            extracted={
                one: one.joined([part[one] for part in parts]) for one in parts[0].extracted
            },
            **{name: _joined([getattr(part, name) for part in parts]) for name in with_rows},
        )

    def take(self, subjects: Ints) -> "Batch":
        """Return the batch of these subjects alone. Nothing is computed again."""
        return self.part(*self.timelines.take(subjects))

    def head(self, k: int) -> "Batch":
        """Return the batch of each subject's first k posts."""
        timelines = self.timelines
        return self.part(Timelines(timelines.lengths.clip(max=k)), np.flatnonzero(timelines.k <= k))

    def part(self, timelines: Timelines, posts: Ints) -> "Batch":
        """Return the batch of these rows of posts, laid out as `timelines` says."""
        _, sentences = Timelines(self.sentence_counts).take(posts)
        return Batch(
            posts=self.posts[posts],
            timelines=timelines,
            sentence_counts=self.sentence_counts[posts],
            embeddings=self.embeddings[sentences],
            terms=self.terms[sentences],
            anchors=self.anchors,
            extracted={extractor: rows[posts] for extractor, rows in self.extracted.items()},
            vectors=self.vectors[posts],
            cache=self.cache,
        )

    def once(self, key: Hashable, work: Callable[[], Work]) -> Work:
        """Do work that the models which read these posts have in common. `key` tells it apart."""
        if key not in self._done:
            self._done[key] = work()
        return cast(Work, self._done[key])

    def terms_in(self, vocabulary: Ints) -> csr_array:
        """Return `terms` with a column for each of these hashes. Leave it as it is."""
        # Keeping the vocabulary keeps its id from passing to another.
        key = ("terms", id(vocabulary))
        return self.once(key, lambda: (vocabulary, in_vocabulary(self.terms, vocabulary)))[1]

    def __getitem__(self, extractor: Extractor[Rows]) -> Rows:
        return cast(Rows, self.extracted[extractor])

    @property
    def nbytes(self) -> int:
        """The size of its dense features, which are the bulk of it."""
        rows = [self.embeddings, *self.extracted.values()]
        return sum(getattr(one, "nbytes", 0) for one in rows)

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


def _joined(parts: Sequence[Any]) -> Any:
    first = parts[0]
    if isinstance(first, np.ndarray):
        return np.concatenate(parts)
    if issparse(first):
        return vstack(parts, first.format)
    if isinstance(first, pl.Series | pl.DataFrame):
        return pl.concat(parts, rechunk=True)
    if is_dataclass(first) and isinstance(first, Sized):
        names = [one.name for one in fields(first)]
        return type(first)(*(_joined([getattr(part, name) for part in parts]) for name in names))
    if not isinstance(first, Sized) and first[np.arange(0)] is first:  # the same for any posts
        return first
    raise InputError(
        f"An extractor returns a {type(first).__name__}, whose blocks cannot be joined. Give it "
        "the method `joined`, or use no cluster."
    )
