"""The frame of the built-in models: learn in folds, average the folds, calibrate out of fold."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earlyrisk.arrays import Arrays, Bools, Floats, Ints
from earlyrisk.errors import InputError
from earlyrisk.features.batch import Batch
from earlyrisk.models.base import Folds, Model, held_out
from earlyrisk.models.calibration import calibrate, fit_calibration
from earlyrisk.models.settings import check_settings
from earlyrisk.scoring.folds import inner_folds
from earlyrisk.states import gather, merged, scatter


@dataclass(frozen=True)
class CalibratedModel(Model):
    """A model whose signals come from linear weights.

    The weights kept are the mean of the folds'. A refit on all subjects would give larger signals
    than those that the calibration and the policy were fitted to.
    """

    gives_probability = True

    @abstractmethod
    def learn(self, batch: Batch, risk: Floats, training: Bools) -> tuple[Arrays, Arrays]:
        """Return what all folds share, which no label may inform, and what has a row a fold.

        `risk` is each subject's label or share. `training` has a row for each fold, and
        flags the subjects that it may learn from. With several signals, the shared array "shares"
        gives each one's part in the blend, before the data has its say.
        """

    @abstractmethod
    def signals(
        self, learned: Arrays, batch: Batch, written: Ints, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        """Return a row of signals for each post, and a new state for each subject.

        `written` is k without the blank posts, which leave a score as it was.
        """

    def has_content(self, learned: Arrays, batch: Batch) -> Bools:
        """Flag the posts that are not blank to it."""
        return batch.sentence_counts > 0

    def extrapolate(
        self, learned: Arrays, folds: Folds, batch: Batch, labels: Bools, seed: int
    ) -> Arrays:
        """Return any change that the calibration needs past the training timelines' length."""
        return {}

    def __post_init__(self) -> None:
        check_settings(self)

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, Floats]:
        return self.fit_shares(batch, labels.astype(float), seed)

    def fit_shares(self, batch: Batch, shares: Floats, seed: int) -> tuple[Arrays, Floats]:
        if self.sources() == ("text",) and not batch.sentence_counts.any():
            raise InputError("Every post is blank. Check that the column 'text' holds the posts.")
        labels, risk = shares >= 0.5, shares[batch.timelines.owner]
        training = inner_folds(labels, seed, batch.groups)
        shared, by_fold = self.learn(batch, shares, training)
        folds = folds_of(shared, by_fold, training)
        signals, written = self.out_of_fold(folds, batch)

        learned = shared | {name: np.asarray(rows.mean(axis=0)) for name, rows in by_fold.items()}
        read, blend = self.has_content(learned, batch), shared.get("shares", np.ones(1))
        learned |= fit_calibration(signals[read], written[read], risk[read], blend)
        learned |= self.extrapolate(learned, folds, batch, labels, seed)
        return learned, calibrate(learned, signals, written)

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        written = self._written(learned, batch, states)
        signals, new_states = self.signals(learned, batch, written, states)
        counts = scatter(written=written[batch.timelines.last])
        return calibrate(learned, signals, written), merged(new_states, counts)

    def out_of_fold(self, folds: Folds, batch: Batch) -> tuple[Floats, Ints]:
        """Return each post's signals from the fold that did not see it, and `written`."""
        written = self._written(folds[0][0], batch, [{}] * len(batch.timelines))

        def read(learned: Arrays, unseen: Batch, posts: Bools) -> Floats:
            return self.signals(learned, unseen, written[posts], [{}] * len(unseen.timelines))[0]

        return held_out(folds, batch, read), written

    def _written(self, learned: Arrays, batch: Batch, states: Sequence[Arrays]) -> Ints:
        read = self.has_content(learned, batch).astype(float)
        return batch.timelines.running_sum(read, start=gather(states, "written")).astype(int)


def folds_of(shared: Arrays, by_fold: Arrays, training: Bools) -> Folds:
    """Deal out what `learn` returned."""
    return [
        (shared | {name: rows[fold] for name, rows in by_fold.items()}, ~seen)
        for fold, seen in enumerate(training)
    ]
