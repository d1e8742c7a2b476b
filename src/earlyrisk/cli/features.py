"""The command `features`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import earlyrisk as er
from earlyrisk import output_kinds
from earlyrisk.cli import options
from earlyrisk.cli.grouping import with_groups
from earlyrisk.cli.outputs import check_csv
from earlyrisk.errors import InputError

log = logging.getLogger(__name__)


@with_groups
def features(
    data: options.Data,
    *,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write each subject's features to this CSV file.")
    ] = None,
    ranking: Annotated[
        Path | None, Option(metavar="FILE", help="Write the whole ranking to this CSV file.")
    ] = None,
    compare: Annotated[
        Path | None, Option(metavar="DATA", help="Rank another cohort's features beside these.")
    ] = None,
    lexicon: Annotated[
        Path | None, Option(metavar="FILE", help="Word lists to use in place of the built-in ones.")
    ] = None,
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
) -> None:
    """Write the 256 features of feature-forest or, without --out, print their ranking."""
    from earlyrisk.columns.formulas import write_table
    from earlyrisk.readers import read_cohort

    for file, kind in ((out, output_kinds.FEATURE_TABLE), (ranking, output_kinds.RANKING)):
        check_csv(file, kind, data, labels, compare, lexicon, files.authors)
    if out and ranking and out.resolve() == ranking.resolve():
        raise InputError("--out and --ranking name one file. Give each its own.")
    cohort = read_cohort(data, labels, labelling.options(), files.options())
    if not (cohort.labels or out):
        raise InputError(
            f"{data} has no labels to rank the features by. Name their file with --labels, or "
            "write the features alone with --out FILE."
        )
    if ranking or compare or not out:
        from earlyrisk.cli.printing import print_ranking

        ranks = er.rank_features(cohort, lexicon=lexicon)
        if compare:
            other = read_cohort(compare, None, labelling.options(), files.options())
            ranks = er.compare_rankings(ranks, er.rank_features(other, lexicon=lexicon))
        print_ranking(ranks, [data, compare] if compare else [data])
        if ranking:
            write_table(ranking, output_kinds.RANKING, ranks)
            log.info("Wrote %s.", ranking)
    if out:
        write_table(out, output_kinds.FEATURE_TABLE, er.feature_table(cohort, lexicon=lexicon))
        log.info("Wrote %s.", out)
