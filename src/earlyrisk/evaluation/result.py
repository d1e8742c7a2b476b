"""What an evaluation found, and the files that it is written to."""

import json
import logging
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
from earlyrisk.data.run import Run, run_stem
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
    """`metrics`, `intervals` and `run` are the first model's. The other fields go by model."""

    summary: Summary
    #: A run for each repeat. Without repeats there is one.
    repeats: dict[str, list[Run]]
    #: The rule that each training fold settled on.
    rules: dict[str, list[Policy]]
    #: What is needed to repeat it, but for paths and terms.
    settings: dict[str, Any]
    description: str
    readings: dict[str, list[Readings]]
    #: It may name terms and subjects, which no file that is written does.
    audit: list[Finding]
    #: The errors by each column that `by` named.
    groups: dict[str, Breakdown]
    #: Each feature's chi-squared above 0, best first, if a model selects among them.
    features: dict[str, float] | None

    @property
    def metrics(self) -> Metrics:
        return next(iter(self.summary.models.values())).metrics

    @property
    def intervals(self) -> Intervals:
        return next(iter(self.summary.models.values())).intervals

    @property
    def runs(self) -> dict[str, Run]:
        """Each model's run, or that of its first repeat."""
        return {name: runs[0] for name, runs in self.repeats.items()}

    @property
    def run(self) -> Run:
        return next(iter(self.runs.values()))

    def by_round(self) -> pl.DataFrame:
        """Return every metric after each round, in a row for each model, round and reading."""
        return by_round(self.readings)

    def to_json(self) -> str:
        rules = {
            name: [
                {key: one for key, one in shareable_settings(rule).items() if one is not None}
                for rule in by_fold
            ]
            for name, by_fold in self.rules.items()
        }
        settings = self.settings | {"earlyrisk": version("earlyrisk")}
        return json.dumps(
            asdict(self.summary)
            | {"audit": [asdict(finding.shareable()) for finding in self.audit]}
            | {"groups": {column: asdict(one) for column, one in self.groups.items()}}
            | {"features": self.features}
            | {"rules": rules, "settings": settings, "description": self.description},
            indent=2,
        )

    def to_html(self) -> str:
        return self._report.to_html()

    def write_html(self, path: PathLike) -> None:
        write_text(path, output_kinds.REPORT, self.to_html())

    def write_figures(self, folder: PathLike) -> None:
        """Write each of the report's figures as an SVG file."""
        with drafts() as draft:
            for name, drawing in self._report.drawings().items():
                draft(Path(folder, name), output_kinds.FIGURE).write_text(drawing, "utf-8")

    def write_tables(self, path: PathLike) -> None:
        """Write the tables for a paper: Markdown if the name ends in .md, or LaTeX for .tex."""
        write_tables(path, self.summary)

    def write(self, folder: PathLike, *, answers: bool = False) -> None:
        """Write run.csv (or run-MODEL.csv for each), metrics.json, report.html and figures/.

        An earlier evaluation's figures go. Its runs stay, as they may be the only copy.
        """
        folder, runs = Path(folder), {}
        check_destination(folder, folder=True)
        for name, repeats in self.repeats.items():
            stem = run_stem(name, is_alone=len(self.repeats) == 1)
            runs[folder / f"{stem}.csv"] = repeats[0]
            for number, run in enumerate(repeats if len(repeats) > 1 else [], 1):
                runs[folder / f"{stem}-repeat{number}.csv"] = run
        drawings = self._report.drawings()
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
