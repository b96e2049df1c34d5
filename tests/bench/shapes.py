"""Queries on data of other shapes and from other writers, to show that the speed is general."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from bench.arrow import library
from bench.data import Data
from bench.queries import STARS, event_lake, sql_race, user_on_date
from bench.race import Group, Race
from bench.tables import draw
from support.peers import duckdb_files

BY_STORE = "SELECT store_id, sum(amount) AS total FROM t WHERE product_id < 500 GROUP BY store_id"


def star_after(name: str, rewrite: Callable[[Path, Path], object], data: Data) -> Race:
    star, source = STARS["star query"], data.foreign("fact_sales")
    facts = data.file(f"fact_sales.{name}.parquet", partial(rewrite, source))
    return sql_race(data, star.sql, star.twin, star.files(data) | {"fact_sales": facts})


def by_pyarrow(source: Path, path: Path, row_group_size: int | None = None) -> None:
    pq.write_table(pq.read_table(source), path, row_group_size=row_group_size)


def by_polars(source: Path, path: Path) -> None:
    pl.read_parquet(source).write_parquet(path)


def small_files(data: Data) -> Race:
    def write(folder: Path) -> None:
        rows = pq.read_table(data.foreign("fact_sales"))
        folder.mkdir()
        for number in range(int(10_000 * data.scale)):
            pq.write_table(rows.slice(number * 100, 100), folder / f"{number:05}.parquet")

    return sql_race(data, BY_STORE, None, {"t": data.file("small_files", write)})


def few_rows(data: Data, in_process: bool = False) -> Race:
    sales = duckdb_files(data.foreign("fact_sales"))
    path = data.copy("few_rows.parquet", f"FROM {sales} LIMIT 1000")
    race = sql_race(data, BY_STORE, None, {"t": path})
    return replace(race, ours=partial(library().query, path, BY_STORE)) if in_process else race


# Each table's rows and columns.
TABLES = {
    "visits": (
        4_000_000,
        f"""pow(100000, {draw("skew", 10**6)} / 1e6)::INT AS skewed,
            'customer-' || {draw("name", 200_000)} AS name,
            {draw("x", 500)} AS x, {draw("y", 400)} AS y,
            CASE WHEN {draw("rare", 100)} = 0 THEN {draw("score", 10**6)} END AS rare,
            {draw("cents", 10**9)}::DECIMAL(30, 4) AS wide_decimal""",
    ),
    "people": (
        200_000,
        f"""i::INT AS id, 'customer-' || i AS label, (i % 500)::INT AS px, (i // 500)::INT AS py,
            {draw("tier", 10)} AS tier""",
    ),
    "notes": (200_000, "i AS id, repeat(md5(i::VARCHAR), 16) || md5((-i)::VARCHAR) AS body"),
    "many_columns": (20_000, ", ".join(f"{draw(f'c{n}', 1000)} AS c{n}" for n in range(1000))),
}


def generated(sql: str, data: Data) -> Race:
    files = {
        name: data.copy(
            f"{name}.parquet", f"SELECT {columns} FROM range({int(rows * data.scale)}) t(i)"
        )
        for name, (rows, columns) in TABLES.items()
        if name in sql.split()
    }
    return sql_race(data, sql, None, files)


def by_tier(condition: str) -> str:
    return f"SELECT tier, count(*) AS n FROM visits JOIN people ON {condition} GROUP BY tier"


QUERIES = {
    "skewed join keys": by_tier("visits.skewed = people.id"),
    "string join keys": by_tier("visits.name = people.label"),
    "composite join keys": by_tier("visits.x = people.px AND visits.y = people.py"),
    "mostly null": "SELECT x, max(rare) AS most FROM visits GROUP BY x",
    "30-digit decimals": "SELECT x, sum(wide_decimal) AS total FROM visits GROUP BY x",
    "long strings": "SELECT count(*) AS n FROM notes WHERE body LIKE '%abcd%'",
    "1,000 columns": "SELECT * FROM many_columns WHERE c500 = 7",
}

SHAPES_GROUP = Group(
    "shapes",
    "Other writers and shapes of data",
    None,
    {
        "star, written by pyarrow": partial(star_after, "pyarrow", by_pyarrow),
        "star, written by Polars": partial(star_after, "polars", by_polars),
        "star, one row group": partial(
            star_after, "one_group", partial(by_pyarrow, row_group_size=1 << 26)
        ),
        "10,000 small files": small_files,
        "1,000 rows": few_rows,
        "1,000 rows, C API": partial(few_rows, in_process=True),
        "user and date": lambda data: user_on_date(data).race(data, event_lake(data)),
        **{name: partial(generated, sql) for name, sql in QUERIES.items()},
    },
)
