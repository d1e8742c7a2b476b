"""Learning curves: the AUC with few labelled subjects, as the mean of a dozen draws.

Each draw trains on so many subjects and scores all the others. The unseen third is also given.
"""

from pathlib import Path

import numpy as np
from common import CONDITIONS, REAL, parser, unseen_third
from printing import print_header, print_row
from sklearn.metrics import roc_auc_score

import earlyrisk as er
from earlyrisk.features.batch import Batch
from earlyrisk.models import Evidence, MeanEmbedding, Model, Tfidf
from earlyrisk.models.built_in import BUILT_IN
from earlyrisk.report.charts.chart import Axis, Chart, Line
from earlyrisk.report.charts.drawing import svg

SIZES, DRAWS = (20, 40, 100, 200), 12
CHART = Path(__file__).parents[1] / "docs/benchmarks/learning-curves.svg"


def drawn(labels: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Draw subjects, with the share at risk that the cohort has."""
    random, at_risk = np.random.default_rng(seed), max(3, round(size * labels.mean()))
    sides = [(labels, at_risk), (~labels, size - at_risk)]
    return np.sort(np.hstack([random.choice(np.flatnonzero(side), n, False) for side, n in sides]))


def aucs(model: Model, batch: Batch, labels: np.ndarray, unseen: np.ndarray, size: int) -> list:
    """Return the mean AUC on all other subjects, and on those of them in the unseen third."""
    found = []
    for seed in range(DRAWS):
        seen = drawn(labels, size, seed)
        learned, _ = model.fit(batch.take(seen), labels[seen], seed)
        scores = model.advance(learned, batch, [{}] * len(labels))[0][batch.timelines.last]
        others = ~np.isin(np.arange(len(labels)), seen)
        found.append([roc_auc_score(labels[at], scores[at]) for at in (others, others & unseen)])
    return np.mean(found, axis=0)


def write_chart(curves: dict[str, dict[str, np.ndarray]]) -> None:
    width, height, panels = 420, 290, []
    for number, (name, by_model) in enumerate(curves.items()):
        across = Axis(f"Labelled subjects of {name}", ticks={n: str(n) for n in SIZES}, log=True)
        lines = [
            Line(SIZES, curve, model, style, markers=True)
            for style, (model, curve) in enumerate(by_model.items())
        ]
        drawing = svg(Chart(name, across, Axis("AUC"), lines, width=width, height=height - 50))
        place = number % 2 * width, number // 2 * height
        panels.append(f'<g transform="translate{place}">{drawing}</g>')
    CHART.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * width} {2 * height}">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(panels)}</svg>\n'
    )


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    encoder, curves = er.Encoder(cache=options.cache), {}
    print_header("Cohort", "Model", *map(str, SIZES), *(f"Unseen, {size}" for size in SIZES))
    for name in REAL:
        cohort = er.read(options.data / name)
        labels = np.array([cohort.labels[subject] for subject in cohort.subjects])
        unseen, curves[name] = unseen_third(cohort.subjects), {}
        models = {model.name: model for model in (Evidence(), MeanEmbedding(), Tfidf())}
        models["no labels"] = BUILT_IN[CONDITIONS[name]]()
        features = [feature for model in models.values() for feature in model.needs().features]
        batch = Batch.of(cohort, list(dict.fromkeys(features)), encoder)
        for title, model in models.items():
            both = np.array([aucs(model, batch, labels, unseen, size) for size in SIZES]).T
            curves[name][title] = both[0]
            print_row([name, title, *both.ravel()])
    write_chart(curves)


if __name__ == "__main__":
    main()
