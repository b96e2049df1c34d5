"""A Delta table, as deltalake reads its log."""

from __future__ import annotations

import json
import os
import posixpath
import tempfile
from collections import defaultdict
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.fs
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError, DeltaProtocolError
from deltalake.fs import DeltaStorageHandler

from pqfmt import _native
from pqfmt._job import Job, byte_count, is_url
from pqfmt.errors import UnsupportedError, UsageError
from pqfmt.lake import delta_statistics
from pqfmt.lake.delta_log import DeltaLog
from pqfmt.lake.table import Partition, Replacements
from pqfmt.layout import Bloom, FileLayout
from pqfmt.stores.manifest import FIELD_ID, Manifest, file_table, stored_name
from pqfmt.stores.store import LOCAL, Store, reporting, secrets_among

# Deletion vectors are refused where a file has one. The others ask nothing more of a reader.
READABLE = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
}
# These hold for any commit that leaves the rows as they are.
WRITABLE = READABLE | {
    "allowColumnDefaults",
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "domainMetadata",
    "generatedColumns",
    "identityColumns",
    "inCommitTimestamp",
    "invariants",
}
NEWEST_WRITER_VERSION = 7
MAPPED_ID, PHYSICAL_NAME = b"delta.columnMapping.id", b"delta.columnMapping.physicalName"
DEFAULT_FILE_SIZE = "256MB"


def load(name: str, store: Store = LOCAL) -> DeltaSnapshot:
    if not store.is_local and not is_url(name) and store.filesystem.type_name != "s3":
        raise UsageError(f"{name} is a Delta table: open it as a deltalake.DeltaTable, and pass it")
    if not store.is_local and unquote(name) != name:
        raise UnsupportedError(f"{name}: deltalake would take this path for {unquote(name)}")
    with reporting(name, store.secrets):
        try:
            if store.is_local:
                return _load_local(name)
            if store.filesystem.type_name != "s3":
                return DeltaSnapshot(DeltaTable(name))
            uri = f"s3://{quote(store.path(name), safe='/=+')}"
            return DeltaSnapshot(DeltaTable(uri, storage_options=_s3_options(store)))
        except DeltaError as error:
            if "untagged enum DataType" in str(error):
                raise UnsupportedError(
                    f"{name} has a column type that deltalake cannot read, such as void"
                ) from None
            if not isinstance(error, DeltaProtocolError) and "Unsupported" not in str(error):
                raise
            raise UnsupportedError(f"{name}: {error}") from None


def _load_local(name: str) -> DeltaSnapshot:
    name = os.path.realpath(name)
    if unquote(name) == name and "\\" not in name:
        return DeltaSnapshot(DeltaTable(name))
    # deltalake would take "a%20b" for "a b", so it is shown the log under another name.
    with tempfile.TemporaryDirectory(prefix="pqfmt-") as alias:
        os.symlink(f"{name}/_delta_log", f"{alias}/_delta_log")
        return DeltaSnapshot(DeltaTable(alias), name)


def _s3_options(store: Store) -> dict[str, str]:
    given = store.s3_options()
    options = {
        "aws_access_key_id": given.get("access_key"),
        "aws_secret_access_key": given.get("secret_key"),
        "aws_session_token": given.get("session_token"),
        "aws_region": given.get("region"),
        "aws_endpoint_url": given.get("endpoint"),
        "aws_allow_http": given.get("endpoint", "").startswith("http:") and "true",
        "aws_skip_signature": given.get("anonymous") and "true",
    }
    return {name: value for name, value in options.items() if value}


class DeltaSnapshot:
    def __init__(self, table: DeltaTable, directory: str | None = None) -> None:
        """`directory` is the table's own, if deltalake saw it under an alias."""
        # Its owner may move the table object on at any time, so all of it is read now. The version
        # comes first: whatever is committed after that is checked as a conflict.
        self._table, self._has_alias = table, directory is not None
        self._version: int = table.version()
        self.version: int | None = self._version
        self._protocol, metadata = table.protocol(), table.metadata()
        self._options: dict[str, str] = table._storage_options or {}
        self._properties = metadata.configuration
        self._partition_columns = metadata.partition_columns
        self._mapping = "none"  # The property counts only if the protocol has the feature.
        features = self._protocol.reader_features or ()
        if self._protocol.min_reader_version == 2 or "columnMapping" in features:
            self._mapping = self._properties.get("delta.columnMapping.mode", "none").lower()
        uri = table.table_uri.rstrip("/")
        is_local = uri.startswith("file://")
        self.name = directory or unquote(uri.removeprefix("file://"))
        self._refuse_features(self._protocol.reader_features, READABLE, "read")
        secrets = secrets_among(self._options.items())
        with reporting(self.name, secrets):
            self._refuse_deletion_vectors()
            # The log's own order is not one that rows were written in.
            self._adds = pa.table(table.get_add_actions()).sort_by(
                [("modification_time", "ascending"), ("path", "ascending")]
            )
            self._schema = pa.schema(table.schema().to_arrow())
            self._store = LOCAL if is_local else self._remote_store(secrets)

    def _remote_store(self, secrets: frozenset[str]) -> Store:
        paths = map(unquote, self._adds["path"].to_pylist())
        sizes = dict(zip(paths, self._adds["size_bytes"].to_pylist(), strict=True))
        handler = DeltaStorageHandler(self._table.table_uri, self._options, sizes)
        return Store(pyarrow.fs.PyFileSystem(handler), self.name + "/", secrets, is_write_once=True)

    def _refuse_features(self, features: list[str] | None, known: set[str], verb: str) -> None:
        if unknown := sorted(set(features or ()) - known):
            raise UnsupportedError(
                f"{self.name}: cannot {verb} a Delta table that uses {', '.join(unknown)}"
            )

    def _refuse_deletion_vectors(self) -> None:
        if "deletionVectors" not in (self._protocol.reader_features or ()):
            return
        try:
            has_any = any(it.num_rows for it in self._table.deletion_vectors())
        except Exception as error:
            raise RuntimeError(f"cannot look for deletion vectors: {error}") from None
        if has_any:
            raise UnsupportedError(
                f"{self.name} has deletion vectors (deletionVectors), which are not supported; "
                "REORG TABLE ... APPLY (PURGE) in Spark removes them"
            )

    def _file_name(self, logged: str) -> str:
        """The log has URIs, most of them relative."""
        path = unquote(logged)
        if self._store.is_local and logged.startswith("file:"):
            return "/" + path.removeprefix("file:").lstrip("/")
        if not is_url(logged) and (self._store.is_local or not logged.startswith("/")):
            return posixpath.join(self.name, path)
        if not path.startswith(self.name + "/"):
            raise UnsupportedError(f"{self.name} is a shallow clone: a file lies outside it")
        return path

    def _struct(self, name: str) -> dict[str, Any]:
        """One of the add actions' structs, by the columns' names."""
        if name not in self._adds.column_names:
            return {}
        struct = self._adds[name].combine_chunks()
        arrays = dict(zip(struct.type.names, struct.flatten(), strict=True))
        is_physical = self._mapping != "none" and name != "partition"
        keys = {
            it.name: it.metadata[PHYSICAL_NAME].decode() if is_physical else it.name
            for it in self._schema
            if not pa.types.is_nested(it.type)
        }
        return {column: arrays[key] for column, key in keys.items() if key in arrays}

    def manifest(self) -> Manifest:
        partition = self._struct("partition")
        missing = set(self._partition_columns) - set(partition)
        if missing and self._adds.num_rows:
            raise UnsupportedError(f"{self.name}: deltalake gives no values for {missing}")
        prefix = delta_statistics.string_prefix(self._properties)
        is_widened = any("typeWidening" in it for it in self._protocol.reader_features or ())
        bounds = delta_statistics.true_bounds(
            self._struct("min"), self._struct("max"), prefix, is_widened
        )
        files = file_table(
            list(map(self._file_name, self._adds["path"].to_pylist())),
            self._adds["size_bytes"].combine_chunks(),
            self._adds["num_records"].combine_chunks(),
            partition=partition,
            null_count=self._struct("null_count"),
            **bounds,
        )
        columns = pa.schema(_with_id(it, self._mapping != "none") for it in self._schema)
        if self._mapping != "name":
            return Manifest(self.name, self._store, files, columns)
        names = pa.schema(map(_stored_name, self._schema))
        return Manifest(self.name, self._store, files, columns, names, names_decide=True)

    def open(self, job: Job) -> _native.Input:
        return self.manifest().open(job)

    @cached_property
    def _log(self) -> DeltaLog:
        return DeltaLog(self._store, self.name, self._options, self._version)

    def partitions(self) -> list[Partition]:
        self._refuse_features(self._protocol.writer_features, WRITABLE, "optimize")
        if self._mapping != "none":
            self._refuse_features(["columnMapping"], set(), "optimize")
        if (version := self._protocol.min_writer_version) > NEWEST_WRITER_VERSION:
            self._refuse_features([f"writer version {version}"], set(), "optimize")
        self._log.check_writable()
        whole, values = self.manifest(), self._struct("partition")
        stored = pa.schema(_with_id(it, False) for it in self._schema if it.name not in values)
        adds = self._log.find_adds(self._adds["path"].to_pylist())
        groups = defaultdict(list)
        for row, add in enumerate(adds):
            groups[json.dumps(add["partitionValues"], sort_keys=True)].append(row)
        partitions = []
        for rows in groups.values():
            files = whole.files.select(["path", "size", "rows"]).take(rows)
            directory = posixpath.dirname(files["path"][0].as_py())
            is_inside = directory.startswith(self.name + "/") and ".." not in directory.split("/")
            partitions.append(
                Partition(
                    Manifest(self.name, self._store, files, stored),
                    directory if is_inside else self.name,
                    {name: column[rows[0]] for name, column in values.items()},
                    [adds[row] for row in rows],
                )
            )
        return partitions

    def wanted_layout(self) -> FileLayout:
        get = self._properties.get
        try:
            bloom = Bloom(
                float(get("delta.bloomFilter.fpp", Bloom().fpp)),
                int(get("delta.bloomFilter.numItems", 0)) or None,
            )
        except ValueError as error:
            raise UsageError(
                f"{self.name}: a delta.bloomFilter property is wrong: {error}"
            ) from None
        columns = (it.strip().strip("`") for it in get("delta.bloomFilter.columns", "").split(","))
        size = byte_count("delta.targetFileSize", get("delta.targetFileSize", DEFAULT_FILE_SIZE))
        return {"bloom": dict.fromkeys(filter(None, columns), bloom), "file_size": size}

    def commit(self, replacements: Replacements, layout: FileLayout) -> int:
        version = self._log.commit(replacements, layout, self._properties)
        if not self._has_alias:
            with reporting(self.name, self._store.secrets):
                self._table.update_incremental()
        return version


def _with_id(field: pa.Field, is_mapped: bool) -> pa.Field:
    """Only column mapping's ids count. deltalake also keeps those of the first data it is given."""
    type_, child = field.type, partial(_with_id, is_mapped=is_mapped)
    if pa.types.is_struct(type_):
        type_ = pa.struct(map(child, type_))
    elif pa.types.is_map(type_):
        type_ = pa.map_(child(type_.key_field), child(type_.item_field))
    elif pa.types.is_list(type_):
        type_ = pa.list_(child(type_.value_field))
    given = (field.metadata or {}).get(MAPPED_ID) if is_mapped else None
    return pa.field(field.name, type_, field.nullable, given and {FIELD_ID: given})


def _stored_name(field: pa.Field) -> pa.Field:
    parent = field.type.field(0).type if pa.types.is_map(field.type) else field.type
    children = [_stored_name(parent.field(i)) for i in range(parent.num_fields)]
    metadata = field.metadata or {}
    name = metadata.get(PHYSICAL_NAME, b"").decode() or field.name
    return stored_name(name, int(metadata.get(MAPPED_ID, -1)), children)
