"""PGD, after compilation, beside ART on PyTorch at equal strength. See docs/performance.md."""

from functools import partial

import pytest

from hedgerow_attacks.pgd import Pgd
from tests.benchmarks.peers.contest import TITLES, limit
from tests.benchmarks.peers.trainers import fastest

peers = pytest.importorskip("tests.parity.attack_peers")

EPSILON, STEPS = 0.1, 20
INPUTS = {
    "rt_iot2022": ("RT-IoT2022", "rt_iot2022", 29),
    "cicids2017": ("CICIDS2017", "cicids2017/corrected", None),
}


@pytest.mark.parametrize("dataset", INPUTS)
@pytest.mark.parametrize("name", ["ficnet", "dnn"])
def test_pgd(name, dataset, shared, row):
    """Where ART's steps leave us a row short, we pay for more."""
    title, folder, features = INPUTS[dataset]
    arena = peers.arena(name, dataset, shared(folder), features, 6000 if name == "ficnet" else None)
    theirs, their_seconds = fastest(partial(arena.pgd, "art", EPSILON, "linf", STEPS, 2.5 / STEPS))
    efforts = (Pgd(epsilon=EPSILON, steps=n * STEPS, restarts=r) for r in range(4) for n in (1, 2))
    strength = arena.success(theirs)
    equal = next(each for each in efforts if arena.success(arena.ours(each)) >= strength)
    ours, seconds = fastest(partial(arena.ours, equal))

    rows, columns = ours.shape
    held = len(arena.distances(ours)) * (1 - arena.success(ours))
    work = 2 * arena.target.detector.cost.products * (rows + STEPS * held)
    row(
        f"PGD on {TITLES[name]}, {STEPS} steps",
        f"{title}, {rows:,} rows of {columns}",
        seconds,
        ("all steps' multiply-adds on the rows that hold", limit(work)[1]),
        {"ART on PyTorch": their_seconds},
        4,
        f"fools {arena.success(ours):.1%} ({equal.steps} steps, {equal.restarts} restarts), "
        f"peer {strength:.1%}",
    )
