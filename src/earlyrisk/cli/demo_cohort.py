"""A small invented cohort. Its sentences are model-written, and no real person is behind them."""

import random
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.drafts import remove_abandoned_drafts
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import check_destination, write_text
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.run import Run
from earlyrisk.detector.detector import Detector
from earlyrisk.evaluation.evaluate import evaluate
from earlyrisk.evaluation.result import Evaluation
from earlyrisk.features.encoder.encoder import Encoder

_COHORT = "invented-cohort"


def _combine(*parts: str) -> list[str]:
    """Return every sentence made of one choice from each part. Bars separate the choices."""
    return [" ".join(choice) + "." for choice in product(*(part.split("|") for part in parts))]


_WHEN = "Today|This morning|Last night|This week|On Sunday|After work"
_LATELY = "Lately|Most days|For weeks now|Once again|These days"
_ORDINARY = _combine(
    _WHEN,
    "I|we|my brother|a neighbour",
    "baked bread|fixed the old bike|watched the match|planted tomatoes|missed the bus|tried a new "
    "café|walked by the river|finished a puzzle|painted the hallway|played cards|paid the bills",
)
_GRUMBLES = _combine(
    _WHEN,
    "I was worn out|I felt a bit down|I hardly slept|I could not be bothered|I nearly cried",
    "after the move|because of the heat|over that film|before the exam|with this cold",
)
_ABOUT_OTHERS = _combine(
    _LATELY,
    "my cousin|a friend of mine|the hero of my book",
    "feels hopeless|cannot get out of bed|seems empty and alone|has stopped enjoying anything",
)
_SIGNS = _combine(
    _LATELY,
    "I feel|I wake up|I go to bed|I sit there",
    "empty|worthless|numb and alone|sure that nothing will change|too heavy to move|dreading "
    "tomorrow|unable to care about anything",
)


def invented_cohort(subjects: int = 150, seed: int = 0) -> Cohort:
    """Invent a cohort in which three subjects in ten are at risk.

    They show signs now and then from a random post on. Some of them show very few, and controls
    grumble, write about others and have bad days, so no model can be perfect.
    """
    generator = random.Random(seed)
    posts, labels = [], {}
    for number in range(subjects):
        subject, at_risk = f"invented-{seed}-{number:03}", number % 10 < 3
        labels[subject] = at_risk
        length = generator.randint(8, 24)
        onset = generator.randrange(length // 2) if at_risk else length
        rate = generator.uniform(3, 20)
        for k in range(length):
            kinds = generator.choices(
                [_ORDINARY, _GRUMBLES, _ABOUT_OTHERS, _SIGNS],
                weights=[80, 14, 5, rate if k >= onset else 0.7],
                k=generator.randint(1, 3),
            )
            posts.append((subject, " ".join(generator.choice(kind) for kind in kinds)))
    return Cohort.from_frame(pl.DataFrame(posts, ["subject", "text"], orient="row"), labels)


def run_demo(folder: Path) -> tuple[Evaluation, Run]:
    """Compare three models, then train, save and load a detector, and replay new subjects.

    The cohort and every result are written to `folder`, which must not hold other work.
    """
    check_destination(folder, folder=True)
    remove_abandoned_drafts(folder)
    if any(folder.glob("*")) and not (folder / _COHORT).is_dir():
        raise InputError(f"{folder} holds files that the demo might replace. Name a new folder.")
    cohort = _with_attributes(invented_cohort())
    with tempfile.TemporaryDirectory() as cache:
        encoder = Encoder(cache=cache)
        models = ["evidence", "tfidf", "mean-embedding"]
        result = evaluate(cohort, models, by="gender", encoder=encoder)
        Detector(encoder=encoder).fit(cohort).save(folder / "detector")
        run = Detector.load(folder / "detector", cache=cache).predict(invented_cohort(30, seed=1))
    labels = pl.DataFrame(list(cohort.labels.items()), ["subject", "label"], orient="row")
    tables = {"posts": cohort.posts, "labels": labels, "subjects": cohort.attributes}
    for name, table in tables.items():
        text = table.cast({pl.Boolean: pl.Int8}).write_csv()
        write_text(folder / _COHORT / f"{name}.csv", output_kinds.DEMO_TABLE, text)
    run.write_csv(folder / "new-subjects-run.csv")
    result.write(folder)
    return result, run


def _with_attributes(cohort: Cohort) -> Cohort:
    """Add a gender and an age, drawn at random, so that there is something to give errors by."""
    generator = random.Random(0)
    rows = [
        (subject, generator.choice(["woman", "man"]), str(generator.randint(18, 70)))
        for subject in cohort.subjects
    ]
    attributes = pl.DataFrame(rows, ["subject", "gender", "age"], orient="row")
    return replace(cohort, attributes=attributes)
