"""Gives each scan of a DataFrame a reader of its own, with its own filters and columns.

Spark 4.1 keeps one reader for a Python data source's DataFrame, the last that was given filters,
and uses it for every scan: in later queries, and on both sides of a union or a join. Nothing in
Python can tell those scans apart. So Spark is handed DefaultSource.java, which wraps a new Python
source around each. The compiler that Spark has for its own generated code builds it, on the driver.
"""

import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark import SparkFiles
from pyspark.sql import SparkSession

from pqfmt.errors import UnsupportedError
from pqfmt.spark.tasks import context_of

SUBMITS_LOADERS = {
    "org.apache.spark.util.MutableURLClassLoader",
    "org.apache.spark.util.ChildFirstURLClassLoader",
}


def install(session: SparkSession) -> None:
    """Makes `format("pqfmt")` known to the driver."""
    try:
        _add_class(context_of(session)._jvm)
    except Py4JError as error:
        raise UnsupportedError(
            f"pqfmt's data source is made for Spark 4.1, and does not fit this Spark "
            f"{session.version}; spark.read.parquet reads the same files"
        ) from error
    session.conf.set("spark.sql.python.filterPushdown.enabled", "true")


def _add_class(jvm: Any) -> None:
    loader = above = jvm.java.lang.Thread.currentThread().getContextClassLoader()
    while above := above.getParent():  # Only spark-submit's own is seen by all threads.
        if above.getClass().getName() in SUBMITS_LOADERS:
            loader = above
    if loader.getResource("pqfmt/DefaultSource.class"):
        return
    compiler = jvm.org.codehaus.janino.SimpleCompiler()
    compiler.cook(files(__package__).joinpath("DefaultSource.java").read_text())
    root = Path(tempfile.mkdtemp(dir=SparkFiles.getRootDirectory()))  # Spark removes it on exit.
    (root / "pqfmt").mkdir()
    for name, code in compiler.getBytecodes().items():
        (root / f"{name.replace('.', '/')}.class").write_bytes(code)
    loader.addURL(jvm.java.net.URL(f"{root.as_uri()}/"))
