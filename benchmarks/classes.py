"""Five severity levels on cssrs, and six topics on esconv: the mean of three seeds of 5 folds."""

from collections import defaultdict

import numpy as np
from common import SEEDS, parser, unseen_third
from printing import print_header, print_row

import earlyrisk as er

TARGETS = {"cssrs": ("severity", "2,3,4"), "esconv": ("problem", "ongoing depression")}
MODELS = ["evidence", "tfidf", "mean-embedding", "ss3", "feature-forest"]
COLUMNS = {
    "Graded F": "likeliest_graded_f",
    "Accuracy": "likeliest_accuracy",
    "Macro F1": "likeliest_macro_f1",
    "RMSE": "rmse",
    "Pearson": "pearson",
    "Macro F1, revisable": "revisable_macro_f1",
    "Macro F1, final": "macro_f1",
}


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    encoder = er.Encoder(cache=options.cache)
    print_header("Cohort", "Model", *COLUMNS, "Accuracy, unseen third")
    for name, (target, positive) in TARGETS.items():
        cohort = er.read(options.data / name, target=target, positive=positive)
        labels, by_seed = cohort.labelled()[1], defaultdict(list)
        for seed in SEEDS:
            for model, run in er.evaluate(cohort, MODELS, encoder=encoder, seed=seed).runs.items():
                metrics = er.score(run, labels)
                right = run.probabilities[run.timelines.last].argmax(1) == labels.shares.argmax(1)
                figures = [metrics.get(key, np.nan) for key in COLUMNS.values()]
                by_seed[model].append([*figures, right[unseen_third(run.subjects)].mean()])
        for model, seeds in by_seed.items():
            print_row(
                [name, model, *("-" if np.isnan(mean) else mean for mean in np.mean(seeds, 0))]
            )


if __name__ == "__main__":
    main()
