"""A cohort's profiles of symptoms, as three tables. No labels are read."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

from earlyrisk._utils import output_kinds
from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike, check_destination, drafts
from earlyrisk._utils.output_kinds import OutputKind
from earlyrisk._utils.progress import progress
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.formulas import escape_formulas
from earlyrisk.data.duplicates import PERSON
from earlyrisk.data.redaction.redact import with_common_words
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Batch
from earlyrisk.features.blocks import blocks
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.sources import has_text, settled_sources
from earlyrisk.features.symptoms.anchors import ALL, Anchors, read_anchors
from earlyrisk.features.symptoms.findings import TOP, Findings
from earlyrisk.features.symptoms.measures import choose_measure
from earlyrisk.features.symptoms.sentence_model import read_signs
from earlyrisk.features.symptoms.urgent import encoder_for_urgent
from earlyrisk.report.parts import masked_sentences

log = logging.getLogger(__name__)

_DECIMALS = 4
#: Names a column, and stands in place of a symptom beside an urgent sentence.
_URGENT = "urgent"


class Profiles(NamedTuple):
    """A cohort's symptom profiles, as three tables.

    The values rank people. They are no probability of a diagnosis, and no questionnaire's scores.

    Attributes
    ----------
    profile : polars.DataFrame
        A row for each subject and k, with the score `overall`, whether that post is `urgent`, and
        each symptom's level.
    summary : polars.DataFrame
        A row for each subject: the same values after their last post, the peak of `overall`, the
        strongest symptom, and how many posts are `urgent`. Subjects with any come first.
    sentences : polars.DataFrame
        Every urgent sentence, and then the strongest of each subject and symptom, with names and
        addresses masked.
    """

    profile: pl.DataFrame
    summary: pl.DataFrame
    sentences: pl.DataFrame

    def write(self, folder: PathLike) -> None:
        """Write profile.csv, summary.csv and sentences.csv, readable by their owner alone.

        Parameters
        ----------
        folder : path
            The folder to write to. It is made if need be.

        Examples
        --------
        >>> import earlyrisk as er
        >>> er.symptoms(er.read("new-study/"), condition="depression").write("profiles/")
        """
        write_parts([self], Path(folder))


def symptoms(
    cohort: Cohort,
    *,
    condition: str | Sequence[str] = ALL,
    anchors: PathLike | None = None,
    top: int = TOP,
    encoder: Encoder | PathLike | None = None,
) -> Profiles:
    """Measure how much each subject's posts show of each symptom, and flag urgent posts.

    No labels are needed. The sentence model reads each sentence. With `anchors`, or with another
    encoder than the default, sentences are compared with example sentences instead. The values
    rank people. They are no probability of a diagnosis, and no questionnaire's scores.

    Parameters
    ----------
    cohort : Cohort
        The posts.
    condition : str or list of str, default="all"
        Any of "depression", "eating", "anxiety", "suicide" and "gambling", or single symptoms.
    anchors : path, optional
        A TOML file of your own symptoms, each with sentences that express it.
    top : int, default=3
        How many sentences to keep for each subject and symptom. Urgent ones are all kept.
    encoder : Encoder, str or path, optional
        The text encoder.

    Returns
    -------
    Profiles
        The frames `profile` (a row for each post), `summary` (a row for each subject) and
        `sentences` (the strongest ones), and the method `write(folder)`.

    Examples
    --------
    >>> import earlyrisk as er
    >>> profiles = er.symptoms(er.read("new-study/"), condition="depression")
    >>> len(profiles.profile), len(profiles.summary)
    (120, 12)
    >>> profiles.profile.columns[:3]
    ['subject', 'k', 'overall']
    """
    encoder = encoder if isinstance(encoder, Encoder) else Encoder(encoder)
    parts = in_parts(cohort, read_anchors(anchors, condition), encoder, top)
    return _joined(parts)


def in_parts(cohort: Cohort, anchors: Anchors, encoder: Encoder, top: int) -> Iterator[Profiles]:
    """Yield the profiles of a block of subjects at a time. The input is checked at once."""
    if top < 0:
        raise InputError(f"top is {top}. Give a whole number of sentences, from 0.")
    settled_sources((), ["text"] if has_text(cohort.posts) else [])  # Refuse posts without text.
    names = [symptom.name for symptom in anchors.symptoms]
    measure, for_urgent = choose_measure(anchors, encoder), encoder_for_urgent(encoder)

    def parts() -> Iterator[Profiles]:
        with progress("Profiling", len(cohort.posts)) as report:
            for part in _whole_subjects(cohort):
                batch = Batch.of(part, ["embeddings"], encoder)
                findings, urgency = Findings.of(batch, measure), None
                if for_urgent:
                    if for_urgent is not encoder:
                        batch = Batch.of(part, ["embeddings"], for_urgent)
                    urgency = read_signs(batch.embeddings).urgency
                yield _tables(part, findings, urgency, names, top)
                report(len(part.posts))

    return parts()


def files_in(folder: Path) -> dict[Path, OutputKind]:
    return {
        folder / "profile.csv": output_kinds.SYMPTOM_PROFILE,
        folder / "summary.csv": output_kinds.SYMPTOM_SUMMARY,
        folder / "sentences.csv": output_kinds.SYMPTOM_SENTENCES,
    }


def write_parts(parts: Iterable[Profiles], folder: Path) -> pl.DataFrame:
    """Write the tables, and return the summary. Earlier files are replaced once all are written.

    The profile is written part by part. The other two wait, so that what is urgent can come first.
    """
    check_destination(folder, folder=True)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with drafts() as draft:
        profile, summary, sentences = (draft(*output) for output in files_in(folder).items())
        waiting: list[Profiles] = []
        for part in parts:
            with profile.open("ab") as whole:
                escape_formulas(part.profile).write_csv(whole, include_header=not waiting)
            waiting.append(part._replace(profile=pl.DataFrame()))
        tables = _joined(waiting)
        for file, table in ((summary, tables.summary), (sentences, tables.sentences)):
            with file.open("ab") as whole:
                escape_formulas(table).write_csv(whole)
    return tables.summary


def _joined(parts: Iterable[Profiles]) -> Profiles:
    """Join the parts, with the urgent subjects and their sentences first."""
    profile, summary, sentences = map(pl.concat, zip(*parts, strict=True))
    is_urgent = pl.col("symptom") == _URGENT
    return Profiles(
        profile,
        summary.sort(pl.col(_URGENT) == 0, maintain_order=True),
        sentences.sort(~is_urgent, ~is_urgent.any().over("subject"), maintain_order=True),
    )


def _whole_subjects(cohort: Cohort) -> Iterator[Cohort]:
    writers = cohort.posts.select(PERSON).to_series()
    read_report = with_common_words(cohort.read_report, cohort.posts["text"], writers)
    return (
        Cohort(posts, read_report=read_report)
        for posts in blocks([cohort.posts], whole_timelines=True)
    )


def _tables(
    part: Cohort, findings: Findings, urgency: Floats | None, names: list[str], top: int
) -> Profiles:
    """Return the tables of some subjects. Without each sentence's `urgency`, `urgent` is blank."""
    levels = pl.DataFrame(findings.levels().round(_DECIMALS), names, orient="row")
    flags = None if urgency is None else Timelines(findings.counts).count(urgency > 0) > 0
    profile = part.posts.select(
        "subject",
        k=part.timelines.k,
        overall=findings.scores()[0].round(_DECIMALS),
        urgent=pl.lit(flags).cast(pl.Int8),
    ).hstack(levels)
    sentences = _strongest(profile, findings, names, top)
    if urgency is not None:
        rows = np.flatnonzero(urgency > 0)
        urgent = pl.repeat(_URGENT, len(rows), eager=True)
        listed = _sentences(profile, findings, rows, urgent, expit(urgency[rows]), urgent)
        sentences = pl.concat([listed, sentences])
    return Profiles(profile, _summary(profile, findings, names), _quoted(sentences, part))


def _summary(profile: pl.DataFrame, findings: Findings, names: list[str]) -> pl.DataFrame:
    overall, urgent = pl.col("overall"), pl.col(_URGENT)
    summary = profile.group_by("subject", maintain_order=True).agg(
        pl.col("k").last().alias("posts"),
        overall.last(),
        overall.max().alias("peak"),
        pl.col("k").get(overall.arg_max()).alias("peak_k"),
        pl.when(urgent.count() > 0).then(urgent.sum()),
        pl.col(names).last(),
    )
    # Some symptom is always the highest, so name it only if there is a sentence that supports it.
    strongest = (
        _strongest(profile, findings, names, top=1)
        .group_by("subject")
        .agg(strongest=pl.col("nearest").get(pl.col("similarity").arg_max()))
    )
    summary = summary.join(strongest, "subject", "left", maintain_order="left")
    return summary.select(pl.exclude(_URGENT, *names), _URGENT, *names)


def _strongest(
    profile: pl.DataFrame, findings: Findings, names: list[str], top: int
) -> pl.DataFrame:
    rows, symptoms = findings.strongest(top)
    values, named = findings.values, pl.Series(names)
    nearest = named.gather(values[rows].argmax(axis=1))
    return _sentences(
        profile, findings, rows, named.gather(symptoms), values[rows, symptoms], nearest
    )


def _sentences(
    profile: pl.DataFrame,
    findings: Findings,
    rows: Ints,
    symptoms: pl.Series,
    values: Floats,
    nearest: pl.Series,
) -> pl.DataFrame:
    """Return the table of the sentences in these rows, as yet without their text."""
    posts, places = findings.places(rows)
    return pl.DataFrame(
        {
            "subject": profile["subject"].gather(posts),
            "symptom": symptoms,
            "similarity": values.astype(float).round(_DECIMALS),
            "nearest": nearest,
            "k": profile["k"].gather(posts),
            "sentence": places + 1,
            "row": posts,
        }
    )


def _quoted(sentences: pl.DataFrame, part: Cohort) -> pl.DataFrame:
    """Replace the column `row`, which points to each sentence's post, by its masked text."""
    rows = sentences["row"].unique()
    posts = part.posts[rows]
    masked = masked_sentences(posts["text"], posts.select(PERSON).to_series(), part.read_report)
    by_row = dict(zip(rows, masked, strict=True))
    texts = [by_row[row][place - 1] for row, place in sentences["row", "sentence"].iter_rows()]
    return sentences.drop("row").with_columns(pl.Series("text", texts, pl.String))
