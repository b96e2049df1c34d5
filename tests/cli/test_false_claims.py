"""Sizes and counts that a file cannot hold are refused before memory is taken for them."""

import io
import struct

import pytest

from support.caps import all_refuse
from support.footers import STRUCT, decode, edit_footer, encode
from support.tools import BAD_DATA, pqquery, pqwrite, query

MOST = 2**31 - 1
CODECS = ["zstd", "snappy", "lz4", "gzip", "brotli"]


def small_file(tmp_path, *options):
    path = tmp_path / "in.parquet"
    rows = "".join(f"{i * 7919 % 10007}\n" for i in range(500))
    pqwrite("-", "-o", path, *options, stdin="v\n" + rows)
    return path


def row_group(footer):
    return footer[4][1][1][0]


def chunk(footer):
    return row_group(footer)[1][1][1][0][3][1]


def edit_first_header(path, edit):
    """Keeps the footer's sizes true, and drops the checksum and indexes that would tell."""
    data = path.read_bytes()
    stream = io.BytesIO(data[4:])
    header = decode(stream, STRUCT)
    del header[4]
    edit(header)
    encoded = encode(STRUCT, header)
    path.write_bytes(data[:4] + encoded + data[4 + stream.tell() :])

    def resize(footer):
        chunk(footer)[7][1] += len(encoded) - stream.tell()
        for index_field in range(4, 8):
            del row_group(footer)[1][1][1][0][index_field]

    edit_footer(path, path, resize)


def put(field, value):
    field[1] = value


@pytest.mark.parametrize("codec", CODECS)
def test_a_page_that_claims_to_expand_hugely(tmp_path, codec):
    path = small_file(tmp_path, "--compression", codec, "--column-encoding", "v=plain")
    edit_first_header(path, lambda header: put(header[2], MOST))
    all_refuse(BAD_DATA, path, "page at offset 4")


def test_a_page_that_does_expand_hugely(tmp_path):
    path, size = tmp_path / "t.parquet", 20_000_000
    pqquery(f"SELECT repeat('a', {size}) AS v", "-o", path, "--compression", "brotli:5")
    assert query("SELECT length(v) AS n FROM t", t=path) == [{"n": size}]


@pytest.mark.parametrize(
    ("encoding", "edit"),
    [
        ("plain", lambda header: put(header[3], MOST)),
        ("plain", lambda header: put(header[5][1][1], MOST)),
        ("dictionary", lambda header: put(header[7][1][1], MOST)),
    ],
    ids=["stored size", "values", "dictionary entries"],
)
def test_a_page_that_claims_too_much(tmp_path, encoding, edit):
    path = small_file(tmp_path, "--column-encoding", f"v={encoding}")
    edit_first_header(path, edit)
    all_refuse(BAD_DATA, path, "column 'v'")


@pytest.mark.parametrize("rows", [MOST, 2**40, 2**62])
def test_a_footer_that_claims_too_many_rows(tmp_path, rows):
    def claim(footer):
        footer[3][1] = row_group(footer)[3][1] = chunk(footer)[5][1] = rows

    path = small_file(tmp_path)
    all_refuse(BAD_DATA, edit_footer(path, path, claim), "rows")


def test_a_footer_that_claims_a_huge_list(tmp_path):
    footer = b"\x15\x02\x19\xfc\xff\xff\xff\xff\x07\x00"  # A version, then 2^31 - 1 columns.
    path = tmp_path / "in.parquet"
    path.write_bytes(b"PAR1" + footer + struct.pack("<I", len(footer)) + b"PAR1")
    all_refuse(BAD_DATA, path, "footer")
