"""Replace links, e-mail addresses and handles.

Polars' regular expressions never backtrack, so any text takes linear time.
"""

import polars as pl

#: Chinese characters are left out, because they may touch an address with no space between.
_LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}0-9０-９]"
_LABEL = rf"{_LETTER}[{_LETTER}_-]*"
_IN_PATH = rf"""[[!-~{_LETTER}]--["<>()\[\]]]"""
_STEP = rf"(?:{_IN_PATH}|\({_IN_PATH}*\)|[/=]\p{{Han}}+)"
_PATH = rf"{_STEP}*(?:[{_IN_PATH}--[.,;:!?'*]]|\({_IN_PATH}*\)|[/=]\p{{Han}}+)"
#: Other endings may be words after a forgotten space, as in "tired.so". They need a path too.
_ENDING = (
    "(?:(?i:com|org|net|edu|gov)|io|info|app|dev|xyz|co|es|uk|ca|au|nz|ie|mx|ar|cl|pe|uy|cn|tw|hk)"
)
_BARE_LINK = (
    rf"(?:{_LABEL}\.)+(?:(?:{_ENDING}|[a-z]{{2}}|link|page|site|blog)(?::[0-9]+)?/(?:{_PATH})?"
    rf"|{_ENDING}(?:\?[a-z]+={_PATH}|(?-u:\b)))"
)
_HANDLE = r"(?:~\s?)?(?:[\p{L}_]|[0-9]+[\p{L}_]{3}|\+?\d{6})(?:[\w.@＠-]*\w)?"

#: Each rule has a quick pattern that picks the texts to search, the full pattern, and the
#: replacement. The rules are applied in this order.
_RULES = [
    (r"\]\(", r"\[([^\[\]\n]*)\]\((?:[a-z]+:|www\.|/)(?:[^\s()]|\([^\s()]*\))+\)", "$1 [link]"),
    ("://", rf"(?:(?i-u:https?|ftp)|(?-u:\b)[a-z]+)://(?:{_PATH})", "[link]"),
    (
        "[@＠]",
        rf"(?:mailto:)?{_LETTER}[{_LETTER}_.%+'-]*[@＠](?:{_LABEL}[.．])+[A-Za-z]{{2,}}",
        "[email]",
    ),
    (r"(?i-u)www\.", rf"(?-u:\b)(?i-u:www)\.{_LABEL}\.{_PATH}", "[link]"),
    (rf"\.(?:{_ENDING}(?-u:\b)|[a-z]+[/:])", _BARE_LINK, "[link]"),
    # WhatsApp puts a mention between Unicode's isolate marks.
    ("\u2068", "@\u2068[^\u2068\u2069\n]*\u2069", "[user]"),
    # After a letter, @ stands for a letter, as in amig@s and f@t.
    ("[@＠]", rf"(^|[^{_LETTER}])[@＠]{_HANDLE}", "${1}[user]"),
    (
        "[uU]/|user/|wxid_",
        r"(?:/?(?-u:\b)[uU]/|/user/|wxid_)(?:[A-Za-z0-9_-]|\\_){3,}",
        "[user]",
    ),
]
_ANY_SIGN = "|".join(f"(?:{sign})" for sign, _, _ in _RULES)


def without_addresses(texts: pl.Series) -> pl.Series:
    """Put [link], [email] or [user] in the place of each address."""
    if not texts.str.contains(_ANY_SIGN).any():  # One search is quicker for a lone post.
        return texts
    texts = texts.clone()
    for sign, pattern, replacement in _RULES:
        if len(rows := texts.str.contains(sign).arg_true()):
            texts.scatter(rows, texts[rows].str.replace_all(pattern, replacement))
    return texts
