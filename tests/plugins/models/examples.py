"""The built-in models, and made-up rows to give them."""

from importlib.metadata import distribution

import numpy as np

from hedgerow.contracts import Problem, Rows

MODELS = {
    entry.name: entry.load()
    for entry in distribution("hedgerow").entry_points.select(group="hedgerow.models")
}


def problem(classes, features, **more):
    """Class 0 is benign."""
    return Problem(
        task="binary" if classes == 2 else "multiclass",
        features=tuple(f"f{i}" for i in range(features)),
        classes=("benign", "attack") if classes == 2 else tuple(f"c{i}" for i in range(classes)),
        benign=(True,) + (False,) * (classes - 1),
        **more,
    )


def blobs(rows, classes, features, seed=0, apart=4.0):
    """Classes of equal size, each `apart` deviations beyond the last in every feature."""
    y = np.arange(rows, dtype=np.int32) % classes
    x = np.random.default_rng(seed).normal(apart * y[:, None], size=(rows, features))
    return Rows(x.astype(np.float32), y)


def quick(name, **options):
    """The model, with options that let it learn a few hundred rows in a moment."""
    small = {"epochs": 10, "batch_size": 32, "learning_rate": 0.01, "trees": 20, "hidden_nodes": 16}
    fields = MODELS[name].model_fields
    return MODELS[name](**{key: small[key] for key in small if key in fields} | options)
