"""What an evaluation found, and the files that it is written to."""

import json
import logging
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import examples
from earlyrisk._utils.files import PathLike, check_destination, drafts, remove_output, write_text
from earlyrisk.data.columns.formulas import write_csv
from earlyrisk.data.run import Run
from earlyrisk.evaluation.audit.finding import Finding, audit_lines
from earlyrisk.evaluation.provenance import shareable_settings
from earlyrisk.metrics.bootstrap import Intervals
from earlyrisk.metrics.groups import Breakdown
from earlyrisk.metrics.outcomes import Metrics
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.rounds import by_round
from earlyrisk.metrics.summary import Summary
from earlyrisk.models.policies.base import Policy
from earlyrisk.report.cohort import Report
from earlyrisk.report.figures import OPTIONAL
from earlyrisk.report.headlines import headlines
from earlyrisk.report.rendering import framed
from earlyrisk.report.tables import write_tables

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` found. Print it for the findings in words; a notebook shows the report.

    `metrics`, `intervals` and `run` are those of the first model.

    Attributes
    ----------
    summary : Summary
        Every model's figures. By the model's name, `summary.models` has its `metrics` and
        `intervals`; `summary.differences` the same for its paired difference from the first model;
        `summary.revisable` the same with answers revisable; `summary.confusion` its confusion
        matrices; and `summary.chance` whether it is better than chance.
    repeats : dict of str to list of Run
        By model, the out-of-fold run of each repeat.
    rules : dict of str to list
        By model, the policy that each training fold settled on.
    settings : dict
        What is needed to repeat the evaluation, but for paths and terms.
    description : str
        What was measured, in a few sentences.
    audit : list
        The audit's findings. They may name terms and subjects, which the written files leave out.
    groups : dict
        The errors by each column that `by` named.
    features : dict of str to float, or None
        If a model selects among the 256 features, each chi-squared above 0, the best first.

    Examples
    --------
    >>> import earlyrisk as er
    >>> result = er.evaluate(er.read("study/"), ["tfidf", "ss3"], repeats=1, permutations=0)
    >>> low, high = result.intervals["auc"]
    >>> low <= result.metrics["auc"] <= high
    True
    >>> list(result.summary.differences)
    ['ss3']
    """

    summary: Summary
    repeats: dict[str, list[Run]]
    rules: dict[str, list[Policy]]
    settings: dict[str, Any]
    description: str
    #: By model, the run of each repeat beside its labels.
    readings: dict[str, list[Readings]]
    audit: list[Finding]
    groups: dict[str, Breakdown]
    features: dict[str, float] | None

    @property
    def metrics(self) -> Metrics:
        """The first model's metrics by name, such as "auc" or "erde30". None is undefined."""
        return next(iter(self.summary.models.values())).metrics

    @property
    def intervals(self) -> Intervals:
        """The 95% interval of each of those metrics, or None where the data set no bound."""
        return next(iter(self.summary.models.values())).intervals

    @property
    def runs(self) -> dict[str, Run]:
        """Each model's out-of-fold run. With repeats, it is that of the first."""
        return {name: runs[0] for name, runs in self.repeats.items()}

    @property
    def run(self) -> Run:
        """The first model's out-of-fold run."""
        return next(iter(self.runs.values()))

    def by_round(self) -> pl.DataFrame:
        """Compute every metric as it stood after each round.

        Returns
        -------
        polars.DataFrame
            A row for each model, round and reading. The reading is "final", where the first alert
            stands, or "revisable", where each answer replaces the last.

        Examples
        --------
        >>> import earlyrisk as er
        >>> result = er.evaluate(er.read("study/"), "tfidf", repeats=1, permutations=0)
        >>> result.by_round().columns[:4]
        ['model', 'round', 'reading', 'auc']
        """
        return by_round(self.readings)

    def to_json(self) -> str:
        """Return the content of metrics.json, which holds no ids and no text from posts.

        Returns
        -------
        str
            The summary, the audit, the errors by group, the rules and the settings, as JSON.

        Examples
        --------
        >>> import json
        >>> import earlyrisk as er
        >>> result = er.evaluate(er.read("study/"), "tfidf", repeats=1, permutations=0)
        >>> json.loads(result.to_json())["at_risk"]
        12
        """
        rules = {
            name: [
                {key: value for key, value in shareable_settings(rule).items() if value is not None}
                for rule in by_fold
            ]
            for name, by_fold in self.rules.items()
        }
        settings = self.settings | {"earlyrisk": version("earlyrisk")}
        return json.dumps(
            asdict(self.summary)
            | {"audit": [asdict(finding.shareable()) for finding in self.audit]}
            | {"groups": {column: asdict(errors) for column, errors in self.groups.items()}}
            | {"features": self.features}
            | {"rules": rules, "settings": settings, "description": self.description},
            indent=2,
        )

    def to_html(self) -> str:
        """Return the report that `write_html` writes."""
        return self._report.to_html()

    def write_html(self, path: PathLike) -> None:
        """Write the report: one page that works offline, and holds no ids and no text from posts.

        Parameters
        ----------
        path : path
            The HTML file to write.

        Examples
        --------
        >>> import earlyrisk as er
        >>> result = er.evaluate(er.read("study/"), "tfidf", repeats=1, permutations=0)
        >>> result.write_html("report.html")
        """
        write_text(path, output_kinds.REPORT, self.to_html())

    def write_figures(self, folder: PathLike) -> None:
        """Write each of the report's figures as an SVG file.

        Parameters
        ----------
        folder : path
            The folder to write to.

        Examples
        --------
        >>> import earlyrisk as er
        >>> result = er.evaluate(er.read("study/"), "tfidf", repeats=1, permutations=0)
        >>> result.write_figures("figures/")
        """
        with drafts() as draft:
            for name, drawing in self._report.drawings().items():
                draft(Path(folder, name), output_kinds.FIGURE).write_text(drawing, "utf-8")

    def write_tables(self, path: PathLike) -> None:
        """Write the tables for a paper.

        Parameters
        ----------
        path : path
            The file to write: Markdown if its name ends in .md, or LaTeX if it ends in .tex.

        Examples
        --------
        >>> import earlyrisk as er
        >>> result = er.evaluate(er.read("study/"), "tfidf", repeats=1, permutations=0)
        >>> result.write_tables("tables.tex")
        """
        write_tables(path, self.summary)

    def write(self, folder: PathLike, *, answers: bool = False) -> None:
        """Write all that `evaluate --out` does: the runs, metrics.json, report.html and figures/.

        The run is run.csv or, with several models, run-MODEL.csv. The figures of an earlier
        evaluation in the folder are removed. Its other runs stay, as they may be the only copy.

        Parameters
        ----------
        folder : path
            The folder to write to.
        answers : bool, default=False
            Whether to add each round's own answer to the runs, to score them as revisable.

        Examples
        --------
        >>> import os
        >>> import earlyrisk as er
        >>> result = er.evaluate(er.read("study/"), "tfidf", repeats=1, permutations=0)
        >>> result.write("results/")
        >>> sorted(os.listdir("results"))
        ['figures', 'metrics.json', 'report.html', 'run.csv']
        """
        folder = Path(folder)
        check_destination(folder, folder=True)
        runs, drawings = self._runs_by_file(folder), self._report.drawings()
        with drafts() as draft:
            for file, run in runs.items():
                write_csv(draft(file, output_kinds.RUN), run.to_frame(answers=answers))
            metrics = draft(folder / "metrics.json", output_kinds.METRICS)
            metrics.write_text(self.to_json() + "\n", "utf-8")
            draft(folder / "report.html", output_kinds.REPORT).write_text(self.to_html(), "utf-8")
            for name, drawing in drawings.items():
                draft(folder / "figures" / name, output_kinds.FIGURE).write_text(drawing, "utf-8")
        for file in folder.glob("figures/*.svg"):
            if file.name not in drawings and OPTIONAL.fullmatch(file.name):
                remove_output(file, output_kinds.FIGURE)
        runs_there = {*folder.glob("run.csv"), *folder.glob("run-*.csv")}
        if earlier := sorted(file.name for file in runs_there - set(runs)):
            log.warning("%s also holds runs of another evaluation: %s.", folder, examples(earlier))

    def _runs_by_file(self, folder: Path) -> dict[Path, Run]:
        runs = {}
        for name, repeats in self.repeats.items():
            stem = run_stem(name, is_alone=len(self.repeats) == 1)
            runs[folder / f"{stem}.csv"] = repeats[0]
            if len(repeats) > 1:
                for number, run in enumerate(repeats, 1):
                    runs[folder / f"{stem}-repeat{number}.csv"] = run
        return runs

    @cached_property
    def _report(self) -> Report:
        return Report(
            summary=self.summary,
            readings=self.readings,
            description=self.description,
            audit=[finding.message for finding in self.audit],
            groups=self.groups,
            features=self.features,
            settings=self.settings,
        )

    def _repr_html_(self) -> str:
        return framed(self.to_html(), "Cohort report")

    def __repr__(self) -> str:
        return "\n".join([self.description, *headlines(self.summary), *audit_lines(self.audit)])


def run_stem(model: str, *, is_alone: bool) -> str:
    """Return the name, without its suffix, of the file that a model's run is written to."""
    return "run" if is_alone else re.sub(r"[/\\:]", "-", f"run-{model}")
