"""Rewrites a table's partitions, and commits them at once."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, cast

import pyarrow as pa

from pqfmt._job import Job, Resources, byte_count, names
from pqfmt.errors import ConflictError, UsageError
from pqfmt.lake import statistics
from pqfmt.lake.table import NewFile, Partition, Snapshot
from pqfmt.layout import FileLayout, Layout, blooms, sort_keys
from pqfmt.optimizing import Optimized
from pqfmt.querying import read
from pqfmt.stores.manifest import Manifest
from pqfmt.writing import write_local

PLACE = "_pqfmt_partition"
SMALL_PARTITION = 8 << 20


@dataclass(frozen=True)
class Rewrite:
    """One partition's work. It can be pickled, and run more than once: each run has new names."""

    manifest: Manifest
    directory: str
    layout: FileLayout
    resources: Resources

    def run(self) -> list[NewFile]:
        job, store, run = Job(**self.resources), self.manifest.store, uuid.uuid4()
        files: list[NewFile] = []
        try:
            with job.scratch() as scratch:
                output = os.path.join(scratch, "output")
                write_local(job, self.manifest, output, cast(Layout, self.layout))
                for name in sorted(it for it in os.listdir(output) if it.endswith(".parquet")):
                    local = os.path.join(output, name)
                    described = statistics.gather(local, self.manifest.columns)
                    files.append(
                        NewFile(f"{self.directory}/part-{len(files):05}-{run}.parquet", described)
                    )
                    store.put(local, files[-1].name)
        except BaseException:
            store.discard(it.name for it in files)
            raise
        job.warn()
        return files


def _run_here(
    tasks: list[Rewrite], resources: Resources, discard: Callable[[list[NewFile]], None]
) -> list[list[NewFile]]:
    """Large partitions take turns with all threads. Small ones mostly wait for the disk or the
    store, so they go side by side. After a failure, `discard` gets each finished result."""
    results: dict[int, list[NewFile]] = {}

    def run(place: int, task: Rewrite) -> None:
        results[place] = task.run()

    small = {
        place: replace(task, resources={**resources, "threads": 1})
        for place, task in enumerate(tasks)
        if sum(task.manifest.files["size"].to_pylist()) < SMALL_PARTITION
        and not resources.get("memory_limit")
    }
    pool = ThreadPoolExecutor(resources.get("threads") or 2 * len(os.sched_getaffinity(0)))
    try:
        if len(small) > 1:
            list(pool.map(run, small, small.values()))
        for place in sorted(set(range(len(tasks))) - set(results)):
            run(place, tasks[place])
    except BaseException:
        pool.shutdown(cancel_futures=True)
        for files in results.values():
            discard(files)
        raise
    return [results[place] for place in range(len(tasks))]


def optimize_table(
    snapshot: Snapshot, where: str | None, spark: Any, resources: Resources, given: FileLayout
) -> Optimized:
    partitions = _matching(snapshot.partitions(), where)
    layout = _settle(given, snapshot.wanted_layout(), partitions[0]) if partitions else given
    if not _order_columns(given) and not blooms(layout):
        partitions = [it for it in partitions if _needs_resizing(it, layout)]
    if not partitions:
        return Optimized(version=snapshot.version)

    if spark is not None:
        from pqfmt.spark.tasks import map_tasks, task_resources

        resources = task_resources(spark, resources)
    tasks = [Rewrite(it.manifest, it.directory, layout, resources) for it in partitions]
    results: list[list[NewFile]] = []
    may_be_committed = False
    try:
        if spark is None:
            results = _run_here(tasks, resources, results.append)
        else:
            results = map_tasks(spark, Rewrite.run, tasks, results.append)
        may_be_committed = True
        version = snapshot.commit(list(zip(partitions, results, strict=True)), layout)
    except BaseException as error:
        if not may_be_committed or isinstance(error, ConflictError):
            tasks[0].manifest.store.discard(it.name for files in results for it in files)
        raise
    old = [size for it in partitions for size in it.manifest.files["size"].to_pylist()]
    new = [it.statistics for files in results for it in files]
    return Optimized(
        version=version,
        partitions=len(partitions),
        rows=sum(it.rows for it in new),
        files_removed=len(old),
        bytes_removed=sum(old),
        files_added=len(new),
        bytes_added=sum(it.size for it in new),
    )


def _matching(partitions: list[Partition], where: str | None) -> list[Partition]:
    if where is None or not partitions:
        return partitions
    types = {name: value.type for it in partitions for name, value in it.values.items()}
    columns = {
        name: pa.array([it.values.get(name, pa.scalar(None, type_)) for it in partitions], type_)
        for name, type_ in types.items()
    }
    try:
        chosen = read(pa.table({**columns, PLACE: range(len(partitions))}), PLACE, where)
    except UsageError as error:
        raise UsageError(
            f"`where` sees only partition fields ({', '.join(types)}): {error}"
        ) from None
    return [partitions[i] for i in pa.table(chosen)[PLACE].to_pylist()]


def _order_columns(layout: FileLayout) -> list[str]:
    sorted_by = [column for column, _ in sort_keys(layout)]
    return names(layout.get("zorder")) + names(layout.get("hilbert")) + sorted_by


def _settle(given: FileLayout, wanted: FileLayout, partition: Partition) -> FileLayout:
    """The caller's options, and the table's where the caller gives none."""
    schema: pa.Schema = partition.manifest.columns
    stored = {name.lower() for name in schema.names}
    for column in _order_columns(given) + list(blooms(given)):
        if column.lower() in {name.lower() for name in partition.values} - stored:
            raise UsageError(f"{column} is a partition column, so it has one value in each file")
    # A property may have outlived its column.
    leaves = {".".join(it.path).lower() for it in statistics.leaves(schema)} | stored
    filters = {
        name.lower(): (name, it) for name, it in blooms(wanted).items() if name.lower() in leaves
    }
    for name, bloom in blooms(given).items():
        if isinstance(given["bloom"], dict) or name.lower() not in filters:
            filters[name.lower()] = name, bloom
    chosen = cast(FileLayout, {name: it for name, it in given.items() if it is not None})
    if _order_columns(given):
        wanted = {**wanted, "sort": None}
    return {**wanted, **chosen, "bloom": dict(filters.values())}


def _needs_resizing(partition: Partition, layout: FileLayout) -> bool:
    """Whether there are small files to merge, or one to split."""
    target = byte_count("file_size", layout["file_size"])
    sizes: list[int] = partition.manifest.files["size"].to_pylist()
    return sum(size < target / 2 for size in sizes) > 1 or max(sizes) > 2 * target
