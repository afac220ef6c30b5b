"""Which rows train, which validate and which test: the `strict` and `random` protocols."""

from typing import Literal, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field, model_validator

from hedgerow.contracts import Frozen, InputError, Table
from hedgerow.data.hashing import mix
from hedgerow.data.sample import Sample, draw

VERSION = 2
"""Any change to which row lands where needs a new version. A test pins the split."""

TRAIN, VALIDATION, TEST, UNUSED = range(4)
Parts: TypeAlias = NDArray[np.int8]

_TEST_SHARE = 0.2
_VALIDATION_SHARE = 1 / 8  # Of what the test rows leave: 70/10/20.


class Protocol(Frozen):
    name: Literal["strict", "random"] = "strict"
    test_fraction: float | None = Field(None, gt=0, lt=1)

    @model_validator(mode="after")
    def _strict_is_fixed(self) -> Self:
        if self.name == "strict" and self.test_fraction is not None:
            raise ValueError("strict always tests on a fifth; test_fraction belongs to random")
        return self

    def sample(self, table: Table, max_rows: int | None = None) -> Sample:
        """The rows that this protocol works on."""
        merge = self.name == "strict" and table.schema.repeats == "merge"
        sample = draw(table, merge=merge, max_rows=max_rows)
        read = sum(each.read for each in sample.classes)
        distinct = sum(each.distinct for each in sample.classes)
        if distinct < min(1000, read / 50) or distinct < min(30, read / 2):
            raise InputError(
                f"Only {distinct:,} of the {read:,} rows are distinct, which is too few to score. "
                "If they are sensor readings, give the dataset the option repeats=keep; otherwise "
                "add feature columns, or use --protocol random."
            )
        return sample


class Plan(Frozen):
    """How a sample is split."""

    protocol: Protocol = Protocol()
    seed: int = Field(0, ge=0, lt=2**32)
    folds: int | None = Field(None, ge=2, le=20)
    train_fraction: float = Field(1.0, gt=0, le=1)
    holdout: str | None = None
    """An attack class that is kept out of training and validation."""


def method(sample: Sample, plan: Plan) -> Literal["group", "time", "hash"]:
    """What orders the rows of a class."""
    if plan.protocol.name == "random":
        return "hash"
    if sample.schema.group:
        return "group"
    return "time" if sample.keys["time"].is_not_null().any() else "hash"


def assign(sample: Sample, plan: Plan, fold: int = 0) -> Parts:
    """The part to which each row of the sample belongs."""
    rows = _ordered(sample, plan)
    if sample.schema.test:
        if plan.folds or plan.protocol.test_fraction:
            raise InputError("This dataset fixes its test rows: drop folds and test_fraction.")
        test = sample.keys["test"].to_numpy()
    elif plan.folds:
        test = (_positions(rows)["position"].to_numpy() * plan.folds).astype(int) == fold
    else:
        test = _tail(rows, plan.protocol.test_fraction or _TEST_SHARE)

    parts = np.full(len(rows), TEST, np.int8)
    parts[~test] = np.where(_tail(rows.filter(~test), _VALIDATION_SHARE), VALIDATION, TRAIN)
    if plan.train_fraction < 1:
        train = parts == TRAIN
        rank = pl.col("shuffled").rank("ordinal")
        kept = (rank <= (pl.len() * plan.train_fraction).round().clip(1)).over("label")
        parts[train] = np.where(rows.filter(train).select(kept).to_series(), TRAIN, UNUSED)
    if plan.holdout is not None:
        held = [each.name for each in sample.classes].index(plan.holdout)
        parts[(rows["label"].to_numpy() == held) & ~test] = UNUSED
    return parts


def _ordered(sample: Sample, plan: Plan) -> pl.DataFrame:
    """Each row's `stratum`, and its `unit` there. Units are cut in order and never divided."""
    keys = sample.keys
    rows = keys.with_columns(
        shuffled=mix(keys["id"].to_numpy(), plan.seed),
        shuffled_group=mix(keys["group"].to_numpy(), plan.seed),
        weight=1,
    )
    label, time, shuffled = pl.col("label"), pl.col("time"), pl.col("shuffled")
    match method(sample, plan):
        case "hash":
            return rows.with_columns(stratum=label, unit=shuffled)
        case "time":
            # A class's rows that have no time form a stratum of their own.
            unit = pl.coalesce(time.rank("dense"), shuffled.rank("dense"))
            return rows.with_columns(stratum=2 * label + time.is_null(), unit=unit)
        case "group":
            return _by_group(rows)


def _by_group(rows: pl.DataFrame) -> pl.DataFrame:
    """A group may hold several classes. It is cut with the one that has the fewest groups."""
    unit = pl.when(pl.col("group") == 0).then("shuffled").otherwise("shuffled_group")
    home = pl.col("label").sort_by("rarity", "label").first().over("unit")
    alone = pl.col("unit").n_unique().over("home") == 1
    return (
        rows.with_columns(unit=unit)
        .with_columns(rarity=pl.col("unit").n_unique().over("label"))
        .with_columns(home=home)
        # Groups that are alone in their class are pooled, or all of them would go to training.
        .with_columns(
            stratum=pl.when(alone).then(-1).otherwise("home"),
            weight=(pl.col("label") == pl.col("home")).cast(pl.Int32),
        )
    )


def _positions(rows: pl.DataFrame) -> pl.DataFrame:
    """For each row, the middle of its unit within its stratum, from 0 to 1."""
    size = pl.col("weight")
    place = pl.int_range(pl.len())
    units = (
        rows.group_by("stratum", "unit")
        .agg(size.sum().clip(1))
        .sort("stratum", "unit")
        .with_columns(
            middle=(size.cum_sum() - size / 2).over("stratum"),
            total=size.sum().over("stratum"),
            first=(place == 0).over("stratum"),
            last=(place == pl.len() - 1).over("stratum"),
        )
    )
    # polars divides in a way that depends on the sizes of the strata, and moves the last bit.
    units = units.with_columns(position=units["middle"].to_numpy() / units["total"].to_numpy())
    return rows.select("stratum", "unit").join(units, ["stratum", "unit"], maintain_order="left")


def _tail(rows: pl.DataFrame, share: float) -> NDArray[np.bool_]:
    """The last `share` of each stratum. One with two units or more has some on each side."""
    late = ~pl.col("first") & (pl.col("last") | (pl.col("position") > 1 - share))
    return _positions(rows).select(late).to_series().to_numpy()
