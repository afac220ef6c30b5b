"""Our attacks beside ART's and Foolbox's, on the same weights and rows. See docs/attacks.md."""

import numpy as np
import pytest

from hedgerow_attacks.carlini_wagner import CarliniWagner
from hedgerow_attacks.pgd import Fgsm, Pgd

peers = pytest.importorskip("tests.parity.attack_peers")


@pytest.fixture(params=["dnn", "ficnet"])
def arena(request, shared):
    return peers.arena(request.param, "rt_iot2022", shared("rt_iot2022"), features=29)


def test_the_twin_gives_the_same_logits(arena):
    x = arena.target.rows.x
    np.testing.assert_allclose(
        arena.network(peers.tensor(x)), arena.target.detector.logits(x), atol=1e-4
    )


@pytest.mark.parametrize("epsilon", [0.02, 0.3])
def test_fgsm_equals_arts(arena, epsilon):
    ours, theirs = arena.ours(Fgsm(epsilon=epsilon)), arena.art("FastGradientMethod", eps=epsilon)
    # Where the true class's score rounds to 1, ART's gradient has lost that class's term.
    sure = arena.target.detector.predict(arena.target.rows.x).scores.max(axis=1) > 1 - 1e-5
    same = np.isclose(ours, theirs, rtol=0, atol=1e-6)
    print(
        f"\nFGSM: {same[~sure].mean():.4%} of cells equal; on {sure.sum()} saturated rows, ", end=""
    )
    print(f"{same[sure].sum()} of {same[sure].size}")
    assert same[~sure].mean() > 0.9995
    assert arena.success(ours) >= arena.success(theirs)


@pytest.mark.parametrize(("norm", "epsilon"), [("linf", 0.05), ("linf", 0.3), ("l2", 0.3)])
def test_pgd_is_at_least_as_strong(arena, norm, epsilon):
    ours = arena.success(arena.ours(Pgd(epsilon=epsilon, norm=norm)))
    theirs = {
        f"{peer} {stride}": arena.success(arena.pgd(peer, epsilon, norm, 20, stride, random))
        for peer in ("art", "foolbox")
        for stride, random in ((0.125, False), (0.25, True), (0.5, False))
    }
    print(f"\nPGD {norm} {epsilon}: {ours:.4f}, best peer {max(theirs.values()):.4f}")
    assert ours >= max(theirs.values()) > 0


@pytest.mark.parametrize("searches", [1, 4])
def test_carlini_wagner_is_at_least_as_strong(arena, searches):
    ours = arena.distances(arena.ours(CarliniWagner(constant=1, searches=searches)))
    for peer, steps, rate in [("art", 10, 1e-3), ("foolbox", 100, 2e-4), ("foolbox", 100, 1e-3)]:
        theirs = arena.distances(arena.carlini_wagner(peer, searches, steps, rate))
        print(
            f"\nC&W, {searches} searches, {peer} {rate}: {peers.comparison(ours, theirs)}", end=""
        )
        assert peers.no_weaker(ours, theirs)
