"""Raising alerts on traffic, with a bundle."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from hedgerow.contracts import Frozen, InputError, Matrix, Problem
from hedgerow.data.clean import folded
from hedgerow.device.bundle import Bundle
from hedgerow.device.devices import Device, Tally
from hedgerow.device.drift import Drift
from hedgerow.flows import ENDPOINTS, read_flows
from hedgerow.flows.reading import Source
from hedgerow.progress import say

MOST_DEVICES = 1000


class Summary(Frozen):
    model: str
    flows: int
    alerts: dict[str, int]
    """By class."""
    devices: tuple[Device, ...]
    far_from_training: bool
    notes: tuple[str, ...]


def detect(
    bundle: str | Path,
    *sources: Source,
    out: str | Path | IO[str],
    window: float | None = None,
) -> Summary:
    """Score captures, Zeek logs or flow tables, and write each alert to `out` as a line of JSON.

    A capture is cut with the window of the bundle's training flows, unless `window` gives another.
    A file at `out` is added to, so that a gateway's restart loses no alert.
    """
    watch = _Watch(Bundle(bundle))
    batches = watch.alerts(sources, window)
    first = next(batches, pl.DataFrame())  # Bad input is refused before `out` is touched.
    if not isinstance(out, str | Path):
        _write(chain([first], batches), out)
        return watch.summary()
    target = Path(out).expanduser()
    if any(
        isinstance(each, str | Path) and target.resolve() == Path(each).resolve()
        for each in sources
    ):
        raise InputError(f"{target} is also being read. Give --out another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("a", encoding="utf-8") as file:
        _write(chain([first], batches), file)
    return watch.summary()


def _write(batches: Iterator[pl.DataFrame], file: IO[str]) -> None:
    for alerts in filter(len, batches):
        file.write(alerts.write_ndjson())
        file.flush()


class _Watch:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._manifest = bundle, bundle.manifest
        self._drift, self._tally = Drift(bundle.manifest), Tally()
        self._notes: list[str] = []
        self._alerts: Counter[str] = Counter()
        self._read = self._scored = self._incomplete = 0

    def alerts(self, sources: tuple[Source, ...], window: float | None) -> Iterator[pl.DataFrame]:
        manifest, problem = self._manifest, self._manifest.problem
        if manifest.scaled:
            raise InputError(
                f"{self._bundle.folder} was trained on values that were already scaled, so it "
                "cannot score real traffic. Train on a dataset in original units."
            )
        if manifest.simulated:
            self._note("The model was trained on simulated traffic. Do not rely on it on a farm.")
        if window is not None and window != manifest.window:
            usual = f"{manifest.window:g} s windows" if manifest.window else "no known window"
            self._note(f"Flows are cut every {window:g} s, but the model was trained with {usual}.")
        columns = {
            f: pl.String() if f in problem.categories else pl.Float64() for f in problem.features
        }
        batches = read_flows(
            *sources,
            window=window,
            usual_window=manifest.window,
            columns=columns,
            notify=self._note,
        )
        warned = False
        for flows in batches:
            yield self._score(flows)
            if not warned and (verdict := self._drift.verdict()):
                warned = True
                say(verdict)

    def summary(self) -> Summary:
        if skipped := self._read - self._scored:
            self._note(f"Passed over {skipped:,} ARP flows, since the model was trained on none.")
        if self._incomplete:
            self._note(f"{self._incomplete:,} flows lacked a value that no training row lacked.")
        far = self._drift.verdict()
        return Summary(
            model=self._manifest.provenance.label,
            flows=self._scored,
            alerts=dict(self._alerts.most_common()),
            devices=self._tally.devices(MOST_DEVICES),
            far_from_training=far is not None,
            notes=(*self._notes, *filter(None, [far])),
        )

    def _score(self, flows: pl.DataFrame) -> pl.DataFrame:
        problem = self._manifest.problem
        numbers = pl.int_range(self._read + 1, self._read + len(flows) + 1, eager=True)
        self._read += len(flows)
        if "proto" in flows and "arp" not in problem.categories.get("proto", ()):
            known = flows["proto"].cast(pl.String).ne_missing("arp")
            flows, numbers = flows.filter(known), numbers.filter(known)
        x = _matrix(flows, problem)
        prediction = self._bundle.predict(x)
        benign = np.array(problem.benign)[prediction.decisions]
        classes = pl.Series("class", problem.classes).gather(prediction.decisions)
        confidence = prediction.scores[np.arange(len(x)), prediction.decisions]

        self._scored += len(x)
        complete = [
            name in (s := self._manifest.spreads) and not s[name].missing
            for name in problem.features
        ]
        self._incomplete += int(np.isnan(x[:, complete]).any(axis=1).sum())
        self._drift.add(x, benign)
        self._tally.add(flows, classes.set(pl.Series(benign), None))
        self._alerts.update(dict(classes.filter(~benign).value_counts().iter_rows()))

        time = pl.col("ts").dt.strftime("%Y-%m-%dT%H:%M:%S%.6fZ") if "ts" in flows else pl.lit(None)
        return flows.select(
            time.alias("time"),
            *(pl.col(name) if name in flows else pl.lit(None).alias(name) for name in ENDPOINTS),
            classes,
            pl.Series("confidence", confidence).cast(pl.Float64).round(4),
            numbers.alias("flow"),
        ).filter(~benign)

    def _note(self, note: str) -> None:
        self._notes.append(note)
        say(note)


def _matrix(flows: pl.DataFrame, problem: Problem) -> Matrix:
    """As training rows were made: float32, with NaN for whatever is not a number or not known."""
    if missing := [name for name in problem.features if name not in flows]:
        more = f" and {len(missing) - 4} more" if missing[4:] else ""
        raise InputError(
            f"The input lacks the bundle's features {', '.join(missing[:4])}{more}. Give a "
            "capture, add flowmeter.log to a conn.log, or use a bundle trained on such input."
        )
    columns = []
    for name in problem.features:
        column = pl.lit(flows[name])
        if name in problem.categories:
            codes = {category: code for code, category in enumerate(problem.categories[name])}
            column = folded(column).replace_strict(codes, default=None)
        columns.append(column.cast(pl.Float32, strict=False))
    x = pl.select(columns).to_numpy()
    return np.asarray(np.where(np.isfinite(x), x, np.nan), np.float32, order="C")
