"""Iceberg tables. pyiceberg makes them, and checks what `optimize` leaves."""

import math
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pqfmt
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.package import files_read, rows, shell
from support.s3 import ACCESS_KEY, HOST, SECRET_KEY

pytest.importorskip("pyiceberg")
from pqfmt.lake.iceberg import IcebergSnapshot
from pqfmt.stores.manifest import Manifest, file_table
from pqfmt.stores.store import LOCAL
from pyiceberg import manifest, transforms, types
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.typedef import Record

NO_METRICS = {"write.metadata.metrics.default": "none"}
START = datetime(2023, 12, 30, tzinfo=UTC)


def sales(first, count=100):
    ids = range(first, first + count)
    return pa.table(
        {
            "id": ids,
            "store": pa.array([i * 7919 % 50 for i in ids], pa.int32()),
            "user": [f"user{i * 104729 % 100003}" for i in ids],
            "sold": pa.array([START + timedelta(hours=i % 72) for i in ids]),
        }
    )


@pytest.fixture
def catalog(tmp_path):
    made = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=f"file://{tmp_path}")
    made.create_namespace("n")
    yield made
    made.close()


def make(catalog, **properties):
    table = catalog.create_table("n.t", sales(0).schema, properties=properties)
    with table.update_spec() as spec:
        spec.add_field("sold", transforms.DayTransform(), "day")
    for first in 0, 100, 200:
        append(table, sales(first))
    return table


def append(table, data):
    """Each partition gets a file. pyiceberg's own append needs a Rust extension for transforms."""
    from pyiceberg.io.pyarrow import write_file
    from pyiceberg.partitioning import PartitionFieldValue, PartitionKey
    from pyiceberg.table import WriteTask

    schema, spec, groups = table.schema(), table.spec(), {}
    sources = [schema.find_field(it.source_id) for it in spec.fields]
    for i, row in enumerate(data.to_pylist()):
        pairs = zip(spec.fields, sources, strict=True)
        key = tuple(it.transform.transform(of.field_type)(row[of.name]) for it, of in pairs)
        groups.setdefault(key, []).append(i)
    tasks = []
    for key, places in groups.items():
        values = list(map(PartitionFieldValue, spec.fields, key))
        partition = PartitionKey(values, spec, schema) if key else None
        part = data.take(places).to_batches()
        tasks.append(WriteTask(uuid.uuid4(), 0, schema, part, partition_key=partition))
    with table.transaction() as change, change.update_snapshot().fast_append() as snapshot:
        for file in write_file(table.io, table.metadata, iter(tasks)):
            snapshot.append_data_file(file)


def contents(table, **options):
    return rows(table.refresh().scan(**options).to_arrow())


def data_files(table):
    return [task.file for task in table.refresh().scan().plan_files()]


def local(location):
    return Path(location.removeprefix("file://"))


def test_a_query_reads_the_snapshot(catalog, tmp_path, monkeypatch):
    table = make(catalog)
    first = table.snapshots()[0].snapshot_id
    assert rows(pqfmt.read(table.scan(snapshot_id=first))) == rows(sales(0))
    for source in table, table.metadata_location:
        assert rows(pqfmt.read(source)) == rows(sales(0, 300))
    monkeypatch.setenv("PYICEBERG_CATALOG__C__URI", catalog.properties["uri"])
    assert "9 files" in shell("optimize", "iceberg://c/n.t", "--zorder", "store,id")
    assert shell("query", "-t", "t=iceberg://c/n.t", "SELECT count(*) n FROM t") == "n\n300\n"
    assert pa.table(pqfmt.read(catalog.create_table("n.e", sales(0).schema))).num_rows == 0

    with pytest.raises(pqfmt.UsageError, match="catalog"):
        pqfmt.optimize(table.metadata_location, sort="id")
    with pytest.raises(pqfmt.UnsupportedError, match="row_filter"):
        pqfmt.read(table.scan("id = 1"))


def test_a_directory_is_read_only_if_it_says_what_is_committed(catalog):
    table = catalog.create_table("n.t", sales(0).schema)
    for first in 0, 100:
        table.append(sales(first))
    root = local(table.location())
    files, hint = sorted(root.glob("metadata/*.json")), root / "metadata/version-hint.text"
    with pytest.raises(pqfmt.UsageError, match=f"only the catalog.*{files[2].name}"):
        pqfmt.read(root)
    hint.write_text(files[1].name)
    assert rows(pqfmt.read(root)) == rows(sales(0))
    for number, file in enumerate(files, 8):  # As a Hadoop table, whose hint lags behind.
        file.rename(file.with_name(f"v{number}.metadata.json"))
    hint.write_text("9")
    assert rows(pqfmt.read(root)) == rows(sales(0, 200))


@pytest.mark.parametrize(
    ("column", "transform"),
    [
        ("sold", transforms.HourTransform()),
        ("sold", transforms.DayTransform()),
        ("sold", transforms.MonthTransform()),
        ("sold", transforms.YearTransform()),
        ("day", transforms.DayTransform()),
        ("day", transforms.MonthTransform()),
        ("id", transforms.TruncateTransform(2)),
        ("user", transforms.TruncateTransform(2)),
        ("price", transforms.TruncateTransform(50)),
        ("user", transforms.IdentityTransform()),
    ],
    ids=str,
)
def test_hidden_partitions_rule_files_out(catalog, column, transform):
    """The files have no metrics, and the rows lie on the partitions' edges."""
    edge = datetime(2024, 1, 1, tzinfo=UTC)
    times = [edge - timedelta(microseconds=1), edge]
    data = pa.table(
        {"id": [-1, 0], "user": ["ab😀", "ad"], "sold": times, "day": [it.date() for it in times]}
    )
    data = data.append_column("price", [[Decimal("10.49"), Decimal("10.50")]])
    table = catalog.create_table("n.t", data.schema, properties=NO_METRICS)
    with table.update_spec() as spec:
        spec.add_field(column, transform, column if str(transform) == "identity" else "part")
    append(table, data)
    sql = f"SELECT t.* FROM t JOIN u USING ({column})"
    for place in 0, 1:
        result = pqfmt.query(sql, t=table, u=data.slice(place, 1))
        assert rows(result) == rows(data.slice(place, 1))
    paths = [local(it.file_path) for it in data_files(table)]
    next(it for it in paths if pq.ParquetFile(it).read()["id"][0].as_py() == -1).unlink()
    value = data[column][1].as_py()
    literal = value if column in ("id", "price") else f"'{value}'"
    assert rows(pqfmt.read(table, where=f"{column} >= {literal}")) == rows(data.slice(1))


@pytest.mark.parametrize(
    ("keys", "transform"),
    [
        (pa.array(range(-4, 4), pa.int32()), transforms.BucketTransform(5)),
        (pa.array([n * 2**40 for n in range(-4, 4)]), transforms.BucketTransform(5)),
        (pa.array(["é" * n + "a" * (n % 2) for n in range(1, 9)]), transforms.BucketTransform(5)),
        (pa.array([b"\xff" * n for n in range(1, 9)]), transforms.BucketTransform(5)),
        (pa.array([Decimal(64 * n) / 100 for n in range(-4, 4)]), transforms.BucketTransform(5)),
        (pa.array([Decimal((-9) ** (5 * n)) for n in range(8)]), transforms.BucketTransform(5)),
        (pa.array(range(-4, 4), pa.date32()), transforms.BucketTransform(5)),
        (pa.array(range(-4, 4), pa.timestamp("us", "UTC")), transforms.BucketTransform(5)),
        (pa.array([b"a\xff\xff", b"a\xff", b"b\0", b"c"]), transforms.TruncateTransform(2)),
    ],
    ids=lambda it: str(getattr(it, "type", it)),
)
def test_a_lookup_opens_only_the_keys_partition(catalog, keys, transform):
    data = pa.table({"id": range(len(keys) + 1), "k": [*keys, None]})
    table = catalog.create_table("n.t", data.schema, properties=NO_METRICS)
    table.update_spec().add_field("k", transform, "part").commit()
    append(table, data)
    snapshot = IcebergSnapshot(table).manifest()
    for place in range(len(keys)):
        result = pqfmt.query("SELECT t.* FROM t JOIN u USING (k)", t=snapshot, u=data[place:][:1])
        assert rows(result) == rows(data[place:][:1])
        (scan,) = (it for it in result.profile()["scans"] if it["table"] == "t")
        # The file of NULLs has no bucket.
        assert scan["skipped"]["partition"]["row_groups"] == len(snapshot.files) - 2
    assert rows(pqfmt.read(table, where="k IS NULL")) == rows(data[-1:])
    assert rows(pqfmt.read(table, where="k IS NOT NULL")) == rows(data[:-1])


@pytest.mark.parametrize(
    ("value", "type_", "expected"),
    [
        (34, pa.int32(), 2017239379),
        (34, pa.int64(), 2017239379),
        (Decimal("14.20"), pa.decimal128(9, 2), -500754589),
        (Decimal("14.20"), pa.decimal128(30, 2), -500754589),
        (date(2017, 11, 16), pa.date32(), -653330422),
        (time(22, 31, 8), pa.time64("us"), -662762989),
        (datetime(2017, 11, 16, 22, 31, 8, 1), pa.timestamp("us"), -1207196810),
        (1510871468000001001, pa.timestamp("ns"), -1207196810),
        ("iceberg", pa.string(), 1210000089),
        (uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7").bytes, pa.uuid(), 1488055340),
        (bytes(range(4)), pa.binary(4), -188683207),
    ],
)
def test_buckets_have_the_specifications_hashes(tmp_path, value, type_, expected):
    """The file is listed in the right bucket and in the next."""
    keys, path = pa.table({"k": pa.array([value], type_)}), tmp_path / "t"
    pq.write_table(keys, path)
    for bucket, found in (expected, 1), (expected + 1, 0):
        place = {"bucket": {"k": [bucket % 2**31]}, "buckets": {"k": [2**31]}}
        files = file_table([str(path)], [path.stat().st_size], **place)
        table = Manifest("t", LOCAL, files, keys.schema)
        assert (
            len(pa.table(pqfmt.query("SELECT 1 FROM t JOIN u USING (k)", t=table, u=keys))) == found
        )


def test_metrics_and_join_keys_rule_files_out(catalog):
    table = make(catalog)
    for file in data_files(table):
        if pq.read_table(local(file.file_path), partitioning=None)["id"][0].as_py() < 200:
            local(file.file_path).unlink()
    result = pqfmt.query("SELECT t.* FROM t JOIN u USING (id)", t=table, u=pa.table({"id": [250]}))
    assert rows(result) == rows(sales(250, 1))


def test_columns_are_matched_by_id(catalog):
    data = pa.table(
        {"id": [1], "a": pa.array([2], pa.int32()), "b": [3], "c": [4], "s": [{"x": 5, "y": 6}]}
    )
    table = catalog.create_table("n.t", data.schema)
    table.append(data)
    for change in [
        lambda it: it.rename_column("a", "spare").delete_column("c").rename_column("s.x", "z"),
        lambda it: it.rename_column("b", "a").add_column("c", types.LongType()),
        lambda it: it.rename_column("spare", "b").add_column(("s", "x"), types.LongType()),
        lambda it: it.update_column("b", types.LongType()),
    ]:
        change(table.update_schema()).commit()
    expected = [{"id": 1, "b": 2, "a": 3, "s": {"z": 5, "y": 6, "x": None}, "c": None}]
    assert rows(pqfmt.read(table, where="b = 2 AND s.z = 5 AND c IS NULL")) == expected
    pqfmt.optimize(table, sort="id")
    assert contents(table) == expected


def test_files_without_ids_follow_the_name_mapping(catalog, tmp_path):
    data = pa.table({"id": [1], "a": [2], "l": [[{"x": 3}]]})
    data = data.append_column(
        "m", pa.array([[("k", {"y": 4})]], pa.map_(pa.string(), pa.struct({"y": pa.int64()})))
    )
    pq.write_table(data, tmp_path / "old.parquet")
    table = catalog.create_table("n.t", data.schema)
    table.add_files([str(tmp_path / "old.parquet")])
    with table.update_schema() as change:
        change.rename_column("a", "b").rename_column("l.element.x", "z").rename_column(
            "m.value.y", "w"
        )
    assert rows(pqfmt.read(table)) == [{"id": 1, "b": 2, "l": [{"z": 3}], "m": [("k", {"w": 4})]}]

    table.update_schema().rename_column("id", "a").commit()
    table.transaction().remove_properties("schema.name-mapping.default").commit_transaction()
    for use in lambda: pa.table(pqfmt.read(table)), lambda: pqfmt.optimize(table, sort="a"):
        with pytest.raises(NotImplementedError, match="old.parquet has no field ids"):
            use()


@pytest.mark.parametrize("version", ["1", "2"])
def test_optimize_is_one_replace_snapshot(catalog, version):
    bloom = {"write.parquet.bloom-filter-enabled.column.user": "true"}
    table = make(catalog, **{"format-version": version})
    bloom["write.parquet.bloom-filter-fpp.column.user"] = "0.000001"
    table.transaction().set_properties(bloom).commit_transaction()
    before = table.current_snapshot().snapshot_id
    done = pqfmt.optimize(table, zorder=["store", "id"], where="day >= DATE '2023-12-31'")
    snapshot = table.current_snapshot()
    assert (done.files_removed, done.files_added, done.version) == (6, 2, snapshot.snapshot_id)
    assert (snapshot.parent_snapshot_id, snapshot.summary.operation.value) == (before, "replace")
    assert (snapshot.summary["total-records"], snapshot.summary["total-data-files"]) == ("300", "5")
    assert contents(table) == contents(table, snapshot_id=before) == rows(sales(0, 300))
    assert contents(table, row_filter="id = 130") == rows(sales(130, 1))
    assert len(table.scan("sold >= '2024-01-01T00:00:00+00:00'").plan_files()) == 1
    file = data_files(table)[0]
    chunk = pq.read_metadata(local(file.file_path)).row_group(0).column(2)
    assert chunk.bloom_filter_length * 8 > -file.record_count * math.log(1e-6) / math.log(2) ** 2


def test_optimize_writes_ids_and_the_metrics_that_pyiceberg_does(catalog):
    data = pa.table(
        {
            "id": pa.array([1, 2]),
            "text": ["a" * 20, "z" * 20],
            "bytes": [b"\0" * 20, b"\1" * 20],
            "price": pa.array([Decimal("-1.50"), Decimal("2.25")], pa.decimal128(9, 2)),
            "big": pa.array([Decimal(-(10**35) - 1), Decimal(3)], pa.decimal128(38, 0)),
            "day": [date(1969, 1, 1), None],
            "time": pa.array([1, 2], pa.time64("us")),
            "local": pa.array([-1, 2], pa.timestamp("us")),
            "real": [0.5, math.nan],
            "flag": [False, True],
            "fixed": pa.array([b"ab", b"cd"], pa.binary(2)),
            "point": [{"x": 1}, None],
            "tags": [[1], []],
            "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int64())),
        }
    )
    data = data.cast(data.schema.set(0, pa.field("id", pa.int64(), nullable=False)))
    table = catalog.create_table("n.t", data.schema)
    table.append(data)
    (old,) = data_files(table)
    pqfmt.optimize(table, sort="id")
    (new,) = data_files(table)
    for metric in "lower_bounds", "upper_bounds":
        assert dict(getattr(new, metric)) == dict(getattr(old, metric))
    assert new.nan_value_counts[table.schema().find_field("real").field_id] == 1
    from pyiceberg.io.pyarrow import pyarrow_to_schema

    assert pyarrow_to_schema(pq.read_schema(local(new.file_path))).fields == table.schema().fields
    assert repr(contents(table)) == repr(rows(pqfmt.read(table))) == repr(rows(data))


def test_optimize_follows_the_sort_order_unless_given_another(catalog):
    table = catalog.create_table("n.t", sales(0).schema)
    table.update_sort_order().desc("id", transforms.IdentityTransform()).commit()
    table.append(sales(0, 2))
    table.append(sales(2, 2))
    pqfmt.optimize(table)
    assert table.scan().to_arrow()["id"].to_pylist() == [3, 2, 1, 0]
    assert pqfmt.optimize(table).partitions == 0
    assert pqfmt.optimize(table, zorder=["store", "id"]).partitions == 1


def test_optimize_keeps_the_sequence_numbers_of_an_upgraded_table(catalog):
    table = make(catalog, **{"format-version": "1"})
    table.transaction().upgrade_table_version(2).commit_transaction()
    pqfmt.optimize(table, sort="id", where="day > DATE '2023-12-31'")
    for listed in table.current_snapshot().manifests(table.io):
        entries = listed.fetch_manifest_entry(table.io)
        numbers = {(it.status.name, it.sequence_number, it.file_sequence_number) for it in entries}
        assert numbers in ({("ADDED", 1, 1)}, {("EXISTING", 0, 0)})
        assert listed.min_sequence_number == entries[0].sequence_number


def test_an_unknown_transform_is_read_but_not_written(catalog):
    table = make(catalog)
    current = local(table.metadata_location)
    current.write_text(current.read_text().replace('"transform":"day"', '"transform":"week"'))
    assert rows(pqfmt.read(table.refresh())) == rows(sales(0, 300))
    with pytest.raises(pqfmt.UnsupportedError, match="unknown transform"):
        pqfmt.optimize(table, sort="id")


def test_files_stay_in_their_partition_spec(catalog):
    table = make(catalog)
    with table.update_spec() as spec:
        spec.remove_field("day").add_identity("store")
    append(table, sales(300, 2))
    assert pqfmt.optimize(table, sort="id").files_added == 5
    assert contents(table) == rows(pqfmt.read(table)) == rows(sales(0, 302))
    assert sorted(it.spec_id for it in data_files(table)) == [1, 1, 1, 2, 2]
    assert files_read(pqfmt.read(table, where="id = 301")) == 1


def test_a_partition_spec_may_outlive_its_column(catalog):
    table = make(catalog)
    table.update_spec().remove_field("day").commit()
    table.update_schema().delete_column("sold").commit()
    assert pqfmt.optimize(table, sort="id").files_added == 3
    assert contents(table) == rows(sales(0, 300).drop_columns("sold"))
    days = sorted(it.partition[0] for it in data_files(table))
    assert days == [(START.date() - date(1970, 1, 1)).days + i for i in range(3)]


@pytest.mark.parametrize("stored", [["id"], ["id", "k"]])
def test_a_column_that_is_only_a_partition_value_is_never_null(catalog, tmp_path, stored):
    data, path = pa.table({"id": [1], "k": [7]}), tmp_path / "hive.parquet"
    table = catalog.create_table("n.t", data.schema)
    table.update_spec().add_identity("k").commit()
    pq.write_table(data.cast(table.schema().as_arrow()).select(stored), path)
    file = manifest.DataFile.from_args(
        content=manifest.DataFileContent.DATA,
        file_path=str(path),
        file_format=manifest.FileFormat.PARQUET,
        partition=Record(7),
        record_count=1,
        file_size_in_bytes=path.stat().st_size,
    )
    file.spec_id = 1
    with table.transaction() as change, change.update_snapshot().fast_append() as snapshot:
        snapshot.append_data_file(file)
    assert rows(pqfmt.read(table)) == rows(data)
    table.update_spec().remove_field("k").commit()
    table.append(pa.table({"id": [2], "k": [8]}))
    if "k" not in stored:
        with pytest.raises(pqfmt.UnsupportedError, match="only as a partition value"):
            pqfmt.read(table)
        pqfmt.optimize(table, sort="id")
    assert rows(pqfmt.read(table)) == [{"id": 1, "k": 7}, {"id": 2, "k": 8}]


def meanwhile(monkeypatch, catalog, change):
    """Makes `change` happen just before the commit lands."""
    commit, changes = catalog.commit_table, [change]

    def commit_late(*arguments):
        if changes:
            changes.pop()(catalog.load_table("n.t"))
        return commit(*arguments)

    monkeypatch.setattr(catalog, "commit_table", commit_late)


def test_a_concurrent_append_is_kept(catalog, monkeypatch):
    table = make(catalog)
    meanwhile(monkeypatch, catalog, lambda it: append(it, sales(300)))
    pqfmt.optimize(table, zorder=["store", "id"])
    assert contents(table) == rows(sales(0, 400)) and len(data_files(table)) == 6


def test_a_concurrent_commit_to_another_branch_is_kept(catalog, monkeypatch):
    table = catalog.create_table("n.t", sales(0).schema)
    table.append(sales(0))
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "b").commit()
    meanwhile(monkeypatch, catalog, lambda it: it.append(sales(100), branch="b"))
    assert pqfmt.optimize(table, sort="id").version == table.current_snapshot().snapshot_id
    assert contents(table, snapshot_id=table.refs()["b"].snapshot_id) == rows(sales(0, 200))


def add_delete_file(table, content=manifest.DataFileContent.POSITION_DELETES):
    """pyiceberg writes no delete files, so its manifest is relabelled."""
    file = manifest.DataFile.from_args(
        content=content,
        file_path=f"{table.location()}/deletes.parquet",
        file_format=manifest.FileFormat.PARQUET,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=1,
    )
    file.spec_id = 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            manifest.ManifestWriterV2, "content", lambda _: manifest.ManifestContent.DELETES
        )
        with table.transaction() as change, change.update_snapshot().fast_append() as snapshot:
            snapshot.append_data_file(file)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.delete("id = 5"),
        lambda table: table.overwrite(sales(5, 1), "id = 5"),
        add_delete_file,
    ],
)
def test_a_concurrent_change_fails_the_commit(catalog, monkeypatch, change):
    table = catalog.create_table("n.t", sales(0).schema)
    table.append(sales(0))
    meanwhile(monkeypatch, catalog, change)
    with pytest.raises(pqfmt.ConflictError):
        pqfmt.optimize(table, zorder=["store", "id"])
    assert "replace" not in [it.summary.operation.value for it in table.refresh().snapshots()]
    assert not list(local(table.location()).rglob("part-*"))


def test_an_older_delete_file_that_comes_back_fails_the_commit(catalog):
    table = catalog.create_table("n.t", sales(0).schema)
    table.append(sales(0))
    add_delete_file(table)
    clean, deleted = (it.snapshot_id for it in table.snapshots())
    table.manage_snapshots().set_current_snapshot(clean).commit()
    table.append(sales(100)[:0])
    catalog.load_table("n.t").manage_snapshots().set_current_snapshot(deleted).commit()
    with pytest.raises(pqfmt.ConflictError, match="delete files"):
        pqfmt.optimize(table, sort="id")


@pytest.mark.parametrize("kind", ["position", "equality"])
def test_delete_files_are_refused_by_name(catalog, kind):
    table = catalog.create_table("n.t", sales(0).schema)
    table.append(sales(0))
    add_delete_file(table, manifest.DataFileContent[f"{kind.upper()}_DELETES"])
    for use in pqfmt.read, pqfmt.optimize:
        with pytest.raises(pqfmt.UnsupportedError, match=f"{kind} delete files"):
            use(table)


def test_default_values_are_refused_by_name(catalog):
    table = make(catalog)
    table.update_schema().add_column("tax", types.LongType(), default_value=7).commit()
    with pytest.raises(pqfmt.UnsupportedError, match="initial-default"):
        pqfmt.read(table)


def test_spark_reads_and_optimizes(spark, catalog):
    import pqfmt.spark

    table = make(catalog)
    table.update_schema().rename_column("id", "key").rename_column("store", "id").commit()
    expected = rows(sales(0, 300).rename_columns(["key", "id", "user", "sold"]), "key")
    found = pqfmt.spark.read(spark, table).where("key = 130").toArrow()
    assert found.to_pylist() == expected[130:131]
    assert pqfmt.optimize(table, zorder=["id", "key"], bloom="user", spark=spark).files_added == 3
    assert rows(table.scan().to_arrow(), "key") == expected


def test_a_table_in_s3(s3, tmp_path):
    options = {"s3.access-key-id": ACCESS_KEY, "s3.secret-access-key": SECRET_KEY}
    options |= {"s3.endpoint": f"http://{HOST}:{s3.port}", "s3.region": "us-east-1"}
    catalog = SqlCatalog(
        "c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=f"s3://{s3.root}", **options
    )
    catalog.create_namespace("n")
    table = make(catalog)
    assert pqfmt.optimize(table, zorder=["store", "id"], bloom=["user"]).files_added == 3
    by_url = s3.url(table.metadata_location.removeprefix(f"s3://{s3.root}/"))
    assert (
        contents(table)
        == rows(pqfmt.read(table))
        == rows(pqfmt.read(by_url))
        == rows(sales(0, 300))
    )
