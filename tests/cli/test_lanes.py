"""The columns of one small row group are read by several threads, with the answers of one."""

import pytest

from support.tools import BAD_DATA, pqinspect, pqquery

ROWS, COLUMNS = 5000, 260


def value(row, column):
    return (row + column) ** 2 * 2654435761 % 2**40


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    path = tmp_path_factory.mktemp("lanes") / "wide.parquet"
    columns = (f"(id + {c}) * (id + {c}) * 2654435761 % {2**40} AS c{c}" for c in range(COLUMNS))
    pqquery(f"SELECT {', '.join(columns)} FROM range({ROWS})", "-o", path, "--compression", "none")
    return path


@pytest.mark.parametrize("limit", [2**40, 2**38, 2**32])
def test_every_column_has_its_values(wide, limit):
    found = pqquery("--threads", 8, f"SELECT * FROM '{wide}' WHERE c7 < {limit}").csv()[1:]
    rows = (row for row in range(ROWS) if value(row, 7) < limit)
    assert found == [[str(value(row, c)) for c in range(COLUMNS)] for row in rows]


def test_the_first_damaged_column_is_named(wide, tmp_path):
    data = bytearray(wide.read_bytes())
    for column in ("c60", "c70", "c250"):
        [page] = pqinspect("pages", wide, "-c", column, "--format", "json").json()
        data[page["offset"] + 500] ^= 1
    (damaged := tmp_path / "t.parquet").write_bytes(data)
    pqquery.fails(BAD_DATA, "--threads", 8, f"SELECT * FROM '{damaged}'", saying="column 'c60'")
