"""Writing a DataFrame. Each attempt at a task writes a piece of its own; Spark's commit names one
piece for each task, and the driver publishes those."""

from __future__ import annotations

import json
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Unpack

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.datasource import DataSource, DataSourceArrowWriter, WriterCommitMessage
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from pqfmt._job import Job, PathLike, Resources, Size, choice, count, is_url
from pqfmt.errors import DataWarning
from pqfmt.layout import Layout
from pqfmt.sources import plain_path
from pqfmt.spark import shuffle
from pqfmt.spark.outputs import LocalOutput, Staging, StoreOutput
from pqfmt.spark.tasks import own_errors, register_with, task_resources
from pqfmt.spark.types import check_storable
from pqfmt.writing import Mode, Written, write_local


@dataclass(frozen=True)
class Piece(WriterCommitMessage):
    name: str | None  # None if the task had no rows.
    written: tuple[int, int, int, int] = (0, 0, 0, 0)
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class PieceWriter(DataSourceArrowWriter):
    """It needs no `abort`: the driver's output removes whatever was not published."""

    staging: Staging
    names: list[str]
    layout: Layout
    resources: Resources
    is_shuffled: bool
    verdict: Path  # On the driver, where `commit` runs in a process of its own.

    def write(self, iterator: Iterator[pa.RecordBatch]) -> Piece:
        batches = filter(len, shuffle.unpack(iterator) if self.is_shuffled else iterator)
        first = next(batches, None)
        return Piece(None) if first is None else self.write_piece(first, batches)

    def write_piece(self, first: pa.RecordBatch, rest: Iterable[pa.RecordBatch]) -> Piece:
        schema = first.rename_columns(self.names).schema
        renamed = (batch.rename_columns(self.names) for batch in chain([first], rest))
        rows = pa.RecordBatchReader.from_batches(schema, renamed)
        job, name = Job(**self.resources), uuid.uuid4().hex
        with self.staging.piece(job, name) as directory:
            written = write_local(job, rows, directory, self.layout)
        with warnings.catch_warnings(record=True, action="always") as heard:
            job.warn()
        return Piece(name, written, tuple(str(it.message) for it in heard))

    def commit(self, messages: list[Piece]) -> None:
        self.verdict.write_text(json.dumps([vars(it) for it in messages]))


class _Sink(DataSource):
    piece_writer: ClassVar[PieceWriter]

    def writer(self, schema: StructType, overwrite: bool) -> PieceWriter:
        return self.piece_writer


def write(
    data: DataFrame,
    path: PathLike,
    *,
    mode: Mode = "create",
    tasks: int | None = None,
    filesystem: Any = None,
    threads: int | None = None,
    memory_limit: Size | None = None,
    temp_dir: PathLike | None = None,
    **layout: Unpack[Layout],
) -> Written:
    """As pqfmt.write, on the executors, and always to a directory.

    `tasks` is how many write. `threads`, `memory_limit` and `temp_dir` are each one's.
    """
    if not isinstance(data, DataFrame):
        raise TypeError(f"a {type(data).__name__} is no Spark DataFrame; pqfmt.write takes others")
    choice("mode", mode, Mode)
    count("tasks", tasks)
    check_storable(data.schema)
    given = Resources(threads=threads, memory_limit=memory_limit, temp_dir=temp_dir)
    resources = task_resources(data.sparkSession, given)
    job, schema = Job(), to_arrow_schema(data.schema)
    path = plain_path(path)
    output = (
        LocalOutput(job, schema, path, mode, layout)
        if filesystem is None and not is_url(path)
        else StoreOutput(job, schema, path, filesystem, mode, layout)
    )
    with closing(output), job.scratch() as scratch, own_errors():
        layout["partition_by"] = output.partition_by
        keys = {i: schema.names[i] for i in output.keys}
        verdict = Path(scratch, "verdict")
        writer = PieceWriter(output.staging, schema.names, layout, resources, bool(keys), verdict)
        pieces = _run(data, keys, tasks, writer)
        if not pieces:  # An empty file puts the columns on record.
            empty = pa.RecordBatch.from_pylist([], schema)
            pieces = [replace(writer, resources={}).write_piece(empty, [])]
        output.commit([it.name for it in pieces if it.name and Written(*it.written).files])
    job.warn()
    _warn_once_each(pieces)
    return Written(*map(sum, zip(*(it.written for it in pieces), strict=True)))


def _run(
    data: DataFrame, keys: dict[int, str], tasks: int | None, writer: PieceWriter
) -> list[Piece]:
    """The pieces that Spark commits, in order."""
    # Spark would take a dot in a name for a path.
    rows = data.toDF(*(f"c{i}" for i in range(len(writer.names))))
    if keys:
        rows = shuffle.by_range(rows, keys, writer.layout, tasks, writer.resources)
    elif tasks:
        rows = rows.repartition(tasks)
    sink = register_with(data.sparkSession, _Sink, piece_writer=writer)
    with shuffle.quick_batches(data):
        rows.write.format(sink).mode("append").save()
    return [Piece(**it) for it in json.loads(writer.verdict.read_text()) if it["name"]]


def _warn_once_each(pieces: list[Piece]) -> None:
    """Tasks give the same warnings, but for their figures."""
    messages = (message for piece in pieces for message in piece.warnings)
    for message in {"".join(filter(str.isalpha, it)): it for it in messages}.values():
        warnings.warn(message, DataWarning, stacklevel=3)
