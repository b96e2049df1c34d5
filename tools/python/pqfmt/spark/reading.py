"""The `pqfmt` data source."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NoReturn, TypeAlias, Unpack

import pyarrow as pa
from pyspark import SparkFiles, TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, Filter, InputPartition
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import BooleanType, StructType

from pqfmt import querying, sources
from pqfmt._job import Names, Resources, Size, byte_count
from pqfmt.errors import LimitError, UsageError
from pqfmt.spark import filters
from pqfmt.spark.scan import Scan, list_table
from pqfmt.spark.tasks import register_with, resources_for, task_resources
from pqfmt.spark.types import narrow, spark_schema

MOST_KEYS = 10_000_000
OPTIONS = "path", "paths", "columns", "where", "keys", "no_prune", "split_size", "memory_limit"
# A column that is always true. A filter on it makes Spark tell us of every scan, also of one that
# has no other filter and would otherwise reuse the last one's.
WITNESS = "pqfmt_witness"

Keys: TypeAlias = DataFrame | sources.ArrowStream | Mapping[str, DataFrame | Iterable[Any]]


@dataclass
class Reader(DataSourceReader):
    scan: Scan
    schema: pa.Schema
    cores: int
    split_size: int

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(it) for it in self.scan.splits(self.cores, self.split_size)]

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        if partition is None:  # Spark's stand-in for no partitions.
            return
        resources = resources_for(TaskContext.get().cpus(), self.scan.resources)
        for batch in self.scan.rows(partition.value, resources):
            yield narrow(batch, self.schema)


class Source(DataSource):
    """`spark.read.format("pqfmt")`. Its filter is the option `where`; see `read` for why."""

    _scan: Scan | None = None

    @classmethod
    def name(cls) -> str:
        return "pqfmt"

    def _plan(self, columns: list[str] | None) -> Scan:
        options = self.options
        for option in options.keys() - OPTIONS:
            raise UsageError(f"{option!r} is not an option; they are {', '.join(OPTIONS)}")
        paths = json.loads(options.get("paths", "[]")) + [options.get("path")] * ("path" in options)
        if not columns and "columns" in options:
            columns = [name.strip() for name in options["columns"].split(",")]
        keys = [_key_table(querying.read(options["keys"]))] if "keys" in options else []
        return Scan.plan(
            list_table(paths, None),
            columns,
            options.get("where"),
            keys=keys,
            no_prune=options.get("no_prune"),
            resources=Resources(memory_limit=options.get("memory_limit")),
        )

    def schema(self) -> StructType:
        self._scan = self._plan(None)
        return spark_schema(self._scan.schema)

    def reader(self, schema: StructType) -> Reader:
        scan = self._scan or self._plan(schema.names)
        size = byte_count("split_size", self.options.get("split_size"))
        return Reader(scan, to_arrow_schema(schema), os.cpu_count() or 1, size)

    def writer(self, schema: StructType, overwrite: bool) -> NoReturn:
        raise UsageError("a data source cannot range its rows; use pqfmt.spark.write(df, path)")


def register(session: SparkSession) -> None:
    session.dataSource.register(Source)


@dataclass
class FilteredReader(Reader):
    history: str

    def pushFilters(self, pushed: list[Filter]) -> list[Filter]:
        conditions = list(filter(None, map(filters.to_sql, pushed)))
        conditions = self.scan.answerable(conditions, self.scan.schema.empty_table())
        history = Path(SparkFiles.getRootDirectory(), self.history)  # Spark removes it on exit.
        self.scan = replace(self.scan, alternatives=filters.remember(history, sorted(conditions)))
        return pushed

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        for batch in super().read(partition):
            yield batch.append_column(WITNESS, pa.repeat(True, len(batch)))


class _PlannedSource(DataSource):
    planned: ClassVar[Reader]

    def reader(self, schema: StructType) -> Reader:
        return self.planned


class _FilteredSource(_PlannedSource):
    def reader(self, schema: StructType) -> FilteredReader:
        return FilteredReader(**vars(self.planned), history=self.name())


def read(
    session: SparkSession,
    source: sources.Source,
    columns: Names | None = None,
    where: str | None = None,
    *,
    keys: Keys | None = None,
    push_filters: bool = False,
    filesystem: Any = None,
    no_prune: Names | None = None,
    split_size: Size | None = None,
    **resources: Unpack[Resources],
) -> DataFrame:
    """As pqfmt.read, on the executors.

    With `keys`, only rows that have them are read, as in a semi-join: a table whose columns are
    named for ours, or a mapping from a column to its values.

    `push_filters` also pushes the DataFrame's own filters into the scan. Spark then shares one
    reader among its queries, so the DataFrame must not be queried from two threads at once.
    """
    scan = Scan.plan(
        list_table(source, filesystem),
        columns,
        where,
        keys=[] if keys is None else _key_tables(keys),
        no_prune=no_prune,
        resources=task_resources(session, resources),
    )
    schema = spark_schema(scan.schema)
    cores = session.sparkContext.defaultParallelism
    planned = Reader(scan, to_arrow_schema(schema), cores, byte_count("split_size", split_size))
    if not push_filters:
        name = register_with(session, _PlannedSource, planned=planned)
        return session.read.format(name).schema(schema).load()
    session.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    name = register_with(session, _FilteredSource, planned=planned)
    rows = session.read.format(name).schema(schema.add(WITNESS, BooleanType())).load()
    return rows.where(WITNESS).drop(WITNESS)


def _key_tables(keys: Keys) -> list[pa.Table]:
    if not isinstance(keys, Mapping):
        return [_key_table(keys)]
    tables = []
    for column, values in keys.items():
        if isinstance(values, str | bytes):
            raise UsageError(f"the keys for {column} must be a collection of values, not one")
        table = _key_table(
            values if isinstance(values, DataFrame) else pa.table([list(values)], [column])
        )
        if table.num_columns != 1:
            raise UsageError(f"the keys for {column} must be one column, not {table.num_columns}")
        tables.append(table.rename_columns([column]))
    return tables


def _key_table(keys: DataFrame | sources.ArrowStream) -> pa.Table:
    if isinstance(keys, DataFrame):
        table = keys.distinct().limit(MOST_KEYS + 1).toArrow()
    else:
        table = pa.table(querying.query(f"SELECT DISTINCT * FROM t LIMIT {MOST_KEYS + 1}", t=keys))
    if len(table) > MOST_KEYS:
        raise LimitError(f"there are more than {MOST_KEYS:,} keys; leave this join to Spark")
    return table
