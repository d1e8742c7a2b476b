"""Label a cohort by hashtags and self-reports, and mask the terms that selected it."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError, counted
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
from earlyrisk.prepare.selecting.steps import Count, Screening, every_keyword, gather_facts
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import table_in, unwrapped
from earlyrisk.readers.reading import read_posts
from earlyrisk.readers.table.loading import read_table

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The result of `earlyrisk.select`.

    Attributes
    ----------
    cohort : Cohort
        The selected subjects, with the keywords masked in their posts.
    labels : polars.DataFrame
        The `subject`, `label` and `reason` of everyone. The label is null for those left out.
    counts : list of Count
        How many subjects were `at_risk`, and how many were `controls`, after each `step`.
    posts : dict
        For each class, the counts of all posts, of masked ones, and of those left blank by masking.
    rules : dict
        The rules that were applied.

    Examples
    --------
    >>> import earlyrisk as er
    >>> selection = er.select("export/")
    >>> selection.labels.columns
    ['subject', 'label', 'reason']
    >>> selection.counts[-1].at_risk
    3
    """

    cohort: Cohort
    labels: pl.DataFrame
    counts: list[Count]
    posts: dict[str, dict[str, int]]
    rules: Rules

    def to_json(self) -> str:
        """Return the counts and the rules as JSON."""
        steps = [asdict(count) for count in self.counts]
        summary = {"subjects": len(self.labels), "steps": steps, "posts": self.posts}
        return json.dumps(summary | {"rules": self.rules}, indent=2)

    def write(self, folder: PathLike) -> None:
        """Write posts.parquet, labels.csv and selection.json, which read back as a cohort.

        Parameters
        ----------
        folder : str or Path
            A new or empty folder, or one that holds an earlier cohort written by earlyrisk.

        Examples
        --------
        >>> import earlyrisk as er
        >>> er.select("export/").write("selected/")
        >>> len(er.read("selected/").subjects)
        9
        """
        posts = as_written(self.cohort.posts, self.cohort.read_report.zoneless)
        with draft_of(folder, output_kinds.COHORT_FOLDER) as draft:
            draft.mkdir()
            (draft / "posts.parquet").write_bytes(to_parquet(posts))
            write_csv(draft / "labels.csv", self.labels)
            (draft / "selection.json").write_text(self.to_json() + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        last = self.counts[-1]
        controls = counted(last.controls, "control")
        return f"Selection({last.at_risk:,} at risk, {controls}, of {len(self.labels):,})"


def select(
    data: PathLike,
    *,
    subjects: PathLike | None = None,
    follows: PathLike | None = None,
    rules: PathLike | Mapping[str, Any] | None = None,
    **reading: Any,
) -> Selection:
    """Label subjects by their hashtags and bios, and mask the keywords that selected them.

    A subject is at risk if they used a risk hashtag and report the condition in their bio. A
    control used a control hashtag, and has no risk word in their bio or posts.

    Parameters
    ----------
    data : str or Path
        A folder with tables of posts, of subjects (with a column `bio`) and perhaps of follows.
    subjects : str or Path, optional
        Another file to take as the table of subjects.
    follows : str or Path, optional
        Another file to take as the table of who follows whom. Those who follow or are followed by
        a selected subject are screened too, and need no hashtag.
    rules : str, Path or mapping, optional
        A TOML file, or a mapping of the same shape, whose keywords and limits replace the
        defaults. `earlyrisk select --print-rules` shows those.
    **reading
        The options of `earlyrisk.read` for reading posts, such as `timezone` and `columns`.

    Returns
    -------
    Selection
        The cohort, everyone's label with its reason, and the counts after each step.

    Examples
    --------
    >>> import earlyrisk as er
    >>> er.select("export/", rules={"limits": {"fewest_posts": 20}})
    Selection(3 at risk, 6 controls, of 9)
    """
    return select_by(read_rules(rules), Path(data), subjects, follows, ReadOptions.of(**reading))


def select_by(
    rules: Rules,
    data: Path,
    subjects: PathLike | None,
    follows: PathLike | None,
    options: ReadOptions,
) -> Selection:
    """Do as `select` does, with rules and options that have already been read."""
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
    screening = Screening(facts, pairs, rules)
    _check_counts(data, screening.counts)

    chosen = screening.labels.drop_nulls("label").select("subject", "label")
    posts = posts.join(chosen, "subject", maintain_order="left")
    rows = posts["suspect"].arg_true()
    texts = posts["text"].clone().scatter(rows, masked(posts["text"][rows], keywords))
    labels = read_labels(Table.of(chosen, "labels"), LabelOptions(), chosen["subject"].to_list())
    cohort = Cohort(
        posts.drop("label", "suspect").with_columns(text=texts), labels, read_report=read_report
    )
    return Selection(cohort, screening.labels, screening.counts, _count_posts(posts, texts), rules)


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
