"""A scan gathers the few rows that pass in many batches, and goes on rightly where many pass."""

import pytest

from support.tools import pqquery, query

ROWS = 400_000
SOURCE = f"""
    SELECT id, id * 7919 % 1009 AS rare, id BETWEEN 90000 AND 99000 AS is_dense,
           CASE WHEN id % 3 > 0 THEN concat('a long name ', id) END AS name,
           concat('kind ', id % 5) AS kind, array(id, id % 2) AS pair
    FROM range({ROWS})"""


def row(i):
    name = f"a long name {i}" if i % 3 else None
    return {"rare": i * 7919 % 1009, "name": name, "kind": f"kind {i % 5}", "pair": [i, i % 2]}


@pytest.mark.parametrize("group_rows", [50_000, ROWS])
def test_every_kind_of_column_keeps_its_rows(tmp_path, group_rows):
    path = tmp_path / "t.parquet"
    pqquery(SOURCE, "-o", path, "--row-group-rows", group_rows, "--page-rows", 3000)
    for condition, passes in {
        "rare = 5": lambda i: i * 7919 % 1009 == 5,
        "rare < 12 OR is_dense": lambda i: i * 7919 % 1009 < 12 or 90_000 <= i <= 99_000,
        "rare < 20 AND kind <> 'kind 1' AND name IS NOT NULL": lambda i: (
            i * 7919 % 1009 < 20 and i % 5 != 1 and i % 3
        ),
    }.items():
        found = query(f"SELECT rare, name, kind, pair FROM t WHERE {condition}", t=path)
        assert found == [row(i) for i in range(ROWS) if passes(i)]


def test_a_long_string_of_a_dictionary_is_not_copied_for_each_row(tmp_path):
    path, text = tmp_path / "t.parquet", "x" * 20_000
    source = "SELECT id % 100 = 0 OR id BETWEEN 4096 AND 5096 AS wanted, '{}' AS s FROM range(6000)"
    pqquery(source.format(text), "-o", path, "--column-encoding", "s=dictionary")
    sql = "SELECT sum(length(s)) AS n FROM t WHERE wanted"
    rows = sum(i % 100 == 0 or 4096 <= i <= 5096 for i in range(6000))
    assert query(sql, "--memory-limit", "8MB", t=path) == [{"n": rows * len(text)}]


def test_a_dictionary_may_be_followed_by_nulls_and_come_back(tmp_path):
    path = tmp_path / "t.parquet"
    name = "CASE WHEN id DIV 10000 % 2 = 0 THEN concat('a rather long name ', id % 7) END"
    pqquery(f"SELECT id % 100 AS k, {name} AS s FROM range(100000)", "-o", path)
    assert [row["s"] for row in query("SELECT s FROM t WHERE k = 3", t=path)] == [
        None if i // 10000 % 2 else f"a rather long name {i % 7}" for i in range(3, 100_000, 100)
    ]
