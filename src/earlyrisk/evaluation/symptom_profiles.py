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
from earlyrisk.features.symptoms.similarity import TOP, Directions, Reading
from earlyrisk.report.parts import masked_sentences

_DECIMALS = 4


class Profiles(NamedTuple):
    """The values are similarities: neither probabilities nor a questionnaire's scores."""

    #: A row for each subject and k, with `overall` and a column for each symptom.
    profile: pl.DataFrame
    #: A row for each subject: the same after their last post, the peak, and the strongest symptom.
    summary: pl.DataFrame
    #: The strongest sentences of each subject and symptom, masked as on the subject's page.
    sentences: pl.DataFrame

    def write(self, folder: PathLike) -> None:
        """Write profile.csv, summary.csv and sentences.csv, readable by their owner alone."""
        write_parts([self], Path(folder))


def symptoms(
    cohort: Cohort,
    *,
    condition: str | Sequence[str] = ALL,
    anchors: PathLike | None = None,
    top: int = TOP,
    encoder: Encoder | PathLike | None = None,
) -> Profiles:
    """Return how similar each subject's posts are to each symptom, after each post.

    `condition` names conditions or single symptoms, and `anchors` a file in place of our lists.
    `top` is how many sentences to keep for each subject and symptom.
    """
    encoder = encoder if isinstance(encoder, Encoder) else Encoder(encoder)
    parts = in_parts(cohort, read_anchors(anchors, condition), encoder, top)
    return Profiles(*map(pl.concat, zip(*parts, strict=True)))


def in_parts(cohort: Cohort, anchors: Anchors, encoder: Encoder, top: int) -> Iterator[Profiles]:
    """Check the input at once, and work out each part when it is asked for."""
    if top < 0:
        raise InputError(f"top is {top}. Give a whole number of sentences, from 0.")
    settled_sources((), ["text"] * has_text(cohort.posts))
    names, directions = [one.name for one in anchors.symptoms], Directions.of(anchors, encoder)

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
    """Hold one part at a time. Earlier files are replaced only once every part is written."""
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
    # Some symptom is always the highest, so one is named only with a sentence to show for it.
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
    """Put each sentence's masked text in the place of its post's row."""
    rows = sentences["row"].unique()
    posts = part.posts[rows]
    masked = masked_sentences(posts["text"], posts.select(PERSON).to_series(), part.read_report)
    by_row = dict(zip(rows, masked, strict=True))
    texts = [by_row[row][place - 1] for row, place in sentences["row", "sentence"].iter_rows()]
    return sentences.drop("row").with_columns(pl.Series("text", texts, pl.String))
