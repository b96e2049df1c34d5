"""Runs one seed's queries, and reports where the answers differ."""

import datetime as dt
import json
import os
import re
import shlex
import subprocess
import threading
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Any

import duckdb

from interop.random_sql.expressions import UNSHARED
from interop.random_sql.queries import Queries, Relation
from interop.random_sql.tables import random_table, write_table
from support.peers import connect_duckdb
from support.tools import OK, ROOT, SANITIZER_OPTIONS, pqquery, table_options

NAIVE = ["--disable-rule", "all", "--no-prune", "all", "--threads", "1"]
SKIPS = ["partition", "stats", "bloom", "dictionary", "page", "runtime"]
RULES = sorted(
    name
    for path in (ROOT / "libpqfmt/src/optimize").glob("*.c")
    for name in re.findall(r'const pq_rule \w+ = {\s*\.name = "(\w+)"', path.read_text())
)
MOST_ROWS = 20_000
REFERENCE_SECONDS = 2

Rows = Counter[tuple[Any, ...]]


def canonical(value: Any, kind: str) -> Any:
    """One form for a value as pqquery prints it and as DuckDB returns it."""
    if value is None or kind in ("string", "bool"):
        return value
    if kind in ("date", "timestamp"):
        return dt.datetime.fromisoformat(str(value)).replace(tzinfo=None)
    return repr(float(value) + 0.0) if kind == "real" else Decimal(value)


def count_rows(rows: list[Any], query: Relation) -> Rows:
    kinds = [column.kind for column in query.columns]
    return Counter(tuple(map(canonical, row, kinds)) for row in rows)


class Trial:
    """Three random tables, on disk and in DuckDB's memory."""

    def __init__(self, seed: int, directory: Path, large: bool = False) -> None:
        self.large = large
        self.random = Random(seed)
        self.tally: Counter[str] = Counter()
        self.duck = connect_duckdb(threads=1, memory_limit="1GB", temp_directory="")
        sizes = {"t": [60, 300, 300, 5000], "u": [12, 40, 40, 150], "v": [0, 1, 5, 25, 25, 25]}
        if large:
            sizes = {"t": [150_000], "u": [9000, 60_000], "v": [25, 6000]}
        self.tables = {name: directory / f"{name}{seed}" for name in sizes}
        for name, path in self.tables.items():
            table = random_table(self.random, self.random.choice(sizes[name]))
            write_table(self.random, table, path)
            # The same values, in types that all DuckDB's functions take.
            self.duck.from_arrow(table).select(
                "* REPLACE (CAST(ts AS TIMESTAMP) AS ts, CAST(k AS BIGINT) AS k)"
            ).create(name)

    def reference(self, query: Relation, optimized: bool) -> Rows | None:
        """None if the query is too big, or DuckDB fails, as its narrower types may."""
        self.duck.execute(f"PRAGMA {'enable' if optimized else 'disable'}_optimizer")
        deadline = threading.Timer(REFERENCE_SECONDS, self.duck.interrupt)
        deadline.start()
        try:
            rows = self.duck.execute(query.text.duck).fetchmany(MOST_ROWS)
        except duckdb.Error:
            return None
        finally:
            deadline.cancel()
        return count_rows(rows, query) if len(rows) < MOST_ROWS else None

    def varied_options(self) -> list[str]:
        options = ["--threads", str(self.random.choice([1, 3, 8]))]
        if skips := self.random.sample(SKIPS, self.random.randint(0, 3)):
            options += ["--no-prune", ",".join(skips)]
        if rules := self.random.sample(RULES, self.random.choice([0, 1, 4, len(RULES) // 2])):
            options += ["--disable-rule", ",".join(rules)]
        if self.random.random() < 0.2:
            options += ["--runtime-filter-size", "64"]
        if self.large and self.random.random() < 0.7:
            options += ["--memory-limit", f"{8 + 12 * int(options[1])}MB"]
        return options

    def run(self, query: Relation, options: list[str]) -> tuple[str, Rows | str]:
        """The command, and its rows or else its error."""
        command = pqquery.command(
            "--format", "jsonl", *table_options(self.tables), *options, query.text.ours
        )
        done = subprocess.run(
            command, capture_output=True, timeout=120, env=os.environ | SANITIZER_OPTIONS
        )
        if done.returncode != OK:
            return shlex.join(command), f"exit {done.returncode}: {done.stderr[:2000]!r}"
        rows = [json.loads(line, parse_float=Decimal).values() for line in done.stdout.splitlines()]
        return shlex.join(command), count_rows(rows, query)

    def check(self, query: Relation, varied: list[str]) -> str | None:
        """What is wrong, if anything. Rules may spare a query an error, but never cause one."""
        is_shared = UNSHARED not in query.text.duck
        expected = self.reference(query, optimized=True)
        if expected is None and (is_shared or self.large):
            self.tally["without a reference"] += 1
            return None
        for options in (NAIVE, [], varied):
            command, rows = self.run(query, options)
            if isinstance(rows, str):
                if options is not NAIVE or "overflows" not in rows:
                    return f"{command}\n{rows}"
                self.tally["overflowing"] += 1
                return None
            expected = rows if expected is None else expected
            if rows != expected and rows != self.reference(query, optimized=False):
                extra, missing = (
                    list(rest.items())[:3] for rest in (rows - expected, expected - rows)
                )
                return f"{command}\nextra: {extra}\nmissing: {missing}"
        self.tally["agreeing on some rows" if expected else "agreeing on no rows"] += 1
        return None

    def draw_query(self) -> list[Relation]:
        """A query's parts, and last itself. An empty one tests little, so is drawn again, once."""
        for _ in range(2):
            queries = Queries(self.random, self.large)
            query = queries.query(self.random.choice([-1, 0, 0, 1, 1, 1 if self.large else 2]))
            query = queries.summary(query) if self.large else query
            if self.reference(query, optimized=True) != Counter():
                break
        return queries.parts

    def faults(self, count: int) -> Iterator[str]:
        """Runs `count` queries. Of one that goes wrong, reports the shortest part that does."""
        for _ in range(count):
            parts = self.draw_query()
            varied = self.varied_options()
            if fault := self.check(parts[-1], varied):
                parts.sort(key=lambda part: len(part.text.ours))
                yield next(filter(None, (self.check(part, varied) for part in parts)), fault)
