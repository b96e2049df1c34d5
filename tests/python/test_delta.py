"""Delta tables. deltalake makes them, and checks what `optimize` leaves."""

import json
import math
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from urllib.parse import quote

import pqfmt
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.package import files_read, rows, shell
from support.s3 import ACCESS_KEY, HOST, SECRET_KEY
from support.tools import pqwrite

deltalake = pytest.importorskip("deltalake")
DeltaTable, write_deltalake = deltalake.DeltaTable, deltalake.write_deltalake
REGIONS = ["a b/%c", "é", None]


def sales(first, count=300):
    ids = range(first, first + count)
    return pa.table(
        {
            "id": ids,
            "store": [i * 7919 % 100 for i in ids],
            "user": [f"user{i * 104729 % 100003}" for i in ids],
            "region": [REGIONS[i % 3] for i in ids],
        }
    )


def make(path, **options):
    for first in 0, 300, 600:
        write_deltalake(path, sales(first), partition_by=["region"], mode="append", **options)
    return DeltaTable(path, storage_options=options.get("storage_options"))


def contents(path, **options):
    return rows(
        deltalake.QueryBuilder()
        .register("t", DeltaTable(path, **options))
        .execute("SELECT * FROM t")
    )


def entry(path, version):
    lines = (path / "_delta_log" / f"{version:020}.json").read_text().splitlines()
    return [json.loads(line, parse_float=Decimal) for line in lines]


def log(path, version, *actions):
    (path / "_delta_log").mkdir(exist_ok=True)
    (path / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def add(path, name, table, **more):
    pq.write_table(table, path / name)
    about = {"size": (path / name).stat().st_size, "modificationTime": 1, "dataChange": True}
    return {"add": {"path": name, "partitionValues": {}, **about, **more}}


def metadata(fields, partitions=(), **properties):
    schema = json.dumps({"type": "struct", "fields": fields})
    about = {"id": "t", "format": {"provider": "parquet", "options": {}}, "schemaString": schema}
    return {"metaData": {**about, "partitionColumns": partitions, "configuration": properties}}


def field(name, type_="long", stored=None, number=None):
    mapping = {"delta.columnMapping.physicalName": stored, "delta.columnMapping.id": number}
    return {"name": name, "type": type_, "nullable": True, "metadata": mapping if stored else {}}


def numbered(name, type_, number):
    return pa.field(name, type_, metadata={"PARQUET:field_id": str(number)})


def protocol(readers=(), writers=()):
    features = {"readerFeatures": [*readers], "writerFeatures": [*readers, *writers]}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}


def test_a_query_reads_the_snapshot(tmp_path):
    path = tmp_path / "my tablé"
    make(path).delete("store < 10")
    write_deltalake(
        path, sales(900).append_column("note", [["x"] * 300]), mode="append", schema_mode="merge"
    )
    assert rows(pqfmt.read(path)) == contents(path)
    assert rows(pqfmt.read(DeltaTable(path, version=0))) == rows(sales(0))
    assert shell("query", "-t", f"t={path}", "SELECT count(note) n FROM t") == "n\n300\n"
    assert "1,110" in shell("inspect", path)
    empty = DeltaTable.create(tmp_path / "empty", sales(0).schema, partition_by=["region"])
    assert pa.table(pqfmt.read(empty)) == sales(0).slice(0, 0)
    assert pqfmt.optimize(empty, zorder=["id"]).partitions == 0


@pytest.mark.parametrize("name", ["a%20b", "a\\b", "a#?b"])
def test_a_directory_may_have_any_name(tmp_path, name):
    write_deltalake(tmp_path / "a b", sales(1000))
    make(tmp_path / "t")
    path = (tmp_path / "t").rename(tmp_path / name)
    assert pqfmt.optimize(path, sort="id").version == 3
    assert rows(pqfmt.read(path)) == contents(path.rename(tmp_path / "t")) == rows(sales(0, 900))


def test_files_that_the_log_rules_out_are_not_opened(tmp_path):
    for file in make(tmp_path).file_uris():
        if 301 not in pq.read_table(file, partitioning=None)["id"].to_pylist():
            Path(file).unlink()
    expected = sales(301, 1).to_pylist()
    assert rows(pqfmt.read(tmp_path, where="id = 301 AND region = 'é'")) == expected
    keys = pa.table({"id": [301], "region": ["é"]})
    sql = "SELECT t.* FROM t JOIN u ON t.id = u.id AND t.region = u.region"
    assert rows(pqfmt.query(sql, t=tmp_path, u=keys)) == expected


AWKWARD = pa.table(
    {
        "id": [1, 2],
        "text": ["a", "x" * 32 + "😀z"],
        "time": pa.array([-1500, 1999], pa.timestamp("us", "UTC")),
        "real": [1.0, math.nan],
        "plain": pa.array([0.1, 0.7], pa.float32()),
        "big": pa.array(
            [Decimal("-1.5"), Decimal("12345678901234567890.123")], pa.decimal128(23, 3)
        ),
        "small": pa.array([Decimal("0.0000001"), Decimal("0.29")], pa.decimal128(9, 7)),
        "day": [date(1969, 1, 1), date(2024, 2, 29)],
        "point": [{"x": 1}, {"x": None}],
        "tags": [[1], None],
    }
)
ONLY_THE_SECOND = [
    f"text = '{'x' * 32}😀z'",
    "time > TIMESTAMP '1970-01-01 00:00:00.0015Z'",
    "real > 5",
    "plain > 0.6",
    "big = 12345678901234567890.123",
    "small >= 0.29",
]


@pytest.mark.parametrize("as_spark_cuts_them", [False, True])
def test_inexact_statistics_lose_no_rows(tmp_path, as_spark_cuts_them):
    write_deltalake(tmp_path, AWKWARD)
    if as_spark_cuts_them:
        *others, action = (json.loads(it) for it in next(tmp_path.glob("*/*.json")).open())
        stats = json.loads(action["add"]["stats"])
        stats["maxValues"] |= {"text": "x" * 32 + "\ufffd", "time": "1970-01-01T00:00:00.001Z"}
        log(tmp_path, 0, *others, {"add": {**action["add"], "stats": json.dumps(stats)}})
    for where in ONLY_THE_SECOND:
        assert rows(pqfmt.read(tmp_path, ["id"], where)) == [{"id": 2}], where


def test_optimize_writes_statistics_that_hold(tmp_path):
    bounded = AWKWARD.drop_columns("real")
    write_deltalake(tmp_path, bounded)
    pqfmt.optimize(tmp_path, sort=["id"])
    stats = json.loads(entry(tmp_path, 1)[-1]["add"]["stats"], parse_float=Decimal)
    assert stats["numRecords"] == 2 and stats["nullCount"]["point"] == {"x": 1}
    assert {name: float(it) for name, it in stats["maxValues"].items() if name == "plain"} == {
        "plain": AWKWARD["plain"][1].as_py()
    }
    lower, upper = stats["minValues"], stats["maxValues"]
    assert (lower["time"], upper["time"]) == (
        "1969-12-31T23:59:59.998Z",
        "1970-01-01T00:00:00.002Z",
    )
    assert (lower["day"], upper["day"]) == ("1969-01-01", "2024-02-29")
    assert (lower["small"], upper["big"]) == (Decimal("1e-7"), Decimal("12345678901234567890.123"))
    assert upper["text"] == "x" * 31 + "y"
    assert contents(tmp_path) == rows(bounded)


def test_statistics_hold_the_last_instant_and_the_tables_prefix(tmp_path):
    data = pa.table({"id": [1], "until": [datetime.max.replace(tzinfo=UTC)], "text": ["abcdef"]})
    write_deltalake(tmp_path, data)
    prefix = {"delta.dataSkippingStringPrefixLength": "3"}
    DeltaTable(tmp_path).alter.set_table_properties(prefix, raise_if_not_exists=False)
    pqfmt.optimize(tmp_path, sort="id")
    upper = json.loads(entry(tmp_path, 2)[-1]["add"]["stats"])["maxValues"]
    assert upper == {"id": 1, "until": "9999-12-31T23:59:59.999999Z", "text": "abd"}
    assert rows(pqfmt.read(tmp_path, where="until > '9999-12-31 23:59:59.9995'")) == rows(data)


@pytest.mark.parametrize("odd", [math.nan, math.inf])
def test_a_column_without_bounds_hides_no_rows_from_deltalake(tmp_path, odd):
    data = pa.table({"id": [1, 2, 3], "real": [1.0, odd, 1.0], "part": [1, 1, 2]})
    write_deltalake(tmp_path, data, partition_by=["part"])
    pqfmt.optimize(tmp_path, sort="id")
    for column, wanted in ("real", [1, 3]), ("id", [1]):
        found = DeltaTable(tmp_path).to_pyarrow_table(filters=[(column, "=", 1)])
        assert sorted(found["id"].to_pylist()) == wanted
    assert rows(pqfmt.read(tmp_path, ["id"], "real > 5")) == [{"id": 2}]


def test_optimize_is_one_commit_that_changes_no_rows(tmp_path):
    table = make(tmp_path, configuration={"delta.appendOnly": "true"})
    table.create_checkpoint()
    for version in 0, 1:
        (tmp_path / "_delta_log" / f"{version:020}.json").unlink()
    before = contents(tmp_path)
    done = pqfmt.optimize(table, zorder=["store", "id"], bloom=["user"], row_group_rows=50)
    assert (done.version, done.rows, done.files_removed, done.files_added) == (3, 900, 9, 3)
    assert table.version() == 3 and table.history(1)[0]["operation"] == "OPTIMIZE"
    assert contents(tmp_path) == contents(tmp_path, version=2) == before
    assert rows(DeltaTable(tmp_path).to_pyarrow_table(filters=[("id", "=", 5)])) == before[5:6]
    assert not any(it["dataChange"] for action in entry(tmp_path, 3)[1:] for it in action.values())
    for file in table.file_uris():
        footer = pq.read_metadata(file)
        assert footer.schema.names == ["id", "store", "user"]
        assert footer.row_group(0).column(2).bloom_filter_offset
    result = pqfmt.read(table, where="store = 7")
    assert rows(result) == [it for it in before if it["store"] == 7]
    assert result.profile()["scans"][0]["row_groups"]["read"] < 18
    assert pqfmt.optimize(table).partitions == 0
    table.create_checkpoint()
    assert len(table.vacuum(0, dry_run=False, enforce_retention_duration=False)) == 9
    assert contents(tmp_path) == before


def test_optimize_options_and_table_properties(tmp_path):
    bloom = {"columns": "user, dropped", "fpp": "0.000001", "numItems": "150"}
    table = make(tmp_path)
    table.alter.set_table_properties(
        {f"delta.bloomFilter.{name}": it for name, it in bloom.items()}, raise_if_not_exists=False
    )
    for options, saying in [
        ({"zorder": "region"}, "partition column"),
        ({"where": "id = 1"}, "region"),
    ]:
        with pytest.raises(pqfmt.UsageError, match=saying):
            pqfmt.optimize(table, **options)
    assert "3 files" in shell(
        "optimize", tmp_path, "--zorder", "id,store", "--where", "region = 'é'"
    )
    (file,) = DeltaTable(tmp_path).file_uris([("region", "=", "é")])
    wanted = tmp_path.with_suffix(".parquet")
    pqwrite(file, "-o", wanted, "--bloom", "user:fpp=0.000001,ndv=150")
    found, expected = (pq.read_metadata(it).row_group(0).column(2) for it in (file, wanted))
    assert found.bloom_filter_length == expected.bloom_filter_length


def test_optimize_splits_to_the_target_size(tmp_path):
    write_deltalake(tmp_path, sales(0, 100_000))
    done = pqfmt.optimize(tmp_path, sort="store", file_size="100KB", row_group_rows=5000)
    assert done.files_added >= 3 and done.rows == 100_000
    assert files_read(pqfmt.read(tmp_path, where="store = 0")) == 1


def test_a_failed_rewrite_leaves_nothing_behind(tmp_path):
    Path(make(tmp_path).file_uris()[4]).write_bytes(b"damaged")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(pqfmt.DataError):
        pqfmt.optimize(tmp_path, sort="id")
    assert set(tmp_path.rglob("*")) == before


def meanwhile(monkeypatch, change):
    """Makes `change` happen after the files are rewritten, just before the commit lands."""
    from pqfmt.lake.delta_log import DeltaLog

    create, changes = DeltaLog._create, [change]
    monkeypatch.setattr(
        DeltaLog, "_create", lambda *it: (changes and changes.pop()(), create(*it))[1]
    )


def test_a_concurrent_append_is_kept(tmp_path, monkeypatch):
    table = make(tmp_path)
    meanwhile(monkeypatch, lambda: write_deltalake(tmp_path, sales(900), mode="append"))
    assert pqfmt.optimize(table, zorder=["store", "id"]).version == 4
    assert contents(tmp_path) == rows(sales(0, 1200))


def test_a_commit_whose_answer_was_lost_is_recognised(tmp_path, monkeypatch):
    from pqfmt.lake.delta_log import DeltaLog

    table, create = make(tmp_path), DeltaLog._create
    monkeypatch.setattr(DeltaLog, "_create", lambda *it: create(*it) and False)
    assert pqfmt.optimize(table, sort="id").version == 3
    assert contents(tmp_path) == rows(sales(0, 900))


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.delete("id = 5"),
        lambda table: table.update({"store": "-1"}, predicate="id = 5"),
        lambda table: table.optimize.compact(),
        lambda table: table.alter.add_columns(deltalake.Field("more", "long")),
    ],
)
def test_a_concurrent_change_fails_the_commit(tmp_path, monkeypatch, change):
    table, seen = make(tmp_path), {}

    def interfere():
        change(DeltaTable(tmp_path))
        seen.update(rows=contents(tmp_path))

    meanwhile(monkeypatch, interfere)
    with pytest.raises(pqfmt.ConflictError, match="version 3"):
        pqfmt.optimize(table, zorder=["store", "id"])
    assert DeltaTable(tmp_path).version() == 3 and contents(tmp_path) == seen["rows"]
    logged = "".join(it.read_text() for it in tmp_path.glob("_delta_log/*.json"))
    assert all(it.name in logged for it in tmp_path.rglob("part-*"))


def before_the_commit(monkeypatch, change):
    from pqfmt.lake.delta import DeltaSnapshot

    commit = DeltaSnapshot.commit
    monkeypatch.setattr(DeltaSnapshot, "commit", lambda *it: (change(), commit(*it))[1])


def test_a_delete_through_the_same_object_fails_the_commit(tmp_path, monkeypatch):
    table = make(tmp_path)
    before_the_commit(monkeypatch, lambda: table.delete("id = 0"))
    with pytest.raises(pqfmt.ConflictError):
        pqfmt.optimize(table, sort="id")
    assert contents(tmp_path) == rows(sales(1, 899))


def test_a_table_that_was_made_anew_gets_no_old_rows(tmp_path, monkeypatch):
    def replace_table():
        shutil.rmtree(tmp_path / "_delta_log")
        write_deltalake(tmp_path, sales(300))

    write_deltalake(tmp_path, sales(0))
    before_the_commit(monkeypatch, replace_table)
    with pytest.raises(pqfmt.ConflictError, match="replaced"):
        pqfmt.optimize(tmp_path, sort="id")
    assert contents(tmp_path) == rows(sales(300))


def test_without_column_mapping_ids_mean_nothing(tmp_path):
    def row(a, b, ids):
        inner = pa.struct([numbered("x", pa.int64(), ids[2])])
        fields = [numbered("id", pa.int64(), ids[0]), numbered("s", inner, ids[1])]
        return pa.table([[a], [{"x": b}]], schema=pa.schema(fields))

    write_deltalake(tmp_path, row(1, 2, [1, 2, 3]))
    log(tmp_path, 1, add(tmp_path, "a.parquet", row(3, 4, [7, 2, 8])))
    expected = [{"id": 1, "s": {"x": 2}}, {"id": 3, "s": {"x": 4}}]
    assert rows(pqfmt.read(tmp_path)) == expected
    pqfmt.optimize(tmp_path, sort="id")
    assert contents(tmp_path) == expected


def test_bounds_from_before_a_float_was_widened_lose_no_rows(tmp_path):
    stats = json.dumps({"numRecords": 1, "minValues": {"f": 0.7}, "maxValues": {"f": 0.7}})
    data = pa.table({"id": [1], "f": pa.array([0.7], pa.float32())})  # 0.699999988
    log(
        tmp_path,
        0,
        protocol(["typeWidening"]),
        metadata([field("id"), field("f", "double")]),
        add(tmp_path, "a.parquet", data, stats=stats),
    )
    assert rows(pqfmt.read(tmp_path, ["id"], "f < 0.7")) == [{"id": 1}]


def test_a_delete_that_began_before_the_commit_fails(tmp_path):
    stale = make(tmp_path)
    pqfmt.optimize(tmp_path, zorder=["store", "id"])
    with pytest.raises(deltalake.exceptions.CommitFailedError):
        stale.delete("id = 5")


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping_is_applied(tmp_path, mode):
    point = {"type": "struct", "fields": [field("x", "long", "col-x", 5)]}
    points = {"type": "array", "elementType": point, "containsNull": True}
    fields = [field("id", "long", "other", 1), field("other", "long", "col-2", 2)]
    fields += [field("p", "integer", "col-3", 3), field("points", points, "col-4", 4)]
    data = pa.table({"other": [1], "id": [99], "col-4": [[{"col-x": 8}]]})  # "id" was dropped.
    if mode == "id":
        inner = pa.list_(pa.struct([numbered("c", pa.int64(), 5)]))
        data = pa.table(
            [[1], [[{"c": 8}]]],
            schema=pa.schema([numbered("a", pa.int64(), 1), numbered("b", inner, 4)]),
        )
    stats = json.dumps({"numRecords": 1, "minValues": {"other": 1}, "maxValues": {"other": 1}})
    log(
        tmp_path,
        0,
        protocol(["columnMapping"]),
        metadata(fields, ["p"], **{"delta.columnMapping.mode": mode}),
        add(tmp_path, "a.parquet", data, partitionValues={"col-3": "7"}, stats=stats),
    )
    expected = [{"id": 1, "other": None, "p": 7, "points": [{"x": 8}]}]
    assert rows(pqfmt.read(tmp_path, where="id = 1")) == expected
    assert files_read(pqfmt.read(tmp_path, where="id = 99")) == 0
    with pytest.raises(pqfmt.UnsupportedError, match="columnMapping"):
        pqfmt.optimize(tmp_path, sort="id")
    if mode == "id":
        log(tmp_path, 1, add(tmp_path, "b.parquet", pa.table({"other": [2]})))
        with pytest.raises(NotImplementedError, match="b.parquet has no field ids"):
            rows(pqfmt.read(tmp_path))


def test_deletion_vectors_are_refused_where_there_are_any(tmp_path):
    action = add(tmp_path, "a.parquet", pa.table({"id": range(40)}), stats='{"numRecords": 40}')
    log(tmp_path, 0, protocol(["deletionVectors"]), metadata([field("id")]), action)
    before = DeltaTable(tmp_path)
    assert len(rows(pqfmt.read(before))) == 40
    vector = {"storageType": "i", "sizeInBytes": 44, "cardinality": 6}
    vector["pathOrInlineDv"] = "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
    removal = {"remove": {"path": "a.parquet", "dataChange": True}}
    log(tmp_path, 1, removal, {"add": {**action["add"], "deletionVector": vector}})
    with pytest.raises(pqfmt.UnsupportedError, match="deletion vectors"):
        pqfmt.read(tmp_path)
    with pytest.raises(pqfmt.ConflictError):
        pqfmt.optimize(before, sort="id")


def test_other_features_are_refused_by_name(tmp_path):
    action = add(tmp_path, "a.parquet", pa.table({"id": [1]}))
    for feature in "rowTracking", "clustering", "somethingNew":
        log(tmp_path, 0, protocol([], ["domainMetadata", feature]), metadata([field("id")]), action)
        assert rows(pqfmt.read(tmp_path)) == [{"id": 1}]
        with pytest.raises(pqfmt.UnsupportedError, match=feature):
            pqfmt.optimize(tmp_path, sort="id")
    log(tmp_path, 0, protocol(["somethingNew"]), metadata([field("id")]), action)
    with pytest.raises(pqfmt.UnsupportedError, match="somethingNew"):
        pqfmt.read(tmp_path)


def test_older_protocols_and_types_that_deltalake_lacks(tmp_path):
    action = add(tmp_path, "a.parquet", pa.table({"id": [1]}))
    unheeded = metadata([field("id")], **{"delta.columnMapping.mode": "name"})
    log(tmp_path, 0, {"protocol": {"minReaderVersion": 1, "minWriterVersion": 8}}, unheeded, action)
    assert rows(pqfmt.read(tmp_path)) == [{"id": 1}]
    with pytest.raises(pqfmt.UnsupportedError, match="writer version 8"):
        pqfmt.optimize(tmp_path, sort="id")
    log(tmp_path, 0, protocol(), metadata([field("id"), field("v", "void")]), action)
    with pytest.raises(pqfmt.UnsupportedError, match="void"):
        pqfmt.read(tmp_path)


def test_in_commit_timestamps_ascend(tmp_path, monkeypatch):
    def at(time):
        return {"commitInfo": {"inCommitTimestamp": time}}

    future, enabled = 10**14, {"delta.enableInCommitTimestamps": "true"}
    table = protocol([], ["inCommitTimestamp"]), metadata([field("id")], **enabled)
    log(tmp_path, 0, at(1), *table, add(tmp_path, "a.parquet", pa.table({"id": [1]})))
    meanwhile(monkeypatch, lambda: log(tmp_path, 1, at(future)))
    assert pqfmt.optimize(tmp_path, sort="id").version == 2
    assert entry(tmp_path, 2)[0]["commitInfo"]["inCommitTimestamp"] == future + 1


def test_partition_values_keep_their_spelling(tmp_path):
    values = {"time": "2024-01-01T10:00:00.000000Z"}
    action = add(tmp_path, "a.parquet", pa.table({"id": [1]}), partitionValues=values)
    log(
        tmp_path,
        0,
        protocol(),
        metadata([field("id"), field("time", "timestamp")], ["time"]),
        action,
    )
    pqfmt.optimize(tmp_path, sort="id")
    assert entry(tmp_path, 1)[-1]["add"]["partitionValues"] == values
    assert rows(pqfmt.read(tmp_path)) == [{"id": 1, "time": datetime(2024, 1, 1, 10, tzinfo=UTC)}]


def test_a_table_in_s3(s3, monkeypatch):
    s3.port = s3.target  # deltalake holds the GIL while it lists, which would stall the proxy.
    options = {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_ENDPOINT_URL": f"http://{HOST}:{s3.port}",
        "AWS_REGION": "us-east-1",
        "AWS_ALLOW_HTTP": "true",
    }
    name = quote("my tablé#")
    uri = f"s3://{s3.root}/{name}"
    table = make(uri, storage_options=options)
    assert rows(pqfmt.read(table)) == rows(pqfmt.read(s3.url(name))) == rows(sales(0, 900))
    with pytest.raises(pqfmt.UnsupportedError, match="Delta"):
        pqfmt.read(s3.url(f"{name}/*/*.parquet"))
    s3.filesystem.create_dir(f"{s3.root}/{name}/_delta_log")
    with pytest.raises(pqfmt.UnsupportedError, match="would take this path for"):
        pqfmt.read(s3.url(quote(name)))
    meanwhile(monkeypatch, lambda: write_deltalake(table, sales(900), mode="append"))
    assert pqfmt.optimize(s3.url(name), zorder=["store", "id"], bloom=["user"]).version == 4
    assert contents(uri, storage_options=options) == rows(sales(0, 1200))
    assert rows(pqfmt.read(s3.url(name))) == rows(sales(0, 1200))
