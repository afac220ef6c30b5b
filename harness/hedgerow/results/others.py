"""The records that stand beside the detection results: recovery, and latency on devices."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from hedgerow.results import latency, recovery, store
from hedgerow.results.latency import LatencyResult
from hedgerow.results.recovery import RecoveryResult
from hedgerow.results.study import Data, Setting, Study
from hedgerow.results.submission import submission_of

Other: TypeAlias = RecoveryResult | LatencyResult


def load_all(folders: Sequence[Path]) -> list[Other]:
    """Those in a submission are passed over, since nothing can reproduce them."""
    found: list[Other] = []
    for path in (path for folder in folders for path in sorted(folder.rglob("*.json"))):
        if path.name.endswith(recovery.SUFFIX) and not submission_of(path.parent):
            found.append(store.read(RecoveryResult, path))
        elif path.name.endswith(latency.SUFFIX) and not submission_of(path.parent):
            found += latency.load(path)
    return newest(found)


def newest(records: Iterable[Other]) -> list[Other]:
    """One for each place in the store, in the order of those places."""
    placed = {each.place(Path()): each for each in sorted(records, key=lambda each: each.created)}
    return [placed[place] for place in sorted(placed)]


def detector_of(record: Other) -> tuple[Study | None, Setting | None]:
    if isinstance(record, LatencyResult):
        return record.bundle.study, record.bundle.model
    return record.trial.study, record.detector


def rows_of(record: Other) -> tuple[Study | None, Data | None]:
    made = record.bundle if isinstance(record, LatencyResult) else record.trial
    return made.study, made.data
