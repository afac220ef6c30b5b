"""Exactly which code stands behind a result, found without importing it."""

import re
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata, util
from importlib.machinery import ModuleSpec
from pathlib import Path
from uuid import uuid4

from hedgerow.data.cache import digest, file_digest
from hedgerow.results.study import Setting

_IMPORT = re.compile(r"^\s*(?:from|import)\s+([A-Za-z_]\w*)", re.MULTILINE)
_IMPORTED_SOURCE: dict[str, str] = {}


def forget() -> None:
    """Read versions and files again at the next call."""
    _versions.cache_clear()
    _source.cache_clear()


def identify(name: str, distribution: str, package: str) -> Setting:
    version, libraries = _versions(distribution)
    return Setting(
        name=name,
        label=name,
        options={},
        distribution=distribution,
        version=version,
        source=_source(package, distribution),
        libraries=libraries,
    )


@cache
def _versions(distribution: str) -> tuple[str, dict[str, str]]:
    """Its own, and those of its installed requirements, but for extras that fit no model."""
    libraries = {}
    for requirement in metadata.requires(distribution) or ():
        name = re.split(r"[^\w.-]", requirement)[0]
        if not re.search(
            r"extra == .(dev|test|tests|docs|peers|dask|energy|export)\b", requirement
        ):
            with suppress(metadata.PackageNotFoundError):
                libraries[name] = metadata.version(name)
    return metadata.version(distribution), libraries


@cache
def _source(package: str, distribution: str) -> str:
    """A hash of the package's files, and of those that it imports from beside it.

    If it has none, or they were edited after it was imported, the hash matches no stored job.
    """
    spec = util.find_spec(package)
    files = _files(package)
    # It may keep some of its code in other top-level modules.
    code = (path.read_text("utf-8", "replace") for path in files.values() if path.suffix == ".py")
    imported = {name for text in code for name in _IMPORT.findall(text)} - {package, "hedgerow"}
    near = [name for name in sorted(imported) if spec and _travels_with(spec, name, distribution)]
    source = digest(
        [(name, file_digest(path)) for name, path in files.items()],
        [file_digest(path) for name in near for path in _files(name).values()],
    )
    if package not in sys.modules:
        _IMPORTED_SOURCE.pop(package, None)
    known = files and _IMPORTED_SOURCE.setdefault(package, source) == source
    return source if known else uuid4().hex[:20]


def _files(package: str) -> dict[str, Path]:
    return {
        path.relative_to(root).as_posix(): path
        for root in _roots(util.find_spec(package))
        for path in (sorted(root.rglob("*")) if root.is_dir() else [root])
        if path.is_file() and "__pycache__" not in path.parts
    }


def _roots(spec: ModuleSpec | None) -> list[Path]:
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place) for place in places if place]


def _travels_with(package: ModuleSpec, name: str, distribution: str) -> bool:
    """Whether a module is another plugin package, or comes from the same project."""
    if name.startswith("hedgerow_"):
        return True
    if name in sys.stdlib_module_names or name in _versions(distribution)[1]:
        return False
    beside = [
        root.parent / place
        for root in _roots(package)
        for place in (name, f"{name}.py")
        if (root.parent / place).exists()
    ]
    # In site-packages everything lies beside it. An editable install lists none of its modules.
    paths = metadata.files(distribution) if beside else None
    listed = {path.parts[0].removesuffix(".py") for path in paths or ()}
    return bool(beside) and (name in listed or package.name not in listed)
