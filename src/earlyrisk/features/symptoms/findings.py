"""What a measure finds in whole timelines: levels over time, and the sentences behind them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Batch
from earlyrisk.features.symptoms.levels import MEMORY
from earlyrisk.features.symptoms.measures import Measure

#: How many of the strongest sentences are reported for each subject and symptom.
TOP = 3
#: The score is split among its inputs along a path of so many steps.
_STEPS = 200


@dataclass(frozen=True, eq=False)
class Findings:
    """What a measure finds in each sentence of some timelines."""

    measure: Measure
    timelines: Timelines
    #: How many sentences each post has.
    counts: Ints
    #: A row for each sentence, and a column for each symptom.
    values: Floats
    #: A row for each sentence: what the score is pooled from.
    inputs: Floats
    memory: int

    @classmethod
    def of(cls, batch: Batch, measure: Measure, memory: int = MEMORY) -> Self:
        """Read the sentences of a batch that has their embeddings."""
        values, inputs = measure.read(batch.embeddings)
        return cls(measure, batch.timelines, batch.sentence_counts, values, inputs, memory)

    def levels(self) -> Floats:
        """Return each symptom's level after each post."""
        return self.measure.pool(self.values, self.counts, self.timelines, self.memory)[0]

    def scores(self, earlier: Floats | None = None) -> tuple[Floats, Floats]:
        """Return the score after each post, and each subject's sums, to pass on as `earlier`."""
        pooled, sums = self._pooled(earlier)
        return self.measure.score(pooled), sums

    def strongest(self, top: int) -> tuple[Ints, Ints]:
        """Return the rows and the symptoms of the `top` sentences of each subject and symptom.

        They are sorted by subject, then by symptom, and then with the strongest first.
        """
        rows, symptoms = np.nonzero(self.values >= self.measure.listed_from)
        group = self.timelines.owner[self.places(rows)[0]] * self.values.shape[1] + symptoms
        order = np.lexsort([-self.values[rows, symptoms], group])
        kept = order[Timelines(np.unique_counts(group).counts).k <= top]
        return rows[kept], symptoms[kept]

    def places(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return the row of each of these sentences' posts, and its index in that post."""
        by_post = Timelines(self.counts)
        return by_post.owner[rows], by_post.k[rows] - 1

    def contributions(self) -> Floats:
        """Return what each sentence of a single timeline adds to its last score.

        The score is first split among the pooled inputs, by raising them from 0 in turn and in
        small steps. The sentences then share each input's part, as they share its pool.
        """
        pooled = self._pooled()[0][-1]
        steps = np.tile(np.diag(pooled / _STEPS), (_STEPS, 1))
        path = np.vstack([np.zeros_like(pooled), steps]).cumsum(axis=0)
        parts = np.diff(self.measure.score(path)).reshape(_STEPS, -1).sum(axis=0)

        has_text = self.counts > 0
        later_posts = np.repeat(has_text.sum() - has_text.cumsum(), self.counts)
        kept = (1 - 1 / self.memory) ** later_posts
        summands = kept[:, None] * self.measure.summands(self.inputs)
        totals = summands.sum(axis=0)
        contributions: Floats = summands @ (parts / np.where(totals == 0, 1, totals))
        return contributions

    def _pooled(self, earlier: Floats | None = None) -> tuple[Floats, Floats]:
        return self.measure.pool(self.inputs, self.counts, self.timelines, self.memory, earlier)
