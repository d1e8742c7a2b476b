"""What a rehearsal lets go wrong."""

import random
from collections import Counter
from collections.abc import Sequence

from earlyrisk.errors import InputError

KINDS = ("errors", "lost", "cut", "repeats", "slow")


class Faults:
    """A `share` of the requests meets one of the `kinds` of fault. `delay` is a slow one's."""

    def __init__(
        self, share: float = 0, kinds: Sequence[str] = KINDS, *, seed: int = 0, delay: float = 2
    ) -> None:
        if not 0 <= share < 1:
            raise InputError(f"The share of faults is {share}. Give one from 0 to under 1.")
        if not kinds or set(kinds) - set(KINDS):
            raise InputError(f"The kinds of fault are {', '.join(KINDS)}. Choose among them.")
        self.share, self.kinds, self.delay = share, tuple(kinds), delay
        self.chance = random.Random(seed)
        self.injected: Counter[str] = Counter()
        self._requests = 0

    def draw(self, method: str) -> str | None:
        kinds = [kind for kind in self.kinds if method == "GET" or kind != "repeats"]
        if not kinds:
            return None
        self._requests += 1
        # By chance alone, a short rehearsal may meet no fault at all.
        is_overdue = self.injected.total() + 1 <= self.share * self._requests
        if self.chance.random() >= self.share and not is_overdue:
            return None
        kind = self.chance.choice(kinds)
        self.injected[kind] += 1
        return kind
