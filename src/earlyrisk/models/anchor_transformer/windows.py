"""The latest messages that a subject is judged on, and statistics of their cosines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earlyrisk.arrays import Arrays, Floats, Ints
from earlyrisk.timelines import Timelines

#: Windows that are worked on at a time, which bounds the memory.
_BLOCK = 512


@dataclass(frozen=True, eq=False)
class Windows:
    """Window i is `lengths[i]` messages from row `starts[i]`. Windows may overlap, or be empty."""

    embeddings: Floats
    #: To the anchor, and then to each stance.
    cosines: Floats
    starts: Ints
    lengths: Ints

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def rows(self) -> Ints:
        """The rows of each window in turn."""
        layout = Timelines(self.lengths)
        rows: Ints = self.starts[layout.owner] + layout.k - 1
        return rows

    def take(self, chosen: Ints | slice) -> "Windows":
        return replace(self, starts=self.starts[chosen], lengths=self.lengths[chosen])

    def blocks(self, size: int = _BLOCK) -> Iterator["Windows"]:
        return (self.take(slice(start, start + size)) for start in range(0, len(self), size))

    def anchor_statistics(self) -> Floats:
        """The mean, standard deviation and maximum of the cosine to the anchor."""
        return self._statistics(self.cosines[:, :1])[:, :3]

    def stance_statistics(self) -> Floats:
        """Those three and the median, for each stance and for how far each pair is from both."""
        stances = self.cosines[:, 1:]
        neither = 1 - (stances[:, ::2] + stances[:, 1::2]) / 2
        return self._statistics(np.hstack([stances, neither]))

    def _statistics(self, series: Floats) -> Floats:
        blocks = [_summarise(series[block.rows], block.lengths) for block in self.blocks()]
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


def slide(
    messages: Floats, anchors: int, timelines: Timelines, states: Sequence[Arrays], history: int
) -> tuple[Windows, Ints]:
    """Return the windows of the `history` latest messages, and which is in force after each post.

    The last `anchors` columns of `messages` are cosines. A blank post, all zeros, is in no window.
    """
    written = np.count_nonzero(messages, axis=1) > 0
    earlier = [state.get("window", messages[:0]) for state in states]
    new = np.split(messages[written], np.cumsum(timelines.count(written))[:-1])
    held = np.concatenate([part for pair in zip(earlier, new, strict=True) for part in pair])
    before = np.array([len(window) for window in earlier])
    ends = np.cumsum(before)[timelines.owner] + np.cumsum(written)
    read = timelines.running_sum(written.astype(float), start=before.astype(float)).astype(int)
    lengths = np.minimum(read, history)
    moves = written | (timelines.k == 1)
    windows = Windows(held[:, :-anchors], held[:, -anchors:], ends - lengths, lengths)
    return windows.take(np.flatnonzero(moves)), np.cumsum(moves) - 1


def as_states(windows: Windows) -> list[Arrays]:
    """Return a state for each window, for `slide` to go on from."""
    spans = map(slice, windows.starts, windows.starts + windows.lengths)
    return [{"window": np.hstack([windows.embeddings[s], windows.cosines[s]])} for s in spans]
