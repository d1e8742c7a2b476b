"""Work on posts with an encoder, as the workers of a cluster are given it."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import polars as pl

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.progress import progress
from earlyrisk.data.cohort import Cohort
from earlyrisk.features.batch import Batch, Feature, FeatureLike, find_features
from earlyrisk.features.blocks import blocks, weights
from earlyrisk.features.cluster import connecting
from earlyrisk.features.cluster.loans import Loan
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.pictures.posts import Pictures
from earlyrisk.readers.archives import is_file, open_file, size_of

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")

#: With so many blocks each, workers finish close together.
_BLOCKS_A_WORKER = 12
_SMALLEST_BLOCK, _LARGEST_BLOCK = 20_000, 1_000_000  # bytes
#: Embeddings that travel with a block are some twenty times its size.
_LARGEST_WITH_LOAN = 100_000


def on_workers(
    client: "Client",
    work: Callable[[Encoder, pl.DataFrame], Result],
    parts: Iterable[pl.DataFrame],
    weight: int,
    features: Collection[Feature[Any]],
    encoder: Encoder,
) -> Iterator[Result]:
    """Yield `work` of each block of whole timelines. `weight` is about that of all the parts."""
    workers = connecting.check(client)
    from earlyrisk.features.cluster.spreading import spread

    encodes = any(feature.uses_encoder for feature in features)
    record = (encoder.name, encoder.fingerprint, encoder.revision) if encodes else None
    cache = encoder.cache if encodes else None
    largest = _LARGEST_WITH_LOAN if cache else _LARGEST_BLOCK
    size = min(max(weight // (_BLOCKS_A_WORKER * workers), _SMALLEST_BLOCK), largest)
    sees = any(isinstance(feature, Pictures) for feature in features)
    cut = (block for part in parts for block in blocks([part], size, whole_timelines=True))
    packed = (
        _Block(one, _pictures(one) if sees else {}, Loan.of(cache, one) if cache else None)
        for one in cut
    )
    for result, fresh in spread(client, _Job(work, record), packed):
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
    weight = int(weights(posts).sum())
    with progress("Computing features", len(posts)) as report:
        for part in on_workers(client, work, [posts], weight, wanted, encoder):
            parts.append(part)
            report(len(part.sentence_counts))
    return replace(Batch.joined(cohort, parts), cache=encoder.cache_folder)


def batch_of(cohort, features, encoder, extractors, client):  # noqa  TRANSITIONAL
    return compute_batch(cohort, [*features, *extractors], encoder, client)


def _block_features(
    features: Collection[Feature[Any]], first_subject: str, encoder: Encoder, posts: pl.DataFrame
) -> Batch:
    """Compute one block's features on a worker. The first block computes the constant ones."""
    if posts["subject"][0] != first_subject:
        features = [feature for feature in features if feature.unit != "constant"]
    batch = Batch.of(Cohort(posts), features, encoder)
    return replace(batch, posts=pl.DataFrame())  # The client has the posts already.


@dataclass(frozen=True)
class _Block:
    posts: pl.DataFrame
    #: The size of each one's file, as the client sees it.
    pictures: dict[str, int | None]
    loan: Loan | None


@dataclass(frozen=True)
class _Job(Generic[Result]):
    work: Callable[[Encoder, pl.DataFrame], Result]
    #: The name, fingerprint and revision of the encoder, if one is read.
    encoder: tuple[str, str, str | None] | None

    def __call__(self, block: _Block) -> tuple[Result, dict[str, Floats]]:
        """Return the result, and the embeddings that the client's cache lacks."""
        for path, size in block.pictures.items():
            if _size(path) != size:
                raise InputError(
                    f"the picture {path[:200]!r} is not the file that the client has. Pictures are "
                    "not sent: mount them at the same path on every worker, or use no cluster."
                )
        encoder = _encoder(*self.encoder) if self.encoder else Encoder()
        encoder.cache = block.loan
        try:
            return self.work(encoder, block.posts), block.loan.fresh if block.loan else {}
        finally:
            encoder.cache = None


@lru_cache(maxsize=1)
def _encoder(name: str, fingerprint: str, revision: str | None) -> Encoder:
    """A worker keeps its copy loaded from job to job."""
    found = Encoder.recorded(name, fingerprint, revision, given=None, cache=None)
    if found.fingerprint != fingerprint:
        raise InputError(
            f"the encoder {name} has the content hash {found.fingerprint[:12]}, and the client's "
            f"has {fingerprint[:12]}. Give every worker a copy of the client's."
        )
    return found


def _pictures(posts: pl.DataFrame) -> dict[str, int | None]:
    """A worker that saw other files would give other scores, and with no more than a warning."""
    if "image" not in posts.columns:
        return {}
    return {path: _size(path) for path in posts["image"].explode().drop_nulls().unique()}


def _size(path: str) -> int | None:
    with suppress(OSError, ValueError):
        if is_file(Path(path)):
            with open_file(Path(path)):
                return size_of(Path(path))
    return None
