"""OPTIMIZE, for a Delta or Iceberg table."""

from typing import Any, NamedTuple, Unpack

from pqfmt._job import PathLike, Resources, Size
from pqfmt.errors import UsageError
from pqfmt.layout import FileLayout, check_options
from pqfmt.sources import Source, resolve


class Optimized(NamedTuple):
    version: int | None  # Delta's version or Iceberg's snapshot id, afterwards.
    partitions: int = 0
    rows: int = 0
    files_removed: int = 0
    bytes_removed: int = 0
    files_added: int = 0
    bytes_added: int = 0


def optimize(
    table: Source,
    *,
    where: str | None = None,
    spark: Any = None,
    filesystem: Any = None,
    threads: int | None = None,
    memory_limit: Size | None = None,
    temp_dir: PathLike | None = None,
    **layout: Unpack[FileLayout],
) -> Optimized:
    """Rewrites each partition of a Delta or Iceberg table, and commits all of them at once.

    `where` is a condition on partition fields. With a SparkSession, its executors do the rewriting.
    """
    check_options(layout, FileLayout)
    snapshot = resolve(table, filesystem)
    if not hasattr(snapshot, "commit"):
        raise UsageError(
            "optimize takes a Delta or Iceberg table; rewrite plain Parquet with pqfmt.write, or "
            "merge its files with pqwrite --compact"
        )
    from pqfmt.lake.optimize import optimize_table

    resources = Resources(threads=threads, memory_limit=memory_limit, temp_dir=temp_dir)
    return optimize_table(snapshot, where, spark, resources, layout)
