"""What a suite asks for once its detectors are scored: explanations, bundles and recovery."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hedgerow.contracts import InputError, JobFailed
from hedgerow.leaderboard.report import Report
from hedgerow.progress import say
from hedgerow.results import latency as timings
from hedgerow.results import others
from hedgerow.results.hardware import Hardware
from hedgerow.results.latency import LatencyResult
from hedgerow.results.others import Other
from hedgerow.results.store import file_name, study_name
from hedgerow.runner.detectors import Done, detectors
from hedgerow.runner.explain import explanations
from hedgerow.runner.export import NEEDS_EXTRA, can_export, export
from hedgerow.runner.latency import latency
from hedgerow.runner.recover import Trials, first_results
from hedgerow.runner.suite import Suite


class FollowUps:
    def __init__(self, parts: Sequence[Suite]) -> None:
        """Checks what the user typed, before any long work starts."""
        self._parts = parts
        self._trials = [(part, Trials.of(part.recovery)) for part in parts if part.recovery]
        self._faults: list[str] = []
        if any(part.bundles for part in parts) and not can_export():
            say(f"No bundle will be timed. {NEEDS_EXTRA}")

    def add_to(self, report: Report, out: Path, force: bool) -> Report:
        records: list[Other] = []
        done = {result.key: result for result in report.results}
        for part in self._parts:
            try:
                for explanation in explanations([part], out, done) if part.explanations else ():
                    say(f"{explanation.model} is explained in {explanation.folder}")
                if part.bundles and can_export():
                    records += self._timed(part, out, done, force)
            except (JobFailed, InputError) as reason:  # The boards must still be written.
                self._faults.append(f"Not all was explained or timed. {reason}")
        for part, trials in self._trials:
            scored = first_results(part, out, done) if trials.real else []
            records += trials.complete(scored, out, force)
        return replace(report, others=tuple(others.newest(records)), faults=tuple(self._faults))

    def _timed(self, part: Suite, out: Path, done: Done, force: bool) -> Iterator[LatencyResult]:
        stored, folders = [] if force else timings.load_all([out]), []
        for trained in detectors([part], out, done):
            result = trained.result
            for precision in part.bundles:
                wanted = result.study, result.plugin, result.seed, result.harness, precision
                if same := [each for each in stored if _origin(each) == (*wanted, Hardware.here())]:
                    yield from same
                    continue
                name = f"bundle-{file_name(result.plugin.label)}-{precision}-{result.key[:6]}"
                bundle = export(trained, out / study_name(result.study) / name, precision == "int8")
                if bundle.folder:
                    folders.append(bundle.folder)
                else:
                    tell = self._faults.append if bundle.status == "failed" else say
                    tell(f"{bundle.model} has no {precision} bundle: {bundle.reason}.")
        if folders:
            yield from latency(*folders, out=out).results


def _origin(record: LatencyResult) -> tuple[object, ...]:
    made = record.bundle
    return made.study, made.model, made.seed, made.harness, made.precision, record.hardware
