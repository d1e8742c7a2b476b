"""Our detectors as runs. They read each round together, so that it is encoded once."""

import json
from collections.abc import Sequence

import numpy as np
import safetensors.numpy

from earlyrisk._utils.arrays import Arrays
from earlyrisk._utils.errors import InputError
from earlyrisk.campaign.answers import NO_CONTEXT, Answer, Answers, alerting, loose_key
from earlyrisk.campaign.protocols import Round, server_of
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.table import Table
from earlyrisk.data.columns.times import read_times
from earlyrisk.data.columns.zones import with_offsets
from earlyrisk.data.run import Run
from earlyrisk.detector.detector import Detector
from earlyrisk.features.batch import Batch
from earlyrisk.metrics.tasks.task import Server, Task
from earlyrisk.readers.releases.rounds import posts_of


class Detectors:
    """Detectors by content hash, each with its subjects' states."""

    def __init__(self, detectors: dict[str, Detector], timezone: str | None) -> None:
        self._detectors, self._timezone = detectors, timezone
        self._states: dict[str, dict[str, Arrays]] = {key: {} for key in detectors}
        encoders = {key: one.fitted.encoder for key, one in detectors.items()}
        first = next((record.fingerprint for record in encoders.values() if record), None)
        self._by_encoder: dict[str | None, list[str]] = {}
        for key, record in encoders.items():  # those that need none share the first one's batch
            self._by_encoder.setdefault(record.fingerprint if record else first, []).append(key)

    def check(self, server: Server) -> None:
        """Read a made-up post: what lacks a column, an extra or its encoder fails now."""
        text_key = "content" if server.protocol == "erisk" else "message"
        sample = Round(1, [{"nick": "a", text_key: "A test.", "date": "2024-01-01 12:00:00"}])
        for detector in self._detectors.values():
            detector.check_cohort(self._cohort(sample))
        self.read(sample)
        self._states = {key: {} for key in self._detectors}

    def read(self, round: Round) -> dict[str, Run]:
        runs, cohort = {}, self._cohort(round)
        for keys in self._by_encoder.values():
            group = [self._detectors[key] for key in keys]
            models = [detector.fitted.model for detector in group]
            batch = Batch.of(
                cohort,
                {feature for one in models for feature in one.sentence_features()} - {"anchors"},
                next((one for one in group if one.fitted.encoder), group[0]).encoder,
                [extractor for one in models for extractor in one.extractors()],
            )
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
        for place, array in safetensors.numpy.load(state).items():
            key, subject, name = json.loads(place)
            self._states[key].setdefault(subject, {})[name] = array

    def _cohort(self, round: Round) -> Cohort:
        posts = posts_of(round.items)
        if self._timezone and (times := read_times(table := Table.of(posts, "the round"), None)):
            posts = posts.with_columns(with_offsets(table, times, self._timezone))
        return Cohort(posts.sort("subject", maintain_order=True))


def check_fit(task: Task, detectors: Sequence[Detector], name: str) -> None:
    """Refuse detectors that cannot give the task's answers."""
    server, target = server_of(task), detectors[0].target

    def refuse(need: str) -> InputError:
        return InputError(f"{name} cannot answer {task.name}, which needs {need}.")

    if len(detectors) != 1 + ("+" in server.answer):
        pair = f"a second detector for {', '.join(server.extras)}. Give both, as FIRST+SECOND"
        raise refuse(pair if "+" in server.answer else "one detector a run. Leave out the rest")
    if any(one.chunks or "images" in one.sources for one in detectors):
        raise refuse("a detector that reads text post by post. Train without chunks or images")
    if server.answer == "share" and not detectors[0].fitted.model.gives_probability:
        raise refuse("a probability. Train another model")
    own, positive = set(map(loose_key, target.classes)), set(map(loose_key, target.positive))
    if server.answer in ("class", "shares", "class+contexts"):
        wanted = set(map(loose_key, server.classes))
        are_known = own == wanted if server.answer == "shares" else own <= wanted
        agree = positive == own & set(map(loose_key, alerting(task)))
        if not (are_known and agree and target.exclusive):
            classes = ", ".join(server.classes)
            raise refuse(f"the classes {classes}. Its target is {target}. Train with --task")
    for second in (one.target for one in detectors[1:]):
        if not set(map(loose_key, second.classes)) <= set(map(loose_key, server.extras)):
            extras = ", ".join(server.extras)
            raise refuse(f"a second detector for {extras}. That one's target is {second}")


def answers_of(task: Task, runs: Sequence[Run]) -> Answers:
    """Return the answers for one round, as read by detectors that fit the task."""
    server, run, last = server_of(task), runs[0], runs[0].timelines.last
    alerts, scores = run.alert[last].tolist(), run.score[last].tolist()
    values, extras = list(map(int, alerts)), [None] * len(last)
    if server.answer == "share":
        values = scores
    elif server.answer == "shares" and run.probabilities is not None:
        order = [_spelt(run, server.classes).index(name) for name in server.classes]
        values = run.probabilities[last][:, order].clip(0, 1).tolist()
    elif server.answer.startswith("class") and run.prediction is not None:
        chosen = run.prediction[run.timelines.first_flagged(run.alert)].argmax(axis=1)
        values = np.take(_spelt(run, server.classes), chosen).tolist()
    seconds = _extras(server, *runs) if len(runs) > 1 else extras
    return dict(zip(run.subjects, map(Answer, alerts, scores, values, seconds), strict=True))


def _extras(server: Server, first: Run, second: Run) -> list[str]:
    names, last = _spelt(second, server.extras), second.timelines.last
    if server.answer == "decision+type":
        return [names[best] for best in np.asarray(second.probabilities)[last].argmax(axis=1)]
    contexts = np.asarray(first.with_contexts(second).contexts) & first.alert[:, None]
    return ["#".join(np.compress(flags, names)) or NO_CONTEXT for flags in contexts[last]]


def _spelt(run: Run, names: Sequence[str]) -> list[str]:
    """Return the run's classes as the server spells them."""
    spelling = {loose_key(name): name for name in names}
    return [spelling[loose_key(name)] for name in run.classes]
