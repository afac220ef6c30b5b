"""Numbers as a board shows them. What is undefined is n/a, never 0."""

MISSING = "n/a"


def decimal(value: float | None, places: int = 4) -> str:
    return MISSING if value is None else f"{value:z.{places}f}"


def signed(value: float | None) -> str:
    return MISSING if value is None else f"{value:+z.4f}"


def percent(value: float | None) -> str:
    return MISSING if value is None else f"{value:.2%}"


def count(value: float | None) -> str:
    return MISSING if value is None else f"{value:,.0f}"


def size(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{value / 1e6:,.1f} MB" if value >= 1e6 else f"{value / 1e3:.1f} kB"


def p_value(value: float) -> str:
    return "<0.0001" if value < 1e-4 else f"{value:.4f}"


def several(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
