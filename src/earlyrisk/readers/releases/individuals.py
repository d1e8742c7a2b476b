"""Parse one of eRisk's XML files: strictly, and where that fails, after repairs."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from lxml import etree

from earlyrisk.errors import InputError
from earlyrisk.readers.archives import read_bytes, read_head
from earlyrisk.readers.table import as_utf8

Element: TypeAlias = etree._Element

FIELDS = {"title": "TITLE", "body": "TEXT", "date": "DATE"}
_ROOT = b"<INDIVIDUAL"
_RAW_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)")
_RAW_BRACKET = re.compile(rb"<(?!/?(?:INDIVIDUAL|ID|WRITING|TITLE|DATE|INFO|TEXT)\b[^<>]*>)")
_FORBIDDEN = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")


@dataclass(frozen=True)
class Individual:
    id: str
    #: A list of values for each of title, body and date.
    columns: dict[str, list[str | None]]
    was_repaired: bool


def is_individual(file: Path) -> bool:
    return _ROOT in read_head(file).replace(b"\0", b"")  # UTF-16 has a zero beside each letter


def parse(file: Path, encoding: str | None = None) -> Individual:
    try:
        root, was_repaired = _root(read_bytes(file)), False
    except etree.XMLSyntaxError:
        root, was_repaired = _repaired(file, encoding), True
    if root.getroottree().docinfo.internalDTD:  # an entity would cut its field's text short
        root = _repaired(file, encoding)
    return Individual((root.findtext("ID") or "").strip(), _columns(root), was_repaired)


def _root(data: bytes) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        remove_blank_text=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    return etree.fromstring(data, parser)


def _repaired(file: Path, encoding: str | None) -> Element:
    """Escape what should have been. libxml2's own recovery would drop text, and say nothing."""
    before, root, rest = as_utf8(file, encoding).partition(_ROOT)
    if b"<!ENTITY" in before:
        raise InputError(
            f"{file}: this XML declares entities of its own, which are never expanded. No eRisk "
            "release has any. Remove its DOCTYPE."
        )
    data = _RAW_AMPERSAND.sub(b"&amp;", _FORBIDDEN.sub(b" ", root + rest))
    try:
        return _root(_RAW_BRACKET.sub(b"&lt;", data).replace(b"]]>", b"]]&gt;"))
    except etree.XMLSyntaxError as error:  # its message may quote a post
        line = before.count(b"\n") + (error.lineno or 1)
        raise InputError(
            f"{file}, line {line}: this XML is cut off, has a tag out of place, or has over 10 MB "
            "in one field. Mend it, or get the file again."
        ) from None


def _columns(root: Element) -> dict[str, list[str | None]]:
    columns = {name: [field.text for field in root.iter(tag)] for name, tag in FIELDS.items()}
    is_whole = {len(values) for values in columns.values()} == {root.xpath("count(WRITING)")}
    if is_whole and not root.xpath("count(*/*/*)"):
        return columns
    # A field is missing or has markup within it. This way takes several times as long.
    writings = list(root.iter("WRITING"))
    return {name: [_text(one.find(tag)) for one in writings] for name, tag in FIELDS.items()}


def _text(field: Element | None) -> str | None:
    return None if field is None else "".join(map(str, field.itertext()))
