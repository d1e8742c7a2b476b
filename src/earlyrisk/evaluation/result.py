"""What an evaluation found, and the files that it is written to."""

import json
import logging
import re
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk.audit import Finding
from earlyrisk.errors import examples
from earlyrisk.evaluation.provenance import shareable_settings
from earlyrisk.files import PathLike, check_destination, draft_of, write_text
from earlyrisk.policies import Policy
from earlyrisk.report.cohort import Report
from earlyrisk.report.figures import OPTIONAL
from earlyrisk.report.headlines import audit_lines, headlines
from earlyrisk.report.pages import framed
from earlyrisk.report.papers import write_tables
from earlyrisk.run import Run
from earlyrisk.scoring.bootstrap import Intervals
from earlyrisk.scoring.groups import Breakdown
from earlyrisk.scoring.metrics import Metrics
from earlyrisk.scoring.readings import Readings
from earlyrisk.scoring.rounds import by_round
from earlyrisk.scoring.summary import Summary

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
        write_text(path, self.to_html())

    def write_figures(self, folder: PathLike) -> None:
        """Write each of the report's figures as an SVG file."""
        for name, drawing in self._report.drawings().items():
            write_text(Path(folder, name), drawing)

    def write_tables(self, path: PathLike) -> None:
        """Write the tables for a paper: Markdown if the name ends in .md, or LaTeX for .tex."""
        write_tables(path, self.summary)

    def write(self, folder: PathLike, *, answers: bool = False) -> None:
        """Write run.csv (or run-MODEL.csv for each), metrics.json, report.html and figures/.

        An earlier evaluation's figures go. Its runs stay, as they may be the only copy.
        """
        check_destination(Path(folder), folder=True)
        written = set()
        with ExitStack() as drafts:  # no file is replaced until all are written

            def draft(name: str) -> Path:
                check_destination(Path(folder, name), folder=False)
                written.add(Path(folder, name))
                return drafts.enter_context(draft_of(Path(folder, name)))

            for name, runs in self.repeats.items():
                stem = "run" + re.sub(r"[/\\:]", "-", f"-{name}") * (len(self.repeats) > 1)
                runs[0].write_csv(draft(f"{stem}.csv"), answers=answers)
                for number, run in enumerate(runs if len(runs) > 1 else [], 1):
                    run.write_csv(draft(f"{stem}-repeat{number}.csv"), answers=answers)
            draft("metrics.json").write_text(self.to_json() + "\n", "utf-8")
            draft("report.html").write_text(self.to_html(), "utf-8")
            for name, drawing in self._report.drawings().items():
                draft(f"figures/{name}").write_text(drawing, "utf-8")
        for file in set(Path(folder).glob("figures/*.svg")) - written:
            if OPTIONAL.fullmatch(file.name) and file.is_file():
                file.unlink()
        runs_there = {*Path(folder).glob("run.csv"), *Path(folder).glob("run-*.csv")}
        if earlier := sorted(file.name for file in runs_there - written):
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
