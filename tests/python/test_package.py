"""Reading, querying, writing and inspecting local data from Python."""

import json
import re
import subprocess
import sys
import textwrap
from datetime import date, timedelta
from decimal import Decimal

import pqfmt
import pyarrow as pa
import pyarrow.dataset
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from support.package import rows, shell
from support.tools import UNSUPPORTED, pqinspect, pqquery, pqwrite

COUNT = 5000
TABLE = pa.table(
    {
        "id": range(COUNT),
        "a": [i * 7919 % 100 for i in range(COUNT)],
        "name": [None if i % 9 == 0 else f"é{i}" for i in range(COUNT)],
        "price": pa.array([Decimal(i) / 100 for i in range(COUNT)], pa.decimal128(9, 2)),
        "tags": [[i] * (i % 3) for i in range(COUNT)],
        "day": [date(2024, 1, 1 + i % 3) for i in range(COUNT)],
    }
)


@pytest.fixture
def file(tmp_path):
    pq.write_table(TABLE, tmp_path / "t.parquet", row_group_size=1000)
    return tmp_path / "t.parquet"


def test_a_layout_gives_the_bytes_that_pqwrite_does(file, tmp_path):
    ours, theirs = tmp_path / "ours.parquet", tmp_path / "theirs.parquet"
    written = pqfmt.write(
        file,
        ours,
        zorder=["a", "id"],
        bloom={"name": pqfmt.Bloom(0.001, 2000)},
        compression="none",  # Python may have loaded other versions of the codecs.
        encoding={"id": "plain"},
        row_group_rows=2000,
        page_rows=500,
    )
    options = "--zorder a,id --bloom name:fpp=0.001,ndv=2000 --compression none "
    options += "--column-encoding id=plain --row-group-rows 2000 --page-rows 500"
    pqwrite(file, "-o", theirs, *options.split())
    assert ours.read_bytes() == theirs.read_bytes()
    assert written == (COUNT, 3, 1, ours.stat().st_size)
    assert rows(pq.read_table(ours)) == rows(TABLE)


def test_partitions_sorting_and_modes(tmp_path):
    out = tmp_path / "out"
    pqfmt.write(TABLE, out, partition_by="day", sort=["id:desc"])
    first = pq.read_table(next((out / "day=2024-01-01").glob("*.parquet")), partitioning=None)
    assert first["id"].to_pylist() == list(range(0, COUNT, 3))[::-1]
    with pytest.raises(pqfmt.UsageError, match="exists") as kept_traceback:
        pqfmt.write(TABLE, out, partition_by="day")
    pqfmt.write(TABLE.slice(0, 2), out, partition_by="day", mode="append")
    assert pq.read_table(out).num_rows == COUNT + 2 and kept_traceback
    pqfmt.write(pqfmt.read(out, where="id < 3"), out, partition_by="day", mode="overwrite")
    assert sorted(pq.read_table(out)["id"].to_pylist()) == [0, 0, 1, 1, 2]


def test_other_libraries_give_and_take_rows(file, tmp_path, duck):
    pandas, polars = pytest.importorskip("pandas"), pytest.importorskip("polars")
    plain = TABLE.select(["id", "name"])
    pyarrow.orc.write_table(plain, tmp_path / "t.orc")
    orc = pyarrow.dataset.dataset(tmp_path / "t.orc", format="orc")
    givers = [polars.DataFrame(plain), plain.to_pandas(), duck.from_arrow(plain), orc]
    givers.append(givers[0].lazy())
    for giver in [*givers, pyarrow.orc.read_table(tmp_path / "t.orc")]:
        pqfmt.write(giver, tmp_path / "out.parquet", mode="overwrite")
        assert rows(pq.read_table(tmp_path / "out.parquet")) == rows(plain)
    result = pqfmt.read(file, ["id", "name"])
    assert polars.DataFrame(result).to_dicts() == rows(plain)
    assert rows(pandas.DataFrame.from_arrow(result)) == rows(plain)
    assert duck.sql("SELECT sum(id) FROM result").fetchall() == [(sum(range(COUNT)),)]


def test_query_explain_and_profile(file):
    sql = "SELECT t.id, label FROM t JOIN threads u ON t.id = u.id"
    tables = {"threads": pa.table({"id": [4001, 4002], "label": ["x", "y"]})}
    result = pqfmt.query(sql, tables, t=file)
    with pytest.raises(pqfmt.UsageError, match="read the result"):
        result.profile()
    assert rows(result) == [{"id": 4001, "label": "x"}, {"id": 4002, "label": "y"}]
    assert result.profile()["scans"][0]["row_groups"] == {"total": 5, "read": 1}
    assert "<html" in result.profile_html()
    assert "HashJoin" in pqfmt.explain(sql, tables, t=file)
    assert rows(pqfmt.read(result, where="label = 'y'")) == [{"id": 4002, "label": "y"}]


def test_one_stream_may_have_two_names():
    once = TABLE.to_reader()
    assert len(pa.table(pqfmt.query("SELECT 1 FROM a JOIN b USING (id)", a=once, b=once))) == COUNT


def test_arguments_as_pandas_users_give_them(tmp_path, monkeypatch):
    frame = pytest.importorskip("pandas").DataFrame({"id": [2, 1], "a": [1, 1]})
    monkeypatch.setenv("HOME", str(tmp_path))
    assert pqfmt.write(frame, "~/t", sort=frame.columns, row_group_rows=frame.a[0]).row_groups == 2
    assert pa.table(pqfmt.read("~/t", frame.columns))["id"].to_pylist() == [1, 2]
    assert (tmp_path / "t").exists()


def test_text_options_and_warnings(tmp_path):
    (tmp_path / "t.txt").write_text("007;1,5\n008;NA\n")
    text = pqfmt.Files(
        tmp_path / "t.txt", format="csv", schema="id STRING, x DOUBLE", header=False, nulls=["NA"],
        delimiter=";", decimal_mark=",",
    )  # fmt: skip
    assert rows(pqfmt.read(text)) == [{"id": "007", "x": 1.5}, {"id": "008", "x": None}]
    (tmp_path / "short.csv").write_text("a,b\n1,2\n3\n")
    with pytest.warns(pqfmt.DataWarning, match="1 short row") as heard:
        pqfmt.read(tmp_path / "short.csv")
    assert heard[0].filename == __file__
    with pytest.warns(pqfmt.DataWarning, match="no rows"):
        pqfmt.write(TABLE.slice(0, 0), tmp_path / "empty", partition_by="day")


def test_inspect(file):
    assert (
        pqfmt.inspect(file, "stats", columns="id")
        == pqinspect("stats", file, "-c", "id", "--format", "json").json()
    )
    why = pqfmt.inspect(file, "why", where="id = 7", format="table")
    assert why == pqinspect("why", file, "--where", "id = 7").out


def test_errors_are_exceptions(file, tmp_path):
    (tmp_path / "cut.parquet").write_bytes(file.read_bytes()[:-9])
    out, waits = tmp_path / "out.parquet", pa.table({"wait": [timedelta(1)]})
    for kind, saying, call in [
        (FileNotFoundError, "nothing", lambda: pqfmt.read(tmp_path / "nothing")),
        (pqfmt.DataError, "cut.parquet", lambda: pqfmt.read(tmp_path / "cut.parquet")),
        (pqfmt.UsageError, "did you mean 'name'", lambda: pqfmt.read(file, ["nme"])),
        (pqfmt.UsageError, "nme", lambda: pqfmt.write(TABLE, out, bloom=["nme"])),
        (pqfmt.UsageError, "above 0", lambda: pqfmt.write(TABLE, out, page_rows=-1)),
        (pqfmt.UsageError, "size", lambda: pqfmt.read(file, memory_limit="lots")),
        (pqfmt.UsageError, "Delta or Iceberg", lambda: pqfmt.optimize(file)),
        (pqfmt.UnsupportedError, "'wait'.*duration", lambda: pqfmt.write(waits, out)),
        (TypeError, "zordr", lambda: pqfmt.write(TABLE, out, zordr=["a"])),
        (TypeError, "this list", lambda: pqfmt.read([{"a": 1}])),
        (TypeError, "SQL condition", lambda: pqfmt.read(file, where=[("a", "=", 1)])),
        (TypeError, "dict", lambda: pqfmt.read({"a": [1]})),
        (ValueError, "null", lambda: pqfmt.query("SELECT 1\0 garbage")),
        (ValueError, "é1", lambda: pa.table(pqfmt.query("SELECT name::INT FROM t", t=file))),
    ]:
        with pytest.raises(kind, match=saying):
            call()
    assert not out.exists()


def test_a_failing_stream_leaves_no_file(tmp_path):
    def batches():
        yield from TABLE.to_batches()
        raise OSError("the database went away")

    with pytest.raises(pqfmt.Error, match="the database went away"):
        pqfmt.write(pa.RecordBatchReader.from_batches(TABLE.schema, batches()), tmp_path / "t")
    assert not list(tmp_path.iterdir())


def run_script(script, directory):
    header = "import os, signal, threading, pqfmt, pyarrow as pa\n"
    command = [sys.executable, "-c", header + textwrap.dedent(script)]
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_ctrl_c_inside_a_stream_is_no_data_error(tmp_path):
    script = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def batches():
            signal.raise_signal(signal.SIGINT)
            yield from ()
        stream = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches())
        try:
            pqfmt.write(stream, "a.parquet")
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_script(script, tmp_path).split() == ["interrupted"]


def test_ctrl_c_ends_endless_work(tmp_path):
    """The signal comes from a Python thread, which can run only if the GIL is free."""
    script = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        t = pa.table({"x": range(100_000)})
        pa.table(pqfmt.read(t))  # pyarrow imports modules now, not while the timer runs.
        sql = "SELECT sum(a.x * b.x % (c.x + 1)) FROM t a, t b, t c"
        def forever():
            while True:
                yield from t.to_batches()
        for work in [
            lambda: pa.table(pqfmt.query(sql, t=t)),
            lambda: pqfmt.explain(sql, t=t, analyze=True),
            lambda: pqfmt.write(pqfmt.query(sql, t=t), "a.parquet"),
            lambda: pqfmt.write(pa.RecordBatchReader.from_batches(t.schema, forever()), "b"),
        ]:
            try:
                threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
                work()
            except KeyboardInterrupt:
                print("interrupted")
        print(pa.table(pqfmt.query("SELECT count(*) n FROM t", t=t))["n"][0])
    """
    assert run_script(script, tmp_path).split() == ["interrupted"] * 4 + ["100000"]
    assert not list(tmp_path.iterdir())


def test_results_stream_and_may_be_abandoned(file, tmp_path):
    script = """
        import pyarrow.fs
        remote = pyarrow.fs.SubTreeFileSystem(os.getcwd(), pyarrow.fs.LocalFileSystem())
        def start():
            result = pqfmt.query("SELECT a.id FROM t a, t b, t c", t="t.parquet", filesystem=remote)
            reader = pa.RecordBatchReader.from_stream(result)
            assert reader.read_next_batch().num_rows
            return reader
        start()
        kept_until_exit = start()
    """
    run_script(script, tmp_path)


def test_a_missing_extra_is_named(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    script = """
        import sys
        sys.modules.update(deltalake=None, pyiceberg=None)
        for source in ".", "iceberg://c/n.t":
            try:
                pqfmt.read(source)
            except pqfmt.UnsupportedError as error:
                print(error)
    """
    assert re.findall(r"pqfmt\[(\w+)]", run_script(script, tmp_path)) == ["delta", "iceberg"]


def test_shell(file, tmp_path):
    sql, profile = "SELECT id, name FROM t WHERE id < 2", tmp_path / "profile.json"
    assert shell("query", "-t", f"t={file}", sql, "--profile", profile) == "id,name\n0,\n1,é1\n"
    assert json.loads(profile.read_text())["rows"] == 2
    shell("query", "-t", f"t={file}", sql, "-o", tmp_path / "o.parquet", "--sort", "id:desc")
    assert pq.read_table(tmp_path / "o.parquet")["id"].to_pylist() == [1, 0]
    assert shell("inspect", "schema", file) == pqinspect("schema", file).out
    assert "unknown column" in shell("query", "SELECT nothing", code=2)
    damaged = bytearray((tmp_path / "o.parquet").read_bytes())
    damaged[30] ^= 1
    (tmp_path / "o.parquet").write_bytes(damaged)
    shell("inspect", "verify", tmp_path / "o.parquet", code=1)


def test_the_tools_point_here(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    for source in tmp_path, "s3://bucket/t.parquet":
        pqinspect.fails(UNSUPPORTED, source, saying="python -m pqfmt")
        pqquery.fails(UNSUPPORTED, "-t", f"t={source}", "SELECT * FROM t", saying="python -m pqfmt")


@pytest.mark.parametrize("name", ["t.parquet", "directory/"])
def test_an_output_url_points_here_without_its_credentials(tmp_path, name):
    pq.write_table(TABLE, tmp_path / "t")
    output = "-o", f"s3://key:secret@bucket/{name}"
    for tool, source in (pqwrite, "t"), (pqquery, "SELECT 1"):
        message = tool(source, *output, code=UNSUPPORTED, cwd=tmp_path).err
        assert "python -m pqfmt" in message and "secret" not in message
