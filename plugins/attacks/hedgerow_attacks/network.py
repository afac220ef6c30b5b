"""Running an attack's step on any differentiable detector: compiled if it is written in JAX.

A step is written once, for NumPy and JAX arrays alike, and sees the detector only through `look`.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hedgerow.contracts import ContractError, Detector, Matrix, Target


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
    if logits := getattr(detector, "pure_logits", None):
        from hedgerow.training import in_chunks

        texts = tuple(name for name, value in settings.items() if isinstance(value, str))
        compiled = partial(_compile(step, texts), logits, **settings)
        # Rows drop out as an attack goes on, and a large network must not compute on filler.
        size = 32 if (detector.parameters or 0) > 50_000 else 256
        answers = in_chunks(compiled, *spot, *columns, size=size)
    else:
        answers = step(partial(_ask, detector), spot, *columns, **settings)
    # With no gradient to follow, the rows would stay put and the detector would look robust.
    if not np.isfinite(answers[0]).all():
        raise ContractError("the detector gave NaN or infinite logits or gradients")
    return answers


def _ask(detector: Any, spot: Spot, weigh: Weigh) -> Sight:
    moved = spot.moved.astype(np.float32)
    logits = np.asarray(detector.logits(moved), np.float32)
    gradient = detector.gradients(moved, weigh(logits, spot.y).astype(np.float32))
    fooled = detector.predict(moved).decisions != spot.y
    return Sight(logits, np.where(spot.unit > 0, gradient, 0) * spot.unit, fooled)


@cache
def _compile(step: Callable[..., Any], texts: tuple[str, ...]) -> Callable[..., Any]:
    """The weights and budgets are arguments, so every seed and budget shares the compiled code."""
    import jax

    def traced(pure_logits: Any, *columns: Any, **settings: Any) -> Any:
        def look(spot: Spot, weigh: Weigh) -> Sight:
            logits, back = jax.vjp(pure_logits, spot.moved)
            (gradient,) = back(weigh(logits, spot.y))
            gradient = jax.numpy.where(spot.unit > 0, gradient, 0) * spot.unit
            return Sight(logits, gradient, logits.argmax(axis=1) != spot.y)

        return step(look, Spot(*columns[:4]), *columns[4:], **settings)

    return jax.jit(traced, static_argnames=texts)
