"""The names that columns go by, and which column is taken for what."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from earlyrisk._utils.errors import InputError, examples

OFFSET = "utc_offset_minutes"
#: A post's place in its timeline, for where the times do not give it.
POSITION = "timeline_position"
#: When a label was given.
ASSESSED = "assessed"
POST_COLUMNS = ("subject", "text", "time", OFFSET, "kind", "platform", "image", "likes", "comments")
#: What --column may name.
OUR_NAMES = (*POST_COLUMNS, "title", "followers", "following", "label", ASSESSED, "author", "bio")


def _split(**names: str) -> dict[str, set[str]]:
    return {name: set(others.split()) for name, others in names.items()}


#: Common names for our columns. They count only where our own name is absent.
OTHER_NAMES = _split(
    subject="subject_id user user_id author participant participant_id",
    text="body message",
    title="post_title headline titulo título titre titel titolo 标题 標題",
    image="images picture pictures photo photos",
    time="date datetime timestamp created created_at created_utc posted_at sent_at",
)
#: Rarer names. They count only if the names above do not find both a subject and a text or image.
#: Case, accents and separators are ignored.
FURTHER_NAMES = _split(
    subject="subject subjectid userid username authorid authorname screenname nick uid "
    "participantid patient patientid sujeto usuario idusuario iddeusuario autor participante "
    "idparticipante paciente 用户 用戶 用户id 用戶id 用户名 用戶名 使用者 作者 被试 受试者 受試者 "
    "参与者 參與者",
    text="content posttext messagetext fulltext selftext tweet texto mensaje contenido 文本 内容 "
    "內容 正文 文字 消息 訊息 微博正文 微博内容",
    image="imagen imagenes foto fotos 图片 圖片",
    label="class etiqueta clase 标签 標籤",
)
#: Rarer names of the time, such as tweet_time_utc, which count in any table. They are a word for
#: a time, perhaps with a word for a post before it, and a unit or zone after it.
_OF_A_TIME = re.compile(
    r"(?:(?:post|posted|message|msg|tweet|comment|created?|creation|published|sent|utc|local|unix)?"
    r"(?:date|time|datetime|timestamp|epoch)|(?:created|posted|published|sent)(?:at|on)|created)"
    r"(?:ms|us|ns|millis|unix|unixtime|epoch|iso|utc|gmt|local)?"
    r"|fecha(?:y?hora)?(?:utc)?|datum|(?:发布|發布|發佈)?(?:时间|時間)|日期"
)


def says_utc(name: str) -> bool:
    """Tell whether a column's name says that its times are in UTC. "time (UTC+8)" does not."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return bool(re.search(r"(?<![a-z])(?:utc|gmt)(?![a-z]|\W*\d)", words))


def plain_name(name: str) -> str:
    """Return a column's name in lower case, with underscores for spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


@dataclass(frozen=True)
class Header:
    """A table's column names, among which those that earlyrisk reads are looked up."""

    columns: Sequence[str]
    #: The columns that the user has named with --column, by our name.
    #: "" says that there is none.
    given: Mapping[str, str] = field(default_factory=dict)
    #: In the table of subjects, `author` beside an id is the name that they write under.
    of_subjects: bool = False

    def named(self, name: str) -> list[str]:
        """Return the columns that have the best claim to this name."""
        if self.given.get(name) == "":
            return []
        if name == "subject" and self.of_subjects and self.given.get(name) not in self.columns:
            others = [column for column in self.columns if plain_name(column) != "author"]
            if found := Header(others, self.given).named(name):
                return found
        if name == "time":
            found = self._usual(name) or self._called_a_time()
            # Prefer created_utc to Reddit's `created`, which is in its server's own zone.
            return [column for column in found if says_utc(column)] or found
        if (found := self._usual(name)) or self._has_usual_posts:
            return found
        names = FURTHER_NAMES.get(name, ())
        found = [column for column, plain in self._free.items() if _letters(plain) in names]
        if name == "subject" and not found and not self.named("text"):
            return self._called({"id"})  # Beside a text, `id` would be the post's.
        return found

    def stated(self, name: str) -> list[str]:
        """Return the column that the user gave for this name, if it is here."""
        if not (given := self.given.get(name)):
            return []
        exact = [column for column in self.columns if column == given]
        return exact or [
            column for column in self.columns if plain_name(column) == plain_name(given)
        ]

    def _usual(self, name: str) -> list[str]:
        return (
            self.stated(name)
            or self._called({plain_name(name)})
            or self._called(OTHER_NAMES.get(name, set()))
        )

    def _called_a_time(self) -> list[str]:
        return [name for name, plain in self._free.items() if _OF_A_TIME.fullmatch(_letters(plain))]

    def _called(self, names: set[str]) -> list[str]:
        return [column for column, plain in self._free.items() if plain in names]

    @cached_property
    def _has_usual_posts(self) -> bool:
        unaided = Header(self.columns)._usual
        return bool(unaided("subject") and (unaided("text") or unaided("image")))

    @cached_property
    def _free(self) -> dict[str, str]:
        """The plain names of the columns that the user has not named with --column.

        The suffix that polars gives to a repeated name is removed.
        """
        taken = {column for name in self.given for column in self.stated(name)}
        free = (column for column in self.columns if column not in taken)
        return {column: plain_name(re.sub(r"_duplicated_\d+$", "", column)) for column in free}


def names_a_subject(columns: Iterable[str], given: Mapping[str, str]) -> bool:
    """Tell whether one of these columns is named as the subjects' ids. A bare `id` is not."""
    header = Header(list(columns), given)
    return any(plain_name(column) != "id" for column in header.named("subject"))


def likeness_to_header(cells: Sequence[str], given: Mapping[str, str]) -> int:
    """Count the known column names in a row, up to 2, at which it is surely a header."""
    header = Header(cells, given)
    known = [bool(header.named(name)) for name in ("subject", "text", "label", "time")]
    return min(sum(known), 2) if len(cells) > 1 and any(known[:2]) else 0


def check_names(names: Iterable[str]) -> None:
    """Refuse a name that --column does not take."""
    if unknown := [name for name in names if name not in OUR_NAMES]:
        raise InputError(
            f"--column names {examples(unknown)}. Put our name first, as in text=contenido. "
            f"Choose from: {', '.join(OUR_NAMES)}."
        )


def _letters(name: str) -> str:
    """Return a name's letters and digits, without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name[:40])))
