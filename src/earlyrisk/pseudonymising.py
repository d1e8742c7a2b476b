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
    """A study's secret, from which its pseudonyms and shifts of dates are derived.

    The same key always gives the same results, in every release, so a study can link its waves and
    find a participant who withdraws. Keep the key's file apart from the data.

    Parameters
    ----------
    secret : bytes
        The secret. `Key.read` takes it from the file that `convert --pseudonymise` made.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.pseudonymising import Key
    >>> er.convert("study/", "shared-study/", pseudonymise="study.key")
    >>> Key.read("study.key").pseudonym("p01") in er.read("shared-study/").subjects
    True
    """

    secret: bytes = field(repr=False)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Read a key from its file.

        A byte order mark or white space around the key, as an editor may add, is ignored.

        Parameters
        ----------
        path : str or Path
            The key's file, of 16 to 4,096 bytes.

        Returns
        -------
        Key

        Examples
        --------
        >>> from pathlib import Path
        >>> from earlyrisk.pseudonymising import Key
        >>> made = Key.create(Path("study.key"))
        >>> Key.read("study.key") == made
        True
        """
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
        """Make a random key in a new file, which only its owner can read."""
        check_destination(path, folder=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        secret = secrets.token_hex(32).encode()
        # Create the file exclusively, so as never to replace a key that another run has just made.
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
        """Return a subject's new id.

        Parameters
        ----------
        subject : str
            The original id.

        Returns
        -------
        str
            An "x" and 16 hexadecimal digits. The letter keeps a spreadsheet from reading the id as
            a number.

        Examples
        --------
        >>> from earlyrisk.pseudonymising import Key
        >>> Key(b"an example, not a secret").pseudonym("p01")
        'xd75643ff3a148dc6'
        """
        return "x" + self._hash(b"id", subject.encode())[:16]

    def shift(self, subject: str) -> timedelta:
        """Return the amount by which all of a subject's dates are moved.

        Parameters
        ----------
        subject : str
            The original id.

        Returns
        -------
        datetime.timedelta
            From 1 to 26 whole weeks, forwards or backwards, so that weekdays stay the same.

        Examples
        --------
        >>> from earlyrisk.pseudonymising import Key
        >>> Key(b"an example, not a secret").shift("p01").days
        98
        """
        weeks = int(self._hash(b"shift", subject.encode()), 16) % (2 * _MOST_WEEKS) - _MOST_WEEKS
        return timedelta(weeks=weeks or _MOST_WEEKS)

    def picture_name(self, content: bytes) -> str:
        """Return a name for a picture's file that cannot be matched to it without the key."""
        return self._hash(b"picture", content)[:16]

    def _hash(self, purpose: bytes, content: bytes) -> str:
        return hmac.digest(self.secret, purpose + b"\0" + content, "sha256").hex()
