"""A model with its policy: what is trained, saved and replayed."""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Arrays, Bools
from earlyrisk._utils.errors import InputError, examples
from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.run import Run
from earlyrisk.data.targets import Labels, Target
from earlyrisk.detector import explaining, storage
from earlyrisk.detector.checks import check_cohort, check_encoder, check_labels, learned_languages
from earlyrisk.detector.fingerprints import TrainingFingerprints
from earlyrisk.detector.fitted import EncoderRecord, Fitted, Training, train
from earlyrisk.detector.replay import replay, write_runs
from earlyrisk.detector.window import cut_cases
from earlyrisk.features.batch import Batch
from earlyrisk.features.cluster.jobs import compute_batch
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.symptoms.urgent import urgent_posts
from earlyrisk.metrics.tasks.catalogue import find_task
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.models.base import Model
from earlyrisk.models.built_in import BUILT_IN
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


class Detector:
    """A model with its policy: what is trained, saved and replayed.

    Parameters
    ----------
    model : str, Model or subclass of Model, default "evidence"
        A built-in model's name, a model, or "FILE.py:CLASS" for one of your own.
    policy : str or policy, optional
        "threshold", "four-step" or "cohort-rank", or a `Threshold`, `Steps` or `CohortRank`. By
        default, the model's own.
    use : str or sequence of str, optional
        The sources to read, of "text", "images" and "behaviour".
    task : str or path, optional
        A campaign's task, or a task file. It sets the chunks and what a threshold is tuned for,
        where those are not given.
    chunks : int or Chunks, optional
        Tune the policy for timelines that are released in chunks. `predict` then releases them so.
    encoder : Encoder, str or path, optional
        The text encoder, or its name on the hub, or its folder.
    seed : int, default 0
        The seed of all that is random in training.

    Examples
    --------
    >>> import earlyrisk as er
    >>> detector = er.Detector("tfidf").fit(er.read("study/"))
    >>> run = detector.predict(er.read("new-study/"))
    >>> run.to_frame().columns
    ['subject', 'k', 'score', 'alert']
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
        """The policy with every value settled by training."""
        return self.fitted.rule

    @property
    def target(self) -> Target:
        """What it was trained to tell: yes or no, or classes, levels or labels."""
        return self.fitted.target

    @property
    def sources(self) -> tuple[str, ...]:
        """Which of text, images and behaviour it relies on."""
        return self.fitted.needs.sources

    @property
    def window(self) -> timedelta | None:
        """How far back its training cases reached, if they had a limit. No score rests on more."""
        return self.fitted.window

    @property
    def fitted(self) -> Fitted:
        """Everything that training produced."""
        if self._fitted is None:
            raise InputError(
                "This detector is not trained. Call fit, or use Detector.load or "
                "Detector.pretrained."
            )
        return self._fitted

    def fit(self, cohort: Cohort, *, client: "Client | None" = None) -> Self:
        """Learn from the labelled subjects, and tune the policy on their out-of-fold scores.

        Parameters
        ----------
        cohort : Cohort
            The training subjects. It needs at least three at risk and three controls.
        client : distributed.Client, optional
            A Dask client, whose workers then compute the features.

        Returns
        -------
        Detector
            This detector. `rule` is now the tuned policy, and `sources` is what it reads.

        Examples
        --------
        >>> import earlyrisk as er
        >>> er.Detector("tfidf").fit(er.read("study/")).sources
        ('text',)
        """
        cohort, labels = cohort.labelled()
        check_labels(self.model, self.policy, labels)
        model = self.model.prepare(cohort)
        needs = model.needs()
        self.fit_batch(model, compute_batch(cohort, needs.features, self.encoder, client), labels)
        languages = learned_languages(cohort.posts) if model.is_bound_to_language() else ()
        people, read_report = cohort.people.n_unique(), cohort.read_report
        self._fitted = replace(
            self.fitted,
            training=replace(
                self.fitted.training, people=people, definition=read_report.definition
            ),
            fingerprints=TrainingFingerprints.of(cohort.posts),
            languages=languages,
            window=read_report.window,
        )
        if unused := [source for source in needs.sources if source not in self.sources]:
            log.info("Not clearly better than chance, and so not read: %s.", ", ".join(unused))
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

        Parameters
        ----------
        cohort : Cohort or the result of `scan`
            The posts.
        chunks : int or Chunks, optional
            Release the posts in chunks. By default, as in training.
        client : distributed.Client, optional
            A Dask client, whose workers then score the posts.

        Returns
        -------
        Run
            The score and the alert for each subject and round.

        Examples
        --------
        >>> import earlyrisk as er
        >>> detector = er.Detector("tfidf").fit(er.read("study/"))
        >>> detector.predict(er.read("new-study/")).k[:3].tolist()
        [1, 2, 3]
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
        """Write the run of `predict` to a CSV file, without holding it all in memory.

        If any posts are urgent, a warning counts them.

        Parameters
        ----------
        path : str or path
            The file to write.
        cohort, chunks, client
            As for `predict`.
        answers : bool, default False
            Whether to add each round's own answer, which unlike the alert may change back to no.

        Returns
        -------
        int
            How many subjects were alerted.

        Examples
        --------
        >>> import earlyrisk as er
        >>> detector = er.Detector("tfidf").fit(er.read("study/"))
        >>> alerted = detector.predict_to("run.csv", er.scan("new-posts.csv"))
        >>> len(er.read_run("run.csv").subjects)
        12
        """
        return write_runs(Path(path), self._runs(cohort, chunks, client), answers=answers)

    def trained_on(self, cohort: Cohort) -> Bools:
        """Flag the subjects that it was trained on. It knows them by their posts, under any id.

        Parameters
        ----------
        cohort : Cohort
            The subjects to look for.

        Returns
        -------
        array of bool
            A flag for each of `cohort.subjects`.

        Examples
        --------
        >>> import earlyrisk as er
        >>> study = er.read("study/")
        >>> bool(er.Detector("tfidf").fit(study).trained_on(study).all())
        True
        """
        return self.fitted.trained_on(cohort)

    def advance(
        self, new_posts: Cohort, states: Mapping[str, Arrays]
    ) -> tuple[Run, dict[str, Arrays]]:
        """Score posts as they arrive. The scores are those that `predict` would give.

        Parameters
        ----------
        new_posts : Cohort
            Only the posts that are new since the last call.
        states : mapping
            By subject, the states that earlier calls returned. A subject without one starts afresh.

        Returns
        -------
        run : Run
            The run of the new posts. It has no `trained_on`, as a post or two cannot identify a
            subject: ask the method of that name.
        states : dict
            The new states of the subjects who wrote them. Keep these for the next call.

        Examples
        --------
        >>> import polars as pl
        >>> import earlyrisk as er
        >>> detector, states = er.Detector("tfidf").fit(er.read("study/")), {}
        >>> for text in ["We baked bread.", "I feel empty."]:
        ...     posts = er.Cohort.from_frame(pl.DataFrame({"subject": ["p51"], "text": [text]}))
        ...     run, changed = detector.advance(posts, states)
        ...     states |= changed
        >>> run.k.tolist()
        [2]
        """
        if self.chunks:
            raise InputError(
                "This detector's policy is for timelines in chunks, which only predict releases. "
                "To read posts as they arrive, train one without chunks."
            )
        batch = self._batch(new_posts)
        run, changed = self.fitted.advance(batch, new_posts.subjects, states)
        urgent = urgent_posts(batch) if self.fitted.flags_urgent else None
        return replace(run, urgent=urgent), changed

    def explain(
        self,
        cohort: Cohort,
        subject: str,
        *,
        k: explaining.Moment = "last",
        symptoms: bool = True,
        chunks: int | Chunks | None = None,
    ) -> Explanation:
        """Say where a subject's score comes from.

        Parameters
        ----------
        cohort : Cohort
            Posts that include the subject's. The alert is that of `predict` on this cohort.
        subject : str
            The subject's id.
        k : int, "alert" or "last", default "last"
            The post after which the score is explained.
        symptoms : bool, default True
            Whether to add the symptom profile, which needs the encoder.
        chunks : int or Chunks, optional
            As for `predict`.

        Returns
        -------
        Explanation
            Each post's contribution, as a table (`to_frame`) or a page (`write_html`).

        Examples
        --------
        >>> import earlyrisk as er
        >>> detector = er.Detector("tfidf").fit(er.read("study/"))
        >>> detector.explain(er.read("new-study/"), "p51", symptoms=False).k
        10
        """
        cohort = cut_cases(cohort, self.window)
        own, chunks = explaining.subject_cohort(cohort, str(subject)), self._chunks_for(chunks)
        self.check_cohort(cohort)
        run = self.predict(cohort, chunks=chunks) if self.rule.ranks_within_cohort else None
        encoder = self.encoder if symptoms else None
        fitted = self.fitted.for_cohort(cohort)
        found = explaining.explanation(fitted, own, self._batch(own), k, chunks, run, encoder)
        return replace(found, trained_on=bool(self.trained_on(own)[0]))

    def save(self, folder: PathLike) -> None:
        """Write the detector to a folder, whole or not at all.

        Parameters
        ----------
        folder : str or path
            A new or empty folder, or one that holds an earlier detector, which is replaced.

        Examples
        --------
        >>> import os
        >>> import earlyrisk as er
        >>> er.Detector("tfidf").fit(er.read("study/")).save("saved/")
        >>> sorted(os.listdir("saved/"))
        ['README.md', 'detector.json', 'weights.safetensors']
        """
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
        """Read a saved detector. It runs no code but what `model` names.

        Parameters
        ----------
        folder : str or path
            What `save` wrote. If there is no detector there, it may be a name for `pretrained`.
        encoder : str or path, optional
            Where its encoder is now, if that has moved.
        cache : str or path, optional
            A folder that keeps embeddings between runs.
        model : class, "FILE.py:CLASS" or several of these, optional
            The code of a model of your own. Of several, the one with the saved name is used.

        Returns
        -------
        Detector
            The trained detector.

        Examples
        --------
        >>> import earlyrisk as er
        >>> er.Detector.load("detector/").model.name
        'evidence'
        """
        if str(folder) in BUILT_IN and not storage.holds_detector(Path(folder)):
            return cls.pretrained(str(folder), encoder=encoder, cache=cache)
        named = model.split(",") if isinstance(model, str) else model or ()
        own = [model_class(kind) for kind in (named if isinstance(named, Sequence) else [named])]
        fitted = storage.load(Path(folder), own, model if isinstance(model, type) else None)
        found = Encoder(encoder, cache=cache)
        if record := fitted.encoder:
            found = Encoder.recorded(*astuple(record), given=encoder, cache=cache)
        seed = fitted.training.seed
        detector = cls(fitted.model, fitted.policy, chunks=fitted.chunks, encoder=found, seed=seed)
        detector.task, detector._fitted = fitted.task, fitted
        check_encoder(fitted, found)
        return detector

    @classmethod
    def pretrained(
        cls, name: str, *, encoder: PathLike | None = None, cache: PathLike | None = None
    ) -> Self:
        """Return a built-in detector, which needs no training and no labels.

        Its scores rank people, and are no probability of a diagnosis. Its threshold is set to alert
        2% of ordinary timelines of 50 posts. It is a research aid: do not use it on people who have
        not consented, or to decide anything about a person without a qualified human.

        Parameters
        ----------
        name : {"depression", "anxiety", "eating", "suicide", "gambling"}
            The condition whose symptoms it looks for.
        encoder : str or path, optional
            A models folder that holds the default encoder, or else that encoder's base.
        cache : str or path, optional
            A folder that keeps embeddings between runs.

        Returns
        -------
        Detector
            A detector that is ready to predict, explain and be saved.

        Examples
        --------
        >>> import earlyrisk as er
        >>> run = er.Detector.pretrained("depression").predict(er.read("new-study/"))
        >>> len(run.subjects)
        12
        """
        if name not in BUILT_IN:
            raise InputError(
                f"There is no built-in detector {examples([name])}. Choose from: "
                f"{', '.join(BUILT_IN)}."
            )
        model = BUILT_IN[name]()
        detector = cls(model, encoder=Encoder(encoder, cache=cache))
        learned = model.measure()(pl.DataFrame(), detector.encoder).to_arrays()
        detector._settle(model, learned, detector.policy, Target(), Training(0, 0, 0, 0))
        log.info(
            "The built-in detector %s is trained on none of your subjects. Its scores rank people, "
            "and are no probability of a diagnosis. Use it only with their consent, and decide "
            "nothing without a qualified human.",
            name,
        )
        return detector

    def check_cohort(self, cohort: Cohort) -> None:
        """Refuse a cohort that the trained model cannot score, before any text is encoded."""
        check_cohort(self.fitted, cohort)

    def fit_batch(self, model: Model, batch: Batch, labels: Labels) -> Self:
        """`fit`, given the model as `Model.prepare` returned it, and its features."""
        task = find_task(self.task)
        learned, rule = train(model, self.policy, self.chunks, batch, labels, self.seed, task)
        training = Training(len(labels), int(labels.at_risk.sum()), len(batch.posts), self.seed)
        self._settle(model.finalise(learned), learned, rule, labels.target, training)
        return self

    def _settle(
        self, model: Model, learned: Arrays, rule: Policy, target: Target, training: Training
    ) -> None:
        """Become a trained detector."""
        encoder = self.encoder
        self._fitted = Fitted(
            model=model,
            learned=learned,
            target=target,
            policy=self.policy,
            rule=rule,
            chunks=self.chunks,
            encoder=EncoderRecord(
                encoder.name, encoder.fingerprint, encoder.revision, encoder.prompt
            )
            if model.needs(learned).uses_encoder
            else None,
            training=training,
            task=self.task,
        )

    def predict_batch(self, batch: Batch, subjects: Sequence[str]) -> Run:
        """`predict`, on features that are already computed."""
        signals, _ = self.fitted.read(batch, [{} for _ in subjects])
        return self.fitted.decide(signals, batch.timelines, subjects, {}, self.chunks)[0]

    def _chunks_for(self, asked: int | Chunks | None) -> Chunks | None:
        """Return the chunks asked for. What they leave open is as in training."""
        chunks = Chunks.of(asked) or self.chunks
        if chunks and self.chunks and chunks.close_below is None:
            return Chunks(chunks.count, self.chunks.close_below)
        return chunks

    def _runs(
        self, cohort: Cohort | Scan, chunks: int | Chunks | None, client: "Client | None"
    ) -> Iterator[Run]:
        scan = cohort if isinstance(cohort, Scan) else Scan.of(cut_cases(cohort, self.window))
        fitted = self.fitted.for_cohort(scan.sample)
        return replay(fitted, self.encoder, scan, self._chunks_for(chunks), client)

    def _batch(self, new_posts: Cohort) -> Batch:
        check_encoder(self.fitted, self.encoder)
        return self.fitted.batch(new_posts, self.encoder)


def content_hash(detector: Detector) -> str:
    """Hash all that a detector's answers depend on.

    A journal or a database stores this, so that it never goes on with another detector's states.
    It must stay the same from release to release.
    """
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
