"""Replace phone numbers and other long runs of digits, but not dates, weights or prices."""

import re
import unicodedata
from itertools import pairwise

import polars as pl
from phonenumbers import Leniency, PhoneNumberMatcher

_FEWEST_DIGITS = 7
#: A number without a country code is looked up in these regions. Any other becomes [number].
_REGIONS = "US GB CN ES MX TW HK AU IN BR DE FR AR CO CL PE".split()  # noqa: SIM905

#: The marks that may part the digits of a number, by the ASCII mark that each is read as. One
#: character replaces one, so that a match has the same place in the text as it was written.
_MARKS = {
    "+": "＋",
    "(": "（",
    ")": "）",
    "/": "／",
    ":": "：",
    " ": "\u3000\u00a0\u2007\u2009\u200a\u202f",
    ".": "．\u066b\u00b7\u2022\u2027\u2219\u22c5\u30fb\uff65",
    "-": "_＿－\u2010\u2011\u2012\u2013\u2014\u2015\u2212\u2500\u30fc\ufe58\ufe63\uff70",
}
_PLAIN = str.maketrans({mark: plain for plain, marks in _MARKS.items() for mark in marks})
_ENOUGH_DIGITS = rf"(?:\d[ ()./{''.join(_MARKS.values())}-]{{0,3}}){{{_FEWEST_DIGITS}}}"
#: Words that announce a phone number, at the end of the text before it.
_PHONE_CUE = re.compile(
    r"(?:\b(?:t[eé]l|t[eé]l[eé]?(?:f|ph)\w*|tfno|tlf|phone|mobile?|cell|cel|celular|m[oó]vil|handy|fax"
    r"|call|ring|text|sms|whatsapp|wechat|ll[aá]m\w*|my number|mi número)"
    r"(?:\W+(?:me|us|is|at|on|no|number|es|al))*|(?:电话|電話|手机|手機|微信)[号號码碼是]*)\W*$",
    re.IGNORECASE,
)
_LONGEST_CUE = 40  # characters

_UNIT = r"""[ ]?(?:[€$£¥%元块塊步卡克斤]|大卡|千卡|公斤|(?:k?cals?|calor[ií]e?a?s|kj|kgs?|lbs?|mc?g
    |ml|iu|gramo?s|steps|pasos|euros?|pesos|dollars|d[oó]lares|pounds|usd|eur)\b)"""
_QUANTITY = r"""
      (?:19|20)\d\d (?:[-./]\d\d?[-./]\d\d? | [01]\d[0-3]\d)    # a date, year first
    | (?:19|20)\d\d [-/] \d\d                                   # a month, or a school year
    | [0-3]?\d [-./ ] [0-3]?\d [-./ ] (?:19|20)\d\d             # a date, year last
    | [0-3]?\d [-./] [0-3]?\d [-./] \d\d
    | \d{1,6}\.\d\d? | \d\.\d{1,8}                              # a weight, a price or a ratio
    | (?!0\d\d) \d{1,3} / \d{1,3}                               # a day, a rating, blood pressure
"""
_TIME = r"\d\d?:\d\d (?::\d\d (?:\.\d{1,9})?)? (?!\d)"
_AMOUNT = r"[1-9]\d{0,2} (?:[. ]\d{3}){1,3} | \d{1,5} [-/] \d{1,5} | \d{1,9}"
#: The numbers that stay. None of them may be the start of a longer number.
_ORDINARY = rf"""
      {_TIME}
    | (?:{_QUANTITY}) (?:[-/](?:{_QUANTITY})){{0,5}} (?![-./]?\d)
    | (?:(?<=[$€£¥￥]) | (?<=[$€£¥￥][ ])) (?:{_AMOUNT}) (?![-./]?\d)
    | (?:{_AMOUNT}) {_UNIT}
"""
_GAP = r"(?!\.[ ]) [ ()./-]{1,3}"
# An ordinary number is matched only so that it is skipped. It also ends a run of digits, unless
# the run began with a country or area code. Every look-ahead is bounded, so the search is linear.
_NUMBER = re.compile(
    rf"""
    (?=[\d+(])
    (?: (?P<ordinary>{_ORDINARY})
      | (?:\(\+\d+\)[ ]? | \+[ ]?(?!{_ORDINARY}) | \(\d{{2,5}}\)[ -]? | (?=0\d))
        \d+ (?:{_GAP} (?!{_TIME}) \d+)*
      | \d+ (?:[-./] (?!{_TIME}) \d+ | {_GAP} (?!{_ORDINARY}) \d+)*
    )
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def without_numbers(texts: pl.Series) -> pl.Series:
    """Replace each number that may identify someone. Only texts with enough digits are read."""
    if (rows := texts.str.contains(_ENOUGH_DIGITS).arg_true()).is_empty():
        return texts
    return texts.clone().scatter(rows, pl.Series(map(_replaced, texts[rows]), dtype=pl.String))


def _replaced(text: str) -> str:
    pieces, end = [], 0
    for found in _NUMBER.finditer(_in_ascii(text)):
        if found["ordinary"] or sum(map(str.isdigit, found[0])) < _FEWEST_DIGITS:
            continue
        cue = _PHONE_CUE.search(text, max(found.start() - _LONGEST_CUE, 0), found.start())
        if placeholder := _placeholder(found[0], is_announced=cue is not None):
            pieces += [text[end : found.start()], placeholder]
            end = found.end()
    return "".join([*pieces, text[end:]])


def _in_ascii(text: str) -> str:
    """Return the text with its digits, and the marks between them, in ASCII."""
    plain = text.translate(_PLAIN)
    return re.sub(r"[^\D0-9]", lambda digit: str(unicodedata.decimal(digit[0])), plain)


def _placeholder(run: str, *, is_announced: bool) -> str | None:
    """Return what replaces a long run of digits, or None if it may stay.

    Round numbers and series of numbers stay, unless a word such as "tel" announces them.
    """
    groups = re.findall(r"\d+", run)
    digits = "".join(groups)
    if not is_announced and run[0] not in "+(":
        is_round = run[0] != "0" and len(digits.rstrip("0")) <= 4
        is_few_numbers = len(digits) == _FEWEST_DIGITS and " " in run and max(map(len, groups)) < 4
        if is_round or is_few_numbers:
            return None
        if _is_series(groups):
            return "[phone]" if len(groups) == 3 and _is_phone(run, exactly=True) else None
    if _is_phone(run):
        return "[phone]"
    return "[card]" if 15 <= len(digits) <= 19 else "[number]"


def _is_series(groups: list[str]) -> bool:
    """Tell whether these are years, round numbers or nearly equal ones, as in a weight diary."""
    if len(groups) < 2 or any(len(group) > 6 for group in groups):
        return False
    values = [int(group) for group in groups]
    is_pair = len(values) == 2
    if not is_pair and groups[0].startswith("0") and values[0]:  # This is an area code.
        return False
    # Two halves of a phone number often end in 5 or 0 by chance, but seldom make a range too.
    step = 10 if max(values) >= 10_000 or (is_pair and values[0] > values[1]) else 5
    if all(value % step == 0 or 1900 < value < 2100 for value in values):
        return True
    are_near = all(abs(a - b) <= max(1, a / 20) for a, b in pairwise(values))
    return are_near and not is_pair and max(values) < 1000


def _is_phone(run: str, *, exactly: bool = False) -> bool:
    """Tell whether a whole run is a phone number. `exactly` requires its country's grouping."""
    is_international = "+" in run
    leniency = Leniency.POSSIBLE if is_international else Leniency.VALID
    return any(
        match.raw_string == run
        for region in ([None] if is_international else _REGIONS)
        for match in PhoneNumberMatcher(
            run, region, Leniency.EXACT_GROUPING if exactly else leniency, max_tries=1
        )
    )
