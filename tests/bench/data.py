"""The benchmark's files, each made when first asked for and then kept."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench import THREADS, tables
from support.peers import connect_duckdb, sql_string
from support.tools import pqwrite


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


class Data:
    def __init__(self, root: Path, scale: float, keep_ours: bool) -> None:
        self.root, self.folder, self.scale = root, root / f"scale-{scale:g}", scale
        self.duckdb = connect_duckdb(threads=THREADS)
        self.keep_ours = keep_ours
        self.made: set[str] = set()
        self.output = root / f"output-{os.getpid()}"  # Where writers race.
        self.folder.mkdir(parents=True, exist_ok=True)

    def scaled(self, share: float) -> "Data":
        """The same tables, with a share of the rows."""
        return Data(self.root, self.scale * share, self.keep_ours)

    def file(self, name: str, write: Callable[[Path], object], keep: bool = True) -> Path:
        path = self.folder / name
        if not path.exists() or not (keep or name in self.made):
            print(f"writing {path}", file=sys.stderr)
            draft = path.with_name(f"draft-{os.getpid()}-{path.name}")
            write(draft)
            remove(path)
            draft.rename(path)
            self.made.add(name)
            os.sync()  # Or the kernel writes it out during a race.
        return path

    def copy(self, name: str, sql: str, options: str = "") -> Path:
        """A query's rows, in the format that the name tells, with DuckDB's defaults."""
        return self.file(
            name, lambda path: self.duckdb.execute(f"COPY ({sql}) TO {sql_string(path)} {options}")
        )

    def arrow(self, sql: str) -> pa.Table:
        return self.duckdb.execute(sql).to_arrow_table()

    def foreign(self, table: str) -> Path:
        queries = tables.retail(self.scale) | tables.ssb(self.scale)
        return self.copy(f"{table}.parquet", queries[table])

    def text(self, source: Path, suffix: str) -> Path:
        """A Parquet file's rows as csv, jsonl or json, which is one array, beside it."""
        options = "(ARRAY true)" if suffix == "json" else ""
        return self.copy(
            str(source.with_suffix(f".{suffix}")), f"FROM {sql_string(source)}", options
        )

    def ours(self, name: str, table: str, *layout: str) -> Path:
        """Written anew in each race, since the writer is part of what is measured."""
        source = self.foreign(table)
        return self.file(name, lambda path: pqwrite(source, "-o", path, *layout), self.keep_ours)

    def encoded(self, name: str) -> Path:
        encoding, sql = tables.encoded(self.scale)[name]
        options = {"use_dictionary": False, "column_encoding": encoding}
        if encoding == "RLE_DICTIONARY":
            options = {}
        return self.file(
            f"{name}.parquet",
            lambda path: pq.write_table(self.arrow(sql), path, compression="none", **options),
        )

    def nested(self) -> Path:
        sql = tables.nested(self.scale)
        return self.file("nested.parquet", lambda path: pq.write_table(self.arrow(sql), path))

    def wide(self) -> Path:
        return self.file(
            "wide.parquet",
            lambda path: pq.write_table(self.arrow(tables.wide()), path, row_group_size=100),
        )


File = Callable[[Data], Path]


def foreign(table: str, share: float = 1) -> File:
    return lambda data: (data if share == 1 else data.scaled(share)).foreign(table)


SALES, EVENTS = foreign("fact_sales"), foreign("events")
