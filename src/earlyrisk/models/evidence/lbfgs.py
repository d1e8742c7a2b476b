"""L-BFGS on many independent problems at once, so that they share each pass over the data."""

from collections import deque
from collections.abc import Callable

import numpy as np

from earlyrisk._utils.arrays import Floats

#: How many of the latest steps estimate the curvature.
_HISTORY = 6


def minimise_rows(
    objective: Callable[[Floats], tuple[Floats, Floats]], start: Floats, steps: int
) -> Floats:
    """Minimise a function of each row of `start`, and return the rows after so many steps.

    `objective` gives a loss and a gradient for each row, and no row affects another. A row whose
    step does not lower its loss stays where it is, and tries a shorter step next.
    """
    point = start
    loss, gradient = objective(point)
    history: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=_HISTORY)
    scale = 1 / np.sqrt(_dot(gradient, gradient)).clip(1)
    length = np.ones_like(scale)
    for _ in range(steps):
        move = -length * _newton_estimate(gradient, history, scale)
        new_point = point + move
        new_loss, new_gradient = objective(new_point)
        better = (new_loss <= loss + 1e-4 * _dot(gradient, move)[:, 0])[:, None]

        change = new_gradient - gradient
        curvature = _dot(move, change)
        usable = better & (curvature > 1e-10)
        history.append((move, change, usable / curvature.clip(1e-10)))
        scale = np.where(usable, curvature / _dot(change, change).clip(1e-20), scale)
        length = np.where(better, 1, length / 4)
        stay = np.flatnonzero(~better)
        new_point[stay], new_loss[stay], new_gradient[stay] = (
            point[stay],
            loss[stay],
            gradient[stay],
        )
        point, loss, gradient = new_point, new_loss, new_gradient
    return point


def _newton_estimate(
    gradient: Floats, history: deque[tuple[Floats, Floats, Floats]], scale: Floats
) -> Floats:
    """Return the inverse Hessian times the gradient, by the two-loop recursion."""
    direction, amounts = gradient.copy(), []
    for move, change, inverse_curvature in reversed(history):
        amounts.append(inverse_curvature * _dot(move, direction))
        direction -= amounts[-1] * change
    direction *= scale
    for move, change, inverse_curvature in history:
        direction += (amounts.pop() - inverse_curvature * _dot(change, direction)) * move
    return direction


def _dot(left: Floats, right: Floats) -> Floats:
    """Return the dot product of each pair of rows, as a column."""
    products: Floats = np.vecdot(left, right)[:, None]
    return products
