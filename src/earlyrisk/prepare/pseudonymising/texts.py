"""Take what identifies people out of a cohort's texts: the old ids too."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from earlyrisk.data.read_report import ReadReport
from earlyrisk.data.redaction.redact import redact_posts, with_common_words

#: So many ids that differ only in their number are codes, as patient_07 is, and name nobody.
_FEWEST_OF_A_SERIES = 3


@dataclass(frozen=True)
class Identifiers:
    #: It has the names, with those in the ids.
    read_report: ReadReport
    #: Ids that are removed only where they stand whole.
    codes: list[str]

    @classmethod
    def of(cls, posts: pl.DataFrame, ids: Collection[str], read_report: ReadReport) -> Self:
        own = {part for one in ids for part in (one, one.rpartition("/")[2])}
        numbered = {one for one in own if re.search(r"\d", one)}
        stems = {one: re.sub(r"^[\d\W_]+|[\d\W_]+$", "", one) for one in own if "/" not in one}
        series = Counter(stem for one, stem in stems.items() if one in numbered)
        named = {
            one: stem
            for one, stem in stems.items()
            if stem and series[stem] < _FEWEST_OF_A_SERIES and not re.search(r"\d", stem)
        }
        # By the whole ids, so that the handle tired99 does not make "tired" a whole name.
        with_ids = replace(read_report, names=read_report.names.union(named))
        common = with_common_words(with_ids, posts["text"], posts["subject"]).common
        codes = [one for one in numbered if len(one) > 4 or re.search(r"[^\W\d]", one)]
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
