"""CSV and JSON as people save them. Each file is read by pqquery, and by pqwrite, which guesses."""

import csv
import gzip
import io
import json
import random
import subprocess
from decimal import Decimal

import pytest

from support.tools import BAD_DATA, RESOURCE, USAGE, pqquery, pqwrite

CLEAN = 'id,name,price,day\n1,Zoë,1234.5,2024-01-31\n2,"a, ""b""\nc",0.25,2024-02-01\n3,,,\n'
CLEAN_ROWS = [
    {"id": 1, "name": "Zoë", "price": Decimal("1234.5"), "day": "2024-01-31"},
    {"id": 2, "name": 'a, "b"\nc', "price": Decimal("0.25"), "day": "2024-02-01"},
    {"id": 3, "name": None, "price": None, "day": None},
]
PAST_THE_SAMPLE = 150_000  # Rows of eight bytes or more.


def select(path, *options, sql="SELECT * FROM t", **run):
    return pqquery("-t", f"t={path}", "--format", "jsonl", *options, sql, **run)


def rows_of(result):
    return [json.loads(line, parse_float=Decimal) for line in result.raw.splitlines()]


class Files:
    def __init__(self, folder):
        self.folder = folder

    def save(self, text, name="t.csv"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def convert(self, path, *options):
        """The written file, after checking that it has what pqquery reads from the text."""
        output = self.folder / "out.parquet"
        self.notes = pqwrite(path, "-o", output, "--overwrite", *options).err
        self.result = select(output)
        assert select(path, *options).raw == self.result.raw
        return output

    def read(self, text, *options, name="t.csv"):
        self.convert(self.save(text, name), *options)
        return rows_of(self.result)

    def types(self):
        described = select(self.folder / "out.parquet", sql="DESCRIBE t").jsonl()
        return [list(row.values())[1].upper() for row in described]

    def refuses(self, text, *options, saying, code=BAD_DATA, name="t.csv"):
        output = self.folder / "refused.parquet"
        pqwrite.fails(code, self.save(text, name), "-o", output, *options, saying=saying)
        assert not output.exists()


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def rewritten(delimiter=",", end="\n", changes=(), **style):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=end, **style)
    for row in csv.reader(io.StringIO(CLEAN)):
        writer.writerow([dict(changes).get(field, field) for field in row])
    return text.getvalue()


def with_days(first, second):
    return rewritten(changes={"2024-01-31": first, "2024-02-01": second})


SAME_TABLE = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": rewritten(end="\r\n"),
    "CR": rewritten(end="\r"),
    "no last line end": CLEAN[:-1],
    "tabs": rewritten("\t"),
    "pipes": rewritten("|"),
    "decimal commas": rewritten(";", changes={"1234.5": "1.234,5", "0.25": "0,25"}),
    "thousands": rewritten(changes={"1234.5": "1,234.50"}),
    "all quoted": rewritten(quoting=csv.QUOTE_ALL),
    "two header rows": "Who,,What,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2,", "\n\n,,,\n , , ,\n2,") + "\n\n",
    "title": "Sales report\nExported on,2024-03-01\n\n" + CLEAN,
    "title as wide as the table": "Sales,by,day,2024\n\n" + CLEAN,
    "title in prose": "Sales, costs, returns, all shops\n" + CLEAN,
    "wide comments": "# a,b,c,d\n# e,f,g,h\n" + CLEAN,
    "blank line below the header": CLEAN.replace("\n", "\n\n", 1),
    "padded title": "Sales report,,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + rewritten(";"),
    "empty columns": rewritten(end=",,\n"),
    "short rows": CLEAN.replace("3,,,", "3"),
    "header again": CLEAN.replace("\n2,", "\nid,name,price,day\n2,"),
    "spaces": CLEAN.replace(",", ", ").replace("a,  ", "a, "),
    "day first": with_days("31/01/2024", "01/02/2024"),
    "month first": with_days("1/31/24", "2/1/24"),
    "dotted": with_days("31.01.2024", "01.02.2024"),
    "month names": with_days("Wed, January 31st, 2024", "1-Feb-2024"),
    "gzip members": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_saved_forms_give_the_clean_table(files, form):
    assert files.read(SAME_TABLE[form]) == CLEAN_ROWS
    assert files.types() == ["BIGINT", "STRING", "DOUBLE", "DATE"]


def test_a_tsv_name_does_not_hide_another_separator(files):
    assert rows_of(select(files.save(CLEAN, "commas.tsv"))) == CLEAN_ROWS
    one_column = files.save("place\nParis, France\nRome, Italy\n", "one.tsv")
    assert select(one_column).jsonl() == [{"place": "Paris, France"}, {"place": "Rome, Italy"}]


def test_zstd_from_standard_input():
    packed = subprocess.run(["zstd"], input=CLEAN.encode(), capture_output=True, check=True).stdout
    assert rows_of(select("-", stdin=packed)) == CLEAN_ROWS
    assert "cut short" in select("-", stdin=packed[:-3], code=BAD_DATA).err


def test_skipped_lines_are_counted_or_kept(files):
    text = "Title\na,b\n1,2\n\n,\n3,4\n"
    assert len(files.read(text)) == 2
    assert files.notes.count("1 line above the header") == files.notes.count("2 empty rows") == 1
    assert [row["a"] for row in files.read(text, "--keep-empty-rows")] == [1, None, None, 3]


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["00123", "7"], "STRING", None),
        (["+4930123456", "7"], "STRING", None),
        (["1.50", "n/a"], "STRING", None),
        (["true", "1"], "STRING", None),
        (["1e999", "1"], "STRING", None),
        (["2024-02-30", "2024-01-01"], "STRING", None),
        (["13/01/2024", "01/13/2024"], "STRING", None),
        (["2024-01-01 10:00:00Z", "2024-01-01 10:00:00"], "STRING", None),
        (['5" nail', '"Hi" she said'], "STRING", None),
        (["(7.25)", "1.5-"], "DOUBLE", [-7.25, -1.5]),
        (["TRUE", "false"], "BOOLEAN", [True, False]),
        (["-9223372036854775808", " +7 "], "BIGINT", [-(2**63), 7]),
        (["12345678901234567890123", "7"], "DECIMAL(38,0)", [12345678901234567890123, 7]),
        (["9007199254740993", "0.5"], "DECIMAL(38,1)", [2**53 + 1, Decimal("0.5")]),
        (["0.30000000000000004", "NaN"], "DOUBLE", [Decimal("0.30000000000000004"), "NaN"]),
        (["0.30000000000000001", "1"], "DECIMAL(38,17)", [Decimal("0.30000000000000001"), 1]),
        (
            ["2024-01-01", "2024-01-01 1:05 PM"],
            "TIMESTAMP_NTZ",
            ["2024-01-01 00:00:00", "2024-01-01 13:05:00"],
        ),
        (
            ["2024-01-01T00:00:00.000000001+01:00"],
            "TIMESTAMP(9)",
            ["2023-12-31 23:00:00.000000001"],
        ),
    ],
)
def test_inference_loses_nothing(files, values, kind, expected):
    rows = files.read("k,v\n" + "".join(f"x,{value}\n" for value in values))
    assert [row["v"] for row in rows] == (expected or values)
    assert files.types()[1] == kind


@pytest.mark.parametrize(
    ("usual", "last", "kind", "first"),
    [
        ("1.50", "n/a", "STRING", "1.50"),
        ("1000", "0.5", "DOUBLE", 1000),
        ("1000", "0123", "STRING", "1000"),
        ("1.25", "9007199254740993", "DECIMAL(38,2)", Decimal("1.25")),
        ("", "7", "BIGINT", None),
        ("2024-01-02", "2024-01-02 10:00:00", "TIMESTAMP_NTZ", "2024-01-02 00:00:00"),
        ("01/02/2024", "01/13/2024", "DATE", "2024-01-02"),
    ],
)
def test_the_last_line_counts(files, usual, last, kind, first):
    lines = f"abcdefghijklmnopqrstuvwxyz,{usual}\n" * (PAST_THE_SAMPLE // 3)
    files.convert(files.save(f"k,v\n{lines}x,{last}\n"))
    assert files.types()[1] == kind
    assert json.loads(files.result.raw.split(b"\n", 1)[0], parse_float=Decimal)["v"] == first


def test_random_fields_across_chunks(files):
    pick = random.Random(4)
    pieces = ["a", "é", ",", '"', "\n", "\r\n", " ", ";", "x" * 70]
    table = [
        ["r" + "".join(pick.choices(pieces, k=pick.randrange(9))) for _ in "abc"]
        for _ in range(12_000)
    ]
    table[5000][1] = "long\n" * 200_000
    text = io.StringIO()
    csv.writer(text).writerows([list("abc"), *table])
    assert [list(row.values()) for row in files.read(text.getvalue(), "--threads", 3)] == table


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("a,b\n01/02/2024,1\n", ["'01/02/2024'", "--date-format"]),
        ("a;b\n1.234;x\n", ["'1.234'", "--decimal-mark"]),
        ("1,x\n2,y\n", ["--no-header"]),
        (b"a,b\n1,x\n2,caf\xe9\n", ["line 3", "--encoding"]),
        ('a,b\n1,"x\ny"\n2,y,z\n3,z\n', ["line 4", "3 fields", "--rejects"]),
        ("a,b\n1,2,3\n4,5,6\n", ["line 2", "3 fields"]),
        ('a,b\n1,x\n2,"y\n3,z\n', ["line 3", "never closed"]),
        ('a,b\n1,"x\n2,"y"\n', ["line 2", "closing quote"]),
        ("a,b\nx,y,z\np,q,r\n", ["line 2", "3 fields"]),
        ("", ["empty"]),
        (b"\x00\x01\x02", ["neither Parquet nor"]),
    ],
)
def test_doubt_and_damage_are_named(files, text, saying):
    files.refuses(text, saying=saying)


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        ("a\n01/02/2024\n", ["--date-format", "%d/%m/%Y"], {"a": "2024-02-01"}),
        ("a,b\n20240201,5\n", ["--date-format", "%Y%m%d"], {"a": "2024-02-01", "b": 5}),
        ("a;b\n1.234;x\n", ["--decimal-mark", ","], {"a": 1234, "b": "x"}),
        ("a;b\n1.234;0,5\n", [], {"a": 1234, "b": Decimal("0.5")}),
        ("1,x\n", ["--no-header"], {"column1": 1, "column2": "x"}),
        ("1,x\n2,y\n", ["--header"], {"1": 2, "x": "y"}),
        ("land,2023,2024\nx,1,2\n", [], {"land": "x", "2023": 1, "2024": 2}),
        (",b\nx,y\n", [], {"column1": "x", "b": "y"}),
        ('a\tb\n"x\t1\n', ["--quote", "none"], {"a": '"x', "b": 1}),
        ("a,b\n'x,''y',1\n", ["--quote", "'"], {"a": "x,'y", "b": 1}),
        ("a,a,,a_2\n1,2,3,4\n", [], {"a": 1, "a_3": 2, "column3": 3, "a_2": 4}),
        (b"a\ncaf\xe9\n", ["--encoding", "windows-1252"], {"a": "café"}),
        ("a\ncafé\n".encode("utf-16"), ["--encoding", "utf-16"], {"a": "café"}),
        ('"a","b"\n"NA","1"\n', ["--null", "NA"], {"a": None, "b": 1}),
        ("# a,b\nx,1\n", [], {"# a": "x", "b": 1}),
        ("x,y\na:b\n1:2\n", ["--skip-rows", 1, "--delimiter", ":"], {"a": 1, "b": 2}),
        ('a,b,c\nNA,"NA",""\n', ["--null", "NA"], {"a": None, "b": "NA", "c": ""}),
        ("a,b\n007,1\n", ["--type", "a=INT", "--type", "B=STRING"], {"a": 7, "b": "1"}),
        ("b,a\n1,2\n", ["--schema", "a INT, b STRING"], {"a": 2, "b": "1"}),
        ('1,"[2,null]"\n', ["--schema", "a TINYINT, b ARRAY<INT>"], {"a": 1, "b": [2, None]}),
    ],
)
def test_options(files, text, options, values):
    assert files.read(text, *options) == [values]


def test_wrong_options(files):
    files.refuses(CLEAN, "--type", "prize=INT", code=USAGE, saying="did you mean 'price'")
    files.refuses(CLEAN, "--schema", "a INT", code=USAGE, saying="4 columns")
    files.refuses(CLEAN, "--encoding", "klingon", code=USAGE, saying="klingon")
    files.refuses(CLEAN, "--type", "price=DECIMAL(9,1)", saying=["line 3", "'price'", "'0.25'"])
    files.refuses(CLEAN.encode("utf-16"), saying=["line 1", "--encoding"])


def test_the_rejects_file_is_replaced_only_with_the_output(files):
    path, rejects, output = (
        files.save("a,b\n1,2\n1,2,3\n"),
        files.folder / "bad",
        files.folder / "o",
    )
    pqwrite(path, "--dry-run", "--rejects", rejects)
    assert not rejects.exists()
    rejects.write_text("yesterday's")
    pqwrite.fails(USAGE, path, "-o", output, "--append", "--rejects", rejects, saying="exists")
    assert rejects.read_text() == "yesterday's"
    pqwrite(path, "-o", output, "--overwrite", "--rejects", rejects)
    assert rejects.read_text().endswith("\t1,2,3\n")
    for taken, saying in [(path, "an input"), (output, "output"), (output / "bad", "output")]:
        pqwrite.fails(USAGE, path, "-o", output, "--overwrite", "--rejects", taken, saying=saying)


def test_headers_of_several_files_match_in_any_letter_case(files):
    files.save("Id,Größe\n1,2\n", "all/a.csv")
    files.save("größe,ID\n4,3\n", "all/b.csv")
    files.convert(files.folder / "all")
    assert rows_of(files.result) == [{"Id": 1, "Größe": 2}, {"Id": 3, "Größe": 4}]


def test_a_type_may_be_for_one_of_two_tables(files):
    other = files.save("zip\n7\n", "other.csv")
    options = ["-t", f"u={other}", "--type", "zip=STRING"]
    result = select(files.save(CLEAN), *options, sql="SELECT zip FROM t, u WHERE id = 1")
    assert result.jsonl() == [{"zip": "7"}]
    assert "no column 'zip'" in result.err


def test_rejects(files):
    lines = [f"{number},{number}" for number in range(PAST_THE_SAMPLE)]
    bad = {7: "x,y,z", 100_000: "one,text"}
    path = files.save("\n".join(["a,b", *(bad.get(i, line) for i, line in enumerate(lines))]))
    rejects = files.folder / "bad.txt"
    result = select(path, "--type", "a=INT", "--rejects", rejects, sql="SELECT sum(b) AS s FROM t")
    assert result.jsonl() == [{"s": sum(range(PAST_THE_SAMPLE)) - sum(bad)}]
    assert "rejected 2 rows" in result.err
    for written, (index, line) in zip(rejects.read_text().splitlines(), bad.items(), strict=True):
        assert f"line {index + 2}: " in written
        assert written.endswith("\t" + line)


RECORDS = [
    {"id": 1, "s": 'é😀\n"\\/}', "n": "12", "p": {"x": [1, None], "y": {"z": True}}, "e": []},
    {"id": 2, "s": "", "n": None, "p": {"x": None, "y": None}, "e": None},
    {"id": 3, "s": None, "n": "007", "p": None, "e": []},
]
JSON_FORMS = {
    "lines": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "Windows": "\ufeff" + "\r\n\r\n".join(json.dumps(r, ensure_ascii=False) for r in RECORDS),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


@pytest.mark.parametrize("form", JSON_FORMS)
def test_json_forms(files, form):
    assert files.read(JSON_FORMS[form], name="t.txt") == RECORDS


@pytest.mark.parametrize("as_array", [False, True])
def test_late_json_keys_become_columns(files, as_array):
    records = [{"a": i, "p": {"x": '}\\"{' * (i % 9)}} for i in range(PAST_THE_SAMPLE // 5)]
    records[-1] |= {"late": 1, "p": {"y": [2]}}
    text = json.dumps(records) if as_array else "\n".join(map(json.dumps, records))
    rows = files.read(text, name="t.json")
    assert rows[:-1] == [{**r, "p": {**r["p"], "y": None}, "late": None} for r in records[:-1]]
    assert rows[-1] == {"a": len(records) - 1, "p": {"x": None, "y": [2]}, "late": 1}


def test_json_of_mixed_kinds_keeps_its_text(files):
    rows = files.read('{"a":1.50,"b":[1],"c":{}}\n{"a":"x","b":"y\\n","c":{}}\n', name="t.jsonl")
    assert rows == [{"a": "1.50", "b": "[1]", "c": "{}"}, {"a": "x", "b": '"y\\n"', "c": "{}"}]
    assert files.types() == ["STRING", "JSON", "JSON"]


def test_json_with_a_schema(files):
    schema = ["--schema", "m MAP<INT, STRING>, d DECIMAL(5,2)"]
    rows = files.read('{"m":{"1":"x"},"d":"1.5","other":0}', *schema, name="t.json")
    assert rows == [{"m": {"1": "x"}, "d": Decimal("1.50")}]
    assert "'other'" in files.notes


@pytest.mark.parametrize(
    ("text", "code", "saying"),
    [
        ('{"a":1}\n{"a":\n{"a":3}\n', BAD_DATA, ["line 2", "not valid JSON"]),
        ('{"a":1}\n[2]\n', BAD_DATA, ["line 2", "an object"]),
        ('{"a":1}\n{"a":1,"a":2}\n', BAD_DATA, ["line 2", "twice"]),
        ('{"a":"\\ud83d"}\n', BAD_DATA, ["line 1", "escape"]),
        ('[{"a":1},\n{"a":2}\n', BAD_DATA, ["line 2", "cut short"]),
        ('{"a":' + "[" * 10_000, RESOURCE, ["nested"]),
    ],
    ids=range(6),
)
def test_bad_json(files, text, code, saying):
    files.refuses(text, code=code, saying=saying, name="t.json")


def test_bad_json_lines_can_be_rejected(files):
    path = files.save('{"a":\n{"a":2}\nnot json\n{"a":4}\n', "t.jsonl")
    rejects = files.folder / "bad.txt"
    assert select(path, "--rejects", rejects).jsonl() == [{"a": 2}, {"a": 4}]
    assert [line.split("\t")[1] for line in rejects.read_text().splitlines()] == [
        '{"a":',
        "not json",
    ]


def test_several_files(files):
    files.save("a,b\n1,x\n", "d/k=1/one.csv")
    files.save("", "d/k=1/void.csv")
    files.save(gzip.compress(b"c;a\ny;2,5\n"), "d/k=2/two.csv.gz")
    files.convert(files.folder / "d")
    assert rows_of(files.result) == [
        {"a": 1, "b": "x", "c": None, "k": 1},
        {"a": Decimal("2.5"), "b": None, "c": "y", "k": 2},
    ]
    files.save("About these files", "d/README")
    assert "README" in select(files.folder / "d", code=USAGE).err


def test_input_larger_than_the_memory_limit():
    text = b"a,b\n" + (b"1," + b"x" * 97 + b"\n") * 400_000
    limits = ["--memory-limit", "16MB", "--threads", 2]
    result = select("-", *limits, sql="SELECT sum(a) AS n FROM t", stdin=text)
    assert result.jsonl() == [{"n": 400_000}]


@pytest.mark.parametrize(
    ("before", "after"), [(0, 3), (3, 0), (PAST_THE_SAMPLE, 0), (0, PAST_THE_SAMPLE)]
)
def test_a_word_that_keeps_numbers_as_text_is_named(files, before, after):
    path = files.save("n\n" + "1234567\n" * before + "n/a\n" + "1234567\n" * after)
    files.convert(path)
    assert "column 'n' is STRING because it holds n/a; --null 'n/a'" in files.notes
    files.convert(path, "--null", "n/a")
    assert "STRING" not in files.notes


def test_such_a_word_among_text_is_not(files):
    files.convert(files.save("country\n1\nNA\nDE\n"))
    assert "STRING" not in files.notes


@pytest.mark.parametrize("name", ["t.csv", "t.json"])
def test_text_that_looks_like_the_end_of_a_row_is_not_cut(files, name):
    rng = random.Random(8)
    pieces = ["\n", '"\n"', "},{", "1,x\n", "plain words"]
    rows = [
        {"id": n, "note": "".join(rng.choices(pieces, k=2000 if n % 997 == 0 else 9))}
        for n in range(40_000)
    ]
    text = io.StringIO()
    if name == "t.json":
        rows = [row | {"items": [{"n": 1}, {"n": row["id"]}]} for row in rows]
        json.dump(rows, text)
    else:
        csv.writer(text).writerows([rows[0].keys(), *(row.values() for row in rows)])
    path = files.save(text.getvalue(), name)
    for threads in 1, 5:
        assert select(path, "--threads", threads).jsonl() == rows
