"""The one trainer: epochs, early stopping and the log, around the compiled steps."""

import math
import time
from functools import lru_cache, partial

import numpy as np
from flax import nnx

from hedgerow.contracts import Epoch, Labels, Matrix, Rows, TrainingLog
from hedgerow.progress import progress
from hedgerow.training import keys
from hedgerow.training.chunks import on_all_cores
from hedgerow.training.cost import Cost
from hedgerow.training.plan import Plan
from hedgerow.training.recipe import Recipe
from hedgerow.training.skeleton import Skeleton, arrays
from hedgerow.training.step import Lesson, Program

STRIDE = 100
"""Steps between two updates of the progress bar, or two chances to interrupt."""

_program = lru_cache(maxsize=8)(Program)


def train_module(
    module: nnx.Module, recipe: Recipe, train: Rows, validation: Rows, seed: int
) -> TrainingLog:
    """Train on preprocessed rows, and leave the module with the weights of its best epoch."""
    validation = validation if len(validation) else train
    size = recipe.rows_per_step(len(train))
    steps = math.ceil(len(train) / size)
    module.eval()
    skeleton, cost = Skeleton.of(module), Cost.of(module, train.x.shape[1:], recipe.loss)
    plan = Plan.of(module, recipe, cost, size)
    program = _program(skeleton, recipe, steps * recipe.epochs, plan)
    state, best = program.start(*arrays(module)), arrays(module)
    class_weights = _class_weights(train.y, validation.y, recipe.class_weights)
    batches = np.zeros((steps, size), np.int32)
    lesson = program.placed(Lesson(train.x, train.y, class_weights, batches, keys.key(~seed)))
    program.advance(state, lesson, 0)  # Compiling is not to be timed.

    shuffler = np.random.default_rng(seed)
    epochs: list[Epoch] = []
    best_epoch, seconds = 0, 0.0
    with progress("Training", steps * recipe.epochs, "steps") as bar:
        for number in range(1, recipe.epochs + 1):
            started = time.perf_counter()
            # The last batch is filled up with the epoch's first rows, so that no row is dropped.
            batches = np.resize(shuffler.permutation(len(train)).astype(np.int32), (steps, size))
            lesson = lesson._replace(batches=program.placed(batches))
            state = state._replace(totals=program.placed(np.zeros(2, np.float32)))
            for done in range(0, steps, STRIDE):
                state = program.advance(state, lesson, min(STRIDE, steps - done))
                bar.update(min(STRIDE, steps - done))
            seconds += time.perf_counter() - started

            weights = program.weights(state)
            judge = partial(program.judge, *weights, class_weights)
            losses, right = on_all_cores(judge, validation.x, validation.y, size=cost.rows_at_once)
            epochs.append(epoch := _review(np.asarray(state.totals) / steps, losses, right, number))
            bar.set_postfix_str(f"validation loss {epoch.validation_loss:.4g}", refresh=False)
            better = number == 1 or epoch.validation_loss < epochs[best_epoch - 1].validation_loss
            if better or recipe.keep_last:
                best, best_epoch = weights, number
            elif number - best_epoch == recipe.patience:
                break

    nnx.update(module, nnx.state(skeleton.build(*best)))
    return TrainingLog(
        epochs=tuple(epochs),
        best_epoch=best_epoch,
        rows_per_second=len(epochs) * len(train) / seconds,
        device=next(iter(lesson.x.devices())).platform,
    )


def _class_weights(train: Labels, validation: Labels, balanced: bool) -> Matrix:
    counts = np.bincount(train, minlength=validation.max() + 1)
    weights = len(train) / (np.count_nonzero(counts) * np.maximum(counts, 1))
    return np.asarray(weights if balanced else np.ones_like(weights), np.float32)


def _review(means: Matrix, losses: Matrix, right: Matrix | None, number: int) -> Epoch:
    """The figures of the epoch that has just ended."""
    loss, accuracy = means.tolist()
    if not (np.isfinite(loss) and np.isfinite(losses).all()):
        raise FloatingPointError(
            f"the loss stopped being a finite number in epoch {number}; "
            "lower learning_rate, or choose another scaling"
        )
    return Epoch(
        loss=loss,
        accuracy=None if right is None else accuracy,
        validation_loss=losses.mean(dtype=np.float64),
        validation_accuracy=None if right is None else right.mean(),
    )
