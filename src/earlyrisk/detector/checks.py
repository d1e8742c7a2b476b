"""Refuse what a detector cannot serve, before any text is encoded."""

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.targets import Labels
from earlyrisk.detector.fitted import Fitted
from earlyrisk.detector.window import require_times
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.language import bytes_by_language
from earlyrisk.features.pictures.posts import Pictures, check_pictures
from earlyrisk.features.sources import has_text, require_columns, without_blank_sources
from earlyrisk.metrics.folds import class_sizes, sizes_in_words
from earlyrisk.models.base import Model
from earlyrisk.models.fitting import FEWEST_PER_CLASS
from earlyrisk.models.policies.base import Policy

#: With so many posts, a column that is blank in all of them counts as missing.
_FEWEST_POSTS = 20
#: Less text than this says too little of a cohort's language.
_FEWEST_BYTES = 1000
#: A language with a smaller share of the text is a stray post, or a misjudged one.
_LEAST_SHARE = 0.05


def check_labels(model: Model, policy: Policy, labels: Labels) -> None:
    """Refuse labels that are too few to train this model and policy on."""
    at_risk, controls = class_sizes(labels.at_risk, labels.groups)
    if min(at_risk, controls) < FEWEST_PER_CLASS:
        raise InputError(
            f"Training needs at least {FEWEST_PER_CLASS} subjects of each class, and has "
            f"{sizes_in_words(labels.at_risk, labels.groups)}. Add subjects."
        )
    policy.check(controls, ("score", *model.signal_names))


def check_cohort(fitted: Fitted, cohort: Cohort) -> None:
    """Refuse a cohort that lacks a source, a column or the language that a detector relies on."""
    needs = fitted.needs
    if fitted.window:
        require_times(cohort.posts, fitted.window)
    if len(cohort.posts) >= _FEWEST_POSTS:
        cohort = Cohort(without_blank_sources(cohort.posts))
        if "text" in needs.sources and not has_text(cohort.posts):
            raise InputError(
                "This detector relies on text, which the posts lack. Check that the column 'text' "
                "holds the posts, or train a detector on other sources, as with --use images."
            )
    _check_languages(fitted.languages, cohort.posts)
    require_columns(cohort.posts, needs.columns, needs.sources)
    if any(isinstance(feature, Pictures) for feature in needs.features):
        check_pictures(cohort.posts)
    fitted.model.check_cohort(fitted.learned, cohort)


def check_encoder(fitted: Fitted, encoder: Encoder) -> None:
    """Refuse any other encoder than that of training."""
    if (record := fitted.encoder) and record.fingerprint != encoder.fingerprint:
        raise InputError(
            f"This detector was trained with the encoder {record.name} (content hash "
            f"{record.fingerprint[:12]}), but {encoder.name} has the hash "
            f"{encoder.fingerprint[:12]}. Give --encoder a copy of the original, or train again."
        )


def learned_languages(posts: pl.DataFrame) -> tuple[str, ...]:
    """Return the languages of training posts, the commonest first."""
    found = bytes_by_language(posts)
    least = _LEAST_SHARE * found.total()
    return tuple(language for language, size in found.most_common() if size >= least)


def _check_languages(learned: tuple[str, ...], posts: pl.DataFrame) -> None:
    """Refuse posts that have next to no text in the languages of training, if those are known."""
    if not learned or posts["text"].str.len_bytes().cast(pl.Int64).sum() < _FEWEST_BYTES:
        return
    found = bytes_by_language(posts)
    readable = sum(found[language] for language in learned)
    if found.total() >= _FEWEST_BYTES and readable < _LEAST_SHARE * found.total():
        raise InputError(
            f"The posts are not in the language of training: they are mostly in "
            f"{found.most_common(1)[0][0]!r}, and this detector knows only words of "
            f"{', '.join(map(repr, learned))}. Train on posts in their language, or choose a "
            "multilingual model such as evidence."
        )
