"""The library's read callback, for the files of a store."""

from __future__ import annotations

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import lru_cache, partial
from typing import Any

import pyarrow.fs

from pqfmt import _native
from pqfmt._job import Job
from pqfmt.errors import StorageError
from pqfmt.stores.store import Store, reporting

CONCURRENT_REQUESTS = 32
LARGEST_REQUEST = 8 << 20  # One connection is slower than several.
LARGEST_LOOKUP = 1 << 20  # Its check goes alongside, to save a round trip. Others' go after.
OPEN_FILES = 256
SECONDS_BETWEEN_CHECKS = 0.1  # For Ctrl-C, which does not wake the library's threads.


class Fetcher:
    """pyarrow.fs cannot ask for one version of an object, so each batch of reads has a check that
    the object is still the one that was first opened."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = ThreadPoolExecutor(CONCURRENT_REQUESTS, "pqfmt-fetch")
        self._versions: dict[str, object] = {}
        # Opening costs a round trip, so files are kept open. But one that is written in Python
        # serves a read at a time, so there each range opens its own.
        self._is_shared = not isinstance(store.filesystem, pyarrow.fs.PyFileSystem)
        self._open = lru_cache(OPEN_FILES * self._is_shared)(partial(_open, store, self._versions))

    def size_of(self, name: str) -> int | None:
        """None unless it is a file. Finding out also opens it."""
        with reporting(name, self._store.secrets):
            try:
                return int(self._pool.submit(self._open, name).result().size())
            except OSError:
                if self._store.info(name).is_file:
                    raise
                return None

    def opener(self, job: Job) -> _native.Opener:
        return lambda name, size: partial(self._fill, job, name)

    def _fill(self, job: Job, name: str, requests: list[tuple[int, memoryview]]) -> None:
        pieces = [
            (offset + start, into[start : start + LARGEST_REQUEST])
            for offset, into in requests
            for start in range(0, len(into), LARGEST_REQUEST)
        ]
        if not pieces:
            return
        is_lookup = sum(len(into) for _, into in pieces) <= LARGEST_LOOKUP
        with reporting(None, self._store.secrets):  # The library names the file.
            file = _await(job, self._pool.submit(self._open, name)) if self._is_shared else None

            def fetch(size: int, offset: int) -> bytes:
                return bytes((file or self._open(name)).read_at(size, offset))

            # Only this thread writes to the library's memory: the others may outlast a failure.
            pending = deque(self._pool.submit(fetch, len(into), at) for at, into in pieces)
            check = self._pool.submit(self._check, name) if file and is_lookup else None
            try:
                for offset, into in pieces:
                    data = _await(job, pending.popleft())
                    if len(data) != len(into):
                        raise StorageError(f"got {len(data)} of {len(into)} bytes at {offset}")
                    into[:] = data
            finally:
                for request in pending:
                    request.cancel()
            _await(job, check or self._pool.submit(self._check, name))

    def _check(self, name: str) -> None:
        try:
            self._store.check_unchanged(name, self._versions[name])
        except StorageError as error:  # The library names the file.
            raise StorageError(str(error).removeprefix(f"{name}: ")) from None


def _open(store: Store, versions: dict[str, object], name: str) -> Any:
    file = store.filesystem.open_input_file(store.path(name))
    if name not in versions:
        versions.setdefault(name, store.version(name, file))
    return file


def _await(job: Job, request: Future[Any]) -> Any:
    while wait([request], SECONDS_BETWEEN_CHECKS).not_done:
        if _native.is_interrupted(job.handle):
            raise KeyboardInterrupt
    return request.result()
