"""Moves rows to the task that writes their range of the layout's order.

Rows cross Spark's shuffle in parcels of Arrow data, so that the JVM converts each row only once.
A row's range depends on its values and its sender alone, so a sender that runs again agrees.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from math import ceil
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext
from pyspark.sql import DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema

from pqfmt import _native
from pqfmt._job import Job, Resources
from pqfmt.layout import Layout, settings
from pqfmt.spark.types import leaf_types

KEY_OPTIONS = "partition_by", "bucket_by", "sort", "zorder", "hilbert"
SENDER = "pqfmt sender"
LABELS = "range", "sender", "parcel", "offset"
FRAGMENT = pa.schema([*((name, pa.int32()) for name in LABELS), ("bytes", pa.binary())])

BYTES_PER_TASK = 512 << 20
BYTES_PER_VALUE = 12  # A guess, between a number's and a short string's.
LEAST_ROWS_PER_TASK = 500_000
SAMPLES_PER_TASK, LEAST_SAMPLES, MOST_SAMPLES = 200, 20_000, 1_000_000
BYTES_SPLIT_AT_ONCE = 16 << 20
BYTES_PER_FRAGMENT = 16 << 10
BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"
BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
NO_BYTE_LIMIT, ROWS_PER_BATCH, SPARKS_ROWS_PER_BATCH = 2**31 - 1, 4096, 10_000
UNBOUNDED_TYPES = "string", "char", "varchar", "binary", "array", "map", "struct"


@contextmanager
def quick_batches(rows: DataFrame) -> Iterator[None]:
    """Limits this thread's batches by rows alone, if that is safe. The session's settings win.

    Spark otherwise measures a batch after every row, which takes longer than converting the row.
    """
    session, context = rows.sparkSession, rows.sparkSession.sparkContext
    is_safe = 0 < int(session.conf.get(BATCH_ROWS)) <= SPARKS_ROWS_PER_BATCH and not any(
        it.dataType.typeName() in UNBOUNDED_TYPES for it in rows.schema
    )
    wanted = {BATCH_BYTES: str(NO_BYTE_LIMIT), BATCH_ROWS: str(ROWS_PER_BATCH)} if is_safe else {}
    before = {name: context.getLocalProperty(name) for name in wanted}
    try:
        for name, value in wanted.items():
            context.setLocalProperty(name, value)
        yield
    finally:
        for name, value in before.items():
            context.setLocalProperty(name, value)


def by_range(
    rows: DataFrame, keys: dict[int, str], layout: Layout, tasks: int | None, resources: Resources
) -> DataFrame:
    """Parcels, in a partition for each range. `keys` names the key columns, by position."""
    total = rows.count()
    tasks = tasks or _task_count(rows, total)
    wanted = min(max(tasks * SAMPLES_PER_TASK, LEAST_SAMPLES), MOST_SAMPLES)
    sample = (
        rows.select(*(rows[i] for i in keys), functions.spark_partition_id())
        .sample(min(wanted / max(total, 1), 1.0), seed=0)
        .toArrow()
        .rename_columns([*keys.values(), SENDER])
    )
    order = cast(Layout, {name: it for name, it in layout.items() if name in KEY_OPTIONS})
    return (
        rows.mapInArrow(
            Sender(sample, list(keys), order, tasks, resources).send, from_arrow_schema(FRAGMENT)
        )
        .repartitionById(tasks, "range")
        .sortWithinPartitions(*LABELS[1:])  # Ties then keep the input's order.
    )


def _task_count(rows: DataFrame, total: int) -> int:
    """One for each core, if there are rows enough, and more if they would not fit in memory."""
    size = total * sum(BYTES_PER_VALUE for _ in leaf_types(rows.schema))
    cores: int = rows.sparkSession.sparkContext.defaultParallelism
    rounds = ceil(size / BYTES_PER_TASK / cores)
    return rounds * cores if rounds > 1 else max(min(cores, total // LEAST_ROWS_PER_TASK), 1)


@dataclass(frozen=True)
class Sender:
    sample: pa.Table
    keys: list[int]
    order: Layout
    count: int
    resources: Resources

    def send(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        layout = _native.layout(Job(**self.resources).handle, list(settings(self.order)))
        ranges = _native.ranges(layout, self.sample.__arrow_c_stream__(), self.count)
        sender = TaskContext.get().partitionId()
        parcels = (
            parcel
            for rows in _gather(batches)
            for parcel in _split(rows, self._find(ranges, rows, sender))
        )
        for parcel, (number, rows) in enumerate(parcels):
            yield _pack(rows, [number, sender, parcel])

    def _find(self, ranges: _native.Ranges, rows: pa.RecordBatch, sender: int) -> pa.Array:
        keys = rows.select(self.keys)
        keys = keys.append_column(SENDER, _constant(sender, len(rows)))
        found = _native.find_ranges(ranges, keys.__arrow_c_stream__(), len(rows))
        return pa.Array.from_buffers(pa.uint32(), len(rows), [None, pa.py_buffer(found)])


def _gather(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Larger batches, so that parcels are not tiny where ranges are many."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= BYTES_SPLIT_AT_ONCE:
            yield pa.concat_batches(held)
            held, size = [], 0
    if held:
        yield pa.concat_batches(held)


def _split(rows: pa.RecordBatch, numbers: pa.Array) -> Iterator[tuple[int, pa.RecordBatch]]:
    order = pc.sort_indices(numbers)  # It is stable.
    runs = pc.run_end_encode(numbers.take(order))
    start = 0
    for number, end in zip(runs.values.to_pylist(), runs.run_ends.to_pylist(), strict=True):
        yield number, rows.take(order[start:end])
        start = end


def _constant(value: int, count: int) -> pa.Array:
    return pa.repeat(pa.scalar(value, pa.int32()), count)


def _pack(rows: pa.RecordBatch, labels: list[int]) -> pa.RecordBatch:
    """A parcel in fragments, as Spark's batches may be limited only by their count of rows."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_batch(rows)
    data = sink.getvalue()
    offsets = pa.array([*range(0, len(data), BYTES_PER_FRAGMENT), len(data)], pa.int32())
    count = len(offsets) - 1
    fragments = pa.Array.from_buffers(pa.binary(), count, [None, offsets.buffers()[1], data])
    columns = [*(_constant(it, count) for it in labels), offsets[:count], fragments]
    return pa.record_batch(columns, FRAGMENT)


def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    wanted = ["sender", "parcel", "bytes"]
    fragments = (
        row for it in batches for row in zip(*it.select(wanted).to_pydict().values(), strict=True)
    )
    for _, parcel in groupby(fragments, lambda it: it[:2]):
        yield from pa.ipc.open_stream(b"".join(data for *_, data in parcel))
