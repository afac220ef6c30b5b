"""The class that a gradient attack aims for. The runner-up is not always the nearest."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hedgerow.contracts import Differentiable, Labels, Target

ANY = -1


def rivals(target: Target, runs: int) -> Iterator[Labels]:
    """Any class in the first run, and then each in turn, from the third-placed down."""
    y = target.rows.y
    yield np.full_like(y, ANY)
    if runs > 1:
        assert isinstance(target.detector, Differentiable)
        logits = target.detector.logits(target.rows.x)
        own = y[:, None] == np.arange(logits.shape[1])
        ranked = np.argsort(np.where(own, np.inf, -logits), axis=1)[:, :-1].astype(np.int32)
        yield from (ranked[:, turn % ranked.shape[1]] for turn in range(1, runs))


def contenders(logits: Any, rival: Any) -> Any:
    """The logits of the classes that are aimed for, and minus infinity for the rest."""
    xp, aim = logits.__array_namespace__(), rival[:, None]
    return xp.where((aim == ANY) | (aim == xp.arange(logits.shape[1])), logits, -xp.inf)


def lead(logits: Any, y: Any, rival: Any) -> Any:
    """Weights on the logits, which give the true class's margin over the best contender."""
    xp = logits.__array_namespace__()
    classes = xp.arange(logits.shape[1])
    own = y[:, None] == classes
    best = xp.where(own, -xp.inf, contenders(logits, rival)).argmax(axis=1)
    return own.astype(logits.dtype) - (best[:, None] == classes)
