"""Train on timelines as they are; test with many more control posts put before each."""

import numpy as np
import polars as pl
from common import SEEDS, parser
from printing import print_header, print_row

import earlyrisk as er
from earlyrisk.metrics.folds import assign_folds

#: By cohort, how many ordinary posts are put first for each post of a timeline.
ADDED = {"composed-suicide-en": 5, "composed-depression-en": 9, "composed-eating-en": 9}


def subset(cohort: er.Cohort, subjects: np.ndarray) -> er.Cohort:
    posts = cohort.posts.filter(pl.col("subject").is_in(subjects.tolist())).drop("time")
    return er.Cohort.from_frame(posts, {subject: cohort.labels[subject] for subject in subjects})


def lengthened(cohort: er.Cohort, times: int, seed: int) -> er.Cohort:
    """The added posts are those of this cohort's other controls, so no training has seen them."""
    controls = [subject for subject in cohort.subjects if not cohort.labels[subject]]
    ordinary = cohort.posts.filter(pl.col("subject").is_in(controls))
    random, parts = np.random.default_rng(seed), []
    for (subject,), posts in cohort.posts.group_by("subject", maintain_order=True):
        others = ordinary.filter(pl.col("subject") != subject)
        before = others[random.choice(len(others), times * len(posts), replace=False)]
        parts += [before.with_columns(subject=pl.lit(subject)), posts]
    return er.Cohort.from_frame(pl.concat(parts), cohort.labels)


def measure(cohort: er.Cohort, encoder: er.Encoder, times: int, seed: int) -> list[list[float]]:
    subjects = np.array(cohort.subjects)
    fold = assign_folds(np.array([cohort.labels[subject] for subject in subjects]), 5, seed)
    by_fold = []
    for number in range(5):
        detector = er.Detector(encoder=encoder, seed=seed)
        detector.fit(subset(cohort, subjects[fold != number]))
        test = subset(cohort, subjects[fold == number])
        both = [
            er.score(detector.predict(timelines), test.labels)
            for timelines in (test, lengthened(test, times, seed))
        ]
        by_fold.append(
            [[metrics["auc"], metrics["recall"], 1 - metrics["specificity"]] for metrics in both]
        )
    return by_fold


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    encoder = er.Encoder(cache=options.cache)
    print_header("Cohort", "Timelines", "Final AUC", "Recall", "Controls alerted")
    for name, times in ADDED.items():
        cohort = er.read(options.data / name)
        by_seed = [measure(cohort, encoder, times, seed) for seed in SEEDS]
        plain, long = np.mean(by_seed, axis=(0, 1))
        print_row([name, "as they are", *plain])
        print_row([name, f"{times + 1} times as long", *long])


if __name__ == "__main__":
    main()
