"""The pictures of posts, as a feature that models read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Feature
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.pictures.encoders import DEFAULT_PICTURE_ENCODER, picture_encoder_spec
from earlyrisk.features.pictures.encoding import encode_pictures, require_extra
from earlyrisk.features.pictures.files import Fault, describe_faults
from earlyrisk.features.sources import has_pictures


@dataclass(frozen=True, eq=False)
class PictureRows:
    """The encoded pictures of post posts. Indexing it selects posts, with all their pictures.

    The fields after `counts` have a row for each readable picture, in the order of the posts.
    """

    #: How many readable pictures each post has.
    counts: Ints
    vectors: Floats
    #: Brightness, saturation and perhaps grimness, as in `EncodedPictures`.
    looks: Floats
    #: Each picture's path, as a Python string.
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
class Pictures(Feature[PictureRows]):
    """Each post's encoded pictures. Text-only posts need neither the column nor the extra."""

    encoder: str = DEFAULT_PICTURE_ENCODER

    def __post_init__(self) -> None:
        picture_encoder_spec(self.encoder)  # This refuses an unknown name.

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> PictureRows:
        paths_by_post = posts["image"].to_list() if has_pictures(posts) else [[]] * len(posts)
        paths = np.array([path for post in paths_by_post for path in post], object)
        vectors, looks, readable = encode_pictures(
            paths, self.encoder, cache=encoder.cache_folder, models_folder=encoder.models_folder
        )
        counts = Timelines.of([len(post) for post in paths_by_post]).count(readable)
        return PictureRows(counts, vectors, looks, paths[readable])


def check_pictures(posts: pl.DataFrame) -> None:
    """Refuse posts that name pictures, if none of those can be read."""
    if not has_pictures(posts):
        return
    require_extra()
    from earlyrisk.features.pictures.decoding import read_picture  # It needs the extra.

    faults = {}
    for path in posts["image"].explode().drop_nulls().unique(maintain_order=True):
        if not isinstance(picture := read_picture(path, side=1), Fault):
            return
        faults[path] = picture
    if len(faults) == 1:
        problem = "The only picture cannot be read"
    else:
        problem = f"None of the {len(faults)} pictures can be read"
    raise InputError(
        f"{problem}: {describe_faults(faults)}. Check that the column 'image' names files on this "
        "machine, or leave pictures out with --use text."
    )
