"""The groups that race SQL queries."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from bench.answers import assert_same_rows
from bench.data import Data
from bench.race import Command, Group, Race, snappy_floor
from support.peers import duckdb_files, sql_string
from support.tools import pqquery, table_options

Files = dict[str, Path]
# pyarrow has no SQL, so each query has a twin that calls its functions.
ArrowQuery = Callable[[Files], pa.Table]
# A column, an operator and a value, as pyarrow's filters have them.
Condition = tuple[str, str, Any]


def sql_race(data: Data, sql: str, twin: ArrowQuery | None, *layouts: Files) -> Race:
    """We read the last of the layouts. The peers try each."""

    def for_duckdb(files: Files) -> str:
        views = (
            f"{name} AS NOT MATERIALIZED (FROM {duckdb_files(path)})"
            for name, path in files.items()
        )
        rest = f", {sql.removeprefix('WITH')}" if sql.startswith("WITH") else sql
        return f"WITH {', '.join(views)} {rest}"

    def polars(files: Files, engine: Any) -> Any:
        frames = {name: pl.scan_parquet(path) for name, path in files.items()}
        return pl.SQLContext(frames).execute(sql).collect(engine=engine)

    tried = layouts[::-1]
    peers: dict[str, list[Callable[[], Any]]] = {
        "DuckDB": [partial(data.arrow, for_duckdb(files)) for files in tried],
        "Polars": [partial(polars, f, e) for f in tried for e in ("streaming", "in-memory")],
        "pyarrow": [partial(twin, files) for files in tried] if twin else [],
    }
    expected = cache(lambda: data.arrow(for_duckdb(layouts[0])))
    return Race(
        Command(pqquery, ["--format", "csv", *table_options(layouts[-1]), sql]),
        peers,
        lambda result: assert_same_rows(result, expected()),
        duckdb_sql=for_duckdb(layouts[-1]),
    )


def literal(value: Any) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(literal, value))})"
    if isinstance(value, datetime.date):
        return f"DATE '{value}'"
    return sql_string(value) if isinstance(value, str) else str(value)


def between(column: str, low: Any, high: Any) -> list[Condition]:
    return [(column, ">=", low), (column, "<=", high)]


def read(path: Path, columns: list[str], where: list[Condition]) -> pa.Table:
    partitioning = ds.partitioning(pa.schema({"event_date": pa.date32()}), flavor="hive")
    dataset = ds.dataset(path, partitioning=partitioning if path.is_dir() else None)
    return dataset.to_table(columns, filter=pq.filters_to_expression(where) if where else None)


@dataclass(frozen=True)
class Join:
    table: str
    foreign_key: str
    key: str
    where: list[Condition]
    columns: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Star:
    """A filtered table and its dimensions, from which both the SQL and its twin follow.

    Joins are listed most selective first, which is the order that Polars and pyarrow run.
    """

    table: str
    where: list[Condition]
    joins: list[Join]
    columns: list[str] = field(default_factory=list)
    # If set, "a", "a * b" or "a - b" is summed for each combination of the other columns.
    total: str = ""

    @property
    def outputs(self) -> list[str]:
        return self.columns + [column for join in self.joins for column in join.columns]

    @property
    def sql(self) -> str:
        columns = self.outputs
        # Polars sums 32-bit integers in 32 bits. Every engine is given the same cast.
        measure = f"CAST({self.total} AS BIGINT)" if self.table == "lineorder" else self.total
        total = [f"sum({measure}) AS total"] if self.total else []
        sql = f"SELECT {', '.join(columns + total)} FROM {self.table}"
        for join in self.joins:
            sql += (
                f" JOIN {join.table} ON {self.table}.{join.foreign_key} = {join.table}.{join.key}"
            )
        where = self.where + [condition for join in self.joins for condition in join.where]
        sql += " WHERE " + " AND ".join(f"{c} {op} {literal(value)}" for c, op, value in where)
        if columns and total:
            sql += f" GROUP BY {', '.join(columns)} ORDER BY {', '.join(columns)}"
        return sql

    def twin(self, files: Files) -> pa.Table:
        words = self.total.split()
        keys = [join.foreign_key for join in self.joins]
        rows = read(files[self.table], self.columns + words[::2] + keys, self.where)
        for join in self.joins:
            dimension = read(files[join.table], [join.key, *join.columns], join.where)
            rows = rows.join(dimension, join.foreign_key, join.key, join_type="inner")
        result = rows.select(self.outputs)
        if not words:
            return result
        measure = rows[words[0]]
        if words[1:]:
            measure = {"*": pc.multiply, "-": pc.subtract}[words[1]](measure, rows[words[2]])
        grouped = result.append_column("total", measure).group_by(self.outputs)
        result = grouped.aggregate([("total", "sum")])
        return result.sort_by([(column, "ascending") for column in result.column_names])

    def files(self, data: Data) -> Files:
        return {name: data.foreign(name) for name in [self.table, *(j.table for j in self.joins)]}

    def race(self, data: Data, ours: Path | None = None) -> Race:
        foreign = self.files(data)
        layouts = [foreign, foreign | {self.table: ours}] if ours else [foreign]
        return sql_race(data, self.sql, self.twin, *layouts)


def sales(store: Condition, product: Condition, grouped: bool = False) -> Star:
    return Star(
        "fact_sales",
        [("sale_date", ">=", datetime.date(2024, 10, 1))],
        [
            Join(
                "dim_products", "product_id", "id", [product], [] if grouped else ["product_name"]
            ),
            Join("dim_stores", "store_id", "id", [store], ["store_name"]),
        ],
        [] if grouped else ["sale_date", "amount"],
        "amount" if grouped else "",
    )


EUROPE, ELECTRONICS = ("region", "=", "Europe"), ("category", "=", "Electronics")
STARS = {
    "star query": sales(EUROPE, ELECTRONICS),
    "grouped": sales(EUROPE, ELECTRONICS, grouped=True),
    "scattered": sales(("format", "=", "mall"), ("brand", "=", "Brand 7")),
}


def foreign_star(star: Star, data: Data) -> Race:
    race = star.race(data)
    columns = ["store_id", "product_id", "sale_date", "amount"]
    race.floor = partial(snappy_floor, data.foreign("fact_sales"), columns)
    return race


def clustered_star(star: Star, data: Data) -> Race:
    layout = ["--bloom", "user_id", "--zorder", "store_id,product_id"]
    return star.race(data, data.ours("fact_sales.zorder.parquet", "fact_sales", *layout))


def event_values(data: Data, column: str, count: int) -> list[Any]:
    """Values from the middle of the table, so that a lookup finds something."""
    file = pq.ParquetFile(data.foreign("events"))
    values = file.read_row_group(file.num_row_groups // 2, [column])[column]
    return list(values[:count].to_pylist())


def lookup(column: str, count: int, data: Data) -> Race:
    values = event_values(data, column, count)
    where = (column, "=", values[0]) if count == 1 else (column, "in", values)
    blooms = ["--bloom", "user_id", "--bloom", "session_id"]
    ours = data.ours("events.bloom.parquet", "events", *blooms)
    return Star("events", [where], [], ["event_id", "kind", "value"]).race(data, ours)


def user_on_date(data: Data) -> Star:
    where = [(key, "=", event_values(data, key, 1)[0]) for key in ("user_id", "event_date")]
    return Star("events", where, [], ["event_id", "kind", "value"])


def event_lake(data: Data) -> Path:
    layout = ["--partition-by", "event_date", "--zorder", "user_id", "--bloom", "user_id"]
    return data.ours("events.lake", "events", *layout)


def general(sql: str, twin: ArrowQuery | None, data: Data) -> Race:
    files = {name: data.foreign(name) for name in ("fact_sales", "events") if name in sql}
    return sql_race(data, sql, twin, files)


def grouped(table: str, key: str, column: str, function: str, files: Files) -> pa.Table:
    rows = read(files[table], [key, column], [])
    return rows.group_by(key).aggregate([(column, function)])


def top(rows: pa.Table, count: int) -> pa.Table:
    """By the second column, descending, and then the first."""
    keys = [(rows.column_names[1], "descending"), (rows.column_names[0], "ascending")]
    return rows.take(pc.select_k_unstable(rows, count, keys))


def count_matches(files: Files) -> pa.Table:
    matches = pc.match_substring(ds.field("url"), "offers/item-12")
    return pa.table({"n": [ds.dataset(files["events"]).count_rows(filter=matches)]})


def count_users(files: Files) -> pa.Table:
    users = read(files["fact_sales"], ["user_id"], [])["user_id"]
    return pa.table({"n": [pc.count_distinct(users)]})


def sales_by_kind(files: Files) -> pa.Table:
    events = read(files["events"], ["event_id", "kind"], [])
    facts = read(files["fact_sales"], ["sale_id", "amount"], [])
    joined = facts.join(events, "sale_id", "event_id", join_type="inner")
    return joined.group_by("kind").aggregate([("amount", "sum")])


def sales_of_buyers(files: Files) -> pa.Table:
    buyers = read(files["events"], ["user_id", "value"], [("kind", "=", "purchase")])
    facts = read(files["fact_sales"], ["user_id", "sale_date"], [])
    joined = facts.join(buyers, "user_id", join_type="inner")
    return joined.group_by("sale_date").aggregate([("value", "sum")])


GENERAL: dict[str, tuple[str, ArrowQuery | None]] = {
    "5 groups": (
        "SELECT kind, avg(value) AS mean FROM events GROUP BY kind",
        partial(grouped, "events", "kind", "value", "mean"),
    ),
    "10,000 groups": (
        "SELECT store_id, sum(amount) AS total FROM fact_sales GROUP BY store_id",
        partial(grouped, "fact_sales", "store_id", "amount", "sum"),
    ),
    "2M groups": (
        "SELECT user_id, sum(amount) AS total FROM fact_sales GROUP BY user_id "
        "ORDER BY total DESC, user_id LIMIT 100",
        lambda files: top(grouped("fact_sales", "user_id", "amount", "sum", files), 100),
    ),
    "string keys": (
        "SELECT url, count(value) AS n FROM events GROUP BY url ORDER BY n DESC, url LIMIT 100",
        lambda files: top(grouped("events", "url", "value", "count", files), 100),
    ),
    "count distinct": ("SELECT count(DISTINCT user_id) AS n FROM fact_sales", count_users),
    "LIKE": ("SELECT count(*) AS n FROM events WHERE url LIKE '%offers/item-12%'", count_matches),
    "top N": (
        "SELECT sale_id, amount, store_id FROM fact_sales ORDER BY amount DESC, sale_id LIMIT 100",
        lambda files: top(read(files["fact_sales"], ["sale_id", "amount", "store_id"], []), 100),
    ),
    "large join, dense keys": (
        "SELECT kind, sum(amount) AS total FROM fact_sales s "
        "JOIN events e ON s.sale_id = e.event_id GROUP BY kind",
        sales_by_kind,
    ),
    "large join, sparse keys": (
        "SELECT sale_date, sum(value) AS total FROM fact_sales s "
        "JOIN events e ON s.user_id = e.user_id WHERE kind = 'purchase' GROUP BY sale_date",
        sales_of_buyers,
    ),
    "window": (
        "SELECT kind, count(*) AS n FROM (SELECT kind, row_number() OVER "
        "(PARTITION BY user_id ORDER BY ts, event_id) AS nth FROM events) AS numbered "
        "WHERE nth = 2 GROUP BY kind",
        None,
    ),
}

STAR_GROUP = Group(
    "star", "Star, foreign files", 2, {n: partial(foreign_star, s) for n, s in STARS.items()}
)
LAYOUT_GROUP = Group(
    "layout", "Star, our layout", 3, {n: partial(clustered_star, s) for n, s in STARS.items()}
)
LOOKUP_GROUP = Group(
    "lookup",
    "Lookups, with Bloom filters",
    4,
    {
        "integer": partial(lookup, "user_id", 1),
        "IN list": partial(lookup, "user_id", 5),
        "string": partial(lookup, "session_id", 1),
    },
)
GENERAL_GROUP = Group(
    "sql", "General SQL, foreign files", 2, {n: partial(general, *q) for n, q in GENERAL.items()}
)
