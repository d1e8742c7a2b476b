"""Remove what identifies people from a cohort's texts, including their old ids."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from earlyrisk.data.read_report import ReadReport
from earlyrisk.data.redaction.redact import redact_posts, with_common_words

#: If this many ids differ only in their number, as patient_07 does, their stem is not a name.
_FEWEST_OF_A_SERIES = 3


@dataclass(frozen=True)
class Identifiers:
    """The names and ids to remove from one cohort's texts."""

    #: This holds the names, including those found within the ids.
    read_report: ReadReport
    #: Ids that are removed only where they stand whole.
    codes: list[str]

    @classmethod
    def of(cls, posts: pl.DataFrame, ids: Collection[str], read_report: ReadReport) -> Self:
        own = {part for subject in ids for part in (subject, subject.rpartition("/")[2])}
        numbered = {subject for subject in own if re.search(r"\d", subject)}
        stems = {
            subject: re.sub(r"^[\d\W_]+|[\d\W_]+$", "", subject)
            for subject in own
            if "/" not in subject
        }
        series = Counter(stem for subject, stem in stems.items() if subject in numbered)
        named = {
            subject: stem
            for subject, stem in stems.items()
            if stem and series[stem] < _FEWEST_OF_A_SERIES and not re.search(r"\d", stem)
        }
        # Pass whole ids rather than stems here. A whole name is never an ordinary word, so the
        # stem of the handle tired99 would otherwise remove "tired" from every post.
        with_ids = replace(read_report, names=read_report.names.union(named))
        common = with_common_words(with_ids, posts["text"], posts["subject"]).common
        codes = [
            subject for subject in numbered if len(subject) > 4 or re.search(r"[^\W\d]", subject)
        ]
        return cls(
            replace(read_report, names=read_report.names.union(named.values()), common=common),
            codes,
        )

    def removed_from(self, texts: pl.Series, writers: pl.Series | None = None) -> pl.Series:
        return self._without_codes(redact_posts(texts, writers, self.read_report))

    def _without_codes(self, texts: pl.Series) -> pl.Series:
        if not self.codes:
            return texts
        found = texts.str.extract_many(self.codes, ascii_case_insensitive=True, overlapping=True)
        rows = (found.list.len() > 0).arg_true()

        def without(text: str, codes: list[str]) -> str:
            either = "|".join(map(re.escape, sorted(set(codes), key=len, reverse=True)))
            return re.sub(rf"(?<![A-Za-z0-9])(?:{either})(?![A-Za-z0-9])", "[user]", text)

        changed = pl.Series(map(without, texts[rows], found[rows].to_list()), dtype=pl.String)
        return texts.clone().scatter(rows, changed)
