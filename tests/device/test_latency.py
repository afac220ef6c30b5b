import json
import socket
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

import hedgerow
from hedgerow.device import latency, machine, stopwatch
from hedgerow.device.gates import Limits
from hedgerow.device.probe import Pass, Probe
from hedgerow.device.runtime import onnxruntime
from hedgerow.leaderboard import hardware
from hedgerow.leaderboard.document import Grid, Plot, terminal
from hedgerow.leaderboard.plots import render
from hedgerow.results.latency import load_all


@pytest.fixture
def clock(monkeypatch):
    """Stands in for the timing process: each pass takes the next of `clock`, and the last stays."""
    speeds = [100.0]

    def run(probe):
        us = speeds.pop(0) if speeds[1:] else speeds[0]
        us *= 0.5 if "logistic" in probe.folder.name else 1
        batches = [[2.0 * size] for size in probe.batches]
        times = [us] * 490 + [3 * us] * 10
        return Pass(
            load_ms=1, peak_memory_bytes=10**8, times=times, batch_times=batches, other_load=0
        )

    monkeypatch.setattr(Probe, "run", run)
    return speeds


def test_each_pass_runs_alone_in_a_new_process_whose_memory_is_its_own(forest, cli, monkeypatch):
    hoard, real, started = np.ones(50_000_000), subprocess.Popen, []

    def start(command, **options):
        assert all(each.poll() is not None for each in started)
        started.append(real(command, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(latency, "PASSES", 1)
    status, out, _ = cli(
        "latency", forest, "--threads", 1, "--threads", 2, "--seconds", 0.03, "--json"
    )
    one, two = json.loads(out)
    assert (status, len(started), one["threads"], two["threads"]) == (0, 2, 1, 2)
    assert 0 < one["latency"]["p50_us"] <= one["latency"]["p90_us"] <= one["latency"]["p99_us"]
    assert 10**7 < one["peak_memory_bytes"] < hoard.nbytes
    assert one["runtime"] == f"onnxruntime {onnxruntime().__version__}"
    assert str(forest.parent) not in out
    assert f'"{socket.gethostname()}"' not in out
    assert len(load_all([Path("results")])) == 2


def test_a_batch_gives_throughput_and_leaves_the_latency_alone(forest, clock):
    (record,) = hedgerow.latency(forest, batches=[64]).results
    assert (record.latency.p50_us, record.latency.p99_us) == (100, 300)
    assert (record.batches[0].batch, record.batches[0].rows_per_second) == (64, 500_000)


def test_a_provider_that_takes_no_node_is_not_recorded_as_the_one_used(
    forest, clock, cli, monkeypatch
):
    """As CUDA does without its libraries, this one falls back to the CPU."""
    runtime, real = onnxruntime(), onnxruntime().InferenceSession
    status, _, err = cli("latency", forest, "--provider", "abacus")
    assert (status, "has no provider 'abacus'" in err) == (2, True)

    known = [*runtime.get_available_providers(), "AbacusExecutionProvider"]
    monkeypatch.setattr(runtime, "get_available_providers", lambda: known)
    monkeypatch.setattr(
        runtime, "InferenceSession", lambda m, o, _: real(m, o, ["CPUExecutionProvider"])
    )
    _, out, err = cli("latency", forest, "--provider", "abacus", "--json")
    (record,) = json.loads(out)
    assert (record["provider"], record["provider_asked"]) == ("CPUExecutionProvider", known[-1])
    assert "took none of it" in err


@pytest.mark.parametrize(
    ("gate", "status"),
    [
        ("--max-p99=300", 0),
        ("--max-p99=0.299ms", 1),
        ("--max-size=1MB", 0),
        ("--max-size=100", 1),
        ("--max-memory=96MiB", 0),
        ("--max-memory=96MB", 1),
        ("--max-p99=soon", 2),
        ("--max-size=-1", 2),
        ("--threads=0", 2),
        ("--baseline=bundles/logistic_regression/manifest.json", 2),
    ],
)
def test_limits_set_the_exit_status(gate, status, forest, clock, cli):
    assert cli("latency", forest, gate)[0] == status


@pytest.mark.parametrize(
    ("passes", "status"), [([100], 0), ([106], 0), ([125], 1), ([150] * 6 + [101], 0), ([60], 0)]
)
def test_only_a_slowdown_that_lasts_is_a_regression(passes, status, forest, clock, cli):
    Path("before.json").write_text(cli("latency", "bundles", "--json")[1])
    clock[:] = passes
    assert cli("latency", forest, "--baseline", "before.json")[0] == status


def test_a_stored_record_that_serves_as_the_baseline_is_not_replaced(forest, clock, cli):
    cli("latency", forest)
    (before,) = Path("results").rglob("*.json")
    clock[:] = [125]
    assert [cli("latency", forest, "--baseline", before)[0] for _ in range(2)] == [1, 1]


def test_a_baseline_from_another_machine_or_setting_is_refused(forest, clock, cli):
    records = json.loads(cli("latency", forest, "--json")[1])
    Path("before.json").write_text(json.dumps(records))
    status, _, err = cli("latency", forest, "--threads", 2, "--baseline", "before.json")
    assert (status, "--threads 2" in err) == (2, True)
    records[0]["hardware"]["cpu"] = "Abacus"
    Path("before.json").write_text(json.dumps(records))
    status, _, err = cli("latency", forest, "--baseline", "before.json")
    assert (status, "timed on Abacus" in err) == (2, True)


def test_noise_is_named_from_load_drift_and_heat(forest, clock, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "SYSTEM", tmp_path)
    (calm,) = hedgerow.latency(forest).results
    assert (calm.conditions.noise, calm.conditions.celsius) == ((), None)
    assert "other work" in latency.conditions(calm.latency, calm.hardware.cores / 2, []).noise[0]

    for name, text in {
        "class/thermal/thermal_zone0/temp": "45000\n",
        "class/thermal/thermal_zone1/temp": "83500\n",
        "devices/system/cpu/cpu0/cpufreq/scaling_governor": "ondemand\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    clock[:] = [100, 140]
    report = hedgerow.latency(forest)
    found = report.results[0].conditions
    assert (found.governor, found.celsius, len(found.noise)) == ("ondemand", (83.5, 83.5), 2)
    assert "too noisy" in repr(report)


def test_intervals_hold_the_true_percentiles_though_slow_calls_come_in_bursts():
    random, held = np.random.default_rng(0), []
    truth = np.array([100, 100 + 1.2816 * 2**0.5])
    for _ in range(25):
        times = 100 + random.normal(size=2400) + np.repeat(random.normal(size=48), 50)
        low, high = np.transpose(stopwatch.intervals(times, [50, 90]))
        held.append((low <= truth) & (truth <= high))
        assert (high - low).max() < 1.5
    assert np.mean(held) > 0.85


def test_the_board_keeps_devices_and_studies_apart_and_names_the_best_that_fits(forest, clock):
    def scored(record, mcc):
        return record.model_copy(update={"bundle": record.bundle.model_copy(update={"mcc": mcc})})

    fast, slow = hedgerow.latency("bundles", profile="Gateway $1$").results
    fast, slow = scored(fast, 0.7), scored(slow, 0.9)
    stale = scored(slow, 0.1).model_copy(update={"created": slow.created - timedelta(1)})
    study = slow.bundle.study.model_copy(update={"fingerprint": "other rows"})
    elsewhere = slow.model_copy(update={"bundle": slow.bundle.model_copy(update={"study": study})})
    records = [fast, slow, stale, elsewhere, slow.model_copy(update={"profile": "Other"})]
    blocks = hardware.blocks(records, Limits(max_p99=200))
    tables = sorted([row[2] for row in each.rows] for each in blocks if isinstance(each, Grid))
    assert tables == [["0.9000"], ["0.9000"], ["0.9000", "0.7000"]]
    assert render(next(each for each in blocks if isinstance(each, Plot)), "png")[1:4] == b"PNG"

    for limits, verdict in [
        (Limits(max_p99=200), "#2, logistic_regression"),
        (Limits(max_p99=300, max_memory="1GB"), "#1, random_forest"),
        (Limits(max_memory="1MB"), "No bundle has peak memory"),
    ]:
        assert verdict in " ".join(terminal(hardware.blocks([fast, slow], limits)).split())


def test_a_team_saves_its_own_benchmarks(forest, monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # It would turn benchmarks off.
    Path("test_ours.py").write_text(
        'pytest_plugins = ["hedgerow.device.pytest_plugin"]\n'
        f"def test_forest(time_bundle):\n    time_bundle({str(forest)!r})\n"
    )
    flags = "--benchmark-max-time=0.01", "--benchmark-save=ours", "--disable-plugin-autoload"
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-p", "benchmark", *flags], check=True)
    (saved,) = Path(".benchmarks").rglob("*ours.json")
    assert json.loads(saved.read_text())["benchmarks"][0]["extra_info"]["model"].endswith("trees=5")
