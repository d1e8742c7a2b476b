"""The command `evaluate`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option, echo

import earlyrisk as er
from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups
from earlyrisk.cli.outputs import check_chunk_files, check_results, check_tables

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Splitting:
    """The options that say which subjects train, and which are scored."""

    folds: Annotated[
        int | None, Option(metavar="N", help="Folds of cross-validation.  [default: 5]")
    ] = None
    holdout: Annotated[
        float | None, Option(metavar="SHARE", help="Score this share of subjects instead of folds.")
    ] = None
    repeats: Annotated[
        int | None, Option(metavar="N", help="Give the mean over N splits.  [default: 5 if small]")
    ] = None
    test: Annotated[
        Path | None, Option(metavar="DATA", help="Score this cohort instead of folds.")
    ] = None
    test_labels: Annotated[
        Path | None, Option(metavar="FILE", help="The same as --labels, for --test.")
    ] = None
    same_ids: Annotated[
        bool, Option("--same-ids", help="An id in both DATA and --test names two people.")
    ] = False

    def __post_init__(self) -> None:
        if sum(option is not None for option in (self.folds, self.holdout, self.test)) > 1:
            raise InputError("--folds, --holdout and --test are three ways to measure. Give one.")
        if self.test_labels and not self.test:
            raise InputError("--test-labels goes with --test. Name the test cohort too.")


@dataclass(frozen=True)
class Outputs:
    """The options that name files to write."""

    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the run, metrics, report and figures.")
    ] = None
    answers: options.Answers = False
    tables: options.Tables = None
    rounds: options.Rounds = None
    chunk_files: options.ChunkFiles = None

    def check(
        self, models: Sequence[str], chunks: "er.Chunks | None", inputs: Sequence[Path | None]
    ) -> None:
        """Refuse, before any long work, a file that could not be written at the end."""
        check_tables(self.tables, self.rounds, *inputs, out=self.out)
        check_chunk_files(self.chunk_files, chunks, [self.rounds], *inputs)
        if self.out:
            check_results(self.out, models, *inputs)

    def write(self, result: "er.Evaluation") -> None:
        from earlyrisk.data.columns.formulas import write_table

        if self.out:
            result.write(self.out, answers=self.answers)
            log.info("Wrote %s.", self.out)
        for file in self.tables or []:
            result.write_tables(file)
        if self.chunk_files:
            result.run.write_chunks(self.chunk_files)
        if self.rounds:
            write_table(self.rounds, output_kinds.ROUNDS, result.by_round())


@with_groups
def evaluate(
    data: options.Pooled,
    *,
    model: Annotated[
        str,
        Option(metavar="A,B", help=f"From: {options.MODELS}, {options.BUILT_IN}, FILE.py:CLASS."),
    ] = "evidence",
    splitting: Splitting,
    permutations: Annotated[
        int | None, Option(metavar="N", help="Test against N shuffles of the labels, or 0.")
    ] = None,
    mask: options.Mask = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Give the errors by this column of subjects or labels."),
    ] = None,
    ablate: Annotated[
        bool, Option("--ablate", help="Score every combination of text, images and behaviour.")
    ] = False,
    energy: Annotated[
        bool, Option("--energy", help="Estimate each model's energy and CO2 a round.")
    ] = False,
    country: Annotated[
        str | None, Option(metavar="CODE", help="Whose electricity --energy counts, such as ESP.")
    ] = None,
    outputs: Outputs,
    details: options.Details = False,
    as_json: options.Json = False,
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
    release: options.Release,
    training: options.Training,
    scheduler: options.Scheduler = None,
) -> None:
    """Measure models on subjects that they were not trained on."""
    from earlyrisk.cli.printing import print_evaluation
    from earlyrisk.evaluation.audit.finding import audit_lines
    from earlyrisk.features.cluster.connecting import connect
    from earlyrisk.features.symptoms.urgent import UrgentCount
    from earlyrisk.readers.reading import read_cohort

    task, chunks = release.chosen_task(), release.chosen()
    models = training.models(model.split(","))
    # The names of an ablation's runs depend on the cohort's sources, so they are checked later.
    names = [] if ablate else [model.name for model in models]
    outputs.check(names, chunks, [*data, labels, splitting.test, splitting.test_labels])
    if outputs.chunk_files and (len(names) != 1 or splitting.repeats not in (None, 1)):
        raise InputError("--chunk-files writes one run. Name one model, and no repeats.")

    client, reading = connect(scheduler), files.options(task)
    cohort, test = read_cohort(data, labels, labelling.options(), reading), None
    if splitting.test:
        test_labelling = labelling.options_like(cohort)
        test = read_cohort(splitting.test, splitting.test_labels, test_labelling, reading)

    result = er.evaluate(
        cohort,
        models,
        training.chosen_policy(),
        folds=5 if splitting.folds is None else splitting.folds,
        holdout=splitting.holdout,
        repeats=1 if outputs.chunk_files else splitting.repeats,
        permutations=permutations,
        test=test,
        same_ids=splitting.same_ids,
        mask=mask,
        by=by and ",".join(by),
        use=training.use,
        ablate=ablate,
        task=task,
        chunks=chunks,
        energy=energy,
        country=country,
        encoder=training.chosen_encoder(),
        seed=training.seed,
        client=client,
    )

    outputs.write(result)
    if as_json:
        log.info("\n".join(audit_lines(finding.shareable() for finding in result.audit)))
        echo(result.to_json())
    else:
        print_evaluation(result, details=details)
        if not (details or outputs.out):
            log.info("Add --details for the full tables, or --out DIR for a report.")
    if flagged := [run for run in result.runs.values() if run.urgent is not None]:
        runs = f"in {outputs.out}" if outputs.out else "that --out DIR writes"
        UrgentCount().add(flagged[0]).warn(f"the column urgent of the runs {runs}")
