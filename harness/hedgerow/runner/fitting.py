"""Fitting a job's detector, and the disposable cache of fitted detectors."""

from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from joblib import cpu_count

from hedgerow.contracts import ContractError, Detector, Frozen, Unsupported
from hedgerow.data.cache import cache_folder, digest, file_digest, staged
from hedgerow.data.split import Split
from hedgerow.progress import say
from hedgerow.registry import one_line
from hedgerow.results.hardware import Hardware
from hedgerow.results.measures import Training
from hedgerow.runner.jobs import Job


class Costs(Frozen):
    """What is known only when a detector is fitted, and so is cached beside it."""

    training: Training
    size_bytes: int | None = None


@dataclass(frozen=True)
class Fitted:
    detector: Detector
    costs: Costs


def cached(job: Job, split: Split) -> Fitted | None:
    folder = _folder(job)
    if not folder.exists():
        return None
    try:
        costs = Costs.model_validate_json((folder / "costs.json").read_bytes())
        if (folder / "checksum").read_text() != _checksum(folder / "detector"):
            raise ValueError("its files have changed")
        return Fitted(job.entrant.model.plugin.load(split.problem, folder / "detector"), costs)
    except Unsupported:
        return None
    except Exception as error:
        say(f"The cached detector is damaged, so it is fitted again. {one_line(error)}")
        return None


def fit(job: Job, split: Split) -> Fitted:
    model = job.entrant.model.plugin
    if split.problem.task not in model.tasks:
        raise Unsupported(f"it does the {' and '.join(model.tasks)} task only")
    model.prepare()
    start = perf_counter()
    detector = model.fit(split.problem, split.train, split.validation, job.seed)
    seconds = perf_counter() - start
    if not isinstance(detector, Detector):
        raise ContractError(f"fit gave a {type(detector).__name__}, not a Detector")

    training = Training(seconds=seconds, cores=cpu_count(), **dict(detector.log or ()))
    costs = Costs(training=training)
    try:
        with staged(_folder(job)) as draft:
            (draft / "detector").mkdir(parents=True)
            detector.save(draft / "detector")
            size = sum(path.stat().st_size for path in _files(draft))
            costs = Costs(training=training, size_bytes=size)
            (draft / "costs.json").write_text(costs.model_dump_json(), encoding="utf-8")
            (draft / "checksum").write_text(_checksum(draft / "detector"))
    except Unsupported:
        pass
    except OSError as error:
        say(f"The detector could not be cached. {one_line(error)}")
    return Fitted(detector, costs)


def _folder(job: Job) -> Path:
    # A home folder may be shared between machines, and the costs belong to one of them.
    return cache_folder("detectors") / digest(job.fit_key, str(Hardware.here()))


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _checksum(folder: Path) -> str:
    """Weights with a few bytes changed would load without complaint, and give other answers."""
    return digest(*map(file_digest, _files(folder)))
