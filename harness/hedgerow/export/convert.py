"""A detector as ONNX that is known to give its answers."""

import numpy as np

from hedgerow.contracts import Detector, JobFailed
from hedgerow.data.split import Split
from hedgerow.device.agreement import differing
from hedgerow.device.bundle import Onnx
from hedgerow.evaluation.scoring import predict
from hedgerow.export.graph import written
from hedgerow.export.int8 import quantised


def converted(detector: Detector, split: Split, int8: bool) -> list[Onnx]:
    """The float32 model and then, if it is asked for, the int8 one."""
    problem, x = split.problem, split.test.x
    graph, outputs = written(detector, problem)
    exact = Onnx(graph.model(outputs).SerializeToString(), problem)
    expected, found = predict(detector, problem, x), predict(exact, problem, x)
    if (wrong := differing(expected, found)).any():
        raise JobFailed(
            f"the export disagrees with the detector on {wrong.sum():,} of {len(x):,} test rows, "
            f"with scores up to {np.abs(found.scores - expected.scores).max():.2g} apart"
        )
    return (
        [exact, quantised(graph, outputs, exact, split.train, split.validation)]
        if int8
        else [exact]
    )
