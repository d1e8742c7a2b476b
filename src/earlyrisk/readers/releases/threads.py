"""eRisk in JSON: the threads of 2025 on, in both schemas, and the server's writings as saved."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.targets import FLAGS
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.exports.reddit_text import NOBODY
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases.items import Layout, read_items, sampled, subjects_in
from earlyrisk.readers.releases.rounds import Item

#: A stand-in for another person's comment, which is kept only to be counted.
_SOMEONE_ELSES: Item = {"author": None}


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    """Read DATA if it holds eRisk's threads or saved rounds, and return None otherwise."""
    return read_items(bundle, options, THREADS) or read_items(bundle, options, WRITINGS)


def files_in(bundle: Bundle) -> Iterator[Path]:
    """Yield some of the files of threads or of writings."""
    return sampled(bundle, [THREADS, WRITINGS])


def _is_thread(keys: Collection[str]) -> bool:
    marks = [{"targetSubject"}, {"submissionId", "comments"}, {"submission", "user_id"}]
    return any(mark.issubset(keys) for mark in marks)


def _is_writing(keys: Collection[str]) -> bool:
    return {"nick", "number", "content"}.issubset(keys)


def _with_nicks(file: Path, writings: list[Item]) -> list[Item]:
    nicks = subjects_in(file, writings, "nick")
    return [{**writing, "nick": nick} for writing, nick in zip(writings, nicks, strict=True)]


def _as_served(file: Path, threads: list[Item]) -> list[Item]:
    """Put threads in the server's schema. Other people's words are dropped to save memory."""
    pieces = [_pieces(file, number, thread) for number, thread in enumerate(threads, 1)]
    targets = subjects_in(file, threads, "targetSubject")
    if not any(thread.get("targetSubject") for thread in threads):
        targets = [_flagged_author(file, pieces)] * len(threads)
    served: list[Item] = []
    for thread, target, (opening, *comments) in zip(threads, targets, pieces, strict=True):
        own = [
            _renamed(comment, target) if _author(comment, target) == target else _SOMEONE_ELSES
            for comment in comments
        ]
        extras = {"targetSubject": target, "number": thread.get("number"), "comments": own}
        served.append(_renamed(opening, target) | extras)
    return served


def _pieces(file: Path, number: int, thread: Item) -> list[Item]:
    """Return a thread's submission and then its comments."""
    opening, comments = thread.get("submission", thread) or {}, thread.get("comments") or []
    if not (
        isinstance(comments, list)
        and all(isinstance(piece, dict) for piece in [opening, *comments])
    ):
        raise InputError(
            f"{file}, item {number}: a thread's submission and each of its comments must be a "
            "JSON object. Mend it, or get the file again."
        )
    return [opening, *comments]


def _flagged_author(file: Path, threads: list[list[Item]]) -> str:
    """Return the author flagged as the target or, if there is none, the file's name."""
    flagged = (_author(piece, None) for pieces in threads for piece in pieces if _is_flagged(piece))
    authors = sorted({str(author) for author in flagged if author})
    if len(authors) > 1 and file.stem not in authors:
        raise InputError(
            f"{file}: {examples(authors)} are each flagged as the target. Give each subject a file "
            "of their own, named after them."
        )
    return authors[0] if len(authors) == 1 else file.stem


def _is_flagged(piece: Item) -> bool:
    return FLAGS.get(str(piece.get("target")).lower(), False)


def _author(piece: Item, target: Any) -> Any:
    """Return who wrote a submission or comment. If it names no one, its flag decides."""
    author = piece.get("author", piece.get("user_id"))
    if author in (None, "", *NOBODY):
        return target if _is_flagged(piece) else None
    return target if str(author) == str(target) else author


def _renamed(piece: Item, target: Any) -> dict[str, Any]:
    """Return a submission or a comment of either schema with the server's keys."""
    author = _author(piece, target)
    words = {key: piece.get(key) for key in ("title", "body") if author == target}
    return {
        "submissionId": piece.get("submissionId", piece.get("submission_id")),
        "author": author,
        "date": piece.get("date", piece.get("created_utc")),
        **words,
    }


THREADS = Layout("eRisk threads", _is_thread, _as_served)
WRITINGS = Layout("eRisk rounds", _is_writing, _with_nicks)
