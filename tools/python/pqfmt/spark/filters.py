"""The filters that Spark pushes, as conditions that are safe to skip rows by."""

from datetime import UTC, date, datetime
from decimal import Decimal

from pyspark.sql import datasource as spark

from pqfmt._job import quoted

# Filters pass through java.sql's types, whose calendar lacks some days, and whose time zones differ
# from Spark's before they were standardized.
CALENDAR_REFORM, STANDARD_TIME = 1582, 1900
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
        case date(year=year) if year <= CALENDAR_REFORM:
            return None
        case datetime(tzinfo=None):
            return f"TIMESTAMP_NTZ '{value}'"
        case datetime(year=year) if year <= STANDARD_TIME:
            return None
        case datetime():
            return f"TIMESTAMP '{value.astimezone(UTC)}'"
        case date():
            return f"DATE '{value}'"
    return None
