"""A whole study as a practised user writes it with pandas, Keras, scikit-learn and ART.

`python study_script.py FLOWS.csv BOARD.md SEEDS`. Two processes share the jobs. It does less than
Hedgerow, which also saves, times and checks each detector, and gives intervals.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

# JAX is Keras's fastest back end for these networks. Its cache lets seeds share compiled code.
os.environ |= {
    "KERAS_BACKEND": "jax",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "JAX_COMPILATION_CACHE_DIR": "compiled",
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
}

MODELS = ("autoencoder", "dnn", "cnn", "random_forest", "logistic_regression")
EPOCHS = {"dnn": 30, "surrogate": 30, "cnn": 35, "autoencoder": 50}
BUDGETS, STEPS, ATTACKED = (0.02, 0.05, 0.1, 0.3), 20, 1000


def read(path):
    """The earliest copy of each row, with its commonest label; each class cut 70/10/20 by time."""
    flows = pd.read_csv(path, engine="pyarrow").sort_values("time")
    x = flows.drop(columns=["time", "label"]).astype("float32").replace([np.inf, -np.inf], np.nan)
    vector = pd.util.hash_pandas_object(x, index=False)
    votes = pd.DataFrame({"vector": vector, "label": flows["label"]}).value_counts().reset_index()
    first = ~vector.duplicated()
    label = vector[first].map(votes.drop_duplicates("vector").set_index("vector")["label"])

    def last(labels, share):
        classes = labels.groupby(labels)
        late = (classes.cumcount() + 0.5) / classes.transform("size") > 1 - share
        return labels.index[late]

    test = last(label, 1 / 5)
    validation = last(label.drop(test), 1 / 8)
    train = label.index.difference(test).difference(validation)
    x = x[first].fillna(x.loc[train].median())
    return [
        (x.loc[rows].to_numpy(), (label[rows] != "benign").to_numpy(np.int32))
        for rows in (train, validation, test)
    ]


def layers_of(name, features):
    from keras.layers import Conv1D, Dense, Dropout, GlobalAveragePooling1D, Reshape

    if name == "autoencoder":
        hidden = [Dense(units, None if units == 16 else "relu") for units in (128, 64, 16, 64, 128)]
        return [*hidden, Dense(features)]
    if name == "cnn":
        sizes = (64, 3), (32, 3), (16, 2)
        filters = [Conv1D(*size, padding="same", activation="relu") for size in sizes]
        head = [Dense(52, "relu"), Dense(26, "relu"), Dense(2)]
        return [Reshape((1, features)), *filters, GlobalAveragePooling1D(), *head]
    hidden = [layer for n in (134, 60, 26) for layer in (Dense(n, "relu"), Dropout(0.2))]
    return [*hidden, Dense(2)]


def network(name, seed, train, validation):
    """A trained network, as a function from rows in original units to two logits."""
    # Keras and ART would import it wherever it is installed, which takes seconds.
    sys.modules["tensorflow"] = None
    import jax
    import keras
    from keras import ops

    keras.utils.set_random_seed(seed)
    rebuilds = name == "autoencoder"
    parts = [(x[y == 0], y[y == 0]) if rebuilds else (x, y) for x, y in (train, validation)]

    def bent(x):
        return ops.where(x < 0, -1, 1) * ops.log1p(ops.abs(x)) if name == "surrogate" else x

    seen = np.asarray(bent(parts[0][0]), np.float64)
    centre, spread = (seen.min(0), np.ptp(seen, 0)) if rebuilds else (seen.mean(0), seen.std(0))
    centre, spread = centre.astype("f4"), np.where(np.ptp(seen, 0) > 0, spread, 1).astype("f4")

    def scaled(x):
        return (bent(x) - centre) / spread

    fitted, judged = [(z := np.asarray(scaled(x)), z if rebuilds else y) for x, y in parts]
    features, batch = len(centre), min(max(len(seen) // 100, 32), 10_000)
    model = keras.Sequential([keras.Input((features,)), *layers_of(name, features)])
    loss = "mse" if rebuilds else keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    # An epoch in one call, but for convolutions, whose gradient is slow inside a compiled loop.
    model.compile("adam", loss, steps_per_execution=1 if name == "cnn" else len(seen) // batch)
    stop = keras.callbacks.EarlyStopping(patience=10 if rebuilds else 99, restore_best_weights=True)
    options = {"validation_data": judged, "validation_batch_size": len(judged[0]), "verbose": 0}
    model.fit(*fitted, batch, EPOCHS[name], callbacks=[stop], **options)
    if not rebuilds:
        return jax.jit(lambda x: model(scaled(x)))

    def error(x):
        return ops.mean((model(scaled(x)) - scaled(x)) ** 2, axis=1)

    errors, truth = np.asarray(jax.jit(error)(validation[0])), validation[1]
    false, true, cuts = metrics.roc_curve(truth, errors)
    alarms = true * truth.mean() + false * (1 - truth.mean())
    cut = np.float32(cuts[np.argmax((true - false) / np.sqrt(alarms * (1 - alarms) + 1e-12))])
    return jax.jit(lambda x: ops.pad(ops.log(error(x) / cut + 1e-20)[:, None], ((0, 0), (1, 0))))


def pgd(logits, x, y, unit):
    """The rows after ART's PGD at each budget, in standard deviations of the training rows."""
    import jax
    from art.attacks.evasion import ProjectedGradientDescentNumpy
    from art.experimental.estimators.classification import JaxClassifier

    size = np.where(unit > 0, unit, 1).astype("f4")
    gradient = jax.jit(jax.grad(lambda x, y: -(y * jax.nn.log_softmax(logits(x * size))).sum()))
    classifier = JaxClassifier([], lambda _, x: logits(x * size), None, None, x.shape[1:], 2)
    # ART's own is not compiled, and is several times as slow.
    classifier.loss_gradient = lambda x, y: np.array(gradient(x, y))
    options = {"max_iter": STEPS, "batch_size": len(x), "verbose": False}
    attacks = (
        ProjectedGradientDescentNumpy(classifier, eps=each, eps_step=each / 8, **options)
        for each in BUDGETS
    )
    return [a.generate(x / size, y, mask=(unit > 0).astype("f4")) * size for a in attacks]


def job(name, seed, parts, attacked, unit, transferred):
    train, validation, (x, y) = parts
    if name in EPOCHS:
        logits = network(name, seed, train, validation)
        changed = {"pgd": pgd(logits, *attacked, unit)}
        if name == "surrogate":
            return changed["pgd"]

        def score(rows):
            return np.diff(logits(rows))[:, 0]
    else:
        model = RandomForestClassifier(100, random_state=seed)
        if name == "logistic_regression":
            model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        model.fit(*train)
        changed = {}

        def score(rows):
            return model.predict_proba(rows)[:, 1] - 0.5

    scores = score(x)
    result = {"model": name, "mcc": metrics.matthews_corrcoef(y, scores > 0)}
    result |= {"f1": metrics.f1_score(y, scores > 0), "auc": metrics.roc_auc_score(y, scores)}
    for attack, sweep in (changed | {"transfer": transferred}).items():
        for budget, rows in zip(BUDGETS, sweep, strict=True):
            result[f"{attack} {budget}"] = np.mean((score(rows) > 0) == attacked[1])
    return result


def main(flows, board, seeds):
    parts = read(flows)
    chosen = np.random.default_rng(0).permutation(len(parts[2][1]))[:ATTACKED]
    given = parts, [each[chosen] for each in parts[2]], parts[0][0].std(0, dtype=np.float64)
    with Parallel(2, batch_size=1) as pool:
        (transferred,) = pool([delayed(job)("surrogate", 99, *given, None)])
        jobs = [(name, seed) for name in MODELS for seed in range(int(seeds))]
        results = pool(delayed(job)(*each, *given, transferred) for each in jobs)
    table = pd.DataFrame(results).groupby("model").agg(["mean", "std"])
    Path(board).write_text(table.sort_values(("mcc", "mean"), ascending=False).to_markdown())
    print(json.dumps({"rows": [len(y) for _, y in parts], "mcc": dict(table["mcc", "mean"])}))


if __name__ == "__main__":
    main(*sys.argv[1:])
