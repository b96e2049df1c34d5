"""What each way of skipping contributes. These figures need no peer."""

import datetime
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from bench.data import Data
from bench.queries import LAYOUT_GROUP, LOOKUP_GROUP, STAR_GROUP, event_lake, sql_race, user_on_date
from bench.race import Command, Judge, bytes_scanned, scans_of, size_of
from bench.report import duration, markdown_table, size, times
from bench.shapes import SHAPES_GROUP
from bench.ssb import SSB_GROUP
from support.tools import pqquery

MECHANISMS = ["partition", "stats", "bloom", "page", "dictionary", "runtime", "all"]
CASES = [
    (STAR_GROUP, ["star query"]),
    (LAYOUT_GROUP, ["star query", "scattered"]),
    (LOOKUP_GROUP, ["integer"]),
    (SHAPES_GROUP, ["user and date"]),
    (SSB_GROUP, ["Q1.2", "Q2.1", "Q3.3", "Q4.1"]),
]
LARGE_TABLE = 10 << 30

# Each joins fact_sales to a dimension `d`, on the fact column that is named first.
JOINS = {
    "A seventh of the stores, scattered": ("store_id", "dim_stores", "id", "format = 'mall'"),
    "A thousandth of the users": ("user_id", "fact_sales", "user_id", "sale_id < 2000"),
    "A twentieth of the users": ("user_id", "fact_sales", "user_id", "sale_id < 100000"),
    "Every product, so it cannot help": ("product_id", "dim_products", "id", "brand <> ''"),
}


def mechanisms(data: Data, budget: float) -> str:
    rows = []
    for group, names in CASES:
        for name in names:
            race = group.cases[name](data)
            assert isinstance(race.ours, Command)
            judge, row = Judge(race, budget / 4, quick=False), [f"{group.name}: {name}"]
            for command in [race.ours, *(race.ours.plus("--no-prune", m) for m in MECHANISMS)]:
                seconds, read = judge.time(command).seconds, bytes_scanned(command)[0]
                row.append(f"{duration(seconds)}, {size(read)}")
            rows.append(row)
    return markdown_table(["Case", "Default", *(f"No `{m}`" for m in MECHANISMS)], rows)


def runtime_filters(data: Data, budget: float) -> str:
    """How close a join's filter comes to the join itself, and what it costs."""
    rows = []
    for name, (column, table, key, condition) in JOINS.items():
        files = {"facts": data.foreign("fact_sales"), "dimension": data.foreign(table)}
        sql = (
            f"SELECT count(*) AS matches, sum(d.k % 7) AS other FROM facts JOIN "
            f"(SELECT DISTINCT {key} AS id, {key} % 100 AS k FROM dimension WHERE {condition}) d "
            f"ON facts.{column} = d.id"
        )
        race = sql_race(data, sql, None, files)
        assert isinstance(race.ours, Command)
        matches = int(race.ours.answer().splitlines()[1].split(b",")[0])
        (emitted,) = (scan["rows_out"] for scan in scans_of(race.ours) if scan["table"] == "facts")
        judge = Judge(race, budget, quick=False)
        commands = [race.ours, race.ours.plus("--no-prune", "runtime")]
        seconds = [duration(judge.time(command).seconds) for command in commands]
        rows.append([name, f"{matches:,}", times(emitted / matches), *seconds])
    return markdown_table(["Keys", "Matches", "Rows emitted", "With", "Without"], rows)


def large_lookup(data: Data, budget: float) -> str:
    """Adds days to the partitioned events, as hard links to the first day's files."""
    lake, star, rows = event_lake(data), user_on_date(data), []
    race, days = star.race(data, lake), sorted(lake.glob("event_date=*"))
    extra = (LARGE_TABLE - size_of(lake)) // size_of(days[0]) + 1
    earlier = (datetime.date(2024, 1, 1) - datetime.timedelta(n) for n in range(extra))
    with tempfile.TemporaryDirectory(dir=data.folder) as large:
        links = {day.name: day for day in days} | {f"event_date={day}": days[0] for day in earlier}
        for name, day in links.items():
            Path(large, name).mkdir()
            for file in day.iterdir():
                os.link(file, Path(large, name, file.name))
        for count, table in ((len(days), lake), (len(links), Path(large))):
            command = Command(pqquery, ["--format", "csv", "-t", f"events={table}", star.sql])
            ours = Judge(replace(race, ours=command), budget, quick=False).ours()
            sizes = [size(ours.bytes_total), size(ours.bytes_read)]
            rows.append([str(count), *sizes, duration(ours.seconds)])
    return markdown_table(["Days", "Table", "Read", "Time"], rows)
