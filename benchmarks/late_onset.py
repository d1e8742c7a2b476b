"""Train on timelines as they are; test with nine times as many control posts put before each."""

import numpy as np
import polars as pl
from common import COMPOSED, SEEDS, parser
from printing import print_header, print_row

import earlyrisk as er
from earlyrisk.metrics.folds import assign_folds


def subset(cohort: er.Cohort, subjects: np.ndarray) -> er.Cohort:
    posts = cohort.posts.filter(pl.col("subject").is_in(subjects.tolist())).drop("time")
    return er.Cohort.from_frame(posts, {subject: cohort.labels[subject] for subject in subjects})


def lengthened(cohort: er.Cohort, seed: int) -> er.Cohort:
    """The added posts are those of this cohort's other controls, so no training has seen them."""
    controls = [subject for subject in cohort.subjects if not cohort.labels[subject]]
    ordinary = cohort.posts.filter(pl.col("subject").is_in(controls))
    random, parts = np.random.default_rng(seed), []
    for (subject,), posts in cohort.posts.group_by("subject", maintain_order=True):
        others = ordinary.filter(pl.col("subject") != subject)
        before = others[random.choice(len(others), 9 * len(posts), replace=False)]
        parts += [before.with_columns(subject=pl.lit(subject)), posts]
    return er.Cohort.from_frame(pl.concat(parts), cohort.labels)


def measure(cohort: er.Cohort, encoder: er.Encoder, seed: int) -> list[list[float]]:
    subjects = np.array(cohort.subjects)
    fold = assign_folds(np.array([cohort.labels[subject] for subject in subjects]), 5, seed)
    by_fold = []
    for number in range(5):
        detector = er.Detector(encoder=encoder, seed=seed)
        detector.fit(subset(cohort, subjects[fold != number]))
        test = subset(cohort, subjects[fold == number])
        both = [
            er.score(detector.predict(timelines), test.labels)
            for timelines in (test, lengthened(test, seed))
        ]
        by_fold.append(
            [[metrics["auc"], metrics["recall"], 1 - metrics["specificity"]] for metrics in both]
        )
    return by_fold


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    encoder = er.Encoder(cache=options.cache)
    print_header("Cohort", "Timelines", "Final AUC", "Recall", "Controls alerted")
    for name in COMPOSED[:2]:
        cohort = er.read(options.data / name)
        plain, long = np.mean([measure(cohort, encoder, seed) for seed in SEEDS], axis=(0, 1))
        print_row([name, "as they are", *plain])
        print_row([name, "ten times as long", *long])


if __name__ == "__main__":
    main()
