"""Object stores, against a real S3 server."""

import itertools
import json
import os
import random
import signal
import threading
import traceback
from urllib.parse import quote

import pqfmt
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.package import files_read, rows, shell
from support.s3 import ACCESS_KEY, SECRET_KEY

COUNT = 200_000
USERS = random.Random(1).sample(range(10**15), COUNT)
TABLE = pa.table({"id": range(COUNT), "user": USERS, "name": [f"n{it % 997}" for it in USERS]})
SMALL = pa.table({"id": range(6), "day": ["a b", "c/d", "e"] * 2})


def assert_no_credentials(text):
    assert not any(it in text for it in (ACCESS_KEY, SECRET_KEY, quote(SECRET_KEY, safe="")))


def test_a_lookup_takes_four_round_trips_and_few_bytes(s3):
    written = pqfmt.write(TABLE, s3.url("t.parquet"), bloom=["user"], row_group_rows=10_000)
    assert pq.read_table(f"{s3.root}/t.parquet", filesystem=s3.filesystem) == TABLE
    s3.round_trips, s3.delay = 0, 0.25  # So that requests which are sent together overlap.
    result = pqfmt.read(s3.url("t.parquet"), where=f"user = {USERS[123_456]}")
    assert rows(result) == TABLE.slice(123_456, 1).to_pylist()
    assert s3.round_trips <= 4
    assert result.profile()["scans"][0]["bytes"]["read"] < written.bytes / 3
    assert_no_credentials(json.dumps(result.profile()) + result.profile_html())


def test_directories_globs_and_text(s3):
    pqfmt.write(SMALL, s3.url("d"), partition_by="day")
    assert rows(pq.read_table(f"{s3.root}/d", filesystem=s3.filesystem)) == rows(SMALL)
    with s3.filesystem.open_output_stream(f"{s3.root}/d/_notes.csv") as file:
        file.write(b"id,x\n1,2\n")
    assert rows(pqfmt.read(s3.url("d/_notes.csv"))) == [{"id": 1, "x": 2}]
    assert rows(pqfmt.read(s3.url("d"))) == rows(SMALL)
    assert rows(pqfmt.read(f"{s3.root}/d/*/*.parquet", filesystem=s3.filesystem)) == rows(SMALL)
    assert files_read(pqfmt.read(s3.url("d"), where="day = 'c/d'")) == 1
    pqfmt.write(SMALL, s3.url("d"), mode="append")
    assert files_read(pqfmt.read(s3.url("d"), where="day = 'c/d'")) == 2
    with pytest.raises(pqfmt.UsageError, match=f"^s3://{s3.root}/d.*partitioned by day"):
        pqfmt.write(SMALL, s3.url("d"), partition_by="id", mode="append")
    with pytest.raises(pqfmt.DataError, match="'id' is ARRAY"):
        pqfmt.write(pa.table({"id": [[1]], "day": ["e"]}), s3.url("d"), mode="append")
    assert shell("query", "-t", f"t={s3.url('d')}", "SELECT count(*) n FROM t") == "n\n12\n"
    report = pqfmt.inspect(s3.url("d"), "verify", format="table")
    assert "12" in report
    assert_no_credentials(report + pqfmt.explain("SELECT * FROM t", t=s3.url("d")))


def test_what_exists_is_kept(s3):
    pqfmt.write(SMALL, s3.url("t.parquet"))
    pqfmt.write(SMALL, s3.url("d/"))
    with pytest.raises(pqfmt.UsageError, match="exists"):
        pqfmt.write(SMALL, s3.url("t.parquet"))
    with pytest.raises(pqfmt.UnsupportedError, match="atomically"):
        pqfmt.write(SMALL, s3.url("d"), mode="overwrite")
    pqfmt.write(SMALL.slice(0, 1), s3.url("t.parquet"), mode="overwrite")
    assert rows(pqfmt.read([s3.url("t.parquet"), s3.url("d")]), "id") == rows(SMALL)[:1] + rows(
        SMALL
    )


def test_a_missing_object(s3):
    with pytest.raises(pqfmt.NotFoundError, match=f"s3://{s3.root}/nothing.parquet"):
        pqfmt.read(s3.url("nothing.parquet"))
    pqfmt.write(TABLE, s3.url("t.parquet"))
    result = pqfmt.read(s3.url("t.parquet"))
    s3.filesystem.delete_file(f"{s3.root}/t.parquet")
    with pytest.raises(OSError, match=f"^s3://{s3.root}/t.parquet: (?!s3:)"):
        pa.table(result)


@pytest.mark.parametrize(("count", "source"), [(50_000, "t"), (COUNT, "t"), (50_000, "*")])
def test_a_replaced_object_is_an_error(s3, count, source):
    """The two have the same size and layout, so the old footer fits the new pages."""

    def put(value):
        data, plain = pa.table({"id": [value] * count}), {"use_dictionary": False}
        pq.write_table(data, f"{s3.root}/t", filesystem=s3.filesystem, compression="none", **plain)

    put(1)
    result = pqfmt.read(s3.url(source), where="id = 1")
    assert len(pa.table(result)) == count
    put(2)
    with pytest.raises(OSError, match=f"^s3://{s3.root}/t: the file changed"):
        pa.table(result)


def test_a_dropped_connection_is_retried_or_reported(s3, tmp_path):
    pqfmt.write(TABLE, s3.url("t.parquet"))
    gets = itertools.count()
    s3.drops = lambda method, path: method == "GET" and next(gets) == 1
    assert pa.table(pqfmt.read(s3.url("t.parquet"))) == TABLE
    result = pqfmt.read(s3.url("t.parquet"))
    s3.drops = lambda method, path: True
    with pytest.raises(pqfmt.StorageError, match="t.parquet"):
        pqfmt.write(result, tmp_path / "copy.parquet")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def interruptible():
    """A job that a shell started in the background ignores SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_does_not_wait_for_the_store(s3, interruptible):
    pqfmt.write(TABLE, s3.url("t.parquet"), row_group_rows=50_000)
    result = pqfmt.read(s3.url("t.parquet").replace("s3:", "s3a:"))
    gets, released, answered = itertools.count(), threading.Event(), []

    def stall(method, path):
        if not next(gets):
            os.kill(os.getpid(), signal.SIGINT)
        answered.append(released.wait(20))

    s3.drops = stall
    with pytest.raises(KeyboardInterrupt):
        pa.table(result)
    assert not answered
    released.set()


def test_a_login_in_another_librarys_message_is_hidden():
    from pqfmt.stores.store import reporting

    with pytest.raises(pqfmt.StorageError) as raised, reporting("t", frozenset()):
        raise OSError("cannot reach https://user:secret@localhost/catalog")
    assert str(raised.value) == "t: cannot reach https://***@localhost/catalog"


def test_failures_show_no_credentials(s3):
    wrong, bad_option = s3.url("t.parquet", SECRET_KEY + "x"), s3.url("t.parquet") + "&nonsense=1"
    unescaped = s3.url("t.parquet").replace(quote(SECRET_KEY, safe=""), SECRET_KEY)
    for url in wrong, bad_option, unescaped, s3.url("t").replace("s3:", "nonsense:"):
        with pytest.raises(pqfmt.Error) as raised:
            pqfmt.read(url)
        assert_no_credentials("".join(traceback.format_exception(raised.value)))
    assert_no_credentials(shell("inspect", wrong, code=4) + repr(pqfmt.Files(wrong)))
    assert_no_credentials(shell("optimize", "t", wrong, code=2))
    assert_no_credentials(shell("query", "SELECT 1", "--profile", wrong, code=2))
    for source, options in (pqfmt.Files(__file__, rejects=wrong), {}), (SMALL, {"temp_dir": wrong}):
        with pytest.raises(pqfmt.UsageError, match="must be a local path, not a URL$"):
            pqfmt.read(source, **options)
