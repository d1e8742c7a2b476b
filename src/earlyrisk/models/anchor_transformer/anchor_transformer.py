"""A Transformer over a subject's messages, helped by their cosines to anchor sentences.

It follows a MentalRiskES 2023 system. The first stage gives the risk, and the second a class.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from earlyrisk._utils import imports
from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk._utils.errors import InputError, counted
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.targets import Labels, Target
from earlyrisk.features.batch import Batch
from earlyrisk.features.language import Language, language_of
from earlyrisk.features.messages import Messages
from earlyrisk.models.anchor_transformer.anchors import ANCHOR, STANCES, read_anchors
from earlyrisk.models.anchor_transformer.windows import MessageWindows
from earlyrisk.models.base import ClassModel, Needs
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.published import Step, Steps
from earlyrisk.models.settings import check_settings

if TYPE_CHECKING:
    from earlyrisk.models.anchor_transformer.training import Training


#: No score is nearer to 0 or 1 than this.
_EPSILON = 1e-12


@dataclass(frozen=True)
class AnchorTransformer(ClassModel):
    """A Transformer over a subject's latest messages and their cosines to anchor sentences.

    It follows a MentalRiskES 2023 system. Its first stage gives the risk, and its second a class.
    It needs the extra `torch`.

    Parameters
    ----------
    language : str, default "auto"
        The language of the emoji's names and of the built-in anchors: "en", "es" or "zh".
    anchors : str, optional
        A text file with a sentence on each line: the anchor, and then any stances.
    anchor : str, optional
        The sentence that signals risk.
    stances : tuple of str, optional
        The second stage's anchors, in opposed pairs.
    history : int, default 100
        How many of the latest messages it reads.
    heads, feed_forward, hidden : int, default 2, 128 and 60
        The attention heads, and the widths of the feed-forward layer and of the classifier.
    epochs : int, default 40
        The passes over the training subjects.
    learning_rate : float, default 2e-4
        Adam's learning rate.
    batch_size : int, default 16
        The subjects in each step.
    oversample : bool, default False
        Whether to repeat the smaller classes until all are equally large, in both stages.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import AnchorTransformer
    >>> print(er.Detector(AnchorTransformer(anchor="I feel hopeless")).policy)
    alert at score > 0.5, or cosine > 0.5 up to k = 1
    """

    name = "anchor-transformer"
    gives_probability = True
    signal_names = ("cosine",)

    language: Language = "auto"
    anchors: str = ""
    anchor: str = ""
    stances: tuple[str, ...] = ()
    history: int = 100
    heads: int = 2
    feed_forward: int = 128
    hidden: int = 60
    epochs: int = 40
    learning_rate: float = 2e-4
    batch_size: int = 16
    oversample: bool = False

    def __post_init__(self) -> None:
        check_settings(self)
        if self.batch_size < 2:
            raise InputError(f"The setting batch_size of {self.name} is 1. Give 2 or more.")
        if len(self.stances) % 2:
            raise InputError(
                f"The setting stances of {self.name} has {counted(len(self.stances), 'sentence')}. "
                "Give opposed pairs, in a file (the setting anchors) if any holds a comma."
            )

    def own_policy(self) -> Policy:
        return Steps((Step(0.5), Step(0.5, last_k=1, signal="cosine")))

    def needs(self, learned: Arrays | None = None) -> Needs:
        history = f"the embeddings of each subject's last {self.history} messages"
        return Needs(features=(self._messages,), history=history, tuning_folds=2)

    def prepare(self, cohort: Cohort, scored: Cohort | None = None) -> Self:
        self._require_extra()
        import_module("torch")  # Import it here, before folds start in several threads.
        anchor, stances = read_anchors(Path(self.anchors)) if self.anchors else ("", ())
        language = language_of(cohort) if self.language == "auto" else self.language
        if language not in ANCHOR:
            raise InputError(
                f"The posts seem to be in the language {language!r}, and {self.name} has anchors "
                f"in {', '.join(ANCHOR)} only. Choose one with --set language=en, and perhaps give "
                "your own with --set anchors=FILE."
            )
        return replace(
            self,
            language=language,  # type: ignore[arg-type]
            anchors="",
            anchor=anchor or self.anchor.strip() or ANCHOR[language],
            stances=stances or self.stances or STANCES[language],
        )

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, None]:
        return self.fit_soft_labels(batch, labels.astype(float), seed)

    def fit_soft_labels(self, batch: Batch, shares: Floats, seed: int) -> tuple[Arrays, None]:
        windows = self._last_windows(batch)
        if (width := windows.embeddings.shape[1]) % self.heads:
            raise InputError(
                f"The setting heads of {self.name} is {self.heads}. Give a number that divides "
                f"the encoder's width, {width}."
            )
        learned = self._training(seed).first_stage(windows, shares, self.heads, self.feed_forward)
        # Until a subject writes anything, their score is the share at risk, kept too low to alert.
        return learned | {"prior": np.array(min(shares.mean(), 0.5))}, None

    def fit_classes(self, learned: Arrays, batch: Batch, labels: Labels, seed: int) -> Arrays:
        """Fit the second stage, on the subjects whose side (at risk or not) has several classes."""
        from earlyrisk.models.anchor_transformer.network import subject_vectors

        sides = labels.target.alerting
        subjects = np.flatnonzero((labels.at_risk[:, None] == sides).sum(axis=1) > 1)
        if len(subjects) < 2:
            return {}
        windows = self._last_windows(batch).take(subjects)
        vectors = subject_vectors(learned, windows, self.heads)
        features = np.hstack([vectors, windows.stance_statistics()])
        return self._training(seed).second_stage(features, labels.shares[subjects], sides)

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        scores, _, new_states = self.advance_classes(learned, Target(), batch, states)
        return scores, new_states

    def advance_classes(
        self, learned: Arrays, target: Target, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, Floats, list[Arrays]]:
        self._require_extra()
        from earlyrisk.models.anchor_transformer.network import probabilities, subject_vectors

        windows, current = self._windows(batch, states)
        # A class lies on one of two sides: it alerts, or it does not. The first stage gives each
        # side's probability, and the second divides that among the side's classes.
        vectors, sides = subject_vectors(learned, windows, self.heads), target.alerting
        features = np.hstack([vectors, windows.anchor_statistics()])
        risk = probabilities(learned, "risk", features, np.ones(2, bool))[:, :1]
        risk = np.where(windows.lengths[:, None], risk, learned["prior"]).clip(
            _EPSILON, 1 - _EPSILON
        )
        if target.has_classes and "stance.output.bias" in learned:
            features = np.hstack([vectors, windows.stance_statistics()])
            within = probabilities(learned, "stance", features, sides)
        else:
            within = 1 / (sides[:, None] == sides).sum(axis=1)
        cosine = batch[self._messages][:, windows.embeddings.shape[1]]
        return (
            np.column_stack([risk[current], cosine]),
            (np.where(sides, risk, 1 - risk) * within)[current],
            [
                {"window": window}
                for window in windows.take(current[batch.timelines.last]).contents()
            ],
        )

    @property
    def _messages(self) -> Messages:
        return Messages(self.language, (self.anchor, *self.stances))

    def _require_extra(self) -> None:
        imports.require("torch", f"The model {self.name}", "torch", "emoji")

    def _windows(self, batch: Batch, states: Sequence[Arrays]) -> tuple[MessageWindows, Ints]:
        """Return the distinct windows of messages, and which is the current one after each post."""
        messages = self._messages
        return MessageWindows.slide(
            batch[messages], len(messages.anchors), batch.timelines, states, self.history
        )

    def _last_windows(self, batch: Batch) -> MessageWindows:
        """Return each subject's window after their last post."""
        windows, current = self._windows(batch, [{} for _ in batch.timelines.lengths])
        return windows.take(current[batch.timelines.last])

    def _training(self, seed: int) -> "Training":
        from earlyrisk.models.anchor_transformer.training import Training

        schedule = self.epochs, self.learning_rate, self.batch_size, self.oversample
        return Training(self.hidden, *schedule, np.random.default_rng(seed))
