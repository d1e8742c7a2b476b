"""Detectors as a campaign's systems: they read rounds, and their runs become answers."""

import json
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
import safetensors.numpy

from earlyrisk._utils.arrays import Arrays
from earlyrisk._utils.errors import InputError
from earlyrisk.campaign.answers import NO_CONTEXT, alert_classes, spelling_key
from earlyrisk.campaign.protocols import Answer, Answers, Protocol, Round, server_of
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.posts import Posts
from earlyrisk.data.run import Run
from earlyrisk.data.states import prefixed, under
from earlyrisk.detector.detector import Detector
from earlyrisk.detector.fingerprints import TrainingFingerprints
from earlyrisk.features.batch import Batch
from earlyrisk.metrics.tasks.task import Server, Task
from earlyrisk.readers.releases.rounds import posts_of


class Detectors:
    """A team's detectors, by content hash, each with its subjects' states.

    They read each round together, so that those with the same encoder encode it once.
    """

    def __init__(self, detectors: dict[str, Detector], timezone: str | None) -> None:
        self._detectors, self._timezone = detectors, timezone
        self._states: dict[str, dict[str, Arrays]] = {key: {} for key in detectors}
        encoders = {key: detector.fitted.encoder for key, detector in detectors.items()}
        # Detectors that need no encoder join the group of the first that does.
        first = next((encoder.fingerprint for encoder in encoders.values() if encoder), None)
        # A group shares its features, so it must also split sentences alike.
        self._groups: dict[tuple[str | None, int], list[str]] = {}
        for key, encoder in encoders.items():
            shared = encoder.fingerprint if encoder else first, detectors[key].fitted.splitting
            self._groups.setdefault(shared, []).append(key)

    def check(self, protocol: Protocol) -> None:
        """Read a made-up post, so that a missing column, package or encoder fails at the start."""
        item = {"nick": "a", protocol.text_key: "A test.", "date": "2024-01-01 12:00:00"}
        sample = Round(1, [item])
        for detector in self._detectors.values():
            detector.check_cohort(self._cohort(sample))
        self.read(sample)
        self._states = {key: {} for key in self._detectors}

    def read(self, round: Round) -> dict[str, Run]:
        """Advance every detector by one round, and return each one's run for that round."""
        runs, cohort = {}, self._cohort(round)
        for (_, splitting), keys in self._groups.items():
            group = [self._detectors[key] for key in keys]
            features = [feature for detector in group for feature in detector.fitted.needs.features]
            with_encoder = next(
                (detector for detector in group if detector.fitted.encoder), group[0]
            )
            batch = Batch.of(cohort, features, with_encoder.encoder, splitting)
            for key, detector in zip(keys, group, strict=True):
                runs[key], new = detector.fitted.advance(batch, cohort.subjects, self._states[key])
                self._states[key] |= new
        return runs

    def dump_state(self) -> bytes:
        arrays = {
            json.dumps([key, subject, name]): np.asarray(array, order="C")
            for key, states in self._states.items()
            for subject, state in states.items()
            for name, array in state.items()
        }
        return safetensors.numpy.save(arrays)

    def load_state(self, state: bytes) -> None:
        for label, array in safetensors.numpy.load(state).items():
            key, subject, name = json.loads(label)
            self._states[key].setdefault(subject, {})[name] = array

    def _cohort(self, round: Round) -> Cohort:
        return Cohort.from_posts(Posts.of(posts_of(round.items), timezone=self._timezone))


def check_suits_task(task: Task, detectors: Sequence[Detector], name: str) -> None:
    """Refuse a run's detectors if they cannot give the answers that its task asks for."""
    server, target = server_of(task), detectors[0].target
    classes, extras = ", ".join(server.classes), ", ".join(server.extras)

    def error(need: str) -> InputError:
        return InputError(f"{name} cannot answer {task.name}, which needs {need}.")

    if "+" in server.answer and len(detectors) != 2:
        raise error(f"a second detector for {extras}. Give both, as FIRST+SECOND")
    if "+" not in server.answer and len(detectors) != 1:
        raise error("one detector a run. Leave out the rest")
    if any(detector.chunks or "images" in detector.sources for detector in detectors):
        raise error("a detector that reads text post by post. Train without chunks or images")
    if server.answer == "share" and not detectors[0].fitted.model.gives_probability:
        raise error("a probability. Train another model")
    if server.answer in ("class", "shares", "class+contexts"):
        trained, wanted = _keys(target.classes), _keys(server.classes)
        classes_match = trained == wanted if server.answer == "shares" else trained <= wanted
        alerts_match = _keys(target.positive) == trained & _keys(alert_classes(task))
        if not (classes_match and alerts_match and target.exclusive):
            raise error(f"the classes {classes}. Its target is {target}. Train with --task")
    for second in detectors[1:]:
        if not _keys(second.target.classes) <= _keys(server.extras):
            raise error(f"a second detector for {extras}. That one's target is {second.target}")


def answers_of(task: Task, runs: Sequence[Run]) -> Answers:
    """Turn what one or two detectors made of a round into the task's answers."""
    server, run, last = server_of(task), runs[0], runs[0].timelines.last
    alerts, scores = run.alert[last].tolist(), run.score[last].tolist()
    values = list(map(int, alerts))
    if server.answer == "share":
        values = scores
    elif server.answer == "shares" and run.probabilities is not None:
        order = [_class_names(run, server.classes).index(name) for name in server.classes]
        values = run.probabilities[last][:, order].clip(0, 1).tolist()
    elif server.answer.startswith("class") and run.prediction is not None:
        chosen = run.prediction[run.timelines.first_flagged(run.alert)].argmax(axis=1)
        values = np.take(_class_names(run, server.classes), chosen).tolist()
    extras = _extras(server, *runs) if len(runs) > 1 else [None] * len(last)
    return dict(zip(run.subjects, map(Answer, alerts, scores, values, extras), strict=True))


def training_subjects(cohort: Cohort, fingerprints: Sequence[TrainingFingerprints]) -> set[str]:
    """Return the cohort's subjects that any of a run's detectors was trained on."""
    return {
        subject
        for of_detector in fingerprints
        for subject in compress(cohort.subjects, of_detector.among(cohort))
    }


def pack_fingerprints(fingerprints: Sequence[TrainingFingerprints]) -> bytes:
    """Serialise the fingerprints of a run's detectors, to send them to a rehearsal."""
    arrays: Arrays = {}
    for index, of_detector in enumerate(fingerprints):
        arrays |= prefixed(of_detector.to_arrays(), f"{index}/")
    return safetensors.numpy.save(arrays)


def unpack_fingerprints(body: bytes) -> list[TrainingFingerprints]:
    """Undo `pack_fingerprints`."""
    arrays = safetensors.numpy.load(body)
    indices = {name.partition("/")[0] for name in arrays}
    return [TrainingFingerprints.from_arrays(under(arrays, f"{index}/")) for index in indices]


def _extras(server: Server, first: Run, second: Run) -> list[str]:
    """Return the second part of each subject's answer: their type, or their contexts."""
    names, last = _class_names(second, server.extras), second.timelines.last
    if server.answer == "decision+type":
        return [names[best] for best in np.asarray(second.probabilities)[last].argmax(axis=1)]
    contexts = np.asarray(first.with_contexts(second).contexts) & first.alert[:, None]
    return ["#".join(compress(names, flags)) or NO_CONTEXT for flags in contexts[last]]


def _class_names(run: Run, server_names: Sequence[str]) -> list[str]:
    """Return the run's classes as the server spells them."""
    spellings = {spelling_key(name): name for name in server_names}
    return [spellings[spelling_key(name)] for name in run.classes]


def _keys(names: Iterable[str]) -> set[str]:
    return set(map(spelling_key, names))
