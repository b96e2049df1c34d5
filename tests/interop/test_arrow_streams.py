"""Arrow C streams into and out of the shared library, against pyarrow."""

import ctypes
import datetime
import decimal
import random
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop.random_tables import assert_same_values, random_field, random_table
from support.library import Library, zeroed

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def library():
    return Library(threads=3)


def exported(library, rows, string_views=False):
    stream = zeroed()
    library.call("pq_stream_to_arrow", rows, zeroed(string_views), stream)
    return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))


def passed_through(library, reader, string_views=False):
    stream = zeroed()
    reader._export_to_c(ctypes.addressof(stream))
    rows = library.make("pq_stream_from_arrow", library.context, stream)
    return exported(library, rows, string_views)


def round_trip(library, table, string_views=False):
    result = passed_through(library, table.to_reader(), string_views).read_all()
    result.validate(full=True)
    return result


def read_file(library, path, string_views=False):
    paths = (ctypes.c_char_p * 1)(bytes(path))
    opening = library.context, paths, ctypes.c_size_t(1), None
    with library.own("pq_input_release", "pq_input_open", *opening) as source:
        table = exported(library, library.make("pq_input_rows", source), string_views).read_all()
    table.validate(full=True)
    return table


@pytest.mark.parametrize("seed", range(12))
def test_random_tables(library, tmp_path, seed):
    rng = random.Random(seed)
    fields = [random_field(rng, f"c{i}", i % 3) for i in range(7)]
    part = random_table(rng, fields, 300)
    table = pa.concat_tables([part] * 16).combine_chunks().slice(rng.randrange(70))
    result = round_trip(library, table)
    assert result.schema == table.schema
    assert_same_values(result.slice(3900), table.slice(3900))
    assert_same_values(round_trip(library, part, string_views=True), part)

    ours, theirs = tmp_path / "ours.parquet", tmp_path / "theirs.parquet"
    library.write(part, ours, "zstd")
    assert_same_values(pq.read_table(ours), part)
    pq.write_table(part, theirs, row_group_size=130)
    assert_same_values(read_file(library, theirs, string_views=seed % 2), part)


WORDS = ["", None, "short", "more than twelve bytes"]
LISTS = [[1, None], None, [], [2, 3]]
NUMBERS = [decimal.Decimal("-1.25"), None, decimal.Decimal("300.00")]
MOMENTS = [datetime.datetime(1969, 12, 31, 23, 59, 59, tzinfo=datetime.UTC), None]
INTERVALS = [pa.MonthDayNano([1, -2, 3_000_000]), None]


@pytest.mark.parametrize(
    ("values", "given", "expected"),
    [
        ([None, None], pa.null(), pa.null()),
        (WORDS, pa.large_string(), pa.string()),
        (WORDS, pa.string_view(), pa.string()),
        (WORDS, pa.dictionary(pa.int8(), pa.string()), pa.string()),
        ([None], pa.dictionary(pa.uint64(), pa.string()), pa.string()),
        (["{}", None], pa.json_(), pa.json_()),
        ([uuid.UUID(int=7).bytes, None], pa.uuid(), pa.uuid()),
        (LISTS, pa.large_list(pa.int8()), pa.list_(pa.int8())),
        (LISTS, pa.list_view(pa.int8()), pa.list_(pa.int8())),
        ([[1, None], None, [2, 3]], pa.list_(pa.int8(), 2), pa.list_(pa.int8())),
        (NUMBERS, pa.decimal32(5, 2), pa.decimal128(5, 2)),
        (NUMBERS, pa.decimal64(5, 2), pa.decimal128(5, 2)),
        (NUMBERS, pa.decimal256(20, 2), pa.decimal128(20, 2)),
        ([datetime.date(1969, 1, 2), None], pa.date64(), pa.date32()),
        ([datetime.time(1, 2, 3), None], pa.time32("s"), pa.time32("ms")),
        (MOMENTS, pa.timestamp("s", "+02:00"), pa.timestamp("ms", "UTC")),
        (INTERVALS, pa.month_day_nano_interval(), pa.month_day_nano_interval()),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_other_layouts(library, values, given, expected):
    result = round_trip(library, pa.table({"a": pa.array(values * 3, given)}).slice(1))
    assert result == pa.table({"a": pa.array(values * 3, expected)}).slice(1)


def test_dictionaries_that_change_or_hold_nulls(library):
    codes = pa.array([1, None, 0])
    chunks = [pa.DictionaryArray.from_arrays(codes, words) for words in (WORDS[2:], WORDS[1:3])]
    table = pa.table({"a": pa.chunked_array(chunks * 3)})
    for string_views in (False, True):
        assert round_trip(library, table, string_views).to_pylist() == table.to_pylist()


def test_metadata_and_field_ids(library):
    schema = pa.schema([pa.field("a", pa.int8(), metadata={"PARQUET:field_id": "7"})], {"k": "v"})
    assert round_trip(library, schema.empty_table()).schema.equals(schema, check_metadata=True)


def test_order_across_tasks_and_batches(library, tmp_path):
    numbers = pa.array(range(400_000))
    table = pa.table({"n": numbers, "s": numbers.cast(pa.string())})
    assert round_trip(library, table) == table
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=170_000)
    assert read_file(library, tmp_path / "t.parquet") == table


def test_an_endless_stream_is_read_only_so_far_ahead(library):
    batch = pa.record_batch({"n": pa.repeat(7, 1 << 20)})
    taken = 0

    def batches():
        nonlocal taken
        while True:
            taken += 1
            yield batch

    reader = passed_through(library, pa.RecordBatchReader.from_batches(batch.schema, batches()))
    column = reader.read_next_batch()["n"]
    reader.close()
    assert taken * batch.nbytes < 300 << 20
    assert column.unique().to_pylist() == [7]


def test_failures_reach_the_caller(library, tmp_path):
    def batches():
        yield pa.record_batch({"n": [1]})
        raise ValueError("the well ran dry")

    schema = pa.schema({"n": pa.int64()})
    reader = passed_through(library, pa.RecordBatchReader.from_batches(schema, batches()))
    assert reader.read_next_batch().to_pylist() == [{"n": 1}]
    with pytest.raises(pa.ArrowInvalid, match="the well ran dry"):
        reader.read_next_batch()

    with pytest.raises(AssertionError, match=r"column 'u'.*not supported"):
        round_trip(
            library, pa.schema({"u": pa.run_end_encoded(pa.int32(), pa.int8())}).empty_table()
        )
    far = pa.table({"t": [datetime.datetime(9999, 12, 31)]})
    pq.write_table(far, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    with pytest.raises(pa.ArrowInvalid, match="column 't'.*CAST"):
        read_file(library, tmp_path / "t.parquet")


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
def test_strings_of_one_size_and_of_many(library, tmp_path, encoding):
    rows = range(10_000)
    table = pa.table(
        {
            "same": [f"{n * 7:032}" for n in rows],
            "same_but_one": [f"{n:013}" if n != 5000 else "odd" for n in rows],
            "up_to_64": ["p" * (n % 61) + str(n) for n in rows],
            "longer": ["p" * (n % 97) + str(n) for n in rows],
            "short": [str(n) * (n % 4) for n in rows],
        }
    )
    path = tmp_path / "t.parquet"
    pq.write_table(table, path, use_dictionary=False, column_encoding=encoding)
    assert read_file(library, path, string_views=True).to_pydict() == table.to_pydict()
