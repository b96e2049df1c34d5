"""The groups that race pqwrite."""

from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

from bench.answers import fingerprint
from bench.data import EVENTS, SALES, Data, File
from bench.race import Command, Group, Race
from support.peers import duckdb_files, sql_string
from support.tools import pqwrite

KEYS = ["store_id", "product_id"]


def check_written(data: Data, source: Path, output: Path) -> Any:
    """Returns a check that `output` has the rows of the Parquet file `source`."""
    original = data.duckdb.read_parquet(str(source))
    expected = cache(lambda: fingerprint(original, original))

    def check(_: object) -> None:
        written = data.duckdb.sql(f"FROM {duckdb_files(output)}")
        assert fingerprint(written, original) == expected(), "the written rows differ"

    return check


@dataclass(frozen=True)
class Job:
    file: File
    format: str = "parquet"
    order: str = ""  # "sort" or "zorder", by KEYS. The peers sort for both.
    partition: str = ""
    snappy: bool = True  # Otherwise each writer has its default codec.

    def ours(self, source: Path, output: Path) -> Command:
        args: list[object] = [source, "-o", output]
        args += ["--compression", "snappy"] if self.snappy else []
        args += [f"--{self.order}", ",".join(KEYS)] if self.order else []
        args += ["--bloom", "user_id"] if self.order == "zorder" else []
        args += ["--partition-by", self.partition] if self.partition else []
        return Command(pqwrite, args)

    def duckdb_sql(self, source: Path, output: Path) -> str:
        order = f"ORDER BY {', '.join(KEYS)}" if self.order else ""
        options = "FORMAT parquet" + (f", PARTITION_BY {self.partition}" if self.partition else "")
        return f"COPY (FROM {sql_string(source)} {order}) TO {sql_string(output)} ({options})"

    def polars(self, source: Path, output: Path) -> None:
        if self.format == "csv":
            rows = pl.scan_csv(source, try_parse_dates=True)
        elif self.format in ("jsonl", "json"):
            rows = pl.scan_ndjson(source) if self.format == "jsonl" else pl.read_json(source).lazy()
            # It infers no dates from JSON, and would otherwise do less than the others.
            rows = rows.with_columns(
                pl.col("event_date").str.to_date("%F"), pl.col("ts").str.to_datetime("%F %T%.f")
            )
        else:
            rows = pl.scan_parquet(source)
        target = (
            pl.PartitionBy(output, key=self.partition, include_key=False)
            if self.partition
            else output
        )
        rows = rows.sort(KEYS) if self.order else rows
        rows.sink_parquet(target, compression="snappy" if self.snappy else "zstd", mkdir=True)

    def pyarrow(self, source: Path, output: Path) -> None:
        if self.format == "jsonl":
            times = pa.schema({"ts": pa.timestamp("us")})
            options = pyarrow.json.ParseOptions(explicit_schema=times)
            rows = pyarrow.json.read_json(source, parse_options=options)
        else:
            rows = pyarrow.csv.read_csv(source) if self.format == "csv" else pq.read_table(source)
        if self.order:
            rows = rows.sort_by([(key, "ascending") for key in KEYS])
        if self.partition:
            pq.write_to_dataset(rows, output, [self.partition])
        else:
            pq.write_table(rows, output)

    def race(self, data: Data) -> Race:
        original, output = self.file(data), data.output
        source = original if self.format == "parquet" else data.text(original, self.format)
        check_rows = check_written(data, original, output)

        def check(result: object) -> None:
            check_rows(result)
            if self.order == "sort":
                key = pl.col(KEYS[0]).cast(pl.Int64) * 2**32 + pl.col(KEYS[1])
                assert pl.scan_parquet(output).select(key).collect().to_series().is_sorted()

        sql = self.duckdb_sql(source, output)
        return Race(
            self.ours(source, output),
            {
                "Polars": [partial(self.polars, source, output)],
                "DuckDB": [partial(data.duckdb.execute, sql)],
                "pyarrow": [] if self.format == "json" else [partial(self.pyarrow, source, output)],
            },
            check,
            output,
            sql,
        )


JOBS = {
    "CSV to Parquet": Job(SALES, "csv"),
    "JSON Lines to Parquet": Job(EVENTS, "jsonl"),
    "rewrite": Job(SALES),
    "sort": Job(SALES, order="sort"),
    "Z-order and Bloom filter": Job(SALES, order="zorder"),
    "partitions": Job(EVENTS, partition="event_date"),
}
DEFAULT_JOBS = {
    "rewrite sales": replace(JOBS["rewrite"], snappy=False),
    "rewrite events": Job(EVENTS, snappy=False),
}

WRITE_GROUP = Group("write", "Writing, with Snappy", 2, {n: job.race for n, job in JOBS.items()})
DEFAULTS_GROUP = Group(
    "defaults", "Writing, default settings", None, {n: job.race for n, job in DEFAULT_JOBS.items()}
)
