"""One row through every installed model, in Python and as a bundle. `make bench` runs this."""

from functools import cache
from itertools import cycle

import pytest

from hedgerow import registry
from hedgerow.contracts import Unsupported
from hedgerow.export.convert import converted
from hedgerow.runner.jobs import plan_jobs
from hedgerow.runner.suite import load_suite


@cache
def split(task):
    suite = load_suite(dataset="farm_sim", task=task, models="majority", max_rows=2000)
    return next(iter(plan_jobs(suite).values())).split()


@cache
def fitted(name):
    """A network is as fast after one epoch as after many."""
    cls = registry.MODELS.load(name)
    if any(field.is_required() for field in cls.model_fields.values()):
        raise Unsupported("it has an option with no default")
    model, parts = cls(**{"epochs": 1} if "epochs" in cls.model_fields else {}), split(cls.tasks[0])
    return model.fit(parts.problem, parts.train, parts.validation, 0), parts


@pytest.mark.parametrize("form", ["python", "bundle"])
@pytest.mark.parametrize("name", registry.MODELS.names())
def test_one_row(name, form, benchmark):
    try:
        detector, parts = fitted(name)
        detector = converted(detector, parts, int8=False)[0] if form == "bundle" else detector
    except Unsupported as reason:
        pytest.skip(str(reason))
    rows = cycle(parts.test.x[:, None])
    detector.predict(next(rows))
    benchmark.group = form
    assert len(benchmark(lambda: detector.predict(next(rows))).decisions) == 1
