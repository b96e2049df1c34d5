"""What Iceberg's manifests say of each file's columns, in the terms of pqfmt/manifest.h."""

import struct
import uuid
from collections import defaultdict
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any

import pyarrow as pa
from pyiceberg import transforms
from pyiceberg.conversions import from_bytes
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import DataFile
from pyiceberg.schema import Schema
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.types import (
    BinaryType,
    DateType,
    DecimalType,
    IcebergType,
    IntegerType,
    LongType,
    NestedField,
    StringType,
)

from pqfmt.errors import UnsupportedError
from pqfmt.lake.statistics import above_prefix

Range = tuple[Any, Any]
Stores = Callable[[DataFile, NestedField], bool]  # Whether the file itself has the column.
UNKNOWN: Range = None, None
TICKS_IN_HOUR = {"timestamp": 3600 * 10**6, "timestamptz": 3600 * 10**6}
TICKS_IN_HOUR |= {"timestamp_ns": 3600 * 10**9, "timestamptz_ns": 3600 * 10**9}
# The narrower type that a column may have had when a file was written.
PROMOTED_FROM = {"long": "<i", "double": "<f"}


def arrow_array(values: list[Any], type_: IcebergType) -> pa.Array:
    values = [it.bytes if isinstance(it, uuid.UUID) else it for it in values]
    return pa.array(values, schema_to_pyarrow(type_))


def describe_files(
    files: list[DataFile], schema: Schema, metadata: TableMetadata, stores: Stores
) -> dict[str, Any]:
    structs: dict[str, dict[str, pa.Array]] = defaultdict(dict)
    specs = metadata.specs()
    for field in schema.fields:
        if not files or not field.field_type.is_primitive or str(field.field_type) == "unknown":
            continue
        keys = {
            number: [
                (i, it.transform)
                for i, it in enumerate(spec.fields)
                if it.source_id == field.field_id
            ]
            for number, spec in specs.items()
        }
        places = {number: _identity_place(it) for number, it in keys.items()}
        if all(places[it.spec_id] is not None for it in files):
            values = [it.partition[places[it.spec_id]] for it in files]
            structs["partition"][field.name] = arrow_array(values, field.field_type)
            continue
        for file in files:
            place = places[file.spec_id]
            if place is not None and file.partition[place] is not None and not stores(file, field):
                raise UnsupportedError(
                    f"{file.file_path} has {field.name} only as a partition value, and other files "
                    "are not partitioned by it: such partition evolution is not supported"
                )
        ranges = [_range(it, field, keys[it.spec_id]) for it in files]
        structs["min"][field.name] = arrow_array([it[0] for it in ranges], field.field_type)
        structs["max"][field.name] = arrow_array([it[1] for it in ranges], field.field_type)
        nulls = [_metric(it.null_value_counts, field) for it in files]
        structs["null_count"][field.name] = pa.array(nulls, pa.int64())
        buckets = [_bucket(it, keys[it.spec_id]) for it in files]
        if any(it != UNKNOWN for it in buckets):
            structs["bucket"][field.name] = pa.array([it[0] for it in buckets], pa.int64())
            structs["buckets"][field.name] = pa.array([it[1] for it in buckets], pa.int64())
    return structs


def _bucket(file: DataFile, keys: list[tuple[int, Any]]) -> tuple[int | None, int | None]:
    """The file's bucket, and how many there are."""
    for place, transform in keys:
        if isinstance(transform, transforms.BucketTransform):
            return file.partition[place], transform.num_buckets
    return UNKNOWN


def _identity_place(keys: list[tuple[int, Any]]) -> int | None:
    return next((i for i, it in keys if isinstance(it, transforms.IdentityTransform)), None)


def _metric(metrics: Any, field: NestedField) -> Any:
    return metrics.get(field.field_id) if metrics else None


def _range(file: DataFile, field: NestedField, keys: list[tuple[int, Any]]) -> Range:
    """The file's own bounds or, where it has none, those that its partition implies."""
    lower = _decode(_metric(file.lower_bounds, field), field)
    upper = _decode(_metric(file.upper_bounds, field), field)
    for place, transform in keys:
        if (value := file.partition[place]) is None:
            continue
        least, most = _partition_range(transform, value, field.field_type)
        lower, upper = least if lower is None else lower, most if upper is None else upper
    return lower, upper


def _decode(data: bytes | None, field: NestedField) -> Any:
    type_ = field.field_type
    if data is None or (len(data) == 4 and str(type_) in TICKS_IN_HOUR):  # It was a date then.
        return None
    if len(data) == 4 and str(type_) in PROMOTED_FROM:
        return struct.unpack(PROMOTED_FROM[str(type_)], data)[0]
    try:
        value = from_bytes(type_, data)
    except (ValueError, struct.error):
        return None
    # A bound that was cut or rounded may not be a value of the type.
    if isinstance(value, bytes) and str(type_) != "binary":
        return value if len(value) == (16 if str(type_) == "uuid" else len(type_)) else None
    if isinstance(value, Decimal) and len(value.as_tuple().digits) > type_.precision:
        return None
    return value


def _partition_range(transform: Any, value: Any, type_: IcebergType) -> Range:
    if isinstance(transform, transforms.IdentityTransform):
        return value, value
    if isinstance(transform, transforms.TimeTransform):
        return _time_range(transform, value, type_)
    if isinstance(transform, transforms.TruncateTransform):
        if isinstance(type_, StringType):
            return value, above_prefix(value)
        if isinstance(type_, BinaryType):
            start = value.rstrip(b"\xff")
            return value, start[:-1] + bytes([start[-1] + 1]) if start else None
        if isinstance(type_, DecimalType):
            least = int(Fraction(value) * 10**type_.scale)
            ends = least, least + transform.width - 1
            if max(map(abs, ends)) < 10**type_.precision:
                return value, Decimal(f"{ends[1]}e-{type_.scale}")
        if isinstance(type_, IntegerType | LongType) and value + transform.width <= type_.max:
            return value, value + transform.width - 1
    return UNKNOWN


def _time_range(transform: Any, value: int, type_: IcebergType) -> Range:
    if value <= 0:  # Old writers put times before 1970 one partition too high.
        return UNKNOWN
    if isinstance(transform, transforms.HourTransform):
        first, end = value, value + 1
    elif isinstance(transform, transforms.DayTransform):
        first, end = 24 * value, 24 * (value + 1)
    else:
        months = 12 if isinstance(transform, transforms.YearTransform) else 1
        if (value + 1) * months // 12 + 1970 > date.max.year:
            return UNKNOWN
        first, end = _hour_of_month(value * months), _hour_of_month((value + 1) * months)
    if isinstance(type_, DateType):
        return first // 24, end // 24 - 1
    ticks = TICKS_IN_HOUR[str(type_)]
    return (first * ticks, end * ticks - 1) if end * ticks < 2**63 else UNKNOWN


def _hour_of_month(month: int) -> int:
    return 24 * (date(1970 + month // 12, month % 12 + 1, 1) - date(1970, 1, 1)).days
