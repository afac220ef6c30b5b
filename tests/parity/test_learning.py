"""The speed table's short runs over many seeds, since one seed's MCC says little."""

import numpy as np
import pytest
from scipy import stats

from tests.benchmarks.peers.contest import INPUTS, ORDINARY, SIZES, contest

pytest.importorskip("keras")

SEEDS, PEER = 12, "Keras on JAX"


@pytest.mark.parametrize(("name", "dataset"), [each for each in SIZES if each[0] not in ORDINARY])
def test_it_learns_as_much_as_keras_in_as_many_steps(name, dataset, shared):
    data = shared(INPUTS[dataset][1])
    runs = [contest(name, dataset, data, seed, (PEER,)) for seed in range(SEEDS)]
    sides = np.array([(run.ours.mcc, run.peers[PEER].mcc) for run in runs]).T
    print(
        f"\nMCC of {name} on {dataset}:", *(f"{s.mean():.3f} ± {stats.sem(s):.3f}" for s in sides)
    )
    assert stats.ttest_ind(*sides, equal_var=False, alternative="less").pvalue > 0.005
