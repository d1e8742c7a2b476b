"""`evidence` on few subjects, with and without its head start from the anchors.

Training subjects are drawn from the development subjects, and the unseen third is scored.
"""

from unittest.mock import patch

import numpy as np
from common import COMPOSED, REAL, parser, unseen_third
from printing import print_header, print_row
from sklearn.metrics import roc_auc_score

import earlyrisk as er
from earlyrisk.features.batch import Batch
from earlyrisk.models import Evidence

SIZES, DRAWS = (20, 40, 60), 5


def drawn(labels: np.ndarray, among: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Draw subjects, with the share at risk that they have there."""
    random, at_risk = np.random.default_rng(seed), max(3, round(size * labels[among].mean()))
    sides = [(among & labels, at_risk), (among & ~labels, size - at_risk)]
    return np.sort(np.hstack([random.choice(np.flatnonzero(side), n, False) for side, n in sides]))


def auc(batch: Batch, labels: np.ndarray, unseen: np.ndarray, size: int) -> float:
    model, scored, aucs = Evidence(), batch.take(np.flatnonzero(unseen)), []
    for seed in range(DRAWS):
        seen = drawn(labels, ~unseen, size, seed)
        learned, _ = model.fit(batch.take(seen), labels[seen], seed)
        scores, _ = model.advance(learned, scored, [{}] * unseen.sum())
        aucs.append(roc_auc_score(labels[unseen], scores[scored.timelines.last]))
    return np.mean(aucs)


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    encoder = er.Encoder(cache=options.cache)
    print_header("Cohort", *(f"{size}, {way}" for size in SIZES for way in ("without", "with")))
    for name in REAL + COMPOSED:
        cohort = er.read(options.data / name)
        labels = np.array([cohort.labels[subject] for subject in cohort.subjects])
        batch = Batch.of(cohort, Evidence().needs().features, encoder)
        unseen = unseen_third(cohort.subjects)
        row: list[object] = [name]
        for size in SIZES:
            with patch("earlyrisk.models.evidence.training.head_start", return_value=0.0):
                row.append(auc(batch, labels, unseen, size))
            row.append(auc(batch, labels, unseen, size))
        print_row(row)


if __name__ == "__main__":
    main()
