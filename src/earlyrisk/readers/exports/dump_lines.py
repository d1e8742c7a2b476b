"""Recognise a Pushshift or Arctic Shift dump, and stream the lines of some of its authors."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec

from earlyrisk.columns.names import OTHER_NAMES, plain_name
from earlyrisk.errors import InputError
from earlyrisk.readers.compression import open_unpacked, plain_name_of

LONGEST_LINE = 16 * 2**20  # bytes
_HEAD = 2**18  # longer than any post
#: Fields that a dump has. A cohort that was drawn from one may keep the first of them.
_OF_REDDIT = frozenset({"link_id", "selftext", "is_self"})
_MARKS = _OF_REDDIT | {"subreddit_id", "retrieved_on", "retrieved_utc"}
#: Fields that make it a table of posts, whatever it was made from.
_OURS = {"subject", "text", "label", *OTHER_NAMES["subject"], *OTHER_NAMES["text"]}
_OF_A_COMMENT = {"author", "body"}
_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)
_PADDING = b"\0 \t\r\n"


class _Signed(msgspec.Struct, gc=False):
    """Most lines are read no further than this, so their other fields are never built."""

    author: str | None = None


class _Meta(msgspec.Struct, gc=False):
    was_deleted_later: bool | None = None


class Item(msgspec.Struct, gc=False):
    """A submission, which has a title, or a comment."""

    created_utc: Annotated[float, msgspec.Meta(ge=0, lt=1e11)]
    author: str | None = None
    id: str | int | None = None
    title: str | None = None
    selftext: str | None = None
    body: str | None = None
    crosspost_parent: str | None = None
    meta: _Meta | None = msgspec.field(default=None, name="_meta")


_SIGNED = msgspec.json.Decoder(_Signed)
_ITEM = msgspec.json.Decoder(Item, strict=False)  # which takes a number in quotes


def is_dump(file: Path, *, is_expected: bool) -> bool:
    """Tell by the first lines. With `is_expected`, a dump cut down to a few fields is one too."""
    return _is_dump(file, _MARKS | {"subreddit"} if is_expected else _MARKS, frozenset())


def is_dump_named_posts(file: Path, *, is_labelled: bool) -> bool:
    """A folder's table of posts is a cohort, unless it is unlabelled and as an archive has it."""
    return _is_dump(file, _MARKS, _MARKS if is_labelled else _OF_REDDIT)


def _is_dump(file: Path, marks: Set[str], of_a_cohort: Set[str]) -> bool:
    def is_marked(fields: set[str]) -> bool:
        telling = marks - of_a_cohort if fields >= _OF_A_COMMENT else marks
        return bool(fields & telling) and (_OURS - _OF_A_COMMENT).isdisjoint(
            map(plain_name, fields)
        )

    if Path(plain_name_of(file)).suffix.lower() not in ("", ".json", ".jsonl", ".ndjson", ".txt"):
        return False
    with open_unpacked(file) as stream:
        head = stream.read(_HEAD)
        spelt = head.replace(b"\0", b"")  # so that UTF-16 shows too
        if b'"created_utc"' not in spelt:
            return False
        head += stream.readline(LONGEST_LINE)
    for line in head.split(b"\n", 10)[:10]:
        with suppress(*_UNREADABLE):
            if isinstance(fields := _loose(line), dict) and "created_utc" in fields:
                return is_marked(set(fields))
    names = {name.decode() for name in re.findall(rb'"(\w+)":', spelt)}
    if is_marked(names):  # as a table, all its authors would be read
        raise InputError(
            f"{file}: this is a dump of Reddit, but not with one post a line in UTF-8. Save it "
            "so, as JSON Lines."
        )
    return False


@dataclass
class Sieve:
    """Lets through the items of `authors`, in lower case, or with None of everyone."""

    authors: frozenset[str] | None
    others: int = 0
    malformed: int = 0
    first_malformed: str = ""

    def items(self, file: Path) -> Iterator[Item]:
        authors, signed = self.authors, _SIGNED.decode
        with open_unpacked(file) as stream:
            lines = iter(partial(stream.readline, LONGEST_LINE + 1), b"")
            for number, line in enumerate(lines, 1):
                try:
                    if authors is None or (signed(line).author or "").lower() in authors:
                        yield _ITEM.decode(line)
                    else:
                        self.others += 1
                except _UNREADABLE:
                    yield from self._second_try(line, f"{file}, line {number}")

    def _second_try(self, line: bytes, place: str) -> Iterator[Item]:
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{place}: this line is over the limit of {LONGEST_LINE >> 20} MB. A dump has one "
                "post a line: get the file again."
            )
        if not line.strip(_PADDING):
            return
        try:
            fields = _loose(line)
        except _UNREADABLE:
            if not line.endswith(b"\n"):
                raise InputError(f"{place}: the file is cut off here. Get it again.") from None
            fields = None
        try:
            # Half of an emoji, which JSON can spell and UTF-8 cannot, becomes a question mark.
            item = _ITEM.decode(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
        except _UNREADABLE:
            self.malformed += 1
            self.first_malformed = self.first_malformed or place
            return
        if self.authors is None or (item.author or "").lower() in self.authors:
            yield item
        else:
            self.others += 1


def _loose(line: bytes) -> object:
    text = line.removeprefix(BOM_UTF8).strip(_PADDING).decode()
    return json.loads(text, strict=False, parse_constant=lambda _: None)
