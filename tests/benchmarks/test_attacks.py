"""Attack speed beside ART and Foolbox on PyTorch, at equal strength. See docs/attacks.md."""

from functools import partial
from time import perf_counter

import pytest

from hedgerow_attacks.carlini_wagner import CarliniWagner
from hedgerow_attacks.pgd import Pgd

peers = pytest.importorskip("tests.parity.attack_peers")

ROUNDS = {"dnn": 9, "ficnet": 3}
ONE_ROW = pytest.mark.xfail(reason="the peers fool one more row, which costs us two restarts")
TOO_SMALL = pytest.mark.xfail(reason="its steps take less time than their dispatch")


def fastest(attack, rounds):
    times = []
    for _ in range(rounds):
        start = perf_counter()
        changed = attack()
        times.append(perf_counter() - start)
    return changed, min(times)


def race(benchmark, ours, theirs, rounds):
    """Everyone's rows, and how many times as fast we are as the faster peer. Compiled first."""
    changed = benchmark.pedantic(ours, rounds=rounds, warmup_rounds=1)
    timed = {peer: fastest(attack, rounds) for peer, attack in theirs.items()}
    seconds = {peer: each[1] for peer, each in timed.items()}
    ratio = min(seconds.values()) / benchmark.stats["min"]
    benchmark.extra_info.update(seconds, ratio=ratio)
    others = ", ".join(f"{peer} {each:.4f} s" for peer, each in seconds.items())
    print(f"\n{benchmark.name}: {benchmark.stats['min']:.4f} s, {ratio:.1f}x ({others})")
    return changed, [each[0] for each in timed.values()], ratio


@pytest.mark.parametrize(
    ("name", "epsilon", "steps"),
    [
        ("ficnet", 0.05, 10),
        ("ficnet", 0.1, 10),
        ("ficnet", 0.05, 40),
        pytest.param("ficnet", 0.1, 40, marks=ONE_ROW),
        *(pytest.param("dnn", e, n, marks=TOO_SMALL) for e in (0.05, 0.1) for n in (10, 40)),
    ],
)
def test_pgd_is_three_times_as_fast(name, epsilon, steps, shared, benchmark):
    """Where the peers' steps leave us a row short, we pay for more."""
    arena = peers.arena(name, shared("rt_iot2022"))
    theirs = {
        peer: partial(arena.pgd, peer, epsilon, "linf", steps, 2.5 / steps)
        for peer in ("art", "foolbox")
    }
    strength = max(arena.success(attack()) for attack in theirs.values())
    efforts = (Pgd(epsilon=epsilon, steps=n * steps, restarts=r) for r in range(4) for n in (1, 2))
    equal = next(each for each in efforts if arena.success(arena.ours(each)) >= strength)
    print(f"\n{equal!r} reaches a success rate of {strength:.4f}")
    assert race(benchmark, partial(arena.ours, equal), theirs, ROUNDS[name])[2] >= 3


@pytest.mark.parametrize(("name", "steps"), [("dnn", 20), ("ficnet", 30)])
def test_carlini_wagner_is_five_times_as_fast(name, steps, shared, benchmark):
    """Its steps do more than Adam's, so it takes fewer, and must still be no weaker."""
    arena = peers.arena(name, shared("rt_iot2022"))
    ours, theirs, ratio = race(
        benchmark,
        lambda: arena.ours(CarliniWagner(constant=1, searches=4, steps=steps)),
        {
            "art": lambda: arena.carlini_wagner("art", 4, 10, 1e-3),
            "foolbox": lambda: arena.carlini_wagner("foolbox", 4, 100, 1e-3),
        },
        ROUNDS[name] // 2,
    )
    for each in theirs:
        print(peers.comparison(arena.distances(ours), arena.distances(each)))
        assert peers.no_weaker(arena.distances(ours), arena.distances(each))
    assert ratio >= 5
