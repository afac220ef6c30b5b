"""The reader's cache: entries keyed by content, and checked before they are trusted."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from hedgerow.data.cache import cache_folder, digest, file_digest, write_text

_STRETCH = 2**25
_SMALL = 2**22
_SETTLED_NS = 2 * 10**9


def checksum(path: Path) -> str:
    """A hash of a file's bytes. A large file is hashed once, until anything about it changes."""
    status = path.stat()
    # A file written a moment ago could be written again within the same tick of its clock.
    if status.st_size < _SMALL or time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
        return _hashed(path)
    state = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    note = cache_folder("checksums") / digest(str(path.resolve()), state)
    with suppress(OSError, ValueError):
        if len(known := note.read_text(encoding="ascii")) == len(digest()):
            return known
    write_text(note, found := _hashed(path))
    return found


def entry(key: object, build: Callable[[Path], Any]) -> tuple[list[Path], Any]:
    """The files that `build` writes into a folder, and the JSON value that it returns.

    It runs only when the cache has no sound entry for this key from this version of the reader.
    """
    folder = cache_folder("tables") / digest(key, _version())
    if found := _open(folder):
        return found
    with TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "entry")
        draft.mkdir()
        value = build(draft)
        files = {file.name: checksum(file) for file in sorted(draft.iterdir())}
        write_text(draft / "entry.json", json.dumps([files, value, digest(files, value)]))
        # Another process may have built the same entry meanwhile, and be reading it now.
        if found := _open(folder):
            return found
        shutil.rmtree(folder, ignore_errors=True)
        draft.replace(folder)
    return [folder / name for name in files], value


def _open(folder: Path) -> tuple[list[Path], Any] | None:
    with suppress(OSError, ValueError, TypeError):
        files, value, seal = json.loads((folder / "entry.json").read_bytes())
        if seal == digest(files, value) and all(checksum(folder / n) == files[n] for n in files):
            return [folder / name for name in files], value
    return None


def _hashed(path: Path) -> str:
    """By way of a SHA-256 of each stretch of the file, so that several cores can share the work."""

    def stretch(start: int) -> str:
        with path.open("rb") as file:
            file.seek(start)
            state = hashlib.sha256()
            while file.tell() < start + _STRETCH and (chunk := file.read(2**18)):
                state.update(chunk)
        return state.hexdigest()

    with ThreadPoolExecutor(4) as threads:
        return digest(list(threads.map(stretch, range(0, path.stat().st_size, _STRETCH))))


@cache
def _version() -> str:
    return digest(
        pl.__version__, [file_digest(f) for f in sorted(Path(__file__).parent.glob("*.py"))]
    )
