"""What the harness itself costs: per job, per worker, and per result on a board."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import hedgerow
from hedgerow.results import store
from hedgerow.results.predictions import Packed

pytestmark = pytest.mark.usefixtures("toys")

COMMAND = Path(sys.executable).with_name("hedgerow")


def timed(*arguments, cores=None):
    """Seconds, and the memory of the run and of its workers at each tenth of a second."""
    pin = cores and (lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]))
    start, memory = time.perf_counter(), []
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen([COMMAND, *arguments], preexec_fn=pin, **quiet)
    while process.poll() is None:
        try:
            memory.append(
                [sum(p.memory_info().rss for p in each) for each in ([process], process.children())]
            )
            process.wait(0.1)
        except psutil.Error:
            continue
    assert process.returncode == 0
    return time.perf_counter() - start, np.array(memory) / 1e6


def test_overhead_and_memory_over_1000_jobs(benchmark):
    arguments = ["run", "--dataset=blobs", "--model=majority", "--seeds=1000", "--jobs=1"]
    seconds, memory = benchmark.pedantic(timed, arguments, rounds=1)
    early, late = (memory[int(share * len(memory))].round() for share in (0.25, 0.85))
    print(f"\n{seconds:.1f} ms a job. MB of the run and its worker: {early} early, {late} late")


def test_two_workers_against_one_on_one_core(benchmark):
    suite = ["run", "--model=dnn", "--model=random_forest", "--seeds=20", "--force"]
    timed(*suite, "--dry-run")
    one, _ = timed(*suite, "--jobs=1", cores=1)
    two, _ = benchmark.pedantic(timed, [*suite, "--jobs=2"], {"cores": 2}, rounds=1)
    print(f"\none worker {one:.1f} s, two {two:.1f} s: {one / two:.2f}x")


def test_a_board_of_10000_results(benchmark):
    """Ten studies of 200 models and 5 seeds, each with its own mistakes on 3,600 test rows."""
    rng = np.random.RandomState(0)
    for study in range(10):
        dataset = f"blobs:rows=18000,gap=4,features=29,seed={study}"
        first = hedgerow.run(dataset=dataset, task="multiclass", models="nearest", seeds=1, jobs=0)
        result = first.results[0]
        right, test = result.outcomes()[1], result.predictions["test"]
        for model, seed in np.ndindex(200, 5):
            decisions = np.where(rng.rand(len(right)) < model / 2000, 0, right)
            changed = {
                "key": f"{model}-{seed}",
                "seed": seed,
                "plugin": result.plugin.model_copy(
                    update={"label": f"m{model}", "source": f"{model}"}
                ),
                "predictions": result.predictions
                | {"test": test.model_copy(update={"decisions": Packed.of(decisions, "<u2")})},
            }
            path = store.place(Path("many"), result.study, "m", changed["key"])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(result.model_copy(update=changed).model_dump_json())
    seconds, memory = benchmark.pedantic(
        timed, ["leaderboard", "many", "--format=markdown"], rounds=1
    )
    print(f"\n{seconds:.1f} s, {memory.max():.0f} MB")
