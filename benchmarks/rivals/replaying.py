"""Cross-validation and post-by-post replay with scikit-learn.

`so_far` has a row for each post, which describes the subject's timeline up to it. A classifier
learns from each timeline's last row, and then scores them all.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from tables import write_run

Make = Callable[[], Any]


def running_sums(posts: pd.DataFrame) -> sparse.csr_array:
    """Return the matrix that adds up each subject's rows so far."""
    blocks = [np.tri(size) for size in posts.groupby("subject", sort=False).size()]
    return sparse.csr_array(sparse.block_diag([sparse.coo_array(block) for block in blocks]))


def folds(posts: pd.DataFrame, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the rows of the training subjects' posts, and those of the others'."""
    labels = posts.groupby("subject")["label"].first()
    for _, held in StratifiedKFold(count, shuffle=True, random_state=0).split(labels, labels):
        is_held = posts["subject"].isin(labels.index[held]).to_numpy()
        yield np.flatnonzero(~is_held), np.flatnonzero(is_held)


def last_rows(posts: pd.DataFrame) -> np.ndarray:
    return np.flatnonzero(~posts["subject"].duplicated(keep="last"))


def fitted(make: Make, so_far: Any, posts: pd.DataFrame, rows: np.ndarray) -> Any:
    last = rows[last_rows(posts.iloc[rows])]
    return make().fit(so_far[last], posts["label"].iloc[last])


def tuned(make: Make, so_far: Any, posts: pd.DataFrame, rows: np.ndarray) -> tuple[Any, float, int]:
    """Fit, and choose a threshold and a least k for macro F1, on out-of-fold scores."""
    own, scores = posts.iloc[rows], np.empty(len(rows))
    for train, held in folds(own, 3):
        model = fitted(make, so_far, posts, rows[train])
        scores[held] = model.predict_proba(so_far[rows[held]])[:, 1]
    labels, rules = own.groupby("subject")["label"].first(), {}
    for least_k in (1, 3, 5):
        peaks = own.assign(peak=scores * (own["k"] >= least_k)).groupby("subject")["peak"].max()
        for threshold in peaks.quantile(np.linspace(0.05, 0.95, 19)):
            rules[threshold, least_k] = f1_score(labels, peaks > threshold, average="macro")
    return fitted(make, so_far, posts, rows), *max(rules, key=rules.get)


def replayed(detector: tuple[Any, float, int], so_far: Any, k: pd.Series) -> np.ndarray:
    """Return the scores, and whether each is one that alerts."""
    model, threshold, least_k = detector
    scores = model.predict_proba(so_far)[:, 1]
    return np.stack([scores, (scores > threshold) & (k >= least_k)])


def evaluate(make: Make, so_far: Any, posts: pd.DataFrame) -> None:
    run = np.empty((2, len(posts)))
    for train, held in folds(posts, 5):
        detector = tuned(make, so_far, posts, train)
        run[:, held] = replayed(detector, so_far[held], posts["k"].iloc[held])
    write_run(posts, *run)
