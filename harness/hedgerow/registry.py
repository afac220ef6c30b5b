"""Finds plugins through their entry points, and imports only those that are asked for."""

import inspect
import textwrap
from dataclasses import dataclass
from functools import cache
from importlib import invalidate_caches, metadata
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import pluggy
from pydantic_core import to_jsonable_python

from hedgerow.contracts import (
    Attack,
    Dataset,
    Frozen,
    InputError,
    Model,
    Plugin,
    Recovery,
    hooks,
    suggestion,
)
from hedgerow.contracts.options import spell, unparse
from hedgerow.contracts.plugin import API_VERSION
from hedgerow.results.code import forget, identify
from hedgerow.results.study import Setting

P = TypeVar("P", bound=Plugin)
_LOADED: dict[tuple[str, str], type[Plugin]] = {}


@dataclass(frozen=True)
class Kind(Generic[P]):
    noun: str
    group: str
    contract: type[P]

    def names(self) -> list[str]:
        return sorted(_entry_points(self.group).names)

    def find(self, name: str) -> metadata.EntryPoint:
        found = _entry_points(self.group).select(name=name)
        if not found:
            raise InputError(f"There is no {self.noun} {name!r}. {suggestion(name, self.names())}")
        if len(found) > 1:
            owners = " and ".join(sorted(_owner(entry).name for entry in found))
            raise InputError(
                f"The {self.noun} {name!r} is claimed by both {owners}. Rename or uninstall one."
            )
        return found[name]

    def load(self, name: str) -> type[P]:
        if (self.group, name) not in _LOADED:
            _LOADED[self.group, name] = self._import(name)
        return cast("type[P]", _LOADED[self.group, name])

    def _import(self, name: str) -> type[P]:
        broken = f"The {self.noun} {name!r} from {_owner(self.find(name)).name}"
        # A manager for each plugin, since pluggy's loader gives up at the first broken one.
        manager = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks)
        try:
            manager.load_setuptools_entrypoints(self.group, name)
            cls = manager.hook.hedgerow_plugin()
        except (Exception, SystemExit) as error:
            raise InputError(f"{broken} failed to load: {one_line(error)}") from error
        if not (isinstance(cls, type) and issubclass(cls, self.contract)):
            raise InputError(f"{broken} is not a hedgerow.contracts.{self.contract.__name__}.")
        if cls.api_version != API_VERSION:
            newer = "Hedgerow" if cls.api_version > API_VERSION else "the plugin"
            raise InputError(
                f"{broken} was written for plugin API {cls.api_version}, and this Hedgerow has "
                f"API {API_VERSION}. Upgrade {newer}."
            )
        if inspect.isabstract(cls):
            raise InputError(f"{broken} must define {', '.join(sorted(cls.__abstractmethods__))}.")
        return cls

    def code(self, name: str) -> Setting:
        """Which code stands behind a name, found without importing it."""
        entry = self.find(name)
        return identify(name, _owner(entry).name, entry.module.partition(".")[0])

    def setting(self, name: str, plugin: P) -> Setting:
        options = plugin.model_dump(mode="json")
        # Results are shared, and a whole path may name its user.
        options |= {key: value.name for key, value in plugin if isinstance(value, Path)}
        changed = {
            key: options[key]
            for key, field in type(plugin).model_fields.items()
            if getattr(plugin, key) != field.get_default(call_default_factory=True)
        }
        designed_on = plugin.designed_on if isinstance(plugin, Model) else ()
        update = {"label": unparse(name, changed), "options": options, "designed_on": designed_on}
        return self.code(name).model_copy(update=update)


DATASETS = Kind("dataset", "hedgerow.datasets", Dataset)  # type: ignore[type-abstract]
MODELS = Kind("model", "hedgerow.models", Model)  # type: ignore[type-abstract]
ATTACKS = Kind("attack", "hedgerow.attacks", Attack)  # type: ignore[type-abstract]
POLICIES = Kind("recovery policy", "hedgerow.recovery", Recovery)  # type: ignore[type-abstract]
KINDS: tuple[Kind[Any], ...] = (DATASETS, MODELS, ATTACKS, POLICIES)


class Option(Frozen):
    name: str
    default: str | None
    """As it would be typed, or None where the option must be given."""
    description: str


class Installed(Frozen):
    kind: str
    name: str
    summary: str = ""
    options: tuple[Option, ...] = ()
    error: str | None = None

    def describe(self, fully: bool) -> str:
        """With its options on one line or, if `fully`, each with its description."""
        options = [f"{o.name}={'?' if o.default is None else o.default}" for o in self.options]
        if fully:
            lines = [f"{a:<24} {o.description}" for a, o in zip(options, self.options, strict=True)]
        else:
            lines = textwrap.wrap(", ".join(options), 76, break_long_words=False)
        summary = f"CANNOT BE USED. {self.error}" if self.error else self.summary
        return f"\n{'':24}".join([f"  {self.name:<21} {summary}", *lines])


def plugins(*names: str) -> list[Installed]:
    """Every installed plugin, or the named ones, with its options or why it cannot be used."""
    refresh()
    known = [(kind, name) for kind in KINDS for name in kind.names()]
    everything = {name for _, name in known}
    for name in set(names) - everything:
        raise InputError(f"There is no plugin {name!r}. {suggestion(name, everything)}")
    return [_inspect(kind, name) for kind, name in known if name in (names or everything)]


def refresh() -> None:
    """Look again, since a notebook may have installed or edited a plugin since its last call."""
    invalidate_caches()
    _LOADED.clear()
    forget()
    for remembered in (_entry_points, harness):
        remembered.cache_clear()


@cache
def harness() -> Setting:
    return identify("hedgerow", "hedgerow", "hedgerow")


def one_line(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:500]


def _inspect(kind: Kind[P], name: str) -> Installed:
    try:
        cls = kind.load(name)
    except InputError as error:
        return Installed(kind=kind.noun, name=name, error=str(error))
    options = tuple(
        Option(
            name=key,
            default=None
            if field.is_required()
            else spell(to_jsonable_python(field.get_default(call_default_factory=True))),
            description=_description(cls, key),
        )
        for key, field in cls.model_fields.items()
    )
    summary = (cls.__doc__ or "").strip().partition("\n")[0]
    return Installed(kind=kind.noun, name=name, summary=summary, options=options)


def _description(cls: type[Plugin], option: str) -> str:
    """A plugin that only changes an option's default keeps the description that it inherits."""
    fields = (base.model_fields.get(option) for base in cls.__mro__ if issubclass(base, Plugin))
    return next((" ".join(f.description.split()) for f in fields if f and f.description), "")


@cache
def _entry_points(group: str) -> metadata.EntryPoints:
    return metadata.entry_points(group=group)


def _owner(entry: metadata.EntryPoint) -> metadata.Distribution:
    assert entry.dist is not None
    return entry.dist
