"""Small tables full of awkward values, and the many ways to lay them out."""

import datetime as dt
import math
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from support.peers import write_with
from support.tools import pqwrite

# Reals are multiples of a quarter, so that their sums do not depend on the order.
REALS = [-1e6, -2.5, -1.0, -0.0, 0.0, 0.25, 1.0, 1.5, 2.0, 3.0, 7.75, 100.0]
SPECIAL_REALS = [math.nan, math.inf, -math.inf]
LONG = "a prefix longer than a view "
STRINGS = ["", " ", "a", "ab", "abc", "a_c", "a%", "B", "b", "ba ", "é", "éa", "z", "12", "～"]
STRINGS += [LONG + tail for tail in ("", "a", "ab", "b", "é")]
DATES = [dt.date(1969, 12, 31), dt.date(1970, 1, 1), dt.date(2023, 12, 31), dt.date(2025, 1, 1)]
DATES += [dt.date(2024, month, day) for month in (1, 2, 3, 12) for day in (1, 15, 29)]
TIMES = [dt.time(), dt.time(0, 0, 0, 1000), dt.time(12, 30), dt.time(23, 59, 59, 999000)]
TIMESTAMPS = [dt.datetime.combine(date, time) for date in DATES for time in TIMES]
SPARSE = [sign * 3**power for sign in (1, -1) for power in range(0, 36, 4)]
DECIMALS = [Decimal(n) / 100 for n in (-12999, -150, -1, 0, 1, 100, 125, 155, 200, 300, 999)]

KEY_TYPES = [pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint32(), pa.uint64()]

# What each column holds, as queries refer to it.
COLUMN_KINDS = {
    "id": "int", "k": "int", "j": "int", "a": "int", "p": "int", "r.n": "int",
    "m": "decimal", "w": "decimal", "d": "real", "f": "real", "b": "bool",
    "s": "string", "x": "string", "r.q": "string", "dy": "date", "ts": "timestamp",
}  # fmt: skip


def draw(random: Random, pool: list[Any], rows: int) -> list[Any]:
    """Some of the pool, scattered or in its order, with no NULLs, a few or many."""
    kept = random.sample(range(len(pool)), random.randint(len(pool) // 2 + 1, len(pool)))
    kept += [len(pool)] * random.choice([0, 0, 1, 1 + len(kept) // 2])
    places = random.choices(kept, k=rows)
    if random.random() < 0.4:
        places.sort()
    return [pool[place] if place < len(pool) else None for place in places]


def random_table(random: Random, rows: int) -> pa.Table:
    def column(pool: list[Any], *types: pa.DataType) -> pa.Array:
        return pa.array(draw(random, pool, rows), random.choice(types))

    reals = REALS + random.sample(SPECIAL_REALS, random.randint(0, 3))
    many_strings = STRINGS + [f"{random.choice(STRINGS)}{n}" for n in range(rows // 2)]
    many_numbers = SPARSE + [n * 1_000_003 for n in range(rows // 3 if rows > 5000 else 0)]
    fields = [column(list(range(-3, 9)), pa.int32()), column(STRINGS, pa.string())]
    absent = pa.array(draw(random, [False, False, False, True], rows), pa.bool_()).fill_null(True)
    return pa.table({
        "id": pa.array(range(rows), pa.int64()),
        "k": column(list(range(25)), *KEY_TYPES),
        "j": column(many_numbers, pa.int64()),
        "a": column([-128, -2, -1, 0, 1, 2, 3, 5, 127], pa.int8(), pa.int16()),
        "m": column(DECIMALS, pa.decimal128(9, 2), pa.decimal128(12, 2)),
        "w": column(DECIMALS, pa.decimal128(20, 3), pa.decimal128(18, 2)),
        "d": column(reals, pa.float64()),
        "f": column(reals, pa.float32()),
        "b": column([False, True], pa.bool_()),
        "s": column(STRINGS, pa.string()),
        "x": column(many_strings, pa.string()),
        "dy": column(DATES, pa.date32()),
        "ts": column(TIMESTAMPS, *map(pa.timestamp, ("ms", "us", "ns"))),
        "r": pa.StructArray.from_arrays(fields, ["n", "q"], mask=absent),
        "p": column(list(range(4)), pa.int32()),
    })  # fmt: skip


def write_with_pyarrow(random: Random, table: pa.Table, path: Path) -> None:
    pq.write_table(
        table,
        path,
        row_group_size=1 + len(table) // random.choice([1, 3, 20]),
        max_rows_per_page=1 + len(table) // random.choice([1, 10, 60]),
        write_page_index=random.random() < 0.6,
        write_statistics=random.random() < 0.9,
        use_dictionary=random.random() < 0.7,
        dictionary_pagesize_limit=random.choice([100, 1 << 20]),
        data_page_version=random.choice(["1.0", "2.0"]),
    )


def pqwrite_layout(random: Random, rows: int) -> list[object]:
    keys = ["k", "j", "m", "d", "s", "x", "dy", "ts", "a"]
    options: list[object] = ["--row-group-rows", 1 + rows // random.choice([1, 4, 16])]
    options += ["--page-rows", 1 + rows // random.choice([2, 20, 80])]
    for column in random.sample([*keys, "id", "f", "w"], random.randint(0, 6)):
        options += ["--bloom", column]
    if order := random.choice([None, "--sort", "--zorder", "--hilbert"]):
        options += [order, ",".join(random.sample(keys, 2))]
    if rows and random.random() < 0.4:
        options += ["--partition-by", random.choice(["p", "p,b", "dy", "s"])]
    return options


def write_table(random: Random, table: pa.Table, path: Path) -> None:
    """Writes a file or a directory, by a random writer in a random layout."""
    writer = random.choice(["pyarrow", "pieces", "duckdb", "polars", *["pqwrite"] * 3])
    if writer == "pyarrow":
        write_with_pyarrow(random, table, path)
    elif writer == "pieces":
        path.mkdir()
        cuts = [0, *sorted(random.randint(0, len(table)) for _ in range(3)), len(table)]
        for piece in range(4):
            rows = table.slice(cuts[piece], cuts[piece + 1] - cuts[piece])
            write_with_pyarrow(random, rows, path / f"{piece}.parquet")
    elif writer == "pqwrite":
        source = write_with("pyarrow", table, path.with_suffix(".source.parquet"))
        pqwrite(source, "-o", path, *pqwrite_layout(random, len(table)))
    else:
        write_with(writer, table, path)
