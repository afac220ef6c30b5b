"""Exporting the detectors of a suite as bundles."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Literal, Unpack, get_args

from hedgerow.contracts import ContractError, InputError, JobFailed, Unsupported
from hedgerow.data.cache import staged, write_text
from hedgerow.device import manifest
from hedgerow.device.bundle import checksums, contents
from hedgerow.device.manifest import Manifest, Original
from hedgerow.device.runtime import MODEL, SAMPLE
from hedgerow.device.timing import time_rows
from hedgerow.evaluation import scoring
from hedgerow.export.training_rows import made_up, spreads
from hedgerow.leaderboard.board import study_title
from hedgerow.leaderboard.document import Grid, Notes, terminal
from hedgerow.leaderboard.figures import decimal, signed, size
from hedgerow.registry import one_line
from hedgerow.results.latency import Precision, Provenance
from hedgerow.results.measures import Latency
from hedgerow.results.store import OUT, file_name
from hedgerow.runner.detectors import Trained, detectors
from hedgerow.runner.suite import Overrides, Suite, load_parts

NEEDS_EXTRA = "Export needs the export extra: run pip install -e '.[export]' in the clone."


@dataclass(frozen=True)
class Version:
    """A model in one precision, scored on the test rows and timed on this machine."""

    precision: Precision
    size_bytes: int
    mcc: float
    latency: Latency


@dataclass(frozen=True)
class Exported:
    model: str
    status: Literal["ok", "refused", "failed"]
    reason: str | None = None
    folder: Path | None = None
    versions: tuple[Version, ...] = ()
    """The last is the one in the bundle."""
    holds_training_rows: bool = False


@dataclass(frozen=True, repr=False)
class Exports:
    bundles: tuple[Exported, ...]

    @property
    def failed(self) -> bool:
        return any(each.status != "ok" for each in self.bundles)

    def __repr__(self) -> str:
        header = ["Model", "Precision", "Size", "MCC", "p50 here (µs)", "Bundle"]
        rows = [
            [
                each.model,
                version.precision,
                size(version.size_bytes),
                decimal(version.mcc),
                decimal(version.latency.p50_us, 1),
                str(each.folder) if version is each.versions[-1] else "",
            ]
            for each in self.bundles
            for version in each.versions
        ]
        return terminal([Grid(header, rows), Notes(list(self._notes()))])

    def _notes(self) -> Iterator[str]:
        for each in self.bundles:
            if each.reason:
                yield f"{each.model} was not exported: {each.reason}."
            if len(each.versions) == 2:
                exact, small = each.versions
                yield (
                    f"{each.model}: int8 changes the size by "
                    f"{small.size_bytes / exact.size_bytes - 1:+.0%} and MCC by "
                    f"{signed(small.mcc - exact.mcc)}."
                )
            if each.holds_training_rows:
                yield f"{each.model} holds training rows. Share it only as you would the dataset."


def export_bundles(
    suite: str | Path | None = None,
    *,
    out: str | Path = "bundles",
    int8: bool = False,
    results: str | Path = OUT,
    **overrides: Unpack[Overrides],
) -> Exports:
    """Write each model's first detector as a bundle: in `out` or, for several, in folders in it.

    Detectors are reused where they are stored, and their results go under `results`.
    """
    if not can_export():
        raise InputError(NEEDS_EXTRA)
    out, parts = Path(out).expanduser(), load_parts(suite, **overrides)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and a bundle is a folder. Choose another --out.")
    trained = detectors(parts, Path(results).expanduser())
    first = list(islice(trained, 2))
    if len(first) > 1 and (out / manifest.FILE).exists():
        raise InputError(f"{out} is one bundle, and there are several. Choose another --out.")
    done: list[Exported] = []
    for each in chain(first, trained):
        folder = out / _name(each, parts) if first[1:] else out
        folder = folder.with_name(f"{folder.name}-int8") if int8 and first[1:] else folder
        if any(other.folder == folder for other in done):
            folder = folder.with_name(f"{folder.name}-{each.result.key[:6]}")
        done.append(export(each, folder, int8))
    if all(each.status == "refused" for each in done):
        raise InputError(" ".join(f"{e.model} cannot be exported: {e.reason}." for e in done))
    return Exports(tuple(done))


def can_export() -> bool:
    return bool(find_spec("onnx") and find_spec("onnxruntime"))


def export(trained: Trained, folder: Path, int8: bool) -> Exported:
    _check_free(folder)
    label = trained.result.plugin.label
    try:
        return _written(trained, folder, int8)
    except Unsupported as reason:
        return Exported(label, "refused", str(reason))
    except (JobFailed, ContractError) as reason:
        return Exported(label, "failed", str(reason))
    except OSError:
        raise
    except Exception as error:  # A plugin's own code has run.
        return Exported(label, "failed", one_line(error))


def _written(trained: Trained, folder: Path, int8: bool) -> Exported:
    from hedgerow.export.convert import converted

    split, schema, result = trained.split, trained.schema, trained.result
    models, versions = converted(trained.detector, split, int8), []
    for precision, model in zip(get_args(Precision), models, strict=False):
        scores, latency = scoring.score(model, split), time_rows(model.predict, split.test.x)
        versions.append(Version(precision, len(model.model), scores.test.metrics.mcc, latency))
    exact, chosen = versions[0], versions[-1]
    files = contents(models[-1], made_up(split.problem, split.train))
    described = Manifest(
        problem=split.problem,
        feature_set=schema.feature_set,
        window=schema.window,
        scaled=schema.scaled,
        threshold=result.figures.get("threshold"),
        operating_points=scores.operating_points,
        spreads=spreads(split.problem, split.train),
        holds_training_rows=trained.detector.keeps_rows,
        provenance=Provenance(
            model=result.plugin,
            seed=result.seed,
            precision=chosen.precision,
            mcc=chosen.mcc,
            size_bytes=chosen.size_bytes,
            board=study_title(result.study, result.data),
            study=result.study,
            data=result.data,
            harness=result.harness,
        ),
        original=Original(mcc=exact.mcc, size_bytes=exact.size_bytes) if int8 else None,
        files=checksums(files),
    )
    for name, content in files.items():
        with staged(folder / name) as draft:
            draft.write_bytes(content)
    write_text(folder / manifest.FILE, described.text())
    label, rows = result.plugin.label, described.holds_training_rows
    return Exported(label, "ok", None, folder, tuple(versions), rows)


def _name(trained: Trained, parts: Sequence[Suite]) -> str:
    study = trained.result.study
    datasets = {repr(each) for part in parts for each in part.datasets}
    tasks = {each for part in parts for each in part.tasks}
    words = [study.dataset] * (len(datasets) > 1) + [study.task] * (len(tasks) > 1)
    return "-".join(map(file_name, [*words, trained.result.plugin.label]))


def _check_free(folder: Path) -> None:
    """An earlier bundle is replaced. Someone's own file of the same name is not."""
    taken = [name for name in (manifest.FILE, MODEL, SAMPLE) if (folder / name).exists()]
    with suppress(InputError):
        if not taken or Manifest.read(folder):
            return
    raise InputError(
        f"{folder} has a {taken[0]} but is not a whole bundle. Move it, or choose another --out."
    )
