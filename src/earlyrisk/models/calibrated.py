"""The frame of the built-in models: learn in folds, average the folds, calibrate out of fold."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earlyrisk.arrays import Arrays, Bools, Floats, Ints
from earlyrisk.errors import InputError
from earlyrisk.features.batch import Batch
from earlyrisk.models.base import Model
from earlyrisk.models.calibration import calibrate, fit_calibration
from earlyrisk.scoring.folds import inner_folds
from earlyrisk.states import gather, scatter


@dataclass(frozen=True)
class CalibratedModel(Model):
    """A model whose signals come from linear weights.

    The weights kept are the mean of the folds'. A refit on all subjects would give larger signals
    than those that the calibration and the policy were fitted to.
    """

    gives_probability = True
    #: Each signal's part in the blend, before the data has its say.
    shares: ClassVar[tuple[float, ...]] = (1.0,)

    @abstractmethod
    def learn(self, batch: Batch, labels: Bools, training: Bools) -> tuple[Arrays, Arrays]:
        """Return what all folds share, which no label may inform, and what has a row a fold.

        `training` has a row for each fold, and flags the subjects that it may learn from.
        """

    @abstractmethod
    def signals(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        """Return a row of signals for each post, and a new state for each subject."""

    def __post_init__(self) -> None:
        self._require_positive_settings()

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, Floats]:
        if not batch.sentence_counts.any():
            raise InputError("Every post is blank. Check that the column 'text' holds the posts.")
        training = inner_folds(labels, seed)
        shared, by_fold = self.learn(batch, labels, training)
        signals = np.empty((len(batch.posts), len(self.shares)))
        for fold, seen in enumerate(training):
            unseen = batch.take(np.flatnonzero(~seen))
            learned = shared | {name: rows[fold] for name, rows in by_fold.items()}
            states: list[Arrays] = [{}] * len(unseen.timelines)
            signals[~seen[batch.timelines.owner]] = self.signals(learned, unseen, states)[0]

        written = _posts_with_text(batch, [{}] * len(labels))
        counted = batch.sentence_counts > 0
        calibration = fit_calibration(
            signals[counted],
            written[counted],
            labels[batch.timelines.owner][counted],
            np.array(self.shares),
        )
        mean = {name: np.asarray(rows.mean(axis=0)) for name, rows in by_fold.items()}
        return shared | mean | calibration, calibrate(calibration, signals, written)

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        signals, new_states = self.signals(learned, batch, states)
        written = _posts_with_text(batch, states)
        counts = scatter(written=written[batch.timelines.last])
        new_states = [state | count for state, count in zip(new_states, counts, strict=True)]
        return calibrate(learned, signals, written), new_states


def _posts_with_text(batch: Batch, states: Sequence[Arrays]) -> Ints:
    """The k that calibration goes by: a blank post leaves the score as it was."""
    has_text = np.sign(batch.sentence_counts, dtype=float)
    return batch.timelines.running_sum(has_text, start=gather(states, "written")).astype(int)
