"""Compute features or scores on a cluster, block by block of posts."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import polars as pl

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.progress import progress
from earlyrisk.data.cohort import Cohort
from earlyrisk.features.batch import Batch, Feature, FeatureLike, find_features
from earlyrisk.features.blocks import blocks, post_sizes
from earlyrisk.features.cluster import connecting
from earlyrisk.features.encoder.cache import Cache
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.pictures.posts import Pictures
from earlyrisk.features.sentences import encoded_forms
from earlyrisk.readers.archives import is_file, open_file, size_of

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")

#: With so many blocks each, the workers finish at about the same time.
_BLOCKS_A_WORKER = 12
#: The bounds on a block's size, in bytes.
_SMALLEST_BLOCK, _LARGEST_BLOCK = 20_000, 1_000_000
#: Cached embeddings travel with their block and are some twenty times its size, so it is smaller.
_LARGEST_WITH_CACHE = 100_000


def on_workers(
    client: "Client",
    work: Callable[[Encoder, pl.DataFrame], Result],
    parts: Iterable[pl.DataFrame],
    total_size: int,
    features: Collection[Feature[Any]],
    encoder: Encoder,
) -> Iterator[Result]:
    """Yield `work(encoder, block)` for each block of whole timelines, in order.

    `total_size` is about the size of all the parts, in bytes. `features` are those that the work
    computes, and so say whether it needs the encoder or the pictures.
    """
    workers = connecting.check(client)
    from earlyrisk.features.cluster.scheduling import map_blocks

    encodes = any(feature.uses_encoder for feature in features)
    record = (
        (encoder.name, encoder.fingerprint, encoder.revision, encoder.prompt) if encodes else None
    )
    cache = encoder.cache if encodes else None
    largest = _LARGEST_WITH_CACHE if cache else _LARGEST_BLOCK
    size = min(max(total_size // (_BLOCKS_A_WORKER * workers), _SMALLEST_BLOCK), largest)
    reads_pictures = any(isinstance(feature, Pictures) for feature in features)
    cut = (block for part in parts for block in blocks([part], size, whole_timelines=True))
    packed = (
        _Block(
            posts,
            _picture_sizes(posts) if reads_pictures else {},
            _BlockCache.of(cache, posts) if cache else None,
        )
        for posts in cut
    )
    for result, fresh in map_blocks(client, _Job(work, record), packed):
        if cache and fresh:
            cache.put(fresh)
        yield result


def compute_batch(
    cohort: Cohort, features: Iterable[FeatureLike], encoder: Encoder, client: "Client | None"
) -> Batch:
    """`Batch.of`, on a cluster if there is one."""
    if client is None:
        return Batch.of(cohort, features, encoder)
    posts, wanted, parts = cohort.posts, find_features(features), []
    work = partial(_block_features, wanted, cohort.subjects[0])
    total_size = int(post_sizes(posts).sum())
    with progress("Computing features", len(posts)) as report:
        for part in on_workers(client, work, [posts], total_size, wanted, encoder):
            parts.append(part)
            report(len(part.sentence_counts))
    batch = Batch.joined(cohort, parts)
    return replace(batch, cache=encoder.cache_folder, models_folder=encoder.models_folder)


def _block_features(
    features: Collection[Feature[Any]], first_subject: str, encoder: Encoder, posts: pl.DataFrame
) -> Batch:
    """Compute one block's features on a worker. The first block computes the constant ones."""
    if posts["subject"][0] != first_subject:
        features = [feature for feature in features if feature.unit != "constant"]
    batch = Batch.of(Cohort(posts), features, encoder)
    return replace(batch, posts=pl.DataFrame())  # The client has the posts already.


@dataclass(frozen=True)
class _BlockCache:
    """The embeddings that one block may need, from the client's cache, which stays with the client.

    A worker uses it as its cache. What the worker adds goes back to the client.
    """

    known: dict[str, Floats]
    fresh: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, cache: Cache, posts: pl.DataFrame) -> Self:
        """Look up the posts' sentences and their whole texts, as models encode either."""
        texts = {piece for text in posts["text"] for piece in encoded_forms(text)}
        return cls(cache.get(list(texts)))

    def get(self, texts: list[str]) -> dict[str, Floats]:
        return {text: self.known[text] for text in texts if text in self.known}

    def put(self, embeddings: dict[str, Floats]) -> None:
        self.fresh.update(embeddings)


@dataclass(frozen=True)
class _Block:
    """What a worker gets for one task."""

    posts: pl.DataFrame
    #: The size of each picture's file as the client sees it, by path.
    pictures: dict[str, int | None]
    cache: _BlockCache | None


@dataclass(frozen=True)
class _Job(Generic[Result]):
    """What a worker does with each block."""

    work: Callable[[Encoder, pl.DataFrame], Result]
    #: The name, fingerprint, revision and prompt of the encoder, if one is read.
    encoder: tuple[str, str, str | None, str] | None

    def __call__(self, block: _Block) -> tuple[Result, dict[str, Floats]]:
        """Return the result, and the embeddings that the client's cache lacks."""
        for path, size in block.pictures.items():
            if _size(path) != size:
                raise InputError(
                    f"the picture {path[:200]!r} is not the file that the client has. Pictures are "
                    "not sent: mount them at the same path on every worker, or use no cluster."
                )
        encoder = _encoder(*self.encoder) if self.encoder else Encoder()
        encoder.cache = block.cache
        try:
            return self.work(encoder, block.posts), block.cache.fresh if block.cache else {}
        finally:
            encoder.cache = None


@lru_cache(maxsize=1)
def _encoder(name: str, fingerprint: str, revision: str | None, prompt: str) -> Encoder:
    """Load the client's encoder on a worker, which keeps it from job to job."""
    found = Encoder.recorded(name, fingerprint, revision, prompt, given=None, cache=None)
    if found.fingerprint != fingerprint:
        raise InputError(
            f"the encoder {name} has the content hash {found.fingerprint[:12]}, and the client's "
            f"has {fingerprint[:12]}. Give every worker a copy of the client's."
        )
    return found


def _picture_sizes(posts: pl.DataFrame) -> dict[str, int | None]:
    """Return each picture's size, so that a worker can check that it sees the same files."""
    if "image" not in posts.columns:
        return {}
    return {path: _size(path) for path in posts["image"].explode().drop_nulls().unique()}


def _size(path: str) -> int | None:
    """Return a file's size, or None if it cannot be opened."""
    with suppress(OSError, ValueError):
        if is_file(Path(path)):
            with open_file(Path(path)):
                return size_of(Path(path))
    return None
