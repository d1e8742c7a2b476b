"""Base classes of the calibrated models, which learn in folds and average the folds."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk.data.states import gather, merged, scatter
from earlyrisk.features.batch import Batch
from earlyrisk.metrics.folds import inner_folds
from earlyrisk.models.base import Model
from earlyrisk.models.calibration import calibrate, fit_calibration
from earlyrisk.models.fitting import out_of_fold
from earlyrisk.models.settings import check_settings


@dataclass(frozen=True)
class CalibratedModel(Model):
    """A model with linear weights, whose signals are calibrated on out-of-fold values.

    It keeps the mean of the folds' weights. A refit on all subjects would give larger signals than
    those that the calibration and the policy were fitted to.
    """

    gives_probability = True

    @abstractmethod
    def fit_soft_labels(self, batch: Batch, shares: Floats, seed: int) -> tuple[Arrays, Floats]: ...

    @abstractmethod
    def signals(
        self, learned: Arrays, batch: Batch, written: Ints, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        """Return a row of signals for each post, and a new state for each subject.

        `written` counts the posts read so far that are not blank. A blank post changes no score.
        """

    def has_content(self, learned: Arrays, batch: Batch) -> Bools:
        """Flag the posts that hold anything which the model reads."""
        return batch.sentence_counts > 0

    def __post_init__(self) -> None:
        check_settings(self)

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, Floats]:
        return self.fit_soft_labels(batch, labels.astype(float), seed)

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        written = self._written(learned, batch, states)
        signals, new_states = self.signals(learned, batch, written, states)
        counts = scatter(written=written[batch.timelines.last])
        return calibrate(learned, signals, written), merged(new_states, counts)

    def _training_folds(self, batch: Batch, risk: Floats, seed: int) -> Bools:
        """Return a row for each fold, which flags the subjects that it may learn from."""
        if self.needs().sources == ("text",) and not batch.sentence_counts.any():
            raise InputError("Every post is blank. Check that the column 'text' holds the posts.")
        return inner_folds(risk >= 0.5, seed, batch.groups)

    def _calibration(
        self, learned: Arrays, batch: Batch, signals: Floats, written: Ints, risk: Floats
    ) -> Arrays:
        """Fit the calibration. With several signals, `learned["shares"]` has their prior shares."""
        is_read, prior = self.has_content(learned, batch), learned.get("shares", np.ones(1))
        of_posts = risk[batch.timelines.owner]
        return fit_calibration(signals[is_read], written[is_read], of_posts[is_read], prior)

    def _written(self, learned: Arrays, batch: Batch, states: Sequence[Arrays]) -> Ints:
        """Return, after each post, how many of its subject's posts so far are not blank."""
        read = self.has_content(learned, batch).astype(float)
        return batch.timelines.running_sum(read, start=gather(states, "written")).astype(int)


@dataclass(frozen=True)
class Baseline(CalibratedModel):
    """A calibrated model with one signal, from one classifier in each fold."""

    @abstractmethod
    def learn(self, batch: Batch, risk: Floats, training: Bools) -> tuple[Arrays, Arrays]:
        """Fit the classifiers. `training` has a row for each fold, which flags its subjects.

        Return the arrays that all folds share, which must not depend on the labels, and the arrays
        that have a row for each fold.
        """

    def fit_soft_labels(self, batch: Batch, shares: Floats, seed: int) -> tuple[Arrays, Floats]:
        training = self._training_folds(batch, shares, seed)
        shared, by_fold = self.learn(batch, shares, training)
        learned = shared | averaged(by_fold)
        written = self._written(learned, batch, [{}] * len(shares))

        def score(of_fold: Arrays, unseen: Batch, posts: Bools) -> Floats:
            return self.signals(of_fold, unseen, written[posts], [{}] * len(unseen.timelines))[0]

        folds = [
            (shared | {name: rows[fold] for name, rows in by_fold.items()}, ~seen)
            for fold, seen in enumerate(training)
        ]
        signals = out_of_fold(folds, batch, score)
        learned |= self._calibration(learned, batch, signals, written, shares)
        return learned, calibrate(learned, signals, written)


def averaged(by_fold: Arrays) -> Arrays:
    """Return the mean over the folds of arrays that have a row for each fold."""
    return {name: np.asarray(rows.mean(axis=0)) for name, rows in by_fold.items()}
