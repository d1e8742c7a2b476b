"""Delete the three top sentences of each subject at risk, out of fold, and three at random.

An explanation is faithful if the first lowers the last score more than 95% of the second do.
"""

import numpy as np
from common import COMPOSED, parser, unseen_third
from printing import print_header, print_row

import earlyrisk as er
from earlyrisk.features.batch import Batch
from earlyrisk.metrics.folds import assign_folds

DELETED, DRAWS = 3, 100


def scores_without(detector: er.Detector, own: Batch, deletions: np.ndarray) -> np.ndarray:
    """Replay a copy of the timeline for each row of sentences to delete."""
    copies = own.take(np.zeros(len(deletions), int))
    kept = np.ones((len(deletions), len(own.embeddings)), bool)
    np.put_along_axis(kept, deletions, False, axis=1)
    batch = copies.keep_sentences(kept.ravel())
    return detector.fitted.read(batch, [{}] * len(deletions))[0]["score"][batch.timelines.last]


def measure(cohort: er.Cohort, encoder: er.Encoder) -> dict[str, list[float]]:
    """Return, by subject at risk: random deletions beaten, and the top and random falls."""
    cohort, labels = cohort.labelled()
    model = er.Detector(use="text").model.prepare(cohort)
    batch = Batch.of(cohort, model.needs().features, encoder)
    fold, random, found = assign_folds(labels.at_risk, 5, 0), np.random.default_rng(0), {}
    for number in range(5):
        seen = np.flatnonzero(fold != number)
        detector = er.Detector(encoder=encoder).fit_batch(
            model, batch.take(seen), labels.take(seen)
        )
        for row in np.flatnonzero((fold == number) & labels.at_risk):
            subject = cohort.subjects[row]
            explanation = detector.explain(cohort, subject, symptoms=False)
            shares = [part.share for part in explanation.parts if part.source == "text"]
            drawn = [random.choice(len(shares), DELETED, replace=False) for _ in range(DRAWS)]
            deletions = np.array([np.argsort(shares)[-DELETED:], *drawn])
            own = batch.take(np.array([row]))
            falls = explanation.score - scores_without(detector, own, deletions)
            found[subject] = [np.mean(falls[0] > falls[1:]), falls[0], falls[1:].mean()]
    return found


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    encoder = er.Encoder(cache=options.cache)
    print_header("Cohort", "Subjects at risk", "Count", "Faithful", "Fall, top", "Fall, random")
    for name in COMPOSED[:2]:
        found = measure(er.read(options.data / name), encoder)
        rows = np.array(list(found.values()))
        for title, some in (("all", rows), ("the unseen third", rows[unseen_third(found)])):
            beaten, top, drawn = some.T
            print_row([name, title, len(some), np.mean(beaten >= 0.95), top.mean(), drawn.mean()])


if __name__ == "__main__":
    main()
