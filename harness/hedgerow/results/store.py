"""Results on disk: one JSON file each, in a folder for each study."""

import gc
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from hedgerow.contracts import InputError
from hedgerow.data.cache import digest, write_text
from hedgerow.results.record import Result
from hedgerow.results.study import Study
from hedgerow.results.submission import submission_of

Record = TypeVar("Record", bound=BaseModel)

OUT = Path("results")
SUFFIX = ".result.json"


class DamagedResult(InputError):
    """A file that is not a whole result."""


def file_name(text: str) -> str:
    """Any text as one harmless part of a path."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text)[:60]


def study_name(study: Study) -> str:
    return f"{file_name(study.dataset)}-{study.task}-{digest(study.model_dump(mode='json'))[:8]}"


def place(folder: Path, study: Study, model: str, key: str) -> Path:
    return folder / study_name(study) / f"{file_name(model)}-{key}{SUFFIX}"


def save(result: Result, folder: Path) -> None:
    write_text(place(folder, result.study, result.model, result.key), result.model_dump_json())


def load(path: Path) -> Result:
    return read(Result, path)


def read(kind: type[Record], path: Path) -> Record:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        if any(each["loc"] == ("format",) for each in error.errors()):
            raise InputError(f"{path} is in a newer format. Upgrade Hedgerow to read it.") from None
        raise DamagedResult(f"{path} is damaged. Restore it, or delete it and run again.") from None


def load_all(folders: Iterable[Path]) -> list[Result]:
    """Every result under the folders."""
    # The collector would walk every record so far, again and again, and find nothing to free.
    gc.disable()
    try:
        return list(_stored(folders))
    finally:
        gc.enable()


def _stored(folders: Iterable[Path]) -> Iterator[Result]:
    for folder in folders:
        paths = sorted(folder.rglob(f"*{SUFFIX}"))
        if not paths and not any(folder.rglob("*.*.json")):  # Other kinds of record count too.
            raise InputError(f"There are no results in {folder}. `hedgerow run` writes them.")
        for parent, files in groupby(paths, key=lambda path: path.parent):
            found = (
                {"submission": sent, "unproven": True} if (sent := submission_of(parent)) else {}
            )
            yield from (load(path).model_copy(update=found) for path in files)
