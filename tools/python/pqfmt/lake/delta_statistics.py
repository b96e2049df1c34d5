"""Delta's statistics, which are JSON and so hold less than Parquet's do."""

import json
import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pqfmt.lake.statistics import ColumnStatistics, FileStatistics, above_prefix

EXACT_DIGITS = 15  # deltalake writes a decimal's bounds as doubles.
EPOCH = datetime(1970, 1, 1)
LAST_MICROSECOND = (datetime.max - EPOCH) // timedelta(microseconds=1)


def string_prefix(properties: Mapping[str, str]) -> int:
    return int(properties.get("delta.dataSkippingStringPrefixLength", 32))


def true_bounds(
    lower: dict[str, Any], upper: dict[str, Any], prefix: int, is_widened: bool
) -> dict[str, Any]:
    """The log's bounds of each column, widened until they surely hold."""
    trusted = {name for name, it in (lower | upper).items() if _is_trusted(it.type, is_widened)}
    return {
        "min": {name: it for name, it in lower.items() if name in trusted},
        "max": {name: _raised(it, prefix) for name, it in upper.items() if name in trusted},
    }


def _is_trusted(type_: pa.DataType, is_widened: bool) -> bool:
    if is_widened and pa.types.is_float64(type_):  # The text "0.7" may stand for a float's 0.7.
        return False
    is_rounded = pa.types.is_decimal(type_) and type_.precision > EXACT_DIGITS
    return not is_rounded and not pa.types.is_binary(type_)


def _raised(upper: pa.Array, prefix: int) -> pa.Array:
    if pa.types.is_timestamp(upper.type):  # They are cut to milliseconds.
        return pc.add(upper, pa.scalar(timedelta(microseconds=999)))
    if pa.types.is_string(upper.type):  # Spark marks a cut with U+FFFD, which is not the greatest.
        starts = pc.utf8_rtrim(pc.utf8_slice_codeunits(upper, 0, prefix), "\ufffd").to_pylist()
        return pa.array([above_prefix(it or "") for it in starts], pa.string())
    return upper


def to_json(file: FileStatistics, properties: Mapping[str, str]) -> str:
    """An add action's `stats`."""
    tree: dict[str, Any] = {
        "numRecords": file.rows,
        "minValues": {},
        "maxValues": {},
        "nullCount": {},
    }
    for column in _indexed(file.columns, properties):
        lower, upper = _bounds(column, string_prefix(properties))
        is_wanted = column.nulls != column.values and not pa.types.is_binary(column.leaf.field.type)
        if is_wanted and None in (lower, upper):
            # deltalake's pyarrow reader takes a bound that is missing among others for NULL, and
            # then finds no row that passes a filter on the column.
            return _dumps({"numRecords": file.rows})
        for section, value in (
            ("minValues", lower),
            ("maxValues", upper),
            ("nullCount", column.nulls),
        ):
            if value is not None:
                parent = tree[section]
                for name in column.leaf.path[:-1]:
                    parent = parent.setdefault(name, {})
                parent[column.leaf.path[-1]] = value
    return _dumps(tree)


def _indexed(
    columns: list[ColumnStatistics], properties: Mapping[str, str]
) -> list[ColumnStatistics]:
    flat = [it for it in columns if not it.leaf.is_repeated]
    if named := properties.get("delta.dataSkippingStatsColumns"):
        starts = tuple(it.strip().replace("`", "").lower() + "." for it in named.split(","))
        return [it for it in flat if (".".join(it.leaf.path).lower() + ".").startswith(starts)]
    count = int(properties.get("delta.dataSkippingNumIndexedCols", 32))
    return flat if count < 0 else flat[:count]


def _bounds(column: ColumnStatistics, prefix: int) -> tuple[Any, Any]:
    type_, lower, upper = column.leaf.field.type, column.lower, column.upper
    if lower is None or pa.types.is_binary(type_):
        return None, None
    if pa.types.is_floating(type_):  # Delta takes NaN for the greatest, and JSON has no infinity.
        is_sound = not column.nans and math.isfinite(lower) and math.isfinite(upper)
        return (lower, upper) if is_sound else (None, None)
    if pa.types.is_decimal(type_):
        return Decimal(f"{lower}e-{type_.scale}"), Decimal(f"{upper}e-{type_.scale}")
    try:
        if pa.types.is_string(type_):
            lower, upper = lower.decode(), upper.decode()
            is_cut = len(upper) > prefix
            return lower[:prefix], above_prefix(upper[:prefix]) if is_cut else upper
        if pa.types.is_date(type_):
            return str(EPOCH.date() + timedelta(lower)), str(EPOCH.date() + timedelta(upper))
        if pa.types.is_timestamp(type_):
            # Rounded outwards to milliseconds, unless that passes the usual mark for "never".
            last = max(upper, min(upper + -upper % 1000, LAST_MICROSECOND))
            return _time(lower - lower % 1000, type_), _time(last, type_)
    except (OverflowError, UnicodeDecodeError):
        return None, None
    return lower, upper


def _time(microseconds: int, type_: pa.TimestampType) -> str:
    time = EPOCH + timedelta(microseconds=microseconds)
    return time.isoformat(timespec="microseconds").removesuffix("000") + ("Z" if type_.tz else "")


def _dumps(value: Any) -> str:
    """json.dumps cannot write a decimal as an exact number."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{_dumps(it)}" for key, it in value.items()) + "}"
    return f"{value:f}" if isinstance(value, Decimal) else json.dumps(value)
