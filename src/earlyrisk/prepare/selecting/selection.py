"""Label a cohort by hashtags and self-reports, and mask the terms that selected it."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike, draft_of
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.formulas import write_csv
from earlyrisk.data.columns.label_options import LabelOptions
from earlyrisk.data.columns.labels import read_labels
from earlyrisk.data.columns.table import Table, to_parquet
from earlyrisk.data.columns.zones import as_written
from earlyrisk.data.read_report import ReadReport
from earlyrisk.features.keywords import masked
from earlyrisk.prepare.selecting.profiles import read_follows, read_profiles
from earlyrisk.prepare.selecting.rules import Rules, read_rules
from earlyrisk.prepare.selecting.steps import Count, Sieve, every_keyword, gather_facts
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import table_in, unwrapped
from earlyrisk.readers.reading import read_posts
from earlyrisk.readers.table.loading import read_table

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """`cohort` has the selected subjects' masked posts. `labels` has a reason for every subject.

    `posts` counts, by class, all posts, those that were masked, and those that it left blank.
    """

    cohort: Cohort
    labels: pl.DataFrame
    counts: list[Count]
    posts: dict[str, dict[str, int]]
    rules: Rules

    def to_json(self) -> str:
        steps = [asdict(count) for count in self.counts]
        summary = {"subjects": len(self.labels), "steps": steps, "posts": self.posts}
        return json.dumps(summary | {"rules": self.rules}, indent=2)

    def write(self, folder: PathLike) -> None:
        """Write posts.parquet, labels.csv and selection.json to a new or empty folder."""
        posts = as_written(self.cohort.posts, self.cohort.read_report.zoneless)
        with draft_of(folder, output_kinds.COHORT_FOLDER) as draft:
            draft.mkdir()
            (draft / "posts.parquet").write_bytes(to_parquet(posts))
            write_csv(draft / "labels.csv", self.labels)
            (draft / "selection.json").write_text(self.to_json() + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        last = self.counts[-1]
        return f"Selection({last.at_risk} at risk, {last.controls} controls, of {len(self.labels)})"


def select(
    data: PathLike,
    *,
    subjects: PathLike | None = None,
    follows: PathLike | None = None,
    rules: PathLike | Mapping[str, Any] | None = None,
    **reading: Any,
) -> Selection:
    """Select subjects at risk and controls from a folder of posts, subjects and perhaps follows.

    `subjects` and `follows` name other tables. `rules` is a TOML file, or a mapping of the same
    shape, that is laid over the defaults. `timezone`, `columns`, `date_order`, `sheet`, `author`
    and `all_authors` are those of `earlyrisk.read`.
    """
    return select_by(read_rules(rules), Path(data), subjects, follows, ReadOptions.of(**reading))


def select_by(
    rules: Rules,
    data: Path,
    subjects: PathLike | None,
    follows: PathLike | None,
    options: ReadOptions,
) -> Selection:
    data = unwrapped(data)
    if not data.exists():
        raise InputError(f"{data}: there is no such folder. Check the path.")
    subjects, follows = subjects or table_in(data, "subjects"), follows or table_in(data, "follows")
    if subjects is None:
        raise InputError(
            f"{data}: there is no table of subjects, and those at risk are known by their bios. "
            "Put a subjects.csv (subject, bio) in the folder, or name a file with --subjects."
        )
    table = read_table(Path(subjects), options)
    whole = read_posts(data, options, table)
    posts, read_report = whole.posts, ReadReport(zoneless=whole.read_report.zoneless)
    profiles = read_profiles(table, posts["subject"].unique(maintain_order=True))
    keywords = every_keyword(rules)
    posts = posts.with_columns(suspect=keywords.may_be_in(posts["text"]))
    facts = gather_facts(posts, profiles, rules).sort("subject")
    pairs = read_follows(read_table(Path(follows), options), facts["subject"]) if follows else None
    sieve = Sieve(facts, pairs, rules)
    _check_counts(data, sieve.counts)

    chosen = sieve.labels.drop_nulls("label").select("subject", "label")
    posts = posts.join(chosen, "subject", maintain_order="left")
    rows = posts["suspect"].arg_true()
    texts = posts["text"].clone().scatter(rows, masked(posts["text"][rows], keywords))
    labels = read_labels(Table.of(chosen, "labels"), LabelOptions(), chosen["subject"].to_list())
    cohort = Cohort(
        posts.drop("label", "suspect").with_columns(text=texts), labels, read_report=read_report
    )
    return Selection(cohort, sieve.labels, sieve.counts, _count_posts(posts, texts), rules)


def _check_counts(data: PathLike, counts: list[Count]) -> None:
    last = counts[-1]
    if not last.at_risk + last.controls:
        fatal = next(count for count in counts if not count.at_risk + count.controls)
        raise InputError(
            f"{data}: no subject is left after the step {fatal.step!r}. Give keywords or limits "
            "that suit this data with --rules; --print-rules shows the defaults."
        )
    if not last.at_risk or not last.controls:
        log.warning("All the selected subjects are of one class, so no model can be trained.")


def _count_posts(posts: pl.DataFrame, texts: pl.Series) -> dict[str, dict[str, int]]:
    changed = posts["text"] != texts
    tallies = pl.DataFrame({"masked": changed, "left_blank": changed & (texts == "")})
    return {
        name: tallies.filter(posts["label"] == label)
        .select(pl.len().alias("all"), pl.all().sum())
        .row(0, named=True)
        for name, label in (("at_risk", 1), ("controls", 0))
    }
