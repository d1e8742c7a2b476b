"""The commands that look into a detector of the model multimodal-cnn."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import earlyrisk as er
from earlyrisk import output_kinds
from earlyrisk.cli import options
from earlyrisk.cli.grouping import with_groups
from earlyrisk.cli.outputs import check_csv
from earlyrisk.errors import InputError

log = logging.getLogger(__name__)

_Detector = Annotated[
    Path, Argument(metavar="DETECTOR", help="A folder that train wrote, for multimodal-cnn.")
]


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
    from earlyrisk.readers import read_posts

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
    from earlyrisk.columns.formulas import write_table
    from earlyrisk.readers import read_posts

    check_csv(out, output_kinds.PICTURE_DEGREES, data, files.authors, *detector.glob("*"))
    loaded = er.Detector.load(detector, cache=cache)
    accuracy = er.picture_accuracy(loaded)
    degrees = er.picture_degrees(loaded, read_posts(data, files.options()))
    write_table(out, output_kinds.PICTURE_DEGREES, degrees)
    log.info("Wrote %s: %d pictures.", out, len(degrees))
    echo(accuracy)
