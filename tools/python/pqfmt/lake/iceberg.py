"""An Iceberg table, as pyiceberg reads its metadata."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet
from pyiceberg.catalog import load_catalog
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import PyArrowFileIO, schema_to_pyarrow
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.schema import index_by_id
from pyiceberg.table import DataScan, StaticTable, Table
from pyiceberg.table.sorting import SortDirection
from pyiceberg.transforms import IdentityTransform, UnknownTransform
from pyiceberg.types import NestedField

from pqfmt import _native
from pqfmt._job import Job
from pqfmt.errors import UnsupportedError, UsageError
from pqfmt.lake import iceberg_commit
from pqfmt.lake.iceberg_bounds import arrow_array, describe_files
from pqfmt.lake.table import Partition, Replacements
from pqfmt.layout import Bloom, FileLayout
from pqfmt.stores.manifest import FIELD_ID, Manifest, file_table, stored_name
from pqfmt.stores.store import LOCAL, Store, reporting, secrets_among

BLOOM_ENABLED = "write.parquet.bloom-filter-enabled.column."
BLOOM_FPP = "write.parquet.bloom-filter-fpp.column."
BLOOM_NDV = "write.parquet.bloom-filter-ndv.column."
DEFAULT_FILE_SIZE = 512 << 20
METADATA = ".metadata.json"
HADOOP_VERSION = re.compile(r"/v(\d+)(\.gz)?\.metadata\.json$")


def load_from_catalog(url: str) -> Table:
    """iceberg://CATALOG/NAMESPACE.TABLE, where pyiceberg's configuration describes the catalog."""
    name, _, identifier = url.removeprefix("iceberg://").partition("/")
    with reporting(url, frozenset()):
        catalog = load_catalog(name)
    with reporting(url, secrets_among(catalog.properties.items())):
        return catalog.load_table(identifier)


def load(name: str, store: Store = LOCAL) -> Table:
    """From a metadata file, or from a table's directory."""
    if not name.endswith(METADATA):
        name = _current_metadata(store, name)
    properties = {}
    if store.filesystem.type_name == "s3":
        name, given = f"s3://{store.path(name)}", store.s3_options()
        properties = {
            "s3.access-key-id": given.get("access_key"),
            "s3.secret-access-key": given.get("secret_key"),
            "s3.session-token": given.get("session_token"),
            "s3.region": given.get("region"),
            "s3.endpoint": given.get("endpoint"),
            "s3.anonymous": given.get("anonymous") and "true",
        }
    with reporting(name, store.secrets):
        return StaticTable.from_metadata(name, {key: it for key, it in properties.items() if it})


def _current_metadata(store: Store, directory: str) -> str:
    """A Hadoop table commits by naming a file v1, v2 and so on, and its hint may lag behind. Any
    other file may be left from a commit that failed, unless a hint vouches for it."""
    found = [it for it in store.files_below(f"{directory}/metadata") if it.endswith(METADATA)]
    hadoop = {int(match[1]): it for it in found if (match := HADOOP_VERSION.search(it))}
    if hadoop and len(hadoop) == len(found):
        return hadoop[max(hadoop)]
    if store.exists(f"{directory}/metadata/version-hint.text") and not hadoop:
        return directory  # pyiceberg follows it.
    newest = max(set(found) - set(hadoop.values()), default=f"a *{METADATA}")
    raise UsageError(
        f"{directory}: only the catalog knows which metadata is committed; name the table as "
        f"iceberg://CATALOG/NAMESPACE.TABLE, or a metadata file, such as {newest}"
    )


class IcebergSnapshot:
    def __init__(self, source: Table | DataScan) -> None:
        self._source = source
        scan = source if isinstance(source, DataScan) else source.scan()
        self._metadata = scan.table_metadata
        self.name: str = self._metadata.location
        if scan.row_filter != AlwaysTrue() or scan.limit is not None:
            raise UnsupportedError("a scan's row_filter and limit are not applied: say them in SQL")
        secrets = secrets_among(scan.io.properties.items())
        self._io = (
            scan.io if isinstance(scan.io, PyArrowFileIO) else PyArrowFileIO(scan.io.properties)
        )
        with reporting(self.name, secrets):
            self._schema = scan.projection()
            snapshot = scan.snapshot()
            self.version: int | None = snapshot and snapshot.snapshot_id
            self._files = self._plan(scan)
            scheme, host, _ = self._io.parse_location(self.name)
            self._store = LOCAL
            if scheme != "file":
                prefix = f"{scheme}://{host if scheme in ('hdfs', 'viewfs') else ''}"
                filesystem = self._io.fs_by_scheme(scheme, host)
                self._store = Store(filesystem, prefix, secrets, is_write_once=True)
        for field in index_by_id(self._schema).values():
            if field.initial_default is not None:
                raise self._refusal(f"a default value (initial-default) for {field.name}")

    def _refusal(self, feature: str) -> UnsupportedError:
        return UnsupportedError(f"{self.name} has {feature}, which pqfmt does not support")

    def _plan(self, scan: DataScan) -> list[DataFile]:
        try:
            tasks = list(scan.plan_files())
        except (ValueError, NotImplementedError) as error:
            if "equality deletes" not in str(error):
                raise
            raise self._refusal("equality delete files") from None
        for task in tasks:
            if any(it.file_format == FileFormat.PUFFIN for it in task.delete_files):
                raise self._refusal("deletion vectors")
            if task.delete_files:
                raise self._refusal("position delete files")
            if task.file.file_format != FileFormat.PARQUET:
                raise self._refusal(f"{task.file.file_format.name} data files")
            if task.file.key_metadata:
                raise self._refusal("encrypted data files")
        return [task.file for task in reversed(tasks)]  # The newest manifest is listed first.

    def _file_name(self, location: str) -> str:
        scheme, _, path = self._io.parse_location(location)
        if scheme.rstrip("an") != (self._store.prefix.partition(":")[0] or "file").rstrip("an"):
            raise self._refusal(f"files in a second store ({scheme})")  # s3a and s3n are s3.
        if scheme == "file":  # parse_location would cut a path at "#" or "?".
            return location.removeprefix("file:").removeprefix("//")
        return self._store.prefix + str(path)

    def _stores(self, file: DataFile, field: NestedField) -> bool:
        """Files that came from Hive lack their partition columns. Metrics spare a look inside."""
        if field.field_id in (file.column_sizes or {}):
            return True
        name = self._file_name(file.file_path)
        with (
            reporting(name, self._store.secrets),
            self._store.filesystem.open_input_file(self._store.path(name)) as opened,
        ):
            columns = pyarrow.parquet.read_schema(opened)
        if ids := {(it.metadata or {}).get(FIELD_ID) for it in columns} - {None}:
            return str(field.field_id).encode() in ids
        mapped = [it for it in self._metadata.name_mapping() or () if it.field_id == field.field_id]
        return not set(columns.names).isdisjoint(mapped[0].names if mapped else [field.name])

    def _manifest(self, files: list[DataFile]) -> Manifest:
        columns = schema_to_pyarrow(self._schema)
        listed = file_table(
            [self._file_name(it.file_path) for it in files],
            [it.file_size_in_bytes for it in files],
            [it.record_count for it in files],
            **describe_files(files, self._schema, self._metadata, self._stores),
        )
        mapping = self._metadata.name_mapping()
        names = pa.schema(_stored_names(mapping)) if mapping else None
        return Manifest(self.name, self._store, listed, columns, names)

    def manifest(self) -> Manifest:
        return self._manifest(self._files)

    def open(self, job: Job) -> _native.Input:
        return self.manifest().open(job)

    def partitions(self) -> list[Partition]:
        if isinstance(self._source, StaticTable | DataScan):
            raise UsageError(
                f"{self.name}: an Iceberg commit goes through the catalog, so give a table from "
                "catalog.load_table, or iceberg://CATALOG/NAMESPACE.TABLE"
            )
        if self._metadata.format_version > 2:
            raise self._refusal(f"row lineage (format version {self._metadata.format_version})")
        groups = defaultdict(list)
        for file in self._files:
            groups[file.spec_id, *map(repr, file.partition)].append(file)
        return [self._partition(files) for files in groups.values()]

    def _partition(self, files: list[DataFile]) -> Partition:
        spec, record = self._metadata.specs()[files[0].spec_id], files[0].partition
        for key in spec.fields:
            if isinstance(key.transform, UnknownTransform):
                raise self._refusal(f"an unknown transform for the partition field {key.name}")
        known = index_by_id(self._schema)  # An old spec may outlive its columns.
        fields = spec.partition_type(self._schema).fields
        values = {
            field.name: arrow_array([value], field.field_type)[0]
            for field, key, value in zip(fields, spec.fields, record, strict=True)
            if key.source_id in known
        }
        directory = self._source.location_provider().data_path
        if fields and len(values) == len(fields):
            directory += f"/{spec.partition_to_path(record, self._schema)}"
        return Partition(self._manifest(files), self._file_name(directory), values, files)

    def wanted_layout(self) -> FileLayout:
        get = self._metadata.properties.get
        enabled = [
            key.removeprefix(BLOOM_ENABLED)
            for key, value in self._metadata.properties.items()
            if key.startswith(BLOOM_ENABLED) and value.lower() == "true"
        ]
        codec = get("write.parquet.compression-codec", "zstd").lower()
        level = (
            get("write.parquet.compression-level") if codec in ("zstd", "gzip", "brotli") else None
        )
        codec = {"uncompressed": "none", "lz4_raw": "lz4"}.get(codec, codec)
        try:
            return {
                "bloom": {
                    it: Bloom(
                        float(get(BLOOM_FPP + it, Bloom().fpp)), int(get(BLOOM_NDV + it, 0)) or None
                    )
                    for it in enabled
                },
                "file_size": int(get("write.target-file-size-bytes", DEFAULT_FILE_SIZE)),
                "compression": f"{codec}:{level}" if level else codec,
                "sort": list(self._sort_keys()),
            }
        except ValueError as error:
            raise UsageError(f"{self.name}: a write property is wrong: {error}") from None

    def _sort_keys(self) -> Iterator[tuple[str, str]]:
        """The table's sort order, as far as it is by plain columns."""
        order = self._metadata.sort_order_by_id(self._metadata.default_sort_order_id)
        for key in order.fields if order else ():
            name = self._schema.find_column_name(key.source_id)
            if name is None or not isinstance(key.transform, IdentityTransform):
                return
            yield name, "desc" if key.direction == SortDirection.DESC else "asc"

    def commit(self, replacements: Replacements, layout: FileLayout) -> int:
        # New files are spelled as the table's location is, with or without "file://".
        scheme = "file://" if self.name.startswith("file:") else ""
        removed = [file for partition, _ in replacements for file in partition.entries]
        added = [
            iceberg_commit.data_file(
                scheme + new.name, new.statistics, old.entries[0], self._metadata
            )
            for old, new_files in replacements
            for new in new_files
        ]
        with reporting(self.name, self._store.secrets):
            return iceberg_commit.replace_files(self._source, self._metadata, removed, added)


def _stored_names(mapped_fields: Any) -> list[pa.Field]:
    # A map's key must come before its value, and nothing else depends on the order.
    return [
        stored_name(name, it.field_id, _stored_names(it.fields))
        for it in sorted(mapped_fields, key=lambda it: "key" not in it.names)
        for name in it.names
    ]
