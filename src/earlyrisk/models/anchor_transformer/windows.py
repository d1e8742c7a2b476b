"""Windows of a subject's latest messages, and statistics of their cosines to the anchors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.models.windows import Windows

#: So many windows are worked on at a time, which bounds the memory.
BLOCK = 512


@dataclass(frozen=True, eq=False)
class MessageWindows(Windows):
    """Each row is a message: its embedding, and its cosines to the anchor and to each stance."""

    #: How many anchors there are, and so how many cosines end each row.
    anchors: int

    @classmethod
    def slide(
        cls,
        messages: Floats,
        anchors: int,
        timelines: Timelines,
        states: Sequence[Arrays],
        history: int,
    ) -> tuple[Self, Ints]:
        """Return the distinct windows, and which is the current one after each post.

        A blank post, whose row is all zeros, is in no window.
        """
        written = messages.any(axis=1)
        earlier = [state.get("window", messages[:0]) for state in states]
        windows = cls.after_each_post(
            messages[written], written.astype(int), timelines, earlier, history, anchors=anchors
        )
        is_new = written | (timelines.k == 1)
        return windows.take(np.flatnonzero(is_new)), np.cumsum(is_new) - 1

    @property
    def embeddings(self) -> Floats:
        return self.values[:, : -self.anchors]

    @property
    def cosines(self) -> Floats:
        return self.values[:, -self.anchors :]

    @property
    def rows(self) -> Ints:
        """The rows of `values` that are in each window, one window after another."""
        layout = Timelines(self.lengths)
        rows: Ints = self.starts[layout.owner] + layout.k - 1
        return rows

    def anchor_statistics(self) -> Floats:
        """Return the mean, standard deviation and maximum of the cosine to the anchor."""
        return self._statistics(self.cosines[:, :1])[:, :3]

    def stance_statistics(self) -> Floats:
        """Return those and the median, of each stance's cosine and of each pair's mean distance."""
        stances = self.cosines[:, 1:]
        neither = 1 - (stances[:, ::2] + stances[:, 1::2]) / 2
        return self._statistics(np.hstack([stances, neither]))

    def _statistics(self, series: Floats) -> Floats:
        blocks = [_summarise(series[block.rows], block.lengths) for block in self.blocks(BLOCK)]
        return np.vstack(blocks, dtype=np.float32)


def _summarise(values: Floats, lengths: Ints) -> Floats:
    """Return the columns' means, deviations, maxima and medians. An empty window has zeros."""
    layout, counts = Timelines(lengths), lengths.clip(1)
    mean = layout.totals @ values.astype(float) / counts[:, None]
    deviation = np.sqrt(layout.totals @ (values - mean[layout.owner]) ** 2 / counts[:, None])
    ranked = np.full((len(lengths), values.shape[1], counts.max()), np.inf, np.float32)
    ranked[layout.owner, :, layout.k - 1] = values
    ranked[lengths == 0] = 0
    ranked.sort()
    places = np.stack([counts - 1, (counts - 1) // 2, counts // 2])
    highest, lower, upper = ranked[np.arange(len(lengths)), :, places]
    return np.hstack([mean, deviation, highest, (lower + upper) / 2])
