"""Writing to a store: the library writes local files, which are then uploaded."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pqfmt import _native
from pqfmt._job import Job
from pqfmt.errors import Error, NotFoundError, UnsupportedError, UsageError
from pqfmt.layout import Layout
from pqfmt.querying import query
from pqfmt.stores.listing import list_directory, refuse_inside_table
from pqfmt.stores.store import Store
from pqfmt.writing import Mode, Written, write, write_local


def upload(
    job: Job, source: Any, location: str, filesystem: Any, layout: Layout, mode: Mode
) -> Written:
    """As write_local, but to a store."""
    store, name = Store.locate(location, filesystem)
    is_directory = (
        mode in ("append", "overwrite_partitions")
        or location.partition("?")[0].endswith("/")
        or any(layout.get(option) for option in ("partition_by", "bucket_by", "file_size"))
    )
    with stand_in(job, store, name, mode, is_directory) as (local, local_mode):
        old = set(Path(local).rglob("*"))
        written = write_local(job, source, local + "/" * is_directory, layout, local_mode)
        if is_directory:
            _put_files(store, Path(local), old, name)
        else:
            store.put(local, name)
    return written


@contextmanager
def stand_in(
    job: Job, store: Store, name: str, mode: Mode, is_directory: bool
) -> Iterator[tuple[str, Mode]]:
    """A local path to write in place of `name`, and the mode for it.

    For an append it holds a row of what is there, so that the library follows its partition keys
    and refuses columns that could not be read together with its own.
    """
    _check_target(store, name, mode, is_directory)
    with job.scratch() as scratch:
        local = os.path.join(scratch, "output")
        if mode == "append":
            with suppress(NotFoundError):
                existing = list_directory(store, name)
                *_, partition = _native.list_files(existing.open(job))[0]
                row = query("SELECT * FROM t LIMIT 1", t=existing)
                write(row, f"{local}/", partition_by=list(partition))
        try:
            yield local, "append" if mode == "append" else "create"
        except Error as error:
            error.args = (str(error).replace(local, name),)
            raise


def _check_target(store: Store, name: str, mode: str, is_directory: bool) -> None:
    if is_directory:
        refuse_inside_table(store, name)
    if not store.exists(name):
        return
    is_file = store.info(name).is_file
    if mode == "create" or (mode == "append" and is_file):
        raise UsageError(f"{name} exists; choose another name, or a mode that fits it")
    if mode != "append" and (is_directory or not is_file):
        raise UnsupportedError(
            f"{name} exists, and an object store cannot replace a directory atomically; write a "
            "new one, or use a Delta or Iceberg table"
        )


def _put_files(store: Store, local: Path, old: set[Path], directory: str) -> None:
    batch = uuid.uuid4().hex  # So that no two writers choose the same name.
    names = []
    try:
        for file in sorted(set(local.rglob("*.parquet")) - old):
            if file.is_file():
                renamed = file.relative_to(local).with_name(f"{batch}-{file.name}")
                names.append(f"{directory}/{renamed}")
                store.put(str(file), names[-1])
    except BaseException:
        store.discard(names)
        raise
