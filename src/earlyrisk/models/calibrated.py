"""The frame of the built-in models: learn in folds, average the folds, calibrate out of fold."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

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
    #: Each signal's part in the blend, before the data has its say.
    blend: ClassVar[tuple[float, ...]] = (1.0,)

    @abstractmethod
    def learn(self, batch: Batch, risk: Floats, training: Bools) -> tuple[Arrays, Arrays]:
        """Return what all folds share, which no label may inform, and what has a row a fold.

        `risk` is each subject's label or share. `training` has a row for each fold, and
        flags the subjects that it may learn from.
        """

    @abstractmethod
    def signals(
        self, learned: Arrays, batch: Batch, written: Ints, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        """Return a row of signals for each post, and a new state for each subject.

        `written` is k without the blank posts, which leave a score as it was.
        """

    def extrapolate(
        self, calibration: Arrays, folds: Folds, batch: Batch, labels: Bools, seed: int
    ) -> Arrays:
        """Return the calibration with whatever it needs past the training timelines' length."""
        return calibration

    def __post_init__(self) -> None:
        check_settings(self)

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, Floats]:
        return self.fit_shares(batch, labels.astype(float), seed)

    def fit_shares(self, batch: Batch, shares: Floats, seed: int) -> tuple[Arrays, Floats]:
        labels, has_text = shares >= 0.5, batch.sentence_counts > 0
        if not has_text.any():
            raise InputError("Every post is blank. Check that the column 'text' holds the posts.")
        training = inner_folds(labels, seed)
        shared, by_fold = self.learn(batch, shares, training)
        folds = [
            (shared | {name: rows[fold] for name, rows in by_fold.items()}, ~seen)
            for fold, seen in enumerate(training)
        ]
        written = _written(batch, [{}] * len(labels))
        signals = np.empty((len(written), len(self.blend)))
        for learned, unseen, posts in held_out(folds, batch):
            states: list[Arrays] = [{}] * len(unseen.timelines)
            signals[posts] = self.signals(learned, unseen, written[posts], states)[0]

        risk = shares[batch.timelines.owner]
        calibration = fit_calibration(
            signals[has_text], written[has_text], risk[has_text], np.array(self.blend)
        )
        calibration = self.extrapolate(calibration, folds, batch, labels, seed)
        mean = {name: np.asarray(rows.mean(axis=0)) for name, rows in by_fold.items()}
        return shared | mean | calibration, calibrate(calibration, signals, written)

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        written = _written(batch, states)
        signals, new_states = self.signals(learned, batch, written, states)
        counts = scatter(written=written[batch.timelines.last])
        return calibrate(learned, signals, written), merged(new_states, counts)


def _written(batch: Batch, states: Sequence[Arrays]) -> Ints:
    has_text = np.sign(batch.sentence_counts, dtype=float)
    return batch.timelines.running_sum(has_text, start=gather(states, "written")).astype(int)
