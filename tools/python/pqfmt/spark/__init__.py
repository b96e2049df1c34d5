"""Spark as the distributed engine. See docs/spark.md."""

from pqfmt._job import needing

with needing("spark"):
    from pqfmt.spark.reading import read, register
    from pqfmt.spark.tasks import map_tasks, task_resources
    from pqfmt.spark.writing import write

__all__ = ["map_tasks", "read", "register", "task_resources", "write"]
