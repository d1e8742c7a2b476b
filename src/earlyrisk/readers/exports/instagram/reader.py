"""Instagram's JSON export: posts, stories, reels, comments, pictures and follower counts."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.archives import Bundle, read_head
from earlyrisk.readers.exports.export import PATH_END, Export, from_seconds, image_lists
from earlyrisk.readers.exports.instagram.account import Account, add_first_layout
from earlyrisk.readers.exports.instagram.layout import PLATFORM, Download, FileKind, downloads
from earlyrisk.readers.frames import times_before
from earlyrisk.readers.options import ReadOptions

_PICTURES = (".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif", ".gif")
_FILMS_AND_SOUNDS = (".mp4", ".mov", ".webm", ".m4a", ".aac", ".srt")
#: The kinds of file that start as videos do, but hold a picture.
_STILL_BRANDS = (b"heic", b"heix", b"mif1", b"avif")
#: Private files, which are never taken as pictures even if a post refers to them.
_PRIVATE = re.compile(r"(?i)(?:^|[/\\])messages[/\\]|\.(?:json|html)$")


def find(bundle: Bundle, options: ReadOptions) -> Iterator[Export]:
    """Read each export."""
    return (_export(bundle, download) for download in downloads(bundle))


def files_in(bundle: Bundle) -> list[Path]:
    """Return one file of each export."""
    return [download.writings[0] for download in downloads(bundle)]


def _export(bundle: Bundle, download: Download) -> Export:
    account, skipped = _account(bundle, download), Counter[str]()
    # A reel may be among the posts too.
    distinct = {
        writing if writing.uris else row: writing for row, writing in enumerate(account.writings)
    }
    writings = [
        writing for writing in distinct.values() if writing.text or writing.kind != "comment"
    ]
    images = [_pictures(bundle, download, writing.uris, skipped) for writing in writings]
    time, kind = pl.col("time"), pl.col("type")
    messages = (
        pl.DataFrame(
            [
                pl.Series("type", [writing.kind for writing in writings], pl.String),
                pl.Series("text", [writing.text for writing in writings], pl.String),
                image_lists(
                    pl.Series([PATH_END.join(paths) or None for paths in images], dtype=pl.String)
                ),
                from_seconds([writing.seconds for writing in writings]),
            ]
        )
        .drop_nulls("time")
        .with_columns(
            author=pl.lit(account.username),
            kind=kind.replace("story", "post"),
            # Posts have no id, and their captions and paths can change between exports.
            key=pl.format("{}/{}/{}", kind, time.dt.epoch("s"), times_before("type", "time")),
        )
        .drop("type")
    )
    skipped["posts listed twice"] = len(account.writings) - len(distinct)
    skipped["messages without text or picture"] = len(distinct) - len(writings)
    skipped["messages without a time"] = len(writings) - len(messages)
    names = account.names.union([account.username], *account.since.values()) - {""}
    return Export(
        PLATFORM,
        download.writings[0],
        download.root,
        messages.with_columns(_counts_by_then(account, messages["time"])),
        ReadReport(
            Counter([f"{PLATFORM} export"]),
            +skipped,
            tuple(sorted(account.notes)),
            frozenset(names),
        ),
        donor=account.username,
        has_global_ids=bool(account.username),
    )


def _account(bundle: Bundle, download: Download) -> Account:
    account = Account()
    for file in download.files[FileKind.FIRST_LAYOUT]:
        add_first_layout(account, file, bundle.files)
    for file in download.files[FileKind.POSTS]:
        account.add_posts(file)
    for file in download.files[FileKind.COMMENTS]:
        account.add_comments(file)
    for kind in (FileKind.FOLLOWERS, FileKind.FOLLOWING):
        for file in download.files[kind]:
            account.add_people(file, kind.name.lower())
    for file in download.files[FileKind.PROFILE]:
        account.add_profile(file)
    return account


def _pictures(
    bundle: Bundle, download: Download, uris: tuple[str, ...], skipped: Counter[str]
) -> list[str]:
    """Return the paths of a post's pictures, and count videos and missing files in `skipped`."""
    pictures = []
    for uri in uris:
        found = (bundle.find(folder, uri) for folder in download.parts + download.media_folders)
        file = next(filter(None, found), None)
        if uri.lower().endswith(_FILMS_AND_SOUNDS) or (file and _is_video(file)):
            skipped["video files"] += 1
        elif file and not _PRIVATE.search(os.path.normpath(uri.replace("\\", "/"))):
            pictures.append(file)
        else:
            skipped["pictures that are not in the export"] += 1
    return pictures


def _is_video(file: str) -> bool:
    """Whether a file is a video. It is opened only if it has no picture's extension."""
    if file.lower().endswith(_PICTURES):
        return False
    head = read_head(Path(file), 12)
    return head[4:8] == b"ftyp" and head[8:] not in _STILL_BRANDS


def _counts_by_then(account: Account, times: pl.Series) -> list[pl.Series]:
    """Count the followers and the followed as they were when each post was made.

    Today's counts would leak the future into earlier posts.
    """
    columns = []
    for column, since in account.since.items():
        joined = from_seconds(list(since.values())).drop_nulls().sort()
        if len(joined):
            columns.append(joined.search_sorted(times, side="right").cast(pl.Int64).alias(column))
    return columns
