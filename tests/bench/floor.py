"""The time that the Snappy library alone needs, which no reader that uses it can beat."""

import ctypes
import math
import time
from pathlib import Path

import pyarrow.parquet as pq

from bench import THREADS

SNAPPY = ctypes.CDLL("libsnappy.so.1")


def varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] >= 128:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def struct_end(data: bytes, at: int, integers: list[int]) -> int:
    """Walks a page header, which holds only booleans, integers, strings and structs."""
    while kind := data[at] & 15:
        at += 1
        if kind == 12:
            at = struct_end(data, at, [])
        elif kind > 2:
            value, at = varint(data, at)
            at += value if kind == 8 else 0
            integers.append(value >> 1)
    return at + 1


def pages(path: Path, columns: list[str]) -> list[tuple[bytes, int]]:
    """Each page's stored bytes and full size."""
    data, metadata, found = path.read_bytes(), pq.read_metadata(path), []
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in (group.column(metadata.schema.names.index(name)) for name in columns):
            at = chunk.dictionary_page_offset or chunk.data_page_offset
            end = at + chunk.total_compressed_size
            while at < end:
                header: list[int] = []
                start = struct_end(data, at, header)
                at = start + header[2]
                found.append((data[start:at], header[1]))
    return found


def snappy_floor(path: Path, columns: list[str]) -> float:
    """Seconds to decompress the columns' pages from memory, shared evenly among the threads."""
    todo = pages(path, columns)
    output = ctypes.create_string_buffer(max(size for _, size in todo))
    best = math.inf
    for _ in range(3):
        start = time.perf_counter()
        for page, size in todo:
            sizes = ctypes.c_size_t(len(page)), ctypes.byref(ctypes.c_size_t(size))
            assert SNAPPY.snappy_uncompress(page, sizes[0], output, sizes[1]) == 0
        best = min(best, time.perf_counter() - start)
    return best / THREADS
