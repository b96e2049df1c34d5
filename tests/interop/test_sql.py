"""DuckDB confirms the rows that tests/sql expects, and gives those of TPC-H's queries."""

from decimal import Decimal

import pytest

from sql.files import HERE, PLAIN, read_cases, run, show, write_tables
from support.peers import connect_duckdb, sql_string

TPCH = (HERE / "tpch/queries.sql").read_text().split("\n\n")


@pytest.fixture(scope="module")
def duckdb():
    with connect_duckdb(default_null_order="nulls_first_on_asc_last_on_desc") as connection:
        yield connection


def test_expected_rows(duckdb, tmp_path):
    for name, path in write_tables(tmp_path).items():
        duckdb.execute(f"CREATE TABLE {name} AS FROM {sql_string(path)}")
    for case in read_cases("rows"):
        if "worked out" not in case.marks:
            case.check_rows(duckdb.execute(case.sql).fetchall())


@pytest.fixture(scope="module")
def tpch_tables(duckdb, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tpch")
    duckdb.execute((HERE / "tpch/tables.sql").read_text())
    names = ["region", "nation", "supplier", "part", "partsupp", "customer", "orders", "lineitem"]
    for name in names:
        duckdb.table(name).write_parquet(str(folder / f"{name}.parquet"))
    return {name: folder / f"{name}.parquet" for name in names}


def comparable(value):
    """Spark's averages and quotients of decimals have six places, where DuckDB's are doubles."""
    if isinstance(value, float | Decimal):
        return pytest.approx(float(value), abs=1e-6)
    return value if isinstance(value, int) else show(value)


@pytest.mark.parametrize("number", range(1, 23))
def test_tpch(number, duckdb, tpch_tables):
    sql = TPCH[number - 1]
    rows = duckdb.execute(sql).fetchall()
    assert rows and None not in rows[0]
    expected = [list(map(comparable, row)) for row in rows]
    assert run(sql, tpch_tables) == expected
    assert run(sql, tpch_tables, *PLAIN) == expected
