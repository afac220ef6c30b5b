"""The package for built-in attacks. It holds none: see `hedgerow.contracts.Attack`."""
