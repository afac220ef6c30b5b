"""`hedgerow flows`: captures or Zeek's logs to one labelled table."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from hedgerow.contracts import Frozen, InputError
from hedgerow.data.cache import staged
from hedgerow.flows.columns import WINDOW
from hedgerow.flows.labels import Rule, first_match, read_rules
from hedgerow.flows.reading import Source, read_flows
from hedgerow.progress import say


class Extraction(Frozen):
    """What was written."""

    out: Path
    flows: int
    classes: dict[str, int]
    unlabelled: int
    notes: tuple[str, ...]
    """A sentence for each thing that was left out or was not as it should be."""

    def __str__(self) -> str:
        counts = [
            *self.classes.items(),
            *([("(no label)", self.unlabelled)] * bool(self.unlabelled)),
        ]
        width = max(len(name) for name, _ in counts)
        lines = (f"  {name:<{width}}  {count:>11,}" for name, count in counts)
        return "\n".join([f"Flows written to {self.out}: {self.flows:,}", *lines])


def extract(
    *sources: Source,
    out: str | os.PathLike[str],
    window: float | None = None,
    labels: str | os.PathLike[str] | None = None,
) -> Extraction:
    """Write one row a flow to a Parquet or CSV file, which `--dataset table` runs as it stands.

    `labels` is a file of rules. Where none matches, a flow keeps any label that it came with.
    """
    target = Path(out).expanduser()
    if target.suffix.lower() not in (".parquet", ".csv") or target.is_dir():
        raise InputError(f"Cannot write flows to {target}. Name a .parquet or a .csv file.")
    paths = (Path(each).expanduser() for each in sources if isinstance(each, str | os.PathLike))
    if target.resolve() in map(Path.resolve, paths):
        raise InputError(f"{target} is also being read. Give --out another name.")
    rules = read_rules(Path(labels).expanduser()) if labels is not None else []
    notes: list[str] = []
    classes: Counter[str | None] = Counter()
    used: set[int] = set()

    def notify(note: str) -> None:
        notes.append(note)
        say(note)

    def labelled() -> Iterator[pl.DataFrame]:
        for flows in read_flows(*sources, window=window, notify=notify):
            label = _labels(flows, rules, used)
            classes.update(dict(label.value_counts().iter_rows()))
            flows = flows.with_columns(pl.lit(float(window)).alias(WINDOW)) if window else flows
            yield flows.drop("label", strict=False).with_columns(label)

    _write(labelled(), target)
    for place, rule in enumerate(rules):
        if place not in used:
            notify(
                f"Rule {place + 1} ({rule.label}) labelled no flow. Check it, and those above it."
            )
    return Extraction(
        out=target,
        flows=classes.total(),
        classes=dict(sorted((name, count) for name, count in classes.items() if name is not None)),
        unlabelled=classes[None],
        notes=tuple(notes),
    )


def _labels(flows: pl.DataFrame, rules: list[Rule], used: set[int]) -> pl.Series:
    none = pl.repeat(None, len(flows), dtype=pl.String, eager=True)
    label = flows.get_column("label", default=none)
    if rules:
        places = first_match(flows, rules)
        used.update(places.drop_nulls().unique())
        label = pl.Series([rule.label for rule in rules]).gather(places).fill_null(label)
    return label.alias("label")


def _write(batches: Iterable[pl.DataFrame], target: Path) -> None:
    """By way of a file for each batch, so that memory does not grow with the table."""
    with staged(target) as draft, TemporaryDirectory(dir=draft.parent, prefix=".") as scratch:
        parts: list[Path] = []
        for flows in _gathered(batches):
            parts.append(Path(scratch, str(len(parts))))
            flows.write_ipc(parts[-1], compression="lz4")
        if not parts:
            raise InputError("No flows were found, so nothing was written. Check the input.")
        table = pl.scan_ipc(parts, glob=False)
        if target.suffix.lower() == ".csv":
            table.sink_csv(draft, datetime_format="%Y-%m-%dT%H:%M:%S%.6fZ")
        else:
            table.sink_parquet(draft, row_group_size=2**16)


def _gathered(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """A pipe gives a few flows at a time, which would make too many files."""
    held = None
    for flows in batches:
        if held is not None and held.schema != flows.schema:
            raise InputError("The tables differ in their columns. Give one at a time.")
        held = flows if held is None else held.extend(flows)
        if len(held) >= 2**12:
            yield held
            held = held.clear()
    if held is not None:
        yield held
