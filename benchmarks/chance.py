"""How often cohorts of 60 subjects are reported as better than chance, by default."""

import numpy as np
import polars as pl
from common import parser
from printing import print_header, print_row

import earlyrisk as er

SUBJECTS = 60


def drawn(cohort: er.Cohort, seed: int, *, true_labels: bool) -> er.Cohort:
    """With random labels, the share at risk is itself drawn, from 25% to 50%."""
    random = np.random.default_rng(seed)
    subjects = random.choice(cohort.subjects, SUBJECTS, replace=False).tolist()
    at_risk = np.arange(SUBJECTS) < random.integers(15, 31)
    labels = [cohort.labels[subject] for subject in subjects] if true_labels else at_risk.tolist()
    posts = cohort.posts.filter(pl.col("subject").is_in(subjects))
    return er.Cohort.from_frame(posts, dict(zip(subjects, labels, strict=True)))


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    encoder = er.Encoder(cache=options.cache)
    cohort = er.read(options.data / "composed-depression-es")
    print_header(
        "Labels", "Cohorts", "Better than chance", "By the interval alone", "Audit findings"
    )
    for name, count in (("random", 100), ("true", 10)):
        tallies = np.zeros(3, int)
        for seed in range(count):
            result = er.evaluate(drawn(cohort, seed, true_labels=name == "true"), encoder=encoder)
            is_better = result.summary.chance["evidence"].better_than_chance
            tallies += [is_better, result.intervals["auc"][0] > 0.5, bool(result.audit)]
        print_row([name, count, *tallies])


if __name__ == "__main__":
    main()
