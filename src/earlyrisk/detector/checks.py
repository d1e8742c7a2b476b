"""Refuse what a detector cannot serve, before any text is encoded."""

from earlyrisk.cohort import Cohort
from earlyrisk.detector.fitted import Fitted
from earlyrisk.detector.languages import check_languages
from earlyrisk.detector.window import require_times
from earlyrisk.errors import InputError
from earlyrisk.features.encoder import Encoder
from earlyrisk.features.sources import has_text, without_blank_sources
from earlyrisk.models import Model
from earlyrisk.models.fitting import FEWEST_PER_CLASS
from earlyrisk.policies import Policy
from earlyrisk.scoring.folds import class_sizes, sizes_in_words
from earlyrisk.targets import Labels

#: A column that is blank in so many posts is a source that is lacking, and no mere chance.
_FEWEST_TO_TELL = 20


def check_labels(model: Model, policy: Policy, labels: Labels) -> None:
    at_risk, controls = class_sizes(labels.at_risk, labels.groups)
    if min(at_risk, controls) < FEWEST_PER_CLASS:
        raise InputError(
            f"Training needs at least {FEWEST_PER_CLASS} subjects of each class, and has "
            f"{sizes_in_words(labels.at_risk, labels.groups)}. Add subjects."
        )
    policy.check(controls, ("score", *model.signal_names))


def check_cohort(fitted: Fitted, cohort: Cohort) -> None:
    if fitted.window:
        require_times(cohort.posts, fitted.window)
    if len(cohort.posts) >= _FEWEST_TO_TELL:
        cohort = Cohort(without_blank_sources(cohort.posts))
        if "text" in fitted.model.sources() and not has_text(cohort.posts):
            raise InputError(
                "This detector relies on text, which the posts lack. Check that the column 'text' "
                "holds the posts, or train a detector on other sources, as with --use images."
            )
    check_languages(fitted.languages, cohort.posts)
    fitted.model.check_cohort(fitted.learned, cohort)


def check_encoder(fitted: Fitted, encoder: Encoder) -> None:
    if (record := fitted.encoder) and record.fingerprint != encoder.fingerprint:
        raise InputError(
            f"This detector was trained with the encoder {record.name} (content hash "
            f"{record.fingerprint[:12]}), but {encoder.name} has the hash "
            f"{encoder.fingerprint[:12]}. Give --encoder a copy of the original, or train again."
        )
