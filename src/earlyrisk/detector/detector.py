"""A model with its policy: what is trained, saved and replayed."""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.run import Run
from earlyrisk.data.targets import Labels, Target
from earlyrisk.detector import explaining, storage
from earlyrisk.detector.checks import check_cohort, check_encoder, check_labels, learned_languages
from earlyrisk.detector.fingerprints import TrainingFingerprints
from earlyrisk.detector.fitted import EncoderRecord, Fitted, Training
from earlyrisk.detector.replay import replay, write_runs
from earlyrisk.detector.training import train
from earlyrisk.detector.window import cut_cases
from earlyrisk.features.batch import Batch
from earlyrisk.features.cluster.jobs import compute_batch
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.metrics.tasks.catalogue import find_task
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.models.base import Model
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.chunks import Chunks
from earlyrisk.models.policies.registry import policy_for
from earlyrisk.models.registry import ModelLike, find_model, identifying_settings, model_class
from earlyrisk.models.settings import with_sources
from earlyrisk.readers.streaming.scan import Scan
from earlyrisk.report.explanation import Explanation

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)


# SECTION: A model with its policy: what is trained, saved and replayed.


class Detector:
    """`model` is a `Model`, a name or FILE.py:CLASS. `policy` is by default the model's own.

    `use` names the sources to read, of text, images and behaviour.
    `encoder` is an `Encoder`, a hub name or a folder. With `chunks`, the policy is tuned for
    timelines released in that many chunks, and `predict` releases them so. `task` is a campaign's:
    it sets the chunks and what a threshold is tuned for, where those are not given.
    """

    def __init__(
        self,
        model: ModelLike = "evidence",
        policy: str | Policy | None = None,
        *,
        use: str | Sequence[str] | None = None,
        task: Task | PathLike | None = None,
        chunks: int | Chunks | None = None,
        encoder: Encoder | PathLike | None = None,
        seed: int = 0,
    ) -> None:
        self.model = with_sources(find_model(model), use)
        self.policy = policy_for(self.model, policy)
        self.chunks = Chunks.of(chunks)
        self.task = None if task is None else find_task(task)
        if self.task:
            self.chunks = self.chunks or Chunks.of(self.task.chunks)
            self.policy = self.policy.for_task(self.task)
        self.encoder = encoder if isinstance(encoder, Encoder) else Encoder(encoder)
        self.seed = int(seed)
        self._fitted: Fitted | None = None

    @property
    def rule(self) -> Policy:
        """The policy with the values that the fit settled on."""
        return self.fitted.rule

    @property
    def target(self) -> Target:
        """What it was trained to tell."""
        return self.fitted.target

    @property
    def sources(self) -> tuple[str, ...]:
        """Which of text, images and behaviour it relies on."""
        return self.fitted.needs.sources

    @property
    def window(self) -> timedelta | None:
        """That of its training cases. No score rests on posts from further back."""
        return self.fitted.window

    def fit(self, cohort: Cohort, *, client: "Client | None" = None) -> Self:
        """Learn from the labelled subjects, and tune the policy on their out-of-fold scores.

        With a `client`, the workers of its Dask cluster compute the features.
        """
        cohort, labels = cohort.labelled()
        check_labels(self.model, self.policy, labels)
        model = self.model.prepare(cohort)
        needs = model.needs()
        self.fit_batch(model, compute_batch(cohort, needs.features, self.encoder, client), labels)
        known = TrainingFingerprints.of(cohort.posts)
        languages = learned_languages(cohort.posts) if model.is_bound_to_language() else ()
        people, read_report = cohort.people.n_unique(), cohort.read_report
        self._fitted = replace(
            self.fitted,
            training=replace(
                self.fitted.training, people=people, definition=read_report.definition
            ),
            fingerprints=known,
            languages=languages,
            window=read_report.window,
        )
        if idle := [source for source in needs.sources if source not in self.sources]:
            log.info("Not clearly better than chance, and so not read: %s.", ", ".join(idle))
        if "remark" in self.fitted.learned:
            log.info("%s", self.fitted.learned["remark"])
        return self

    def predict(
        self,
        cohort: Cohort | Scan,
        *,
        chunks: int | Chunks | None = None,
        client: "Client | None" = None,
    ) -> Run:
        """Replay every timeline from its first post. The cohort's labels are not read.

        With a `client`, the workers of its Dask cluster score the posts.
        """
        first, *others = self._runs(cohort, chunks, client)
        run = Run.joined([first, *others]) if others else first
        is_marked = run.trained_on is not None and run.trained_on.any()
        return run if is_marked else replace(run, trained_on=None)

    def predict_to(
        self,
        path: PathLike,
        cohort: Cohort | Scan,
        *,
        answers: bool = False,
        chunks: int | Chunks | None = None,
        client: "Client | None" = None,
    ) -> int:
        """Write the run of `predict` as CSV, without holding it all. Return how many alerted."""
        return write_runs(Path(path), self._runs(cohort, chunks, client), answers=answers)

    def trained_on(self, cohort: Cohort) -> Bools:
        """Flag the subjects that it was trained on, told by their posts under whatever id."""
        return self.fitted.trained_on(cohort)

    def advance(
        self, new_posts: Cohort, states: Mapping[str, Arrays]
    ) -> tuple[Run, dict[str, Arrays]]:
        """Read new posts. Return their run, and the new states of the subjects that wrote them.

        `states` holds what earlier calls returned; a subject without one starts afresh. A post or
        two cannot tell a training subject, so this run has no `trained_on`: ask that method.
        """
        if self.chunks:
            raise InputError(
                "This detector's policy is for timelines in chunks, which only predict releases. "
                "To read posts as they arrive, train one without chunks."
            )
        return self.fitted.advance(self._batch(new_posts), new_posts.subjects, states)

    def explain(
        self,
        cohort: Cohort,
        subject: str,
        *,
        k: explaining.Moment = "last",
        symptoms: bool = True,
        chunks: int | Chunks | None = None,
    ) -> Explanation:
        """Say where a subject's score comes from: after their last post, their alert, or post k.

        The alert is that of `predict` on this cohort. `symptoms` adds the symptom profile.
        """
        cohort = cut_cases(cohort, self.window)
        own, chunks = explaining.alone(cohort, str(subject)), self._release(chunks)
        self.check_cohort(cohort)
        run = self.predict(cohort, chunks=chunks) if self.rule.ranks_within_cohort else None
        encoder = self.encoder if symptoms else None
        fitted = self.fitted.for_cohort(cohort)
        found = explaining.explanation(fitted, own, self._batch(own), k, chunks, run, encoder)
        return replace(found, trained_on=bool(self.trained_on(own)[0]))

    def save(self, folder: PathLike) -> None:
        """Write the folder whole or not at all. It replaces only an earlier detector."""
        storage.save(self.fitted, Path(folder))

    @classmethod
    def load(
        cls,
        folder: PathLike,
        *,
        encoder: PathLike | None = None,
        cache: PathLike | None = None,
        model: ModelLike | Sequence[ModelLike] | None = None,
    ) -> Self:
        """`encoder` says where its encoder is now, and `model` names any code of your own.

        That is a class or FILE.py:CLASS, or several, of which the detector's is told by its name.
        """
        named = model.split(",") if isinstance(model, str) else model or ()
        own = [model_class(one) for one in (named if isinstance(named, Sequence) else [named])]
        fitted = storage.load(Path(folder), own, model if isinstance(model, type) else None)
        found = Encoder(encoder, cache=cache)
        if record := fitted.encoder:
            found = Encoder.recorded(
                record.name, record.fingerprint, record.revision, given=encoder, cache=cache
            )
        seed = fitted.training.seed
        detector = cls(fitted.model, fitted.policy, chunks=fitted.chunks, encoder=found, seed=seed)
        detector.task, detector._fitted = fitted.task, fitted
        check_encoder(fitted, found)
        return detector

    def check_cohort(self, cohort: Cohort) -> None:
        """Refuse a cohort that the trained model cannot serve, before it is replayed."""
        check_cohort(self.fitted, cohort)

    def fit_batch(self, model: Model, batch: Batch, labels: Labels) -> Self:
        """`fit`, given the model as suited to the cohort, and its features."""
        task = find_task(self.task)
        learned, rule = train(model, self.policy, self.chunks, batch, labels, self.seed, task)
        model, encoder = model.finalise(learned), self.encoder
        self._fitted = Fitted(
            model=model,
            learned=learned,
            target=labels.target,
            policy=self.policy,
            rule=rule,
            chunks=self.chunks,
            encoder=EncoderRecord(encoder.name, encoder.fingerprint, encoder.revision)
            if model.needs(learned).uses_encoder
            else None,
            training=Training(len(labels), int(labels.at_risk.sum()), len(batch.posts), self.seed),
            task=self.task,
        )
        return self

    def predict_batch(self, batch: Batch, subjects: Sequence[str]) -> Run:
        """`predict`, on features that are already there."""
        signals, _ = self.fitted.read(batch, [{} for _ in subjects])
        return self.fitted.decide(signals, batch.timelines, subjects, {}, self.chunks)[0]

    @property
    def fitted(self) -> Fitted:
        """All that the fit left behind."""
        if self._fitted is None:
            raise InputError("This detector is not trained. Call fit, or Detector.load, first.")
        return self._fitted

    def _release(self, asked: int | Chunks | None) -> Chunks | None:
        chunks = Chunks.of(asked) or self.chunks
        if chunks and self.chunks and chunks.close_below is None:
            return Chunks(chunks.count, self.chunks.close_below)
        return chunks

    def _runs(
        self, cohort: Cohort | Scan, chunks: int | Chunks | None, client: "Client | None"
    ) -> Iterator[Run]:
        scan = cohort if isinstance(cohort, Scan) else Scan.of(cut_cases(cohort, self.window))
        fitted = self.fitted.for_cohort(scan.sample)
        return replay(fitted, self.encoder, scan, self._release(chunks), client)

    def _batch(self, new_posts: Cohort) -> Batch:
        check_encoder(self.fitted, self.encoder)
        return self.fitted.batch(new_posts, self.encoder)


# SECTION: How a journal or a database knows the detector whose states it holds.


def content_hash(detector: Detector) -> str:
    """Hash all that its answers hang on. A setting that a later version adds leaves it as it is."""
    fitted = detector.fitted
    settings = identifying_settings(fitted.model)
    rule = {key: value for key, value in asdict(fitted.rule).items() if value is not None}
    encoder = fitted.encoder.fingerprint if fitted.encoder else None
    facts = [fitted.model.name, settings, rule, fitted.target.classes, fitted.target.positive]
    window = [fitted.window.total_seconds()] if fitted.window else []
    digest = hashlib.sha256(json.dumps([*facts, encoder, *window], sort_keys=True).encode())
    for name, array in sorted(fitted.learned.items()):
        digest.update(name.encode() + np.asarray(array).tobytes())
    return digest.hexdigest()
