"""A Spark session that stays on loopback."""

import os
import sys
from pathlib import Path
from typing import Any


def start_spark(scratch: Path, overrides: dict[str, str] | None = None) -> Any:
    from pyspark.sql import SparkSession

    java = Path(sys.prefix, "lib/jvm")
    if java.exists():
        os.environ["JAVA_HOME"] = str(java)
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable
    )
    settings = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
    }
    return SparkSession.builder.config(map=settings | (overrides or {})).getOrCreate()
