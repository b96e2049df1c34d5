"""A scan that is planned on the driver, cut into splits, and run by the library in each task."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any, NamedTuple

import pyarrow as pa

from pqfmt import _native, querying
from pqfmt._job import Job, Names, Resources, quoted
from pqfmt.errors import Error, UsageError
from pqfmt.sources import Source, resolve
from pqfmt.spark.types import check_names, for_spark
from pqfmt.stores.fetching import CONCURRENT_REQUESTS
from pqfmt.stores.listing import RemoteFile
from pqfmt.stores.manifest import Manifest, file_table
from pqfmt.stores.store import LOCAL

LEAST_SPLIT_SIZE, GREATEST_SPLIT_SIZE = 8 << 20, 128 << 20
OPENING_COST = 256 << 10  # What a file costs beside its bytes, as so many bytes.
FILE_NUMBER = "pqfmt file"


class Share(NamedTuple):
    """Some row groups of a file, as pqfmt/manifest.h describes them."""

    file: int
    share: int
    shares: int
    version: object  # Of a file that is cut, since its tasks must all read the same one.


def list_table(source: Source, filesystem: Any) -> Manifest:
    """The files as they are now, with the columns in Spark's types."""
    found = resolve(source, filesystem)
    if hasattr(found, "__arrow_c_stream__"):
        raise UsageError("executors can read files and tables, but not the driver's Arrow stream")
    if hasattr(found, "manifest"):
        manifest: Manifest = found.manifest()
        columns = [for_spark(it, keeps_ids=True) for it in manifest.columns or ()]
        return replace(manifest, columns=pa.schema(columns))
    if isinstance(found, RemoteFile):
        found = Manifest(found.name, found.store, file_table([found.name], [found.size]))
    paths, sizes, partitions = zip(*_native.list_files(found.open(Job())), strict=True)
    values = {key: pa.array([it[key] for it in partitions], pa.string()) for key in partitions[0]}
    store = getattr(found, "store", LOCAL)
    if store.is_local:
        paths = tuple(map(os.path.abspath, paths))
    files = file_table(paths, sizes, partition=values)
    return Manifest(os.path.commonprefix(paths), store, files, _columns_of(found))


def _columns_of(files: Source) -> pa.Schema:
    described = pa.table(querying.query("DESCRIBE t", t=files))["data_type"].to_pylist()
    return pa.schema(
        for_spark(column, keeps_ids=False, is_int96="TIMESTAMP96" in type_)
        for column, type_ in zip(_schema_of(querying.read(files)), described, strict=True)
    )


def _schema_of(result: querying.Result) -> pa.Schema:
    with pa.RecordBatchReader.from_stream(result) as reader:
        return reader.schema


@dataclass(frozen=True)
class Scan:
    table: Manifest
    schema: pa.Schema
    where: str | None
    keys: list[pa.Table]  # A row must match a row of each, in the columns that that has.
    no_prune: Names | None = None
    resources: Resources = field(default_factory=Resources)
    pushed: Sequence[str] = ()  # More conditions, from Spark.

    @staticmethod
    def plan(table: Manifest, columns: Names | None, where: str | None, **rest: Any) -> Scan:
        """Refuses names and conditions that the table cannot answer."""
        schema = _schema_of(querying.read(table, columns, where, no_prune=rest.get("no_prune")))
        check_names(schema.names)
        scan = Scan(table, schema, where, **rest)
        scan._query(table, schema.names, scan._conditions(), {})
        return scan

    def select(self, columns: list[str]) -> Scan:
        if set(columns) <= set(self.schema.names):
            return replace(self, schema=pa.schema(map(self.schema.field, columns)))
        return replace(self, schema=_schema_of(querying.read(self.table, columns)))

    def _key_conditions(self) -> Iterator[str]:
        for number, keys in enumerate(self.keys):
            pairs = " AND ".join(f"k.{it} = t.{it}" for it in map(quoted, keys.column_names))
            yield f"EXISTS (SELECT 1 FROM keys{number} k WHERE {pairs})"

    def _conditions(self) -> list[str]:
        own = [f"{self.where}\n"] if self.where else []  # It may end in a comment.
        return [*own, *self.pushed, *self._key_conditions()]

    def _query(
        self, table: Source, columns: list[str], conditions: Sequence[str], resources: Resources
    ) -> querying.Result:
        sql = f"SELECT {', '.join(map(quoted, columns))} FROM t WHERE {_all_of(conditions)}"
        tables = {f"keys{number}": keys for number, keys in enumerate(self.keys)}
        return querying.query(sql, {"t": table, **tables}, no_prune=self.no_prune, **resources)

    def answerable(self, conditions: Sequence[str], table: pa.Table) -> list[str]:
        """The conditions that need only the columns of `table`."""
        kept = []
        for condition in conditions:
            with suppress(Error):
                self._query(table[:0], table.column_names[:1], [condition], {})
                kept.append(condition)
        return kept

    def _live_files(self) -> list[int]:
        """Those whose partitions may match. A task rules out more, but it has then been started."""
        files, columns = self.table.files, self.table.columns
        if "partition" not in files.column_names or columns is None or self.no_prune:
            return list(range(len(files)))
        values = pa.Table.from_struct_array(files["partition"])
        try:
            values = values.cast(pa.schema(map(columns.field, values.column_names)))
        except pa.ArrowException:  # It reads fewer spellings than the library does.
            return list(range(len(files)))
        values = values.append_column(FILE_NUMBER, pa.array(range(len(files)), pa.int64()))
        conditions = self.answerable([*self.pushed, *self._key_conditions()], values)
        return sorted(pa.table(self._query(values, [FILE_NUMBER], conditions, {}))[0].to_pylist())

    def splits(self, cores: int, size: int) -> list[list[Share]]:
        """Large files are cut, and small ones are put together, to about `size` or the default."""
        sizes = self.table.files["size"].to_pylist()
        costs = {file: sizes[file] + OPENING_COST for file in self._live_files()}
        even = ceil(sum(costs.values()) / cores)
        size = size or min(max(even, LEAST_SPLIT_SIZE), GREATEST_SPLIT_SIZE)
        versions = self._versions([file for file in costs if sizes[file] > size])
        splits: list[list[Share]] = []
        room = 0.0
        for file, cost in costs.items():
            shares = max(ceil(sizes[file] / size), 1)
            for share in range(shares):
                if room < cost / shares / 2:
                    splits.append([])
                    room = size
                splits[-1].append(Share(file, share, shares, versions.get(file)))
                room -= cost / shares
        return splits

    def _name(self, file: int) -> str:
        return str(self.table.files["path"][file])

    def _versions(self, files: list[int]) -> dict[int, object]:
        with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
            versions = pool.map(self.table.store.version, map(self._name, files))
            return dict(zip(files, versions, strict=True))

    def rows(self, split: list[Share], resources: Resources) -> Iterator[pa.RecordBatch]:
        file, share, shares, _ = zip(*split, strict=True)
        files = self.table.files.take(list(file))
        files = files.append_column("share", [share]).append_column("shares", [shares])
        table = replace(self.table, files=files)
        result = self._query(table, self.schema.names, self._conditions(), resources)
        with pa.RecordBatchReader.from_stream(result) as reader:
            yield from reader
        for cut in (it for it in split if it.shares > 1):
            self.table.store.check_unchanged(self._name(cut.file), cut.version)


def _all_of(conditions: Sequence[str]) -> str:
    return " AND ".join(f"({it})" for it in conditions) or "true"
