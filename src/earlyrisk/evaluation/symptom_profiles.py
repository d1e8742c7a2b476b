"""A cohort's profiles of symptoms, as three tables. No labels are read."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike, check_destination, drafts
from earlyrisk._utils.output_kinds import OutputKind
from earlyrisk._utils.progress import progress
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.formulas import escape_formulas
from earlyrisk.data.duplicates import PERSON
from earlyrisk.data.redaction.redact import with_common_words
from earlyrisk.features.blocks import blocks
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.sources import has_text, settled_sources
from earlyrisk.features.symptoms.anchors import ALL, Anchors, read_anchors
from earlyrisk.features.symptoms.similarity import TOP, Reading, SymptomEmbeddings
from earlyrisk.report.parts import masked_sentences

_DECIMALS = 4


class Profiles(NamedTuple):
    """A cohort's symptom profiles, as three tables.

    The values are similarities. They are neither probabilities nor a questionnaire's scores.

    Attributes
    ----------
    profile : polars.DataFrame
        A row for each subject and k, with `overall` and a column for each symptom.
    summary : polars.DataFrame
        A row for each subject: the same values after their last post, the peak of `overall`, and
        the strongest symptom.
    sentences : polars.DataFrame
        The strongest sentences of each subject and symptom, with names and addresses masked.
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
    """Measure how similar each subject's posts are to each symptom, after each post.

    Each sentence is compared with anchors, which are example sentences for a symptom. No labels
    are needed. The similarities are neither probabilities nor a questionnaire's scores.

    Parameters
    ----------
    cohort : Cohort
        The posts.
    condition : str or list of str, default="all"
        Any of "depression", "eating", "anxiety" and "suicide", or the names of single symptoms.
    anchors : path, optional
        A TOML file of anchor sentences to use in place of the built-in ones.
    top : int, default=3
        How many sentences to keep for each subject and symptom.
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
    return Profiles(*map(pl.concat, zip(*parts, strict=True)))


def in_parts(cohort: Cohort, anchors: Anchors, encoder: Encoder, top: int) -> Iterator[Profiles]:
    """Yield the profiles of a block of subjects at a time. The input is checked at once."""
    if top < 0:
        raise InputError(f"top is {top}. Give a whole number of sentences, from 0.")
    settled_sources((), ["text"] if has_text(cohort.posts) else [])  # Refuse posts without text.
    names = [symptom.name for symptom in anchors.symptoms]
    directions = SymptomEmbeddings.of(anchors, encoder)

    def parts() -> Iterator[Profiles]:
        with progress("Profiling", len(cohort.posts)) as report:
            for part in _whole_subjects(cohort):
                reading = Reading.of(part.posts["text"], part.timelines, directions, encoder)
                profile = _profile(part, reading, names)
                summary = _summary(profile, reading, names)
                sentences = _quoted(_sentences(profile, reading, names, top), part)
                yield Profiles(profile, summary, sentences)
                report(len(part.posts))

    return parts()


def files_in(folder: Path) -> dict[Path, OutputKind]:
    return {
        folder / "profile.csv": output_kinds.SYMPTOM_PROFILE,
        folder / "summary.csv": output_kinds.SYMPTOM_SUMMARY,
        folder / "sentences.csv": output_kinds.SYMPTOM_SENTENCES,
    }


def write_parts(parts: Iterable[Profiles], folder: Path) -> None:
    """Write the parts one at a time. Earlier files are replaced only once all are written."""
    check_destination(folder, folder=True)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with drafts() as draft:
        files = [draft(file, kind) for file, kind in files_in(folder).items()]
        for number, part in enumerate(parts):
            for file, table in zip(files, part, strict=True):
                with file.open("ab") as whole:
                    escape_formulas(table).write_csv(whole, include_header=number == 0)


def _whole_subjects(cohort: Cohort) -> Iterator[Cohort]:
    writers = cohort.posts.select(PERSON).to_series()
    read_report = with_common_words(cohort.read_report, cohort.posts["text"], writers)
    return (
        Cohort(posts, read_report=read_report)
        for posts in blocks([cohort.posts], whole_timelines=True)
    )


def _profile(part: Cohort, reading: Reading, names: list[str]) -> pl.DataFrame:
    values = pl.DataFrame(reading.over_time().round(_DECIMALS), ["overall", *names], orient="row")
    return part.posts.select("subject", k=part.timelines.k).hstack(values)


def _summary(profile: pl.DataFrame, reading: Reading, names: list[str]) -> pl.DataFrame:
    overall = pl.col("overall")
    summary = profile.group_by("subject", maintain_order=True).agg(
        pl.col("k").last().alias("posts"),
        overall.last(),
        overall.max().alias("peak"),
        pl.col("k").get(overall.arg_max()).alias("peak_k"),
        pl.col(names).last(),
    )
    # Some symptom is always the highest, so name it only if there is a sentence that supports it.
    strongest = (
        _sentences(profile, reading, names, top=1)
        .group_by("subject")
        .agg(strongest=pl.col("nearest").get(pl.col("similarity").arg_max()))
    )
    summary = summary.join(strongest, "subject", "left", maintain_order="left")
    return summary.select(pl.exclude(names), *names)


def _sentences(profile: pl.DataFrame, reading: Reading, names: list[str], top: int) -> pl.DataFrame:
    symptoms, rows, posts, places = reading.strongest(top)
    similarities, named = reading.similarities, pl.Series(names)
    return pl.DataFrame(
        {
            "subject": profile["subject"].gather(posts),
            "symptom": named.gather(symptoms),
            "similarity": similarities[rows, symptoms].astype(float).round(_DECIMALS),
            "nearest": named.gather(similarities.argmax(axis=1)[rows]),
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
