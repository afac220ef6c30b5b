"""An epoch of training, after compilation, beside Keras and PyTorch. See docs/performance.md."""

import pytest

from tests.benchmarks.peers.contest import INPUTS, ORDINARY, SIZES, TITLES, contest, limit


@pytest.mark.parametrize(("name", "dataset"), SIZES)
def test_training(name, dataset, shared, row):
    title, folder = INPUTS[dataset]
    found = contest(name, dataset, shared(folder))
    row(
        f"Train {TITLES[name]}",
        f"{title}, {found.trained:,} rows of {found.features}",
        found.ours.training,
        limit(3 * found.products * found.trained),
        found.times("training"),
        1 if name in ORDINARY else 2,
        found.check("training"),
    )
