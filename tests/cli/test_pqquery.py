"""pqquery's command line, its reports, and what runtime filters may and may not skip."""

import json
import os
import pty
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from support.tools import BAD_DATA, RESOURCE, USAGE, pqinspect, pqquery, query, table_options

FACTS = 100_000


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Facts in 20 row groups, each with 50 values of k, and a dimension that has each k."""
    root = tmp_path_factory.mktemp("star")
    facts = f"SELECT id, CAST(id DIV 100 AS INT) AS k, id % 7 AS v FROM range({FACTS})"
    pqquery(facts, "-o", root / "f.parquet", "--row-group-rows", 5000)
    pqquery(
        facts.replace("id % 7 AS v", "id DIV 10000 AS day"),
        "-o",
        root / "days",
        "--partition-by",
        "day",
    )
    pqquery(
        "SELECT id, id DIV 10 AS area, concat('n', id) AS name FROM range(1000)",
        "-o",
        root / "d.parquet",
    )
    return table_options({"f": root / "f.parquet", "days": root / "days", "d": root / "d.parquet"})


def profiled(tables, sql, *options):
    """A query's one value, and its profile."""
    _, value, profile = pqquery(*tables, *options, "--profile", "-", sql).out.split("\n", 2)
    return value, json.loads(profile)


def scan_of(profile, table):
    return next(scan for scan in profile["scans"] if scan["table"] == table)


def joins_of(profile):
    return [op for op in profile["operators"] if op["name"].endswith("Join")]


FEW = "d.name IN ('n3', 'n990')"


@pytest.mark.parametrize(
    ("source", "count", "row_groups"),
    [
        (f"f JOIN d ON k = d.id WHERE {FEW}", 200, 2),
        (f"d LEFT JOIN f ON k = d.id WHERE {FEW}", 200, 2),
        (f"f WHERE k IN (SELECT id FROM d WHERE {FEW})", 200, 2),
        (f"f JOIN d ON k <=> d.id WHERE {FEW}", 200, 2),
        (
            f"(SELECT k, sum(v) AS s FROM f GROUP BY k) g JOIN d ON k = d.id WHERE {FEW} AND s > 0",
            2,
            2,
        ),
        (f"(SELECT k FROM f UNION ALL SELECT k FROM f) u JOIN d ON k = d.id WHERE {FEW}", 400, 2),
        ("f JOIN d x ON k = x.id JOIN d ON x.area = d.id WHERE d.name = 'n3'", 1000, 1),
        ("f WHERE id >= (SELECT max(id) * 100 FROM d WHERE name LIKE '%9')", 100, 1),
        ("(SELECT id FROM f ORDER BY id LIMIT 5) t WHERE id > 2", 2, 2),
        (f"(SELECT k FROM f LIMIT 99050) t JOIN d ON k = d.id WHERE {FEW}", 150, 20),
        (
            f"(SELECT k, rank() OVER (ORDER BY k) AS r FROM f) w"
            f" JOIN d ON k = d.id WHERE {FEW} AND r = 301",
            100,
            20,
        ),
        (f"f LEFT JOIN d ON k = d.id AND {FEW} WHERE coalesce(area, 5) > 0", FACTS - 100, 20),
    ],
)
def test_runtime_filters_skip_where_that_is_safe(tables, source, count, row_groups):
    sql = f"SELECT count(*) FROM {source}"
    value, profile = profiled(tables, sql, "--threads", 1)
    assert value == str(count)
    assert 0 < scan_of(profile, "f")["row_groups"]["read"] <= row_groups
    value, profile = profiled(tables, sql, "--no-prune", "runtime")
    assert value == str(count)
    assert not scan_of(profile, "f")["runtime_filters"]


@pytest.mark.parametrize(
    ("source", "order", "total", "row_groups"),
    [
        ("f", "id DESC LIMIT 2", 2 * FACTS - 3, 1),
        ("f", "k DESC NULLS FIRST, id LIMIT 1 OFFSET 100", FACTS - 200, 1),
        ("f", "id DESC LIMIT 5001", sum(range(FACTS - 5001, FACTS)), 20),
        ("f WHERE id < 7000", "id DESC LIMIT 1", 6999, 2),
        ("f WHERE id % 70000 = 1", "id DESC LIMIT 2", 70002, 20),
        ("days f", "day DESC, id LIMIT 1", 90000, 1),
        ("days f", "id DESC LIMIT 1", FACTS - 1, 1),
    ],
)
def test_a_top_n_skips_when_its_rows_come_last(tables, source, order, total, row_groups):
    sql = f"SELECT sum(id) FROM (SELECT id FROM {source} ORDER BY {order})"
    value, profile = profiled(tables, sql)
    assert value == str(total)
    assert profile["scans"][0]["row_groups"]["read"] <= row_groups


@pytest.mark.parametrize(
    ("order", "ids"),
    [("x", [4, 5]), ("x NULLS LAST", [0, 6]), ("x DESC", [1, 2]), ("x DESC NULLS FIRST", [4, 5])],
)
def test_a_top_n_does_not_count_on_nulls_or_nans(tmp_path, order, ids):
    values = enumerate(["1", "NaN", "NaN", "NaN", None, None, "2", None, "3", "4", "5", "6"])
    rows = ", ".join(f"({i}, CAST({repr(x) if x else 'NULL'} AS DOUBLE))" for i, x in values)
    path = tmp_path / "t.parquet"
    pqquery(f"SELECT * FROM (VALUES {rows}) t(id, x)", "-o", path, "--row-group-rows", 4)
    found = query(f"SELECT id FROM t ORDER BY {order}, id LIMIT 2", t=path)
    assert [row["id"] for row in found] == ids


def test_timestamps_filter_a_column_of_dates(tmp_path):
    days = "SELECT date_add(DATE '1969-12-25', CAST(id AS INT)) AS day, id FROM range(10)"
    pqquery(days, "-o", tmp_path / "t", "--partition-by", "day")
    times = "(TIMESTAMP '1969-12-27 00:00:00'), (TIMESTAMP '1969-12-30 12:00:00')"
    value, profile = profiled(
        ["-t", f"t={tmp_path}/t"], f"SELECT sum(id) FROM t JOIN (VALUES {times}) v(at) ON day = at"
    )
    assert (value, scan_of(profile, "t")["files"]["read"]) == ("2", 2)


def test_a_join_prunes_partitions(tables):
    value, profile = profiled(
        tables, "SELECT sum(k) FROM days JOIN d ON day = d.id WHERE name = 'n3'"
    )
    assert value == str(100 * sum(range(300, 400)))
    assert scan_of(profile, "days")["files"] == {"total": 10, "read": 1}


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ("f JOIN d ON k = d.id", ["--no-prune", "runtime"], "switched off"),
        ("f FULL JOIN d ON k = d.id", [], "unsafe for this join type"),
        ("f JOIN d ON k % 10 = d.id", [], "opaque expression"),
        ("f JOIN d ON CAST(k AS STRING) = name", [], "incompatible key types"),
        (
            "f JOIN (SELECT id * 3 AS id, 1 AS area FROM range(70000)) d ON f.id = d.id",
            [],
            "not selective",
        ),
    ],
)
def test_a_join_without_a_filter_says_why(tables, source, options, reason):
    plan = pqquery(*tables, *options, f"EXPLAIN ANALYZE SELECT sum(v + area) FROM {source}").out
    assert reason in plan.split("== Final Plan ==")[1].split("NoRuntimeFilter: ")[1]


def test_an_exact_filter_replaces_its_join(tables):
    value, profile = profiled(tables, f"SELECT count(*) FROM f JOIN d ON k = d.id WHERE {FEW}")
    assert (value, scan_of(profile, "f")["rows_out"]) == ("200", 200)
    assert joins_of(profile)[0]["method"] == "replaced by its runtime filter"


def test_scattered_keys_let_few_other_rows_through(tmp_path):
    key = "id * 1000003"
    pqquery(f"SELECT {key} AS k FROM range(1000000)", "-o", tmp_path / "f.parquet")
    sql = f"SELECT count(*) FROM f JOIN (SELECT {key} AS k FROM range(0, 1000000, 100)) USING (k)"

    def emitted(*options):
        value, profile = profiled(["-t", f"f={tmp_path}/f.parquet"], sql, *options)
        assert value == "10000"
        return scan_of(profile, "f")["rows_out"]

    assert emitted() <= 1.2 * 10000 < emitted("--runtime-filter-fpp", 0.1)


def test_an_empty_side_ends_the_join(tables):
    value, profile = profiled(
        tables, "SELECT count(*) FROM f JOIN d ON k = d.id WHERE name LIKE '%x'"
    )
    assert (value, scan_of(profile, "f")["pages_read"]) == ("0", 0)


def test_a_build_side_that_proves_large_is_swapped(tables):
    underestimated = " AND ".join(f"id % {n} < {n}" for n in range(2, 10))
    sql = (
        f"SELECT count(*) FROM (SELECT * FROM f WHERE {underestimated}) f"
        " LEFT JOIN d ON f.id = d.id WHERE area IS DISTINCT FROM 0"
    )
    assert "after swapping sides" in pqquery(*tables, f"EXPLAIN ANALYZE {sql}").out
    assert profiled(tables, sql)[0] == str(FACTS - 10)


@pytest.mark.parametrize(
    "order", ["f, d wide, d narrow", "d narrow, d wide, f", "d wide, f, d narrow"]
)
def test_the_most_selective_dimension_is_joined_first(tables, order):
    sql = (
        f"SELECT max(wide.name || narrow.name) FROM {order}"
        " WHERE k = wide.id AND f.id = narrow.id AND wide.area < 90 AND narrow.area < 2"
    )
    _, profile = profiled(tables, sql, "--no-prune", "runtime")
    assert [join["rows"] for join in joins_of(profile)] == [20, 20]


@pytest.mark.parametrize("options", [[], ["--no-prune", "runtime"]])
def test_probes_are_reordered_by_the_real_sizes_of_their_build_sides(tables, options):
    sql = (
        "SELECT concat(count(*), max(wide.name), max(narrow.name), sum(v)) FROM f"
        " JOIN d wide ON k = wide.id JOIN d narrow ON f.id = narrow.id"
        " WHERE wide.area < 10 AND narrow.name NOT LIKE 'n__%'"
    )
    plans = pqquery(*tables, *options, f"EXPLAIN ANALYZE {sql}").out.split("== Final Plan ==")
    initial, final = (re.findall(r"Join \[(\w+)", plan) for plan in plans)
    assert len(initial) == 2 and final == initial[::-1]
    assert "probed earlier than planned" in plans[1]
    assert profiled(tables, sql, *options)[0] == f"10n0n9{sum(i % 7 for i in range(10))}"


def test_a_test_on_a_join_key_counts_once_in_the_estimate(tables):
    _, profile = profiled(tables, "SELECT max(name) FROM f JOIN d ON k = d.id WHERE d.id < 20")
    assert joins_of(profile)[0]["estimated_rows"] == pytest.approx(2000, rel=0.1)


def test_a_table_answered_from_footers_is_in_the_profile(tables):
    value, profile = profiled(tables, "SELECT count(*) FROM f")
    read = scan_of(profile, "f")["bytes"]
    assert value == str(FACTS)
    assert 0 < read["read"] < read["total"]


def test_explain_formatted_numbers_nodes_and_gives_reasons(tables):
    plan = pqquery(
        *tables, "EXPLAIN FORMATTED SELECT id FROM days WHERE day = 3 AND k > 18 AND id % 2 = k"
    ).out
    for words in [
        "Filter (2)",
        "(1) FileScan parquet days",
        "Location: ",
        "(day#2 = 3)]",
        "GreaterThan(k,18)",
        "NotPushed: [",
        "ReadSchema: struct<id:bigint,k:int>",
    ]:
        assert words in plan


def test_analyze_table_improves_estimates_until_the_data_changes(tmp_path):
    path = tmp_path / "skewed.parquet"
    rows = "SELECT IF(id < 9000, id % 10, id * 1000) AS x FROM range({})"
    pqquery(rows.format(10000), "-o", path)

    def estimate():
        return profiled(["-t", f"t={path}"], "SELECT sum(x) FROM t WHERE x < 5000")[1]["operators"][
            0
        ]["estimated_rows"]

    assert estimate() < 100
    assert pqquery("-t", f"t={path}", "ANALYZE TABLE t COMPUTE STATISTICS").out == ""
    assert 8500 < estimate() < 9500
    assert query("SELECT count(*) AS n FROM t", t=tmp_path) == [{"n": 10000}]
    pqquery(rows.format(10001), "-o", path, "--overwrite")
    assert estimate() < 100


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs).get("class")))

    def handle_data(self, data):
        self.text += data


ATTACK = '"><script>document.title=1</script>'


@pytest.fixture
def html_profile(tables, tmp_path):
    path = tmp_path / "run.html"
    pqquery(
        *tables,
        "--profile",
        path,
        f"SELECT sum(v) AS `<img src=x>` FROM f JOIN d ON k = d.id"
        f" WHERE {FEW} OR name = '{ATTACK}'",
    )
    return path


def check_page(page):
    assert ATTACK in page.text
    assert not {"script", "img", "link"} & {tag for tag, _ in page.tags}
    assert page.tags.count(("i", "stats")) == 1 + 18  # The key, and the skipped row groups.


def test_the_html_profile_maps_row_groups_and_escapes_text(html_profile):
    check_page(Page(html_profile.read_text()))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_the_html_profile(html_profile, tmp_path):
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [
        "chromium",
        "--headless",
        "--no-sandbox",
        *offline,
        f"--user-data-dir={tmp_path}/browser",
    ]
    shown = subprocess.run(
        [*command, "--dump-dom", html_profile.as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    check_page(Page(shown.stdout))


def test_scripts_share_views_and_place_their_mistakes(tmp_path):
    script = "CREATE TEMP VIEW v AS SELECT 1 AS a;\nSELECT a + 1 AS b FROM v;\nDROP VIEW v;\n"
    assert pqquery(stdin=script).out == "b\n2\n"
    (tmp_path / "s.sql").write_text(script + "\nSELECT * FROM v;")
    assert pqquery.fails(USAGE, "-f", tmp_path / "s.sql", saying="line 5").out == "b\n2\n"
    script = "SELECT 1;\n\nSELECT id,\n 1 / id FROM range(2)"
    pqquery.fails(BAD_DATA, stdin=script, saying="pqquery: line 4: in")


def test_output_is_the_last_statements_rows(tmp_path):
    out = tmp_path / "out.parquet"
    assert (
        pqquery("-o", out, "--sort", "id:desc", "SELECT 7 AS a; SELECT * FROM range(3);").out
        == "a\n7\n"
    )
    assert pqinspect("cat", out).out == "id\n2\n1\n0\n"
    pqquery.fails(USAGE, "-o", out, "SELECT 1", saying="--overwrite")


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["--no-prune", "blom", "SELECT 1"], USAGE, "did you mean 'bloom'"),
        (["-t", "a=x", "-t", "A=y", "SELECT 1"], USAGE, "already"),
        (["-t", "x.parquet", "SELECT 1"], USAGE, "NAME=PATH"),
        (["SELECT", "1"], USAGE, "in quotes"),
        (["--zorder", "a", "SELECT 1"], USAGE, "-o"),
        (["-o", "out.csv", "SELECT 1"], USAGE, "--format"),
        (["--runtime-filter-fpp", "2", "SELECT 1"], USAGE, "between 0 and 1"),
        (["-f", "absent.sql"], RESOURCE, "absent.sql"),
    ],
)
def test_wrong_usage_is_explained(tmp_path, args, code, words):
    pqquery.fails(code, *args, saying=words, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_results_stream_and_stop_when_the_pipe_closes():
    command = pqquery.command(
        "--memory-limit", "64MB", "--threads", 2, "SELECT * FROM range(1000000000000)"
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(100 << 20).startswith(b"id\n0\n1\n")
        process.stdout.close()
        assert process.wait(timeout=60) == 0


def test_the_prompt_edits_lines_and_goes_on_after_an_error():
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        pqquery.command("--format", "csv"),
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
    ) as process:
        os.close(theirs)

        def type_then_await(keys, awaited):
            os.write(ours, keys)
            seen = b""
            while not (awaited in seen and seen.endswith(b"> ")):
                seen += os.read(ours, 4096)

        try:
            type_then_await(b"", b"pqquery")
            type_then_await(b"SELECT nothing;\n", b"unknown column")
            type_then_await(b"* 7\x01SELECT 6 \n", b"...> ")
            type_then_await(b";\n", b"42")
            os.write(ours, b"quit\n")
            assert process.wait(timeout=60) == 0
        finally:
            process.kill()
            os.close(ours)
