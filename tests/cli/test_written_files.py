"""Files that released versions wrote still open whole. See testdata/written/README.md."""

import datetime

import pytest

from support.tools import TESTDATA, pqinspect, query

VERSIONS = sorted(path for path in (TESTDATA / "written").iterdir() if path.is_dir())
FLAT = [
    {
        "id": i,
        "k": i % 3,
        "x": None if i % 7 == 0 else i / 4,
        "s": f"value {i * 37 % 101}",
        "day": str(datetime.date(2024, 1, 1) + datetime.timedelta(i)),
        "even": i % 2 == 0,
    }
    for i in range(300)
]
NESTED = [
    {
        "id": i,
        "tags": None if i % 5 == 0 else [i, None],
        "point": {"x": i, "names": [f"n{i % 4}"]},
    }
    for i in range(300)
]
INDEXED = ["indexed.parquet", "zones.parquet"]
FILES = {"nested.parquet": NESTED} | dict.fromkeys(["plain.parquet", "parts", *INDEXED], FLAT)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_every_row_is_there(version, name):
    pqinspect("verify", version / name)
    assert query("SELECT * FROM t ORDER BY id", t=version / name) == FILES[name]


@pytest.mark.parametrize("name", INDEXED)
@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_the_indexes_find_every_row(version, name):
    sql = "SELECT * FROM t WHERE s IN ('value 37', 'value 5') AND id > 50 ORDER BY id"
    wanted = [row for row in FLAT if row["s"] in ("value 37", "value 5") and row["id"] > 50]
    assert query(sql, t=version / name) == wanted
