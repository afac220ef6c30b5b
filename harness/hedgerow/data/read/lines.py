"""A text file in blocks that end where a row ends."""

from collections.abc import Iterator
from itertools import chain, pairwise

from hedgerow.contracts import InputError
from hedgerow.data.read import limits
from hedgerow.data.read.source import Source
from hedgerow.progress import progress

BLOCK_BYTES = 2**24


def first_lines(source: Source) -> bytes:
    start = _with_newlines(next(source.chunks(limits.LINE_BYTES + 1), b""))
    _check_lengths(source, start)
    return start


def whole_lines(source: Source, skip: int) -> Iterator[tuple[bytes, bool]]:
    """All but the first `skip` lines. Each block comes with whether it is the last."""
    chunks = chain(map(_with_newlines, source.chunks(BLOCK_BYTES)), [b""])
    first = next(chunks).removeprefix(b"\xef\xbb\xbf")
    rest = b""
    with progress(f"Reading {source.name}", source.size, "B") as bar:
        for chunk, following in pairwise(chain([first], chunks)):
            bar.update(len(chunk))
            # Copying is a good part of the cost, so a block's bytes are joined only once.
            end = chunk.rfind(b"\n") + 1 if following else len(chunk)
            lines, rest = (
                (rest + memoryview(chunk)[:end], chunk[end:]) if end else (b"", rest + chunk)
            )
            _check_lengths(source, lines)
            _check_lengths(source, rest)
            if skip:
                *above, lines = lines.split(b"\n", skip)
                skip -= len(above)
                if skip:
                    continue
            if following and b'"' in lines:
                end = _last_row_end(source, lines)
                lines, rest = lines[:end], lines[end:] + rest
            yield lines, not following


def unclosed_quote(source: Source) -> InputError:
    return InputError(f"{source.name} opens a quote that it never closes. Remove it.")


def _last_row_end(source: Source, lines: bytes) -> int:
    """A line break inside quotes ends no row."""
    end, quotes = len(lines), lines.count(b'"')
    while quotes % 2:
        before = lines.rfind(b"\n", 0, end - 1) + 1
        quotes -= lines.count(b'"', before, end)
        end = before
        if len(lines) - end > limits.LINE_BYTES:
            raise unclosed_quote(source)
    return end


def _with_newlines(chunk: bytes) -> bytes:
    """Excel for the Mac can end lines with a carriage return alone."""
    return chunk if b"\n" in chunk else chunk.replace(b"\r", b"\n")


def _check_lengths(source: Source, lines: bytes) -> None:
    start = 0
    while start + limits.LINE_BYTES < len(lines):
        start = lines.rfind(b"\n", start, start + limits.LINE_BYTES + 1) + 1
        if not start:
            raise InputError(
                f"{source.name} has a line of over {limits.LINE_BYTES:,} bytes, which is the "
                "limit. Check that it is a table, with a line for each row."
            )
