"""What each column holds, for a table whose columns are not known beforehand.

Every figure is of all the rows, and is the same for any order of rows, files or columns.
"""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.contracts import Frozen, InputError
from hedgerow.data.hashing import Hashes, column_bits, mix
from hedgerow.data.read import cells
from hedgerow.data.read.ahead import ahead
from hedgerow.data.read.convert import check_classes
from hedgerow.data.read.files import Files
from hedgerow.data.read.names import plain
from hedgerow.data.read.store import entry
from hedgerow.data.read.times import pieces

FEW_VALUES = 100
_SKETCH = 4096
_SLOTS = 2**15
_BLANK = r"(?i)^(-+|\?|n/?a|null|none|\(empty\)|#[a-z/0!?]+)$"
_ADDRESS = (
    r"(?i)(^|-)\d{1,3}(\.\d{1,3}){3}([-:/]|$)|^([0-9a-f]{0,4}[:-]){5}|^[0-9a-f:]*::[0-9a-f:]*$"
)
_UNIT = r"^[-+]?\d[\d.,]*(\s\p{L}[\p{L}/]{0,6}|\s?[%°\p{Sc}]\p{L}?)$|^-?\p{Sc}\s?\d[\d.,]*$"
_KINDS = {"address": _ADDRESS, "unit": _UNIT, "dressed": cells.DRESSED, "garbled": "\ufffd"}


class Column(Frozen):
    name: str
    numbers: int
    words: int
    """Cells that are neither numbers nor blank."""
    kinds: Counter[str]
    """How many words are an `address`, a `date`, a `clock`, a number with a `unit` or `dressed`
    by a spreadsheet, or `garbled` by their encoding."""
    dates: list[str]
    low: float
    high: float
    whole: bool
    distinct: float
    """Its number of values: exact for a few thousand, and beyond that within about 3%."""
    by_label: list[Counter[str]]
    """For each value, its rows by label. Empty past `FEW_VALUES` values."""

    def mostly(self, kind: str) -> bool:
        return 2 * self.kinds[kind] > self.numbers + self.words


class _Census:
    """One column's figures so far."""

    def __init__(self, name: str) -> None:
        self.name, self.numbers, self.words = name, 0, 0
        self.low, self.high, self.whole = np.inf, -np.inf, True
        self.kinds, self.dates = Counter[str](), set[str]()
        self.lowest_hashes = np.empty(0, np.uint64)
        self.by_label: dict[int, Counter[str]] = defaultdict(Counter)

    def add(self, column: pl.Series, labels: list[str], codes: NDArray[np.intp]) -> None:
        numbers = cells.number(column)
        bits = column_bits(numbers)
        values = bits.view(np.float64)
        known = np.isfinite(values)
        finite = values if known.all() else values[known]
        self.numbers += len(finite)
        self.low, self.high = finite.min(initial=self.low), finite.max(initial=self.high)
        self.whole = self.whole and bool((finite == np.floor(finite)).all())
        if numbers.null_count() > column.null_count():
            words = cells.text(column)
            worded = (numbers.is_null() & ~words.str.contains(_BLANK)).fill_null(False)
            self._add_words(words.filter(worded))
            bits = np.where(worded, words.str.to_lowercase().hash(), bits)
        self._add_hashes(mix(bits), labels, codes)

    def summary(self) -> Column:
        lowest, full = self.lowest_hashes, len(self.lowest_hashes) == _SKETCH
        ranged = self.low <= self.high
        return Column(
            name=self.name,
            numbers=self.numbers,
            words=self.words,
            kinds=self.kinds,
            dates=sorted(self.dates),
            low=self.low if ranged else 0,
            high=self.high if ranged else 0,
            whole=self.whole,
            distinct=(_SKETCH - 1) * 2**64 / int(lowest[-1]) if full else len(lowest),
            by_label=list(self.by_label.values()) if len(lowest) <= FEW_VALUES else [],
        )

    def _add_words(self, words: pl.Series) -> None:
        self.words += len(words)
        spellings, counts = words.alias("word").value_counts()
        found = pieces(spellings)
        kinds = {kind: spellings.str.contains(pattern) for kind, pattern in _KINDS.items()}
        kinds |= {"date": found["date"].is_not_null(), "clock": found["hour"].is_not_null()}
        self.kinds.update({kind: int(counts.filter(mask).sum()) for kind, mask in kinds.items()})
        self.dates.update(found["date"].drop_nulls().unique())

    def _add_hashes(self, hashes: Hashes, labels: list[str], codes: NDArray[np.intp]) -> None:
        lowest = self.lowest_hashes
        low = hashes[hashes < lowest[-1]] if len(lowest) == _SKETCH else hashes
        found = np.sort(_thinned(np.concatenate([lowest, low])))
        self.lowest_hashes = lowest = found[np.diff(found, prepend=~found[:1]) > 0][:_SKETCH]
        if len(lowest) <= FEW_VALUES:
            counts = np.bincount(np.searchsorted(lowest, hashes) * len(labels) + codes)
            for pair in np.flatnonzero(counts):
                value, code = divmod(pair, len(labels))
                self.by_label[int(lowest[value])][labels[code]] += int(counts[pair])


def _thinned(hashes: Hashes) -> Hashes:
    """The same values with most repeats gone, in a fraction of the time that `unique` takes."""
    slots, table = (hashes & _SLOTS - 1).view(np.int64), np.zeros(_SLOTS, np.uint64)
    table[slots] = hashes
    # 0 marks an empty slot, so a hash of 0 counts as one that found none.
    return np.concatenate([table[table > 0], hashes[(table[slots] != hashes) | (hashes == 0)]])


class Survey(Frozen):
    labels: list[str]
    columns: list[Column]
    """All but the label, in order of name."""


def survey(files: Files, label: str) -> Survey:
    """Look at every row that has a label."""

    def build(_: Path) -> dict[str, object]:
        columns: dict[str, _Census] = {}
        classes: set[str] = set()
        for sheet in files.sheets:
            own = str(sheet.column(label))
            names = [name for name in sheet.columns if name != own]
            mine = {name: columns.setdefault(plain(name), _Census(name)) for name in names}
            for block in ahead(sheet.blocks(names, Counter())):
                labels = cells.text(block[own])
                if labels.has_nulls():
                    block, labels = block.filter(labels.is_not_null()), labels.drop_nulls()
                present = labels.unique().sort().to_list()
                classes.update(present)
                check_classes(classes, label, sheet)
                codes = labels.cast(pl.Enum(present)).to_physical().to_numpy().astype(np.intp)
                for name, column in mine.items():
                    column.add(block[name], present, codes)
        if not classes:
            raise InputError(f"{sheet.name} has no rows with a label in {label!r}. Check the file.")
        ordered = [columns[key].summary() for key in sorted(columns)]
        return Survey(labels=sorted(classes), columns=ordered).model_dump(mode="json")

    _, found = entry(("survey", [sheet.key for sheet in files.sheets], label), build)
    return Survey(**found)
