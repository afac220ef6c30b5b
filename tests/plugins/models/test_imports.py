"""A model needs only its own library."""

import subprocess
import sys

import pytest

from hedgerow.contracts import Unsupported
from hedgerow_models.lightgbm import LightGbm

SCRIPT = """
import sys
import numpy as np
from hedgerow.contracts import Problem, Rows
from hedgerow_models.{module} import {name} as Model
rows = Rows(np.eye(2, dtype=np.float32), np.arange(2, dtype=np.int32))
problem = Problem(task="binary", features=("a", "b"), classes=("c", "d"), benign=(True, False))
Model().prepare()
prepared = {{"jax", "sklearn"}} & set(sys.modules)
Model().fit(problem, rows, rows, 0).predict(rows.x)
assert prepared == {{"jax", "sklearn"}} & set(sys.modules)
print(*sorted({{"jax", "sklearn"}} & set(sys.modules)))
"""


@pytest.mark.parametrize(
    ("module", "name", "library"),
    [("majority", "Majority", ""), ("trees", "DecisionTree", "sklearn"), ("dnn", "Dnn", "jax")],
)
def test_a_model_imports_no_library_but_its_own(module, name, library):
    script = SCRIPT.format(module=module, name=name)
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == library


def test_without_its_extra_lightgbm_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(Unsupported, match="pip install lightgbm"):
        LightGbm().estimator(0)
