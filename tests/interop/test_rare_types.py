"""Decimals past 38 digits, types that pqfmt does not interpret, and footers that are amiss."""

import random
import struct
from ctypes import c_size_t
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.footers import BINARY, I32, STRUCT, edit_footer
from support.library import Library, zeroed
from support.tools import BAD_DATA, FAULT_FOUND, pqinspect, pqquery, pqwrite

JSON = ("--format", "json")


@pytest.fixture(params=[39, 76])
def wide(request, tmp_path):
    rng, digits = random.Random(request.param), request.param
    numbers = [
        rng.choice([-1, 1]) * rng.randrange(10 ** rng.randint(1, digits)) for _ in range(900)
    ]
    values = [Decimal(f"{number}e-2") for number in [0, *numbers]]
    column = pa.array([*values, None], pa.decimal256(digits, 2))
    pq.write_table(pa.table({"d": column, "n": range(len(column))}), tmp_path / "wide")
    return tmp_path / "wide", values


@pytest.mark.unsanitized
def test_wide_decimals_are_sorted_and_bounded(wide, tmp_path):
    (source, values), output = wide, tmp_path / "sorted"
    pqwrite(source, "-o", output, "--sort", "d", "--bloom", "d", "--page-rows", 100, "--verify")
    assert pq.read_table(output)["d"].to_pylist() == [None, *sorted(values)]
    assert Library(threads=1).read(output)["d"].to_pylist() == [None, *sorted(values)]
    bounds = pq.read_metadata(output).row_group(0).column(0).statistics
    assert (bounds.min, bounds.max) == (min(values), max(values))
    header, row = pqinspect("stats", output, "-c", "d", "--format", "csv").csv()
    assert Decimal(row[header.index("min")]) == min(values)
    probes = pqinspect("bloom", output, "-c", "d", *JSON, "--", values[1], "123456.78").json()
    assert [probe["result"] for probe in probes] == ["maybe", "absent"]
    pqinspect("verify", output)

    pqwrite(source, "-o", output, "--overwrite", "--zorder", "d,n")
    quarter = pq.read_table(output)["d"].drop_null().to_pylist()[:200]
    assert max(quarter) < sorted(values)[550]


def test_wide_decimals_compare(wide, tmp_path):
    (source, values), output = wide, tmp_path / "indexed"
    pqwrite(source, "-o", output, "--bloom", "d", "--row-group-rows", 300)
    small = next(value for value in values if -(10**9) < value < 0)
    for clause, expected in [
        ("WHERE d < 0 ORDER BY n", [value for value in values if value < 0]),
        ("WHERE d BETWEEN -50 AND 7.5 ORDER BY d", sorted(v for v in values if -50 <= v <= 7.5)),
        ("WHERE d >= 0.01 ORDER BY n", [value for value in values if value > 0]),
        (f"WHERE d = {small}", [value for value in values if value == small]),
        ("ORDER BY d DESC LIMIT 5", sorted(values, reverse=True)[:5]),
    ]:
        rows = pqquery("-t", f"t={output}", f"SELECT d FROM t {clause}").csv()[1:]
        assert [Decimal(text) for [text] in rows] == expected, clause
    [_, row] = pqquery("-t", f"t={output}", "SELECT min(d), max(d) FROM t").csv()
    assert list(map(Decimal, row)) == [min(values), max(values)]


@pytest.mark.unsanitized
def test_unknown_types_survive_rewrites_and_arrow(tmp_path):
    def annotate(footer):
        _, blob, group, _ = footer[2][1][1]
        blob[10] = [STRUCT, {17: [STRUCT, {1: [BINARY, b"srid:5070"]}]}]  # GEOMETRY
        group[10] = [STRUCT, {999: [STRUCT, {1: [I32, 7]}]}]

    def types_of(path):
        return [field.get("logicalType") for field in pqinspect("footer", path).json()["schema"]]

    table = pa.table({"blob": [b"\1", None], "group": [{"n": 1}, None]})
    pq.write_table(table, tmp_path / "bare", store_schema=False)
    source = edit_footer(tmp_path / "bare", tmp_path / "source", annotate)
    pqwrite(source, "-o", tmp_path / "rewritten")
    library = Library(threads=1)
    rows = library.read(source)
    library.write(rows, tmp_path / "through_arrow", "none")
    assert all(types_of(source)[1:3])
    assert types_of(tmp_path / "rewritten") == types_of(source)
    assert types_of(tmp_path / "through_arrow") == types_of(source)

    retyped = pa.schema([rows.schema[0].with_type(pa.int8())])
    library.write(pa.table([[1]], schema=retyped), tmp_path / "retyped", "none")
    assert pq.read_schema(tmp_path / "retyped").types == [pa.int8()]


def copy_first_column(source, copy):
    library, batch, first = Library(threads=1), zeroed(), c_size_t(0)
    with (
        library.own(
            "pq_reader_close", "pq_reader_open_path", library.context, bytes(source)
        ) as file,
        library.own("pq_column_reader_free", "pq_column_reader_new", file) as values,
        library.own("pq_writer_free", "pq_writer_new_like", file) as writer,
    ):
        library.call("pq_writer_set_options", writer, first, None)
        library.call("pq_writer_open_path", writer, bytes(copy), False)
        library.call("pq_column_reader_start", values, first, first)
        library.call("pq_column_reader_next", values, c_size_t(10), batch)
        library.call("pq_writer_write", writer, first, batch)
        library.call("pq_writer_finish", writer)


@pytest.mark.unsanitized
def test_the_low_level_copies_decimals_in_byte_arrays(tmp_path):
    def annotate(footer):
        footer[2][1][1][1].update({6: [I32, 5], 7: [I32, 1], 8: [I32, 9]})  # DECIMAL(9,1)

    table = pa.table({"d": [b"\xff", None, b"\1\0"]})
    pq.write_table(table, tmp_path / "bare", store_schema=False, write_statistics=False)
    source, copy = edit_footer(tmp_path / "bare", tmp_path / "source", annotate), tmp_path / "copy"
    copy_first_column(source, copy)
    assert pq.read_table(copy)["d"].to_pylist() == [Decimal("-0.1"), None, Decimal("25.6")]
    pqinspect("verify", copy)


@pytest.mark.unsanitized
def test_an_integer_out_of_range_is_named_and_not_written(tmp_path):
    def annotate(footer):
        footer[2][1][1][1][6] = [I32, 15]  # INT_8

    pq.write_table(pa.table({"n": pa.array([1, 300], "i4")}), tmp_path / "bare", store_schema=False)
    source = edit_footer(tmp_path / "bare", tmp_path / "source", annotate)
    assert "300 is out of range for TINYINT" in pqinspect("verify", source, code=FAULT_FOUND).out
    with pytest.raises(AssertionError, match="value 1 is out of range for TINYINT"):
        copy_first_column(source, tmp_path / "copy")


def statistics_of(footer):
    return footer[4][1][1][0][1][1][1][0][3][1][12][1]


@pytest.mark.parametrize(
    ("part", "field", "value", "words"),
    [
        (lambda footer: footer, 3, 4, "said to have 4 rows, but its row groups have 3"),
        (statistics_of, 1, struct.pack("<q", 2), "maximum is given as 2, but is 3"),  # Deprecated.
        (statistics_of, 6, b"\1", "minimum's size is given as 1, but is 8"),
    ],
)
def test_verify_names_what_would_mislead_other_readers(tmp_path, part, field, value, words):
    def plant(footer):
        part(footer)[field][1] = value

    pq.write_table(pa.table({"n": [1, 2, 3]}), tmp_path / "sound")
    faulty = edit_footer(tmp_path / "sound", tmp_path / "faulty", plant)
    [fault] = pqinspect("verify", faulty, *JSON, code=FAULT_FOUND).json()["faults"]
    assert words in fault["fault"]


def test_a_damaged_start_and_a_damaged_type(tmp_path):
    def damage(footer):
        footer[2][1][1][1][1][1] = -7

    sound, faulty = tmp_path / "sound", tmp_path / "faulty"
    pq.write_table(pa.table({"n": [1]}), sound)
    faulty.write_bytes(b"XXXX" + sound.read_bytes()[4:])
    assert "start with PAR1" in pqinspect("verify", faulty, code=FAULT_FOUND).out
    pqinspect.fails(BAD_DATA, edit_footer(sound, faulty, damage), saying="physical type is -7")
