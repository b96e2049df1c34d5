"""Listed Parquet files, as a table for the library."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pqfmt import _native
from pqfmt._job import Job
from pqfmt.stores.fetching import Fetcher
from pqfmt.stores.store import Store

FIELD_ID = b"PARQUET:field_id"


@dataclass(frozen=True)
class Manifest:
    """pqfmt/manifest.h describes the fields."""

    name: str
    store: Store
    files: pa.Table
    columns: pa.Schema | None = None
    stored_names: pa.Schema | None = None
    names_decide: bool = False

    def open(self, job: Job) -> _native.Input:
        return _native.manifest(
            job.handle,
            self.name,
            self.files.__arrow_c_stream__(),
            _without_rows(self.columns),
            _without_rows(self.stored_names),
            self.names_decide,
            None if self.store.is_local else Fetcher(self.store).opener(job),
        )


def _without_rows(schema: pa.Schema | None) -> object:
    if schema is None:
        return None
    return pa.RecordBatchReader.from_batches(schema, []).__arrow_c_stream__()


def file_table(paths: Any, sizes: Any, rows: Any = None, **structs: dict[str, Any]) -> pa.Table:
    """A manifest's `files`. Each of the structs is given as an array for each column's name."""
    columns = {"path": pa.array(paths, pa.string()), "size": pa.array(sizes, pa.int64())}
    if rows is not None:
        columns["rows"] = pa.array(rows, pa.int64())
    for name, arrays in structs.items():
        if arrays:
            columns[name] = pa.StructArray.from_arrays(list(arrays.values()), list(arrays))
    return pa.table(columns)


def stored_name(name: str, field_id: int | None, children: list[pa.Field]) -> pa.Field:
    """A field of `stored_names`."""
    type_ = pa.struct(children) if children else pa.bool_()
    return pa.field(name, type_, metadata={FIELD_ID: str(-1 if field_id is None else field_id)})
