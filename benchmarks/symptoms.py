"""The built-in detectors, which read no labels, on every cohort: on our encoder and on its base."""

import numpy as np
from common import CONDITIONS, parser, unseen_third
from printing import print_header, print_row
from sklearn.metrics import roc_auc_score

import earlyrisk as er
from earlyrisk.features.encoder.default import BASE_ENCODER


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    titles = "AUC", "Unseen third", "On the base", "At risk, alerted", "Controls alerted"
    print_header("Cohort", "Detector", *titles)
    for name, condition in CONDITIONS.items():
        cohort = er.read(options.data / name)
        labels = np.array([cohort.labels[subject] for subject in cohort.subjects])
        run, of_base = (
            er.Detector.pretrained(condition, encoder=encoder, cache=options.cache).predict(cohort)
            for encoder in (None, BASE_ENCODER)
        )
        last, unseen = cohort.timelines.last, unseen_third(cohort.subjects)
        aucs = [
            roc_auc_score(labels[part], scores[last][part])
            for scores, part in ((run.score, ...), (run.score, unseen), (of_base.score, ...))
        ]
        alerted = [(run.alert_k[side] > 0).mean() for side in (labels, ~labels)]
        print_row([name, condition, *aucs, *alerted])


if __name__ == "__main__":
    main()
