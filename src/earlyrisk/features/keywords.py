"""Find keywords in text, regardless of case, accents and width, and mask them.

To search, a text is split into units (words, Chinese characters and signs), which are folded to
plain lower case and put on a line each. A keyword is then a plain substring, in which a line break
marks the boundary of a word.

Masking leaves no trace. A mask token would give the label away as much as the word did, since
controls have no risk words to mask. So would a lone #, a double space or a stray comma.
"""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from earlyrisk._utils.errors import InputError, counted
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.label_options import Names, names_in

log = logging.getLogger(__name__)


#: Two characters that Unicode reserves for internal use. START marks where each text begins when
#: texts are joined, and GAP stands where a keyword was.
START, GAP = "\ufffe", "\uffff"
LETTER = r"[\p{Alphabetic}\p{N}--[\p{Han}\p{M}]]"
IN_HASHTAG = r"\p{Alphabetic}\p{N}\p{Han}\p{M}\p{Cf}\p{Pc}"
#: What may stand between units: spaces, hyphens, underscores and invisible characters.
_BETWEEN = r"\s\p{M}\p{Cf}\p{Pc}\-‐‑－"
_UNIT = rf"{LETTER}[{LETTER}\p{{M}}\p{{Cf}}]*|[^{_BETWEEN}]\p{{M}}*"

_POSTS_AT_ONCE = 20_000
_PAIRS = ["()", "[]", "{}", '""', "''", "“”", "‘’", "«»", "「」", "『』", "（）", "【】", "《》"]
_PAIRS += ["¿?", "¡!", "**", "__"]
_OPEN, _CLOSE = r'(\[{"“«「『（【《¿¡', r')\]}"”»」』）】》'
_STOP, _PAUSE, _DIVIDER = ".!?…。！？", ",;:，、；：", r"/|&+·•–—\-"
_SPACE = r"[^\S\r\n]*"
_BREAK = f"(?:[{_PAUSE}]|{_SPACE}[{_DIVIDER}])"
_ENCLOSED = "|".join(f"{GAP}[{_STOP}]*".join(map(pl.escape_regex, pair)) for pair in _PAIRS)
_NEIGHBOURS = rf"{GAP}(?:[\s_{_PAUSE}{_DIVIDER}]*{GAP})+"

#: How masking closes the gaps: patterns and their replacements, applied in order.
_REPAIRS = [
    # Remove the whole link, hashtag, mention or compound that a keyword is part of.
    (rf"(?i:https?://|www\.)[!-~]*{GAP}[!-~{GAP}]*", GAP),
    (f"[#＃@]+[{IN_HASHTAG}]*{GAP}[{IN_HASHTAG}{GAP}]*", GAP),
    (f"{GAP}[#＃]+([^{IN_HASHTAG}]|$)", GAP + "$1"),
    (f"(?:{LETTER}+[-_'’])*{GAP}(?:[-_'’]{LETTER}+)*", GAP),
    # Remove the brackets around it, and merge neighbouring gaps.
    *[(_NEIGHBOURS, GAP), (_ENCLOSED, GAP)] * 2,
    (_NEIGHBOURS, GAP),
    # If the gap is a whole clause or an item of a list, remove its punctuation too.
    (rf"((?:^|[\n{_STOP}{_OPEN}]){_SPACE}){GAP}(?:[{_STOP}]|{_BREAK})+", "${1}" + GAP),
    (rf"{_BREAK}{_SPACE}{GAP}([{_STOP}{_CLOSE}]|{_BREAK}|{_SPACE}(?:[\r\n]|$))", GAP + "$1"),
    (f"/{GAP}|{GAP}/", GAP),
    (_NEIGHBOURS, GAP),
    # Remove the space on one side of the gap, or on both sides at either end of the text.
    (rf"^\s*{GAP}\s*|\s*{GAP}\s*$", ""),
    (rf"(\n{_SPACE}|[{_OPEN}]){GAP}\s*", "$1"),
    (rf"{_SPACE}{GAP}([\s{_STOP}{_PAUSE}{_CLOSE}])", "$1"),
    (GAP, ""),
]


class Keywords:
    """Words and phrases to search for. A * at either end of one stands for any further letters."""

    def __init__(self, keywords: Iterable[str]) -> None:
        keywords = list(keywords)
        cores = pl.Series([keyword.strip("*") for keyword in keywords])
        # A phrase counts when it is written as one word too, as in a hashtag.
        forms = pl.concat([_lines(cores), _lines(cores.str.replace_all(f"[{_BETWEEN}]", ""))])
        self._forms = list(zip(keywords * 2, forms, strict=True))
        self._squeezed = _squeezed(cores).to_list()

    def may_be_in(self, texts: pl.Series) -> pl.Series:
        """Quickly flag all texts that hold a keyword, and some others: word ends are ignored."""
        return _squeezed(texts).str.contains_any(self._squeezed)

    def first_in(self, texts: pl.Series) -> pl.Series:
        """Return a keyword that each text holds, or null."""
        return _first_match("\n" + _lines(texts) + "\n", self._patterns("\n"))

    def first_hashtag_in(self, texts: pl.Series) -> pl.Series:
        """Return a keyword that is a whole hashtag of each text, or null."""
        tags = texts.str.extract_all(f"[#＃][{IN_HASHTAG}]+").list.join("") + "#"
        lines = "\n" + _lines(tags) + "\n"
        return _first_match(lines, self._patterns("\n#\n"))

    def with_gaps(self, texts: pl.Series) -> pl.Series:
        """Replace each unit that is part of a keyword's match by GAP."""
        texts = texts.str.replace_all(f"[{START}{GAP}]", "\ufffd")
        whole, patterns = (START + texts).str.join(), list(self._patterns("\n"))
        lines = _lines(whole) + "\n"
        ends = lines.str.find_many(["\n"]).item().to_numpy()
        starts = lines.str.find_many(patterns, overlapping=True).item().to_numpy()
        found = lines.str.extract_many(patterns, overlapping=True).item()
        # Each match covers the units from `first` up to, but not including, `after`.
        first = ends.searchsorted(starts, "right")
        after = first + found.str.count_matches("[^\n]+").to_numpy()
        opened, closed = (np.bincount(units, minlength=len(ends) + 1) for units in (first, after))
        touched = np.flatnonzero((opened - closed).cumsum())

        pieces = whole.str.extract_all(f"(?:{_UNIT})[{_BETWEEN}]*").item()
        pieces = pieces.scatter(touched, pieces[touched].str.replace(_UNIT, GAP))
        marked: pl.Series = pieces.str.join().str.split(START).item()
        return marked[1:]

    def _patterns(self, edge: str) -> dict[str, str]:
        """Map each string to search for to its keyword. `edge` closes any end without a *."""
        patterns = {}
        for keyword, form in self._forms:
            start = "" if keyword.startswith("*") else edge
            end = "" if keyword.endswith("*") else edge
            patterns[start + form + end] = keyword
        return patterns


def are_blank(keywords: list[str]) -> pl.Series:
    """Flag the keywords that have nothing to search for, such as a lone *."""
    cores = pl.Series([keyword.strip("*") for keyword in keywords], dtype=pl.String)
    return _lines(cores).str.contains(rf"^\s*$|[{START}{GAP}]")


def without_terms(cohort: Cohort, terms: Names) -> Cohort:
    """Return the cohort with these words and phrases taken out of its posts."""
    names = names_in(terms, [])
    if not names:
        return cohort
    if (blank := are_blank(names)).any():
        raise InputError(f"--mask has nothing to look for in {names[blank.arg_true()[0]]!r}.")
    keywords, texts = Keywords(names), cohort.posts["text"]
    rows = keywords.may_be_in(texts).arg_true()
    left = texts.clone().scatter(rows, masked(texts[rows], keywords))
    changed, total = (left != texts).sum(), counted(len(texts), "post")
    log.info("Masked %s in %d of %s.", counted(len(names), "term"), changed, total)
    return replace(cohort, posts=cohort.posts.with_columns(left))


def masked(texts: pl.Series, keywords: Keywords) -> pl.Series:
    """Return the texts with every keyword taken out. Those without a keyword are unchanged."""
    texts = texts.clone()
    rows = pl.int_range(len(texts), dtype=pl.UInt32, eager=True)
    while True:  # Closing a gap may bring the halves of another keyword together.
        rows = rows.filter(keywords.first_in(texts[rows]).is_not_null())
        if rows.is_empty():
            return texts
        blocks = texts[rows].to_frame().iter_slices(_POSTS_AT_ONCE)
        marked = pl.concat([keywords.with_gaps(block.to_series()) for block in blocks])
        for pattern, replacement in _REPAIRS:
            marked = marked.str.replace_all(pattern, replacement)
        texts.scatter(rows, marked)
        rows = rows.filter(keywords.may_be_in(marked))


def _first_match(lines: pl.Series, patterns: dict[str, str]) -> pl.Series:
    """Return the keyword of each text's first match, or null."""
    found = lines.str.extract_many(list(patterns)).list.first()
    return found.replace_strict(patterns, default=None, return_dtype=pl.String)


def _lines(texts: pl.Series) -> pl.Series:
    """Return each text folded, with one unit on each line."""
    return _folded(texts.str.extract_all(_UNIT).list.join("\n"))


def _squeezed(texts: pl.Series) -> pl.Series:
    """Return each text folded, with nothing between its units."""
    # Spaces are by far the commonest separator, and go faster without a regular expression.
    unspaced = texts.str.replace_all(" ", "", literal=True)
    return _folded(unspaced).str.replace_all(f"[{_BETWEEN}]+", "")


def _folded(texts: pl.Series) -> pl.Series:
    """Return each text in lower case, without accents or differences of width."""
    non_ascii = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    plain = texts[non_ascii].str.normalize("NFKD").str.replace_all(r"[\p{M}\p{Cf}]", "")
    plain = plain.str.to_lowercase().str.replace_many({"’": "'", "ß": "ss", "ς": "σ"})
    return texts.str.to_lowercase().scatter(non_ascii, plain)
