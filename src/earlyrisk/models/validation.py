"""Call a model and check what it returns, so that a mistake in a user's model is named."""

from collections.abc import Mapping, Sequence
from dataclasses import FrozenInstanceError, fields
from functools import cached_property
from typing import Any

import numpy as np

from earlyrisk._utils.arrays import Arrays, Floats
from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk.features.batch import Batch
from earlyrisk.models.base import Model

#: NumPy's codes for the kinds of array that hold numbers.
_NUMBERS = "biuf"
_KEEP_NOTHING_ON_SELF = (
    "Declare settings as fields of a frozen dataclass, and return what `fit` learns."
)


def checked_fit(
    model: Model, batch: Batch, risk: Floats, seed: int
) -> tuple[Arrays, Floats | None]:
    """Fit the model. `risk` is 0 or 1 for each subject, or else a share of annotators."""
    allowed = {field.name for field in fields(model)} | {
        name for name in [*vars(model)] if name.startswith("_")
    }
    is_soft = ((risk > 0) & (risk < 1)).any()
    try:
        given = (
            model.fit_soft_labels(batch, risk, seed)
            if is_soft
            else model.fit(batch, risk >= 0.5, seed)
        )
    except FrozenInstanceError as error:
        raise _fault(model, f"`fit` assigns to self ({error}). {_KEEP_NOTHING_ON_SELF}") from error
    # All folds share the model, so whatever one fold stored on it would leak into the others.
    if kept := [
        name
        for name in sorted({*vars(model)} - allowed)
        if not isinstance(getattr(type(model), name, None), cached_property)
    ]:
        raise _fault(model, f"it keeps {examples(kept)} on self. {_KEEP_NOTHING_ON_SELF}")
    if not (_is_pair(given) and isinstance(given[0], Mapping)):
        raise _fault(
            model,
            f"`fit` returned a {type(given).__name__}. Return a pair: a dict of arrays and None, "
            'as in `return {"weights": weights}, None`.',
        )
    learned = {name: _as_stored(value) for name, value in given[0].items()}
    return learned, None if given[1] is None else _scores(model, "fit", given[1], batch)


def checked_advance(
    model: Model, learned: Arrays, batch: Batch, states: Sequence[Arrays]
) -> tuple[Floats, list[Arrays]]:
    """Call `Model.advance`, and check its scores and states."""
    given = model.advance(learned, batch, states)
    if not _is_pair(given):
        raise _fault(
            model, f"`advance` returned a {type(given).__name__}. Return `scores, new_states`."
        )
    scores, new_states = _scores(model, "advance", given[0], batch), given[1]
    if not (
        isinstance(new_states, Sequence)
        and len(new_states) == len(states)
        and all(isinstance(state, dict) for state in new_states)
    ):
        raise _fault(
            model,
            f"`advance` must return a list of {counted(len(states), 'state')}, a dict for each "
            "subject. With nothing to remember, return the states that it got.",
        )
    return scores, new_states


def storable_state(model: Model, state: Arrays) -> Arrays:
    """Return a state as arrays of numbers. Text is refused, so that no post is ever stored."""
    stored = {name: _as_stored(value) for name, value in state.items()}
    for name, value in stored.items():
        if not is_array(value, _NUMBERS):
            raise _fault(model, f"{name!r} in its state is not an array of numbers. Make it one.")
    return stored


def is_array(value: Any, kinds: str = _NUMBERS + "U") -> bool:
    """Whether a detector can store it: an array of numbers or of strings."""
    return isinstance(value, np.ndarray) and value.dtype.kind in kinds


def _as_stored(value: Any) -> Any:
    """Convert scalars and flat lists to arrays, as saving and loading a detector would."""
    if isinstance(value, list | tuple):
        is_flat = all(map(np.isscalar, value))
        return np.array(value) if is_flat else value
    if is_array(value, "OT") and all(isinstance(item, str) for item in value.flat):
        return np.array(value.tolist(), str)
    return np.asarray(value) if np.isscalar(value) else value


def _scores(model: Model, method: str, given: Any, batch: Batch) -> Floats:
    """Return the scores that a method gave, if there is a finite one for each post."""
    posts, width = len(batch.posts), 1 + len(model.signal_names)
    scores, shapes = np.asarray(given), [(posts,), (posts, 1)] if width == 1 else [(posts, width)]
    if scores.shape not in shapes or not is_array(scores, _NUMBERS):
        raise _fault(
            model,
            f"`{method}` gave {scores.dtype} scores of shape {scores.shape} for "
            f"{counted(posts, 'post')} of {counted(len(batch.timelines), 'subject')}. "
            f"Give a number for each post, in shape {shapes[0]}.",
        )
    own = scores.reshape(posts, width)[:, 0]
    if invalid := np.count_nonzero(~np.isfinite(own)):
        raise _fault(
            model,
            f"`{method}` gave NaN or infinity for {invalid} of {counted(posts, 'post')}. Give each "
            "a finite score, a blank post too.",
        )
    if model.gives_probability and (np.abs(own - 0.5) > 0.5 + 1e-6).any():
        raise _fault(model, f"`{method}` gave scores outside 0 to 1. Unset `gives_probability`.")
    return scores


def _is_pair(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2


def _fault(model: Model, cause: str) -> InputError:
    return InputError(f"The model {model.name}: {cause}")
