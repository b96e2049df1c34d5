"""The `pqfmt` data source."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Any, TypeAlias, Unpack

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, Filter, InputPartition
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from pqfmt import querying, sources
from pqfmt._job import Names, Resources, Size, byte_count
from pqfmt.errors import LimitError, UsageError
from pqfmt.spark import filters, provider
from pqfmt.spark.scan import Scan, list_table
from pqfmt.spark.tasks import register_with, resources_for, task_resources
from pqfmt.spark.types import narrow, spark_schema

MOST_KEYS = 10_000_000
OPTIONS = "path", "paths", "columns", "where", "keys", "no_prune", "split_size", "memory_limit"
# CREATE TABLE adds some of its own.
KNOWN_OPTION = re.compile(
    "|".join(OPTIONS) + r"|location|provider|owner|external|comment|option\..*"
)

Keys: TypeAlias = DataFrame | sources.ArrowStream | Mapping[str, DataFrame | Iterable[Any]]


@dataclass
class Reader(DataSourceReader):
    """Serves one scan in one query."""

    scan: Scan
    cores: int
    split_size: int
    schema: pa.Schema  # Spark's.

    def pushFilters(self, pushed: list[Filter]) -> list[Filter]:
        # In a schema of the user's, a column may have another type, which compares in another way.
        own = to_arrow_schema(spark_schema(self.scan.schema)).types
        alike = [i for i, it in enumerate(self.schema.types) if it == own[i]]
        conditions = list(filter(None, map(filters.to_sql, pushed)))
        conditions = self.scan.answerable(conditions, self.scan.schema.empty_table().select(alike))
        self.scan = replace(self.scan, pushed=conditions)
        return pushed

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(it) for it in self.scan.splits(self.cores, self.split_size)]

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        if partition is None:  # Spark's stand-in for no partitions.
            return
        resources = resources_for(TaskContext.get().cpus(), self.scan.resources)
        for batch in self.scan.rows(partition.value, resources):
            yield narrow(batch, self.schema)


class _Planned(DataSource):
    scan: Scan
    cores: int
    split_size: int

    def schema(self) -> StructType:
        return spark_schema(self.scan.schema)

    def reader(self, schema: StructType) -> Reader:
        scan = self.scan.select(schema.names)
        return Reader(scan, self.cores, self.split_size, to_arrow_schema(schema))


class _Files(_Planned):
    """What `spark.read.format("pqfmt")` reads from, given options."""

    def __init__(self, options: Mapping[str, str]) -> None:
        for option in filterfalse(KNOWN_OPTION.fullmatch, options):
            raise UsageError(f"{option!r} is not an option; they are {', '.join(OPTIONS)}")
        paths = json.loads(options.get("paths", "[]")) + [options.get("path")] * ("path" in options)
        self.cores = os.cpu_count() or 1
        self.split_size = byte_count("split_size", options.get("split_size"))
        self.scan = Scan.plan(
            list_table(paths, None),
            [it.strip() for it in options["columns"].split(",")] if "columns" in options else None,
            options.get("where"),
            keys=[_key_table(querying.read(options["keys"]))] if "keys" in options else [],
            no_prune=options.get("no_prune"),
            resources=Resources(memory_limit=options.get("memory_limit")),
        )


def register(session: SparkSession) -> None:
    """Lets the session use `format("pqfmt")` and `USING pqfmt`."""
    provider.install(session)
    session.conf.set("spark.pqfmt.source", register_with(session, _Files))


def read(
    session: SparkSession,
    source: sources.Source,
    columns: Names | None = None,
    where: str | None = None,
    *,
    keys: Keys | None = None,
    filesystem: Any = None,
    no_prune: Names | None = None,
    split_size: Size | None = None,
    **resources: Unpack[Resources],
) -> DataFrame:
    """As pqfmt.read, on the executors. Each query also pushes its own filters and columns.

    With `keys`, only rows that have them are read, as in a semi-join: a table whose columns are
    named for ours, or a mapping from a column to its values.
    """
    provider.install(session)
    scan = Scan.plan(
        list_table(source, filesystem),
        columns,
        where,
        keys=[] if keys is None else _key_tables(keys),
        no_prune=no_prune,
        resources=task_resources(session, resources),
    )
    schema = spark_schema(scan.schema)
    cores, size = session.sparkContext.defaultParallelism, byte_count("split_size", split_size)
    name = register_with(session, _Planned, scan=scan, cores=cores, split_size=size)
    return session.read.format("pqfmt").schema(schema).load(planned=name)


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
