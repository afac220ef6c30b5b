"""One step of projected gradient descent (Madry et al., 2018), on NumPy or JAX arrays.

The attacks and adversarial training all take this step.
"""

from typing import Any

from hedgerow.contracts import Norm


def away_from(logits: Any, y: Any) -> Any:
    """Weights on the logits, whose gradient points the way in which cross-entropy rises.

    Cross-entropy's own weights are these times the chance of a wrong answer. That rounds to 0 for
    a confident model, which would then pass for a robust one.
    """
    xp = logits.__array_namespace__()
    own = y[:, None] == xp.arange(logits.shape[1])
    others = xp.where(own, -xp.inf, logits)
    shares = xp.exp(others - others.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True) - own


def ascend(delta: Any, gradient: Any, stride: Any, epsilon: Any, norm: Norm) -> Any:
    """Take the steepest step of length `stride`, and stay within `epsilon` of 0."""
    xp = gradient.__array_namespace__()
    if norm == "linf":
        return project(delta + stride * xp.sign(gradient), epsilon, norm)
    # Scaled down first, since the square of a gradient can leave float32's range.
    gradient = quotient(gradient, xp.abs(gradient).max(axis=1, keepdims=True))
    return project(delta + stride * quotient(gradient, length(gradient)), epsilon, norm)


def project(delta: Any, epsilon: Any, norm: Norm) -> Any:
    """The nearest point within `epsilon` of 0."""
    xp = delta.__array_namespace__()
    if norm == "linf":
        return xp.clip(delta, -epsilon, epsilon)
    return delta * xp.minimum(quotient(epsilon, length(delta)), 1)


def length(rows: Any) -> Any:
    """Each row's L2 norm, as a column."""
    return (rows * rows).sum(axis=1, keepdims=True) ** 0.5


def quotient(above: Any, below: Any) -> Any:
    """Division, which leaves `above` as it is where `below` is 0."""
    return above / (below + (below == 0))
