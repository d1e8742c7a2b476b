"""Recognise the rows in which a spreadsheet sums up its other rows."""

from collections.abc import Iterable

import polars as pl

from earlyrisk.data.columns.table import Table

_TOTALS = (
    "(?:grand |sub-? ?|gran )?total(?:e?s)?(?: general)?|sum|suma|soma|somm[ae]"
    "|(?:ins)?gesamt(?:ergebnis|summe)?|summe|total général"
    "|[合总總小共][计計]|[总總][和数數]|合共|求和|[汇彙匯][总總]|加總"
)
_STATISTICS = (
    r"means?|average|avg|median|mode|m|n|count|min(?:imum)?|max(?:imum)?|range|var(?:iance)?|iqr"
    r"|s\.?[de]|sem|std?\.? ?(?:dev(?:iation)?|err(?:or)?)?|standard (?:deviation|error)|overall"
    r"|summary|percent(?:age)?|proportion|prevalence|%|[27]5%|50%"
    r"|media|promedio|mediana|moda|recuento|cuenta|m[ií]n(?:imo)?|m[aá]x(?:imo)?|rango|varianza"
    r"|d\.?[et]|desvest|desv(?:iaci[oó]n|\.)? ?(?:est[aá]ndar|est|t[ií]pica|t[ií]p)|porcentaje"
    r"|all|mittelwert|durchschnitt|anzahl|moyenne|médiane|écart[ -]type|média"
    r"|平均[值数數分]?|均[值数數]|中位[数數]|中值|[众眾][数數]|[标標][准準](?:偏?差|[误誤])|方差"
    r"|變異數|最[大小]值|[计計人例][数數]|百分比"
)


def _heading(words: str) -> str:
    """Return a pattern for these words, also as in "Total:", "Mean ± SD" or "Total (n = 40)"."""
    word = rf"(?:{words})\.?"
    more = rf"(?:\s*[ ±/]\s*(?:{word}|scores?|participants|participantes))*"
    return rf"(?i)^\s*{word}{more}\s*(?:[(（].*[)）]|=\s*\d+)?\s*[:：=]?\s*$"


TOTAL = _heading(_TOTALS)
_SUMMARY = _heading(f"{_TOTALS}|{_STATISTICS}")


def without_summaries(table: Table, subjects: Iterable[str]) -> Table:
    """Return a table about subjects without its rows such as Total or Mean.

    A row whose id is among `subjects` stays, since a person may be called Max.
    """
    if len(table.named("subject")) != 1:
        return table
    ids = table.ids()
    is_summary = ids.str.contains(_SUMMARY)
    if is_summary.any():
        # A case's id is its person's, followed by @ and a date.
        people = {subject.rpartition("@")[0] or subject for subject in subjects}
        is_summary &= ~ids.is_in(people)
    if (is_blank := ids == "").any():  # The heading may stand in another column.
        for column in table.frame.select(pl.col(pl.String)):
            is_summary |= is_blank & column.str.contains(_SUMMARY).fill_null(False)
    return table if is_summary.all() else table.without(is_summary.arg_true(), "summary rows")
