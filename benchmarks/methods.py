"""Every text model on every cohort, under its own rule and under the same tuned policy: 5 folds."""

from common import COMPOSED, REAL, fitting_once, parser
from printing import print_header, print_row

import earlyrisk as er
from earlyrisk.models.registry import MODELS as ALL_MODELS

#: sources.py and symptoms.py measure the other two.
MODELS = [name for name in ALL_MODELS if name not in ("multimodal-cnn", "symptoms")]

#: Each column's policy and metric, and whether more (1) or less (-1) is better.
COLUMNS = {
    "AUC": ("own", "auc", 1),
    "Own rule: macro F1": ("own", "macro_f1", 1),
    "ERDE30": ("own", "erde30", -1),
    "Tuned: macro F1": ("macro-f1", "macro_f1", 1),
    "Tuned: ERDE30": ("erde30", "erde30", -1),
}
POLICIES = {"own": None} | {
    metric: er.Threshold(optimize=metric) for metric in ("macro-f1", "erde30")
}


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    encoder, leads = er.Encoder(cache=options.cache), []
    print_header("Cohort", "Model", *COLUMNS)
    for name in REAL + COMPOSED:
        cohort = er.read(options.data / name)
        with fitting_once():
            summaries = {
                key: er.evaluate(cohort, MODELS, policy, use="text", encoder=encoder).summary
                for key, policy in POLICIES.items()
            }
        for model in MODELS:
            cells = []
            for title, (policy, metric, sign) in COLUMNS.items():
                cells.append(summaries[policy].models[model].metrics[metric])
                gap = summaries[policy].differences.get(model)
                if gap and sign * gap.metrics[metric] > 0:
                    leads.append([name, model, title, gap.metrics[metric], *gap.intervals[metric]])
            print_row([name, model, *cells])
    print_header("Cohort", "Ahead of evidence", "On", "Difference", "95% from", "to")
    for row in leads:
        print_row(row)


if __name__ == "__main__":
    main()
