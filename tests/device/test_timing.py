import numpy as np
import pytest

from hedgerow.device import stopwatch, timing


def test_latency_is_of_single_warm_rows(monkeypatch):
    """On a clock that only the call moves: the first call compiles, and one in 50 stalls."""
    now, shapes = [0], []
    monkeypatch.setattr(stopwatch, "perf_counter_ns", lambda: now[0])

    def call(row):
        shapes.append(row.shape)
        now[0] += 10**9 if len(shapes) == 1 else 900_000 if len(shapes) % 50 == 0 else 40_000

    latency = timing.time_rows(call, np.zeros((7, 3), np.float32))
    assert set(shapes) == {(1, 3)}
    assert (latency.p50_us, latency.p99_us) == pytest.approx((40, 900))
