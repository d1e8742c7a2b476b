"""The secret from which new ids, picture names and shifts of dates are worked out."""

import codecs
import hmac
import logging
import os
import secrets
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Self

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike, check_destination
from earlyrisk._utils.output_kinds import kind_of

log = logging.getLogger(__name__)

_SHORTEST, _LONGEST = 16, 4096  # bytes
_MOST_WEEKS = 26


@dataclass(frozen=True)
class Key:
    """Studies link their waves by what this gives, so it must never change."""

    secret: bytes = field(repr=False)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """What an editor adds around the key makes no difference."""
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder. Name a key's file, or a new file to make one.")
        with Path(path).open("rb") as file:
            content = file.read(_LONGEST + 1)
        if kind := kind_of(content):
            raise InputError(
                f"{path} is {kind.name}, not a key, and would give everyone other ids. Name the "
                "study's key. If this file took its place, restore it from a backup."
            )
        secret = content.removeprefix(codecs.BOM_UTF8).strip()
        if len(secret) < _SHORTEST or len(content) > _LONGEST:
            fault = "short to be safe" if len(secret) < _SHORTEST else "long to be a key"
            raise InputError(
                f"{path}: this is too {fault}. A key has {_SHORTEST} to {_LONGEST:,} bytes. "
                "Name a file that does not exist, and a random key is made there."
            )
        return cls(secret)

    @classmethod
    def create(cls, path: Path) -> Self:
        check_destination(path, folder=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        secret = secrets.token_hex(32).encode()
        # Not a draft, which would replace a key that another run has just made.
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(secret + b"\n")
            file.flush()
            os.fsync(file.fileno())
        log.warning(
            "Made a new random key in %s. Keep it apart from the data: it links the new ids to "
            "the old, and only it gives the same ids again.",
            path,
        )
        return cls(secret)

    def pseudonym(self, subject: str) -> str:
        """The letter keeps a spreadsheet from taking it for a number."""
        return "x" + self._hash(b"id", subject.encode())[:16]

    def shift(self, subject: str) -> timedelta:
        weeks = int(self._hash(b"shift", subject.encode()), 16) % (2 * _MOST_WEEKS) - _MOST_WEEKS
        return timedelta(weeks=weeks or _MOST_WEEKS)

    def picture_name(self, content: bytes) -> str:
        return self._hash(b"picture", content)[:16]

    def _hash(self, purpose: bytes, content: bytes) -> str:
        return hmac.digest(self.secret, purpose + b"\0" + content, "sha256").hex()
