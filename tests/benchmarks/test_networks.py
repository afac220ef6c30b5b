"""What the speed table leaves out: the other networks, and Carlini and Wagner's attack."""

from functools import partial

import pytest

from hedgerow_attacks.carlini_wagner import CarliniWagner
from tests.benchmarks.peers.trainers import BATCH, PEERS, ask, fastest, train
from tests.plugins.models.examples import MODELS, blobs, problem

peers = pytest.importorskip("tests.parity.attack_peers")

FEATURES, EPOCHS = 29, 4
STEPS = {"cnn": 640, "rnn": 16, "gcn": 320, "vae": 480} | dict.fromkeys(
    ["basic_cnn", "bilstm", "gru", "transformer"], 32
)
"""In an epoch, so that one takes Keras about half a second."""


@pytest.mark.parametrize("name", STEPS)
def test_training_is_no_slower_than_kerass(name):
    rows = blobs(STEPS[name] * BATCH, 1 if name == "vae" else 8, FEATURES)
    classes = 2 if name == "vae" else 8
    # The search for the graph's links is no part of training, on either side.
    options = {"nodes": 1000} if name == "gcn" else {}
    model = MODELS[name](epochs=EPOCHS, batch_size=BATCH, **options)
    log = model.fit(problem(classes, FEATURES), rows, rows[:BATCH], seed=0).log
    keras = [each for each in PEERS if "Keras" in each]
    seconds = min(ask(peer, train, name, rows.x, rows.y, classes, EPOCHS) for peer in keras)
    ratio = log.rows_per_second * seconds / len(rows)
    print(f"\n{name}: {log.rows_per_second:,.0f} rows/s, {ratio:.2f}x the fastest Keras")
    assert ratio >= 1


@pytest.mark.parametrize(("name", "steps"), [("dnn", 20), ("ficnet", 30)])
def test_carlini_wagner_is_five_times_as_fast(name, steps, shared):
    """Its steps do more than Adam's, so it takes fewer, and must still be no weaker."""
    arena = peers.arena(name, "rt_iot2022", shared("rt_iot2022"), features=FEATURES)
    ours, seconds = fastest(partial(arena.ours, CarliniWagner(constant=1, searches=4, steps=steps)))
    for peer, their_steps in (("art", 10), ("foolbox", 100)):
        theirs, their_seconds = fastest(partial(arena.carlini_wagner, peer, 4, their_steps, 1e-3))
        distances = arena.distances(ours), arena.distances(theirs)
        print(f"\n{their_seconds / seconds:.1f}x {peer}; {peers.comparison(*distances)}")
        assert peers.no_weaker(*distances)
        assert their_seconds >= 5 * seconds
