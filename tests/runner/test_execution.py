"""Real worker processes, real signals and a real scheduler."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import hedgerow
from hedgerow.results import store

pytestmark = pytest.mark.usefixtures("toys")

BIN = Path(sys.executable).parent
RUN = [BIN / "hedgerow", "run", "--dataset", "blobs"]


def scores(results):
    return {r.key: (r.status, r.metrics, r.predictions, r.attacks) for r in results}


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def fits():
    path = Path("fits.txt")
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return until(lambda: not any(map(alive, processes)), seconds=15)


def test_each_bad_job_costs_only_its_own_row():
    expected = {
        "raise": ("error", "RuntimeError: out of ideas"),
        "exit": ("error", "SystemExit: 3"),
        "scribble": ("error", "read-only"),
        "nan": ("invalid", "NaN"),
        "vanish": ("crashed", "7"),
        "segfault": ("crashed", "SIGSEGV"),
        "hang": ("timeout", "5 s"),
        "hoard": ("memory", "400.0MB"),
        "chatter": ("ok", ""),
    }
    models = [part for how in expected for part in ("--model", f"faulty:how={how}")]
    attacks = ["--attack", "shove:how=segfault", "--attack", "shove"]
    limits = ["--seeds", "1", "--jobs", "2", "--timeout", "5", "--memory", "400MB", "--json"]
    done = subprocess.run([*RUN, *models, *attacks, *limits], capture_output=True, text=True)

    *results, baseline = json.loads(done.stdout)
    assert (done.returncode, baseline["status"]) == (1, "ok")
    for result, (how, (status, cause)) in zip(results, expected.items(), strict=True):
        assert (result["status"], cause in (result["reason"] or "")) == (status, True), result[
            "reason"
        ]
        assert (result["metrics"] is None) == (status != "ok")
        log = next(Path("results").rglob(f"*{result['key']}*.log")).read_text()
        assert f"about to {'segfault' if status == 'ok' else how}" in log
    assert [each["status"] for each in results[-1]["attacks"]] == ["crashed", "ok", "ok"]
    assert "noise from C" in done.stderr


def test_scores_do_not_depend_on_the_number_of_workers(monkeypatch):
    found = []
    for jobs in (1, 2):
        monkeypatch.setenv("HEDGEROW_CACHE", str(Path(f"cache{jobs}").absolute()))
        models = ["ficnet:epochs=1", "nearest"]
        report = hedgerow.run(
            dataset="blobs:features=29", models=models, seeds=1, jobs=jobs, out=f"{jobs}"
        )
        assert all(result.latency for result in report.results)
        found.append(scores(report.results))
    assert found[0] == found[1]


def test_nor_do_those_of_an_estimator_that_sums_with_blas(shared, monkeypatch):
    found, rows = [], {"dataset": "rt_iot2022", "data": shared("rt_iot2022")}
    for jobs in (1, 2):
        monkeypatch.setenv("HEDGEROW_CACHE", str(Path(f"cache{jobs}").absolute()))
        report = hedgerow.run(
            **rows, models="logistic_regression", seeds=1, jobs=jobs, out=f"{jobs}"
        )
        found.append([result.predictions for result in report.results])
    assert found[0] == found[1]


def test_workers_are_reused_slow_jobs_start_first_and_timing_waits_for_them(monkeypatch):
    monkeypatch.setattr("hedgerow.runner.execution.pace._LONG_SECONDS", 0.2)
    models = ["nearest:noise=1", "nearest:noise=2,delay=0.3"]
    hedgerow.run(dataset="blobs", models=models, seeds=1, jobs=0, out="first")
    Path("fits.txt").unlink()
    report = hedgerow.run(dataset="blobs", models=models, seeds=[1, 2, 3], jobs=2)
    assert [noise for _, _, noise, _ in fits()][:2] == ["2.0", "2.0"]
    assert len({pid for pid, *_ in fits()} - {str(os.getpid())}) == 2
    # A result is written for the last time when it has been timed.
    timed = min(path.stat().st_mtime for path in Path("results").rglob("*.json"))
    assert timed >= max(result.created.timestamp() for result in report.results) - 0.01


def test_a_worker_stays_with_its_model_while_others_have_not_begun():
    models = [f"nearest:noise={noise},delay=0.1" for noise in (1, 2, 3)]
    hedgerow.run(dataset="blobs", models=models, seeds=3, jobs=2)
    workers = {
        model: {pid for pid, _, noise, _ in fits() if noise == model} for model in ("1.0", "2.0")
    }
    assert [len(each) for each in workers.values()] == [1, 1]
    assert workers["1.0"] != workers["2.0"]


def test_a_script_needs_no_main_guard():
    Path("study.py").write_text(
        "import hedgerow\nprint('start')\nhedgerow.run(dataset='blobs', models='nearest', seeds=1)"
    )
    assert subprocess.check_output([sys.executable, "study.py"], text=True) == "start\n"


@pytest.mark.parametrize("stop", ["Ctrl-C", "kill"])
def test_a_stopped_run_leaves_no_process_behind(stop):
    command = [*RUN, "--model", "nearest:delay=600", "--seeds", "2", "--jobs", "2"]
    run = psutil.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True)
    until(lambda: len(fits()) == 2)
    children = run.children(recursive=True)
    if stop == "kill":
        run.kill()
    else:
        os.killpg(run.pid, signal.SIGINT)
    assert gone([run, *children])
    assert "Traceback" not in run.communicate()[1]
    assert run.returncode == (130 if stop == "Ctrl-C" else -signal.SIGKILL)


def test_a_run_killed_again_and_again_ends_like_an_unbroken_one():
    kills = int(os.environ.get("HEDGEROW_TEST_KILLS", 4))
    seeds, rng = 10 * kills, random.Random(0)
    command = [*RUN, "--model", "nearest:delay=0.02", "--attack", "shove", "--seeds", str(seeds)]
    for _ in range(kills):
        before = len(fits())
        run = psutil.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
        until(lambda before=before: len(fits()) > before)
        time.sleep(rng.uniform(0, 0.12))
        os.killpg(run.pid, signal.SIGKILL)
        assert run.wait() == -signal.SIGKILL
    subprocess.run(command, check=True, capture_output=True)
    more = {"models": "nearest:delay=0.02", "attacks": "shove", "seeds": seeds}
    unbroken = hedgerow.run(dataset="blobs", jobs=0, force=True, out="unbroken", **more)
    assert scores(store.load_all([Path("results")])) == scores(unbroken.results)


def test_two_runs_may_share_a_folder():
    command = [*RUN, "--model", "nearest:delay=0.02", "--seeds", "12", "--jobs", "0", "--json"]
    runs = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in "ab"
    ]
    first, second = ([r["metrics"] for r in json.loads(run.communicate()[0])] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert first == second
    assert len(store.load_all([Path("results")])) == 24


def test_a_write_that_finds_no_room_loses_nothing_already_stored():
    (result, _) = hedgerow.run(dataset="blobs", models="nearest", seeds=1, jobs=0).results
    before = {path: path.read_bytes() for path in Path("results").rglob("*") if path.is_file()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            store.save(result.model_copy(update={"parameters": 1}), Path("results"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {p: p.read_bytes() for p in Path("results").rglob("*") if p.is_file()} == before


@pytest.fixture
def cluster(tmp_path):
    """Starts a scheduler on loopback, and gives its address and a way to add workers."""
    started = []

    def start(*arguments, **environment):
        command = [BIN / "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
        started.append(
            psutil.Popen(command, env=os.environ | environment, stderr=subprocess.DEVNULL)
        )
        return started[-1]

    def worker(name, **environment):
        private = str(tmp_path / name)
        options = ["--name", name, "--nthreads", "1", "--no-nanny", "--local-directory", private]
        return start("worker", *options, **{"HEDGEROW_CACHE": private} | environment)

    start("scheduler", "--port", "0")
    file = Path("scheduler.json")
    until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    yield json.loads(file.read_text())["address"], worker
    for process in started:
        if process.poll() is None:
            process.kill()
        process.wait()


def test_a_cluster_gives_the_same_scores_though_a_worker_is_killed(cluster, cli):
    from distributed import Client

    address, worker = cluster
    both = worker("first"), worker("second")
    more = {"models": ["nearest:delay=0.3", "faulty:how=vanish"], "attacks": "shove", "seeds": 4}
    arguments = [*(f"--model={model}" for model in more["models"]), "--attack=shove", "--seeds=4"]
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=90)
        run = subprocess.Popen(
            [*RUN, *arguments, "--scheduler", address], stdout=subprocess.DEVNULL
        )
        fitting = psutil.Process(int(until(fits)[0][0])).parent()
        next(each for each in both if each.pid == fitting.pid).kill()
        assert run.wait(timeout=120) == 1
        local = hedgerow.run(dataset="blobs", out="local", jobs=2, **more)
        remote = store.load_all([Path("results")])
        assert scores(remote) == scores(local.results)
        assert sum(result.latency is not None for result in remote) == 8

        worker("bare", PYTHONPATH="")
        client.wait_for_workers(2, timeout=90)
    status, _, err = cli("run", "--dataset=blobs", "--model=nearest", "--scheduler", address)
    assert status == 2
    assert "The worker bare" in err
    assert "There is no model 'nearest'" in err
