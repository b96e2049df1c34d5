"""The `replace` snapshot of an Iceberg table, built from pyiceberg's writers.

pyiceberg itself offers only an overwrite, which tells incremental readers that rows changed, and
which does not check that the files it removes are still there.
"""

import itertools
import uuid
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from pyiceberg.conversions import to_bytes
from pyiceberg.exceptions import BadRequestError, CommitFailedException
from pyiceberg.io.pyarrow import MetricModeTypes, compute_statistics_plan
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestFile,
    write_manifest,
    write_manifest_list,
)
from pyiceberg.schema import index_by_id
from pyiceberg.table import Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.refs import MAIN_BRANCH
from pyiceberg.table.snapshots import (
    Operation,
    Snapshot,
    SnapshotSummaryCollector,
    Summary,
    update_snapshot_summaries,
)
from pyiceberg.table.update import (
    AddSnapshotUpdate,
    AssertRefSnapshotId,
    AssertTableUUID,
    SetSnapshotRefUpdate,
)
from pyiceberg.types import DecimalType, StringType
from pyiceberg.utils.truncate import truncate_upper_bound_binary_string

from pqfmt import _native
from pqfmt.errors import ConflictError, StorageError, UnsupportedError
from pqfmt.lake.statistics import ColumnStatistics, FileStatistics, above_prefix
from pqfmt.lake.table import COMMIT_ATTEMPTS
from pqfmt.stores.manifest import FIELD_ID


def data_file(path: str, file: FileStatistics, like: DataFile, metadata: TableMetadata) -> DataFile:
    """A new file in the partition of `like`, with the metrics that the table asks for."""
    plan = compute_statistics_plan(metadata.schema(), metadata.properties)
    metrics: dict[str, dict[int, Any]] = defaultdict(dict)
    for column in file.columns:
        field_id = int(column.leaf.field.metadata[FIELD_ID])
        mode, type_ = plan[field_id].mode, plan[field_id].iceberg_type
        known: dict[str, Any] = {"column_sizes": column.size}
        if mode.type != MetricModeTypes.NONE:
            known |= {"value_counts": column.values, "null_value_counts": column.nulls}
            known["nan_value_counts"] = column.nans
        if (
            mode.type in (MetricModeTypes.TRUNCATE, MetricModeTypes.FULL)
            and column.lower is not None
        ):
            known["lower_bounds"], known["upper_bounds"] = _bounds(column, type_, mode.length)
        for name, value in known.items():
            if value is not None:
                metrics[name][field_id] = value
    made = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=path,
        file_format=FileFormat.PARQUET,
        partition=like.partition,
        record_count=file.rows,
        file_size_in_bytes=file.size,
        split_offsets=file.row_group_offsets,
        **metrics,
    )
    made.spec_id = like.spec_id
    return made


def _bounds(column: ColumnStatistics, type_: Any, length: int | None) -> tuple[Any, Any]:
    lower, upper = column.lower, column.upper
    if isinstance(type_, DecimalType):
        lower, upper = Decimal(f"{lower}e-{type_.scale}"), Decimal(f"{upper}e-{type_.scale}")
    elif isinstance(type_, StringType):
        try:
            lower, upper = lower.decode()[:length], upper.decode()
        except UnicodeDecodeError:
            return None, None
        if length and len(upper) > length:
            upper = above_prefix(upper[:length])
    elif isinstance(lower, bytes):
        if str(type_) == "binary":
            return lower[:length], truncate_upper_bound_binary_string(upper, length)
        return lower, upper
    return to_bytes(type_, lower), None if upper is None else to_bytes(type_, upper)


def replace_files(
    table: Table, base: TableMetadata, removed: list[DataFile], added: list[DataFile]
) -> int:
    for _ in range(COMMIT_ATTEMPTS):
        table.refresh()
        attempt = _Attempt(table, base)
        try:
            snapshot = attempt.write_snapshot(removed, added)
            attempt.commit(snapshot)
        except CommitFailedException:
            if not table.refresh().metadata.snapshot_by_id(attempt.snapshot_id):
                attempt.discard()
                continue
        table.refresh()
        return attempt.snapshot_id
    raise StorageError(f"{base.location}: other writers kept committing first; try again")


def _delete_files(snapshot: Snapshot, io: Any) -> set[str]:
    manifests = (it for it in snapshot.manifests(io) if it.content == ManifestContent.DELETES)
    return {entry.data_file.file_path for it in manifests for entry in it.fetch_manifest_entry(io)}


class _Attempt:
    """One try at committing on top of the table's current snapshot."""

    def __init__(self, table: Table, base: TableMetadata) -> None:
        self._table, self._base, self._metadata = table, base, table.metadata
        self._parent = self._metadata.current_snapshot()
        self._codec = self._metadata.properties.get("write.avro.compression-codec", "gzip")
        self._written: list[str] = []
        self.snapshot_id: int = self._metadata.new_snapshot_id()

    def _conflict(self, change: str) -> ConflictError:
        return ConflictError(
            f"{self._base.location}: meanwhile, another writer {change}; try again"
        )

    def _new_output(self, name: str) -> Any:
        self._written.append(self._table.location_provider().new_metadata_location(name))
        return self._table.io.new_output(self._written[-1])

    def discard(self) -> None:
        for location in self._written:
            self._table.io.delete(location)

    def _current_entries(self, removed: set[str]) -> list[tuple[ManifestFile, list[ManifestEntry]]]:
        """Fails unless the rows of the removed files are as they were."""
        if self._metadata.table_uuid != self._base.table_uuid or not self._parent:
            raise self._conflict("replaced the table")
        if self._metadata.format_version != self._base.format_version:
            raise self._conflict("changed the format version")
        io = self._table.io
        current = [(it, it.fetch_manifest_entry(io)) for it in self._parent.manifests(io)]
        if gone := removed - {it.data_file.file_path for _, entries in current for it in entries}:
            raise self._conflict(f"deleted or changed rows in {min(gone)}")
        # Not by sequence number: setting the current snapshot can bring back older ones.
        if _delete_files(self._parent, io) - _delete_files(self._base.current_snapshot(), io):
            raise self._conflict("added delete files")
        return current

    def _manifests(self, removed: set[str], added: list[DataFile]) -> Iterator[ManifestFile]:
        current = self._current_entries(removed)
        by_spec = itertools.groupby(sorted(added, key=lambda it: it.spec_id), lambda it: it.spec_id)
        for spec_id, files in by_spec:
            with self._manifest_writer(spec_id) as writer:
                for file in files:
                    writer.add(
                        ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, data_file=file)
                    )
            yield writer.to_manifest_file()
        for manifest, entries in current:
            if removed.isdisjoint(it.data_file.file_path for it in entries):
                yield from [manifest] if entries else []
                continue
            with self._manifest_writer(manifest.partition_spec_id) as writer:
                for entry in entries:
                    (writer.delete if entry.data_file.file_path in removed else writer.existing)(
                        entry
                    )
            rewritten = writer.to_manifest_file()
            kept = [it for it in entries if it.data_file.file_path not in removed]
            if any(not it.sequence_number for it in kept):  # pyiceberg takes 0 for none.
                rewritten.min_sequence_number = 0
            yield rewritten

    def _schema_for(self, spec_id: int) -> Any:
        """The newest that has the spec's columns, which may have been dropped since."""
        sources = {it.source_id for it in self._metadata.specs()[spec_id].fields}
        schemas = [self._metadata.schema(), *reversed(self._metadata.schemas)]
        for schema in schemas:
            if sources <= index_by_id(schema).keys():
                return schema
        raise UnsupportedError(
            f"{self._base.location}: no schema has the columns of partition spec {spec_id}"
        )

    def _manifest_writer(self, spec_id: int) -> Any:
        return write_manifest(
            self._metadata.format_version,
            self._metadata.specs()[spec_id],
            self._schema_for(spec_id),
            self._new_output(f"{uuid.uuid4()}-m0.avro"),
            self.snapshot_id,
            self._codec,
        )

    def _summary(self, removed: list[DataFile], added: list[DataFile]) -> Summary:
        collector, specs = SnapshotSummaryCollector(), self._metadata.specs()
        schemas = {it: self._schema_for(it) for it in {file.spec_id for file in removed}}
        for collect, files in (collector.remove_file, removed), (collector.add_file, added):
            for file in files:
                collect(file, schemas[file.spec_id], specs[file.spec_id])
        # pyiceberg adds up the totals only for the operations that it performs.
        draft = Summary(Operation.OVERWRITE, **collector.build())
        if self._parent.summary:  # Version 1 may have none, which does not mean totals of zero.
            draft = update_snapshot_summaries(draft, self._parent.summary)
        engine = {"engine-name": "pqfmt", "engine-version": _native.version}
        return Summary(Operation.REPLACE, **draft.additional_properties, **engine)

    def write_snapshot(self, removed: list[DataFile], added: list[DataFile]) -> Snapshot:
        manifests = list(self._manifests({it.file_path for it in removed}, added))
        sequence_number = self._metadata.next_sequence_number()
        output = self._new_output(f"snap-{self.snapshot_id}-0-{uuid.uuid4()}.avro")
        with write_manifest_list(
            self._metadata.format_version,
            output,
            self.snapshot_id,
            self._parent.snapshot_id,
            sequence_number,
            self._codec,
        ) as writer:
            writer.add_manifests(manifests)
        return Snapshot(
            snapshot_id=self.snapshot_id,
            parent_snapshot_id=self._parent.snapshot_id,
            sequence_number=sequence_number,
            manifest_list=output.location,
            summary=self._summary(removed, added),
            schema_id=self._metadata.current_schema_id,
        )

    def commit(self, snapshot: Snapshot) -> None:
        branch = self._metadata.refs[MAIN_BRANCH].model_dump() | {"snapshot-id": self.snapshot_id}
        requirements = (
            AssertTableUUID(uuid=self._metadata.table_uuid),
            AssertRefSnapshotId(ref=MAIN_BRANCH, snapshot_id=self._parent.snapshot_id),
        )
        updates = (
            AddSnapshotUpdate(snapshot=snapshot),
            SetSnapshotRefUpdate(ref_name=MAIN_BRANCH, **branch),
        )
        try:
            self._table.catalog.commit_table(self._table, requirements, updates)
        except (ValueError, BadRequestError) as error:
            if "sequence number" not in str(error):
                raise
            raise CommitFailedException(error) from None  # A commit to another branch took it.
