"""The two baselines: logistic regression on TF-IDF, and on the mean embedding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, diags_array

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk.data.states import gather, scatter
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Batch
from earlyrisk.features.terms import (
    choose_vocabulary,
    in_vocabulary,
    inverse_frequency,
    log_counts,
    tfidf,
)
from earlyrisk.models.calibrated import Baseline
from earlyrisk.models.estimators import fit_fold_logistics


@dataclass(frozen=True)
class Tfidf(Baseline):
    """Logistic regression on the TF-IDF vector of all the posts so far. It needs no encoder.

    Parameters
    ----------
    l2 : float, default 0.1
        The L2 penalty. A higher one keeps the weights smaller.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import Tfidf
    >>> er.Detector(Tfidf(l2=2)).fit(er.read("study/")).model
    Tfidf(l2=2.0)
    """

    name = "tfidf"
    reads = frozenset({"terms"})

    l2: float = 0.1

    def is_bound_to_language(self) -> bool:
        return True

    def learn(self, batch: Batch, risk: Floats, training: Bools) -> tuple[Arrays, Arrays]:
        vocabulary = choose_vocabulary(batch.terms, batch.groups[batch.sentence_owner])
        counts = batch.by_subject @ in_vocabulary(batch.terms, vocabulary)
        idf = inverse_frequency(counts)
        weights, bias = fit_fold_logistics(
            tfidf(counts, idf).astype(float), risk, training, self.l2
        )
        return {"vocabulary": vocabulary, "idf": idf}, {"weights": weights, "bias": bias}

    def signals(
        self, learned: Arrays, batch: Batch, written: Ints, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        """Return the logit after each post, without building each post's whole TF-IDF vector.

        The logit is a dot product over the vector's length. A post changes both only at its own
        terms, so the dot product and the squared length are kept as running sums.
        """
        timelines, size = batch.timelines, len(learned["vocabulary"])
        counts = batch.by_post @ batch.terms_in(learned["vocabulary"])
        earlier = _stored_counts(states, size)

        # Sorted by term, a subject's uses of a term lie together and in order. So a running sum
        # gives the subject's count of the term after each use.
        uses = counts.tocsc().tocoo()
        post, term, added, owner = uses.row, uses.col, uses.data, timelines.owner[uses.row]
        changes = np.zeros((len(batch.posts), 2))
        if len(post):
            firsts = np.flatnonzero(np.diff(owner * size + term, prepend=-1))
            before = earlier[owner[firsts], term[firsts]] if earlier.nnz else None
            after = Timelines(np.diff(firsts, append=len(post))).running_sum(added, start=before)
            idf = learned["idf"].take(term)
            new, old = log_counts(after) * idf, log_counts(after - added) * idf
            for column, change in enumerate(
                [(new - old) * learned["weights"][term], new**2 - old**2]
            ):
                changes[:, column] = np.bincount(post, change, len(changes))

        sums = timelines.running_sum(changes, start=gather(states, "sums", (2,)))
        logit = sums[:, :1] / np.sqrt(sums[:, 1:].clip(1e-12)) + learned["bias"]
        totals = earlier + timelines.totals @ counts
        return logit, [
            {"sums": last, "terms": totals.indices[start:end], "counts": totals.data[start:end]}
            for last, (start, end) in zip(
                sums[timelines.last], pairwise(totals.indptr), strict=True
            )
        ]


@dataclass(frozen=True)
class MeanEmbedding(Baseline):
    """Logistic regression on the mean embedding of the posts so far.

    Parameters
    ----------
    l2 : float, default 1.0
        The L2 penalty. A higher one keeps the weights smaller.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import MeanEmbedding
    >>> er.Detector(MeanEmbedding(l2=0.5)).model
    MeanEmbedding(l2=0.5)
    """

    name = "mean-embedding"
    reads = frozenset({"embeddings"})

    l2: float = 1.0

    def learn(self, batch: Batch, risk: Floats, training: Bools) -> tuple[Arrays, Arrays]:
        totals = (batch.timelines.totals @ _mean_by_post(batch)) @ batch.embeddings
        means = totals / batch.timelines.count(batch.sentence_counts > 0).clip(1)[:, None]
        centre, spread = means.mean(axis=0), means.std(axis=0).clip(1e-6) * np.sqrt(means.shape[1])
        weights, bias = fit_fold_logistics((means - centre) / spread, risk, training, self.l2)
        weights /= spread
        return {}, {"weights": weights, "offset": -weights @ centre, "bias": bias}

    def signals(
        self, learned: Arrays, batch: Batch, written: Ints, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        scores = batch.embeddings @ learned["weights"] + learned["offset"]
        sums = batch.timelines.running_sum(
            _mean_by_post(batch) @ scores, start=gather(states, "sum")
        )
        logit = sums / written.clip(1) + learned["bias"]
        return logit[:, None], scatter(sum=sums[batch.timelines.last])


def _mean_by_post(batch: Batch) -> csr_array:
    """Return the matrix that averages the sentences' values within each post."""
    return diags_array((1 / batch.sentence_counts.clip(1)).astype(np.float32)) @ batch.by_post


def _stored_counts(states: Sequence[Arrays], size: int) -> csr_array:
    """Return the term counts in the subjects' states, with a row for each subject."""
    terms = [state.get("terms", np.empty(0, np.int32)) for state in states]
    counts = [state.get("counts", np.empty(0)) for state in states]
    starts = np.cumsum([0, *map(len, terms)])
    stored = csr_array((np.hstack(counts), np.hstack(terms), starts), shape=(len(states), size))
    stored.sum_duplicates()  # This sorts each row, which makes look-ups quick.
    return stored
