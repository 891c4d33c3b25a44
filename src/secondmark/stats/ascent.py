"""Quasi-Newton ascent with a preconditioner that is renewed at every point, which SciPy's optimisers do not take."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from secondmark.stats.arrays import Floats

# Twice the gain that one more Newton step would bring: at this size no parameter is 0.01 standard errors away.
_TOLERANCE = 1e-4
# Until the gain is this small the curvature changes quickly, and remembered steps mislead.
_NEARLY_QUADRATIC = 30.0
_MEMORY = 20
_MOST_HALVINGS = 20

Detail = TypeVar("Detail")
Move = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Point(Generic[Detail]):
    """A function at one position. `precondition` multiplies by an estimate of its inverse negative Hessian."""

    position: Floats
    value: float
    gradient: Floats
    precondition: Callable[[Floats], Floats]
    detail: Detail


def ascend(
    evaluate: Callable[[Floats], Point[Detail]],
    move: Move,
    start: Floats,
    max_iterations: int,
    tolerance: float = _TOLERANCE,
    nearly_quadratic: float = _NEARLY_QUADRATIC,
) -> tuple[Point[Detail], int, bool]:
    """Maximise by limited-memory BFGS. Returns the last point, the steps taken and whether it is a maximum.

    `move(position, step)` takes a step, and may shorten or bend a long one.
    """
    point = evaluate(start)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    for iteration in range(max_iterations + 1):
        direction = _direction(point, history)
        gain = direction @ point.gradient
        if gain < tolerance:
            return point, iteration, True
        if iteration == max_iterations or not (reached := _line_search(evaluate, move, point, direction)):
            break
        step, change = reached.position - point.position, point.gradient - reached.gradient
        if gain < nearly_quadratic and step @ change > 0:
            history.append((step, change))
        else:
            history.clear()
        point = reached
    return point, iteration, False


def _direction(point: Point[Detail], history: deque[tuple[Floats, Floats]]) -> Floats:
    direction, weights = point.gradient.copy(), []
    for step, change in reversed(history):
        weights.append(step @ direction / (step @ change))
        direction -= weights[-1] * change
    direction = point.precondition(direction)
    for step, change in history:
        direction += (weights.pop() - change @ direction / (step @ change)) * step
    return direction


def _line_search(
    evaluate: Callable[[Floats], Point[Detail]], move: Move, point: Point[Detail], direction: Floats
) -> Point[Detail] | None:
    for halvings in range(_MOST_HALVINGS):
        reached = evaluate(move(point.position, direction / 2**halvings))
        if reached.value > point.value:
            return reached
    return None
