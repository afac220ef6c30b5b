"""Columns that tell who, when or what, and not how: found by name and by content."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from hedgerow.data.read import Column
from hedgerow.flows import WINDOW

TIME = "a time"
MAX_CATEGORIES = 1000
_PURE = 0.99

# These match a whole name, so that `dst_host_count` and `src_ip_bytes` stay features.
_LAYER = "(ip|ipv4|ipv6|tcp|udp|eth|arp|l4)?"
_SIDE = (
    "(s|d|src|dst|source|dest|destination|orig|resp|client|server|local|remote|sender|receiver"
    "|device|target|attacker|victim)"
)
_NAMES = {
    "an address": rf"{_LAYER}{_SIDE}?((ip|ipv4|ipv6|mac|host)(addr|address|name)?|addr|address)"
    rf"|(ip|ipv6|eth|mac){_SIDE}(host)?|id(orig|resp)h",
    "a port": rf"{_LAYER}{_SIDE}?port(no|num|number)?|port{_SIDE}|id(orig|resp)p"
    r"|dsport|(src|dst)pt",
    "a row number": r"unnamed\d+|indexlevel\d+|index|idx|no|row"
    r"|(row|frame|record|serial)(no|num|number)",
    "an id": r"(flow|session|device|sensor|node|row|record|pkseq|conn)?id|u?uid|guid|tcpstream",
    "a file's name": r"(source|input|capture|pcap)?file(name|path)?",
    TIME: r"ts|t?time|date|datetime|.*timestamp.*|epoch|(s|l|unix|epoch|event|frame)time(epoch)?"
    r"|(flow)?(start|end|first|last)(time|date|seen|ts)|(created|updated|recorded)at",
    "part of a time": r"year|month|day|weekday|dayofweek|hour|hourofday|minute|frametimerelative",
}
_LABEL_WORDS = {"label", "labels", "attack", "malicious", "difficulty", "attempted"}
_LABEL_NAMES = {"class", "category", "subcategory", "target"}


def why_left_out(column: Column, is_benign: Callable[[str], bool]) -> str | None:
    """The reason why a column must not be a feature, if there is one."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]+", column.name)
    words = [word.lower() for word in words]
    if not column.numbers + column.words:
        return "empty"
    if column.name == WINDOW:
        return "how the flows were cut"
    if column.mostly("date") or column.mostly("clock"):
        return TIME
    for reason, pattern in _NAMES.items():
        if re.fullmatch(pattern, "".join(words)):
            return reason
    if words[-1:] in (["id"], ["uid"], ["uuid"]):
        return "an id"
    if column.mostly("address") or 2 * column.kinds["address"] > column.words > column.numbers / 20:
        return "an address"
    if is_numeric(column) and _is_epoch(column):
        return TIME
    if is_numeric(column) and _counts_rows(column):
        return "a row number"
    named = _LABEL_WORDS & set(words) or "".join(words) in _LABEL_NAMES
    if column.by_label and (named or _copies_label(column, is_benign)):
        return "a copy of the label"
    rare = column.distinct > max(20, column.words / 2) or column.distinct > MAX_CATEGORIES
    if rare and not is_numeric(column) and not column.mostly("unit"):
        return "an id or free text"
    return None


def is_numeric(column: Column) -> bool:
    """Most cells decide, so that a stray word is a bad cell and no more."""
    return 2 * (column.numbers + column.kinds["dressed"]) > column.numbers + column.words


def _is_epoch(column: Column) -> bool:
    """Whether every value is a moment from 1998 to 2040, in seconds or a finer unit."""
    low, high = column.low, column.high
    return low < high and any(0.9 * 10**n < low and high < 2.2 * 10**n for n in (9, 12, 15, 18))


def _counts_rows(column: Column) -> bool:
    """Whole numbers with hardly a gap and hardly a repeat. Random ones have one or the other."""
    span = column.high - column.low + 1
    # A folder may hold each row twice, packed and unpacked.
    dense = max(50, 0.92 * span, 0.45 * column.numbers) <= column.distinct <= 1.08 * span
    return column.whole and dense


def _copies_label(column: Column, is_benign: Callable[[str], bool]) -> bool:
    """Whether its values are the classes under other names, or a coarser or finer set of them."""
    by_value = column.by_label
    labels: Counter[str] = sum(by_value, Counter())
    if len(by_value) < 2 or labels.total() < 3 * len(by_value):
        return False
    benign = set(filter(is_benign, labels))
    two_sided = 0 < len(benign) < len(labels)
    sides = [benign, set(labels) - benign] if two_sided else [{label} for label in labels]
    # For each side, its share of rows at each value.
    shares = [_shares(by_value, side) for side in sides]
    overlap = sum(sum(at_value) - max(at_value) for at_value in zip(*shares, strict=True))
    if len(sides) < 2 or overlap > 1 - _PURE:
        return False
    one_a_class = sum(max(counts[label] for counts in by_value) for label in labels)
    coded = column.whole and column.high - column.low < 2 * len(by_value)
    finer = two_sided and max(shares[0]) >= _PURE and (coded or not is_numeric(column))
    return finer or one_a_class >= _PURE * labels.total()


def _shares(by_value: list[Counter[str]], labels: Iterable[str]) -> list[float]:
    rows = [sum(counts[label] for label in labels) for counts in by_value]
    return [count / sum(rows) for count in rows]
