"""Tell Instagram's files by their paths, so that the private ones are never opened."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

from earlyrisk.readers.archives import Bundle, is_zip, read_head
from earlyrisk.readers.exports.export import refuse_html

PLATFORM = "Instagram"


class FileKind(Enum):
    """The kinds of file that are read."""

    POSTS = auto()
    COMMENTS = auto()
    FOLLOWERS = auto()
    FOLLOWING = auto()
    PROFILE = auto()
    #: media.json, of 2018 to about 2020, which stands for the files beside it too.
    FIRST_LAYOUT = auto()


_ACTIVITY = "(?:your_instagram_activity/)?"
_PEOPLE = "(?:connections/)?followers_and_following/"
#: The path of each kind of file from the root of an export, without the extension.
_PATHS = {
    FileKind.POSTS: _ACTIVITY
    + r"(?:content|media)/(?:posts(?:_\d+)?|(?:stories|reels|igtv_videos|archived_posts)(?:_\d+)?)",
    FileKind.COMMENTS: _ACTIVITY + r"comments/(?:post|reels)_comments(?:_\d+)?",
    FileKind.FOLLOWERS: _PEOPLE + r"followers(?:_\d+)?",
    FileKind.FOLLOWING: _PEOPLE + r"following(?:_\d+)?",
    FileKind.PROFILE: "(?:(?:account|personal)_information/){1,2}personal_information",
}
_KNOWN = re.compile(
    "(?:^|/)(?:{})\\.(?:json|html)$".format(
        "|".join(f"(?P<{kind.name}>{path})" for kind, path in _PATHS.items())
    )
)
_FOLDERS = """account_information ads_and_businesses ads_and_topics ads_information
    apps_and_websites apps_and_websites_off_of_instagram autofill_information comments connections
    contacts content device_information followers_and_following information_about_you likes
    logged_information login_and_account_creation media messages past_instagram_insights
    personal_information preferences recent_searches saved security_and_login_information
    shopping story_sticker_interactions your_topics"""
_SURELY_INSTAGRAM = re.compile(
    r"(?:^|/)(?:your_instagram_activity/|messages/inbox/|recently_deleted_content\.json$)"
)
#: The names of files that are also read out of their folders, if they start as Instagram's do.
_LOOSE = re.compile(r"media|posts_\d+|stories|reels|archived_posts|(?:post|reels)_comments[_\d]*")
#: How each kind of file starts.
_STARTS = {
    FileKind.POSTS: rb'(?s)\W*(?:media|title|creation_timestamp|ig_(?!recently_deleted)\w+)"'
    rb'(?=.*"uri")(?=.*"creation_timestamp")',
    FileKind.COMMENTS: rb"\W*(?:comments_(?:media|reels)_comments"
    rb'|media_list_data|string_map_data)"',
    FileKind.FIRST_LAYOUT: rb'(?s)\W*(?:photos|videos|stories|profile|direct)"'
    rb'\s*:\s*\[.*"taken_at"',
}
#: The start of a name that the parts of one download share.
_SHARED = re.compile(r"instagram-.+-\d{4}-\d\d-\d\d|.+_\d{8}(?=_part_\d)")


@dataclass
class Download:
    """One export, which may have come as several zips."""

    parts: list[Path]
    files: dict[FileKind, list[Path]] = field(default_factory=lambda: defaultdict(list))
    #: Neighbouring folders or zips with media and no posts, where its pictures may also be.
    media_folders: list[Path] = field(default_factory=list)

    @property
    def root(self) -> Path:
        return Path(os.path.commonpath(self.parts))

    @property
    def writings(self) -> list[Path]:
        return (
            self.files[FileKind.POSTS]
            + self.files[FileKind.FIRST_LAYOUT]
            + self.files[FileKind.COMMENTS]
        )


def downloads(bundle: Bundle) -> list[Download]:
    """Return the exports that hold posts or comments."""
    known = _known_files(bundle, ".json")
    roots = {root for root, _ in known.values()}
    for page, (root, _) in _known_files(bundle, ".html").items():
        if root not in roots:
            refuse_html(page, PLATFORM)
    if not known:
        return []
    by_root: dict[Path, Download] = {root: Download([root]) for root in sorted(roots)}
    for file, (root, kind) in known.items():
        if file.name.lower() != "posts.json" or file.with_name("posts_1.json") not in known:
            by_root[root].files[kind].append(file)
    namesakes = defaultdict(list)
    for root in sorted(roots | _media_roots(bundle)):
        shared = _SHARED.match(_package(bundle, root).name)
        name = (_package(bundle, root).parent, shared[0]) if shared else root
        namesakes[name].append(by_root.get(root) or Download([root]))
    found = [download for parts in namesakes.values() for download in _joined(parts)]
    media_folders = defaultdict(list)
    for root in (root for download in found if not download.writings for root in download.parts):
        media_folders[_package(bundle, root).parent].append(root)
    return [
        replace(download, media_folders=media_folders[_package(bundle, download.parts[0]).parent])
        for download in found
        if download.writings
    ]


@lru_cache(maxsize=1)  # Every reader of JSON asks for these in turn.
def instagram_files(bundle: Bundle) -> frozenset[Path]:
    """Return Instagram's JSON files. Many are private, so no other reader may look into them."""
    known = _known_files(bundle, ".json")
    roots = {root for root, _ in known.values()}
    folders = {root / name for root in roots for name in _FOLDERS.split()}
    first = {root for root, kind in known.values() if kind is FileKind.FIRST_LAYOUT}
    return frozenset(
        file
        for file in bundle.ending(".json")
        if _SURELY_INSTAGRAM.search(_inside(bundle, file))
        or file.parent in first
        or (folders and not folders.isdisjoint(file.parents))
        if file.name.lower() != "result.json"  # Telegram's, wherever it was put
    )


def _known_files(bundle: Bundle, suffix: str) -> dict[Path, tuple[Path, FileKind]]:
    """Return, by file, the root of its export and its kind."""
    known = {}
    for file in bundle.ending(suffix):
        path = _inside(bundle, file)
        if (match := _KNOWN.search(path)) and match.lastgroup:
            root = file.parents[match[match.lastgroup].count("/")]
            if file.name.lower() != "posts.json" or _has_instagram_keys(file):
                known[file] = root, FileKind[match.lastgroup]
        elif kind := _kind_of_loose_file(bundle, file, path):
            known[file] = file if bundle.is_one_file else file.parent, kind
    return known


def _has_instagram_keys(file: Path) -> bool:
    """Whether a posts.json is Instagram's, since any site's export may have one."""
    return bool(re.search(rb'"(?:label_values|creation_timestamp)"', read_head(file)))


def _kind_of_loose_file(bundle: Bundle, file: Path, path: str) -> FileKind | None:
    """Tell a file that was taken out of its folder by its name and its first bytes."""
    is_named = bool(_LOOSE.fullmatch(file.stem.lower())) and "past_instagram_insights" not in path
    if not (is_named or bundle.is_one_file) or not path.endswith(".json"):
        return None
    head = read_head(file, 2**16)
    kind = next((kind for kind, start in _STARTS.items() if re.match(start, head)), None)
    # Logins and addresses are laid out as comments are.
    return None if kind is FileKind.COMMENTS and "comments" not in file.stem.lower() else kind


def _media_roots(bundle: Bundle) -> set[Path]:
    """Return the folders that have a subfolder named media."""
    depth = len(bundle.root.parts)
    return {
        Path(*parts[: parts.index("media", depth)])
        for parts in {file.parts[:-1] for file in bundle.files}
        if "media" in parts[depth:]
    }


def _package(bundle: Bundle, root: Path) -> Path:
    """Return the folder or zip that was downloaded. A zip may wrap the root in a folder."""
    is_wrapped = is_zip(root.parent) and root.parent != bundle.root and not is_zip(root)
    return root.parent if is_wrapped else root


def _joined(parts: list[Download]) -> list[Download]:
    """Join the parts of one download. If a file is in two, they are two exports of one day."""
    whole = Download([root for part in parts for root in part.parts])
    for part in parts:
        for kind, files in part.files.items():
            whole.files[kind] += files
    names = [file.name for file in whole.writings]
    return [whole] if len(set(names)) == len(names) else parts


def _inside(bundle: Bundle, file: Path) -> str:
    return bundle.name_of(file).lower()
