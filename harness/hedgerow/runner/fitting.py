"""The fitting step, and the disposable cache of fitted detectors."""

from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from hedgerow.contracts import ContractError, Detector, Frozen, Unsupported
from hedgerow.data.cache import cache_folder, digest, staged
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


def cached(job: Job) -> Fitted | None:
    folder = _folder(job)
    if not folder.exists():
        return None
    try:
        costs = Costs.model_validate_json((folder / "costs.json").read_bytes())
        return Fitted(job.entrant.model.plugin.load(job.split.problem, folder / "detector"), costs)
    except Unsupported:
        return None
    except Exception as error:
        say(f"{job}: the cached detector is damaged, so it is fitted again. {one_line(error)}")
        return None


def fit(job: Job) -> Fitted:
    model, split = job.entrant.model.plugin, job.split
    if split.task not in model.tasks:
        raise Unsupported(f"it does the {' and '.join(model.tasks)} task only")
    given = split.problem, split.train, split.validation
    start = perf_counter()
    detector = model.fit(*given, job.seed)
    seconds = perf_counter() - start
    if not isinstance(detector, Detector):
        raise ContractError(f"fit gave a {type(detector).__name__}, not a Detector")

    training = Training(seconds=seconds, **dict(detector.log or ()))
    try:
        with staged(_folder(job)) as draft:
            (draft / "detector").mkdir(parents=True)
            detector.save(draft / "detector")
            size = sum(path.stat().st_size for path in draft.rglob("*") if path.is_file())
            costs = Costs(training=training, size_bytes=size)
            (draft / "costs.json").write_text(costs.model_dump_json(), encoding="utf-8")
    except Unsupported:
        costs = Costs(training=training)
    return Fitted(detector, costs)


def _folder(job: Job) -> Path:
    # A home folder may be shared between machines, and the costs belong to one of them.
    return cache_folder("detectors") / digest(job.fit_key, str(Hardware.here()))
