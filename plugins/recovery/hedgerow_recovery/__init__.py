"""The package for built-in policies. It holds none: see `hedgerow.contracts.Recovery`."""
