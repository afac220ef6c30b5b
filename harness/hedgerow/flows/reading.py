"""Batches of flows from whatever holds them: captures, a pipe, Zeek's logs or flow tables."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, TypeAlias

import polars as pl

from hedgerow.contracts import InputError
from hedgerow.data.folders import walk
from hedgerow.flows.capture import capture_flows, is_capture
from hedgerow.flows.inputs import Input, Notify, ignore
from hedgerow.flows.meter.assign import check_window
from hedgerow.flows.zeek import log_flows, log_kind
from hedgerow.progress import progress, say

Source: TypeAlias = str | os.PathLike[str] | IO[bytes]

_TABLES = {".csv", ".tsv", ".parquet", ".pq"}


def read_flows(
    *sources: Source,
    window: float | None = None,
    usual_window: float | None = None,
    columns: Mapping[str, pl.DataType] | None = None,
    notify: Notify = say,
) -> Iterator[pl.DataFrame]:
    """One row a flow, in batches that are never empty.

    A source is a file or a folder, or a binary stream that carries a capture. A stream's flows come
    as soon as a later packet shows that they have ended. `window` cuts a capture's flows every so
    many seconds, and so does `usual_window`, which other input may ignore. `columns` are further
    ones to find and type in a table. `notify` is told of all that is left out.
    """
    check_window(window)
    paths = [Path(each).expanduser() for each in sources if isinstance(each, str | os.PathLike)]
    streams = [each for each in sources if not isinstance(each, str | os.PathLike)]
    pipes = [Input("The input", stream) for stream in streams]
    pipes += [Input(str(path), path) for path in paths if path.is_fifo() or path.is_char_device()]
    if not sources or (pipes and len(sources) > 1):
        raise InputError("Give files and folders, or one piped capture by itself.")
    if pipes:
        batches = capture_flows(pipes, window or usual_window, notify)
    else:
        batches = _files(paths, window, usual_window, columns or {}, notify)
    return (batch for batch in batches if len(batch))


def _files(
    paths: list[Path],
    window: float | None,
    usual_window: float | None,
    columns: Mapping[str, pl.DataType],
    notify: Notify,
) -> Iterator[pl.DataFrame]:
    found = _sort(paths, notify)
    captures, logs, tables = found["capture"], found["conn"] + found["flowmeter"], found["table"]
    if captures and logs:
        raise InputError(
            f"{captures[0]} is a capture and {logs[0]} is a Zeek log, so flows might be counted "
            "twice. Name the files of one kind."
        )
    read = captures or logs or tables
    if not read:
        raise InputError(
            f"{paths[0]} holds no pcap, pcapng, conn.log, CSV or Parquet file. Unpack any archive, "
            "and give a capture or Zeek's conn.log."
        )
    if window is not None and not captures:
        raise InputError(f"{read[0]} holds finished flows, which no window can cut. Drop --window.")
    if others := found["other"] + (tables if read is not tables else []):
        if named := set(others) & set(paths) & set(tables):
            raise InputError(f"{min(named)} is a table and {read[0]} is not. Give one kind.")
        more = f" and {len(others) - 3:,} more" if others[3:] else ""
        notify(f"Passed over {', '.join(map(str, others[:3]))}{more}: no capture or log of flows.")
    if read is tables:
        # Its reader needs more than captures and logs do.
        from hedgerow.flows.tables import table_flows

        yield from table_flows(tables, columns, notify)
        return
    with progress("Reading", sum(path.stat().st_size for path in read), "B") as bar:

        def inputs(kind: str) -> list[Input]:
            return [Input(str(path), path, bar.update) for path in found[kind]]

        if captures:
            yield from capture_flows(inputs("capture"), window or usual_window, notify)
        else:
            yield from log_flows(inputs("conn"), inputs("flowmeter"), notify)


def _sort(paths: list[Path], notify: Notify) -> dict[str, list[Path]]:
    """The files by kind, which their content tells, since rotation changes their names."""
    files = {file.resolve(): file for path in paths for file in files_in(path)}
    found: dict[str, list[Path]] = defaultdict(list)
    beginnings: dict[bytes, Path] = {}
    for file in files.values():
        head = Input(str(file), file).head()
        table = "table" if _TABLES & {suffix.lower() for suffix in file.suffixes} else "other"
        kind = "capture" if is_capture(head) else log_kind(head) or table
        twin = beginnings.setdefault(hashlib.sha256(head).digest(), file)
        # flowmeter.log has no times, so two may be alike. It is only ever joined.
        if twin == file or kind in ("flowmeter", "other"):
            found[kind].append(file)
        elif _digest(twin) == _digest(file):
            notify(f"Passed over {file}: it is a copy of {twin}.")
        else:
            raise InputError(f"{file} begins as {twin} does, and would count twice. Give only one.")
    return found


def _digest(file: Path) -> bytes:
    digest = hashlib.sha256()
    for chunk in Input(str(file), file).chunks(ignore):
        digest.update(b"".join(chunk.parts))
    return digest.digest()


def files_in(path: Path) -> Iterable[Path]:
    """The file itself, or those in a folder and below it that are not hidden."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    return sorted(filter(Path.is_file, walk(path))) if path.is_dir() else [path]
