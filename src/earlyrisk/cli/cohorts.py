"""The commands that prepare a cohort: `inspect`, `convert` and `select`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, echo

import earlyrisk as er
from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import counted
from earlyrisk._utils.files import check_replaceable
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups

if TYPE_CHECKING:
    from earlyrisk.prepare.selecting.selection import Selection

log = logging.getLogger(__name__)

_OUT = "A .csv, .jsonl or .parquet file, or a new folder for posts, labels and subjects."
_KEY = "Replace ids, clean texts and pictures, and shift dates, by this key. An absent one is made."
_KEEP = "With --pseudonymise: columns of labels or subjects to keep though they may identify."


@with_groups
def inspect(
    data: options.Pooled,
    *,
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
    task: options.TaskName = None,
    mask: options.Mask = None,
    as_json: options.Json = False,
) -> None:
    """Say what was recognised, read and skipped, and audit the cohort."""
    from earlyrisk.features.keywords import without_terms
    from earlyrisk.readers.reading import read_cohort

    reading = files.options(options.Release(task).chosen_task())
    cohort = read_cohort(data, labels, labelling.options(), reading, needs_labels=False, quiet=True)
    inspection = er.inspect(without_terms(cohort, mask))
    echo(inspection.to_json() if as_json else inspection)


@with_groups
def convert(
    data: options.Pooled,
    *,
    out: Annotated[Path, Option(metavar="FILE|DIR", help=_OUT)],
    pseudonymise: Annotated[Path | None, Option(metavar="KEYFILE", help=_KEY)] = None,
    keep: Annotated[str | None, Option(metavar="A,B", help=_KEEP)] = None,
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
    task: options.TaskName = None,
) -> None:
    """Write a plain cohort, with our names for columns and times in ISO 8601."""
    from earlyrisk.prepare.converting import Output

    output = Output(out, pseudonymise, keep)
    reading = files.options(options.Release(task).chosen_task())
    output.convert(data, labels, labelling.options(), reading)


def _print_rules(asked: bool) -> None:
    if asked:
        from earlyrisk.prepare.selecting.rules import default_rules

        echo(default_rules().encode(), nl=False)  # TOML is UTF-8 on any console.
        raise Exit


@with_groups
def select(
    data: Annotated[
        Path,
        Argument(metavar="DATA", help="A folder with posts, subjects.csv and perhaps follows.csv."),
    ],
    *,
    out: Annotated[
        Path, Option(metavar="DIR", help="A new folder for the labels and the masked posts.")
    ],
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="Keywords and limits in TOML, over the defaults.")
    ] = None,
    subjects: Annotated[
        Path | None, Option(metavar="FILE", help="A table of subject and bio, if not the folder's.")
    ] = None,
    follows: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of subject and follows, if not the folder's."),
    ] = None,
    files: options.Files,
    as_json: options.Json = False,
    print_rules: Annotated[
        bool,
        Option(
            "--print-rules", callback=_print_rules, is_eager=True, help="Print the default rules."
        ),
    ] = False,
) -> None:
    """Label subjects by hashtags and bios, and mask those terms in their posts."""
    from earlyrisk.prepare.selecting.rules import read_rules
    from earlyrisk.prepare.selecting.selection import select_by

    check_replaceable(out, output_kinds.COHORT_FOLDER)
    selection = select_by(read_rules(rules), data, subjects, follows, files.options())
    selection.write(out)
    echo(selection.to_json() if as_json else _summary(selection))
    log.info("Wrote %s. Keywords can mislead: check its labels.csv before training.", out)


def _summary(selection: "Selection") -> str:
    def line(title: str, at_risk: object, controls: object, not_applied: str | None = None) -> str:
        note = f"  not applied: {not_applied}" if not_applied else ""
        return f"{title:<32}{at_risk:>9}{controls:>10}{note}"

    lines = [line(f"Of {counted(len(selection.labels), 'subject')}", "at risk", "controls")]
    lines += [
        line(count.step, count.at_risk, count.controls, count.not_applied)
        for count in selection.counts
    ]
    titles = {"all": "Their posts", "masked": "masked", "left_blank": "left blank by that"}
    lines.append("")
    for key, title in titles.items():
        lines.append(line(title, selection.posts["at_risk"][key], selection.posts["controls"][key]))
    return "\n".join(lines)
