"""Check whether a few terms give the label away, as the words that selected a cohort do."""

import numpy as np
import polars as pl
from scipy.sparse import csc_array
from scipy.special import gammaln

from earlyrisk._utils.arrays import Bools, Floats
from earlyrisk.data.cohort import Cohort
from earlyrisk.evaluation.audit.finding import Finding
from earlyrisk.features.keywords import LETTER

#: A term's gap is the share of one class that uses it, less that of the other class. One term gives
#: the label away from the first of these gaps, and a few terms together from the second.
_GAP, _JOINT_GAP = 0.795, 0.895
_MOST_TOGETHER, _MOST_NAMED = 5, 12
#: The chance of a finding on a sound cohort.
_FALSE_ALARMS = 0.01
_POSTS_AT_ONCE = 50_000
#: There are too many phrases to count them for every subject. So they are counted in a sample of
#: this size from each class, and only those with this gap in the sample are counted for all.
_SAMPLED, _SAMPLED_GAP = 12, 0.4
#: A post in lower case, with a space at each end and a full stop in place of any punctuation.
_SPACED = " " + pl.col("text").str.to_lowercase().str.replace_all(f"[^{LETTER} ]+", " . ") + " "


def findings(cohort: Cohort, independent: float) -> list[Finding]:
    """Return at most one finding for each class, with the terms that nearly only it uses.

    `independent` is the number of people over that of subjects, which is less than 1 with cases.
    """
    at_risk = cohort.labels.at_risk
    phrases, tried = _likely_phrases(cohort)
    terms, uses = _uses(cohort, phrases, fewest=max(2, min(at_risk.sum(), (~at_risk).sum()) // 10))
    found, is_phrase = [], terms.str.contains(" ").to_numpy()
    for side, who, others in (
        (at_risk, "those at risk", "controls"),
        (~at_risk, "controls", "those at risk"),
    ):
        weights = side / side.sum() - ~side / (~side).sum()
        gaps = weights @ uses
        # If no term suffices alone, combine only terms that the other class hardly uses.
        strict = weights * np.where(side, 1, 1 if gaps.max(initial=0) >= _GAP else 30)
        chosen, users = _most_telling(uses, strict)
        gap = float(weights @ users)
        # Correct the p-value for the number of terms that each chosen one was picked from.
        choices = max(len(terms) + (tried if is_phrase[chosen].any() else 0), 1)
        chance = _log_chance(side, users, independent) + len(chosen) * np.log(choices)
        if gap < (_GAP if len(chosen) == 1 else _JOINT_GAP) or chance > np.log(_FALSE_ALARMS):
            continue
        alike = np.argsort(-gaps, kind="stable")[: (gaps >= _GAP).sum()]
        if not is_phrase[chosen].any():  # Masking a word also removes the phrases around it.
            alike = alike[~is_phrase[alike]]
        named = list(dict.fromkeys([*chosen, *alike.tolist()]))[:_MOST_NAMED]
        message = (
            f"A few terms give the label away, with AUC {(1 + gap) / 2:.2f}: "
            f"{users[side].mean():.0%} of {who} use {'one' if len(chosen) == 1 else 'them'}, and "
            f"{users[~side].mean():.0%} of {others}."
        )
        found.append(Finding("term", message, (1 + gap) / 2, terms=tuple(terms[named])))
    return found


def _likely_phrases(cohort: Cohort) -> tuple[list[str], int]:
    """Return the pairs of words that separate a sample's classes, and how many were tried."""
    at_risk, weights = cohort.labels.at_risk, dict[str, float]()
    for side, sign in ((at_risk, 1), (~at_risk, -1)):
        sample = np.flatnonzero(side)[:: -(-side.sum() // _SAMPLED)]
        weights |= {cohort.subjects[place]: sign / len(sample) for place in sample}
    gaps = (
        cohort.posts.filter(pl.col("subject").is_in(list(weights)))
        .select("subject", word=_SPACED.str.split(" "))
        .explode("word")
        .with_columns(following=pl.col("word").shift(-1))
        .filter(pl.all_horizontal(~pl.col("word", "following").is_in(["", "."])))
        .unique()
        .group_by(phrase=pl.format(" {} {} ", "word", "following"))
        .agg(pl.len(), gap=pl.col("subject").replace_strict(weights).sum().abs().round(6))
    )
    phrases = gaps.filter(pl.col("gap") >= _SAMPLED_GAP)["phrase"].to_list()
    return phrases, int((gaps["len"] > 1).sum())


def _uses(cohort: Cohort, phrases: list[str], fewest: int) -> tuple[pl.Series, csc_array]:
    """Return words, hashtags, pairs of Chinese characters and phrases, and who uses each."""
    text = pl.col("text").str.to_lowercase()
    shifted = text.str.replace_all(r"\p{Han}(\p{Han}*)", " $1")
    kinds = [
        text.str.extract_all(rf"{LETTER}+|\p{{Han}}{{2}}"),
        text.str.extract_all(f"#{LETTER}+"),
        shifted.str.extract_all(r"\p{Han}{2}"),
        *([_SPACED.str.extract_many(phrases, overlapping=True)] if phrases else []),
    ]
    posts = cohort.posts.select(pl.col("subject").rle_id(), "text")
    blocks = (
        _distinct(block.select("subject", term=kind))
        for block in posts.iter_slices(_POSTS_AT_ONCE)
        for kind in kinds
    )
    pairs = _distinct(pl.concat(blocks)).explode("term").drop_nulls()
    terms = pairs["term"].value_counts().filter(pl.col("count") >= fewest)["term"].sort()
    pairs = pairs.cast({"term": pl.Enum(terms)}, strict=False).drop_nulls()
    places = pairs["subject"].to_numpy(), pairs["term"].to_physical().to_numpy()
    uses = csc_array((np.ones(len(pairs)), places), (len(cohort.subjects), len(terms)))
    # Reverse the order, so that a word comes before its hashtag or a phrase, and wins a tie.
    return terms.str.strip_chars().reverse(), uses[:, ::-1]


def _distinct(lists: pl.DataFrame) -> pl.DataFrame:
    """Return each subject's distinct terms as a list, which is twice as fast as distinct rows."""
    return lists.group_by("subject").agg(pl.col("term").explode().unique())


def _most_telling(uses: csc_array, weights: Floats) -> tuple[list[int], Bools]:
    """Add terms, best first, while each widens the gap by a tenth. Return them and their users."""
    chosen: list[int] = []
    users = np.zeros(len(weights), bool)
    while len(chosen) < min(_MOST_TOGETHER, uses.shape[1]):
        gains = (weights * ~users) @ uses
        if gains.max() < 0.1:
            break
        chosen.append(int(gains.argmax()))
        users |= uses[:, [chosen[-1]]].toarray()[:, 0] > 0
        if len(chosen) == 1 and gains.max() >= _GAP:
            break
    return chosen, users


def _log_chance(side: Bools, users: Bools, independent: float) -> float:
    """Return the log of the chance that so many users fall on this side, by Fisher's formula."""
    cells = np.bincount(2 * side + users, minlength=4).reshape(2, 2) * independent
    margins = np.hstack([cells.sum(0), cells.sum(1)])
    return float(gammaln(margins + 1).sum() - gammaln(cells + 1).sum() - gammaln(cells.sum() + 1))
