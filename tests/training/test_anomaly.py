import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import matthews_corrcoef

from hedgerow.contracts import Rows
from hedgerow.training import choose_threshold
from tests.plugins.models.examples import problem

TRAIN = Rows(np.arange(202, dtype=np.float32)[:, None], np.repeat(np.int32([0, 1]), 101))


def threshold(values, labels):
    validation = Rows(np.array(values, np.float32)[:, None], np.array(labels, np.int32))
    return choose_threshold(lambda x: x[:, 0], problem(2, 1), TRAIN, validation)


@pytest.mark.filterwarnings("ignore:A single label")
@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=4, max_size=30))
def test_no_threshold_has_a_better_mcc_on_the_validation_rows(rows):
    values, attack = map(np.array, zip(*rows, strict=True))
    best = max(matthews_corrcoef(attack, values > cut) for cut in range(7))
    assume(best > 0)
    assert matthews_corrcoef(attack, values > threshold(values, attack)) == pytest.approx(best)


@pytest.mark.parametrize("labels", [[0, 0, 0], [1, 1, 1], [1, 0, 0], []])
def test_where_validation_cannot_tell_it_flags_one_benign_training_row_in_a_hundred(labels):
    assert threshold(range(len(labels)), labels) == 99
