"""What the four kinds of plugin share."""

from typing import ClassVar

from pydantic import ConfigDict

from hedgerow.contracts.hooks import hookimpl
from hedgerow.contracts.values import Frozen

API_VERSION = 1


class Plugin(Frozen):
    """A frozen model whose fields are the plugin's options.

    `hedgerow plugins` shows the first line of its docstring, and the docstring under each field.
    Options typed on the command line arrive as text, and several values joined by `+` arrive as
    a list where the field is a tuple.
    """

    model_config = ConfigDict(use_attribute_docstrings=True, coerce_numbers_to_str=True)

    api_version: ClassVar[int] = 1
    """The version of these contracts that the plugin was written for."""

    @classmethod
    @hookimpl
    def hedgerow_plugin(cls) -> type:
        return cls
