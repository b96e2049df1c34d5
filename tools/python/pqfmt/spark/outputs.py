"""Where tasks put their pieces, and how the driver publishes them."""

from __future__ import annotations

import os
import posixpath
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from pqfmt import _native
from pqfmt._job import Job, choice, strings
from pqfmt.errors import StorageError
from pqfmt.layout import Layout, Setting, settings
from pqfmt.stores.fetching import CONCURRENT_REQUESTS
from pqfmt.stores.store import Store, reporting
from pqfmt.stores.upload import stand_in
from pqfmt.writing import Mode


@dataclass(frozen=True)
class Staging:
    """A hidden directory that every machine reaches, with one inside it for each task attempt."""

    directory: str
    store: Store | None = None

    @contextmanager
    def piece(self, job: Job, name: str) -> Iterator[str]:
        """Yields the local directory to write."""
        if self.store is None:
            if not os.path.isdir(self.directory):
                raise StorageError(
                    f"{self.directory}: an executor cannot reach this; the output must be on "
                    "storage that all machines share, as the same user"
                )
            yield f"{self.directory}/{name}/"
            return
        with job.scratch() as scratch:
            local = Path(scratch, "output")
            yield f"{local}/"
            for file in filter(Path.is_file, sorted(local.rglob("*"))):
                self.store.put(str(file), f"{self.directory}/{name}/{file.relative_to(local)}")


class LocalOutput:
    """A directory, which is reserved from now until `close`. See pqfmt/distribute.h."""

    def __init__(self, job: Job, schema: pa.Schema, path: str, mode: Mode, layout: Layout) -> None:
        wanted = [*settings(layout), Setting("mode", number=choice("mode", mode, Mode))]
        self._assembly, directory, self.partition_by, self.keys = _native.assembly(
            _native.layout(job.handle, list(wanted)),
            schema.empty_table().__arrow_c_stream__(),
            os.fsencode(path),
        )
        self.staging = Staging(os.fsdecode(directory))

    def commit(self, pieces: list[str]) -> None:
        _native.commit(self._assembly, strings(pieces), len(pieces))

    def close(self) -> None:
        del self._assembly


class StoreOutput:
    """A directory in an object store, to which files are added one by one."""

    def __init__(
        self,
        job: Job,
        schema: pa.Schema,
        location: str,
        filesystem: Any,
        mode: Mode,
        layout: Layout,
    ) -> None:
        self._store, self._name = Store.locate(location, filesystem)
        with (
            stand_in(job, self._store, self._name, mode, is_directory=True) as local,
            closing(LocalOutput(job, schema, *local, layout)) as checked,
        ):
            self.partition_by, self.keys = checked.partition_by, checked.keys
        self._batch = uuid.uuid4().hex
        # Beside the output, which a failed job must not bring into being, unless that is a bucket.
        is_root = "/" not in self._store.path(self._name).strip("/")
        parent = self._name if is_root else posixpath.dirname(self._name)
        self.staging = Staging(f"{parent}/.pqfmt-{self._batch}", self._store)

    def commit(self, pieces: list[str]) -> None:
        with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
            listed = pool.map(self._moves, range(len(pieces)), pieces)
            moves = {old: new for each in listed for old, new in each.items()}
            try:
                list(pool.map(self._move, moves, moves.values()))
            except BaseException:
                pool.shutdown(cancel_futures=True)
                self._store.discard(moves.values())
                raise

    def _moves(self, number: int, piece: str) -> dict[str, str]:
        root = f"{self.staging.directory}/{piece}"
        moves = {}
        for name in self._store.files_below(root):
            partition, _, file = name.removeprefix(root).rpartition("/")
            moves[name] = f"{self._name}{partition}/{self._batch}-{number:05}-{file}"
        if not moves:
            raise StorageError(f"{root}: a task's files are not here; all machines must share it")
        return moves

    def _move(self, old: str, new: str) -> None:
        store = self._store
        with reporting(new, store.secrets):
            store.make_parent(new)
            store.filesystem.move(store.path(old), store.path(new))

    def close(self) -> None:
        with suppress(OSError):  # No task may have got as far as making it.
            self._store.filesystem.delete_dir(self._store.path(self.staging.directory))
