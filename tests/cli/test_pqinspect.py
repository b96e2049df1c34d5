"""pqinspect's reports, on files whose contents the tests know, whole and damaged."""

import json
import random
import shlex
import struct

import pytest

from support.tools import BAD_DATA, FAULT_FOUND, RESOURCE, USAGE, pqinspect, pqquery, pqwrite

JSON = ("--format", "json")
ROWS = 4000
REPORTS = ["summary", "meta", "schema", "columns", "stats", "pages", "footer", "bloom", "advise"]


def key_of(i):
    return (i * 7919 % ROWS) * 2 - 100


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    """Four row groups of four pages. `id` ascends, and `key` is scattered and even."""
    path = tmp_path_factory.mktemp("inspect") / "sales.parquet"
    lines = [
        f"{i},{key_of(i)},2024-01-{i // 1000 + 1:02},{i / 4:.2f},{'' if i % 4 else f'n{i}'}"
        for i in range(ROWS)
    ]
    pqwrite(
        *("-", "-o", path, "--sort", "id", "--bloom", "key:fpp=0.001", "--compression", "none"),
        *("--schema", "id INT, key BIGINT, day DATE, price DECIMAL(9,2), note STRING"),
        *("--row-group-rows", 1000, "--page-rows", 250),
        stdin="\n".join(["id,key,day,price,note", *lines]),
    )
    return path


def patched(source, directory, offset, replacement):
    data = bytearray(source.read_bytes())
    data[offset : offset + len(replacement)] = replacement
    path = directory / "patched.parquet"
    path.write_bytes(data)
    return path


def footer_start(path):
    data = path.read_bytes()
    return len(data) - 8 - struct.unpack("<I", data[-8:-4])[0]


def first_page(path, column, row_group):
    return pqinspect("pages", path, "-c", column, "-r", row_group, *JSON).json()[0]


def test_summary(sales):
    summary = pqinspect(sales, *JSON).json()
    assert (summary["rows"], summary["row_groups"]) == (ROWS, 4)
    assert (summary["size"], summary["order"]) == (sales.stat().st_size, "sorted by id")
    columns = {column["column"]: column for column in summary["columns"]}
    assert (columns["day"]["min"], columns["day"]["max"]) == ("2024-01-01", "2024-01-04")
    assert (columns["price"]["type"], columns["price"]["max"]) == ("DECIMAL(9,2)", 999.75)
    assert (columns["id"]["overlap"], columns["key"]["overlap"]) == (0, 1)
    assert (columns["note"]["nulls"], columns["key"]["bloom"]) == (3000, 4)
    assert "4,000" in pqinspect(sales).out
    assert pqinspect("-", *JSON, stdin=sales.read_bytes()).json()["columns"] == summary["columns"]


def test_stats_and_pages(sales):
    header, row = pqinspect("stats", sales, "-c", "PRICE", "-r", 1, "--format", "csv").csv()
    stats = dict(zip(header, row, strict=True))
    assert (stats["min"], stats["max"], stats["nulls"]) == ("250.00", "499.75", "0")
    pages = pqinspect("pages", sales, "-c", "id", "--format", "jsonl").jsonl()
    assert [(page["min"], page["max"]) for page in pages] == [
        (first, first + 249) for first in range(0, ROWS, 250)
    ]
    assert pages[1]["offset"] == sum(pages[0][part] for part in ("offset", "header_size", "size"))


def test_schema_and_footer(tmp_path):
    path = tmp_path / "nested.parquet"
    pqwrite("-", "-o", path, stdin='{"a": {"b": [1]}, "c": "x"}\n')
    fields = pqinspect("schema", path, *JSON).json()
    assert [(field["name"], field["max_repetition"]) for field in fields] == [
        ("a", None),
        ("a.b", None),
        ("a.b.element", 1),
        ("c", 0),
    ]
    [leaf] = pqinspect("columns", path, "-c", fields[2]["name"], *JSON).json()
    assert leaf["column"] == "a.b.list.element"
    footer = pqinspect("footer", path).json()
    assert [element["name"] for element in footer["schema"][1:]] == [*"ab", "list", "element", "c"]
    assert footer["schema"][-1]["logicalType"] == {"STRING": {}}
    assert [row["column"] for row in pqinspect("columns", path, "-c", "a", *JSON).json()] == [
        "a.b.list.element"
    ]


def test_head_and_cat(sales):
    assert pqinspect("head", sales, "-n2", "-c", "note", "-c", "price").csv() == [
        ["note", "price"],
        ["n0", "0.00"],
        ["", "0.25"],
    ]
    assert len(pqinspect("head", sales, *JSON).json()) == 10
    assert [row["id"] for row in pqinspect("cat", sales, *JSON).json()] == list(range(ROWS))


def test_bloom(sales):
    for row in pqinspect("bloom", sales, *JSON).json():
        assert row["fpp"] <= 0.0015
        assert row["distinct"] == pytest.approx(1000, rel=0.05)
    rows = pqinspect("bloom", sales, "-c", "key", key_of(0), key_of(2500), 2**70, *JSON).json()
    assert [(row["row_group"], row["value"]) for row in rows if row["result"] != "absent"] == [
        (0, "-100"),
        (2, str(key_of(2500))),
    ]
    assert pqinspect("bloom", sales, "-c", "id", 1, "-r", 0).out.split()[-1] == "no-filter"
    pqinspect.fails(USAGE, "bloom", sales, "-c", "key", "x", saying=["column 'key'", "'x'"])


def test_verify_checks_the_filter_of_a_dictionary(tmp_path):
    path = tmp_path / "t.parquet"
    sql = "SELECT concat('kind ', id % 3) AS s FROM range(1000)"
    pqquery(sql, "-o", path, "--bloom", "s", "--column-encoding", "s=dictionary")
    pqinspect("verify", path)
    [bloom] = pqinspect("bloom", path, *JSON).json()
    damaged = patched(path, tmp_path, bloom["offset"], bytes(bloom["size"]))
    [fault] = pqinspect("verify", damaged, *JSON, code=FAULT_FOUND).json()["faults"]
    assert "lacks 'kind 0'" in fault["fault"]


def test_datasets(sales, tmp_path):
    lake = tmp_path / "lake"
    pqwrite(sales, "-o", lake, "--partition-by", "day")
    summary = pqinspect(lake, *JSON).json()
    assert (summary["files"], summary["rows"], summary["partitioned_by"]) == (4, ROWS, "day")
    last = pqinspect("schema", lake, *JSON).json()[-1]
    assert (last["name"], last["type"], last["partition"]) == ("day", "DATE", True)
    assert pqinspect(f"{lake}/*0[12]/*.parquet", *JSON).json()["rows"] == 2000
    assert len(pqinspect("footer", lake).json()) == 4
    groups = pqinspect("why", lake, "--where", "day = '2024-01-02'", *JSON).json()["row_groups"]
    assert [group["by"] for group in groups] == ["partition", None, "partition", "partition"]

    (lake / "day=2024-01-01" / "broken.parquet").write_bytes(b"PAR1 and no more")
    shown = pqinspect.fails(BAD_DATA, lake, *JSON, saying="broken.parquet")
    assert shown.json()["rows"] == ROWS
    [fault] = pqinspect("verify", lake, *JSON, code=FAULT_FOUND).json()["faults"]
    assert fault["check"] == "footer"


def test_wrong_usage(sales, tmp_path):
    pqinspect.fails(USAGE, "shema", sales, saying="did you mean 'schema'")
    pqinspect.fails(USAGE, "stats", sales, "-c", "pric", saying="did you mean 'price'")
    pqinspect.fails(USAGE, "pages", sales, "-r", 4, saying="no row group 4")
    pqinspect.fails(USAGE, "schema", sales, "--where", "id = 1", saying="does not apply")
    pqinspect.fails(USAGE, "why", sales, "--where", "idd = 1", saying="did you mean 'id'")
    pqinspect.fails(RESOURCE, tmp_path / "missing.parquet", saying="missing.parquet")


@pytest.mark.parametrize("command", [*REPORTS, "head", "verify"])
def test_a_file_that_is_not_parquet_prints_nothing(command):
    result = pqinspect.fails(BAD_DATA, command, "-", *JSON, stdin="a,b\n1,2\n", saying="not a Par")
    assert result.out == ""


def test_names_cannot_reach_the_terminal(tmp_path):
    path = tmp_path / "t\x1b[31m.parquet"
    pqwrite("-", "-o", path, stdin='{"a\\u001b[2J": "\\u001b]0;x\\u0007"}\n')
    for command in REPORTS:
        assert "\x1b" not in pqinspect(command, path).out


def test_damaged_pages_leave_the_rest_readable(sales, tmp_path):
    page = first_page(sales, "price", 1)
    path = patched(sales, tmp_path, page["offset"] + page["header_size"] + 9, b"\x55\xaa")
    rows = pqinspect.fails(BAD_DATA, "cat", path, *JSON, saying="row group 1, column 'price'")
    assert [row["id"] for row in rows.json()] == [*range(1000), *range(2000, ROWS)]
    assert len(pqinspect("head", path, *JSON).json()) == 10
    [fault] = pqinspect("verify", path, *JSON, code=FAULT_FOUND).json()["faults"]
    assert (fault["row_group"], fault["column"], fault["check"]) == (1, "price", "checksum")

    path = patched(sales, tmp_path, page["offset"], b"\xff" * 4)
    pages = pqinspect.fails(BAD_DATA, "pages", path, "-c", "price", *JSON, saying="damaged").json()
    assert {page["row_group"] for page in pages} == {0, 2, 3}


def test_a_damaged_footer_shows_what_is_left(sales, tmp_path):
    path = tmp_path / "cut.parquet"
    path.write_bytes(sales.read_bytes()[: first_page(sales, "key", 0)["offset"] + 20])
    pages = pqinspect.fails(BAD_DATA, "pages", path, *JSON, saying="truncated").json()
    assert [page["values"] for page in pages] == [250] * 4

    path = patched(sales, tmp_path, footer_start(sales) + 400, b"\xff" * 40)
    footer = pqinspect.fails(BAD_DATA, "footer", path, saying="damaged").json()
    assert footer["num_rows"] == ROWS


def test_verify_names_false_indexes(sales, tmp_path):
    report = pqinspect("verify", sales, *JSON).json()
    assert (report["ok"], report["bloom_filters"], report["page_indexes"]) == (True, 4, 20)
    data = sales.read_bytes()
    bloom = pqinspect("bloom", sales, *JSON).json()[3]
    index = pqinspect("footer", sales).json()["row_groups"][1]["columns"][0]["column_index_offset"]
    bound = data.index(struct.pack("<i", 1249), index)
    chunk_bound = data.index(struct.pack("<i", 2000), footer_start(sales))
    for offset, replacement, row_group, check, words in [
        (bloom["offset"], bytes(64), 3, "bloom", "lacks"),
        (bound, struct.pack("<i", 1248), 1, "page index", "given as 1248, but is 1249"),
        (chunk_bound, struct.pack("<i", 2001), 2, "statistics", "given as 2001, but is 2000"),
    ]:
        path = patched(sales, tmp_path, offset, replacement)
        if check == "statistics":  # The deprecated field and the current one both hold it.
            start = footer_start(sales)
            path.write_bytes(data[:start] + data[start:].replace(data[offset:][:4], replacement))
        [fault] = pqinspect("verify", path, *JSON, code=FAULT_FOUND).json()["faults"]
        assert (fault["row_group"], fault["check"]) == (row_group, check)
        assert words in fault["fault"]


def profile_of(path, sql, directory):
    profile = directory / "profile.json"
    pqquery("-t", f"t={path}", "--profile", profile, sql)
    [scan] = json.loads(profile.read_text())["scans"]
    return scan


def test_why(sales):
    where = f"id BETWEEN 900 AND 2999 AND key = {key_of(1300)} AND id % 2 = 0"
    report = pqinspect("why", sales, "--where", where, *JSON).json()
    groups = report["row_groups"]
    assert [(group["verdict"], group["by"]) for group in groups] == [
        ("skipped", "bloom"),
        ("read", None),
        ("skipped", "bloom"),
        ("skipped", "stats"),
    ]
    assert groups[3]["reason"] == "id is from 3000 to 3999"
    assert "% 2" in report["not_pushed"]
    pages = pqinspect("why", sales, "--where", "id < 300", *JSON).json()
    assert (pages["rows_read"], pages["row_groups_read"]) == (500, 1)
    assert "2 of 4 pages" in pages["row_groups"][0]["reason"]
    assert "no row can pass" in pqinspect("why", sales, "--where", "id < 1 AND id > 2").out


def follow(advice, directory):
    """Runs the advised command, split as a shell would, and returns what it wrote."""
    program, *arguments = shlex.split(advice["command"])
    assert program == "pqwrite"
    pqwrite(*arguments, cwd=directory)
    return directory / arguments[arguments.index("-o") + 1 if "-o" in arguments else 0]


def findings_of(advice):
    return {(finding["finding"], finding["column"]) for finding in advice["findings"]}


def test_advice_mends_what_it_finds(tmp_path):
    name = "-a 'b' $(c).parquet"
    draw = random.Random(1)
    lines = [f"{draw.getrandbits(60)},{draw.getrandbits(60)},{i % 3}" for i in range(ROWS)]
    pqwrite(
        *("-", "-o", tmp_path / name, "--row-group-rows", 1000, "--bloom", "full:ndv=9,few"),
        stdin="\n".join(['"user, ""id""",full,few', *lines]),
    )
    advice = pqinspect("advise", *JSON, "--", name, cwd=tmp_path).json()
    assert findings_of(advice) == {
        ("small row groups", None),
        ("overlap", None),
        ("missing Bloom filter", 'user, "id"'),
        ("saturated Bloom filter", "full"),
        ("useless Bloom filter", "few"),
    }
    tuned = follow(advice, tmp_path)
    after = pqinspect("advise", tuned, *JSON).json()
    assert (after["findings"], after["command"]) == ([], None)
    assert {row["column"] for row in pqinspect("bloom", tuned, *JSON).json()} == {
        'user, "id"',
        "full",
    }


def test_advice_merges_small_files(tmp_path):
    lake = tmp_path / "lake"
    for i in range(3):
        pqwrite("-", "-o", lake, "--append", stdin=f"id\n{i}\n")
    advice = pqinspect("advise", lake, *JSON).json()
    assert findings_of(advice) == {("small files", None)}
    assert pqinspect(follow(advice, tmp_path), *JSON).json()["files"] == 1


@pytest.mark.parametrize(("sample_rows", "error"), [("1M", 0.02), ("50k", 0.5)])
def test_predictions_hold_for_the_real_rewrite(tmp_path, sample_rows, error):
    path, workload, scratch = tmp_path / "t.parquet", tmp_path / "w.sql", tmp_path / "scratch"
    pqquery(
        "SELECT x % 1000 AS a, x * x % 2147483647 % 997 AS b, x AS c "
        "FROM (SELECT id * id * id % 2147483647 * 48271 % 2147483647 AS x FROM range(400000))",
        *("-o", path),
    )
    workload.write_text(
        "SELECT sum(c) FROM t WHERE a BETWEEN 100 AND 199;\n"
        f"SELECT max(c) FROM '{path}' WHERE b < 80;\n"
        "SELECT sum(c) FROM t JOIN range(300, 400) r ON a = r.id WHERE b > 700;\n"
    )
    scratch.mkdir()
    options = ("--workload", workload, "--sample-rows", sample_rows, "--temp-dir", scratch)
    advice = pqinspect("advise", path, *options, *JSON).json()
    assert not list(scratch.iterdir())
    assert "--zorder" in advice["command"]

    tuned = follow(advice, tmp_path)
    assert len(advice["queries"]) == 3
    for each in advice["queries"]:
        sql = each["sql"].replace(f"'{path}'", "t")
        assert each["now"] == pytest.approx(profile_of(path, sql, tmp_path)["bytes"]["read"], 0.02)
        real = profile_of(tuned, sql, tmp_path)["bytes"]["read"]
        assert each["predicted"] == pytest.approx(real, rel=error)
        assert real < each["now"] / 2


def test_advice_orders_by_a_field_inside_a_struct(tmp_path):
    path = tmp_path / "t.parquet"
    draw = random.Random(2)
    rows = [json.dumps({"at": {"x": draw.getrandbits(40)}}) for _ in range(50000)]
    pqwrite("-", "-o", path, stdin="\n".join(rows))
    sql = f"SELECT count(*) FROM t WHERE `at`.x < {2**35}"
    advice = pqinspect("advise", path, "--workload", "-", *JSON, stdin=sql).json()
    assert advice["command"].endswith("--sort at.x")
    real = profile_of(follow(advice, tmp_path), sql, tmp_path)["bytes"]["read"]
    assert real < path.stat().st_size / 4


@pytest.mark.parametrize(
    "command",
    [
        *(["meta"], ["stats"], ["pages"], ["bloom"], ["bloom", "-c", "id", 1]),
        *(["why", "--where", "id = 1"], ["advise"], ["verify"]),
    ],
)
def test_a_csv_report_without_rows_has_its_header(sales, tmp_path, command):
    def report(path, format_name, **expected):
        return pqinspect(command[0], path, *command[1:], "--format", format_name, **expected)

    empty, full = tmp_path / "empty.parquet", tmp_path / "full.parquet"
    pqquery("-t", f"t={sales}", "SELECT * FROM t WHERE id < 0", "-o", empty)
    is_verify = command == ["verify"]
    full.write_bytes(b"RAP1" + sales.read_bytes()[4:] if is_verify else sales.read_bytes())
    row = report(full, "jsonl", code=FAULT_FOUND if is_verify else 0).jsonl()[0]
    assert report(empty, "csv").csv() == [list(row)]
