"""The other engines, set up so that they stay off the network."""

import os
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

PEERS = ["pyarrow", "duckdb", "polars"]


def connect_duckdb(**config: Any) -> Any:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, **config})
    connection.execute("SET enable_progress_bar = false")
    connection.execute("SET TimeZone = 'UTC'")
    return connection


def sql_string(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def duckdb_files(path: Path) -> str:
    """A file or a directory of Hive partitions, as DuckDB's FROM takes it."""
    return f"read_parquet({sql_string(path / '**/*.parquet' if path.is_dir() else path)})"


def read_with(peer: str, path: Path) -> pa.Table:
    """A file or directory as one of PEERS reads it."""
    if peer == "duckdb":
        return connect_duckdb().execute(f"FROM {duckdb_files(path)}").to_arrow_table()
    return pl.read_parquet(path).to_arrow() if peer == "polars" else pq.read_table(path)


def write_with(peer: str, table: pa.Table, path: Path) -> Path:
    """Writes a file with the default settings of one of PEERS."""
    if peer == "duckdb":
        connect_duckdb().from_arrow(table).write_parquet(str(path))
    elif peer == "polars":
        pl.from_arrow(table).write_parquet(path)
    else:
        pq.write_table(table, path)
    return path
