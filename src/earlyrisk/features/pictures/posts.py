"""The pictures of posts, as a feature that models read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Extractor
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.pictures.encoders import DEFAULT_PICTURE_ENCODER, recipe_of
from earlyrisk.features.pictures.encoding import encode_pictures, require_extra
from earlyrisk.features.pictures.files import Fault, describe
from earlyrisk.features.sources import has_pictures


@dataclass(frozen=True, eq=False)
class PictureRows:
    """Post i has the next `counts[i]` rows of the rest: one for each picture that could be read."""

    counts: Ints
    vectors: Floats
    #: Mean brightness and mean saturation, from 0 to 1, and then the grimness that siglip gives.
    looks: Floats
    #: Of Python strings.
    paths: NDArray[Any]

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, posts: Ints) -> "PictureRows":
        part, rows = Timelines(self.counts).take(posts)
        return PictureRows(part.lengths, self.vectors[rows], self.looks[rows], self.paths[rows])

    @property
    def nbytes(self) -> int:
        return self.vectors.nbytes + self.looks.nbytes


@dataclass(frozen=True)
class Pictures(Extractor[PictureRows]):
    """Each post's pictures. Posts without any need neither the column nor the extra."""

    encoder: str = DEFAULT_PICTURE_ENCODER

    def __post_init__(self) -> None:
        recipe_of(self.encoder)

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> PictureRows:
        named = posts["image"].to_list() if has_pictures(posts) else [[]] * len(posts)
        paths = np.array([path for some in named for path in some], object)
        vectors, looks, readable = encode_pictures(paths, self.encoder, cache=encoder.cache_folder)
        counts = Timelines.of([len(some) for some in named]).count(readable)
        return PictureRows(counts, vectors, looks, paths[readable])


def check_pictures(posts: pl.DataFrame) -> None:
    """Refuse a cohort that names pictures, none of which can be read. It stops at one that can."""
    if not has_pictures(posts):
        return
    require_extra()
    from earlyrisk.features.pictures.decoding import read_picture

    faults = {}
    for path in posts["image"].explode().drop_nulls().unique(maintain_order=True):
        if not isinstance(found := read_picture(path, side=1), Fault):
            return
        faults[path] = found
    raise InputError(
        f"None of the {len(faults)} pictures can be read: {describe(faults)}. Check that the "
        "column 'image' names files on this machine, or leave pictures out with --use text."
    )
