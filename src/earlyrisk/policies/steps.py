"""Fixed rules, as papers state them: an alert once any one of a few conditions holds."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from earlyrisk.arrays import Arrays, Bools
from earlyrisk.errors import InputError
from earlyrisk.policies.base import Policy, Rounds


@dataclass(frozen=True)
class Step:
    """Holds when `signal` is over `above`, from post `least_k` to post `last_k`."""

    above: float
    least_k: int = 1
    last_k: int | None = None
    signal: str = "score"

    def __str__(self) -> str:
        span = f" from k = {self.least_k}" * (self.least_k > 1)
        span += f" up to k = {self.last_k}" if self.last_k else ""
        return f"{self.signal} > {self.above:g}{span}"


@dataclass(frozen=True)
class Steps(Policy):
    """Alert once any of the steps holds."""

    name = "steps"

    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        steps = tuple(Step(**one) if isinstance(one, dict) else one for one in self.steps)
        object.__setattr__(self, "steps", steps)

    def __str__(self) -> str:
        return "alert at " + ", or ".join(map(str, self.steps))

    def check(self, controls: int, signals: Collection[str]) -> None:
        for step in self.steps:
            if step.signal not in signals:
                raise InputError(
                    f"The policy reads the signal {step.signal!r}, and the model gives only "
                    f"{', '.join(signals)}. Choose another policy."
                )

    def answer(self, rounds: Rounds, states: Sequence[Arrays]) -> tuple[Bools, list[Arrays]]:
        answer = np.zeros(len(rounds.k), bool)
        for step in self.steps:
            in_span = (rounds.k >= step.least_k) & (rounds.k <= (step.last_k or math.inf))
            answer |= in_span & (rounds.signals[step.signal] > step.above)
        return answer, [{} for _ in states]


def four_steps(signal: str = "score") -> tuple[Step, ...]:
    """Ramiandrisoa and Mothe's rule: the more posts are read, the lower a probability will do."""
    return tuple(
        Step(above, least_k, signal=signal)
        for above, least_k in ((0.9, 1), (0.7, 10), (0.55, 20), (0.5, 201))
    )
