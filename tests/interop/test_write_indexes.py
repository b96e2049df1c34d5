"""The statistics, Bloom filters and sizes of what pqwrite writes, as the peers see them."""

import math
import random
import struct

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from interop.random_tables import DECIMALS, INTEGERS, random_table
from support.peers import PEERS, sql_string, write_with
from support.tools import pqinspect, pqwrite


def rewrite(tmp_path, table, *options):
    pq.write_table(table, tmp_path / "source.parquet")
    pqwrite(tmp_path / "source.parquet", "-o", tmp_path / "ours.parquet", "--overwrite", *options)
    return tmp_path / "ours.parquet"


def chunks(path, column=0):
    metadata = pq.read_metadata(path)
    return [metadata.row_group(i).column(column) for i in range(metadata.num_row_groups)]


def test_statistics_are_those_of_the_values(tmp_path):
    types = [*INTEGERS, *DECIMALS, pa.bool_(), pa.date32(), pa.binary(3)] * 2
    fields = [pa.field(f"c{i}", type_) for i, type_ in enumerate(types)]
    table = random_table(random.Random(2), fields, 600)
    path = rewrite(tmp_path, table, "--row-group-rows", 200, "--page-rows", 30)
    for i, column in enumerate(table.columns):
        for group, chunk in enumerate(chunks(path, i)):
            values = column.slice(200 * group, 200)
            bounds, found = pc.min_max(values).as_py(), chunk.statistics
            assert (found.min, found.max) == (bounds["min"], bounds["max"])
            assert found.null_count == values.null_count
            assert chunk.has_offset_index and chunk.has_column_index


@pytest.mark.parametrize("encoding", ["plain", "dictionary"])
def test_string_bounds_with_shared_starts(tmp_path, encoding):
    rng, size = random.Random(5), 40

    def group():
        start = "https://example.com/"[: rng.randrange(21)]
        pool = [
            (start if rng.random() < 0.95 else start[:-3])
            + "".join(rng.choices("\0aé", k=rng.randrange(14)))
            for _ in range(30)
        ]
        return rng.choices(pool, k=size)

    groups = [group() for _ in range(200)]
    table = pa.table({"s": [value for values in groups for value in values]})
    path = rewrite(tmp_path, table, "--row-group-rows", size, f"--column-encoding=s={encoding}")
    found = [(chunk.statistics.min, chunk.statistics.max) for chunk in chunks(path)]
    assert found == [(min(values), max(values)) for values in groups]


@pytest.mark.parametrize("type_", [pa.float32(), pa.float64()])
def test_float_bounds_omit_nan_and_cover_both_zeros(tmp_path, type_):
    groups = [[math.nan, 1.5], [0.0, 0.0], [-0.0, -2.0], [math.nan, None]]
    table = pa.table({"x": pa.array([x for group in groups for x in group], type_)})
    found = chunks(rewrite(tmp_path, table, "--row-group-rows", 2, "--page-rows", 1))
    bounds = [(chunk.statistics.min, chunk.statistics.max) for chunk in found]
    assert repr(bounds) == repr([(1.5, 1.5), (-0.0, 0.0), (-2.0, 0.0), (None, None)])
    assert [chunk.has_column_index for chunk in found] == [False, True, True, False]


@pytest.mark.parametrize(
    "value",
    ["a" * 999, "a" + "é" * 999, "\ud7ff" * 99, "a" + "\U0010ffff" * 99, b"a" + b"\xff" * 999],
    ids=range(5),
)
def test_long_bounds_are_shortened_outwards(tmp_path, duck, value):
    path = rewrite(tmp_path, pa.table({"s": [value]}))
    found = chunks(path)[0].statistics
    assert found.min < value < found.max
    assert max(len(found.min_raw), len(found.max_raw)) <= 128
    exact = f"SELECT min_is_exact, max_is_exact FROM parquet_metadata({sql_string(path)})"
    assert duck.execute(exact).fetchall() == [(False, False)]


def excluded_groups(duck, path, column, value):
    probe = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, ?, ?) ORDER BY row_group_id"
    return [excludes for (excludes,) in duck.execute(probe, [str(path), column, value]).fetchall()]


@pytest.mark.parametrize("mode", [["--row-group-rows", 1000], ["--index-only"]], ids=str)
def test_duckdb_agrees_with_our_bloom_filters(tmp_path, duck, mode):
    numbers = np.arange(3000)
    columns = {
        "small": numbers.astype("int16"),
        "big": numbers << 40,
        "unsigned": (numbers << 20).astype("uint32"),
        "real": numbers / 4,
        "text": [f"value {n // 4}" for n in numbers],
    }
    source, path = tmp_path / "source", tmp_path / "ours"
    pq.write_table(pa.table(columns), source, row_group_size=1000)
    pqwrite(source, "-o", path, *mode, *(f"--bloom={name}:fpp=0.00001" for name in columns))
    for name, values in columns.items():
        for row in 0, 999, 1500, 2999:
            expected = [group != row // 1000 for group in range(3)]
            assert excluded_groups(duck, path, name, np.array(values)[row].item()) == expected
    assert excluded_groups(duck, path, "real", -0.0) == [False, True, True]


@pytest.mark.parametrize("type_", [pa.binary(), pa.binary(16)], ids=str)
def test_duckdb_finds_binary_values(tmp_path, duck, type_):
    values = [bytes(range(first, first + 16)) for first in range(0, 256, 16)]
    path = rewrite(tmp_path, pa.table({"b": pa.array(values, type_)}), "--bloom", "b:fpp=1e-6")
    for value in values:
        found = duck.execute(f"FROM {sql_string(path)} WHERE b = ?", [value])
        assert found.fetchall() == [(value,)]


@pytest.mark.parametrize("distinct", [300, 3300, 20000])
def test_bloom_filters_are_sized_for_the_distinct_values(tmp_path, distinct):
    table = pa.table({"id": np.arange(20000) % distinct * 2})
    path = rewrite(tmp_path, table, "--bloom", "id", "--column-encoding", "id=plain")
    chunk = chunks(path)[0]
    size = 1 << (chunk.bloom_filter_length.bit_length() - 1)
    end = chunk.bloom_filter_offset + chunk.bloom_filter_length
    blocks = struct.iter_unpack("<8I", path.read_bytes()[end - size : end])
    rates = [math.prod(word.bit_count() / 32 for word in block) for block in blocks]
    assert sum(rates) / len(rates) <= 0.015
    assert size * 8 <= 2 * 10.6 * distinct  # The specification's 10.5 bits a value, rounded up.


@pytest.mark.parametrize("peer", PEERS)
def test_index_only_keeps_every_page_and_filter(tmp_path, duck, peer):
    table = pa.table({"id": range(50000), "kind": [f"k{n % 9}" for n in range(50000)]})
    source, once, twice = write_with(peer, table, tmp_path / "a"), tmp_path / "b", tmp_path / "c"
    pqwrite(source, "-o", once, "--index-only", "--bloom", "id")
    pqwrite(once, "-o", twice, "--index-only", "--bloom", "kind", "--verify")

    def pages(path, chunk):
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        return path.read_bytes()[start : start + chunk.total_compressed_size]

    for column in 0, 1:
        for old, new in zip(chunks(source, column), chunks(twice, column), strict=True):
            assert pages(twice, new) == pages(source, old)
            assert (new.statistics, new.has_column_index) == (old.statistics, old.has_column_index)
    assert pq.read_metadata(twice).created_by == pq.read_metadata(source).created_by
    assert pq.read_table(twice) == pq.read_table(source)
    assert all(excluded_groups(duck, twice, "id", -5) + excluded_groups(duck, twice, "kind", "no"))
    pqinspect("verify", twice)


def test_encodings_follow_the_values(tmp_path):
    rng, rows = np.random.default_rng(3), 60000
    cases = {
        "ascending": (np.arange(rows) * 1000, "DELTA_BINARY_PACKED"),
        "noise": (rng.random(rows), "PLAIN"),
        "few": (rng.integers(0, 50, rows) << 40, "RLE_DICTIONARY"),
        "cycle": ([f"{hash((n % 5000, 1)):x}" for n in range(rows)], "RLE_DICTIONARY"),
        "paths": ([f"/var/log/service/{n:09}" for n in range(rows)], "DELTA_BYTE_ARRAY"),
    }
    path = rewrite(tmp_path, pa.table({name: values for name, (values, _) in cases.items()}))
    for i, (name, (_, encoding)) in enumerate(cases.items()):
        assert chunks(path, i)[0].encodings[-1] == encoding, name


def test_row_groups_come_near_their_size(tmp_path):
    rng = np.random.default_rng(4)
    table = pa.table({"a": rng.integers(0, 1 << 20, 400000), "b": rng.integers(0, 9, 400000)})
    path = rewrite(tmp_path, table, "--row-group-size", "200KB")
    pairs = zip(chunks(path, 0), chunks(path, 1), strict=True)
    sizes = [a.total_compressed_size + b.total_compressed_size for a, b in pairs]
    assert len(sizes) > 3
    assert all(0.8 < size / (200 << 10) < 1.1 for size in sizes[:-1])
