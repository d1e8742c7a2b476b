"""What the audit finds in each cohort, and its part of the time that `evaluate` takes."""

import time

import polars as pl
from common import COMPOSED, REAL, parser
from printing import print_header, print_row

import earlyrisk as er
from earlyrisk.audit import audit


def timed_audit(cohort: er.Cohort) -> tuple[float, str]:
    start = time.perf_counter()
    kinds = [finding.kind for finding in audit(cohort)]
    cohort.labelled()  # which looks for duplicates again, for the folds
    return time.perf_counter() - start, ", ".join(kinds) or "none"


def enlarged(cohort: er.Cohort, times: int) -> er.Cohort:
    """Each copy has its posts dealt out afresh, so that no timeline is another's."""
    copies = [
        cohort.posts.with_columns(pl.col("subject") + f"-{copy}", pl.col("text").shuffle(copy))
        for copy in range(times)
    ]
    labels = {
        f"{one}-{copy}": label for one, label in cohort.labels.items() for copy in range(times)
    }
    return er.Cohort.from_frame(pl.concat(copies), labels)


def main() -> None:
    data = parser(__doc__).parse_args().data
    print_header("Cohort", "Posts", "Findings", "Audit, s")
    cohorts = {name: er.read(data / name) for name in ["composed-depression-es", *REAL, *COMPOSED]}
    cohorts |= {f"esconv x {times}": enlarged(cohorts["esconv"], times) for times in (10, 100)}
    seconds = {}
    for name, cohort in cohorts.items():
        seconds[name], kinds = timed_audit(cohort)
        print_row([name, len(cohort.posts), kinds, seconds[name]])
    # The smallest cohort is the worst case, and its audit came first, and loaded the languages.
    start = time.perf_counter()
    er.evaluate(cohorts["composed-depression-es"])
    whole = time.perf_counter() - start
    print(
        f"\nevaluate on the first: {whole:.1f} s; audit {next(iter(seconds.values())) / whole:.1%}"
    )


if __name__ == "__main__":
    main()
