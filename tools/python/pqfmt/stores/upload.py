"""Writing to a store: the library writes local files, which are then uploaded."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pqfmt._job import Job
from pqfmt.errors import UnsupportedError, UsageError
from pqfmt.layout import Layout
from pqfmt.stores.listing import refuse_inside_table
from pqfmt.stores.store import Store


@contextmanager
def staged(job: Job, location: str, filesystem: Any, mode: str, layout: Layout) -> Iterator[str]:
    """Yields a local path to write. What is there afterwards is moved to `location`."""
    store, name = Store.locate(location, filesystem)
    is_directory = (
        mode in ("append", "overwrite_partitions")
        or location.partition("?")[0].endswith("/")
        or any(layout.get(option) for option in ("partition_by", "bucket_by", "file_size"))
    )
    check_target(store, name, mode, is_directory)
    with job.scratch() as scratch:
        local = os.path.join(scratch, "output")
        yield local + "/" * is_directory
        if is_directory:
            _put_directory(store, Path(local), name)
        else:
            store.put(local, name)


def check_target(store: Store, name: str, mode: str, is_directory: bool) -> None:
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


def _put_directory(store: Store, local: Path, directory: str) -> None:
    batch = uuid.uuid4().hex  # So that no two writers choose the same name.
    names = []
    try:
        for file in sorted(local.rglob("*.parquet")):
            if file.is_file():
                renamed = file.relative_to(local).with_name(f"{batch}-{file.name}")
                names.append(f"{directory}/{renamed}")
                store.put(str(file), names[-1])
    except BaseException:
        store.discard(names)
        raise
