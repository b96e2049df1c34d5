"""How a few cases of each group respond to threads, instruction sets and rows."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from unittest.mock import patch

from bench.arrow import ARROW_GROUP, FOOTER_GROUP
from bench.chores import CHORES_GROUP
from bench.data import Data
from bench.queries import GENERAL_GROUP, LAYOUT_GROUP, LOOKUP_GROUP, STAR_GROUP
from bench.race import Figures, Judge, last_peers
from bench.report import duration, markdown_table, size, times
from bench.shapes import SHAPES_GROUP
from bench.ssb import SSB_GROUP
from bench.tpch import TPCH_GROUP
from bench.unusual import UNUSUAL_GROUP
from bench.writing import WRITE_GROUP

SAMPLE = [
    (group, name)
    for group, names in [
        (STAR_GROUP, ["star query"]),
        (LAYOUT_GROUP, ["scattered"]),
        (LOOKUP_GROUP, ["IN list"]),
        (SSB_GROUP, ["Q1.1", "Q4.1"]),
        (GENERAL_GROUP, ["2M groups", "LIKE", "window"]),
        (TPCH_GROUP, ["Q1", "Q9"]),
        (SHAPES_GROUP, ["string join keys"]),
        (WRITE_GROUP, ["CSV to Parquet", "Z-order and Bloom filter", "partitions"]),
        (ARROW_GROUP, ["read dictionary", "read delta integers", "write sales"]),
        (FOOTER_GROUP, ["pqquery"]),
        (CHORES_GROUP, ["print events as JSON", "verify sales"]),
        (UNUSUAL_GROUP, ["JSON array to Parquet", "rewrite nested"]),
    ]
    for name in names
]


@cache
def measure(data: Data, budget: float) -> list[Figures]:
    return [Judge(group.cases[name](data), budget / 2, False).ours() for group, name in SAMPLE]


def measure_afresh(root: Path, scale: float, budget: float) -> list[Figures]:
    return measure(Data(root, scale, keep_ours=True), budget)


def measure_with(data: Data, budget: float, **environment: str) -> list[Figures]:
    """In a new process, since the library that this one has loaded keeps its settings."""
    spawn = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(measure_afresh, data.root, data.scale, budget).result()


def table(columns: dict[str, list[str]]) -> str:
    names = [f"{group.name}: {name}" for group, name in SAMPLE]
    rows = zip(names, *columns.values(), strict=True)
    return markdown_table(["Case", *columns], list(map(list, rows)))


def durations(figures: list[Figures]) -> list[str]:
    return [duration(case.seconds) for case in figures]


def quotients(above: list[Figures], below: list[Figures]) -> list[str]:
    return [times(a.seconds / b.seconds) for a, b in zip(above, below, strict=True)]


def threads(data: Data, budget: float) -> str:
    two, one = measure(data, budget), measure_with(data, budget, PQFMT_BENCH_THREADS="1")
    return table({"One thread": durations(one), "Two": durations(two), "Gain": quotients(one, two)})


def instruction_sets(data: Data, budget: float) -> str:
    columns = {"Default": durations(measure(data, budget))}
    for level in "avx2", "portable":
        columns[f"`{level}`"] = durations(measure_with(data, budget, PQFMT_CPU=level))
    columns["Fastest peer"] = [
        duration(min((peer.seconds for peer in last_peers(data, *case).values()), default=None))
        for case in SAMPLE
    ]
    return table(columns)


def growth(data: Data, budget: float) -> str:
    whole, tenth = measure(data, budget), measure(data.scaled(0.1), budget)
    return table(
        {
            "A tenth": durations(tenth),
            "All rows": durations(whole),
            "Growth": quotients(whole, tenth),
            "A tenth: memory": [size(case.memory) for case in tenth],
            "All rows: memory": [size(case.memory) for case in whole],
        }
    )
