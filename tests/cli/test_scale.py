"""Wide files, long files and large queries, through each tool, under a cap on CPU time."""

import shutil

import pytest

from support.caps import capped
from support.tools import pqinspect, pqquery, pqwrite

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module", params=[(10_000, 2), (1, 100_000)], ids=["columns", "row groups"])
def table(request, tmp_path_factory):
    """A folder with t.csv and t.parquet, and their rows as text. Each row is a row group."""
    columns, groups = request.param
    folder = tmp_path_factory.mktemp("scale")
    rows = [[f"c{i}" for i in range(columns)], *([str(row)] * columns for row in range(groups))]
    (folder / "t.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    capped(pqwrite, "t.csv", "-o", "t.parquet", "--row-group-rows", 1, "--bloom", "c0", cwd=folder)
    return folder, rows


@pytest.mark.parametrize("options", ["--sort c0", "--index-only --bloom c0:fpp=0.001"])
def test_rewriting(table, tmp_path, options):
    folder, rows = table
    capped(pqwrite, folder / "t.parquet", "-o", tmp_path / "t.parquet", *options.split())
    assert capped(pqinspect, "cat", tmp_path / "t.parquet").csv() == rows


def test_appending_and_compacting(table, tmp_path):
    folder, rows = table
    shutil.copy(folder / "t.parquet", tmp_path)
    capped(pqwrite, folder / "t.csv", "-o", tmp_path, "--append")
    capped(pqwrite, tmp_path, "--compact")
    assert sorted(capped(pqinspect, "cat", tmp_path).csv()) == sorted(rows + rows[1:])


def test_inspecting(table):
    folder, rows = table
    for report in "meta", "schema", "columns", "stats", "pages", "footer":
        assert rows[0][-1] in capped(pqinspect, report, "t.parquet", cwd=folder).out
    for command in [], ["verify"], ["advise"], ["bloom"]:
        assert capped(pqinspect, *command, "t.parquet", cwd=folder).out
    why = capped(pqinspect, "why", "t.parquet", "--where", "c0 = 1", cwd=folder).out
    assert f"1 of {len(rows) - 1:,} row groups" in why


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT DISTINCT * FROM t WHERE c0 * 2 = 2",
        "SELECT * FROM t NATURAL JOIN t AS other WHERE c0 = 1",
        "SELECT * FROM (SELECT * FROM t UNION SELECT * FROM t) ORDER BY ALL LIMIT 1 OFFSET 1",
    ],
    ids=["distinct", "join", "union"],
)
def test_querying(table, sql):
    folder, rows = table
    found = capped(pqquery, "-t", "t=t.parquet", "--profile", "run.html", sql, cwd=folder)
    assert found.csv() == [rows[0], rows[2]]


ROWS = 100_000
CONDITIONS = {
    "numbers": (f"id IN ({', '.join(str(7 * i) for i in range(100_000))})", len(range(0, ROWS, 7))),
    "strings": (f"s NOT IN ({', '.join(repr(f's{2 * i}') for i in range(100_000))})", ROWS // 2),
    "ors": (" OR ".join(f"id = {97 * i}" for i in range(1000)), 1000),
    "pairs": (" OR ".join(f"(id = {97 * i} AND s = 's{97 * i}')" for i in range(1000)), 1000),
}
QUERIES = {name: (f"FROM t WHERE {where}", rows) for name, (where, rows) in CONDITIONS.items()}
JOINS = " ".join(f"JOIN t AS t{i + 1} ON t{i + 1}.id = t{i // 2}.id" for i in range(29))
QUERIES["30 tables"] = (f"FROM t AS t0 {JOINS} WHERE t17.id < 9", 9)


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    path = tmp_path_factory.mktemp("indexed") / "t.parquet"
    sql = f"SELECT id, 's' || id AS s FROM range({ROWS}) ORDER BY id * 7919 % 100003"
    pqquery(sql, "-o", path, "--row-group-rows", 1000, "--page-rows", 200, "--bloom", "id")
    return path


@pytest.mark.parametrize("name", QUERIES)
def test_a_large_query(indexed, tmp_path, name):
    source, count = QUERIES[name]
    script, table = tmp_path / "query.sql", ["-t", f"t={indexed}"]
    script.write_text(sql := f"SELECT count(*) {source}")
    assert capped(pqquery, *table, "-f", script).csv()[1] == [str(count)]
    assert "FileScan" in capped(pqquery, *table, stdin=f"EXPLAIN EXTENDED {sql}").out
    assert capped(pqinspect, "advise", indexed, "--workload", script).out


@pytest.mark.parametrize("name", ["ors", "pairs"])
def test_why_with_many_ors(indexed, name):
    """The IN lists are longer than Linux lets an argument be."""
    assert "to read" in capped(pqinspect, "why", indexed, "--where", CONDITIONS[name][0]).out
