"""A suite's choice of plugin, checked and keyed. A finished job never has to import its plugin."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, cast
from uuid import uuid4

from pydantic import ValidationError

from hedgerow import registry
from hedgerow.contracts.options import build
from hedgerow.data.cache import cache_folder, digest, file_digest, write_text
from hedgerow.registry import Kind, P
from hedgerow.results.study import Setting
from hedgerow.runner.choices import Choice


@dataclass(frozen=True)
class Chosen(Generic[P]):
    kind: Kind[P]
    choice: Choice

    def __getstate__(self) -> dict[str, object]:
        """A worker finds the plugin for itself."""
        return {name: value for name, value in vars(self).items() if name != "plugin"}

    @cached_property
    def plugin(self) -> P:
        name = self.choice.name
        if self.choice.given is not None:
            return cast("P", self.choice.given)
        return build(self.kind.load(name), name, self.choice.options, self.choice.folder)

    @cached_property
    def setting(self) -> Setting:
        """The options with their defaults filled in, remembered for as long as the code stands."""
        name = self.choice.name
        if self.choice.given is not None:
            # Code in a notebook cannot be hashed, so its results are never taken for done.
            label, options = str(self.choice.options["label"]), self.plugin.model_dump(mode="json")
            unknown = {"distribution": "", "version": "", "source": uuid4().hex[:20]}
            return Setting.model_validate(
                unknown | {"name": name, "label": label, "options": options}
            )
        code = [each.model_dump() for each in (self.kind.code(name), registry.harness())]
        memo = cache_folder("settings") / digest(self.kind.group, code, self.choice.options)
        with suppress(FileNotFoundError, ValidationError):
            return Setting.model_validate_json(memo.read_bytes())

        setting = self.kind.setting(name, self.plugin)
        if paths := [value for _, value in self.plugin if isinstance(value, Path)]:
            # A file that an option names, such as starting weights, is part of the plugin.
            contents = [file_digest(path) if path.is_file() else uuid4().hex for path in paths]
            source = digest(setting.source, contents)
            return setting.model_copy(update={"source": source})
        write_text(memo, setting.model_dump_json())
        return setting

    @cached_property
    def key(self) -> str:
        return digest(self.setting.model_dump(), registry.harness().model_dump())
