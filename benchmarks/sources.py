"""Text, pictures and behaviour in each combination, for both models that read them all."""

from dataclasses import replace

import numpy as np
from common import SEEDS, parser, unseen_third
from printing import print_header, print_row
from sklearn.metrics import roc_auc_score

import earlyrisk as er
from earlyrisk.models import Evidence

METRICS = {
    "AUC": "auc",
    "Precision": "precision",
    "Recall": "recall",
    "F1": "f1",
    "ERDE30": "erde30",
}


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    cohort, labels = er.read(options.data / "composed-multimodal-zh").labelled()
    evidence = Evidence(reactions=True)  # so that both models read likes
    result = er.evaluate(
        cohort,
        [evidence, "multimodal-cnn", replace(evidence, picture_encoder="dinov2-small")],
        repeats=len(SEEDS),
        ablate=True,
        encoder=er.Encoder(cache=options.cache),
    )
    unseen = unseen_third(cohort.subjects)
    print_header("Model and sources", *METRICS, "AUC, unseen third", "AUC less the first's")
    for name, runs in result.repeats.items():
        if name.startswith("evidence-2") and "images" not in name:
            continue  # the same as with the default encoder
        metrics, gap = result.summary.models[name].metrics, result.summary.differences.get(name)
        finals = [run.score[run.timelines.last][unseen] for run in runs]
        third = np.mean([roc_auc_score(labels.at_risk[unseen], scores) for scores in finals])
        interval = "[{:+.3f}, {:+.3f}]".format(*gap.intervals["auc"]) if gap else ""
        print_row(
            [
                name.replace("evidence-2", "evidence on dinov2-small"),
                *(metrics[key] for key in METRICS.values()),
                third,
                interval,
            ]
        )


if __name__ == "__main__":
    main()
