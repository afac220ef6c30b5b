"""A detector for a device: a folder with a model, a manifest, and sample rows with answers."""

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from hedgerow.contracts import Detector, InputError, JobFailed, Matrix, Prediction, Problem
from hedgerow.device.agreement import differing
from hedgerow.device.manifest import FILE, Manifest
from hedgerow.device.runtime import CPU, MODEL, SAMPLE, answer, open_session, provider_named

INT8_TOLERANCE = 0.05
INT8_SHARE = 0.01
"""On another processor a last bit can tip a value to the next int8 step, in a few rows."""


class Onnx(Detector):
    """A model that `hedgerow export` wrote, in ONNX Runtime."""

    def __init__(
        self, model: bytes, problem: Problem, threads: int = 1, provider: str = CPU
    ) -> None:
        self.model, self.problem = model, problem
        self._session = open_session(model, threads, provider)
        self._columns = (len(problem.features),)

    def predict(self, x: Matrix) -> Prediction:
        x = np.asarray(x, np.float32)
        if x.shape[1:] != self._columns:
            raise InputError(f"The model takes rows of {self._columns[0]} features, not {x.shape}.")
        if not len(x):
            return Prediction.highest(np.empty((0, len(self.problem.classes)), np.float32))
        return answer(self._session, x)


class Bundle(Onnx):
    """Opens only if its files are whole, and it gives its expected answers on this machine."""

    def __init__(self, folder: str | Path, *, threads: int = 1, provider: str = CPU) -> None:
        self.folder = Path(folder).expanduser()
        self.manifest = Manifest.read(self.folder)
        model, provider = self._file(MODEL), provider_named(provider)
        with np.load(io.BytesIO(self._file(SAMPLE)), allow_pickle=False) as sample:
            self.rows: Matrix = sample["rows"]
            expected = Prediction(sample["scores"], sample["decisions"])
        try:
            super().__init__(model, self.manifest.problem, threads, provider)
            found = self.predict(self.rows)
        except Exception as error:  # The runtime's errors share no other base.
            raise JobFailed(f"This ONNX Runtime cannot run {self.folder}: {error}") from None
        if self.manifest.provenance.precision == "int8":
            wrong, allowed = differing(expected, found, INT8_TOLERANCE), INT8_SHARE
        else:
            wrong, allowed = differing(expected, found), 0
        if wrong.mean() > allowed:
            raise JobFailed(
                f"{self.folder} gives other answers here than where it was exported, for "
                f"{wrong.sum()} of {len(wrong)} rows, so its MCC does not hold. "
                "Try another provider or runtime, or a float32 bundle."
            )

    def _file(self, name: str) -> bytes:
        path = self.folder / name
        content = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(content).hexdigest() != self.manifest.files[name]:
            raise InputError(f"{path} is missing, cut short or altered. Copy the bundle again.")
        return content


def contents(detector: Onnx, rows: Matrix) -> dict[str, bytes]:
    """The files that go with a manifest."""
    sample = io.BytesIO()
    np.savez_compressed(sample, rows=rows, **vars(detector.predict(rows)))
    return {MODEL: detector.model, SAMPLE: sample.getvalue()}


def checksums(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def find_bundles(*paths: str | Path) -> list[Path]:
    """Each path is a bundle, or a folder of them. What is neither is refused when it is opened."""
    found: list[Path] = []
    for path in (Path(each).expanduser() for each in paths):
        inside = sorted({each.parent for name in (FILE, MODEL) for each in path.glob(f"*/{name}")})
        found += inside if inside and not (path / FILE).exists() else [path]
    return list(dict.fromkeys(found))
