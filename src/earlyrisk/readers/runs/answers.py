"""Each subject's final answer, as eRisk's results list and MentalRiskES's scorers hold it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.columns.label_options import names_in
from earlyrisk.data.columns.labels import check_match
from earlyrisk.data.columns.table import Table, as_flags, as_numbers
from earlyrisk.data.run import Ranking, Run
from earlyrisk.data.targets import SEPARATOR, Target, class_key
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.readers.runs.table import read_records, run_in


def read_answers(table: Table, task: Task) -> Run:
    """Make a run of a table of answers. Its rounds count from 0, as the scorers expect."""
    is_erisk = not table.named("pred")
    name = "sequence" if table.named("sequence") else "round"
    needs_round = table.named(name) or not task.scores_are_shares
    rounds = table.numbers(name) if needs_round else pl.zeros(len(table.frame), eager=True)
    is_count = (rounds >= 0) & (rounds == rounds.floor())
    table.require(is_count, f"{name!r} is {{}}. It counts rounds, from 0", rounds)

    columns = _decisions(table) if is_erisk else _predictions(table, task)
    frame = pl.DataFrame({"subject": table.subjects(), "k": rounds + 1, **columns})
    if "score" not in columns:
        frame = frame.with_columns(score=0)
    run = run_in(replace(table, frame=frame))
    scores = run.score if "score" in columns else run.score * np.nan
    return replace(run, score=scores, is_whole=bool(run.timelines.lengths.max() > 1))


def with_rankings(run: Run, files: Mapping[Path, int], task: Task) -> Run:
    """Add the rankings in files named after their rounds."""
    if len({*files.values()}) < len(files):
        raise InputError(
            f"{examples(files)} include two rankings for one round. Keep one run in a folder."
        )
    rankings = {k: _ranking(read_records(file), run, task) for file, k in files.items()}
    return replace(run, rankings=rankings)


def _ranking(table: Table, run: Run, task: Task) -> Ranking:
    """Read one round's ranking.

    A list without predictions is taken to be in rank order. Subjects that it omits come last.
    """
    subjects = table.subjects()
    table.require(subjects.is_first_distinct(), "subject {} is ranked twice", subjects)
    check_match(table.source, subjects.to_list(), run.subjects)
    scores, shares = _shares(table, task) if table.named("pred") else (-table.rows.to_numpy(), None)
    row = {subject: place for place, subject in enumerate(subjects)}
    rows = np.array([row.get(subject, -1) for subject in run.subjects])
    scores = np.where(rows < 0, -np.inf, scores[rows])
    if shares is None or shares.shape[1] != len(run.classes):
        return scores, None
    return scores, shares[rows]


def _decisions(table: Table) -> dict[str, pl.Series]:
    flags = table.flags("decision")
    table.require(flags.is_not_null(), "'decision' is blank. Write 1 or 0")
    return {"alert": flags}


def _predictions(table: Table, task: Task) -> dict[str, pl.Series]:
    """Return the columns of a run's table that the column `pred` stands for."""
    text = table.text("pred").str.strip_chars()
    table.require(text != "", "'pred' is blank. Fill it in, or delete the row")
    if as_flags(text).null_count() == 0 and not task.scores_are_shares:
        return {"alert": text}
    if text.str.starts_with("[").any() or as_numbers(text).is_not_null().any():
        scores, shares = _shares(table, task)
        columns = {"score": pl.Series(scores), "alert": pl.Series(scores >= 0.5)}
        if shares is not None:
            names = [f"p_{name}" for name in _target(task).classes]
            columns |= pl.DataFrame(shares, names, orient="row").to_dict()
        return columns

    alert = _alerts(table, text, task)
    found = {"alert": alert, "prediction": text}
    if task.contexts and table.named("contexts_b"):
        flags = _lists(table, "contexts_b", len(task.contexts)) > 0
        found["contexts"] = pl.Series(
            SEPARATOR.join(np.compress(row, task.contexts)) for row in flags
        )
    elif table.named("contexts"):
        # The server wants "none" for a subject without a disorder, and the gold has no flag set.
        named = table.text("contexts").str.replace_all("#", SEPARATOR, literal=True)
        found["contexts"] = named.set(~alert, "")
    return found


def _alerts(table: Table, classes: pl.Series, task: Task) -> pl.Series:
    """Return whether each predicted class counts as an alert."""
    positive = [class_key(name) for name in names_in(task.labels.positive, ())]
    keys = classes.replace_strict({name: class_key(name) for name in classes.unique()})
    if known := [class_key(name) for name in task.labels.known]:
        remedy = f"The classes of {task.name} are {examples(task.labels.known, 12)}"
        table.require(keys.is_in(known), f"'pred' is {{}}. {remedy}", classes)
    if table.named("pred_b"):
        return table.flags("pred_b").fill_null(keys.is_in(positive))
    if not positive:
        raise InputError(
            f"{table.source}: 'pred' holds classes, such as {examples(classes[:1])}, and nothing "
            "says which of them alert. Give the --task, or a column 'pred_b' of 1 and 0."
        )
    return keys.is_in(positive)


def _shares(table: Table, task: Task) -> tuple[Floats, Floats | None]:
    """Return the share for being at risk and, where `pred` holds lists, that of each class."""
    if not table.text("pred").str.contains(r"^\s*\[").any():
        return table.numbers("pred").to_numpy(), None
    target = _target(task)
    if not target.has_classes:
        raise InputError(
            f"{table.source}: 'pred' holds lists. Give a --task that names their classes, such as "
            "mentalriskes-2023-2d."
        )
    shares = _lists(table, "pred", len(target.classes))
    return target.risk(shares), shares


def _target(task: Task) -> Target:
    """Return the task's classes, in the order in which a list in `pred` gives their shares."""
    classes, positive = (
        names_in(names, ()) for names in (task.labels.target, task.labels.positive)
    )
    return Target("classes", tuple(classes), tuple(positive))


def _lists(table: Table, column: str, size: int) -> Floats:
    """Read cells such as [0.1, 0.9], with or without commas."""
    text = table.text(column)
    items = text.str.extract_all(r"[^\s,\[\]]+")
    numbers = items.list.eval(pl.element().cast(pl.Float64, strict=False))
    finite = numbers.list.eval(pl.element().is_finite().fill_null(False)).list.all()
    fault = f"{column!r} is {{}}. Write a list of {size} numbers"
    table.require(finite & (numbers.list.len() == size), fault, text)
    return numbers.list.to_array(size).to_numpy()
