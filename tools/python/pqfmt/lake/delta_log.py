"""The OPTIMIZE commit to a Delta log.

deltalake's API commits others' files only as an append or an overwrite. An overwrite would drop
concurrent appends, and tell streaming readers that every row changed. So the commit is made here.
"""

import json
import os
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet

from pqfmt import _native
from pqfmt._job import names, needing
from pqfmt.errors import ConflictError, DataError, StorageError, UnsupportedError
from pqfmt.lake import delta_statistics
from pqfmt.lake.table import COMMIT_ATTEMPTS, Replacements
from pqfmt.layout import FileLayout
from pqfmt.stores.store import Store, flush, reporting

Action = dict[str, Any]


def _now() -> int:
    return time.time_ns() // 1_000_000


class DeltaLog:
    def __init__(self, store: Store, root: str, options: Mapping[str, str], base: int) -> None:
        """`base` is the version whose files are rewritten."""
        self._store = store
        self._root = root
        self._directory = f"{root}/_delta_log"
        self._base = base
        self._base_entry = self._read_base()
        # deltalake takes an option in either case, with or without "aws_", or as a variable.
        given = [it for it in os.environ.items() if it[0].startswith("AWS_")] + [*options.items()]
        self._options = {name.lower().removeprefix("aws_"): value for name, value in given}

    def _read_base(self) -> bytes | None:
        name = self._entry(self._base)
        return self._store.read(name) if self._store.exists(name) else None

    def check_writable(self) -> None:
        if self._store.is_local:
            return
        if not self._root.startswith(("s3://", "s3a://")):
            raise UnsupportedError(f"{self._root}: Delta commits need a local disk or S3")
        if self._options.get("s3_locking_provider"):
            raise UnsupportedError(f"{self._root}: a locking provider (DynamoDB) is not supported")
        self._s3()

    def find_adds(self, paths: list[str]) -> list[Action]:
        """Each file's add action. deltalake gives its partition values only as parsed."""
        found: dict[str, Action | None] = dict.fromkeys(map(unquote, paths))
        missing = len(found)
        for add in self._adds_newest_first() if paths else ():
            if found.get(unquote(add["path"]), add) is None:
                add["partitionValues"] = dict(add.get("partitionValues") or {})
                found[unquote(add["path"])] = add
                if not (missing := missing - 1):
                    break
        if missing:
            raise DataError(
                f"{self._directory} no longer has version {self._base}; load the table anew"
            )
        return list(filter(None, found.values()))

    def _adds_newest_first(self) -> Iterator[Action]:
        files = list(self._store.files_below(self._directory))
        numbered = [(re.search(r"_delta_log/(\d{20})\.[^/]*$", it), it) for it in reversed(files)]
        wanted = [name for number, name in numbered if number and int(number[1]) <= self._base]
        for name in wanted + [it for it in files if "/_sidecars/" in it]:
            if name.endswith(".json"):
                yield from filter(None, (it.get("add") for it in self._actions(name)))
            elif name.endswith(".parquet"):
                file = pyarrow.parquet.ParquetFile(pa.BufferReader(self._store.read(name)))
                for batch in file.iter_batches(
                    columns=["add.path", "add.partitionValues", "add.size"]
                ):
                    yield from filter(None, (it.get("add") for it in batch.to_pylist()))

    def _actions(self, name: str) -> list[Action]:
        return [json.loads(line) for line in self._store.read(name).splitlines() if line.strip()]

    def commit(
        self,
        replacements: Replacements,
        layout: FileLayout,
        properties: Mapping[str, str],
    ) -> int:
        base = self._base
        actions = list(self._describe(base, replacements, layout, properties))
        removed = {unquote(it["remove"]["path"]) for it in actions if "remove" in it}
        version = base + 1
        if self._base_entry is None or self._read_base() != self._base_entry:
            raise ConflictError(
                f"{self._root}: version {base} has expired or been replaced; load the table anew"
            )
        for _ in range(COMMIT_ATTEMPTS):
            while self._store.exists(self._entry(version)):
                others = self._actions(self._entry(version))
                if others == actions:  # Ours arrived, though its answer did not.
                    return version
                self._check_conflict(version, others, removed)
                version += 1
            if properties.get("delta.enableInCommitTimestamps", "").lower() == "true":
                actions[0]["commitInfo"]["inCommitTimestamp"] = self._time_after(version - 1)
            text = "".join(json.dumps(it) + "\n" for it in actions).encode()
            if self._create(self._entry(version), text):
                return version
        raise StorageError(f"{self._root}: other writers kept committing first; try again")

    def _entry(self, version: int) -> str:
        return f"{self._directory}/{version:020}.json"

    def _time_after(self, version: int) -> int:
        """In-commit timestamps must ascend, whatever the writers' clocks say."""
        first = self._actions(self._entry(version))[0]
        return max(_now(), int(first.get("commitInfo", {}).get("inCommitTimestamp", 0)) + 1)

    def _check_conflict(self, version: int, actions: list[Action], removed: set[str]) -> None:
        for action in actions:
            file = action.get("remove") or action.get("add")
            if action.get("metaData") or action.get("protocol"):
                change = "changed the table's schema, properties or protocol"
            elif file and unquote(file["path"]) in removed:
                change = f"deleted or changed rows in {file['path']}"
            else:
                continue
            raise ConflictError(f"{self._root}: meanwhile, version {version} {change}; try again")

    def _describe(
        self,
        base: int,
        replacements: Replacements,
        layout: FileLayout,
        properties: Mapping[str, str],
    ) -> Iterator[Action]:
        now = _now()
        yield {
            "commitInfo": {
                "timestamp": now,
                "operation": "OPTIMIZE",
                "operationParameters": {"zOrderBy": json.dumps(names(layout.get("zorder")))},
                "readVersion": base,
                "isolationLevel": "SnapshotIsolation",
                "isBlindAppend": False,
                "engineInfo": f"pqfmt/{_native.version}",
                "txnId": str(uuid.uuid4()),
            }
        }
        for partition, new_files in replacements:
            values = partition.entries[0]["partitionValues"]
            removal = {"dataChange": False, "deletionTimestamp": now}
            if None not in values.values():  # A NULL here would break deltalake's vacuum.
                removal |= {"partitionValues": values, "extendedFileMetadata": True}
            for old in partition.entries:
                yield {"remove": {"path": old["path"], "size": old["size"], **removal}}
            for new in new_files:
                yield {
                    "add": {
                        "path": quote(new.name.removeprefix(self._root + "/"), safe="/="),
                        "size": new.statistics.size,
                        "modificationTime": now,
                        "stats": delta_statistics.to_json(new.statistics, properties),
                        "partitionValues": values,
                        "dataChange": False,
                    }
                }

    def _create(self, name: str, text: bytes) -> bool:
        """Makes the file appear whole, unless it exists."""
        with reporting(name, self._store.secrets):
            return self._link(name, text) if self._store.is_local else self._put(name, text)

    def _link(self, name: str, text: bytes) -> bool:
        draft = f"{self._directory}/.{uuid.uuid4()}.tmp"
        try:
            with open(draft, "xb") as file:
                file.write(text)
            flush(draft)
            os.link(draft, name)
        except FileExistsError:
            return False
        finally:
            self._store.discard([draft])
        flush(self._directory)
        return True

    def _put(self, name: str, text: bytes) -> bool:
        bucket, _, key = name.partition("://")[2].partition("/")
        client = self._s3()
        try:
            client.put_object(Bucket=bucket, Key=key, Body=text, IfNoneMatch="*")
        except client.exceptions.ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] in (409, 412):
                return False
            raise
        return True

    def _s3(self) -> Any:
        """pyarrow.fs has no conditional write."""
        with needing("delta"):
            import boto3
        get = self._options.get
        with reporting(self._root, self._store.secrets):
            return boto3.Session(profile_name=get("profile")).client(
                "s3",
                endpoint_url=get("endpoint") or get("endpoint_url"),
                region_name=get("region"),
                aws_access_key_id=get("access_key_id"),
                aws_secret_access_key=get("secret_access_key"),
                aws_session_token=get("session_token") or get("token"),
            )
