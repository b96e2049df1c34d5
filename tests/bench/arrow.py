"""The groups that race the C API, inside this process like the peers."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet as pq

from bench import THREADS, tables
from bench.answers import fingerprint
from bench.data import EVENTS, SALES, Data, File
from bench.queries import sql_race
from bench.race import Group, Race
from bench.writing import check_written
from support.library import Library


@cache
def library() -> Library:
    return Library(THREADS)


def reading(file: File, data: Data, columns: list[str] | None = None) -> Race:
    path = file(data)
    like = data.duckdb.read_parquet(str(path)).select(*columns or ["*"])

    def digest(table: Any) -> Any:
        return fingerprint(data.duckdb.from_arrow(table), like)

    expected = cache(lambda: digest(pq.read_table(path, columns=columns)))

    def check(result: Any) -> None:
        table = result.to_arrow() if isinstance(result, pl.DataFrame) else result
        assert digest(table) == expected(), "rows differ"

    peers: dict[str, list[Callable[[], Any]]] = {
        "Polars": [partial(pl.read_parquet, path, columns=columns)],
        "pyarrow": [
            partial(pq.read_table, path, columns=columns),
            lambda: pq.ParquetFile(path).read(columns),
        ],
    }
    return Race(lambda: library().read(path, columns), peers, check)


def writing(file: File, data: Data) -> Race:
    path, output = file(data), data.output
    table = pq.read_table(path)
    frame = cache(lambda: pl.read_parquet(path))
    peers: dict[str, list[Callable[[], Any]]] = {
        "Polars": [lambda: frame().write_parquet(output, compression="snappy")],
        "pyarrow": [partial(pq.write_table, table, output)],
    }
    check = check_written(data, path, output)
    return Race(lambda: library().write(table, output, "snappy"), peers, check, output)


def sum_of_wide_column(data: Data) -> Race:
    def twin(files: dict[str, Path]) -> Any:
        return (
            pq.ParquetFile(files["wide"]).read(["c100"]).group_by([]).aggregate([("c100", "sum")])
        )

    return sql_race(data, "SELECT sum(c100) AS total FROM wide", twin, {"wide": data.wide()})


TABLES: dict[str, File] = {"sales": SALES, "events": EVENTS, "nested": Data.nested}
ENCODINGS: dict[str, File] = {
    name.replace("_", " "): partial(Data.encoded, name=name) for name in tables.encoded(1)
}

ARROW_GROUP = Group(
    "arrow",
    "Whole file to Arrow, and back",
    2,
    {f"read {name}": partial(reading, file) for name, file in (TABLES | ENCODINGS).items()}
    | {f"write {name}": partial(writing, file) for name, file in TABLES.items()},
)
FOOTER_GROUP = Group(
    "footer",
    "Footer of 200 columns by 100 row groups",
    4,
    {"C API": partial(reading, Data.wide, columns=["c100"]), "pqquery": sum_of_wide_column},
)
