"""Running an attack's step on any differentiable detector: compiled if it is written in JAX.

A step is written once, for NumPy and JAX arrays alike, and sees the detector only through `look`.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from hedgerow.contracts import ContractError, Detector, Matrix, Target

ROWS = 128
"""The most in a chunk. Rows drop out as an attack goes on, and filler is work wasted."""
LIGHT = 100_000
"""Multiply-adds for a row."""


class Spot(NamedTuple):
    """Rows, and how far each of their cells has moved, in standard deviations."""

    x: Any
    y: Any
    unit: Any
    delta: Any

    @classmethod
    def of(cls, target: Target, delta: Matrix, rows: Any = slice(None)) -> "Spot":
        return cls(target.rows.x[rows], target.rows.y[rows], target.unit[rows], delta[rows])

    @property
    def moved(self) -> Any:
        return self.x + self.delta * self.unit


class Sight(NamedTuple):
    logits: Any
    gradient: Any
    """Of the weighted logits, by `delta`."""
    fooled: Any


Weigh: TypeAlias = Callable[[Any, Any], Any]
"""From the logits and the true classes, a weight for each logit."""
Look: TypeAlias = Callable[[Spot, Weigh], Sight]


def run(
    step: Callable[..., Any], detector: Detector, spot: Spot, *columns: Any, **settings: Any
) -> Any:
    """`step(look, spot, *columns, **settings)`, whose first answer is the next `delta`."""
    if cost := _cost(detector):
        from hedgerow.training import on_all_cores

        fixed = tuple(
            k for k, value in settings.items() if callable(value) or isinstance(value, str)
        )
        compiled = partial(_compile(step, fixed), cast(Any, detector).pure_logits, **settings)
        answers = on_all_cores(compiled, *spot, *columns, size=min(cost.rows_at_once, ROWS))
    else:
        answers = step(partial(_ask, detector), spot, *columns, **settings)
    # With no gradient to follow, the rows would stay put and the detector would look robust.
    if not np.isfinite(answers[0]).all():
        raise ContractError("the detector gave NaN or infinite logits or gradients")
    return answers


def repeat(
    step: Callable[..., Any],
    detector: Detector,
    spot: Spot,
    *columns: Any,
    turns: range,
    **settings: Any,
) -> Any:
    """`run` for each `turn`, with a step that answers with the next `delta` and `columns`."""
    if is_light(detector):
        settings |= {"inner": step, "start": turns.start, "stop": turns.stop}
        return run(_loop, detector, spot, *columns, **settings)
    state = spot.delta, *columns
    for turn in turns:
        state = run(
            step, detector, spot._replace(delta=state[0]), *state[1:], turn=turn, **settings
        )
    return state


def is_light(detector: Detector) -> bool:
    """Whether a step takes so little time that dispatching each one would show."""
    cost = _cost(detector)
    return bool(cost and cost.products < LIGHT and not cost.convolves)


def _cost(detector: Detector) -> Any:
    return hasattr(detector, "pure_logits") and getattr(detector, "cost", None)


def _loop(
    look: Look, spot: Spot, *columns: Any, inner: Any, start: Any, stop: Any, **settings: Any
) -> Any:
    import jax

    def take(turn: Any, state: Any) -> Any:
        return inner(look, spot._replace(delta=state[0]), *state[1:], turn=turn, **settings)

    return jax.lax.fori_loop(start, stop, take, (spot.delta, *columns))


def _ask(detector: Any, spot: Spot, weigh: Weigh) -> Sight:
    moved = spot.moved.astype(np.float32)
    logits = np.asarray(detector.logits(moved), np.float32)
    gradient = detector.gradients(moved, weigh(logits, spot.y).astype(np.float32))
    fooled = detector.predict(moved).decisions != spot.y
    return Sight(logits, np.where(spot.unit > 0, gradient, 0) * spot.unit, fooled)


@cache
def _compile(step: Callable[..., Any], fixed: tuple[str, ...]) -> Callable[..., Any]:
    """The weights and budgets are arguments, so every seed and budget shares the compiled code."""
    import jax

    from hedgerow.training import compiled

    def traced(pure_logits: Any, *columns: Any, **settings: Any) -> Any:
        def look(spot: Spot, weigh: Weigh) -> Sight:
            logits, back = jax.vjp(pure_logits, spot.moved)
            (gradient,) = back(weigh(logits, spot.y))
            gradient = jax.numpy.where(spot.unit > 0, gradient, 0) * spot.unit
            return Sight(logits, gradient, logits.argmax(axis=1) != spot.y)

        return step(look, Spot(*columns[:4]), *columns[4:], **settings)

    return cast(Callable[..., Any], compiled(traced, static_argnames=fixed))
