"""Train a model with its policy, and read new posts with the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Any, Self

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Ints
from earlyrisk._utils.errors import counted_subjects
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.run import Run, first_decisions
from earlyrisk.data.states import gather, merged, prefixed, scatter, under
from earlyrisk.data.targets import Labels, Target
from earlyrisk.data.timelines import Timelines
from earlyrisk.detector.fingerprints import TrainingFingerprints
from earlyrisk.detector.window import POSTS_READ, fits_in, read_within
from earlyrisk.features.batch import Batch, Feature, find_features
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.sentences import SPLITTING
from earlyrisk.features.sources import require_columns
from earlyrisk.features.symptoms.sentence_model import can_read
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.models.base import Model, Needs
from earlyrisk.models.fitting import as_signals
from earlyrisk.models.policies.base import Policy, Rounds
from earlyrisk.models.policies.chunks import Chunks
from earlyrisk.models.targets import advance_target, fit_target
from earlyrisk.models.validation import storable_state

#: Each post's class probabilities and days_before travel among the signals, under these names.
_CLASSES, _DAYS = "classes.", "days_before."


@dataclass(frozen=True)
class EncoderRecord:
    """Identifies the encoder that a detector was trained with."""

    name: str
    fingerprint: str
    #: The commit on the hub. An encoder from a folder has none.
    revision: str | None = None
    prompt: str = ""


@dataclass(frozen=True)
class Training:
    """The size of the training cohort, and the seed."""

    subjects: int
    at_risk: int
    posts: int
    seed: int
    #: How many people the subjects are, as one may have several cases. Formats 1 to 3 do not say.
    people: int | None = None
    #: How the labels were made, in sentences.
    definition: str = ""

    @property
    def share_at_risk(self) -> float:
        """The share of the subjects that are at risk. A built-in detector has no subjects."""
        return self.at_risk / max(self.subjects, 1)

    def __str__(self) -> str:
        subjects = counted_subjects(self.subjects, self.people or self.subjects)
        return f"{subjects}, with {self.at_risk:,} at risk; {self.posts:,} posts"


@dataclass(frozen=True, eq=False)
class Fitted:
    """Everything that training produced. `policy` is as asked for, and `rule` is it as tuned."""

    model: Model
    learned: Arrays
    target: Target
    policy: Policy
    rule: Policy
    chunks: Chunks | None
    encoder: EncoderRecord | None
    training: Training
    #: The task that the policy was tuned for. Only its name and its costs of delay are saved.
    task: Task | None = None
    #: By these it recognises its training subjects. Formats 1 and 2 have none.
    fingerprints: TrainingFingerprints | None = None
    #: The languages of the training posts, if the model is bound to them and they are known.
    languages: tuple[str, ...] = ()
    #: The span of time that the training cases covered, and so the most that a score rests on.
    window: timedelta | None = None
    #: The version of the rules by which it splits posts into sentences.
    splitting: int = SPLITTING

    @cached_property
    def needs(self) -> Needs:
        """What the trained model needs to score new posts."""
        return self.model.needs(self.learned)

    @property
    def flags_urgent(self) -> bool:
        """Whether it has an encoder with which urgent posts can be flagged."""
        return self.encoder is not None and can_read(self.encoder.fingerprint)

    @property
    def features(self) -> tuple[Feature[Any], ...]:
        """What is computed of new posts: for the model, and to flag the urgent ones."""
        return find_features([*self.needs.features, *(["embeddings"] if self.flags_urgent else [])])

    def for_cohort(self, cohort: Cohort) -> Self:
        """Drop the window if the cohort's cases are cut to it already, which saves work."""
        return replace(self, window=None) if self.window and fits_in(cohort, self.window) else self

    def trained_on(self, cohort: Cohort) -> Bools:
        """Flag the cohort's subjects that it was trained on."""
        known = self.fingerprints
        return known.among(cohort) if known else np.zeros(len(cohort.subjects), bool)

    def batch(self, new_posts: Cohort, encoder: Encoder) -> Batch:
        """Compute the `features` of new posts."""
        return Batch.of(new_posts, self.features, encoder, self.splitting)

    def read(self, batch: Batch, earlier: Sequence[Arrays]) -> tuple[Arrays, list[Arrays]]:
        """Return the model's signals after each post, and its part of each subject's new state."""
        if self.window is None:
            return self.read_whole(batch, earlier)
        return read_within(self.window, self._signals, self._with_vectors(batch), earlier)

    def read_whole(self, batch: Batch, earlier: Sequence[Arrays]) -> tuple[Arrays, list[Arrays]]:
        """`read`, for posts that are known to lie within the window. They need no times."""
        return self._signals(self._with_vectors(batch), earlier)

    def _with_vectors(self, batch: Batch) -> Batch:
        if self.needs.vectoriser is None:
            return batch
        return replace(batch, vectors=self.needs.vectoriser.transform(self.learned, batch))

    def _signals(self, batch: Batch, earlier: Sequence[Arrays]) -> tuple[Arrays, list[Arrays]]:
        require_columns(batch.posts, self.needs.columns, self.needs.sources)
        scores, classes, new_states = advance_target(
            self.model, self.learned, self.target, batch, earlier
        )
        signals = as_signals(self.model, scores) | {_CLASSES: classes.astype(float)}
        if "days_before" in batch.posts.columns:
            signals[_DAYS] = batch.posts["days_before"].to_numpy()
        return signals, new_states

    def advance(
        self, batch: Batch, subjects: Sequence[str], states: Mapping[str, Arrays]
    ) -> tuple[Run, dict[str, Arrays]]:
        """Return the run of new posts, and the new states of the subjects that wrote them."""
        earlier = [under(states.get(subject, {}), "model.") for subject in subjects]
        signals, of_model = self.read(batch, earlier)
        run, of_policy = self.decide(signals, batch.timelines, subjects, states)
        last = run.timelines.last
        of_model = [storable_state(self.model, state) for state in of_model]
        of_policy = merged(of_policy, scatter(alert=run.alert[last]))
        return run, {
            subject: k | prefixed(model, "model.") | prefixed(policy, "policy.")
            for subject, k, model, policy in zip(
                subjects, scatter(k=run.k[last]), of_model, of_policy, strict=True
            )
        }

    def decide(
        self,
        signals: Arrays,
        timelines: Timelines,
        subjects: Sequence[str],
        states: Mapping[str, Arrays],
        chunks: Chunks | None = None,
    ) -> tuple[Run, list[Arrays]]:
        """Apply the policy to what `read` gave. Return the run, and the policy's new states."""
        earlier = [states.get(subject, {}) for subject in subjects]
        k = timelines.k + gather(earlier, "k")[timelines.owner]
        rounds = _rounds_of(signals, timelines, k, chunks)
        others = states.keys() - set(subjects) if self.rule.ranks_within_cohort else ()
        of_policy = [
            under(state, "policy.") for state in [*earlier, *map(states.__getitem__, others)]
        ]
        # With a window, the policy was tuned on cases, so its k counts the posts in the window.
        posts_read = rounds.signals.get(POSTS_READ, rounds.k).astype(int)
        answer, of_policy = self.rule.answer(replace(rounds, k=posts_read), of_policy)

        timelines, closed = rounds.timelines, None
        alert = timelines.ever(answer, start=gather(earlier, "policy.alert"))
        if chunks:
            alert, closed = first_decisions(timelines, alert, chunks.closing(rounds))
        run = Run(subjects, timelines, rounds.k, rounds.score, alert, answer)
        run = replace(run, days_before=rounds.signals.get(_DAYS))
        if chunks:
            run = replace(run, chunk=rounds.number, closed=closed)
        if self.target.has_classes:
            probabilities = rounds.signals[_CLASSES]
            prediction = self.target.choose(probabilities, answer)
            run = replace(
                run, classes=self.target.classes, prediction=prediction, probabilities=probabilities
            )
        return run, of_policy


def train(
    model: Model,
    policy: Policy,
    chunks: Chunks | None,
    batch: Batch,
    labels: Labels,
    seed: int,
    task: Task,
) -> tuple[Arrays, Policy]:
    """Return what the model learned, and the policy with every value settled."""
    learned, scores = fit_target(model, batch, labels, seed, out_of_fold=not policy.is_settled)
    if scores is None or policy.is_settled:
        return learned, policy
    rounds = _rounds_of(as_signals(model, scores), batch.timelines, batch.timelines.k, chunks)
    rounds = _until_closed(rounds, chunks)
    return learned, policy.fit(rounds, labels.at_risk, seed, task, batch.groups)


def _rounds_of(signals: Arrays, timelines: Timelines, k: Ints, chunks: Chunks | None) -> Rounds:
    """Return the rounds in which a policy answers: every post, or the end of every chunk."""
    if chunks is None:
        return Rounds(timelines, k, timelines.k, signals)
    rows, number = chunks.ends(timelines)
    ends = Timelines(np.bincount(timelines.owner[rows]))
    return Rounds(ends, k[rows], number, {name: signal[rows] for name, signal in signals.items()})


def _until_closed(rounds: Rounds, chunks: Chunks | None) -> Rounds:
    """Give a closed subject the lowest score from then on, as they can no longer be alerted."""
    if chunks is None:
        return rounds
    timelines = rounds.timelines
    closed_at = timelines.first_flagged(timelines.ever(chunks.closing(rounds)))
    is_open = np.arange(len(rounds.k)) <= closed_at[timelines.owner]
    score = np.where(is_open, rounds.score, rounds.score.min())
    return replace(rounds, signals=rounds.signals | {"score": score})
