"""The permutation test of an evaluation."""

from itertools import count

from earlyrisk.errors import InputError
from earlyrisk.evaluation.fitting import Trial, auc_under
from earlyrisk.evaluation.split import Split
from earlyrisk.features.batch import Batch
from earlyrisk.progress import progress
from earlyrisk.scoring.chance import Chance
from earlyrisk.scoring.ranking import plain_auc
from earlyrisk.targets import Labels

#: The default where each shuffle takes a fit for each fold, and where it takes none.
_WITH_FITS, _WITHOUT_FITS = 24, 999
_FEWEST, _MOST = 19, 100_000


def permutations_for(split: Split, asked: int | None) -> int:
    if asked is None:
        return split.is_small * (_WITH_FITS if split.deal else _WITHOUT_FITS)
    if asked and not _FEWEST <= asked <= _MOST:
        raise InputError(
            f"There are {asked} permutations. Give 0 for no test, or {_FEWEST} to {_MOST:,}: fewer "
            "cannot reach p = 0.05."
        )
    return asked


def permutation_test(auc: float, trial: Trial, batch: Batch, split: Split, most: int) -> Chance:
    """Folds learn from one another's labels, so under each shuffle they are all fitted again.

    In a pooled cohort, `auc` is that within corpora, and labels are shuffled within each.
    """
    detector, run = trial.first, trial.runs[0]
    seeds = count(detector.seed + 1)

    def measure(labels: Labels) -> float:
        report(1)
        if split.deal:
            return auc_under(labels, split.deal(labels, next(seeds)), detector, batch, corpus)
        return plain_auc(labels.at_risk, run.score[run.timelines.last], corpus)

    labels = split.labels if split.deal else split.scored.labels.of(run.subjects)
    corpus = split.corpora.places_of(labels.subjects) if split.corpora else None
    with progress("Shuffling the labels", most) as report:
        return Chance.by_permutation(auc, labels, measure, most, detector.seed, corpus)
