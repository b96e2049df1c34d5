"""Printing, verifying, adding Bloom filters and compacting."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.csv
import pyarrow.parquet as pq

from bench.answers import fingerprint
from bench.arrow import reading
from bench.data import EVENTS, SALES, Data, File, foreign
from bench.race import Command, Group, Race
from bench.writing import Job, check_written
from support.peers import duckdb_files, sql_string
from support.tools import pqinspect, pqquery, pqwrite

# Text is several times the size of Parquet, so a quarter of the rows are printed.
SOME_SALES, SOME_EVENTS = foreign("fact_sales", 0.25), foreign("events", 0.25)


def printing(file: File, text_format: str, data: Data) -> Race:
    source, output, is_csv = file(data), data.output, text_format == "csv"
    original = data.duckdb.read_parquet(str(source))
    expected = cache(lambda: fingerprint(original, original))
    types = dict(zip(original.columns, map(str, original.types), strict=True))

    def check(_: object) -> None:
        read = partial(data.duckdb.read_csv, header=True) if is_csv else data.duckdb.read_json
        assert fingerprint(read(str(output), columns=types), original) == expected(), "rows differ"

    def polars() -> None:
        rows = pl.scan_parquet(source)
        (rows.sink_csv if is_csv else rows.sink_ndjson)(output)

    def arrow() -> None:
        pyarrow.csv.write_csv(pq.read_table(source), output)

    duckdb_format = "csv" if is_csv else "json"
    sql = f"COPY (FROM {sql_string(source)}) TO {sql_string(output)} (FORMAT {duckdb_format})"
    peers: dict[str, list[Callable[[], Any]]] = {
        "Polars": [polars],
        "DuckDB": [partial(data.duckdb.execute, sql)],
        "pyarrow": [arrow] if is_csv else [],
    }
    args: list[object] = ["--format", text_format, "-t", f"t={source}", "SELECT * FROM t"]
    return Race(Command(pqquery, args, output), peers, check, output, sql)


def verifying(file: File, data: Data) -> Race:
    """The peers only read every value. DuckDB drops the rows, as we do."""
    path, read = file(data), reading(file, data)
    rows, sql = pq.read_metadata(path).num_rows, f"EXPLAIN ANALYZE FROM {sql_string(path)}"

    def check(result: Any) -> None:
        if isinstance(result, bytes):
            report = json.loads(result)
            assert report["ok"] and report["rows"] == rows, report
        elif isinstance(result, str):
            assert f"{rows:,} rows" in result, result
        else:
            read.check(result)

    peers = {"DuckDB": [lambda: data.duckdb.execute(sql).fetchone()[1]], **read.peers}
    ours = Command(pqinspect, ["verify", path, "--format", "json"])
    return Race(ours, peers, check, duckdb_sql=sql)


def adding_filters(data: Data) -> Race:
    """The peers must rewrite a file to give it filters. They are not asked to make any."""
    args: list[object] = [SALES(data), "-o", data.output, "--index-only", "--bloom", "user_id"]
    return replace(Job(SALES).race(data), ours=Command(pqwrite, args))


def compacting(data: Data) -> Race:
    """The peers write one file, and then remove the small ones."""
    source, output = SOME_SALES(data), data.output
    merged = output / "merged"

    def split(folder: Path) -> None:
        rows = pq.read_table(source)
        folder.mkdir()
        for first in range(0, len(rows), 2500):
            pq.write_table(rows.slice(first, 2500), folder / f"part-{first:09}.parquet")

    def then_remove(write: Callable[[], object]) -> None:
        write()
        for small in output.glob("part-*"):
            small.unlink()
        merged.rename(output / "merged.parquet")

    def copy(folder: Path, target: Path) -> str:
        return f"COPY (FROM {duckdb_files(folder)}) TO {sql_string(target)} (FORMAT parquet)"

    pieces = data.file("fact_sales.pieces", split)
    writers = {
        "Polars": lambda: pl.scan_parquet(output / "part-*").sink_parquet(
            merged, compression="snappy"
        ),
        "DuckDB": lambda: data.duckdb.execute(copy(output, merged)),
        "pyarrow": lambda: pq.write_table(pq.read_table(output), merged),
    }
    return Race(
        Command(pqwrite, [output, "--compact", "--compression", "snappy"]),
        {peer: [partial(then_remove, write)] for peer, write in writers.items()},
        check_written(data, source, output),
        output,
        copy(pieces, output),
        prepare=partial(shutil.copytree, pieces, output, copy_function=os.link),
    )


CHORES_GROUP = Group(
    "chores",
    "Printing, verifying and upkeep",
    None,
    {
        "print sales as CSV": partial(printing, SOME_SALES, "csv"),
        "print events as CSV": partial(printing, SOME_EVENTS, "csv"),
        "print sales as JSON": partial(printing, SOME_SALES, "jsonl"),
        "print events as JSON": partial(printing, SOME_EVENTS, "jsonl"),
        "verify sales": partial(verifying, SALES),
        "verify events": partial(verifying, EVENTS),
        "add a Bloom filter": adding_filters,
        "compact small files": compacting,
    },
)
