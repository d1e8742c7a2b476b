"""What the experts know of each item: a sentence, a picture or a post."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk.data.timelines import Timelines


@dataclass(frozen=True, eq=False)
class Inputs:
    """One matrix with a row for each item, kept in three blocks so that none is copied."""

    #: How many items each post has.
    counts: Ints
    #: Each row has a length of 1, if there are any columns.
    embeddings: Floats
    #: A few values, each with a meaning of its own.
    signs: Floats
    terms: csr_array

    @cached_property
    def by_post(self) -> csr_array:
        """`by_post @ values` sums the items' values within each post."""
        return Timelines(self.counts).totals

    def scores(self, weights: Floats, meaningful: int | None = None) -> Floats:
        """Return a column of scores for each row of weights.

        Rows past the first `meaningful` have weights for the terms alone.
        """
        width, dense = self.embeddings.shape[1], weights[:meaningful]
        of_meaning = self.embeddings @ dense[:, :width].T
        of_meaning += self.signs @ dense[:, width : width + self.signs.shape[1]].T
        scores: Floats = self.terms @ weights[:, width + self.signs.shape[1] :].T
        scores[:, :meaningful] += of_meaning
        return scores

    def gradient(self, of_scores: Floats, meaningful: int) -> Floats:
        """Carry a gradient from the scores back to the weights."""
        dense = of_scores[:, :meaningful].T
        of_meaning = np.hstack([dense @ self.embeddings, dense @ self.signs])
        of_meaning = np.pad(of_meaning, ((0, of_scores.shape[1] - len(dense)), (0, 0)))
        return np.hstack([of_meaning, of_scores.T @ self.terms])
