"""The largest input that is read. Anything past these is refused before it costs much."""

COLUMNS = 5_000
CLASSES = 1_000
LINE_BYTES = 2**20
UNPACKED_BYTES = 100 * 10**9
"""Of one packed file."""
PACKING_RATIO = 500
"""Of unpacked to packed size. Real tables stay far below it, and it binds only past `ANY_RATIO`."""
ANY_RATIO = 2**26
