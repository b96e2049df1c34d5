"""All three tools meet bad input with a message, the right exit code and no output."""

import pytest

from support.tools import (
    BAD_DATA,
    RESOURCE,
    TESTDATA,
    UNSUPPORTED,
    USAGE,
    pqinspect,
    pqquery,
    pqwrite,
)

GOOD = (TESTDATA / "cases/data/fact_pa.parquet").read_bytes()
FOOTER_START = len(GOOD) - 8 - int.from_bytes(GOOD[-8:-4], "little")

# Each reads in.parquet in the current directory, and may write out.parquet.
READERS = {
    "pqwrite": (pqwrite, "in.parquet", "-o", "out.parquet"),
    "pqwrite partitions": (pqwrite, "in.parquet", "-o", "out", "--bucket-by", "id:2"),
    "pqinspect": (pqinspect, "in.parquet"),
    "pqinspect cat": (pqinspect, "cat", "in.parquet"),
    "pqquery": (pqquery, "-t", "t=in.parquet", "SELECT * FROM t"),
    "pqquery -o": (pqquery, "SELECT * FROM 'in.parquet'", "-o", "out.parquet"),
}
# The file's bytes, the exit code, and words of the cause.
DAMAGE = {
    "truncated": (GOOD[: len(GOOD) // 2], BAD_DATA, "truncated"),
    "last byte lost": (GOOD[:-1], BAD_DATA, "truncated"),
    "empty": (b"", BAD_DATA, "empty"),
    "an error page": (b"<html><body>403 Forbidden</body></html>\n", BAD_DATA, "not a Parquet"),
    "footer too long": (GOOD[:-8] + b"\xff\xff\xff\x00PAR1", BAD_DATA, "footer"),
    "footer overwritten": (
        GOOD[:FOOTER_START].ljust(len(GOOD) - 8, b"\xff") + GOOD[-8:],
        BAD_DATA,
        "footer",
    ),
    "encrypted": (b"PARE" + GOOD[4:-4] + b"PARE", UNSUPPORTED, "encrypt"),
}


@pytest.fixture
def refuses(tmp_path):
    """Runs a tool in a directory, and asserts that it fails and changes nothing there."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def run(code, tool, *args, saying):
        before = contents()
        result = tool.fails(code, *args, saying=saying, cwd=tmp_path)
        assert contents() == before
        return result

    return run


@pytest.mark.parametrize("reader", READERS)
def test_missing_file(refuses, reader):
    assert refuses(RESOURCE, *READERS[reader], saying=["in.parquet", "No such file"]).out == ""


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("reader", READERS)
def test_damaged_file(refuses, tmp_path, reader, damage):
    content, code, cause = DAMAGE[damage]
    (tmp_path / "in.parquet").write_bytes(content)
    assert refuses(code, *READERS[reader], saying=["in.parquet", cause]).out == ""


@pytest.fixture
def sales(tmp_path):
    rows = "".join(f"{i},{i * 7919 % 100003}\n" for i in range(20_000))
    path = tmp_path / "in.parquet"
    pqwrite("-", "-o", path, "--row-group-rows", 5000, stdin="id,amount\n" + rows)
    return path


@pytest.mark.parametrize("reader", [name for name in READERS if name != "pqinspect"])
def test_flipped_bit_in_a_page(refuses, sales, reader):
    content = bytearray(sales.read_bytes())
    content[len(content) * 5 // 8] ^= 1
    sales.write_bytes(content)
    refuses(BAD_DATA, *READERS[reader], saying=["in.parquet", "row group", "amount", "checksum"])


@pytest.mark.parametrize(
    "command",
    [
        (pqwrite, "in.parquet", "-o", "out.parquet", "--sort", "amuont"),
        (pqwrite, "in.parquet", "-o", "out.parquet", "--bloom", "amuont"),
        (pqwrite, "in.parquet", "-o", "out.parquet", "--zorder", "id,amuont"),
        (pqwrite, "in.parquet", "-o", "out", "--partition-by", "amuont"),
        (pqinspect, "bloom", "in.parquet", "-c", "amuont", "1"),
        (pqinspect, "why", "in.parquet", "--where", "amuont = 1"),
        (pqquery, "SELECT amuont FROM 'in.parquet'"),
        (pqquery, "SELECT * FROM 'in.parquet'", "-o", "out.parquet", "--sort", "amuont"),
    ],
    ids=lambda command: " ".join([command[0].name, *command[1:]]),
)
def test_unknown_column_suggests_the_nearest(refuses, sales, command):
    assert refuses(USAGE, *command, saying=["amuont", "amount"]).out == ""


@pytest.mark.parametrize(
    ("sql", "code", "saying"),
    [
        ("SELECT id FROM sales WHERE", USAGE, "syntax"),
        ("SELEC id FROM sales", USAGE, "SELEC"),
        ("SELECT id FROM sails", USAGE, ["sails", "sales"]),
        ("SELECT id, sum(amount) FROM sales", USAGE, ["id", "GROUP BY"]),
        ("SELECT id * 9223372036854775807 FROM sales", BAD_DATA, "overflow"),
        ("SELECT CAST(concat(id, 'x') AS INT) FROM sales", BAD_DATA, "x"),
    ],
)
def test_bad_sql(refuses, sales, sql, code, saying):
    refuses(code, pqquery, "-t", "sales=in.parquet", "-o", "out.parquet", sql, saying=saying)


@pytest.mark.parametrize("reader", ["pqwrite", "pqquery -o"])
def test_an_output_that_exists_is_kept(refuses, sales, tmp_path, reader):
    (tmp_path / "out.parquet").write_bytes(GOOD)
    refuses(USAGE, *READERS[reader], saying=["out.parquet", "--overwrite"])


@pytest.mark.parametrize("reader", ["pqwrite", "pqinspect", "pqquery"])
def test_unknown_option_suggests_the_nearest(refuses, sales, reader):
    refuses(USAGE, *READERS[reader], "--thraeds", 2, saying=["--thraeds", "--threads"])
