"""What Spark's driver and tasks do through the library, without Spark."""

import os
from collections import Counter

import numpy as np
import pqfmt
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pqfmt import _native
from pqfmt._job import Job
from pqfmt.layout import settings
from pqfmt.spark.outputs import LocalOutput
from pqfmt.spark.scan import Scan, list_table

ROWS = 20_000


def table(seed, **columns):
    random = np.random.default_rng(seed)
    made = {name: make(random) for name, make in columns.items()}
    return pa.table({**made, "sender": random.integers(0, 50, ROWS)})


def uniform(below):
    return lambda random: random.integers(0, below, ROWS)


def ranges_of(rows, sample, count, **layout):
    native = _native.layout(Job(2).handle, list(settings(layout)))
    ranges = _native.ranges(native, sample.__arrow_c_stream__(), count)
    return np.frombuffer(_native.find_ranges(ranges, rows.__arrow_c_stream__(), len(rows)), "u4")


def ranged(count, columns, **layout):
    rows = table(1, **columns)
    return rows.append_column("range", [ranges_of(rows, table(2, **columns), count, **layout)])


def assert_even(rows, count):
    sizes = np.bincount(rows["range"], minlength=count)
    assert len(sizes) == count and abs(sizes * count / ROWS - 1).max() < 0.15


def test_ranges_follow_the_sort_keys():
    def words(random):
        return [f"a long shared start {n}" if n else None for n in uniform(5)(random)]

    rows = ranged(7, {"a": words, "b": uniform(10**9)}, sort=["a:desc", "b"])
    assert_even(rows, 7)
    numbers = rows.sort_by([("a", "descending"), ("b", "ascending")])["range"].to_pylist()
    assert numbers == sorted(numbers)


@pytest.mark.parametrize("curve", ["zorder", "hilbert"])
def test_four_ranges_of_a_curve_are_its_quadrants(curve):
    columns = {"x": uniform(1000), "y": lambda random: random.exponential(1, ROWS)}
    rows = ranged(4, columns, **{curve: ["x", "y"]})
    assert_even(rows, 4)
    right, high = rows["x"].to_numpy() >= 500, rows["y"].to_numpy() >= np.log(2)
    quadrant = 2 * right + (high ^ right if curve == "hilbert" else high)
    assert (quadrant == rows["range"].to_numpy()).mean() > 0.9


def test_one_frequent_key_is_spread_by_sender():
    assert_even(ranged(5, {"a": uniform(1)}, sort="a"), 5)


def test_small_partitions_stay_whole_and_a_large_one_is_cut():
    columns = {"day": lambda random: np.maximum(uniform(200)(random), 100), "x": uniform(10**6)}
    rows = ranged(8, columns, partition_by="day", sort="x")
    assert_even(rows, 8)
    spread = Counter(rows.group_by(["day", "range"]).aggregate([])["day"].to_pylist())
    assert spread.pop(100) >= 4 and set(spread.values()) == {1}


def test_a_bucket_stays_whole(tmp_path):
    rows = ranged(5, {"id": uniform(10**6)}, bucket_by=("id", 3))
    pqfmt.write(rows, tmp_path / "out", bucket_by=("id", 3))
    files = (tmp_path / "out").iterdir()
    found = [set(pq.read_table(file)["range"].to_pylist()) for file in files]
    assert [len(it) for it in found] == [1, 1, 1] and len(set.union(*found)) == 3


def test_an_empty_sample_makes_one_range():
    rows = table(1, x=uniform(9), y=uniform(9))
    assert not ranges_of(rows, rows[:0], 4, zorder=["x", "y"]).any()


def test_rows_unlike_the_sample_are_refused():
    sample = table(1, x=lambda random: random.random(ROWS))
    with pytest.raises(pqfmt.UsageError, match="columns of the sample"):
        ranges_of(table(1, x=uniform(9)), sample, 4, sort="x")


def assemble(path, pieces, committed, mode="create", **layout):
    output = LocalOutput(Job(1), pa.table(pieces[0]).schema, str(path), mode, layout)
    try:
        for name, piece in enumerate(pieces):
            directory = f"{output.staging.directory}/{name}/"
            pqfmt.write(pa.table(piece), directory, partition_by=output.partition_by)
        output.commit(committed)
    finally:
        output.close()
    return pa.table(pqfmt.read(path))["x"].to_pylist()


def test_only_the_named_pieces_are_published_in_their_order(tmp_path):
    assert assemble(tmp_path / "out", [{"x": [n]} for n in range(3)], ["2", "0"]) == [2, 0]
    assert os.listdir(tmp_path) == ["out"]


def test_modes(tmp_path):
    path = tmp_path / "out"
    assemble(path, [{"x": [1, 2], "day": [1, 2]}], ["0"], partition_by="day")
    assert assemble(path, [{"x": [3], "day": [2]}], ["0"], "append") == [1, 2, 3]
    assert assemble(path, [{"x": [4], "day": [2]}], ["0"], "overwrite_partitions") == [1, 4]
    assert assemble(path, [{"x": [5]}], ["0"], "overwrite") == [5]


def test_workers_must_be_told_the_datasets_buckets(tmp_path):
    pqfmt.write(pa.table({"x": [1]}), tmp_path / "out", bucket_by=("x", 4))
    with pytest.raises(pqfmt.UsageError, match="bucketed by x:4"):
        assemble(tmp_path / "out", [{"x": [2]}], ["0"], "append")


@pytest.mark.parametrize(
    ("committed", "options", "saying"),
    [
        (["0", "lost"], {}, "all machines share"),
        (["../0"], {}, "not the name of a piece"),
        (["0", "1"], {"partition_by": "day", "max_partitions": 1}, "more than 1 partitions"),
    ],
)
def test_a_failed_commit_leaves_the_old_output(tmp_path, committed, options, saying):
    path, pieces = tmp_path / "out", [{"x": [n], "day": [n]} for n in range(2)]
    assemble(path, [{"x": [7]}], ["0"])
    with pytest.raises(pqfmt.Error, match=saying):
        assemble(path, pieces, committed, "overwrite", **options)
    assert pq.read_table(path)["x"].to_pylist() == [7] and os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("size", [300, 7000, 50_000, 10**9])
@pytest.mark.parametrize("where", [None, "x >= 500"])
def test_splits_hold_each_row_once(tmp_path, size, where):
    for name, (first, end) in enumerate([(0, 9000), (9000, 9000), (9000, 9010), (9010, ROWS)]):
        rows = pa.table({"x": np.arange(first, end)})
        pq.write_table(rows, tmp_path / f"{name}.parquet", row_group_size=700)
    scan = Scan.plan(list_table(tmp_path, None), None, where, keys=[])
    splits = [
        [x for it in scan.rows(s, {}) for x in it["x"].to_pylist()] for s in scan.splits(2, size)
    ]
    assert [x for split in splits for x in split] == list(range(500 if where else 0, ROWS))
    assert max(map(len, splits)) <= max(size / 4, 1000)
