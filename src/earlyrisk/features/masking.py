"""Take keywords out of posts, and leave no trace.

A mask token would be as good a clue as the word, since controls have no risk words to mask. So
would a lone #, a double space or a comma with nothing before it.
"""

import logging
from dataclasses import replace

import polars as pl

from earlyrisk.cohort import Cohort
from earlyrisk.columns.label_options import Names, names_in
from earlyrisk.errors import InputError
from earlyrisk.features.keywords import GAP, IN_HASHTAG, LETTER, Keywords, are_blank

log = logging.getLogger(__name__)

_POSTS_AT_ONCE = 20_000
_PAIRS = ["()", "[]", "{}", '""', "''", "“”", "‘’", "«»", "「」", "『』", "（）", "【】", "《》"]
_PAIRS += ["¿?", "¡!", "**", "__"]
_OPEN, _CLOSE = r'(\[{"“«「『（【《¿¡', r')\]}"”»」』）】》'
_STOP, _PAUSE, _DIVIDER = ".!?…。！？", ",;:，、；：", r"/|&+·•–—\-"
_SPACE = r"[^\S\r\n]*"
_BREAK = f"(?:[{_PAUSE}]|{_SPACE}[{_DIVIDER}])"
_ENCLOSED = "|".join(f"{GAP}[{_STOP}]*".join(map(pl.escape_regex, pair)) for pair in _PAIRS)
_NEIGHBOURS = rf"{GAP}(?:[\s_{_PAUSE}{_DIVIDER}]*{GAP})+"

#: Patterns and their replacements, in order.
_REPAIRS = [
    # What a keyword is part of goes with it: a link, a hashtag or a mention, a compound.
    (rf"(?i:https?://|www\.)[!-~]*{GAP}[!-~{GAP}]*", GAP),
    (f"[#＃@]+[{IN_HASHTAG}]*{GAP}[{IN_HASHTAG}{GAP}]*", GAP),
    (f"{GAP}[#＃]+([^{IN_HASHTAG}]|$)", GAP + "$1"),
    (f"(?:{LETTER}+[-_'’])*{GAP}(?:[-_'’]{LETTER}+)*", GAP),
    # So do its brackets. Gaps side by side become one.
    *[(_NEIGHBOURS, GAP), (_ENCLOSED, GAP)] * 2,
    (_NEIGHBOURS, GAP),
    # A gap that is a whole clause, or an item of a list, takes its punctuation.
    (rf"((?:^|[\n{_STOP}{_OPEN}]){_SPACE}){GAP}(?:[{_STOP}]|{_BREAK})+", "${1}" + GAP),
    (rf"{_BREAK}{_SPACE}{GAP}([{_STOP}{_CLOSE}]|{_BREAK}|{_SPACE}(?:[\r\n]|$))", GAP + "$1"),
    (f"/{GAP}|{GAP}/", GAP),
    (_NEIGHBOURS, GAP),
    # The space on one side goes, or on both at an end.
    (rf"^\s*{GAP}\s*|\s*{GAP}\s*$", ""),
    (rf"(\n{_SPACE}|[{_OPEN}]){GAP}\s*", "$1"),
    (rf"{_SPACE}{GAP}([\s{_STOP}{_PAUSE}{_CLOSE}])", "$1"),
    (GAP, ""),
]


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
    log.info("Masked %d term(s) in %d of %d posts.", len(names), (left != texts).sum(), len(texts))
    return replace(cohort, posts=cohort.posts.with_columns(left))


def masked(texts: pl.Series, keywords: Keywords) -> pl.Series:
    """Return texts that hold no keyword. Those that held none are unchanged."""
    texts = texts.clone()
    rows = pl.int_range(len(texts), dtype=pl.UInt32, eager=True)
    while True:  # closing a gap may bring the halves of another keyword together
        rows = rows.filter(keywords.first_in(texts[rows]).is_not_null())
        if rows.is_empty():
            return texts
        blocks = texts[rows].to_frame().iter_slices(_POSTS_AT_ONCE)
        marked = pl.concat([keywords.with_gaps(block.to_series()) for block in blocks])
        for pattern, replacement in _REPAIRS:
            marked = marked.str.replace_all(pattern, replacement)
        texts.scatter(rows, marked)
        rows = rows.filter(keywords.may_be_in(marked))
