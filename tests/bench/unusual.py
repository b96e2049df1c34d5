"""Writing and reading data of other shapes and from Spark, to show that the speed is general."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import tables
from bench.arrow import reading
from bench.data import SALES, Data, File, foreign
from bench.queries import STARS, sql_race
from bench.race import Group, Race
from bench.writing import Job
from support.peers import sql_string
from support.spark import start_spark


def generated(table: str, data: Data) -> Path:
    return data.copy(f"{table}.parquet", tables.unusual(data.scale)[table])


def few_rows(data: Data) -> Path:
    return data.copy("few_rows.parquet", f"FROM {sql_string(SALES(data))} LIMIT 1000")


def by_spark(data: Data) -> Path:
    def write(path: Path) -> None:
        with tempfile.TemporaryDirectory(dir=data.folder) as scratch:
            session = start_spark(Path(scratch))
            try:
                session.read.parquet(str(SALES(data))).coalesce(1).write.parquet(f"{scratch}/out")
            finally:
                session.stop()
            next(Path(scratch, "out").glob("*.parquet")).rename(path)

    return data.file("fact_sales.spark.parquet", write)


def star_by_spark(data: Data) -> Race:
    star = STARS["star query"]
    return sql_race(data, star.sql, star.twin, star.files(data) | {"fact_sales": by_spark(data)})


def nested_query(data: Data) -> Race:
    sql = (
        "SELECT t.place.city AS city, avg(t.place.score) AS score FROM t "
        "WHERE t.place.score > 1000 AND NOT array_contains(items, 7) GROUP BY 1"
    )
    return sql_race(data, sql, None, {"t": data.nested()})


SHAPES: dict[str, File] = {
    "mostly null": partial(generated, "mostly_null"),
    "long strings": partial(generated, "long_strings"),
    "decimals": partial(generated, "decimals"),
    "1,000 columns": partial(generated, "thousand_columns"),
    "1,000 rows": few_rows,
}
CASES: dict[str, Callable[[Data], Race]] = {
    "JSON array to Parquet": Job(foreign("events", 0.1), "json").race,
    "rewrite nested": Job(Data.nested).race,
    **{f"rewrite {name}": Job(file).race for name, file in SHAPES.items()},
    **{f"read {name}": partial(reading, file) for name, file in SHAPES.items()},
    "read sales, written by Spark": partial(reading, by_spark),
    "star, written by Spark": star_by_spark,
    "query on nested data": nested_query,
}
UNUSUAL_GROUP = Group("unusual", "Writing and reading other shapes", None, CASES)
