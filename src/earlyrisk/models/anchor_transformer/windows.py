"""The latest messages that a subject is judged on, and statistics of their cosines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.models.windows import Windows

#: Windows that are worked on at a time, which bounds the memory.
BLOCK = 512


@dataclass(frozen=True, eq=False)
class MessageWindows(Windows):
    """A message is its embedding, its cosine to the anchor, and then that to each stance."""

    #: How many cosines.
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
        """Return the distinct windows, and which is in force after each post.

        A blank post, all zeros, is in no window.
        """
        written = messages.any(axis=1)
        earlier = [state.get("window", messages[:0]) for state in states]
        windows = cls.after_each_post(
            messages[written], written.astype(int), timelines, earlier, history, anchors=anchors
        )
        moves = written | (timelines.k == 1)
        return windows.take(np.flatnonzero(moves)), np.cumsum(moves) - 1

    @property
    def embeddings(self) -> Floats:
        return self.held[:, : -self.anchors]

    @property
    def cosines(self) -> Floats:
        return self.held[:, -self.anchors :]

    @property
    def rows(self) -> Ints:
        """The rows of each window in turn."""
        layout = Timelines(self.lengths)
        rows: Ints = self.starts[layout.owner] + layout.k - 1
        return rows

    def anchor_statistics(self) -> Floats:
        """The mean, standard deviation and maximum of the cosine to the anchor."""
        return self._statistics(self.cosines[:, :1])[:, :3]

    def stance_statistics(self) -> Floats:
        """Those three and the median, for each stance and for how far each pair is from both."""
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
