"""Zeek's conn.log and flowmeter.log, as TSV or JSON, joined on uid."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Literal

import polars as pl

from hedgerow.contracts import InputError
from hedgerow.flows.columns import (
    CONN_COUNTS,
    ENDPOINTS,
    FLOWMETER_FEATURES,
    TIME,
    from_seconds,
    with_differences,
)
from hedgerow.flows.inputs import Input, Notify

Kind = Literal["conn", "flowmeter", "other"]
LONGEST_LINE = 2**20

CONN = pl.Schema(
    {
        "ts": TIME,
        "uid": pl.String(),
        **{name: pl.UInt16() if name.endswith("_p") else pl.String() for name in ENDPOINTS},
        **dict.fromkeys(("service", "conn_state", "history"), pl.String()),
        **dict.fromkeys(("duration", "orig_bytes", "resp_bytes"), pl.Float64()),
        **dict.fromkeys(CONN_COUNTS, pl.Int64()),
        "label": pl.String(),
    }
)
_FLOWMETER = pl.Schema({"uid": pl.String(), **dict.fromkeys(FLOWMETER_FEATURES, pl.Float64())})
_DETAILS = ("detailed-label", "detailed_label", "det_label")
_HEADER_LINE = re.compile(rb"\n(?:\xef\xbb\xbf)?(#[^\n]*)")
# IoT-23 divides its last three fields by spaces.
_SPACES = "   "


def log_kind(head: bytes) -> Kind | None:
    """Which of Zeek's logs begins so, if any does."""
    text = head.decode("utf-8-sig", "replace").lstrip()
    if not text.startswith(("#separator", "#fields", "{")):
        return None
    if re.search(r'[\t"]fwd_pkts_tot\b', text):
        return "flowmeter"
    return "conn" if re.search(r'[\t"](conn_state|orig_pkts)\b', text) else "other"


def log_flows(
    conns: Sequence[Input], meters: Sequence[Input], notify: Notify
) -> Iterator[pl.DataFrame]:
    """conn.log's rows, with flowmeter's columns if there is any flowmeter.log."""
    if not conns:
        raise InputError(f"{meters[0].name} names no endpoints. Give its conn.log as well.")

    def read(logs: Sequence[Input], layout: pl.Schema) -> Iterator[pl.DataFrame]:
        return chain.from_iterable(_rows(log, layout, notify) for log in logs)

    if not meters:
        yield from read(conns, CONN)
        return
    bare = spare = 0
    for own_conns, own_meters in _runs(conns, meters):
        ahead, waiting = read(own_meters, _FLOWMETER), _FLOWMETER.to_frame()
        for conn in read(own_conns, CONN):
            # Zeek writes both logs in one order, so little is ever left waiting.
            missing = _join(conn.select("uid"), waiting, "anti")
            while len(missing) and (more := next(ahead, None)) is not None:
                waiting = waiting.vstack(more)
                missing = _join(missing, more, "anti")
            yield with_differences(_join(conn, waiting, "left"))
            waiting, bare = _join(waiting, conn, "anti"), bare + len(missing)
        spare += len(waiting) + sum(map(len, ahead))
    if bare:
        notify(f"flowmeter.log has no row for {bare:,} of the flows. Its columns are empty there.")
    if spare:
        notify(f"Left out {spare:,} of flowmeter.log's rows: their uid is in no conn.log.")


def _join(left: pl.DataFrame, right: pl.DataFrame, how: Literal["left", "anti"]) -> pl.DataFrame:
    """A uid that comes twice is matched in turn, so that no row is multiplied."""
    left, right = (f.with_columns(turn=pl.int_range(pl.len()).over("uid")) for f in (left, right))
    return left.join(right, on=("uid", "turn"), how=how, maintain_order="left").drop("turn")


def _runs(conns: Sequence[Input], meters: Sequence[Input]) -> list[tuple[list[Input], list[Input]]]:
    """Logs that share a folder are joined by themselves: a seeded Zeek repeats uids in each run."""

    def folder(log: Input) -> Path:
        return Path(log.name).parent

    paired = set(map(folder, conns)) & set(map(folder, meters))
    runs: dict[Path | None, tuple[list[Input], list[Input]]] = defaultdict(lambda: ([], []))
    for place, logs in enumerate((conns, meters)):
        for log in logs:
            runs[folder(log) if folder(log) in paired else None][place].append(log)
    return list(runs.values())


def _rows(log: Input, layout: pl.Schema, notify: Notify) -> Iterator[pl.DataFrame]:
    names: list[str] = []

    def parse(block: bytes) -> pl.DataFrame:
        text = _json(block, layout, log) if block[:1] == b"{" else _tsv(block, names, log)
        return _typed(text, layout, log)

    rest = b""
    for chunk in log.chunks(notify):
        lines, _, rest = b"".join([rest, *chunk.parts]).rpartition(b"\n")
        if len(rest) > LONGEST_LINE:
            raise InputError(f"{log.name} has a line of over 1 MB. Give the log as Zeek wrote it.")
        # Logs that were joined with `cat` have a header before each block.
        for place, block in enumerate(_HEADER_LINE.split(b"\n" + lines)):
            if place % 2:
                if block.startswith(b"#fields"):
                    names = block.decode(errors="replace").split()[1:]
            elif block := block.removeprefix(b"\n\xef\xbb\xbf").strip(b"\r\n "):
                yield parse(block)
    if (rest := rest.strip()) and not rest.startswith(b"#"):
        # A last line with no end is whole if it parses, and no field in use can have been cut.
        if rest[:1] == b"{" or (names and names[-1] not in (*layout, *_DETAILS)):
            with suppress(InputError):
                yield parse(rest)
                return
        notify(f"Left out the last line of {log.name}: it has no end, so it may be cut off.")


def _tsv(block: bytes, names: list[str], log: Input) -> pl.DataFrame:
    lines = pl.Series(block.decode(errors="replace").split("\n")).str.strip_chars_end()
    lines = lines.filter(lines != "")
    if "label" in names:
        lines = lines.str.replace_all(_SPACES, "\t", literal=True)
    if len(odd := lines.filter(lines.str.count_matches("\t", literal=True) != len(names) - 1)):
        raise InputError(
            f"A line of {log.name} does not have the {len(names)} tab-separated fields that its "
            f"#fields line names: {odd[0][:60]!r}. Mend it or delete it."
        )
    cells = lines.str.split_exact("\t", len(names) - 1).struct.unnest()
    return pl.DataFrame(dict(zip(names, cells, strict=True)))


def _json(block: bytes, layout: pl.Schema, log: Input) -> pl.DataFrame:
    names = dict.fromkeys((*layout, *_DETAILS), pl.String)
    try:
        return pl.read_ndjson(io.BytesIO(block), schema=names)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{log.name} does not hold one JSON object a line. Give the log as Zeek wrote it."
        ) from error


def _typed(text: pl.DataFrame, layout: pl.Schema, log: Input) -> pl.DataFrame:
    absent = pl.repeat(None, len(text), dtype=pl.String, eager=True)

    def cells(name: str) -> pl.Series:
        return text.get_column(name, default=absent).replace(["-", "(empty)", ""], None)

    typed = {}
    for name, kind in layout.items():
        own = cells(name)
        typed[name] = _times(own) if kind == TIME else own.cast(kind, strict=False)
        if len(odd := own.filter(typed[name].is_null()).drop_nulls()):
            raise InputError(
                f"{log.name} has {odd[0][:40]!r} under {name!r}. Give the log as Zeek wrote it."
            )
        if (name in ENDPOINTS or name == "ts") and own.has_nulls():
            raise InputError(f"A row of {log.name} has no {name!r}. Give Zeek's whole conn.log.")
    if "label" in layout:
        verdict = typed["label"]
        attack = pl.select(pl.coalesce(*map(cells, _DETAILS), verdict))
        benign = verdict.str.to_lowercase() == "benign"
        typed["label"] = pl.select(
            pl.when(benign).then(pl.lit("Benign")).otherwise(attack.to_series())
        ).to_series()
    return pl.DataFrame(typed)


def _times(cells: pl.Series) -> pl.Series:
    """Zeek writes seconds or, if asked, milliseconds or ISO 8601."""
    numbers = cells.cast(pl.Float64, strict=False)
    times = from_seconds(numbers).fill_null(from_seconds(numbers / 1000))
    if times.has_nulls():
        written = cells.str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
        return times.fill_null(written)
    return times
