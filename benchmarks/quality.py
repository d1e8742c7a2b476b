"""The default and the baselines on every cohort: the mean of three seeds of 5 folds."""

from collections import defaultdict
from typing import Any

import numpy as np
from common import COMPOSED, REAL, SEEDS, fitting_once, parser, unseen_third
from printing import print_header, print_row
from sklearn.metrics import roc_auc_score

import earlyrisk as er
from earlyrisk.features.encoder.default import BASE_ENCODER

TABLES = [
    ["AUC", "AUC, unseen third", "ERDE30", "ERDE5", "Macro F1", "AUC k=1", "AUC k=3", "AUC k=5"],
    ["Gap k=1", "Gap k=5", "Gap at the end", "False alerts at 0.05", "AUC, shuffled labels"],
]


def calibration_gap(scores: np.ndarray, labels: np.ndarray) -> float:
    """The mean distance between score and share at risk, over five equal groups by score."""
    groups = np.array_split(np.argsort(scores), 5)
    return np.mean([abs(scores[group].mean() - labels[group].mean()) for group in groups])


@fitting_once()
def measure(cohort: er.Cohort, encoder: er.Encoder, seed: int) -> dict[str, dict[str, float]]:
    models = ["evidence", "tfidf", "mean-embedding"]

    def evaluate(data: er.Cohort, **policy: Any) -> er.Evaluation:
        return er.evaluate(
            data, models, er.Threshold(**policy), use="text", encoder=encoder, seed=seed
        )

    labels = np.array([cohort.labels[subject] for subject in cohort.subjects])
    shuffled = np.random.default_rng(seed).permutation(labels)
    results = {
        "default": evaluate(cohort),
        "erde30": evaluate(cohort, optimize="erde30"),
        "erde5": evaluate(cohort, optimize="erde5"),
        "bounded": evaluate(cohort, max_false_alerts=0.05),
        "shuffled": evaluate(
            er.Cohort.from_frame(cohort.posts, dict(zip(cohort.subjects, shuffled, strict=True)))
        ),
    }
    unseen = unseen_third(cohort.subjects)
    figures = {}
    for name, run in results["default"].runs.items():
        metrics = {key: result.summary.models[name].metrics for key, result in results.items()}
        final = run.score[run.timelines.last]
        reach_5 = run.timelines.lengths >= 5
        figures[name] = {
            "AUC": metrics["default"]["auc"],
            "AUC, unseen third": roc_auc_score(labels[unseen], final[unseen]),
            "ERDE30": metrics["erde30"]["erde30"],
            "ERDE5": metrics["erde5"]["erde5"],
            "Macro F1": metrics["default"]["macro_f1"],
            **{f"AUC k={k}": metrics["default"][f"auc_k{k}"] for k in (1, 3, 5)},
            "Gap k=1": calibration_gap(run.score_at(1), labels),
            "Gap k=5": calibration_gap(run.score_at(5)[reach_5], labels[reach_5]),
            "Gap at the end": calibration_gap(final, labels),
            "False alerts at 0.05": 1 - metrics["bounded"]["specificity"],
            "AUC, shuffled labels": metrics["shuffled"]["auc"],
        }
    return figures


def auc_on_base(cohort: er.Cohort, cache: str) -> float:
    """The default model's AUC on the twelve layers that our encoder was made from."""
    base = er.Encoder(BASE_ENCODER, cache=cache)
    results = (er.evaluate(cohort, use="text", encoder=base, seed=seed) for seed in SEEDS)
    return np.mean([result.summary.models["evidence"].metrics["auc"] for result in results])


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    encoder = er.Encoder(cache=options.cache)
    by_seed = defaultdict(list)
    print_header("Cohort", "AUC of evidence on the base")
    for name in REAL + COMPOSED:
        cohort = er.read(options.data / name)
        print_row([name, auc_on_base(cohort, options.cache)])
        for seed in SEEDS:
            for model, figures in measure(cohort, encoder, seed).items():
                by_seed[name, model].append(figures)
    for columns in TABLES:
        print_header("Cohort", "Model", *columns)
        for row, seeds in by_seed.items():
            print_row([*row, *(np.mean([seed[column] for seed in seeds]) for column in columns)])


if __name__ == "__main__":
    main()
