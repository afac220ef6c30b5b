"""One row through a bundle, beside the same model in its usual library. All on one thread."""

from types import SimpleNamespace

import numpy as np
import pytest
from onnx import parser

from hedgerow.device.runtime import answer, open_session
from hedgerow.export.convert import converted
from hedgerow.runner.detectors import detectors
from hedgerow.runner.suite import load_suite
from tests.benchmarks.turns import side_by_side
from tests.plugins.models.examples import MODELS, blobs, problem

NOTHING = """
<ir_version: 8, opset_import: ["": 17]>
nothing (float[n, m] rows) => (float[n, m] scores, float[n, m] decisions)
{ scores = Identity(rows) decisions = Identity(rows) }
"""


def seconds(exported, x, peer, peer_rows):
    """Ours, the peer's, and those of a call that does nothing."""
    empty, rows = open_session(parser.parse_model(NOTHING).SerializeToString()), list(x[:, None])
    entrants = (exported.predict, rows), (peer, peer_rows), (lambda row: answer(empty, row), rows)
    return np.array(side_by_side(*entrants)) / 1e6


def multiply_add_seconds(torch):
    square = torch.rand(512, 512)
    return side_by_side((square.mm, [square]))[0] / 1e6 / 512**3


@pytest.mark.parametrize("features", [29, 81])
def test_ficnet(features, row):
    """PyTorch is spared the preprocessing and the softmax."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from tests.parity.attack_peers import twin

    rows, kinds = blobs(64, 8, features), problem(8, features)
    detector = MODELS["ficnet"](epochs=1).fit(kinds, rows, rows, 0)
    (exported,) = converted(detector, SimpleNamespace(problem=kinds, test=rows), int8=False)
    network, x = twin(detector.module).eval(), torch.tensor(detector.preprocessor(rows.x))
    with FlopCounterMode(display=False) as counter:
        network(x[:1])
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with torch.inference_mode():
        gap = np.abs(exported.predict(rows.x).scores - network(x).softmax(dim=1).numpy()).max()
        ours, theirs, empty = seconds(exported, rows.x, network, list(x[:, None]))
        products = counter.get_total_flops() / 2 * multiply_add_seconds(torch)
    torch.set_num_threads(threads)
    assert gap < 1e-4
    row(
        "One row as a bundle",
        f"FICNet, {features} features",
        ours,
        ("an empty call, and direct multiply-adds", empty + products),
        {"PyTorch": theirs},
        4,
        f"Same weights; scores within {gap:.0e}",
    )


def test_forest(shared, tmp_path, row):
    suite = load_suite(dataset="rt_iot2022", data=shared("rt_iot2022"), models="random_forest")
    (trained,) = detectors([suite], tmp_path)
    forest, x = trained.detector, np.random.default_rng(0).permutation(trained.split.test.x)
    (exported,) = converted(forest, trained.split, int8=False)
    given, peer = forest.preprocessor(x), forest.estimator.predict_proba
    gap = np.abs(exported.predict(x).scores - peer(given)).max()
    ours, theirs, empty = seconds(exported, x, peer, list(given[:, None]))
    assert gap < 1e-4
    row(
        "One row as a bundle",
        "100 trees, RT-IoT2022",
        ours,
        ("an empty call", empty),
        {"scikit-learn": theirs},
        100,
        f"Same trees; scores within {gap:.0e}",
    )
