"""pqfmt.spark.write against Spark's own shuffle, sort and write, in one warm session."""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench import THREADS
from bench.data import Data
from bench.queries import STARS
from bench.race import Command, Judge, Race, bytes_scanned, size_of
from bench.report import duration, markdown_table, size, times
from bench.writing import KEYS, check_written
from support.spark import start_spark
from support.tools import BUILD

SETTINGS = {
    "spark.master": f"local[{THREADS}]",
    "spark.driver.memory": "4g",
    "spark.driver.extraJavaOptions": "",  # The tests' options hold the JIT compiler back.
    "spark.sql.shuffle.partitions": str(THREADS),
}
RUNS = 2  # The first also warms the JVM up.


@dataclass(frozen=True)
class Job:
    table: str
    order: str  # "sort" or "zorder". Spark has no Z-order, and sorts for both.
    keys: list[str]
    partition: str | None = None

    def ours(self, rows: Any, output: Path) -> None:
        import pqfmt.spark

        layout: dict[str, Any] = {self.order: self.keys, "partition_by": self.partition}
        pqfmt.spark.write(rows, output, bloom="user_id", compression="snappy", **layout)

    def spark(self, rows: Any, output: Path) -> None:
        partitions = [self.partition] if self.partition else []
        keys = partitions + self.keys
        writer = rows.repartitionByRange(*keys).sortWithinPartitions(*keys).write
        writer.option("parquet.bloom.filter.enabled#user_id", "true")
        writer.parquet(str(output), partitionBy=partitions, compression="snappy")


JOBS = {
    "Z-order": Job("fact_sales", "zorder", KEYS),
    "sort": Job("fact_sales", "sort", KEYS),
    "partitions, sorted": Job("events", "sort", ["ts"], "event_date"),
}


def measure(data: Data, job: Job, run: Callable[[], None]) -> tuple[float, list[str]]:
    """The best time; and the output's size, and the bytes that the star query reads of it."""
    race = Race(run, {}, check_written(data, data.foreign(job.table), data.output), data.output)
    seconds = min(Judge(race, 0, quick=False).time_once(run)[0] for _ in range(RUNS))
    race.check(None)
    read = None
    if job.table == "fact_sales":
        star = STARS["star query"].race(data, data.output).ours
        assert isinstance(star, Command)
        read = bytes_scanned(star)[0]
    return seconds, [size(size_of(data.output)), size(read)]


def writers(data: Data, budget: float) -> str:
    sys.path.append(str(BUILD / "python"))
    os.environ["PYTHONPATH"] = str(BUILD / "python")
    lines = []
    with tempfile.TemporaryDirectory(dir=data.folder) as scratch:
        session = start_spark(Path(scratch), SETTINGS)
        try:
            for name, job in JOBS.items():
                rows = session.read.parquet(str(data.foreign(job.table)))
                ours, our_sizes = measure(data, job, partial(job.ours, rows, data.output))
                theirs, their_sizes = measure(data, job, partial(job.spark, rows, data.output))
                timings = [duration(ours), duration(theirs), times(theirs / ours)]
                lines.append([name, *timings, *our_sizes, *their_sizes])
        finally:
            session.stop()
    sizes = ["Output", "Star query reads", "Spark: output", "Spark: star query reads"]
    return markdown_table(["Case", "pqfmt", "Spark", "Ratio", *sizes], lines)
