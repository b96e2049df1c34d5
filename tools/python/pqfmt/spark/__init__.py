"""Spark as the distributed engine. See docs/spark.md."""

from pqfmt._job import needing
from pqfmt.errors import UnsupportedError

with needing("spark"):
    import pyspark

    if tuple(map(int, pyspark.__version__.split(".")[:2])) < (4, 1):
        raise UnsupportedError(f"this needs PySpark 4.1 or later, not {pyspark.__version__}")

    from pqfmt.spark.reading import read, register
    from pqfmt.spark.writing import write

__all__ = ["read", "register", "write"]
