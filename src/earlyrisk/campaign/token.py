"""The team's token: it comes from the environment, and goes nowhere but into requests."""

import hashlib
import logging
import os
import re
from urllib.parse import quote

from earlyrisk._utils.errors import InputError

TOKEN_VARIABLE = "EARLYRISK_CAMPAIGN_TOKEN"


class Token(logging.Filter):
    """The team's token. It is also a logging filter, which masks the token in each record."""

    def __init__(self) -> None:
        super().__init__()
        self._text = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not self._text:
            raise InputError(
                f"There is no token. Put your team's in the variable {TOKEN_VARIABLE}. For a "
                "rehearsal, make one up, and give both commands the same."
            )
        self.in_url = quote(self._text, safe="")
        forms = (self._text, self.in_url, quote(self._text), self._text.replace("/", "\\/"))
        pattern = "|".join(map(re.escape, forms))
        #: A short, made-up token such as "rehearsal" may occur in a post or a path by chance.
        self._is_distinctive = len(self._text) >= (10 if self._text.isalpha() else 8)
        if not self._is_distinctive:
            pattern = rf"(?<![\w.])(?:{pattern})(?!\w)"
        self._pattern = re.compile(pattern, re.IGNORECASE)

    @property
    def check_digits(self) -> str:
        """Enough of a hash to tell two tokens apart, and too little to recover one."""
        return hashlib.sha256(self.in_url.encode()).hexdigest()[:4]

    def masked(self, text: str) -> str:
        """Replace the token with asterisks, in text that is shown to the user."""
        return self._pattern.sub("***", text)

    def scrubbed(self, data: str) -> str:
        """Mask the token in a server's data, unless it is short enough to be there by chance."""
        is_there = self._is_distinctive and (self._text in data or self.in_url in data)
        return self.masked(data) if is_there else data

    def keep_out_of(self, *names: object) -> None:
        """Refuse URLs or paths that hold the token, as they would be stored or shown."""
        if self._is_distinctive and any(self._pattern.search(str(name)) for name in names):
            raise InputError(
                "The token is part of a URL or a path that was given. Keep it in "
                f"{TOKEN_VARIABLE} alone, and give the server's URL without it."
            )

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.masked(record.getMessage()), ()
        return True
