"""The student: three layers that imitate the base's twelve, and learn the tutor's task as well."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from torch import Tensor

from training.distilling import States
from training.fitting import fit
from training.labelled import error
from training.network import Bert, Reader, ids_of, shuffled_batches

#: The layers of the base that the student starts from.
_LAYERS = (0, 5, 11)
#: The weight of the sentence model's loss, beside the distance to the base.
_TASK_WEIGHT = 0.08


@dataclass(frozen=True)
class Lesson:
    """Texts, what the head should say of each, and perhaps the base's states for them."""

    tokens: Sequence[list[int]]
    targets: Tensor
    states: States | None
    #: How many of its batches each step of training takes.
    batches: int

    def loss(self, student: Reader, rows: list[int]) -> Tensor:
        states, targets = student.encoder(ids_of(self.tokens, rows)), self.targets[rows]
        loss = _TASK_WEIGHT * error(student.head(states.float().mean(dim=1)), targets)
        if self.states is None:
            return loss
        # The head also learns to read the base, which encodes the other languages.
        of_base = error(student.head(self.states.embeddings(rows)), targets)
        return loss + _TASK_WEIGHT * of_base + self.states.distance(states, rows)


def imitate(states: States, steps: int, work: Path) -> Bert:
    """Train the three layers to give the base's states."""
    return fit(
        Bert(_LAYERS),
        lambda student, rows: states.distance(student(states.ids(rows)), rows),
        _steps(states.tokens, steps, 6),
        (3.5e-3, 2.5e-3),
        work / "imitator.safetensors",
    )


def train_student(student: Reader, lessons: Sequence[Lesson], steps: int, work: Path) -> Reader:
    """Train the layers and the head together, on all the lessons at each step."""
    by_lesson = [_steps(lesson.tokens, steps, lesson.batches) for lesson in lessons]
    mixed = [
        [(lesson, rows) for lesson, own in zip(lessons, step, strict=True) for rows in own]
        for step in zip(*by_lesson, strict=True)
    ]
    checkpoint = work / "student.safetensors"
    return fit(
        student, lambda net, batch: batch[0].loss(net, batch[1]), mixed, (2e-3, 0), checkpoint
    )


def _steps(tokens: Sequence[list[int]], steps: int, size: int) -> list[list[list[int]]]:
    """Return `size` batches for each step, from as many passes over the texts as it takes."""
    endless: Iterator[list[int]] = (
        rows for seed in count() for rows in shuffled_batches(tokens, range(len(tokens)), seed)
    )
    return [list(islice(endless, size)) for _ in range(steps)]
