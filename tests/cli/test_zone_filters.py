"""Zone filters narrow a lookup to a page or two, and never lose a row."""

import json
import math
import random

import pytest

from support.tools import FAULT_FOUND, pqinspect, pqwrite, query

JSON = ("--format", "json")
ROWS, GROUP, PAGE = 3000, 1000, 50
HEADER_BYTES = 24
SCHEMA = "id INT, n BIGINT, s STRING, x DOUBLE, d DECIMAL(20,2), o STRUCT<k INT>"


def make_rows():
    rng = random.Random(7)
    rows = []
    for i in range(ROWS):
        n, s, x, d, k = (rng.randrange(2500) for _ in range(5))
        is_null = rng.random() < 0.1 or 300 <= i < 420
        n, x = None if is_null else n, -0.0 if i % 700 == 3 else x / 4
        rows.append({"id": i, "n": n, "s": f"key number {s}", "x": x, "d": d, "o": {"k": k}})
    return rows


TABLE = make_rows()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("zones") / "t.parquet"
    pqwrite(
        *("-", "-o", path, "--input-format", "jsonl", "--schema", SCHEMA),
        *("--bloom", "id,n,s,x,d,o.k", "--row-group-rows", GROUP, "--page-rows", PAGE),
        *(f"--column-encoding={name}=plain" for name in ("n", "s", "x", "d", "o.k")),
        stdin="\n".join(map(json.dumps, TABLE)),
    )
    return path


def ids_where(path, condition):
    return [row["id"] for row in query(f"SELECT id FROM t WHERE {condition}", t=path)]


def rows_read(path, condition):
    return pqinspect("why", path, "--where", condition, *JSON).json()["rows_read"]


CONDITIONS = {
    "n = {n}": lambda row, it: row["n"] == it["n"],
    "s = '{s}'": lambda row, it: row["s"] == it["s"],
    "x IN ({x}, 0)": lambda row, it: row["x"] in (it["x"], 0),
    "d = {d}": lambda row, it: row["d"] == it["d"],
    "o.k = {o[k]}": lambda row, it: row["o"] == it["o"],
    "n = {n} OR s = 'key number 9'": lambda row, it: (
        row["n"] == it["n"] or row["s"] == "key number 9"
    ),
    "n = {n} AND d = {d}": lambda row, it: (row["n"], row["d"]) == (it["n"], it["d"]),
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_lookup_reads_little_more_than_the_pages_of_its_rows(path, condition):
    read = needed = 0
    for probe in (TABLE[i] for i in (0, 49, 50, 999, 1000, 1777, 2999) if TABLE[i]["n"]):
        wanted = [row["id"] for row in TABLE if CONDITIONS[condition](row, probe)]
        assert ids_where(path, condition.format(**probe)) == wanted
        read += rows_read(path, condition.format(**probe))
        needed += PAGE * len({i // PAGE for i in wanted})
    assert needed <= read <= 2.5 * needed


def test_what_a_filter_cannot_hold_is_still_found(path):
    n = TABLE[0]["n"]
    assert ids_where(path, f"n = {n} OR n IS NULL") == [
        row["id"] for row in TABLE if row["n"] in (n, None)
    ]
    assert ids_where(path, f"n <> {n}") == [row["id"] for row in TABLE if row["n"] not in (n, None)]


def test_ordered_columns_have_none(path):
    zones = {row["column"]: row["zones"] for row in pqinspect("bloom", path, *JSON).json()}
    assert zones == dict.fromkeys(["n", "s", "x", "d", "o.k"], GROUP // PAGE) | {"id": 0}


def zones_offset(path):
    first = pqinspect("bloom", path, "-c", "n", *JSON).json()[0]
    return first["offset"] + first["size"], first["zones_size"]


@pytest.mark.parametrize("byte", range(0, HEADER_BYTES, 4))
def test_a_damaged_header_is_passed_over(path, tmp_path, byte):
    data = bytearray(path.read_bytes())
    data[zones_offset(path)[0] + byte] ^= 1
    (damaged := tmp_path / "t.parquet").write_bytes(data)
    condition = f"n = {TABLE[700]['n']} AND id < {GROUP}"
    assert ids_where(damaged, condition) == ids_where(path, condition)
    assert rows_read(damaged, condition) > GROUP / 2 > rows_read(path, condition)


def test_verify_finds_a_filter_that_lacks_a_value(path, tmp_path):
    pqinspect("verify", path)
    offset, size = zones_offset(path)
    data = bytearray(path.read_bytes())
    data[offset + HEADER_BYTES : offset + HEADER_BYTES + size] = bytes(size)
    (damaged := tmp_path / "t.parquet").write_bytes(data)
    [fault] = pqinspect("verify", damaged, *JSON, code=FAULT_FOUND).json()["faults"]
    assert f"the zone filter lacks {TABLE[0]['n']}," in fault["fault"]


def test_index_only_adds_them_and_keeps_them(tmp_path):
    count, page = 50_000, 8192
    bare, once, twice = (tmp_path / f"{name}.parquet" for name in ("bare", "once", "twice"))
    lines = [f"{i},{i * 2654435761 % 2**32}" for i in range(count)]
    pqwrite("-", "-o", bare, stdin="\n".join(["id,key", *lines]))
    pqwrite(bare, "-o", once, "--index-only", "--bloom", "key")
    pqwrite(once, "-o", twice, "--index-only", "--bloom", "id")
    pqinspect("verify", twice)
    assert pqinspect("bloom", twice, "-c", "key", *JSON).json()[0]["zones"] == math.ceil(
        count / page
    )
    for i in (page - 1, page, count - 1):
        condition = f"key = {i * 2654435761 % 2**32}"
        assert ids_where(twice, condition) == [i]
        assert rows_read(twice, condition) <= 2 * page


def test_the_elements_of_a_list_have_none(tmp_path):
    path = tmp_path / "t.parquet"
    pqwrite(
        *("-", "-o", path, "--input-format", "jsonl", "--bloom", "s,all", "--page-rows", PAGE),
        stdin="\n".join(
            json.dumps({"s": n, "all": [n]}) for n in random.Random(1).sample(range(10**9), GROUP)
        ),
    )
    assert [row["zones"] for row in pqinspect("bloom", path, *JSON).json()] == [GROUP // PAGE, 0]
