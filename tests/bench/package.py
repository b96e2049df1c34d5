"""The Python package: what it adds to the C API, and `optimize` against deltalake's."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bench import THREADS
from bench.answers import fingerprint
from bench.arrow import TABLES, library
from bench.data import Data, remove
from bench.queries import STARS
from bench.report import duration, markdown_table, size, times
from bench.writing import KEYS
from support.tools import BUILD, PEERS_PREFIX

sys.path.append(str(BUILD / "python"))
TURNS = 7
WRITE = """import deltalake, pyarrow.parquet, sys
deltalake.write_deltalake(sys.argv[2], pyarrow.parquet.read_table(sys.argv[1]), engine="rust")"""
Z_ORDER = f"""import deltalake, sys, time
start = time.perf_counter()
deltalake.DeltaTable(sys.argv[1]).optimize.z_order(sys.argv[2:], max_concurrent_tasks={THREADS})
print(deltalake.__version__, time.perf_counter() - start)"""


def in_peer(script: str, *arguments: object) -> str:
    """The deltalake to race has an environment of its own: see tools/setup."""
    command = [f"{PEERS_PREFIX}-deltalake/bin/python", "-c", script, *map(str, arguments)]
    return subprocess.check_output(command, text=True)


def best_times(runs: list[Callable[[], Any]], before: Callable[[], Any], turns: int) -> list[float]:
    """The runs take turns, so that a drift in the machine's speed favours none."""
    seconds: list[list[float]] = [[] for _ in runs]
    for _ in range(turns):
        for run, taken in zip(runs, seconds, strict=True):
            before()
            start = time.perf_counter()
            result = run()
            taken.append(time.perf_counter() - start)
            del result
    return list(map(min, seconds))


def overhead(data: Data, budget: float) -> str:
    import pqfmt

    def read(path: Path) -> pa.Table:
        return pa.table(pqfmt.read(path, string_views=True, threads=THREADS))

    rows = []
    for name, file in TABLES.items():
        path = file(data)
        table = pq.read_table(path)
        assert read(path) == library().read(path)
        pairs: dict[str, list[Callable[[], Any]]] = {
            "read": [partial(library().read, path), partial(read, path)],
            "write": [
                partial(library().write, table, data.output, "snappy"),
                partial(pqfmt.write, table, data.output, compression="snappy", threads=THREADS),
            ],
        }
        for verb, runs in pairs.items():
            c, python = best_times(runs, partial(remove, data.output), TURNS)
            rows.append([f"{verb} {name}", duration(c), duration(python), f"{python / c - 1:+.1%}"])
    remove(data.output)
    return markdown_table(["Case", "C API", "Python", "Added"], rows)


def optimize(data: Data, budget: float) -> str:
    import deltalake
    import pqfmt

    path, original = data.output, data.duckdb.read_parquet(str(data.foreign("fact_sales")))
    source = data.foreign("fact_sales")
    delta = data.file("fact_sales.delta", lambda draft: in_peer(WRITE, source, draft))
    dimensions = {name: data.foreign(name) for name in ("dim_stores", "dim_products")}

    def create() -> None:
        remove(path)
        shutil.copytree(delta, path, copy_function=os.link)

    def describe() -> list[str]:
        table = deltalake.DeltaTable(path)
        found = data.duckdb.read_parquet(table.file_uris())
        assert fingerprint(found, original) == fingerprint(original, original), "rows differ"
        result = pqfmt.query(STARS["star query"].sql, {"fact_sales": table, **dimensions})
        pa.table(result)
        (scan,) = (it for it in result.profile()["scans"] if it["table"] == "fact_sales")
        return [size(scan["bytes"]["total"]), size(scan["bytes"]["read"])]

    create()
    rows = [["None", "", "", *describe()]]
    version, seconds = in_peer(Z_ORDER, path, *KEYS).split()
    peer = float(seconds)
    rows.append([f"deltalake {version}", duration(peer), "", *describe()])
    ours = partial(pqfmt.optimize, path, zorder=KEYS, threads=THREADS)
    for name, run in (
        ("pqfmt", ours),
        ("pqfmt, with a Bloom filter", partial(ours, bloom="user_id")),
    ):
        (taken,) = best_times([run], create, 3)
        rows.append([name, duration(taken), times(peer / taken), *describe()])
    remove(path)
    return markdown_table(["Layout by", "Time", "Ratio", "Table", "Star query reads"], rows)
