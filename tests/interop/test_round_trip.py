"""pyarrow writes, pqwrite reads and writes again, and the peers read: nothing may change."""

import datetime
import json
import os
import random
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop.random_tables import LEAVES, assert_same_values, random_field, random_table
from support.peers import PEERS, read_with
from support.tools import BAD_DATA, UNSUPPORTED, pqinspect, pqwrite

CODECS = ["none", "snappy", "zstd", "lz4", "gzip", "brotli"]
ENCODINGS = {
    "BOOLEAN": ["PLAIN", "RLE"],
    "INT32": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "FLOAT": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "DOUBLE": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}


def leaves_of(path):
    schema = pq.ParquetFile(path).schema
    return [schema.column(i) for i in range(len(schema))]


def write_at_random(rng, table, path):
    options = {"store_decimal_as_integer": rng.random() < 0.5, "store_schema": rng.random() < 0.5}
    pq.write_table(table.slice(0, 0), path, **options)
    encodings = {
        leaf.path: rng.choice(ENCODINGS[leaf.physical_type])
        for leaf in leaves_of(path)
        if rng.random() < 0.6
    }
    pq.write_table(
        table,
        path,
        compression=rng.choice(CODECS),
        use_dictionary=[leaf.path for leaf in leaves_of(path) if leaf.path not in encodings],
        column_encoding=encodings,
        dictionary_pagesize_limit=rng.choice([200, 1 << 20]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        data_page_size=rng.choice([100, 1 << 20]),
        write_batch_size=rng.choice([37, 1024]),
        row_group_size=rng.choice([333, 1 << 20]),
        write_page_index=rng.random() < 0.5,
        **options,
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("PQFMT_SEEDS", "30"))))
def test_random_tables(tmp_path, seed):
    rng = random.Random(seed)
    fields = [random_field(rng, f"c{i}", rng.choice([0, 0, 1, 3])) for i in range(6)]
    table = random_table(rng, fields, rng.choice([1, 9, 700, 700, 4500]))
    source, picked, forced = (tmp_path / name for name in ["source", "picked", "forced"])
    write_at_random(rng, table, source)

    sizes = ["--page-rows", rng.choice([7, 100, 8192]), "--row-group-rows", rng.choice([500, 9999])]
    pqwrite(source, "-o", picked, "--compression", rng.choice(CODECS), "--verify", *sizes)
    options = []
    for leaf in leaves_of(picked):
        dictionary = ["DICTIONARY"] if leaf.physical_type != "BOOLEAN" else []
        encoding = rng.choice(ENCODINGS[leaf.physical_type] + dictionary)
        options += ["--column-encoding", f"{leaf.path}={encoding}", "--bloom", leaf.path]
    cpu = {"PQFMT_CPU": rng.choice(["portable", "avx2", "avx512"])}
    pqwrite(picked, "-o", forced, "--compression", rng.choice(CODECS), *options, *sizes, env=cpu)

    for output in picked, forced:
        found = pq.read_table(output, page_checksum_verification=True)
        assert found.schema == pq.read_schema(source)
        assert_same_values(found, table)
    pqinspect("verify", forced)


def table_for_all_readers(rows):
    """Each common type in several patterns, so that every encoding is picked somewhere."""
    rng = random.Random(1)
    rare = [pa.float16(), pa.decimal256(60, 3), pa.time32("ms"), pa.time64("us"), pa.time64("ns")]
    rare += [pa.timestamp("ns"), pa.timestamp("ms")]
    types = [type_ for type_ in LEAVES if type_ not in rare] * 3
    types += [pa.list_(pa.int64()), pa.list_(pa.struct({"a": pa.string(), "b": pa.int32()}))] * 2
    return random_table(rng, [pa.field(f"c{i}", type_) for i, type_ in enumerate(types)], rows)


@pytest.fixture(scope="module")
def rewritten(tmp_path_factory):
    directory, table = tmp_path_factory.mktemp("readers"), table_for_all_readers(1500)
    pq.write_table(table, directory / "source", store_schema=False)
    sizes = ["--page-rows", 300, "--row-group-rows", 1100]
    pqwrite(directory / "source", "-o", directory / "ours", *sizes, "--bloom", "c2,c3")
    group = pq.read_metadata(directory / "ours").row_group(0)
    picked = {name for i in range(group.num_columns) for name in group.column(i).encodings}
    assert picked >= {"PLAIN", "RLE_DICTIONARY", "DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY"}
    return table, directory


@pytest.mark.parametrize("peer", PEERS)
def test_peers_read_the_picked_encodings(rewritten, peer):
    table, directory = rewritten
    assert_same_values(read_with(peer, directory / "ours"), table)


def test_spark_reads_the_picked_encodings(rewritten, spark):
    table, directory = rewritten
    assert_same_values(spark.read.parquet(str(directory / "ours")).toArrow(), table)


@pytest.fixture(scope="module", params=["snappy", "zstd"])
def partly_noise(request, tmp_path_factory):
    """Pages that the codec cannot shrink, then pages that it can."""
    rng, path = random.Random(2), tmp_path_factory.mktemp("noise") / "t.parquet"
    table = pa.table({"n": [rng.getrandbits(64) - 2**63 for _ in range(20000)] + [7] * 60000})
    pq.write_table(table, path)
    options = "--compression", request.param, "--column-encoding=n=plain", "--page-rows", 16000
    pqwrite(path, "-o", path, "--overwrite", *options)
    assert path.stat().st_size < 200_000
    return table, path


@pytest.mark.parametrize("peer", PEERS)
def test_peers_read_literal_pages(partly_noise, peer):
    assert_same_values(read_with(peer, partly_noise[1]), partly_noise[0])


def test_spark_reads_literal_pages(partly_noise, spark):
    assert_same_values(spark.read.parquet(str(partly_noise[1])).toArrow(), partly_noise[0])


def test_a_rewrite_keeps_field_ids_and_metadata(tmp_path):
    def field(name, type_, number, nullable=True):
        return pa.field(name, type_, nullable, {"PARQUET:field_id": str(number)})

    tags = pa.list_(field("element", pa.json_(), 4, nullable=False))
    schema = pa.schema(
        [field("id", pa.uuid(), 1, False), field("at", pa.timestamp("us", "Asia/Tokyo"), 2)]
        + [field("tags", tags, 3), field("nothing", pa.null(), 5)],
        {"owner": "ünï", "empty": ""},
    )
    pq.ParquetWriter(tmp_path / "a", schema).close()
    pqwrite(tmp_path / "a", "-o", tmp_path / "b")
    before, after = pq.ParquetFile(tmp_path / "a"), pq.ParquetFile(tmp_path / "b")
    assert after.schema.equals(before.schema)
    assert after.schema_arrow.equals(before.schema_arrow, check_metadata=True)
    assert after.metadata.metadata == before.metadata.metadata


def test_schemas_in_metadata_go_when_the_columns_change(tmp_path):
    spark_schema = "org.apache.spark.sql.parquet.row.metadata"
    metadata = {spark_schema: json.dumps({"fields": ["day", "n"]}), "owner": "me"}
    pq.write_table(pa.table({"day": [1], "n": [2]}, metadata=metadata), tmp_path / "a")
    pqwrite(tmp_path / "a", "-o", tmp_path / "b", "--partition-by", "day")
    kept = pq.read_metadata(next((tmp_path / "b").rglob("*.parquet"))).metadata
    assert kept[b"owner"] == b"me"
    assert not {spark_schema.encode(), b"ARROW:schema"} & kept.keys()


def apache_files():
    directory = os.environ.get("PARQUET_TEST_DATA")
    names = sorted(path.name for path in Path(directory).glob("*.parquet*")) if directory else []
    return [name for name in names if name != "large_string_map.brotli.parquet"]  # 2 GB of strings.


@pytest.mark.parametrize("name", apache_files())
def test_apache_files(tmp_path, parquet_testing, name):
    source, output = parquet_testing / name, tmp_path / "out.parquet"
    if "encrypt" in name or "corrupt" in name:
        code, cause = (UNSUPPORTED, "encrypt") if "encrypt" in name else (BAD_DATA, "checksum")
        result = pqwrite(source, "-o", output, code=code)
        assert cause in result.err.replace(name, "")
        assert not list(tmp_path.iterdir())
        return
    # pyarrow refuses this one's map, whose keys are not declared required.
    peer = "duckdb" if name == "incorrect_map_schema.parquet" else "pyarrow"
    expected = read_with(peer, source)
    pqwrite(source, "-o", output, "--verify")
    assert_same_values(read_with(peer, output), expected)

    if peer == "pyarrow" and name != "byte_array_decimal.parquet":
        bloom = f"--bloom=`{leaves_of(output)[0].path}`"
        pqwrite(source, "-o", output, "--overwrite", "--verify", "--index-only", bloom)
        assert_same_values(read_with(peer, output), expected)


def test_printed_text_is_what_python_makes_of_each_value(tmp_path):
    """Each awkward character at each place of a string, and dates that share a memo's slot."""
    notes = [
        "x" * before + mark + "x" * after
        for before in range(35)
        for after in (0, 1, 14, 300)
        for mark in ("x", ",", '"', "\n", "\\", "é")
    ]
    epoch = datetime.datetime(1970, 1, 1)
    rows = [
        {
            "note": note,
            "day": epoch.date() + datetime.timedelta(n % 7 * 1024 - 3072),
            "time": epoch + datetime.timedelta(seconds=(n - 400) * 50_003, microseconds=123_457),
            "price": Decimal((-7) ** (n % 13)).scaleb(-3),
        }
        for n, note in enumerate(notes)
    ]
    path = tmp_path / "t.parquet"
    pq.write_table(pa.Table.from_pylist(rows), path)
    expected = [[str(value) for value in row.values()] for row in rows]
    assert pqinspect("cat", path, "--format", "csv").csv()[1:] == expected
    lines = pqinspect("cat", path, "--format", "jsonl").raw.splitlines()
    assert [list(json.loads(line, parse_float=str).values()) for line in lines] == expected
