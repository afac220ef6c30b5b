"""The bytes of a file or a pipe, plain or gzipped, a chunk at a time."""

import gzip
import io
import select
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

from hedgerow.contracts import InputError

Notify: TypeAlias = Callable[[str], None]
"""Takes a sentence about something that was left out or was not as it should be."""

CHUNK_BYTES = 2**24
_HEAD_BYTES = 2**16
_GATHER_SECONDS = 0.2


def ignore(_: object) -> None:
    """For a look at a file that will be read properly later."""


@dataclass(frozen=True)
class Chunk:
    parts: list[bytes]
    paused: bool = False
    """Whether a pipe had no more for now."""


@dataclass(frozen=True)
class Input:
    name: str
    source: Path | IO[bytes]
    advance: Callable[[int], object] = ignore
    """Is told how many more bytes have been read."""

    def head(self) -> bytes:
        """How a file begins, once unpacked."""
        return b"".join(next(self.chunks(ignore, _HEAD_BYTES)).parts)[:_HEAD_BYTES]

    def chunks(self, notify: Notify, size: int | None = None) -> Iterator[Chunk]:
        """A file can be read again, and a pipe once. `size` marks a look ahead."""
        try:
            with ExitStack() as stack:
                source = self.source
                raw = stack.enter_context(source.open("rb")) if isinstance(source, Path) else source
                counted = _Counted(raw, ignore if size else self.advance)
                stream: Any = counted
                if counted.magic == b"\x1f\x8b":
                    stream = stack.enter_context(gzip.open(counted))
                live = stream is counted and not raw.seekable()
                yield from _gather(stream, size or CHUNK_BYTES, raw if live else None)
        except EOFError:
            notify(f"{self.name} is cut off before the end of its gzip data.")
        except (OSError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"Cannot read {self.name}: {cause}. Check that it is whole, and yours to read."
            ) from error


class _Counted(io.BufferedIOBase):
    """A stream whose first two bytes are known, and that never waits for more than it can get."""

    def __init__(self, raw: IO[bytes], advance: Callable[[int], object]) -> None:
        self._read: Callable[[int], bytes] = getattr(raw, "read1", raw.read)
        self._advance = advance
        self.magic = self._unread = raw.read(1) + raw.read(1)

    def read1(self, size: int = -1) -> bytes:
        data, self._unread = self._unread or self._read(size), b""
        self._advance(len(data))
        return data

    def read(self, size: int | None = -1) -> bytes:
        data = b""
        while size and len(data) < size and (more := self.read1(size - len(data))):
            data += more
        return data


def _gather(stream: io.BufferedIOBase, size: int, pipe: IO[bytes] | None) -> Iterator[Chunk]:
    parts: list[bytes] = []
    held, deadline = 0, 0.0
    try:
        while part := stream.read1(size):
            if not parts:
                deadline = time.monotonic() + _GATHER_SECONDS
            parts.append(part)
            held += len(part)
            paused = pipe is not None and not _has_more(pipe, deadline)
            if paused or held >= size:
                yield Chunk(parts, paused)
                parts, held = [], 0
    except EOFError:
        yield Chunk(parts)
        raise
    yield Chunk(parts)


def _has_more(pipe: IO[bytes], deadline: float) -> bool:
    try:
        wait = deadline - time.monotonic()
        return wait > 0 and bool(select.select([pipe], [], [], wait)[0])
    except (OSError, TypeError, ValueError):
        # Not every stream can be asked, and the next read may block.
        return False
