"""ONNX Runtime, with its telemetry off."""

import json
import os
from collections import Counter
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hedgerow.contracts import InputError, Matrix, Prediction, suggestion

MODEL, SAMPLE = "model.onnx", "sample.npz"
INPUT = "rows"
OUTPUTS = ("scores", "decisions")
CPU = "CPUExecutionProvider"
CHUNK = 256
"""The most rows that go through at once, which bounds the memory that a call takes."""
_SUFFIX = "ExecutionProvider"


@cache
def onnxruntime() -> Any:
    """The only place that imports it, since the switch works only before the import."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        return import_module("onnxruntime")
    except ModuleNotFoundError:
        raise InputError(
            "A bundle needs ONNX Runtime: run pip install -e '.[export]' in the clone."
        ) from None


def provider_named(name: str) -> str:
    """The runtime's own name for a provider, which may be given as `cuda`."""
    known = {
        each.removesuffix(_SUFFIX).lower(): each for each in onnxruntime().get_available_providers()
    }
    short = name.lower().removesuffix(_SUFFIX.lower())
    if short not in known:
        raise InputError(f"This ONNX Runtime has no provider {name!r}. {suggestion(short, known)}")
    return str(known[short])


def open_session(model: bytes, threads: int = 1, provider: str = CPU, profile: str = "") -> Any:
    options = onnxruntime().SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Its errors are raised too.
    if profile:
        options.enable_profiling, options.profile_file_prefix = True, profile
    return onnxruntime().InferenceSession(model, options, [provider_named(provider)])


@cache
def _run_options() -> Any:
    """Given none, the runtime makes new ones for each call, which takes a microsecond."""
    return onnxruntime().RunOptions()


def answer(session: Any, x: Matrix) -> Prediction:
    """For one or more rows."""
    if len(x) <= CHUNK:
        # The wrapper around this call takes a microsecond, and may change provider in silence.
        return Prediction(*session._sess.run(OUTPUTS, {INPUT: x}, _run_options()))
    parts = [vars(answer(session, x[i : i + CHUNK])).values() for i in range(0, len(x), CHUNK)]
    return Prediction(*map(np.concatenate, zip(*parts, strict=True)))


def providers_used(model: bytes, provider: str, x: Matrix) -> dict[str, int]:
    """How many nodes each provider really ran. A session lists one even if it was given none."""
    with TemporaryDirectory() as folder:
        session = open_session(model, provider=provider, profile=str(Path(folder, "profile")))
        session.run(None, {INPUT: x})
        events = json.loads(Path(session.end_profiling()).read_bytes())
    ran = (event.get("args", {}).get("provider") for event in events)
    return dict(Counter(filter(None, ran)).most_common())
