"""Scoring test rows, after compilation, beside Keras and PyTorch. See docs/performance.md."""

import pytest

from tests.benchmarks.peers.contest import INPUTS, ORDINARY, SIZES, TITLES, contest, limit


@pytest.mark.parametrize(("name", "dataset"), [each for each in SIZES if each[0] not in ORDINARY])
def test_scoring(name, dataset, shared, row):
    title, folder = INPUTS[dataset]
    found = contest(name, dataset, shared(folder))
    row(
        f"Score with {TITLES[name]}",
        f"{title}, {found.scored:,} rows of {found.features}",
        found.ours.scoring,
        limit(found.products * found.scored),
        found.times("scoring"),
        2,
        found.check("scoring"),
    )
