"""The commands that describe a cohort or a detector: features, symptoms, words and pictures."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

import earlyrisk as er
from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError, counted
from earlyrisk._utils.files import check_destination
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups
from earlyrisk.cli.outputs import check_csv, check_output

log = logging.getLogger(__name__)

_Detector = Annotated[
    Path, Argument(metavar="DETECTOR", help="A folder that train wrote, for multimodal-cnn.")
]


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
    from earlyrisk.cli.printing import print_ranking
    from earlyrisk.data.columns.formulas import write_table
    from earlyrisk.readers.reading import read_cohort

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


def _print_anchors(language: str | None) -> None:
    if language is not None:
        from earlyrisk.features.symptoms.anchors import built_in_list

        echo(built_in_list(language).encode(), nl=False)  # TOML is UTF-8 on any console.
        raise Exit


@with_groups
def symptoms(
    data: options.Data,
    *,
    out: Annotated[
        Path,
        Option(metavar="DIR", help="The folder for profile.csv, summary.csv and sentences.csv."),
    ],
    condition: Annotated[
        str,
        Option(metavar="A,B", help=f"Of {options.BUILT_IN}, or single symptoms."),
    ] = "all",
    anchors: Annotated[
        Path | None, Option(metavar="FILE", help="Your own symptoms and their anchors, in TOML.")
    ] = None,
    top: Annotated[
        int, Option(metavar="N", min=0, help="Sentences to keep for each subject and symptom.")
    ] = 3,
    files: options.Files,
    encoder: options.Encoder = None,
    prompt: options.Prompt = "",
    cache: options.Cache = None,
    print_anchors: Annotated[
        str | None,
        Option(
            metavar="en|es|zh", callback=_print_anchors, is_eager=True, help="Print our anchors."
        ),
    ] = None,
) -> None:
    """Write which symptoms each subject's posts show, and which are urgent. It needs no labels."""
    from earlyrisk.evaluation.symptom_profiles import files_in, in_parts, write_parts
    from earlyrisk.features.symptoms.anchors import read_anchors
    from earlyrisk.features.symptoms.urgent import urgent_notice
    from earlyrisk.readers.reading import read_posts

    check_destination(out, folder=True)
    for file, kind in files_in(out).items():
        check_output(file, kind, data, anchors, files.authors)
    chosen, cohort = read_anchors(anchors, condition), read_posts(data, files.options())
    chosen_encoder = er.Encoder(encoder, prompt=prompt, cache=cache)
    summary = write_parts(in_parts(cohort, chosen, chosen_encoder, top), out)
    if subjects := int((summary["urgent"] > 0).sum()):
        where = f"the first rows of {out / 'sentences.csv'}"
        log.warning("%s", urgent_notice(int(summary["urgent"].sum()), subjects, where))
    log.info(
        "Wrote the profiles of %s to %s. Their values rank people, and are no diagnosis and no "
        "questionnaire's scores. Read sentences.csv before relying on one.",
        counted(len(cohort.subjects), "subject"),
        out,
    )


@with_groups
def words(
    detector: _Detector,
    word: Annotated[str, Argument(metavar="WORD", help="A word in any of the three languages.")],
    other: Annotated[
        str | None, Argument(metavar="[OTHER]", help="A word to compare it with.")
    ] = None,
    *,
    among: Annotated[
        Path | None, Option(metavar="DATA", help="Posts whose words may be its neighbours.")
    ] = None,
    top: Annotated[int, Option(metavar="N", help="How many neighbours.", min=1)] = 5,
    files: options.Files,
) -> None:
    """Print the similarity of two words, or a word's nearest neighbours."""
    from earlyrisk.readers.reading import read_posts

    if other is not None and among is None:
        echo(f"{er.word_similarity(er.Detector.load(detector), word, other):.3f}")
    elif other is None and among is not None:
        loaded, posts = er.Detector.load(detector), read_posts(among, files.options())
        found = er.nearest_words(loaded, word, posts, top=top)
        for neighbour, similarity in found.items():
            echo(f"{neighbour}\t{similarity:.3f}")
    else:
        raise InputError(
            "Give either a second word, or --among DATA to spell the neighbours from: a detector "
            "holds only the hashes of words."
        )


@with_groups
def pictures(
    detector: _Detector,
    data: options.Data,
    *,
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write the degrees to.")],
    files: options.Files,
    cache: options.Cache = None,
) -> None:
    """Write each picture's depressive degree, and print the picture classifier's accuracy."""
    from earlyrisk.data.columns.formulas import write_table
    from earlyrisk.readers.reading import read_posts

    check_csv(out, output_kinds.PICTURE_DEGREES, data, files.authors, *detector.glob("*"))
    loaded = er.Detector.load(detector, cache=cache)
    accuracy = er.picture_accuracy(loaded)
    degrees = er.picture_degrees(loaded, read_posts(data, files.options()))
    write_table(out, output_kinds.PICTURE_DEGREES, degrees)
    log.info("Wrote %s: %s.", out, counted(len(degrees), "picture"))
    echo(accuracy)
