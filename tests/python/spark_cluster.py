"""Checks pqfmt.spark on two executor processes, with tasks that fail. test_spark.py runs it."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pqfmt
import pqfmt.spark
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest
from pqfmt.spark import shuffle, tasks, writing
from pyspark import SparkFiles, TaskContext

from support.spark import start_spark

SCRATCH = Path(sys.argv[1])
MARKS, OUTPUT = SCRATCH / "marks", SCRATCH / "data/out"
ROWS = 50_000


def fails_once(step):
    """Leaves a mark of the executor, and raises in the first attempt at the second task."""
    task = TaskContext.get()
    executor = Path(SparkFiles.getRootDirectory()).resolve().name
    (MARKS / f"{step} {task.partitionId()} {task.attemptNumber()}").write_text(executor)
    if (task.partitionId(), task.attemptNumber()) == (1, 0):
        raise RuntimeError("failing on purpose")


def assert_retried_on_two_executors(step):
    assert (MARKS / f"{step} 1 1").exists()
    assert len({mark.read_text() for mark in MARKS.glob(f"{step} *")}) == 2


class FlakySender(shuffle.Sender):
    def send(self, batches):
        yield from super().send(batches)
        fails_once("send")


class FlakyWriter(writing.PieceWriter):
    def write(self, iterator):
        piece = super().write(iterator)
        fails_once("write")  # Its files are complete, as those of a speculative twin would be.
        return piece


class BrokenWriter(writing.PieceWriter):
    def write(self, iterator):
        piece = super().write(iterator)
        if TaskContext.get().partitionId() == 1:
            raise pqfmt.StorageError("the disk is full")
        return piece


def check_retries(session):
    shuffle.Sender, writing.PieceWriter = FlakySender, FlakyWriter
    rows = session.range(ROWS, numPartitions=2).selectExpr("id", "id % 97 AS x", "id % 101 AS y")
    written = pqfmt.spark.write(rows, OUTPUT, zorder=["x", "y"], bloom="id", tasks=2)
    assert (written.rows, written.files) == (ROWS, 2)
    assert_retried_on_two_executors("send")
    assert_retried_on_two_executors("write")
    assert sorted(pq.read_table(OUTPUT)["id"].to_pylist()) == list(range(ROWS))


def check_failed_job(session):
    writing.PieceWriter = BrokenWriter
    before = {it: it.read_bytes() for it in OUTPUT.iterdir()}
    with pytest.raises(pqfmt.StorageError, match="the disk is full"):
        pqfmt.spark.write(session.range(10, numPartitions=2), OUTPUT, mode="overwrite")
    assert {it: it.read_bytes() for it in OUTPUT.iterdir()} == before


def check_reading(session):
    rows = pqfmt.spark.read(session, OUTPUT, split_size="10KB").where("x = 5")
    assert sorted(rows.toArrow()["id"].to_pylist()) == list(range(5, ROWS, 97))


def check_discarding(session):
    def fails_late(number):
        if number == 2:
            raise pqfmt.DataError("damaged")
        return number

    discarded = []
    with pytest.raises(pqfmt.DataError, match="damaged"):
        tasks.map_tasks(session, fails_late, [0, 1, 2], discarded.append)
    assert discarded and set(discarded) <= {0, 1}  # The third starts only once one has finished.


def check_optimize(session):
    import deltalake
    from pqfmt.lake.optimize import Rewrite

    def flaky(task, run=Rewrite.run):
        files = run(task)
        fails_once("optimize")
        return files

    path = SCRATCH / "delta"
    for first in 0, 300:
        ids = range(first, first + 300)
        rows = pa.table({"id": ids, "x": [n % 7 for n in ids], "day": [n % 3 for n in ids]})
        deltalake.write_deltalake(path, rows, partition_by="day", mode="append")
    Rewrite.run = lambda task: flaky(task)
    done = pqfmt.optimize(path, zorder=["id", "x"], spark=session)
    assert (done.partitions, done.files_removed, done.files_added) == (3, 6, 3)
    assert_retried_on_two_executors("optimize")
    rows = deltalake.DeltaTable(path).to_pyarrow_table()
    assert sorted(rows["id"].to_pylist()) == list(range(600))
    found = pqfmt.spark.read(session, path).where("day = 1 AND id < 9").toArrow()
    assert sorted(found["id"].to_pylist()) == [1, 4, 7]


def main():
    MARKS.mkdir()
    home = SCRATCH / "home"  # Workers write inside Spark's home.
    home.mkdir()
    for part in "bin", "jars", "python":
        (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
    os.environ.update(SPARK_HOME=str(home), SPARK_SCALA_VERSION="2.13")
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.executorEnv.PYTHONPATH": os.environ["PYTHONPATH"],
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.locality.wait": "0",
        "spark.task.maxFailures": "2",
    }
    session = start_spark(SCRATCH, settings)
    try:
        check_retries(session)
        check_failed_job(session)
        check_reading(session)
        check_discarding(session)
        if find_spec("deltalake"):
            check_optimize(session)
    finally:
        session.stop()


if __name__ == "__main__":
    main()
