"""The library's read callback, for the files of a store."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial

import pyarrow.fs

from pqfmt import _native
from pqfmt.errors import StorageError
from pqfmt.stores.store import Store, reporting

CONCURRENT_REQUESTS = 32
LARGEST_REQUEST = 8 << 20  # One connection is slower than several.
OPEN_FILES = 256


class Fetcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = ThreadPoolExecutor(CONCURRENT_REQUESTS, "pqfmt-fetch")
        # Opening costs a round trip, so files are kept open. But one that is written in Python
        # serves a read at a time, so there each range opens its own.
        is_shared = not isinstance(store.filesystem, pyarrow.fs.PyFileSystem)
        self._open = lru_cache(OPEN_FILES * is_shared)(store.filesystem.open_input_file)
        self._is_shared = is_shared

    def size_of(self, name: str) -> int | None:
        """None unless it is a file. Finding out also opens it."""
        with reporting(name, self._store.secrets):
            try:
                return int(self._open(self._store.path(name)).size())
            except OSError:
                if self._store.info(name).is_file:
                    raise
                return None

    def __call__(self, name: str, size: int) -> _native.Reader:
        return partial(self._fill, name)

    def _fill(self, name: str, requests: list[tuple[int, memoryview]]) -> None:
        pieces = [
            (offset + start, into[start : start + LARGEST_REQUEST])
            for offset, into in requests
            for start in range(0, len(into), LARGEST_REQUEST)
        ]
        path, ranges = self._store.path(name), [(len(into), offset) for offset, into in pieces]
        with reporting(name, self._store.secrets):
            file = self._open(path) if self._is_shared else None

            def fetch(where: tuple[int, int]) -> bytes:
                return bytes((file or self._open(path)).read_at(*where))

            # Only this thread writes to the library's memory: the others may outlast a failure.
            fetched = self._pool.map(fetch, ranges) if len(ranges) > 1 else map(fetch, ranges)
            for (offset, into), data in zip(pieces, fetched, strict=True):
                if len(data) != len(into):
                    raise StorageError(f"{name}: got {len(data)} of {len(into)} bytes at {offset}")
                into[:] = data
