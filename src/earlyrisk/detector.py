"""A model with its policy: what is trained, saved and replayed."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from earlyrisk import storage
from earlyrisk.arrays import Arrays, Bools, Floats
from earlyrisk.cohort import Cohort
from earlyrisk.errors import InputError
from earlyrisk.features.batch import Batch
from earlyrisk.features.encoder import Encoder
from earlyrisk.files import PathLike
from earlyrisk.models import Model, find_model
from earlyrisk.models.base import held_out
from earlyrisk.policies import Threshold
from earlyrisk.progress import progress
from earlyrisk.run import Run
from earlyrisk.scoring.folds import inner_folds
from earlyrisk.states import gather
from earlyrisk.storage import EncoderRecord, Fitted, Training

FEWEST_PER_CLASS = 3

# `predict` holds the features of so much text at a time. A post counts as a few bytes at least.
_BLOCK_BYTES, _POST_BYTES = 3_000_000, 50


class Detector:
    """`model` is a name or a `Model`; `encoder` is an `Encoder`, a hub name or a folder."""

    def __init__(
        self,
        model: str | Model = "evidence",
        policy: Threshold | None = None,
        *,
        encoder: Encoder | PathLike | None = None,
        seed: int = 0,
    ) -> None:
        self.model = find_model(model)
        self.policy = policy or Threshold()
        self.encoder = encoder if isinstance(encoder, Encoder) else Encoder(encoder)
        self.seed = int(seed)
        self._fitted: Fitted | None = None

    @property
    def rule(self) -> Threshold:
        """The policy with the values that the fit settled on."""
        return self._trained.rule

    def fit(self, cohort: Cohort) -> Self:
        """Learn from the labelled subjects, and tune the policy on their out-of-fold scores."""
        cohort, labels = cohort.labelled()
        self.check(labels)
        return self.fit_batch(Batch.of(cohort, self.model.reads, self.encoder), labels)

    def predict(self, cohort: Cohort) -> Run:
        """Replay every timeline from its first post. The cohort's labels are not read."""
        runs: list[Run] = []
        states: dict[str, Arrays] = {}
        with progress("Replaying", len(cohort.posts)) as report:
            for block in _blocks(cohort):
                # Only the subject that two blocks share needs a state, and it is in the last one.
                run, states = self.advance(block, states)
                runs.append(run)
                report(len(block.posts))
        score = np.hstack([run.score for run in runs])
        alert = np.hstack([run.alert for run in runs])
        return Run(cohort.subjects, cohort.timelines, cohort.timelines.k, score, alert)

    def advance(
        self, new_posts: Cohort, states: Mapping[str, Arrays]
    ) -> tuple[Run, dict[str, Arrays]]:
        """Read new posts. Return their run, and the new states of the subjects that wrote them.

        `states` holds what earlier calls returned; a subject without one starts afresh.
        """
        self._check_encoder()
        batch = Batch.of(new_posts, self.model.reads - {"anchors"}, self.encoder)
        return self.advance_batch(batch, new_posts.subjects, states)

    def save(self, folder: PathLike) -> None:
        """Write the folder whole or not at all. It replaces only an earlier detector."""
        storage.save(self._trained, Path(folder))

    @classmethod
    def load(
        cls,
        folder: PathLike,
        *,
        encoder: PathLike | None = None,
        cache: PathLike | None = None,
        model: type[Model] | None = None,
    ) -> Self:
        """`encoder` says where the detector's encoder is now; `model` is a class of your own."""
        fitted = storage.load(Path(folder), model)
        record = fitted.encoder
        found = Encoder(encoder or (record.name if record else None), cache=cache)
        if record and record.revision and not encoder and found.fingerprint != record.fingerprint:
            # The model has changed on the hub since.
            found = Encoder(record.name, revision=record.revision, cache=cache)
        detector = cls(fitted.model, fitted.policy, encoder=found, seed=fitted.training.seed)
        detector._fitted = fitted
        detector._check_encoder()
        return detector

    def check(self, labels: Bools) -> None:
        """Refuse training labels that are too few, before any text is encoded."""
        at_risk, controls = int(labels.sum()), int((~labels).sum())
        if min(at_risk, controls) < FEWEST_PER_CLASS:
            raise InputError(
                f"Training needs at least {FEWEST_PER_CLASS} subjects of each class, and has "
                f"{at_risk} at risk and {controls} controls. Add subjects."
            )
        self.policy.check(controls)

    def fit_batch(self, batch: Batch, labels: Bools) -> Self:
        """`fit`, on features that are already there."""
        learned, scores = self.model.fit(batch, labels, self.seed)
        if scores is None:
            scores = self._out_of_fold_scores(batch, labels)
        encoder = self.encoder
        self._fitted = Fitted(
            model=self.model,
            learned=learned,
            policy=self.policy,
            rule=self.policy.fit(scores, batch.timelines, labels, self.seed),
            encoder=EncoderRecord(encoder.name, encoder.fingerprint, encoder.revision)
            if self.model.uses_encoder
            else None,
            training=Training(len(labels), int(labels.sum()), len(batch.posts), self.seed),
        )
        return self

    def advance_batch(
        self, batch: Batch, subjects: Sequence[str], states: Mapping[str, Arrays]
    ) -> tuple[Run, dict[str, Arrays]]:
        """`advance`, on features that are already there."""
        fitted, timelines = self._trained, batch.timelines
        earlier = [states.get(subject, {}) for subject in subjects]
        k = timelines.k + gather(earlier, "k")[timelines.owner]
        score, of_model = fitted.model.advance(fitted.learned, batch, _part(earlier, "model."))
        alert, of_policy = fitted.rule.advance(score, k, timelines, _part(earlier, "policy."))
        new_states = {
            subject: {"k": np.array(read)}
            | {f"model.{name}": array for name, array in model.items()}
            | {f"policy.{name}": array for name, array in policy.items()}
            for subject, read, model, policy in zip(
                subjects, k[timelines.last], of_model, of_policy, strict=True
            )
        }
        return Run(subjects, timelines, k, score, alert), new_states

    @property
    def _trained(self) -> Fitted:
        if self._fitted is None:
            raise InputError("This detector is not trained. Call fit, or Detector.load, first.")
        return self._fitted

    def _check_encoder(self) -> None:
        trained_with = self._trained.encoder
        if trained_with and trained_with.fingerprint != self.encoder.fingerprint:
            raise InputError(
                f"This detector was trained with the encoder {trained_with.name} (content hash "
                f"{trained_with.fingerprint[:12]}), but {self.encoder.name} has the hash "
                f"{self.encoder.fingerprint[:12]}. Give --encoder a copy of the original, or "
                "train again."
            )

    def _out_of_fold_scores(self, batch: Batch, labels: Bools) -> Floats:
        folds = [
            (self.model.fit(batch.take(np.flatnonzero(seen)), labels[seen], self.seed)[0], ~seen)
            for seen in inner_folds(labels, self.seed)
        ]
        scores = np.empty(len(batch.posts))
        for learned, unseen, posts in held_out(folds, batch):
            states: list[Arrays] = [{} for _ in range(len(unseen.timelines))]
            scores[posts] = self.model.advance(learned, unseen, states)[0]
        return scores


def _part(states: Sequence[Arrays], prefix: str) -> list[Arrays]:
    return [
        {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}
        for state in states
    ]


def _blocks(cohort: Cohort) -> Iterator[Cohort]:
    sizes = cohort.posts["text"].str.len_bytes().to_numpy().astype(np.int64) + _POST_BYTES
    starts = np.flatnonzero(np.diff(sizes.cumsum() // _BLOCK_BYTES, prepend=-1))
    for start, end in pairwise([*starts.tolist(), len(sizes)]):
        yield Cohort(cohort.posts[start:end], {})
