"""Labels from a file of rules. The first rule that matches a flow names its class."""

import re
import tomllib
from datetime import UTC
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import polars as pl
from pydantic import (
    AwareDatetime,
    BeforeValidator,
    StringConstraints,
    ValidationError,
    model_validator,
)

from hedgerow.contracts import Frozen, InputError, suggestion
from hedgerow.flows.addresses import address_number, as_numbers

Spans = tuple[tuple[int, int], ...]


def _several(value: Any) -> list[Any]:
    if value == []:
        raise ValueError("an empty list matches nothing")
    return value if isinstance(value, list) else [value]


def _networks(value: Any) -> Spans:
    networks = [ip_network(str(each).strip()) for each in _several(value)]
    return tuple((address_number(each[0]), address_number(each[-1])) for each in networks)


def _ports(value: Any) -> Spans:
    def span(each: Any) -> tuple[int, int]:
        found = re.fullmatch(r"\s*([0-9]{1,5})(?:\s*-\s*([0-9]{1,5}))?\s*", str(each))
        if not found or not int(found[1]) <= int(found[2] or found[1]) < 2**16:
            raise ValueError(f'{each!r} is not a port such as 1883, or a range such as "1-1024"')
        return int(found[1]), int(found[2] or found[1])

    return tuple(map(span, _several(value)))


def _protocols(value: Any) -> list[str]:
    return [str(each).strip().lower() for each in _several(value)]


_Networks = Annotated[Spans, BeforeValidator(_networks)]
_Protocols = Annotated[
    tuple[Literal["tcp", "udp", "icmp", "arp"], ...], BeforeValidator(_protocols)
]


class Rule(Frozen):
    """A flow must meet every condition that is given, and any one value of each."""

    label: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    address: _Networks = ()
    network: _Networks = ()
    originator: _Networks = ()
    responder: _Networks = ()
    port: Annotated[Spans, BeforeValidator(_ports)] = ()
    protocol: _Protocols = ()
    start: AwareDatetime | None = None
    end: AwareDatetime | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start and self.end and self.start >= self.end:
            raise ValueError("its end must come after its start")
        return self

    def matches(self) -> pl.Expr:
        """Over flows whose addresses are numbers."""
        conditions = [pl.repeat(True, pl.len())]
        for spans, columns in (
            (self.address, _ADDRESSES),
            (self.network, _ADDRESSES),
            (self.originator, _ADDRESSES[:1]),
            (self.responder, _ADDRESSES[1:]),
            (self.port, ("id.orig_p", "id.resp_p")),
        ):
            if spans:
                bounds = [[pl.lit(end, pl.UInt128) for end in span] for span in spans]
                within = (pl.col(n).is_between(low, high) for n in columns for low, high in bounds)
                conditions.append(pl.any_horizontal(within))
        # ICMP and ARP have no ports: their kinds of message only stand in those columns.
        if protocols := self.protocol or (("tcp", "udp") if self.port else ()):
            conditions.append(pl.col("proto").is_in(protocols))
        if self.start:
            conditions.append(pl.col("ts") >= self.start.astimezone(UTC))
        if self.end:
            conditions.append(pl.col("ts") < self.end.astimezone(UTC))
        return pl.all_horizontal(conditions)


_ADDRESSES = ("id.orig_h", "id.resp_h")


def read_rules(path: Path) -> list[Rule]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. See docs/captures.md.") from None
    rules = tables.pop("rule", None)
    if tables or not rules or not isinstance(rules, list):
        stray = f", but has {next(iter(tables))!r}" if tables else ""
        raise InputError(f"{path} must begin each rule with the line [[rule]]{stray}.")
    return [_rule(rule, f"Rule {place} of {path}") for place, rule in enumerate(rules, 1)]


def _rule(table: Any, where: str) -> Rule:
    try:
        return Rule.model_validate(table)
    except ValidationError as error:
        first = max(error.errors(), key=lambda each: each["type"] == "extra_forbidden")
    key = str(first["loc"][0]) if first["loc"] else ""
    if first["type"] == "extra_forbidden":
        raise InputError(f"{where} has no use for {key!r}. {suggestion(key, Rule.model_fields)}")
    if first["type"] == "missing":
        raise InputError(f'{where} has no label. Add one, such as label = "Normal".')
    problem = first["msg"].removeprefix("Value error, ")
    if key in ("start", "end"):
        problem = "give a time with its zone, such as 2024-06-01T09:30:00+01:00"
    raise InputError(f"{where}{f', {key}' if key else ''}: {problem}.")


def first_match(flows: pl.DataFrame, rules: list[Rule]) -> pl.Series:
    """For each flow, the place of the first rule that it meets, or null."""
    places = pl.coalesce(pl.when(rule.matches()).then(place) for place, rule in enumerate(rules))
    needed = set(places.meta.root_names())
    if missing := needed - set(flows.columns):
        raise InputError(f"The rules need the column {min(missing)!r}, which the flows lack.")
    numbers = (as_numbers(flows[name]) for name in _ADDRESSES if name in needed)
    return flows.with_columns(numbers).select(places).to_series()
