"""pqfmt.spark, with real PySpark. Spark's own reader, writer and filters give the answers."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pqfmt
import pqfmt.spark
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from pqfmt.spark.scan import Scan, list_table
from py4j.protocol import Py4JError


@pytest.fixture(scope="module")
def typed(spark):
    return spark.range(300, numPartitions=2).selectExpr(
        "id",
        "nullif(id % 3, 0) AS day",
        "tinyint(id % 100) AS `odd.name`",
        "CASE id % 5 WHEN 0 THEN float('NaN') WHEN 1 THEN float('-0.0') ELSE float(id / 10) END f",
        "CAST(id / 8 AS DECIMAL(30, 3)) AS amount",
        r"elt(int(id % 4) + 1, 'it\'s', 'a\\b', 'é%', NULL) AS text",
        "binary(string(id)) AS bytes",
        "id % 2 = 0 AS even",
        "date_add(DATE '2024-01-01', int(id)) AS date",
        "timestamp_micros((id - 150) * 86400000001000) AS instant",
        "CAST(timestamp_seconds(id) AS TIMESTAMP_NTZ) AS clock",
        "named_struct('key', id % 7, 'list', array(id, NULL)) AS nested",
        "map(string(id), id) AS map",
    )


def text_of(rows):
    """As text, so that NaN equals itself."""
    rows = rows.toArrow()
    return sorted(map(repr, rows.select(sorted(rows.column_names)).to_pylist()))


def ids(rows):
    return sorted(rows.toArrow()["id"].to_pylist())


def test_spark_reads_back_every_type(spark, typed, tmp_path):
    layout = {"zorder": ["ODD.name", "nested.key"], "bloom": "id", "partition_by": "day"}
    written = pqfmt.spark.write(typed, tmp_path / "out", tasks=2, **layout)
    files = list((tmp_path / "out").rglob("*.parquet"))
    assert written == (300, 4, 4, sum(it.stat().st_size for it in files))
    assert text_of(spark.read.parquet(str(tmp_path / "out"))) == text_of(typed)
    assert all(pq.read_metadata(it).row_group(0).column(0).bloom_filter_offset for it in files)
    assert os.listdir(tmp_path) == ["out"]


def test_a_sort_holds_across_files_and_keeps_ties_in_order(spark, tmp_path):
    rows = spark.range(400_000, numPartitions=2).selectExpr("id", "pmod(hash(id), 5) AS key")
    assert pqfmt.spark.write(rows, tmp_path / "out", sort="key:desc", tasks=3).files == 3
    written = pq.read_table(tmp_path / "out")
    assert written == rows.toArrow().sort_by([("key", "descending")])


def test_no_rows_and_a_file_system(spark, tmp_path):
    store = pyarrow.fs.SubTreeFileSystem(str(tmp_path), pyarrow.fs.LocalFileSystem())
    pqfmt.spark.write(spark.range(0), "a/out", filesystem=store)
    assert pq.read_table(tmp_path / "a/out").shape == (0, 1)
    assert os.listdir(tmp_path / "a") == ["out"]


def test_an_object_store(spark, s3):
    rows = spark.range(100, numPartitions=2).selectExpr("id", "id % 2 AS day")
    pqfmt.spark.write(rows, s3.url("out"), partition_by="day", sort="id", tasks=2)
    written = pq.read_table(f"{s3.root}/out", filesystem=s3.filesystem)
    assert written["id"].to_pylist() == [*range(0, 100, 2), *range(1, 100, 2)]
    below = s3.filesystem.get_file_info(pyarrow.fs.FileSelector(s3.root, recursive=True))
    assert sum(it.is_file for it in below) == 2
    assert ids(pqfmt.spark.read(spark, s3.url("out")).where("day = 1 AND id < 5")) == [1, 3]
    with pytest.raises(pqfmt.UsageError, match="partitioned by day"):
        pqfmt.spark.write(rows, s3.url("out"), partition_by="id", mode="append")


def test_the_output_may_be_the_input(spark, tmp_path):
    pqfmt.write(pa.table({"id": range(100)}), f"{tmp_path}/t/")
    rows = spark.read.parquet(f"{tmp_path}/t").where("id < 50")
    pqfmt.spark.write(rows, tmp_path / "t", mode="overwrite", bucket_by=("id", 3), tasks=2)
    files = sorted((tmp_path / "t").iterdir(), key=lambda it: it.stem[-5:])
    buckets = spark.range(50).selectExpr("pmod(hash(id), 3)").toArrow()[0].to_pylist()
    assert [pq.read_table(it)["id"].to_pylist() for it in files] == [
        [n for n in range(50) if buckets[n] == bucket] for bucket in range(3)
    ]


@pytest.mark.parametrize(
    ("column", "options", "saying"),
    [
        ("id", {"zorder": ["id", "absent"]}, "absent"),
        ("id", {"bloom": "absent"}, "absent"),
        ("id", {"memory_limit": "plenty"}, "memory_limit"),
        ("id", {"mode": "create"}, "exists"),
        ("array(parse_json('1')) AS v", {}, "'v' holds Spark's type variant"),
    ],
)
def test_refusals_come_before_any_task(spark, tmp_path, column, options, saying):
    pqfmt.write(pa.table({"id": [1]}), f"{tmp_path}/out/")
    rows = spark.range(1).where("raise_error('a task ran') IS NULL").selectExpr(column)
    with pytest.raises(pqfmt.Error, match=saying):
        pqfmt.spark.write(rows, tmp_path / "out", **{"mode": "overwrite", **options})
    assert pq.read_table(tmp_path / "out")["id"].to_pylist() == [1]


@pytest.fixture(scope="module")
def by_spark(typed, tmp_path_factory):
    """With INT96 timestamps, some of which nanoseconds cannot hold."""
    path = str(tmp_path_factory.mktemp("spark") / "table")
    typed.sparkSession.conf.set("spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED")
    typed.write.partitionBy("day").parquet(path)
    return path


def test_the_data_source_reads_as_spark_does(spark, by_spark):
    pqfmt.spark.register(spark)
    ours, theirs = spark.read.format("pqfmt").load(by_spark), spark.read.parquet(by_spark)
    assert ours.schema == theirs.schema
    assert text_of(ours) == text_of(theirs)


def test_the_data_source_takes_options(spark, by_spark, tmp_path):
    pqfmt.spark.register(spark)
    pq.write_table(pa.table({"id": [1, 2, 3, 4]}), tmp_path / "keys")
    options = {"columns": "text, id", "where": "day = 1 -- a remark", "keys": f"{tmp_path}/keys"}
    rows = spark.read.format("pqfmt").load(by_spark, **options)
    assert (rows.columns, ids(rows)) == (["text", "id"], [1, 4])


FILTERS = [
    "id IN (1, 2, NULL) AND day = 2",
    "id NOT IN (1, 2) AND day IS NULL AND NOT even",
    "f > 29 AND id < 50",
    "f = 0 AND id < 50",
    "f = float(0.3)",
    "f = float('NaN') AND id < 20",
    "amount <= 0.125",
    r"text = 'a\\b' AND id < 9",
    r"startswith(text, 'it\'') AND id < 9",
    "contains(text, '%') AND NOT (day <=> 1) AND id < 20",
    "bytes = X'3137'",
    "date >= '2024-10-25'",
    "instant > '2370-01-01'",
    "clock = TIMESTAMP_NTZ '1970-01-01 00:00:05'",
    "nested.key = 6 AND `odd.name` < 7",
]


def scanned(rows):
    """The ids, and how many rows left our scan."""
    found = ids(rows)
    scan = rows._jdf.queryExecution().executedPlan().collectLeaves().head()
    return found, scan.metrics().apply("numOutputRows").value()


def test_filters_keep_sparks_meaning(spark, by_spark):
    theirs = spark.read.parquet(by_spark)
    marks = theirs.selectExpr("id", *FILTERS).toArrow().sort_by("id")
    for condition, passes in zip(FILTERS, marks.columns[1:], strict=True):
        wanted = marks["id"].filter(passes).to_pylist()
        rows = pqfmt.spark.read(spark, by_spark).where(condition).select("id")
        assert wanted and scanned(rows) == (wanted, len(wanted)), condition


@pytest.mark.parametrize("by_name", [False, True])
def test_each_scan_of_a_dataframe_has_its_own_filters(spark, by_spark, by_name):
    pqfmt.spark.register(spark)
    rows = (
        spark.read.format("pqfmt").load(by_spark) if by_name else pqfmt.spark.read(spark, by_spark)
    )
    planned_first = rows.where("id = 0")
    planned_first._jdf.queryExecution().optimizedPlan()
    assert scanned(rows.where("id = 1")) == ([1], 1)
    assert ids(rows.where("id = 2").union(rows.where("id = 3"))) == [2, 3]
    assert rows.count() == 300
    assert scanned(planned_first) == ([0], 1)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda n: ids(rows.where(rows.id == n)), range(3))) == [[0], [1], [2]]


def test_filters_that_cannot_be_pushed_are_left_to_spark(spark, tmp_path):
    days = [date(1582, 10, 10), date(2024, 1, 1)]
    pq.write_table(pa.table({"id": [9, 10], "day": days, "n": [9, 10]}), tmp_path / "t")
    pqfmt.spark.register(spark)
    rows = spark.read.format("pqfmt").schema("id long, day date, N string").load(f"{tmp_path}/t")
    assert ids(rows.where("day = '1582-10-10' AND n > '5'")) == [9]
    assert ids(rows.where("n < '5' AND id > 0")) == [10]
    assert ids(rows.where("day < DATE '+10000-01-01'")) == [9, 10]


def test_an_instant_from_before_standard_time_is_left_to_spark(spark, tmp_path):
    """In Los Angeles, java.sql's clock and Spark's were seven minutes apart."""
    noon = -2717640000 * 10**6
    times = pa.array([noon - 120 * 10**6, noon], pa.timestamp("us", "UTC"))
    pq.write_table(pa.table({"id": [1, 2], "time": times}), tmp_path / "t")
    zones = spark._jvm.java.util.TimeZone
    before = zones.getDefault()
    zones.setDefault(zones.getTimeZone("America/Los_Angeles"))
    try:
        rows = pqfmt.spark.read(spark, tmp_path / "t")
        assert ids(rows.where(f"time >= timestamp_micros({times[0].value})")) == [1, 2]
    finally:
        zones.setDefault(before)


def test_other_sparks_are_refused_by_name(tmp_path, monkeypatch):
    def misfit(jvm):
        raise Py4JError("CompileException")

    connect = SimpleNamespace(conf={})
    for call in pqfmt.spark.register, lambda it: pqfmt.spark.read(it, tmp_path):
        with pytest.raises(pqfmt.UnsupportedError, match="Spark Connect"):
            call(connect)
    monkeypatch.setattr(pqfmt.spark.provider, "_add_class", misfit)
    newer = SimpleNamespace(sparkContext=SimpleNamespace(_jvm=None), version="9.0")
    with pytest.raises(pqfmt.UnsupportedError, match="does not fit this Spark 9.0"):
        pqfmt.spark.register(newer)


def test_tasks_that_share_a_file_read_one_version(tmp_path):
    pq.write_table(pa.table({"id": range(1000)}), tmp_path / "t", row_group_size=500)
    scan = Scan.plan(list_table(tmp_path / "t", None), None, None, keys=[])
    first, second = scan.splits(2, (tmp_path / "t").stat().st_size * 2 // 3)
    assert sum(map(len, scan.rows(first, {}))) == 500
    pq.write_table(pa.table({"id": range(1000)}), tmp_path / "t", row_group_size=400)
    with pytest.raises(pqfmt.StorageError, match="the file changed"):
        list(scan.rows(second, {}))


def test_a_query_reads_only_its_columns(spark, tmp_path):
    pq.write_table(pa.table({"text": ["a", "b"], "id": [1, 2]}), tmp_path / "t")
    with (tmp_path / "t").open("r+b") as file:
        file.write(b"PAR1" + bytes(10))
    pqfmt.spark.register(spark)
    spark = spark.newSession()
    pqfmt.spark.register(spark)
    spark.sql(f"CREATE TABLE damaged USING pqfmt OPTIONS (path '{tmp_path}/t')")
    assert scanned(spark.sql("SELECT id FROM damaged WHERE id > 1")) == ([2], 1)
    assert spark.table("damaged").count() == 2
    with pytest.raises(Exception, match="'where' belongs in CREATE TABLE"):
        spark.read.option("where", "id = 1").table("damaged").count()
    spark.sql("DROP TABLE damaged")
    assert (tmp_path / "t").exists()
    with pytest.raises(Exception, match="pqfmt.spark.write"):
        spark.range(1).write.format("pqfmt").mode("append").save(f"{tmp_path}/out")


def test_keys_and_filters_skip_what_cannot_match(spark, tmp_path):
    rows = pa.table({"id": range(8000), "day": [n // 2000 for n in range(8000)]})
    pqfmt.write(rows, tmp_path / "t", partition_by="day", row_group_rows=500)
    [damaged] = (tmp_path / "t/day=3").iterdir()
    with damaged.open("r+b") as file:
        file.write(b"PAR1" + bytes(100))
    wanted = spark.createDataFrame(pa.table({"key": [5, 5, None, 2500, 4500]}))
    matching = pqfmt.spark.read(spark, tmp_path / "t", keys={"id": wanted, "day": [0, 1, 3]})
    assert ids(matching) == [5, 2500]
    assert ids(pqfmt.spark.read(spark, tmp_path / "t").where("day = 7")) == []
    assert ids(pqfmt.spark.read(spark, tmp_path / "t", where="id = 7")) == [7]
    with pytest.raises(Exception, match="row group 0"):
        pqfmt.spark.read(spark, tmp_path / "t").collect()


def test_types_that_spark_lacks(spark, tmp_path):
    columns = {
        "big": pa.array([2**64 - 1], pa.uint64()),
        "small": pa.array([[255]], pa.list_(pa.uint8())),
        "nanos": pa.array([86400 * 10**9], pa.timestamp("ns")),
        "uuid": pa.array([bytes(range(16))], pa.uuid()),
        "fine": pa.array([1500], pa.timestamp("ns")),
        "time": pa.array([1], pa.time32("ms")),
    }
    pq.write_table(pa.table(columns), tmp_path / "t")
    with pytest.raises(pqfmt.UnsupportedError, match="'time'"):
        pqfmt.spark.read(spark, tmp_path / "t")
    with pytest.raises(Exception, match="'fine' does not fit"):
        pqfmt.spark.read(spark, tmp_path / "t", "fine").collect()
    with pytest.raises(pqfmt.UsageError, match="twice"):
        pqfmt.spark.read(spark, tmp_path / "t", ["big", "big"])
    [row] = pqfmt.spark.read(spark, tmp_path / "t", list(columns)[:-2]).collect()
    assert row == (Decimal(2**64 - 1), [255], datetime(1970, 1, 2), bytes(range(16)))


@pytest.mark.spark
def test_on_a_cluster(tmp_path):
    """In a process of its own, as each can have only one Spark."""
    paths = os.pathsep.join([os.environ["PYTHONPATH"], str(Path(__file__).parents[1])])
    script = Path(__file__).with_name("spark_cluster.py")
    done = subprocess.run(
        [sys.executable, script, tmp_path],
        env={**os.environ, "PYTHONPATH": paths},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-4000:]
