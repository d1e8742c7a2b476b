"""The contract that every model keeps, as checks that users can run on a model of their own."""

import math
import tempfile
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk._utils.drafts import draft_folder
from earlyrisk._utils.errors import InputError
from earlyrisk.data.cohort import Cohort
from earlyrisk.detector.detector import Detector
from earlyrisk.features.batch import Batch
from earlyrisk.models.registry import ModelLike

_TOLERANCE = 1e-5
#: A check trains on so many subjects of each class at most, and replays so many of each.
_TRAINED, _REPLAYED = 40, 4
#: It reads so many posts of each subject at most.
_MOST_POSTS = 50
_ODD_TIMELINES = ([""], [" \n", ""], ["😭😭", "🙂"], ["One."], ["no puedo dormir", "我睡不着。"])


def check(model: Detector | ModelLike, cohort: Cohort) -> list[str]:
    """Test a model against the contract that every model must keep.

    It trains on up to 80 subjects, and replays up to 8 others, as far as their 50th post.

    Parameters
    ----------
    model : str, Model, subclass of Model or Detector
        The model. Pass an untrained `Detector` to choose the policy, the encoder or the seed. It
        is left unchanged.
    cohort : Cohort
        Labelled subjects.

    Returns
    -------
    list of str
        The promises that were checked, all of which hold.

    Raises
    ------
    InputError
        If any promise is broken. The message lists each one, and says what to change.

    Examples
    --------
    >>> import earlyrisk as er
    >>> er.check("tfidf", er.read("study/"))[0]
    'Later posts never change an earlier score.'
    """
    detector = copy(model) if isinstance(model, Detector) else Detector(model)
    detector.chunks = None
    cohort, labels = cohort.labelled()
    order = np.random.default_rng(detector.seed).permutation(len(labels))
    classes = [order[labels.at_risk[order] == side] for side in (True, False)]
    parts = [np.split(side, [min(_REPLAYED, math.ceil(len(side) / 4))]) for side in classes]
    training = _sample(cohort, np.hstack([rest[:_TRAINED] for _, rest in parts]))
    others = _sample(cohort, np.hstack([first for first, _ in parts]))
    detector.fit(training)
    checks = PROMISES | {"The same seed gives the same result.": partial(fits_alike, training)}
    faults = []
    for promise, holds in checks.items():
        try:
            holds(detector, others)
        except InputError as fault:
            faults.append(f"\n- {promise} {fault}")
    if faults:
        raise InputError(f"The model {detector.model.name} breaks these promises:{''.join(faults)}")
    return list(checks)


def refuse_looking_ahead(detector: Detector, batch: Batch) -> None:
    """Refuse a model whose scores depend on later posts. Only the longest timelines are tried."""
    longest = batch.take(np.sort(np.argsort(-batch.timelines.lengths)[: 2 * _REPLAYED]))
    if fault := _later_posts_matter(detector, longest, longest.head):
        raise InputError(f"The model {detector.model.name} looks ahead. {fault}")


def never_looks_ahead(detector: Detector, cohort: Cohort) -> None:
    """Check that leaving out later posts changes no earlier score."""

    def head(k: int) -> Batch:
        early = Cohort(cohort.posts.filter(cohort.timelines.k <= k))
        return detector.fitted.batch(early, detector.encoder)

    if fault := _later_posts_matter(detector, head(len(cohort.posts)), head):
        raise InputError(fault)


def ignores_batching(detector: Detector, cohort: Cohort, seed: int = 0, calls: int = 6) -> None:
    """Check that posts which are dealt at random among calls get the same scores."""
    drawn = np.random.default_rng(seed).integers(calls, size=len(cohort.posts))
    require_same(
        _in_calls(detector, cohort, drawn[np.lexsort([drawn, cohort.timelines.owner])]),
        detector.predict(cohort).to_frame(answers=True),
        "when the posts come in several calls. Keep all that `advance` needs of earlier posts in "
        "the state, and use nothing of the other subjects in the batch",
        alerts=not detector.rule.ranks_within_cohort,
    )


def answers_round_by_round(detector: Detector, cohort: Cohort) -> None:
    """Check that posts which come a round at a time get the same scores and answers."""
    early = Cohort(cohort.posts.filter(cohort.timelines.k <= 8))
    require_same(
        _in_calls(detector, early, early.timelines.k),
        detector.predict(early).to_frame(answers=True),
        "when the posts come a round at a time. Start each sum in `advance` from the state",
    )


def leaves_states_alone(detector: Detector, cohort: Cohort) -> None:
    """Check that `advance` does not change the states that it is given."""
    states = detector.advance(cohort, {})[1]
    arrays = [(array, array.copy()) for state in states.values() for array in state.values()]
    detector.advance(cohort, states)
    if not all(np.array_equal(now, before, equal_nan=True) for now, before in arrays):
        raise InputError("`advance` changed a state's array in place. Return new arrays.")


def scores_odd_timelines(detector: Detector, cohort: Cohort) -> None:
    """Check that blank, emoji-only and one-post timelines get scores."""
    for texts in _ODD_TIMELINES:
        posts = cohort.posts[[0] * len(texts)].with_columns(text=pl.Series(texts))
        try:
            detector.predict(Cohort(posts))
        except Exception as error:
            raise InputError(f"On the posts {texts} it raised {error!r}.") from error


def survives_saving(detector: Detector, cohort: Cohort) -> None:
    """Check that a saved and loaded detector gives the same run."""
    with draft_folder(Path(tempfile.gettempdir())) as folder:
        detector.save(folder)
        encoder = detector.encoder.models_folder or detector.encoder.name
        loaded = Detector.load(folder, model=type(detector.model), encoder=encoder)
    require_same(
        loaded.predict(cohort).to_frame(),
        detector.predict(cohort).to_frame(),
        "once saved and loaded. Keep settings in fields, and return all else from `fit`",
    )


def explains_its_score(detector: Detector, cohort: Cohort) -> None:
    """Check that an explanation adds up to the score, and has the alert of `predict`."""
    row, run = int(cohort.timelines.lengths.argmax()), detector.predict(cohort)
    found = detector.explain(cohort, cohort.subjects[row], symptoms=False)
    total = float(found.to_frame()["contribution"].sum())
    scores = [expit(total) if found.terms else total, found.score]
    is_same = np.allclose(scores, run.score[run.timelines.last[row]], atol=_TOLERANCE)
    if not is_same or (found.alert_k or 0) != run.alert_k[row]:
        raise InputError("Its explanation does not add up to the score and alert of `predict`.")


def fits_alike(training: Cohort, detector: Detector, cohort: Cohort) -> None:
    """Check that a second fit with the same seed gives the same run."""
    require_same(
        copy(detector).fit(training).predict(cohort).to_frame(),
        detector.predict(cohort).to_frame(),
        "after a second fit. Pass the `seed` of `fit` to whatever draws at random",
    )


#: Each check takes a trained detector and subjects that are new to it, and raises `InputError`.
PROMISES: dict[str, Callable[[Detector, Cohort], None]] = {
    "Later posts never change an earlier score.": never_looks_ahead,
    "Any batching gives the same scores.": ignores_batching,
    "Round by round, the alerts are the same.": answers_round_by_round,
    "States are numbers, and are not changed in place.": leaves_states_alone,
    "Blank posts, emoji and lone posts get a score.": scores_odd_timelines,
    "Saved and loaded, it gives the same scores.": survives_saving,
    "A subject can be explained.": explains_its_score,
}


def require_same(
    run: pl.DataFrame, expected: pl.DataFrame, when: str, *, alerts: bool = True
) -> None:
    """Raise an InputError if two runs differ. `when` ends its message."""
    run, expected = (frame.drop("trained_on", "urgent", strict=False) for frame in (run, expected))
    floats = pl.col(pl.Float64)
    if gap := _gap(run.select(floats).to_numpy(), expected.select(floats).to_numpy()):
        raise InputError(f"A score moves by {gap:.2g} {when}.")
    rest = pl.exclude(pl.Float64) if alerts else pl.col("subject", "k")
    if not run.select(rest).equals(expected.select(rest)):
        raise InputError(f"An answer changes {when}.")


def _later_posts_matter(detector: Detector, whole: Batch, head: Callable[[int], Batch]) -> str:
    """Say how a score changes when `head` cuts the timelines short, if any does."""

    def scores(batch: Batch) -> Floats:
        return detector.fitted.read(batch, [{} for _ in batch.timelines.lengths])[0]["score"]

    expected = scores(whole)
    for k in sorted({1, math.ceil(whole.timelines.lengths.max() / 2)}):
        if gap := _gap(scores(head(k)), expected[whole.timelines.k <= k]):
            return (
                f"A score moves by {gap:.2g} when the posts after k = {k} are left out. In "
                "`advance`, let it depend only on what was learned, the state and the posts so "
                "far, and draw nothing at random."
            )
    return ""


def _gap(scores: Floats, expected: Floats) -> float:
    """Return the largest difference, or 0 if rounding explains it at the size of these scores."""
    gap = float(np.abs(scores - expected).max())
    return 0 if gap <= _TOLERANCE * np.abs(expected).max(initial=1) else gap


def _in_calls(detector: Detector, cohort: Cohort, calls: Ints) -> pl.DataFrame:
    """Return the run when each post goes to `advance` in the call that `calls` numbers."""
    states: dict[str, Arrays] = {}
    parts = []
    for call in np.unique(calls):
        run, changed = detector.advance(Cohort(cohort.posts.filter(calls == call)), states)
        states |= changed
        parts.append(run.to_frame(answers=True))
    return pl.concat(parts).sort("subject", "k")


def _sample(cohort: Cohort, subjects: Ints) -> Cohort:
    """Return the cohort of these subjects, with their first posts only."""
    timelines = cohort.timelines
    is_kept = np.isin(timelines.owner, subjects) & (timelines.k <= _MOST_POSTS)
    sample = Cohort(cohort.posts.filter(is_kept))
    return replace(sample, labels=cohort.labels.of(sample.subjects))
