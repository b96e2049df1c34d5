"""Rewrites a file's Thrift footer, to make the files that no writer at hand would.

A struct is a dict from field id to [type, value], and a list is [item type, items].
"""

import io
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, STRUCT = 1, 2, 3, 4, 5, 6, 7, 8, 9, 12
RAW_SIZES = {TRUE: 1, FALSE: 1, BYTE: 1, DOUBLE: 8}


def read_varint(stream: io.BytesIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + (read_varint(stream) << 7)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def decode(stream: io.BytesIO, kind: int) -> Any:
    if kind in RAW_SIZES or kind == BINARY:
        return stream.read(RAW_SIZES.get(kind) or read_varint(stream))
    if kind == LIST:
        count, item = divmod(stream.read(1)[0], 16)
        count = read_varint(stream) if count == 15 else count
        return [item, [decode(stream, item) for _ in range(count)]]
    if kind != STRUCT:
        number = read_varint(stream)
        return number >> 1 ^ -(number & 1)
    fields, last = {}, 0
    while header := stream.read(1)[0]:
        step, kind = divmod(header, 16)
        last = last + step if step else decode(stream, I16)
        fields[last] = [kind, None if kind <= FALSE else decode(stream, kind)]
    return fields


def encode(kind: int, value: Any) -> bytes:
    if kind in RAW_SIZES:
        return value or b""
    if kind == BINARY:
        return varint(len(value)) + bytes(value)
    if kind == LIST:
        item, items = value
        return bytes([0xF0 + item]) + varint(len(items)) + b"".join(encode(item, x) for x in items)
    if kind != STRUCT:
        return varint(value << 1 ^ value >> 63)
    parts = [bytes([f[0]]) + encode(I16, number) + encode(*f) for number, f in value.items()]
    return b"".join(parts) + b"\0"


def edit_footer(source: Path, target: Path, edit: Callable[[Any], object]) -> Path:
    data = source.read_bytes()
    start = len(data) - 8 - struct.unpack("<I", data[-8:-4])[0]
    footer = decode(io.BytesIO(data[start:]), STRUCT)
    edit(footer)
    encoded = encode(STRUCT, footer)
    target.write_bytes(data[:start] + encoded + struct.pack("<I", len(encoded)) + b"PAR1")
    return target
