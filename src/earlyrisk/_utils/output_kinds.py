"""The kinds of output and how to recognise them, so that each replaces only its own kind."""

import os
import re
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

#: How much of a file is read to recognise it.
_START_BYTES = 2**20
_MICROSECONDS = 10**6


@dataclass(frozen=True)
class OutputKind:
    """A kind of file or folder that earlyrisk writes."""

    #: What a message calls it.
    name: str
    #: A regular expression for how such a file starts, or for the first of a folder's `files`.
    start: str = ""
    #: The names of all files in such a folder. It is None for a kind of file, and empty for a kind
    #: of folder that cannot be recognised by its files.
    files: tuple[str, ...] | None = None
    #: Whether users' own files can look the same, so that only a `stamp` tells them apart.
    is_stamped: bool = False

    @property
    def is_folder(self) -> bool:
        return self.files is not None

    def starts(self, content: bytes) -> bool:
        """Return whether this content starts as a file of this kind does."""
        return re.match(self.start.encode(), content.replace(b"\r\n", b"\n")) is not None

    def resembles(self, path: Path) -> bool:
        """Return whether a file or folder has the form of this kind, whatever its stamp."""
        if self.files is None:
            with path.open("rb") as file:
                return self.starts(file.read(_START_BYTES))
        if not self.files or not (path / self.files[0]).is_file():
            return False
        names = {file.name for file in path.iterdir()}
        return names <= set(self.files) and self.starts((path / self.files[0]).read_bytes())


_BOM = "\ufeff"
_RUN_COLUMN = (
    r'urgent|answer|chunk|closed|days_before|trained_on|prediction|contexts|p_[^,\n]*|"p_[^\n]*"'
)
_SVG = (
    r'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="\d+" height="\d+" '
    r'viewBox="[\d ]+" font-family="system-ui, '
)

RUN = OutputKind("a run", rf"subject,k,score,alert(,({_RUN_COLUMN}))*\n")
CHUNK = OutputKind("a chunk file", r"(\S+\t\t[012]\n)+(\S*\t*)\Z")
TRAINED_ON = OutputKind("a list of training subjects", r"(\S+\n)*\S*\Z")
ROUNDS = OutputKind("a table of rounds", r"(model,)?round,reading,")
METRICS = OutputKind("a file of metrics", r'\{\n  "subjects": \d+,\n[^{]*"conventions": "')
REPORT = OutputKind("a cohort report", r"<!doctype html>\n(<.*\n)*<title>earlyrisk: cohort report<")
FIGURE = OutputKind("a figure", _SVG)
PAPER_TABLES = OutputKind(
    "a file of tables",
    r"(\|.*\n|\n)+Conventions .*\n?\Z|% Needs \\usepackage\{booktabs,adjustbox\}\n",
)
SUBJECT_PAGE = OutputKind(
    "a subject's page", r"<!doctype html>\n(<.*\n)*<title>Subject [^<]* · earlyrisk<"
)
EXPLANATION = OutputKind(
    "an explanation", r"subject,k,.*,alert,(urgent,)?(trained_on,)?source,.*contribution"
)
FEATURE_TABLE = OutputKind("a table of features", r'subject,"?unigram_.*,adjectives,verbs,adverbs,')
RANKING = OutputKind("a ranking", r"rank,feature,family,chi2\n|feature,family,rank_a,chi2_a,")
PICTURE_DEGREES = OutputKind("a table of pictures", r"subject,k,image,degree\n")
REVIEWS = OutputKind("a table of reviews", rf"{_BOM}subject,label,k,review\n")
SYMPTOM_PROFILE = OutputKind("a symptom profile", r"subject,k,overall,")
SYMPTOM_SUMMARY = OutputKind("a summary of symptoms", r"subject,posts,overall,peak,peak_k,")
SYMPTOM_SENTENCES = OutputKind("a table of sentences", r"subject,symptom,similarity,nearest,")
DETECTOR = OutputKind(
    "a detector",
    r'\{\s*"format": \d+,\s*"earlyrisk": ',
    files=("detector.json", "weights.safetensors", "README.md"),
)
#: Users correct the labels in such a folder, so it is never replaced.
COHORT_FOLDER = OutputKind("a cohort", files=())
COHORT_FILE = OutputKind(
    "a converted cohort", rf'{_BOM}subject,|\{{"subject":|PAR1', is_stamped=True
)
COHORT_LABELS = OutputKind("the labels of a converted cohort", _BOM, is_stamped=True)
COHORT_PICTURES = OutputKind("the pictures of a converted cohort", files=(), is_stamped=True)
DEMO_TABLE = OutputKind("a table of the demo", is_stamped=True)
#: A database is created only where there is none, and is changed in place from then on.
DATABASE = OutputKind("a new database", r"\Z")

#: The kinds that are recognised with certainty, and are small enough to be mistaken for a key file.
_UNMISTAKABLE = (
    *(RUN, CHUNK, ROUNDS, PAPER_TABLES, EXPLANATION, RANKING, PICTURE_DEGREES, REVIEWS, FIGURE),
    *(FEATURE_TABLE, SYMPTOM_PROFILE, SYMPTOM_SUMMARY, SYMPTOM_SENTENCES, COHORT_FILE),
    *(DETECTOR, METRICS),
)


def kind_of(content: bytes) -> OutputKind | None:
    """Return the kind of output that this content clearly is, if any."""
    return next((kind for kind in _UNMISTAKABLE if kind.starts(content)), None)


def stamp(file: Path) -> None:
    """Mark a file as ours without changing its content or leaving another file beside it.

    The microseconds of its modification time are set to a checksum of its size. Moving the file
    keeps the mark, and editing it takes the mark away.
    """
    now = time.time_ns() // 1000
    marked = now - (now - _checksum(file)) % _MICROSECONDS
    os.utime(file, ns=(now * 1000, marked * 1000))


def has_stamp(file: Path) -> bool:
    """Return whether a file still has the mark that `stamp` gave it."""
    return file.stat().st_mtime_ns % 10**9 == _checksum(file) * 1000


def _checksum(file: Path) -> int:
    """Return a checksum of a file's size, as an odd number of microseconds.

    It is never 0, which is what every file has on a file system with coarse times.
    """
    return zlib.crc32(str(file.stat().st_size).encode()) % (_MICROSECONDS // 2) * 2 + 1
