"""All three tools read directories, globs and files of differing columns as one table."""

import pytest

from support.tools import BAD_DATA, RESOURCE, UNSUPPORTED, pqinspect, pqquery, pqwrite


@pytest.fixture(params=["pqinspect", "pqquery", "pqwrite"])
def read(request, tmp_path):
    """Reads an input with one of the tools. Keywords go to the run, as in code=3."""

    def run(path, **options):
        if request.param == "pqquery":
            return pqquery("-t", f"t={path}", "SELECT * FROM t", "--format", "jsonl", **options)
        if request.param == "pqwrite":
            result = pqwrite(path, "-o", tmp_path / "copy.parquet", **options)
            path = tmp_path / "copy.parquet"
            if options.get("code"):
                assert not path.exists()
                return result
        return pqinspect("cat", path, "--format", "jsonl", **options)

    return run


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


def put(path, schema, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    header = ",".join(column.split()[0] for column in schema.split(", "))
    pqwrite("-", "-o", path, "--schema", schema, stdin="\n".join([header, *rows, ""]))
    return path


def by_id(result):
    return sorted(result.jsonl(), key=lambda row: row["id"])


def test_directories_are_recursive_and_leave_out_hidden_names(read, lake):
    names = ["a.parquet", "x/y/b.parquet", "_tmp/c.parquet", ".d.parquet", "x/_e.parquet"]
    for number, name in enumerate(names):
        put(lake / name, "id INT", str(number))
    (lake / "_SUCCESS").touch()
    assert by_id(read(lake)) == [{"id": 0}, {"id": 1}]


def test_glob(read, lake):
    for number, name in enumerate(["2023-12", "2024-01", "2024-02"]):
        put(lake / f"{name}.parquet", "id INT", str(number))
    assert by_id(read(lake / "2024-*.parquet")) == [{"id": 1}, {"id": 2}]


def test_hive_partitions_become_typed_columns(read, lake):
    put(lake / "year=2023/city=S%C3%A3o Paulo/a.parquet", "id INT", "1")
    put(lake / "year=2024/city=a%2Fb+c/a.parquet", "id INT", "2")
    put(lake / "year=__HIVE_DEFAULT_PARTITION__/city=NULL/a.parquet", "id INT", "3")
    assert by_id(read(lake)) == [
        {"id": 1, "year": 2023, "city": "São Paulo"},
        {"id": 2, "year": 2024, "city": "a/b+c"},
        {"id": 3, "year": None, "city": "NULL"},
    ]


def test_columns_are_matched_by_name_and_widened(read, lake):
    put(lake / "1.parquet", "id INT, price DECIMAL(4,1), old STRING", "1,123.4,x")
    put(lake / "2.parquet", "price DECIMAL(5,3), new BOOLEAN, id BIGINT", "1.625,true,5000000000")
    assert by_id(read(lake)) == [
        {"id": 1, "price": 123.4, "old": "x", "new": None},
        {"id": 5_000_000_000, "price": 1.625, "old": None, "new": True},
    ]


def test_types_that_cannot_be_reconciled_name_both_files(read, lake):
    put(lake / "first.parquet", "id INT, day DATE", "1,2024-01-01")
    put(lake / "second.parquet", "id INT, day BOOLEAN", "2,true")
    message = read(lake, code=BAD_DATA).err
    assert all(word in message for word in ["first.parquet", "second.parquet", "day"])


def test_a_damaged_file_among_good_ones_is_named(read, lake):
    good = put(lake / "good.parquet", "id INT", "1")
    (lake / "cut.parquet").write_bytes(good.read_bytes()[:-20])
    assert "cut.parquet" in read(lake, code=BAD_DATA).err


def test_a_glob_that_matches_nothing(read, lake):
    put(lake / "a.parquet", "id INT", "1")
    assert "b*.parquet" in read(lake / "b*.parquet", code=RESOURCE).err


@pytest.mark.parametrize("within", ["", "**/*.parquet", "data"])
@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta", "_delta_log/00000000000000000000.json"),
        ("Iceberg", "metadata/00000-1b2c.metadata.json"),
    ],
)
def test_a_table_format_is_never_read_as_plain_files(read, lake, kind, log, within):
    put(lake / "data/old.parquet", "id INT", "1")
    (lake / log).parent.mkdir()
    (lake / log).write_text("{}")
    result = read(lake / within, code=UNSUPPORTED)
    assert kind in result.err and result.out == ""


@pytest.mark.parametrize("pattern", ["*", "*/*.parquet"])
def test_a_glob_that_the_shell_expands_is_read_as_a_quoted_one(lake, pattern):
    put(lake / "day=1/a.parquet", "id INT", "10")
    put(lake / "day=2/a.parquet", "id INT", "20")
    paths = sorted(lake.glob(pattern))
    pqwrite(*paths, "-o", lake.parent / "copy.parquet")
    rows = by_id(pqinspect("cat", lake.parent / "copy.parquet", "--format", "jsonl"))
    assert rows == [{"id": 10, "day": 1}, {"id": 20, "day": 2}]
    (lake / "_delta_log").mkdir()
    pqinspect.fails(UNSUPPORTED, "cat", *paths, saying="Delta")


def test_parquet_on_standard_input(read, lake):
    content = put(lake / "a.parquet", "id INT", "1", "2").read_bytes()
    assert by_id(read("-", stdin=content)) == [{"id": 1}, {"id": 2}]
