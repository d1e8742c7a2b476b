"""What the network reads after each post: the latest words and pictures, and the habits so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk.data.columns.names import OFFSET
from earlyrisk.data.states import merged, prefixed, under
from earlyrisk.features.batch import Batch
from earlyrisk.features.captions import Captions
from earlyrisk.features.habits import HABITS, running_habits
from earlyrisk.features.pictures.posts import Pictures
from earlyrisk.models.classic.classifiers import varying
from earlyrisk.models.windows import Windows

#: The width of each convolution and of each pooling.
SPAN = 5
VGG16 = Pictures("vgg16")
#: The prefixes of the learned arrays for the picture layers, and for the scaling of the habits.
LAYERS, _SCALING = "pictures.", "habits."


@dataclass(frozen=True, eq=False)
class VectorWindows(Windows):
    """Windows of vectors. If there is a `table` of vectors, `values` holds its row numbers."""

    table: Floats | None = None

    @property
    def width(self) -> int:
        return int((self.values if self.table is None else self.table).shape[1])

    def vectors(self, places: Ints) -> tuple[Floats, Ints]:
        """Return the distinct vectors at these places of `values`, and each place's row in them."""
        keys = places if self.table is None else self.values[places]
        used, rows = np.unique(keys, return_inverse=True)
        return (self.values if self.table is None else self.table)[used], rows.reshape(places.shape)


@dataclass(frozen=True, eq=False)
class Pretrained:
    """A batch's `vectors`: each post's known words, the word vectors, and any picture layers."""

    words: csr_array
    word_vectors: Floats | None
    layers: Arrays

    def __getitem__(self, posts: Ints) -> Self:
        return replace(self, words=self.words[posts])


@dataclass(frozen=True)
class Inputs:
    """Builds the network's inputs from the sources in `use`, in windows of `length` entries."""

    use: tuple[str, ...]
    captions: Captions
    length: int

    def learn(self, batch: Batch, shares: Floats, picture_epochs: int, seed: int) -> Arrays:
        """Learn the habits' scaling, and the picture layers unless a set of pictures gave them."""
        from earlyrisk.models.multimodal import picture_layers

        learned: Arrays = {}
        timelines = batch.timelines
        if "images" in self.use and not batch.vectors.layers:
            owners = timelines.owner.repeat(batch[VGG16].counts)
            layers = picture_layers.learn(
                batch[VGG16].vectors, shares[owners], batch.groups[owners], picture_epochs, seed
            )
            learned |= prefixed(layers, LAYERS)
        if "behaviour" in self.use:
            fresh: list[Arrays] = [{}] * len(timelines)
            rows, _ = running_habits(batch.posts, batch[self.captions], timelines, fresh)
            learned |= prefixed(learn_scaling(rows[timelines.last], batch.posts), _SCALING)
        return learned

    def columns(self, learned: Arrays | None) -> tuple[str, ...]:
        """Return the columns that posts must have. Those of behaviour are known after training."""
        columns = ["image"] if "images" in self.use else []
        if "behaviour" in self.use and learned is not None:
            columns += needed_columns(under(learned, _SCALING))
        return tuple(column for column in columns if column != "text")

    def read(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[dict[str, VectorWindows], Floats, list[Arrays]]:
        """Return each post's windows by name, its row of habits, and the new states."""
        habits, new_states = self._habits(learned, batch, states)
        windows = {}
        for name, (entries, counts, table) in self._entries(learned, batch).items():
            earlier = [state.get(name, entries[:0]) for state in states]
            windows[name] = VectorWindows.after_each_post(
                entries, counts, batch.timelines, earlier, self.length, table=table
            )
            latest = windows[name].take(batch.timelines.last).contents()
            new_states = merged(new_states, [{name: entries} for entries in latest])
        return windows, habits, new_states

    def _entries(self, learned: Arrays, batch: Batch) -> dict[str, tuple[Any, Ints, Floats | None]]:
        """Return the new words and pictures, how many each post has, and any table of vectors."""
        from earlyrisk.models.multimodal.picture_layers import describe

        pretrained: Pretrained = batch.vectors
        new: dict[str, tuple[Any, Ints, Floats | None]] = {}
        if "text" in self.use:
            words = pretrained.words.indices.astype(np.int32)
            new["words"] = words, np.diff(pretrained.words.indptr), pretrained.word_vectors
        if "images" in self.use:
            values, _ = describe(under(learned, LAYERS) or pretrained.layers, batch[VGG16].vectors)
            new["pictures"] = values, batch[VGG16].counts, None
        return new

    def _habits(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        """Return the scaled habits after each post, and the new states."""
        if "behaviour" not in self.use:
            return np.empty((len(batch.posts), 0), np.float32), [{} for _ in states]
        rows, new_states = running_habits(
            batch.posts, batch[self.captions], batch.timelines, states
        )
        return scaled(under(learned, _SCALING), rows), new_states


def learn_scaling(rows: Floats, posts: pl.DataFrame) -> Arrays:
    """Learn a min-max scaling of the habits that vary. Those without a column do not vary."""
    kept = varying(rows)
    lowest, highest = np.fmin.reduce(rows[:, kept]), np.fmax.reduce(rows[:, kept])
    return {
        "kept": kept,
        "lowest": lowest,
        "highest": highest,
        "mean": np.nanmean(rows[:, kept], axis=0),
        "local": np.array(OFFSET in posts.columns),
    }


def scaled(scaling: Arrays, rows: Floats) -> Floats:
    """Scale the habits to [0, 1], and subtract their training mean. Unknown values become 0."""
    lowest, highest = scaling["lowest"], scaling["highest"]
    values = (rows[:, scaling["kept"]].clip(lowest, highest) - scaling["mean"]) / (highest - lowest)
    return np.asarray(np.nan_to_num(values), np.float32)


def needed_columns(scaling: Arrays) -> list[str]:
    """Return the columns of posts that the kept habits are computed from."""
    columns = list(dict.fromkeys(compress(HABITS.values(), scaling["kept"])))
    return [*columns, OFFSET] if "time" in columns and scaling["local"] else columns
