"""What the experts know of each sentence."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from earlyrisk.arrays import Arrays, Floats
from earlyrisk.features.anchors import closeness_to_signs
from earlyrisk.features.batch import Batch
from earlyrisk.features.terms import in_vocabulary, tfidf

#: Terms are divided by this power of the sentence's length, so a long one dilutes them less.
_NORM_POWER = 0.5


@dataclass(frozen=True, eq=False)
class Inputs:
    """One matrix with a row for each sentence, kept in three blocks so that none is copied."""

    embeddings: Floats
    signs: Floats
    terms: csr_array

    @classmethod
    def of(cls, batch: Batch, learned: Arrays) -> "Inputs":
        signs = closeness_to_signs(batch.embeddings, learned["anchors"], learned["theme_ends"])
        counts = in_vocabulary(batch.terms, learned["vocabulary"])
        return cls(batch.embeddings, signs, tfidf(counts, learned["idf"], _NORM_POWER))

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
