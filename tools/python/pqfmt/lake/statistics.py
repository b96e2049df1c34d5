"""The statistics of a file that the library wrote, for a table's log."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from pqfmt._job import quoted
from pqfmt.querying import query


@dataclass(frozen=True)
class Leaf:
    path: tuple[str, ...]
    field: pa.Field
    is_repeated: bool


@dataclass(frozen=True)
class ColumnStatistics:
    """Bounds are in Parquet's physical terms, but a decimal's are unscaled integers."""

    leaf: Leaf
    size: int
    values: int
    nulls: int | None
    nans: int | None
    lower: Any
    upper: Any


@dataclass(frozen=True)
class FileStatistics:
    size: int
    rows: int
    row_group_offsets: list[int]
    columns: list[ColumnStatistics]


def leaves(fields: Any, above: tuple[str, ...] = (), is_repeated: bool = False) -> Iterator[Leaf]:
    """In the order of Parquet's columns."""
    for field in fields:
        path, type_ = (*above, field.name), field.type
        if pa.types.is_struct(type_):
            yield from leaves(type_, path, is_repeated)
        elif pa.types.is_map(type_):
            yield from leaves([type_.key_field, type_.item_field], path, True)
        elif pa.types.is_nested(type_):
            yield from leaves([type_.value_field], path, True)
        else:
            yield Leaf(path, field, is_repeated)


def gather(path: str, schema: pa.Schema) -> FileStatistics:
    footer = pyarrow.parquet.read_metadata(path)
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    found = list(leaves(schema))
    nans = _count_nans(path, found)
    return FileStatistics(
        os.path.getsize(path),
        footer.num_rows,
        [it.column(0).dictionary_page_offset or it.column(0).data_page_offset for it in groups],
        [
            _merge(leaf, [group.column(i) for group in groups], nans.get(leaf.path))
            for i, leaf in enumerate(found)
        ],
    )


def _count_nans(path: str, found: list[Leaf]) -> dict[tuple[str, ...], int]:
    """pyarrow does not show a footer's counts of NaN."""
    reals = [it.path for it in found if pa.types.is_floating(it.field.type) and not it.is_repeated]
    if not reals:
        return {}
    counts = (f"count_if(isnan(t.{'.'.join(map(quoted, it))})) c{i}" for i, it in enumerate(reals))
    row = pa.table(query(f"SELECT {', '.join(counts)} FROM t", t=path)).columns
    return {leaf: column[0].as_py() for leaf, column in zip(reals, row, strict=True)}


def _merge(leaf: Leaf, chunks: list[Any], nans: int | None) -> ColumnStatistics:
    parts = [(chunk.num_values, chunk.statistics) for chunk in chunks]
    nulls = lower = upper = None
    if not leaf.is_repeated and all(it is not None and it.has_null_count for _, it in parts):
        nulls = sum(it.null_count for _, it in parts)
        filled = [it for values, it in parts if it.null_count < values]
        if filled and all(it.has_min_max for it in filled):
            lower = min(_comparable(leaf, it.min_raw) for it in filled)
            upper = max(_comparable(leaf, it.max_raw) for it in filled)
    size = sum(chunk.total_compressed_size for chunk in chunks)
    return ColumnStatistics(leaf, size, sum(n for n, _ in parts), nulls, nans, lower, upper)


def _comparable(leaf: Leaf, raw: Any) -> Any:
    if pa.types.is_decimal(leaf.field.type) and isinstance(raw, bytes):
        return int.from_bytes(raw, "big", signed=True)
    return raw


def above_prefix(prefix: str) -> str | None:
    """A string that is greater than all that start with `prefix`, if there is one."""
    prefix = prefix.rstrip(chr(sys.maxunicode))
    if not prefix:
        return None
    following = ord(prefix[-1]) + 1
    return prefix[:-1] + chr(0xE000 if following == 0xD800 else following)  # No surrogates.
