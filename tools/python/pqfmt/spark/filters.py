"""The filters that Spark pushes, as conditions that are safe to skip rows by."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

from pyspark.sql import datasource as spark

from pqfmt._job import quoted

TEMPLATES = {
    spark.EqualTo: "{} = {}",
    spark.EqualNullSafe: "{} <=> {}",
    spark.GreaterThan: "{} > {}",
    spark.GreaterThanOrEqual: "{} >= {}",
    spark.LessThan: "{} < {}",
    spark.LessThanOrEqual: "{} <= {}",
    spark.In: "{} IN ({})",
    spark.IsNull: "{} IS NULL",
    spark.IsNotNull: "{} IS NOT NULL",
    spark.StringStartsWith: "startswith({}, {})",
    spark.StringEndsWith: "endswith({}, {})",
    spark.StringContains: "contains({}, {})",
}


def to_sql(pushed: spark.Filter) -> str | None:
    """None for a filter or a value of some other kind."""
    if isinstance(pushed, spark.Not):
        inner = to_sql(pushed.child)
        return inner and f"NOT ({inner})"
    if type(pushed) not in TEMPLATES:
        return None
    values = pushed.value if isinstance(pushed, spark.In) else [getattr(pushed, "value", None)]
    literals = [it for it in map(_literal, values) if it is not None]
    if len(literals) < len(values):
        return None
    column = ".".join(map(quoted, pushed.attribute))
    return TEMPLATES[type(pushed)].format(column, ", ".join(literals))


def _literal(value: object) -> str | None:
    match value:
        case None:
            return "NULL"
        case int():
            return str(value)
        case float():
            return f"CAST('{value!r}' AS DOUBLE)"
        case Decimal():
            return f"{value:f}"
        case str():
            return (
                "'" + value.replace("\\", "\\\\").replace("'", "''").replace("\0", r"\u0000") + "'"
            )
        case bytes() | bytearray():
            return f"X'{value.hex()}'"
        case datetime(tzinfo=None):
            return f"TIMESTAMP_NTZ '{value}'"
        case datetime():
            return f"TIMESTAMP '{value.astimezone(UTC)}'"
        case date():
            return f"DATE '{value}'"
    return None


def remember(history: Path, conditions: list[str]) -> list[list[str]]:
    """Adds one scan's conditions to those of all scans of the DataFrame, and returns them all.

    Spark 4.1 keeps one reader for a DataFrame, the last that was given filters, and uses it for
    every scan: in later queries, and on both sides of a union or a join. So a reader must yield the
    rows that any scan so far wants. Spark then applies each scan's filters itself.

    That is sound only while queries are planned one at a time: a reader that knows fewer scans must
    not reach Spark after this one, and nothing here can tell when it has.
    """
    if conditions not in _recall(history):
        with history.open("ab", buffering=0) as file:
            file.write(json.dumps(conditions).encode() + b"\n")
    return _recall(history)


def _recall(history: Path) -> list[list[str]]:
    whole_lines = history.read_bytes().split(b"\n")[:-1] if history.exists() else []
    return [json.loads(line) for line in whole_lines]
