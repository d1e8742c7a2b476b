"""What the experts know of each item: a sentence, a picture or a post."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from earlyrisk.arrays import Floats, Ints
from earlyrisk.timelines import Timelines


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

    def scores(self, weights: Floats) -> Floats:
        """Return a column of scores for each row of weights."""
        ends = np.cumsum([self.embeddings.shape[1], self.signs.shape[1]])
        of_embeddings, of_signs, of_terms = np.split(weights.T, ends)
        scores: Floats = self.terms @ of_terms
        scores += self.embeddings @ of_embeddings
        scores += self.signs @ of_signs
        return scores

    def gradient(self, of_scores: Floats) -> Floats:
        """Carry a gradient from the scores back to the weights."""
        blocks = (self.embeddings, self.signs, self.terms)
        return np.hstack([of_scores.T @ block for block in blocks])
