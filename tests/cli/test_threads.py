"""Eight threads give what one does. `.ci/run threads` runs this under the thread sanitizer."""

import pytest

from support.tools import RESOURCE, pqinspect, pqquery, pqwrite, query

ROWS = 40_000
EIGHT = ["--threads", 8]
TOTALS = "SELECT count(*) AS n, sum(id) AS ids, count(DISTINCT s) AS texts FROM t"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("threads") / "t.parquet"
    sql = f"""SELECT id, id % 5 AS k, id * 7919 % 100003 AS v, array(id, NULL) AS l,
              concat('a value past twelve bytes ', id % 1000) AS s FROM range({ROWS})"""
    pqquery(sql, "-o", path, "--row-group-rows", 5000, "--bloom", "v", *EIGHT)
    return path


def assert_whole(path):
    totals = {"n": ROWS, "ids": ROWS * (ROWS - 1) // 2, "texts": 1000}
    assert query(TOTALS, *EIGHT, t=path) == [totals]


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_text(table, tmp_path, kind):
    text = tmp_path / f"t.{kind}"
    text.write_bytes(pqinspect("cat", table, "--format", kind, *EIGHT).raw)
    pqwrite(text, "-o", tmp_path / "t.parquet", "--zorder", "id,v", "--verify", *EIGHT)
    assert_whole(tmp_path / "t.parquet")


def test_partitions_and_compaction(table, tmp_path):
    pqwrite(table, "-o", tmp_path / "t", "--partition-by", "k", "--file-size", "20KB", *EIGHT)
    pqwrite(tmp_path / "t", "--compact", *EIGHT)
    pqinspect("verify", tmp_path / "t", *EIGHT)
    assert_whole(tmp_path / "t")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT k, count(*) FROM t a JOIN (SELECT v FROM t WHERE id < 900) b USING (v) "
        "GROUP BY k ORDER BY k",
        "SELECT l, s FROM t ORDER BY v DESC, id LIMIT 5",
        "SELECT sum(n * id) FROM (SELECT id, rank() OVER (PARTITION BY k ORDER BY v) AS n FROM t)",
    ],
    ids=["join", "top", "window"],
)
def test_query(table, sql):
    assert query(sql, *EIGHT, t=table) == query(sql, "--threads", 1, t=table)


@pytest.mark.parametrize(
    "rows",
    [
        "SELECT id * 7919 AS n FROM range({0}) GROUP BY 1",
        "SELECT a.id AS n FROM range({0}) a JOIN range({0}) b ON a.id * 300 = b.id * 300",
        "SELECT repeat('a', 40) || id AS n FROM range(1 + {0}) ORDER BY n DESC OFFSET 1",
    ],
    ids=["groups", "join", "sort"],
)
def test_spilling(rows):
    sql, options = f"SELECT count(n) AS n FROM ({rows.format(500_000)})", ["--memory-limit", "24MB"]
    pqquery.fails(RESOURCE, sql, *options, *EIGHT, "--temp-dir", "/dev/null", saying="temporary")
    assert query(sql, *options, *EIGHT) == [{"n": 500_000}]
