"""The SQL files beside this one.

Blank lines part a file's cases. A case is comments, SQL, a line of four dashes, and what is
expected. Words after the dashes say how to take that: "in order" for rows whose order counts, and
"worked out" for rows that DuckDB cannot confirm, since only Spark has the syntax or the meaning.
"""

import json
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from support.tools import pqquery, table_options

HERE = Path(__file__).parent
PLAIN = ["--no-prune", "all", "--disable-rule", "all"]


@dataclass(frozen=True)
class Case:
    place: str
    sql: str
    marks: str
    expected: list[str]

    def __str__(self) -> str:
        return self.place

    def check_rows(self, rows: list[list[Any]]) -> None:
        lines = [" | ".join(map(show, row)) for row in rows]
        order = list if "in order" in self.marks else sorted
        assert order(lines) == order(self.expected), f"{self.sql}\n" + "\n".join(lines)


def read_cases(folder: str) -> list[Case]:
    cases = []
    for path in sorted((HERE / folder).glob("*.sql")):
        line = 1
        for block in path.read_text().rstrip("\n").split("\n\n"):
            sql, dashes, rest = block.partition("\n----")
            assert dashes, f"{path}:{line} expects nothing"
            marks, *expected = rest.split("\n")
            cases.append(Case(f"{path.name}:{line}", sql, marks, expected))
            line += block.count("\n") + 2
    return cases


def show(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float | Decimal):
        return f"{float(value):.10g}"
    if isinstance(value, list):
        return "[" + ", ".join(map(show, value)) + "]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def run(sql: str, tables: dict[str, Path], *options: object) -> list[list[Any]]:
    """A query's rows. Rows and structs come as lists, since names may repeat."""
    result = pqquery("--format", "jsonl", *table_options(tables), *options, "--", sql)
    return [
        json.loads(line, object_pairs_hook=lambda pairs: [value for _, value in pairs])
        for line in result.out.splitlines()
    ]


def write_tables(folder: Path) -> dict[str, Path]:
    """The tables that the files use, in row groups small enough to be skipped."""
    tables = {path.stem: folder / f"{path.stem}.parquet" for path in (HERE / "tables").iterdir()}
    for name, path in tables.items():
        pqquery("-f", HERE / "tables" / f"{name}.sql", "-o", path, "--row-group-rows", 3)
    return tables
