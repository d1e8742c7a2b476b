"""Phone and bank card numbers, told by their shapes from dates, weights, prices and calories."""

import re

import polars as pl

#: One character for one, so that a match has the same place in the text as written.
_PLAIN = str.maketrans(
    "０１２３４５６７８９＋（）－．\u3000\u00a0\u2009\u202f\u2010\u2011\u2012\u2013",
    "0123456789+()-.    ----",
)
_SEVEN_DIGITS = r"(?:[0-9０-９][\s()（）.．－\u2010-\u2013-]{0,3}){7}"

_DATE = r"""(?:19|20)\d\d[-./]\d\d?[-./]\d\d? | \d\d?[-./ ]\d\d?[-./ ](?:19|20)\d\d
    | [0-3]\d[-./][0-3]\d[-./]\d\d(?![-.]\d)"""
_UNIT = r"""[ ]?(?:[€$£¥%元块塊步卡克斤]|大卡|千卡|公斤|(?:k?cals?|calor[ií]e?a?s|kj|kgs?|lbs?|mg|ml
    |grams|gramos|steps|pasos|euros?|pesos|dollars|d[oó]lares|pounds|usd|eur)\b)"""
_CARD = r"""
      (?!(?:\d{3}0[ -]){3}) (?:[3-6]\d|2[2-7])\d\d (?:[ -]\d{4}){3} (?:[ -]\d{3})?
    | 3\d{3} [ -]\d{6} [ -]\d{4,5}
    | \d{15,19}
"""
_PHONE = r"""
      (?:\(\+[1-9]\d{0,2}\) | (?:\+[ ]?|00)[1-9]) (?:[ ().-]{0,3}\d){7,14}  # international
    | (?:1[ .-]?)? \(\d{2,5}\) [ -]? \d{3,4} [ .-]? \d{3,4}   # an area code in brackets
    | 0[1-9] (?:[ .-]?\d){7,10}                               # a trunk zero
    | 1[3-9]\d [ -]?\d{4} [ -]?\d{4}                          # China
"""
#: With a unit or a currency, these are amounts. So are spans of years and of round numbers.
_PERHAPS_PHONE = r"""
      (?:1[ .-])? [2-9]\d\d [ .-]\d{3} [ .-]?\d{4}            # North America, Colombia
    | (?:9|11|[2-9]\d) [ -] (?!\d{3}0[ -]\d{3}0) \d{4} [ -]?\d{4}  # Mexico, Argentina, Chile
    | (?![\d.]{7}\.000) [6-9]                                 # Spain, Peru
      (?:\d\d[ .-]\d{3}[ .-]?\d{3} | \d\d[ -]\d{6} | \d\d(?:[ .-]\d\d){3}
        | \d[ .-]\d{3}(?:[ .-]\d\d){2})
    | (?!(?:19|20)\d\d[ -](?:19|20)\d\d | \d{2,3}[05][ -]\d{3}0)   # without an area code
      (?:[2-9]\d{3}[ -] | [2-9]\d\d-) \d{4}
    | (?!(?:19|20)\d\d[01]\d[0-3]\d(?!\d) | \d{3,4}0{5}(?!\d)) \d{8,14}
"""
# Every repeat is bounded, so the search is linear. Dates are matched to be passed over.
_NUMBER = re.compile(
    rf"""
    (?=[\d+(]) (?<!\d) (?: (?<!\d[.:]) | (?=[+(]|\d{{9}}) )
    (?: (?P<date>{_DATE}) | (?P<card>{_CARD}) | {_PHONE}
      | (?<![$€£¥￥]) (?<![$€£¥￥][ ]) (?:{_PERHAPS_PHONE}) (?!{_UNIT})
    )
    (?!\d | [.:]\d\d?(?!\d))
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def without_numbers(texts: pl.Series) -> pl.Series:
    """The shapes need look-arounds, so Python reads the few texts that have enough digits."""
    if (rows := texts.str.contains(_SEVEN_DIGITS).arg_true()).is_empty():
        return texts
    return texts.clone().scatter(rows, pl.Series(map(_replaced, texts[rows]), dtype=pl.String))


def _replaced(text: str) -> str:
    pieces, end = [], 0
    for found in _NUMBER.finditer(text if text.isascii() else text.translate(_PLAIN)):
        if not found["date"]:
            pieces += [text[end : found.start()], "[card]" if found["card"] else "[phone]"]
            end = found.end()
    return "".join([*pieces, text[end:]])
