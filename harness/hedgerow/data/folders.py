"""The files in a user's folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from hedgerow.contracts import InputError

LITTER = (".", "~$", "__MACOSX")
"""How the names of hidden files, lock files and an archiver's leavings start."""


def walk(top: Path) -> Iterator[Path]:
    """In order of name, following links to folders once."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check that it is yours.")

    seen = set()
    for folder, below, names in os.walk(top, onerror=refuse, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            below.clear()
            continue
        seen.add(real)
        below[:] = sorted(name for name in below if not name.startswith(LITTER))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith(LITTER))
