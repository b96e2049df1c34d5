"""A file system, whose failures are pqfmt's exceptions and hold no credentials."""

from __future__ import annotations

import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

import pyarrow.fs

from pqfmt._job import is_url
from pqfmt.errors import Error, NotFoundError, StorageError, UsageError

OBJECT_STORES = "s3", "gcs", "abfs"
SECRET_OPTION = re.compile(r"key|secret|token|password|credential|sig|sas", re.IGNORECASE)


def secrets_among(options: Iterable[tuple[str, object]]) -> frozenset[str]:
    values = [it for name, it in options if isinstance(it, str) and SECRET_OPTION.search(name)]
    return frozenset(filter(None, [*values, *(quote(it, safe="") for it in values)]))


def _secrets_in_url(url: str) -> frozenset[str]:
    login = re.match(r"[^/]*//([^/:@]*):([^@]*)@", url)
    given = [("key", part) for part in (login.groups() if login else ())]
    given += re.findall(r"[?&]([^=&]*)=([^&]*)", url)
    return secrets_among([*given, *((name, unquote(value)) for name, value in given)])


def _options_of(filesystem: Any) -> dict[str, Any]:
    """What one of pyarrow's file systems was made with."""
    with suppress(TypeError, AttributeError, IndexError):
        if isinstance(options := filesystem.__reduce__()[1][0], dict):
            return options
    return {}


@contextmanager
def reporting(name: str | None, secrets: frozenset[str]) -> Iterator[None]:
    """Turns what another library raises into a StorageError about `name`."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        message = re.sub(r"\x1b\[\d+m", "", str(error)) or type(error).__name__  # No colours.
        message = re.split(r"\n +0: ", message)[0]  # Nor a backtrace of Rust's.
        for secret in sorted(secrets | secrets_among(_cloud_variables()), key=len, reverse=True):
            message = message.replace(secret, "***")
        message = re.sub(r"://[^/\s]*:[^/\s]*@", "://***@", message)  # As in a catalog's URI.
        is_missing = "NotFound" in type(error).__name__
        kind = NotFoundError if is_missing else StorageError
        raise kind(f"{name}: {message}" if name else message) from None


def _cloud_variables() -> Iterator[tuple[str, str]]:
    return (it for it in os.environ.items() if it[0].startswith(("AWS_", "AZURE_", "GOOGLE_")))


@dataclass(frozen=True)
class Store:
    """A file is called by its name: `prefix`, and then its path in the file system."""

    filesystem: Any
    prefix: str = ""
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    is_write_once: bool = False  # As a table format's files are.

    @staticmethod
    def locate(location: str, filesystem: Any = None) -> tuple[Store, str]:
        """The store of a URL or of a path in `filesystem`, and the name that it stands for."""
        prefix = location[: location.find("://") + 3] if is_url(location) else ""
        path = location.removeprefix(prefix)
        secrets = _secrets_in_url(location)
        if filesystem is not None and prefix and secrets:
            raise UsageError("give credentials in the URL or in the file system, not in both")
        if filesystem is None:
            with reporting("cannot open the URL", secrets):
                filesystem, path = pyarrow.fs.FileSystem.from_uri(
                    re.sub("^s3[an]:", "s3:", location)
                )
        elif not isinstance(filesystem, pyarrow.fs.FileSystem):
            filesystem = pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(filesystem))
        secrets |= secrets_among(_options_of(filesystem).items())
        store = Store(filesystem, prefix, secrets)
        return store, store.prefix + (path.rstrip("/") or path)

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, pyarrow.fs.LocalFileSystem) and not self.prefix

    def s3_options(self) -> dict[str, Any]:
        """pyarrow's, with "endpoint" as a URL, for libraries that make their own connections."""
        options = _options_of(self.filesystem)
        if endpoint := options.get("endpoint_override"):
            scheme = "" if "://" in endpoint else f"{options.get('scheme') or 'https'}://"
            return {**options, "endpoint": scheme + endpoint}
        return options

    def path(self, name: str) -> str:
        return name.removeprefix(self.prefix)

    def info(self, name: str) -> Any:
        with reporting(name, self.secrets):
            return self.filesystem.get_file_info(self.path(name))

    def exists(self, name: str) -> bool:
        return bool(self.info(name).type != pyarrow.fs.FileType.NotFound)

    def version(self, name: str, opened: Any = None) -> object:
        """What changes when a file is replaced, such as an ETag. `opened` may spare a request."""
        if self.is_write_once:
            return None
        if self.filesystem.type_name in OBJECT_STORES:
            with reporting(name, self.secrets):
                headers = (opened or self.filesystem.open_input_file(self.path(name))).metadata()
            if tags := [it for key, it in headers.items() if key.lower() == "etag"]:
                return tags
        info = self.info(name)
        return info.size, info.mtime_ns

    def check_unchanged(self, name: str, version: object) -> None:
        if self.version(name) != version:
            raise StorageError(f"{name}: the file changed while it was being read; try again")

    def files_below(self, directory: str) -> dict[str, int]:
        """Each file's size, by name and in order."""
        selector = pyarrow.fs.FileSelector(self.path(directory), True, recursive=True)
        with reporting(directory, self.secrets):
            found = self.filesystem.get_file_info(selector)
        return dict(sorted((self.prefix + it.path, it.size) for it in found if it.is_file))

    def read(self, name: str) -> bytes:
        with (
            reporting(name, self.secrets),
            self.filesystem.open_input_file(self.path(name)) as file,
        ):
            return bytes(file.read())

    def make_parent(self, name: str) -> None:
        """Object stores need none."""
        if self.filesystem.type_name not in OBJECT_STORES:
            self.filesystem.create_dir(posixpath.dirname(self.path(name)))

    def put(self, local: str, name: str) -> None:
        """Moves a local file here, durably."""
        with reporting(name, self.secrets):
            if self.is_local:
                os.makedirs(os.path.dirname(name), exist_ok=True)
                shutil.move(local, name)
                flush(name, os.path.dirname(name))
                return
            self.make_parent(name)
            pyarrow.fs.copy_files(
                os.path.abspath(local), self.path(name), destination_filesystem=self.filesystem
            )
            os.remove(local)

    def discard(self, names: Iterable[str]) -> None:
        """Removes what it can of files that nothing refers to."""
        for name in names:
            with suppress(Exception):
                self.filesystem.delete_file(self.path(name))


LOCAL = Store(pyarrow.fs.LocalFileSystem())


def flush(*paths: str) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
