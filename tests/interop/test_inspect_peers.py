"""pqinspect beside the peers' own view of their files, and Polars' faulty statistics."""

import math
import random
import struct
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.peers import sql_string
from support.tools import FAULT_FOUND, UNSUPPORTED, pqinspect, query

JSON = ("--format", "json")


def test_metadata_is_what_pyarrow_reads(tmp_path):
    path = tmp_path / "t.parquet"
    table = pa.table(
        {
            "id": range(-500, 500),
            "name": [None if i % 7 == 0 else f"é{i}" for i in range(1000)],
            "big": pa.array([2**64 - 1 - i for i in range(1000)], pa.uint64()),
            "tags": [[i / 4] * (i % 3) for i in range(1000)],
        }
    ).replace_schema_metadata({"owner": "ops"})
    pq.write_table(table, path, row_group_size=300, compression="gzip")
    theirs = pq.read_metadata(path)

    meta = pqinspect("meta", path, *JSON).json()
    assert meta["files"][0]["footer_size"] == theirs.serialized_size
    assert meta["files"][0]["created_by"] == theirs.created_by
    assert ("owner", "ops") in [(pair["key"], pair["value"]) for pair in meta["metadata"]]
    assert [group["rows"] for group in meta["row_groups"]] == [300, 300, 300, 100]
    chunks = [theirs.row_group(g).column(c) for g in range(4) for c in range(4)]
    stats = pqinspect("stats", path, *JSON).json()
    for chunk, ours, our_stats in zip(chunks, meta["chunks"], stats, strict=True):
        assert ours["column"] == chunk.path_in_schema
        assert ours["offset"] == chunk.dictionary_page_offset
        assert (ours["size"], ours["values"]) == (chunk.total_compressed_size, chunk.num_values)
        assert set(ours["encodings"].split(", ")) == set(chunk.encodings)
        expected = chunk.statistics
        assert (our_stats["min"], our_stats["max"]) == (expected.min, expected.max)
        assert our_stats["nulls"] == expected.null_count


def test_probes_agree_with_duckdb(tmp_path, duck):
    path = tmp_path / "t.parquet"
    duck.execute(
        "COPY (SELECT (i % 500 * 3 + i // 4096)::INT AS n, 'k' || n AS s, n::BIGINT AS b "
        f"FROM range(8192) t(i)) TO {sql_string(path)} "
        "(ROW_GROUP_SIZE 4096, DICTIONARY_SIZE_LIMIT 4096, BLOOM_FILTER_FALSE_POSITIVE_RATIO 0.2)"
    )
    seen = set()
    for column in "nsb":
        values = [f"k{i}" if column == "s" else i for i in range(-10, 30)]
        ours = pqinspect("bloom", path, "-c", column, *values, *JSON).json()
        for value in values:
            theirs = duck.execute(
                "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, ?, ?) "
                "ORDER BY row_group_id",
                [str(path), column, value],
            ).fetchall()
            results = [row["result"] for row in ours if row["value"] == str(value)]
            assert results == ["absent" if excludes else "maybe" for (excludes,) in theirs]
            seen.update(results)
    assert seen == {"absent", "maybe"}


def faults_of(path):
    report = pqinspect("verify", path, *JSON, code=FAULT_FOUND).json()
    return [(fault["check"], fault["fault"]) for fault in report["faults"]]


def test_verify_names_a_false_sort_order(tmp_path):
    path = tmp_path / "t.parquet"
    keys = [pq.SortingColumn(0, descending=True), pq.SortingColumn(1, nulls_first=True)]
    first = [9] * 4096 + [9, 8, None]
    second = [None] + [f"a long shared prefix {i:05}" for i in range(4098)]
    pq.write_table(pa.table({"a": first, "b": second}), path, sorting_columns=keys)
    assert pqinspect("verify", path, *JSON).json()["ok"]

    second[4096] = second[4094]
    pq.write_table(pa.table({"a": first, "b": second}), path, sorting_columns=keys)
    [(check, fault)] = faults_of(path)
    assert check == "order"
    assert "row 4096" in fault


def test_verify_names_a_false_exact_bound(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"a": [1000, 2000]}), path)
    data = path.read_bytes()
    footer = len(data) - 8 - pq.read_metadata(path).serialized_size
    widened = data[footer:].replace(struct.pack("<q", 2000), struct.pack("<q", 2001))
    path.write_bytes(data[:footer] + widened)
    assert faults_of(path) == [("statistics", "the maximum is given as 2001, but is 2000")]


def some(make):
    draw = random.Random(1)
    return [make(draw) for _ in range(300)]


# Each is a column that Polars describes wrongly once it spans pages, and a word of the fault.
POLARS_FAULTS = {
    "null counts": (pl.Int64, some(lambda r: r.choice([None, 1, 2])), "null count"),
    "NaN pages": (
        pl.Float64,
        [1000.0, math.nan, *some(lambda r: float(r.randrange(99)))],
        "flagged as all NULL",
    ),
    "unsigned": (pl.UInt64, [2**64 - 1, *some(lambda r: r.randrange(2**62))], "maximum"),
    "halves": (pl.Float16, some(lambda r: r.randrange(-99, 99) / 4), "imum"),
    "decimals": (pl.Decimal(20, 2), some(lambda r: Decimal(r.randrange(-99, 99))), "imum"),
    "128 bits": (pl.Int128, some(lambda r: r.randrange(-99, 99)), "imum"),
}


@pytest.mark.parametrize("case", POLARS_FAULTS)
def test_polars_faults_are_named_and_change_no_answer(tmp_path, case):
    dtype, values, word = POLARS_FAULTS[case]
    path = tmp_path / "t.parquet"
    pl.Series("a", values, dtype).to_frame().write_parquet(path, data_page_size=64)
    assert any(word in fault for _, fault in faults_of(path))

    present = [value for value in values if value is not None]
    numbers = [value for value in present if value == value]
    if dtype == pl.Int128:
        assert "known" in pqinspect("stats", path, *JSON).json()[0]["ignored_because"]
        return
    counts = {f"a = {value}": numbers.count(value) for value in (min(numbers), max(numbers))}
    counts["a IS NOT NULL"] = len(present)
    for condition, count in counts.items():
        assert query(f"SELECT count(*) AS n FROM t WHERE {condition}", t=path) == [{"n": count}]


def test_verify_judges_the_public_files(parquet_testing):
    # Two files whose checksums are right have a column index that flags full pages as all NULL.
    faulty = ("corrupt-checksum", "datapage_v1-")
    for path in sorted(parquet_testing.glob("*.parquet*")):
        if "encrypted" in path.name:
            pqinspect.fails(UNSUPPORTED, "verify", path, saying="encrypt")
        elif any(word in path.name for word in faulty):
            checks = {check for check, _ in faults_of(path)}
            assert ("checksum" in checks) == ("corrupt" in path.name), path.name
        elif "large_string" not in path.name:
            pqinspect("verify", path)
