"""Layouts, as the other engines read them."""

import os
import resource
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from support.peers import read_with
from support.tools import BAD_DATA, RESOURCE, USAGE, pqinspect, pqwrite

ROWS = 32768
GROUPS = 64


@pytest.fixture
def rewrite(tmp_path):
    """Passes a table through pqwrite, and returns the output's path."""

    def run(table, *args, name="out", **options):
        pq.write_table(table, tmp_path / "in.parquet", row_group_size=5000)
        pqwrite(tmp_path / "in.parquet", "-o", tmp_path / name, *args, **options)
        return tmp_path / name

    return run


def files(root):
    return sorted(root.rglob("*.parquet"))


def blooms(duck, path):
    sql = "SELECT DISTINCT path_in_schema FROM parquet_metadata(?) WHERE bloom_filter_length > 0"
    return {name for (name,) in duck.execute(sql, [str(path)]).fetchall()}


def groups_hit(table, column):
    """The row groups whose bounds admit a row's value, beyond those that must hold it."""
    known = table[column].is_valid().to_numpy()
    values = np.full(ROWS, np.nan)
    values[known] = np.unique(table[column].drop_null().to_numpy(), return_inverse=True)[1]
    groups = np.ma.masked_invalid(values.reshape(GROUPS, -1))
    probes = values[known][::16, None]
    hit = ((groups.min(1) <= probes) & (probes <= groups.max(1))).filled(False).sum(1)
    needed = np.bincount(values[known].astype(int))[probes[:, 0].astype(int)] * GROUPS / ROWS
    return np.mean(hit - needed)


def hard_keys():
    random = np.random.default_rng(7)
    uniform = random.integers(0, 10**6, ROWS)
    return {
        "uniform": uniform,
        "narrow": uniform % 200 - 100,
        "skewed": np.exp(random.normal(0, 20, ROWS)),
        "hot": np.where(random.random(ROWS) < 0.3, 5, uniform),
        "nulls": pa.array(uniform, mask=random.random(ROWS) < 0.5),
        "prefix": [f"https://example.org/a/long/shared/path/{n}" for n in uniform],
        "prefixes": [f"{'ab'[n % 2]}.example.org/a/long/shared/path/{n}" for n in uniform],
        "decimal": pa.array([Decimal(int(n) - 500000) for n in uniform], pa.decimal128(38, 0)),
        "few": uniform % 4,
    }


@pytest.mark.parametrize("key", hard_keys())
def test_curves_serve_both_keys(rewrite, key):
    table = pa.table({"a": hard_keys()[key], "b": np.random.default_rng(8).permutation(ROWS) << 40})
    hits = {}
    for order in ["sort", "zorder", "hilbert"]:
        found = pq.read_table(rewrite(table, f"--{order}", "a,b", name=order))
        assert found.sort_by("b").equals(table.sort_by("b"))
        hits[order] = max(groups_hit(found, "a"), groups_hit(found, "b"))
    # A perfect grid hits 8 of 64 groups on either key; a sort hits nearly all on the second.
    assert hits["zorder"] < 22 and hits["hilbert"] < 18, hits
    assert key == "few" or hits["sort"] > 2 * hits["zorder"], hits


@pytest.mark.parametrize("dimensions", [2, 3, 4])
def test_curves_on_a_grid(rewrite, dimensions):
    bits = 12 // dimensions - (dimensions == 2)
    grid = np.indices([2**bits] * dimensions).reshape(dimensions, -1)
    names = list("abcd"[:dimensions])
    table = pa.table(list(np.random.default_rng(1).permutation(grid, axis=1)), names=names)

    def walk(curve):
        return np.array(
            pq.read_table(rewrite(table, curve, ",".join(names), name=curve[2:])).columns
        )

    assert (np.abs(np.diff(walk("--hilbert"))).sum(0) == 1).all()
    points = walk("--zorder")
    morton = sum(
        (points[axis] >> bit & 1) << (bit * dimensions + dimensions - 1 - axis)
        for axis in range(dimensions)
        for bit in range(bits)
    )
    assert (morton == np.arange(grid.shape[1])).all()


def test_ranks_are_taken_within_each_partition(rewrite):
    random = np.random.default_rng(2)
    time = random.permutation(4 * ROWS)
    day = time // ROWS
    table = pa.table({"day": day, "time": time << 8 * day, "user": random.permutation(4 * ROWS)})
    for path in files(rewrite(table, "--partition-by", "day", "--zorder", "time,user")):
        found = pq.read_table(path)
        assert max(groups_hit(found, "time"), groups_hit(found, "user")) < 16


def test_sort_is_stable_and_recorded(rewrite):
    random = np.random.default_rng(3)
    inner = pa.array(random.integers(0, 50, ROWS), mask=random.random(ROWS) < 0.1)
    table = pa.table(
        {
            "id": np.arange(ROWS),
            "s": pa.StructArray.from_arrays([np.zeros(ROWS), inner], ["x", "k"]),
            "tags": [[str(i)] * (i % 3) for i in range(ROWS)],
            "text": [f"a longer text {n}" for n in random.integers(0, 9, ROWS)],
        }
    )
    path = rewrite(table, "--sort", "TEXT:desc,s.k")
    rows = sorted(table.to_pylist(), key=lambda row: -1 if row["s"]["k"] is None else row["s"]["k"])
    assert pq.read_table(path).to_pylist() == sorted(rows, key=lambda r: r["text"], reverse=True)
    assert pq.read_metadata(path).row_group(0).sorting_columns == (
        pq.SortingColumn(4, descending=True, nulls_first=False),
        pq.SortingColumn(2, descending=False, nulls_first=True),
    )


ODD_TEXTS = ["plain", "../x", "/", ".", "a b", "a+b", "%2F", "k=v", "NULL", "null", "é日本", "a\nb"]
ODD_TEXTS += ["_x", "*?[", "a:b#\\", "'\"", None]


def odd_table(texts):
    days = [date(2024, 1, 1 + i % 2) if i % 5 else None for i in range(len(texts))]
    return pa.table({"id": range(len(texts)), "key": texts, "day": days})


@pytest.mark.parametrize("peer", ["pyarrow", "duckdb", "polars"])
def test_partition_values_read_back(rewrite, tmp_path, peer):
    table = odd_table([*ODD_TEXTS, ""])
    path = rewrite(table, "--partition-by", "key")
    assert sorted(os.listdir(tmp_path)) == ["in.parquet", "out"]
    assert {file.parent.parent for file in files(path)} == {path}
    if peer == "pyarrow":  # Its dictionaries cannot hold a null partition.
        found = pq.read_table(path, partitioning=ds.partitioning(flavor="hive"))
    else:
        found = read_with(peer, path)
    assert sorted(found.to_pylist(), key=lambda row: row["id"]) == table.to_pylist()


@pytest.mark.parametrize("peer", ["duckdb", "polars", "pyarrow"])
def test_a_partition_key_may_have_spaces(rewrite, peer):
    path = rewrite(pa.table({"id": [1], "Net price ($)": ["x"]}), "--partition-by", "Net price ($)")
    assert read_with(peer, path).to_pylist() == [{"id": 1, "Net price ($)": "x"}]


def test_pages_meet_their_size(rewrite):
    table = pa.table({"n": np.arange(ROWS)})
    for size, pages in [("4KB", 64), ("128KB", 2)]:
        path = rewrite(table, "--page-size", size, "--column-encoding", "n=plain", name=size)
        assert len(pqinspect("pages", path, "--format", "jsonl").jsonl()) == pages


def test_spark_reads_partition_values_back(rewrite, spark):
    table = odd_table([*ODD_TEXTS, "__HIVE_DEFAULT_PARTITION__"])
    found = spark.read.parquet(str(rewrite(table, "--partition-by", "day,key"))).collect()
    assert [row.asDict() for row in sorted(found)] == table.to_pylist()


def test_partition_types_survive_compaction_and_rewriting(rewrite, tmp_path):
    keys = {
        "text": ["007", "7", "", "__HIVE_DEFAULT_PARTITION__"],
        "flag": [True, False, None, True],
        "price": pa.array([Decimal("-1.50"), Decimal("0.00"), None, Decimal("1.50")]),
        "_real": [1e300, -0.5, float("inf"), 0.1],
        "at": [datetime(2024, 1, 1, 2, 3, 4, n, UTC) for n in range(4)],
        "small": pa.array([1, 2, -3, 4], pa.int8()),
    }
    table = pa.table({"id": range(4), **keys})
    path = rewrite(table, "--partition-by", ",".join(keys))
    rewrite(table, "--append")
    pqwrite(path, "--compact")
    pqwrite(path, "-o", tmp_path / "flat", "--sort", "id")
    assert pq.read_table(tmp_path / "flat").equals(pa.concat_tables([table] * 2).sort_by("id"))


def test_buckets_are_sparks(rewrite, spark):
    numbers = range(-40, 40)
    columns = {
        "int": pa.array([None, *numbers[1:]], pa.int32()),
        "long": [n * 10**15 for n in numbers],
        "text": ["é" * (n % 4) + "x" * (n % 7) for n in numbers],
        "real": [n / -3 for n in numbers],
        "short_decimal": pa.array([Decimal(n) for n in numbers], pa.decimal128(9, 2)),
        "long_decimal": pa.array([Decimal(n**11) for n in numbers], pa.decimal128(30, 0)),
        "instant": pa.array(numbers, pa.timestamp("ms", "UTC")),
    }
    paths = [
        str(rewrite(pa.table(columns), "--bucket-by", f"{name}:7", name=name)) for name in columns
    ]
    hashes = [f"pmod(hash(`{name}`), 7) AS `{name}`" for name in columns]
    found = spark.read.parquet(*paths).selectExpr("input_file_name() AS file", *hashes).collect()
    assert len(found) == len(columns) * len(numbers)
    for row in found:
        name, file = row.file.split("/")[-2:]
        assert file.endswith(f"_{row[name]:05}.parquet"), row


def test_every_option_at_once_gives_the_same_bytes_on_any_thread_count(rewrite, duck):
    random = np.random.default_rng(4)
    count = 200000
    table = pa.table({name: random.integers(0, 1000, count) for name in "abc"})
    table = table.append_column("id", [np.arange(count)]).append_column(
        "p", [np.minimum(random.geometric(0.8, count), 3).astype("int32")]
    )
    args = ["--partition-by", "p", "--bucket-by", "c:2", "--hilbert", "a,b", "--bloom", "id"]
    one, many = (rewrite(table, *args, "--threads", n, name=str(n)) for n in (1, 5))
    assert [f.read_bytes() for f in files(one)] == [f.read_bytes() for f in files(many)]
    assert len(files(one)) == 6
    assert blooms(duck, files(one)[-1]) == {"id"}
    assert read_with("duckdb", one).sort_by("id").to_pydict() == table.to_pydict()


@pytest.mark.parametrize("late_partitions", [3, 100])
def test_partitions_keep_input_order_in_full_row_groups(rewrite, late_partitions):
    ids = np.arange(60000)
    keys = np.where(ids < 42000, ids % 3, ids % late_partitions)
    table = pa.table({"p": keys, "id": ids, "tags": [[f"a long tag, number {i}"] for i in ids]})
    path = rewrite(table, "--partition-by", "p", "--row-group-rows", 1000, "--threads", 4)
    assert len(files(path)) == late_partitions
    for key in range(3):
        file = pq.ParquetFile(*files(path / f"p={key}"))
        assert file.read().equals(table.filter(keys == key).drop_columns("p"))
        assert file.num_row_groups == -(-file.metadata.num_rows // 1000)


def test_many_partitions_need_few_descriptors(rewrite, tmp_path):
    table = pa.table({"p": np.arange(6000) % 300, "id": np.arange(6000)})
    path = rewrite(
        table,
        *["--partition-by", "p", "--threads", 8],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16)),
    )
    assert len(files(path)) == 300
    assert pq.read_table(path / "p=7")["id"].to_pylist() == list(range(7, 6000, 300))
    too_many = ["-o", tmp_path / "no", "--partition-by", "p", "--max-partitions", 299]
    pqwrite.fails(RESOURCE, tmp_path / "in.parquet", *too_many, saying=["299", "--zorder p"])
    assert sorted(os.listdir(tmp_path)) == ["in.parquet", "out"]


def test_files_meet_their_size_and_compaction_settles(rewrite):
    table = pa.table({"id": np.arange(300000), "noise": np.random.default_rng(5).random(300000)})
    path = rewrite(table, "--file-size", "100KB")
    for target, args in [(100, []), (600, ["--compact"]), (200, ["--compact"])]:
        if args:
            pqwrite(path, *args, "--file-size", f"{target}KB")
        sizes = sorted(file.stat().st_size for file in files(path))
        assert target * 500 <= sizes[1] and sizes[-1] <= target * 1024, sizes
        assert np.median(sizes) > target * 750, sizes
        assert pq.read_table(path).sort_by("id").equals(table)
        assert "nothing to compact" in pqwrite(path, "--compact", "--file-size", f"{target}KB").err


@pytest.mark.parametrize("order", [["--sort", "b:desc"], ["--zorder", "a,b"]])
def test_a_rewrite_keeps_filters_and_order_unless_told(rewrite, tmp_path, duck, order):
    random = np.random.default_rng(6)
    table = pa.table({"a": random.permutation(ROWS), "b": random.permutation(ROWS)})
    whole = rewrite(table, *order, "--bloom", "a:fpp=0.001", name="whole")
    pqwrite(whole, "-o", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == whole.read_bytes()

    for half in (table[: ROWS // 2], table[ROWS // 2 :]):
        halves = rewrite(half, *order, "--bloom", "a", "--append")
    pqwrite(halves, "--compact")
    (merged,) = files(halves)
    assert blooms(duck, merged) == {"a"}
    assert groups_hit(pq.read_table(merged), "b") < 16

    pqwrite(whole, "-o", tmp_path / "told", "--bloom", "b", "--sort", "a")
    assert blooms(duck, tmp_path / "told") == {"b"}
    assert pq.read_table(tmp_path / "told").equals(table.sort_by("a"))
    assert b"pqfmt.zorder" not in (pq.read_metadata(tmp_path / "told").metadata or {})


@pytest.mark.parametrize("order", [["--sort", "b"], ["--zorder", "a,b"]])
def test_an_append_follows_the_table_unless_told(rewrite, tmp_path, duck, order):
    random = np.random.default_rng(7)
    table = pa.table({"a": random.permutation(ROWS), "b": random.permutation(ROWS)})
    dataset = rewrite(table, *order, "--bloom", "a", "--append")
    (first,) = files(dataset)

    def appended(*options):
        before = set(files(dataset))
        pqwrite(by_a, "-o", dataset, "--append", *options)
        (added,) = set(files(dataset)) - before
        return added

    by_a = rewrite(table, "--sort", "a", name="by_a")
    added = appended()
    assert blooms(duck, added) == {"a"}
    assert groups_hit(pq.read_table(added), "b") <= groups_hit(pq.read_table(first), "b") + 1
    added = appended("--bloom", "none", "--sort", "none")
    assert blooms(duck, added) == set()
    assert pq.read_table(added).equals(table.sort_by("a"))


def test_an_append_keeps_equal_keys_in_one_bucket(rewrite, tmp_path):
    def ids_by_bucket():
        found = {}
        for file in files(dataset):
            found.setdefault(file.stem[-6:], []).extend(pq.read_table(file)["id"].to_pylist())
        return {bucket: sorted(ids) for bucket, ids in found.items()}

    table = pa.table({"id": pa.array(range(100), pa.int32()), "n": range(100)})
    dataset = rewrite(table, "--bucket-by", "ID:4")
    once = ids_by_bucket()
    rewrite(table, "--append")
    pqwrite(dataset, "--compact")
    rewrite(table.cast(pa.schema({"id": pa.int8(), "n": pa.int64()})), "--append")
    assert ids_by_bucket() == {bucket: sorted(ids * 3) for bucket, ids in once.items()}

    append = ["-", "-o", dataset, "--append"]
    for other in "id:8", "n:4":
        pqwrite.fails(USAGE, *append, "--bucket-by", other, stdin="id,n\n1,1\n", saying="id:4")
    pqwrite.fails(BAD_DATA, *append, "--type", "id=BIGINT", stdin="id\n1\n", saying="buckets")


@pytest.mark.parametrize("reader", ["duckdb", "polars", "pyarrow"])
def test_an_append_takes_the_datasets_names_and_wider_types(rewrite, reader):
    point = pa.struct({"x": pa.float64(), "y": pa.int64()})
    narrow = {
        "id": pa.array(range(1, 5001), pa.int16()),
        "price": pa.array([Decimal("1.5"), None] * 2500, pa.decimal128(5, 1)),
        "at": pa.array([1, -1] * 2500, pa.timestamp("ms")),
        "note": pa.nulls(5000),
        "tags": pa.nulls(5000),
        "points": pa.array([[{"x": 1}, None], None] * 2500, pa.list_(pa.struct({"x": pa.int32()}))),
    }
    types = [pa.int64(), pa.decimal128(20, 4), pa.timestamp("us"), pa.string()]
    schema = pa.schema(zip(narrow, [*types, pa.list_(pa.int64()), pa.list_(point)], strict=True))
    rows = [{"id": 0}, *pa.table(narrow).to_pylist()]
    rewrite(pa.Table.from_pylist(rows[:1], schema), "--append")
    added = pa.table(narrow).rename_columns({"price": "Price"})
    dataset = rewrite(added.replace_schema_metadata({"owner": "me"}), "--append")
    assert [pq.read_schema(file).types for file in files(dataset)] == [schema.types] * 2
    assert pq.read_schema(files(dataset)[1]).metadata == {b"owner": b"me"}
    expected = pa.Table.from_pylist(rows, schema).to_pylist()
    assert read_with(reader, dataset).sort_by("id").to_pylist() == expected


@pytest.mark.parametrize(
    ("keys", "is_claimed"),
    [([None, 1, 2, 3], True), ([1, 3, 2, 4], False), ([None, 1, None, 2], False)],
)
def test_an_order_that_holds_only_within_row_groups_is_not_imposed(tmp_path, keys, is_claimed):
    claim = [pq.SortingColumn(0, nulls_first=True)]
    pq.write_table(pa.table({"k": keys}), tmp_path / "in", row_group_size=2, sorting_columns=claim)
    pqwrite(tmp_path / "in", "-o", tmp_path / "out")
    assert pq.read_table(tmp_path / "out")["k"].to_pylist() == keys
    assert bool(pq.read_metadata(tmp_path / "out").row_group(0).sorting_columns) == is_claimed


@pytest.mark.unsanitized
@pytest.mark.parametrize("args", [["--sort", "k"], ["--partition-by", "p", "--zorder", "k,id"]])
def test_rows_past_the_memory_limit(rewrite, tmp_path, args):
    count = 2500000
    keys = np.random.default_rng(9).permutation(count)
    table = pa.table({"id": np.arange(count), "k": keys, "p": keys % 3})
    tight = [*args, "--memory-limit", "48MB", "--threads", 2, "--temp-dir"]
    rewrite(table, *tight, tmp_path / "absent", code=RESOURCE)
    found = read_with("duckdb", rewrite(table, *tight, tmp_path))
    assert (keys[found["id"].to_numpy()] == found["k"].to_numpy()).all()
    in_order = found["k"].to_numpy() if "--sort" in args else np.sort(found["k"].to_numpy())
    assert (in_order == np.arange(count)).all()


@pytest.mark.unsanitized
def test_large_pages_take_fewer_threads_and_not_more_memory(tmp_path, duck):
    """DuckDB makes one page of each of these chunks, of 8 MB."""
    source, copy = tmp_path / "in.parquet", tmp_path / "out.parquet"
    rows = "SELECT repeat(md5(i::VARCHAR), 32) AS s FROM range(65536) t(i)"
    duck.execute(f"COPY ({rows}) TO '{source}' (ROW_GROUP_SIZE 8192)")
    pqwrite(source, "-o", copy, "--memory-limit", "32MB", "--threads", 8)
    assert pq.read_table(copy)["s"] == pq.read_table(source)["s"]


@pytest.mark.unsanitized
def test_long_rows_are_held_in_small_blocks(rewrite, tmp_path):
    keys = np.random.default_rng(10).permutation(5000)
    table = pa.table({"k": keys, "text": [f"{key % 2:20000}" for key in keys]})
    path = rewrite(table, "--sort", "k", "--memory-limit", "64MB", "--temp-dir", tmp_path)
    assert pq.read_table(path).equals(table.sort_by("k"))


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--sort", "tags"], "has no order"),
        (["--zorder", "id,ib"], "did you mean 'id'"),
        (["--partition-by", "tags"], "cannot name a directory"),
        (["--partition-by", "id,ID"], "twice"),
        (["--partition-by", "id", "--bucket-by", "id:2"], "is a partition key"),
        (["--overwrite-partitions"], "--partition-by"),
    ],
)
def test_a_wrong_layout_is_named(tmp_path, args, words):
    pq.write_table(pa.table({"id": [1], "tags": [[2]]}), tmp_path / "in.parquet")
    pqwrite.fails(USAGE, tmp_path / "in.parquet", "-o", tmp_path / "out", *args, saying=words)
    assert os.listdir(tmp_path) == ["in.parquet"]
