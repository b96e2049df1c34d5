"""What a URL stands for: a file, a directory, a glob or a table."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from pqfmt import _native
from pqfmt._job import Job, needing, strings
from pqfmt.errors import NotFoundError, StorageError, UnsupportedError, UsageError
from pqfmt.sources import Files
from pqfmt.stores.fetching import Fetcher
from pqfmt.stores.manifest import Manifest, file_table
from pqfmt.stores.store import Store

WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*"}


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    store: Store
    options: Files
    fetcher: Fetcher

    def open(self, job: Job) -> _native.Input:
        text = self.options.text_options()
        opener = self.fetcher.opener(job)
        return _native.input(job.handle, strings([self.name]), text, opener, self.size)


def find(files: Files) -> object:
    """A RemoteFile, a Manifest, a Delta snapshot or a table of pyiceberg."""
    located = [Store.locate(path, files.filesystem) for path in files.paths]
    store, name = located[0]
    if not all(it.filesystem.equals(store.filesystem) for it, _ in located):
        raise UsageError("the files of one table must be in one store")
    if len(located) > 1:
        sizes = {it: size for _, each in located for it, size in _expand(store, each).items()}
        return _manifest(store, name, sizes)
    if name.endswith(".metadata.json"):
        return _iceberg_table(store, name)
    if "*" in name:
        return _manifest(store, _fixed_part(name), _expand(store, name))
    fetcher = Fetcher(store)
    if (size := fetcher.size_of(name)) is not None:
        return RemoteFile(name, size, store, files, fetcher)
    if store.exists(f"{name}/_delta_log"):
        with needing("delta"):
            from pqfmt.lake import delta
        return delta.load(name, store)
    if _is_iceberg(store, name):
        return _iceberg_table(store, name)
    return list_directory(store, name)


def list_directory(store: Store, name: str) -> Manifest:
    return _manifest(store, name, _expand(store, name))


def _iceberg_table(store: Store, name: str) -> object:
    with needing("iceberg"):
        from pqfmt.lake import iceberg
    return iceberg.load(name, store)


def _manifest(store: Store, name: str, sizes: dict[str, int]) -> Manifest:
    return Manifest(name, store, file_table(list(sizes), list(sizes.values())))


def _fixed_part(pattern: str) -> str:
    return posixpath.dirname(pattern.partition("*")[0]) if "*" in pattern else pattern


def _expand(store: Store, pattern: str) -> dict[str, int]:
    if "*" not in pattern and (info := store.info(pattern)).is_file:
        return {pattern: info.size}
    directory = _fixed_part(pattern)
    refuse_inside_table(store, directory)
    pieces = re.split(r"(\*\*/?|\*)", pattern)
    matches = re.compile("".join(WILDCARDS.get(it) or re.escape(it) for it in pieces) + "(/.*)?")
    sizes = {}
    for name, size in store.files_below(directory).items():
        below = name.removeprefix(directory)
        if re.search(r"/(_delta_log|\.hoodie)/|/metadata/[^/]*\.metadata\.json", below):
            raise UnsupportedError(f"{directory} holds a table, as {name} shows: name its root")
        if matches.fullmatch(name) and not re.search(r"/(\.|_[^/=]*(/|$))|_\$folder\$$", below):
            sizes[name] = size
    if not sizes:
        raise NotFoundError(f"{pattern}: there is no such object, and there are none below it")
    return sizes


def _is_iceberg(store: Store, directory: str) -> bool:
    return any(".metadata.json" in name for name in store.files_below(f"{directory}/metadata"))


def _ancestors(store: Store, name: str) -> Iterator[str]:
    path = store.path(name)
    while path.strip("/"):
        yield store.prefix + path
        path = posixpath.dirname(path)


def refuse_inside_table(store: Store, directory: str) -> None:
    for parent in _ancestors(store, directory):
        with suppress(StorageError):  # One may well be barred from looking so far up.
            for kind, found in [
                ("a Delta", store.exists(f"{parent}/_delta_log")),
                ("a Hudi", store.exists(f"{parent}/.hoodie")),
                ("an Iceberg", _is_iceberg(store, parent)),
            ]:
                if found:
                    raise UnsupportedError(
                        f"{parent} is {kind} table, and only its log says which files hold its rows"
                    )
