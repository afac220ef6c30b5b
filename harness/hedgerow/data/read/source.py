"""The bytes of one file, whether it is bare, compressed or in a zip."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from hedgerow.contracts import InputError
from hedgerow.data.read import limits
from hedgerow.data.read.store import checksum, entry

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass(frozen=True)
class Source:
    name: str
    """What messages call it: its path from the place where the search began."""
    path: Path
    member: zipfile.ZipInfo | None = None

    @property
    def suffix(self) -> str:
        """The ending that tells its format, behind any that tells its compression."""
        name = PurePosixPath(self.name.lower())
        return (name.with_suffix("") if name.suffix in _UNPACKERS else name).suffix

    @property
    def size(self) -> int | None:
        """Its unpacked size, where that is known beforehand."""
        if self._unpacker:
            return None
        return self.member.file_size if self.member else self.path.stat().st_size

    @cached_property
    def key(self) -> str:
        return checksum(self.path) + (self.member.filename if self.member else "")

    def chunks(self, size: int) -> Iterator[bytes]:
        """Its unpacked bytes."""
        vetted = not self._unpacker
        for chunk, swollen in self._unpacked(size):
            if swollen and not vetted:
                # It may end past the limit. Unpacking alone shows that far sooner than parsing.
                deque(self._unpacked(size), maxlen=0)
                vetted = True
            yield chunk

    def _unpacked(self, size: int) -> Iterator[tuple[bytes, bool]]:
        """Each chunk, and whether the bytes up to it are packed more tightly than the limit."""
        self._check_unpacked(self.size or 0)
        try:
            with ExitStack() as stack:
                file = stack.enter_context(self.path.open("rb"))
                stream: Any = file
                if self.member:
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                    stream = stack.enter_context(archive.open(self.member))
                if self._unpacker:
                    stream = stack.enter_context(self._unpacker(stream))
                while chunk := stream.read(size):
                    self._check_unpacked(stream.tell())
                    yield chunk, stream.tell() > limits.PACKING_RATIO * file.tell()
        except DAMAGE as error:
            raise unreadable(self.name, error) from error

    def on_disk(self) -> Path:
        """A bare file with its bytes, for formats that cannot be read from start to end."""
        if not self.member and not self._unpacker:
            return self.path

        def unpack(folder: Path) -> None:
            with (folder / "unpacked").open("wb") as file:
                file.writelines(self.chunks(2**22))

        return entry(("unpacked", self.key), unpack)[0][0]

    @property
    def _unpacker(self) -> Callable[..., Any] | None:
        return _UNPACKERS.get(PurePosixPath(self.name.lower()).suffix)

    def _check_unpacked(self, size: int) -> None:
        if not self.member and not self._unpacker:
            return
        packed = self.member.compress_size if self.member else self.path.stat().st_size
        if size > min(limits.UNPACKED_BYTES, max(limits.ANY_RATIO, limits.PACKING_RATIO * packed)):
            raise InputError(
                f"{self.name} unpacks to over {limits.PACKING_RATIO} times its size or over "
                f"{limits.UNPACKED_BYTES // 10**9} GB, which is the limit. If you trust it, "
                "unpack it yourself."
            )


def unreadable(name: str, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
    return InputError(f"Cannot read {name}: {cause}. Check that it is whole, and yours to read.")
