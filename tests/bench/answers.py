"""Checks that the contenders agree."""

import io
import math
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.csv


def as_table(result: Any, schema: pa.Schema) -> pa.Table:
    """Any contender's result, with the names and types of `schema`."""
    if isinstance(result, bytes):
        options = pyarrow.csv.ConvertOptions(column_types=schema)
        names = pyarrow.csv.ReadOptions(column_names=schema.names, skip_rows=1)
        return pyarrow.csv.read_csv(io.BytesIO(result), names, convert_options=options)
    table = result.to_arrow() if isinstance(result, pl.DataFrame) else result
    return table.rename_columns(schema.names).cast(schema)


def is_close(a: float, b: float) -> bool:
    """Spark's averages and quotients of decimals have six places, where DuckDB's are doubles."""
    return math.isclose(a, b, abs_tol=1e-6)


def assert_same_rows(result: Any, expected: pa.Table) -> None:
    """In any order. Sums of floats may differ in their last digits."""
    actual = as_table(result, expected.schema)
    assert len(actual) == len(expected), f"{len(actual)} rows, not {len(expected)}"
    keys = [(name, "ascending") for name in expected.schema.names]
    rows = (table.sort_by(keys).to_pylist() for table in (actual, expected))
    for got, wanted in zip(*rows, strict=True):
        for a, b in zip(got.values(), wanted.values(), strict=True):
            close = isinstance(a, float) and isinstance(b, float) and is_close(a, b)
            assert a == b or close, f"got {got}, not {wanted}"


def fingerprint(rows: Any, like: Any) -> Any:
    """A digest of a large DuckDB relation in any row order, cast to the columns of another."""
    types, columns = dict(zip(rows.columns, rows.types, strict=True)), []
    for name, wanted in zip(like.columns, like.types, strict=True):
        # Polars has no maps, and gives lists of entries.
        is_entries = (types[name].id, wanted.id) == ("list", "map")
        columns.append(f"map_from_entries({name})" if is_entries else f"{name}::{wanted}")
    return rows.aggregate(f"count(*), sum(hash({', '.join(columns)}))").fetchone()
