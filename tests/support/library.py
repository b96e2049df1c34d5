"""The shared library's Arrow streams, through ctypes."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from support.tools import BUILD


def zeroed(first_field: int = 0) -> Any:
    """Room for any of the API's structs. As options, zero asks for the default."""
    return (ctypes.c_int64 * 32)(first_field)


class Library:
    def __init__(self, threads: int) -> None:
        self.c = ctypes.CDLL(str(BUILD / "libpqfmt/libpqfmt.so"))
        self.context = self.make("pq_context_new", zeroed(threads))

    def call(self, function: str, *args: object) -> None:
        error = ctypes.create_string_buffer(4096)
        status = self.c[function](*args, error)
        message = ctypes.string_at(ctypes.byref(error, ctypes.sizeof(ctypes.c_int)))
        assert status == 0, f"{function}: {message.decode()}"

    def make(self, function: str, *args: object) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        self.call(function, *args, ctypes.byref(handle))
        return handle

    @contextmanager
    def own(self, free: str, function: str, *args: object) -> Iterator[ctypes.c_void_p]:
        handle = self.make(function, *args)
        try:
            yield handle
        finally:
            self.c[free](handle)

    def read(self, path: Path, columns: list[str] | None = None) -> pa.Table:
        names = (ctypes.c_char_p * len(columns))(*map(str.encode, columns)) if columns else None
        count = ctypes.c_size_t(len(columns or []))
        return self.result(path, "pq_query_prepare_scan", b"t", names, count, None)

    def query(self, path: Path, sql: str) -> pa.Table:
        """The SQL knows the file as `t`."""
        return self.result(path, "pq_query_prepare", sql.encode(), None)

    def result(self, path: Path, prepare: str, *args: object) -> pa.Table:
        with self.own("pq_session_free", "pq_session_new", self.context, None) as session:
            self.call("pq_session_add_path", session, b"t", bytes(path))
            with self.own("pq_query_free", prepare, session, *args) as query:
                stream, string_views = zeroed(), zeroed(1)
                rows = self.make("pq_query_rows", query)
                self.call("pq_stream_to_arrow", rows, string_views, stream)
        return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream)).read_all()

    def write(self, table: pa.Table, path: Path, compression: str) -> None:
        with self.own("pq_layout_free", "pq_layout_new", self.context) as layout:
            self.call("pq_layout_set_compression", layout, None, compression.encode())
            stream = zeroed()
            table.to_reader()._export_to_c(ctypes.addressof(stream))
            rows = self.make("pq_stream_from_arrow", self.context, stream)
            self.call("pq_write", rows, bytes(path), layout, None)
