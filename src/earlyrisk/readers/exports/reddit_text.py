"""An author's own words in Reddit's titles and Markdown."""

from collections import Counter

import polars as pl

#: What Reddit shows for the author of a deleted account.
NOBODY = ("[deleted]", "[removed]")
#: What it shows for a text that is gone, such as [deleted by user] or [ Removed by Reddit ].
_GONE = (
    r"(?i)^\s*\\?\[\s*(?:deleted|removed)"
    r"(?: (?:by|in response to) (?:[^\[\]]|\[[^\]]*\])*)?\s*\\?\]\s*$"
)
GONE_TEXTS = "deleted or removed texts"
#: `&amp;` is last, so that "&amp;lt;" is unescaped once.
_ENTITIES = [("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&"), ("&#x200[Bb];", ""), ("&nbsp;", " ")]
_LINK_TARGET = r"\((?:[^()\n]|\([^()\n]*\))*\)"
#: Replacements that strip Markdown, in order. A character after a backslash is left alone until
#: the backslashes are removed near the end.
_MARKDOWN = [
    (r"\r\n?", "\n"),
    (r">!([^\n]*?)!<", "$1"),  # a spoiler
    (r"(?m)^([ \t]*)>([._]+<|:-?[()])", r"$1\>$2"),  # a face, such as >.<
    (r"(?m)^[ \t]*>.*\n?", ""),  # a quote
    (rf"!\[(?:gif|img)\]{_LINK_TARGET}", ""),
    (rf"\[([^\[\]\n]+)\]{_LINK_TARGET}", "$1"),
    (r"(?m)^#{1,6} +|^[ \t]*(?:[-*_] ?){3,}$", ""),  # a heading's mark, or a rule
    (r"(^|[^\w*\\])\*{1,3}([^\s*](?:[^*\n]*[^\s*\\])?)\*{1,3}", "$1$2"),
    (r"\*\*([^*\n]+)\*\*|~~([^~\n]+)~~", "$1$2"),
    (r"\\([\\`*_{}\[\]()#+.!>~^|-])", "$1"),
    (r"\n\s*\n", "\n\n"),
]


def own_words(rows: pl.DataFrame) -> tuple[pl.DataFrame, Counter[str]]:
    """Put `text` in place of `title` and `body`. Leave out, and count, the rows with none."""
    title, body = pl.col("title"), pl.col("body")
    rows = rows.with_columns(title.fill_null(""), body.fill_null(""))
    parts = [_cleaned(title, _ENTITIES), _cleaned(body, _ENTITIES + _MARKDOWN)]
    rows = rows.with_columns(text=pl.concat_str(parts, separator="\n").str.strip_chars())
    empty = rows.filter(text="")
    gone = len(empty.filter(is_gone(title) | is_gone(body)))
    skipped = {
        GONE_TEXTS: gone,
        "posts with no words of their own": len(empty) - gone,
    }
    return rows.filter(pl.col("text") != "").drop("title", "body"), +Counter(skipped)


def is_gone(text: pl.Expr) -> pl.Expr:
    """Whether a text is only Reddit's notice that it was deleted or removed."""
    return text.str.contains(_GONE)


def _cleaned(text: pl.Expr, steps: list[tuple[str, str]]) -> pl.Expr:
    text = text.str.replace(_GONE, "")
    for pattern, replacement in steps:
        text = text.str.replace_all(pattern, replacement)
    return text.str.strip_chars()
