"""Addresses as text and as 128-bit numbers. IPv4's stand at ::ffff:0:0, as they do in Zeek."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address

import polars as pl

IPV4 = 0xFFFF << 32


def address_number(address: str | IPv4Address | IPv6Address) -> int:
    parsed = ip_address(address)
    return int(parsed) + IPV4 * (parsed.version == 4)


def as_text(numbers: pl.Series) -> pl.Series:
    distinct = numbers.unique()
    is_old = distinct.is_between(IPV4, IPV4 + 2**32 - 1)
    old, new = distinct.filter(is_old), distinct.filter(~is_old)
    short = (pl.lit(old) - IPV4).cast(pl.UInt32)
    dotted = pl.select(pl.format("{}.{}.{}.{}", *(short // 256**n % 256 for n in (3, 2, 1, 0))))
    coloned = pl.Series([str(IPv6Address(number)) for number in new], dtype=pl.String)
    texts = dotted.to_series().append(coloned)
    return numbers.replace_strict(old.append(new), texts).cast(pl.String)


def as_numbers(texts: pl.Series) -> pl.Series:
    """Null where a text is no address."""
    numbers = {}
    for text in texts.drop_nulls().unique():
        with suppress(ValueError):
            numbers[text] = address_number(text)
    old = pl.Series(list(numbers), dtype=pl.String)
    new = pl.Series(list(numbers.values()), dtype=pl.UInt128)
    return texts.replace_strict(old, new, default=None, return_dtype=pl.UInt128).cast(pl.UInt128)
