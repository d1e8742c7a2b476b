"""SS3 (Burdisso, Errecalde and Montes-y-Gómez 2019): each word adds to each class's confidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk.data.states import gather, scatter
from earlyrisk.data.targets import Labels, Target
from earlyrisk.features.batch import Batch
from earlyrisk.features.terms import choose_vocabulary, in_vocabulary
from earlyrisk.features.words import Words, count_words
from earlyrisk.models.base import ClassModel
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.published import CohortRank
from earlyrisk.models.settings import check_settings


@dataclass(frozen=True)
class SS3(ClassModel):
    """The SS3 classifier of Burdisso, Errecalde and Montes-y-Gómez (2019).

    Each word adds to each class's confidence. The score is the confidence in being at risk, less
    that in being a control. Its own policy is `CohortRank`.

    Parameters
    ----------
    smoothness : float, default 0.45
        The paper's sigma: the power to which a word's relative frequency is raised.
    significance : float, default 0.5
        The paper's lambda: how far a word's value for a class must stand out from the others.
    sanction : float, default 1.0
        The paper's rho: how much a word loses by being significant for several classes.
    gamma : float, default 2.0
        An alert needs a score so many median absolute deviations over the cohort's median.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import SS3
    >>> print(er.Detector(SS3(gamma=3)).fit(er.read("study/")).rule)
    alert over the cohort's median score + 3 MAD, from k = 3
    """

    name = "ss3"
    reads = frozenset({Words()})

    smoothness: float = 0.45
    significance: float = 0.5
    sanction: float = 1.0
    gamma: float = 2.0

    def __post_init__(self) -> None:
        check_settings(self)

    def is_bound_to_language(self) -> bool:
        return True

    def own_policy(self) -> Policy:
        return CohortRank(gamma=self.gamma)

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, None]:
        words = count_words(batch[Words()])
        vocabulary = choose_vocabulary(words, batch.groups[batch.timelines.owner])
        values = self._learn(in_vocabulary(words, vocabulary), batch, np.c_[labels, ~labels])
        return {"vocabulary": vocabulary, "weights": values[:, 0] - values[:, 1]}, None

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        return _totals(_counts(learned, batch) @ learned["weights"], batch, states)

    def fit_classes(self, learned: Arrays, batch: Batch, labels: Labels, seed: int) -> Arrays:
        members = labels.target.likeliest(labels.shares)
        return {"class_values": self._learn(_counts(learned, batch), batch, members)}

    def advance_classes(
        self, learned: Arrays, target: Target, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, Floats, list[Arrays]]:
        values = np.c_[learned["weights"], learned["class_values"]]
        totals, new_states = _totals(_counts(learned, batch) @ values, batch, states)
        # The tiny addition gives the classes equal shares until a known word is read.
        confidence = totals[:, 1:] + np.finfo(float).tiny
        return totals[:, 0], confidence / confidence.sum(axis=1, keepdims=True), new_states

    def global_values(self, counts: Floats) -> Floats:
        """Return each word's global value for each class, from counts by word and by class."""
        others = counts.shape[1] - 1
        local = (counts > 1) * (counts / counts.max(axis=0, initial=1)) ** self.smoothness
        median = np.sort(local, axis=1)[:, [others // 2]]
        spread = median if others == 1 else np.abs(local - median).mean(axis=1, keepdims=True)
        with np.errstate(divide="ignore", invalid="ignore"):
            curve = np.tanh(3 * (local - median) / (self.significance * spread) - 3) / 2 + 0.5
        significance = np.where(spread > 0, curve * (counts > 0), local > 0)
        rivals = significance @ (1 - np.eye(others + 1))
        sanction = ((others - rivals) / (others * (rivals + 1))) ** self.sanction
        values: Floats = local * significance * sanction
        return values

    def _learn(self, counts: csr_array, batch: Batch, members: Bools) -> Floats:
        """Return the global values, given the posts' word counts and the subjects' classes."""
        return self.global_values(counts.T @ members[batch.timelines.owner].astype(float))


def _counts(learned: Arrays, batch: Batch) -> csr_array:
    """Return each post's counts of the words in the vocabulary."""
    return in_vocabulary(count_words(batch[Words()]), learned["vocabulary"])


def _totals(values: Floats, batch: Batch, states: Sequence[Arrays]) -> tuple[Floats, list[Arrays]]:
    """Return the running totals of the posts' values, and the subjects' new states."""
    totals = batch.timelines.running_sum(values, start=gather(states, "totals", values.shape[1:]))
    return totals, scatter(totals=totals[batch.timelines.last])
