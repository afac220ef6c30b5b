"""The pluggy hook through which an entry point hands over its plugin."""

import pluggy

PROJECT = "hedgerow"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec(firstresult=True)
def hedgerow_plugin() -> type | None:
    """The plugin's class. Every `Plugin` answers with itself, so authors write no hook."""
