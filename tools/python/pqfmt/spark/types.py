"""Where Spark's types and Parquet's differ."""

from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import types as spark
from pyspark.sql.pandas.types import from_arrow_schema

from pqfmt.errors import DataError, UnsupportedError, UsageError

# Those that Spark reads back from our files as they were. The rest would become numbers or structs.
STORABLE = (
    spark.BooleanType,
    spark.NumericType,
    spark.StringType,
    spark.BinaryType,
    spark.DateType,
    spark.TimestampType,
    spark.TimestampNTZType,
)
WIDER = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
}


def leaf_types(type_: spark.DataType) -> Iterator[spark.DataType]:
    if isinstance(type_, spark.StructType):
        children = [field.dataType for field in type_.fields]
    elif isinstance(type_, spark.MapType):
        children = [type_.keyType, type_.valueType]
    elif isinstance(type_, spark.ArrayType):
        children = [type_.elementType]
    else:
        yield type_
        return
    for child in children:
        yield from leaf_types(child)


def check_storable(schema: spark.StructType) -> None:
    check_names(schema.names)
    for field in schema.fields:
        for leaf in leaf_types(field.dataType):
            if not isinstance(leaf, STORABLE):
                raise UnsupportedError(
                    f"the column '{field.name}' holds Spark's type {leaf.simpleString()}, which "
                    "would not be read back as that; cast it"
                )


def for_spark(field: pa.Field, keeps_ids: bool, is_int96: bool = False) -> pa.Field:
    """The field in the types that Spark has, if it has any that fit."""

    def convert(child: pa.Field) -> pa.Field:
        return for_spark(child, keeps_ids, is_int96)

    type_ = getattr(field.type, "storage_type", field.type)
    if pa.types.is_struct(type_):
        type_ = pa.struct(map(convert, type_))
    elif pa.types.is_map(type_):
        type_ = pa.map_(convert(type_.key_field).with_nullable(False), convert(type_.item_field))
    elif pa.types.is_list(type_) or pa.types.is_large_list(type_):
        type_ = pa.list_(convert(type_.value_field))
    elif pa.types.is_timestamp(type_):
        if is_int96 and type_ == pa.timestamp("ns"):
            type_ = pa.timestamp("us", "UTC")
        elif type_.unit != "ns":  # `narrow` takes those, because the library would cut them short.
            type_ = pa.timestamp("us", type_.tz)
    elif pa.types.is_fixed_size_binary(type_):
        type_ = pa.binary()
    metadata = field.metadata if keeps_ids else None
    return pa.field(field.name, WIDER.get(type_, type_), metadata=metadata)


def narrow(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """The batch in exactly Spark's types, unless a value would change."""
    columns = []
    for column, field in zip(batch.columns, schema, strict=True):
        try:
            columns.append(column.cast(field.type))
        except pa.ArrowInvalid as error:
            raise DataError(f"the column '{field.name}' does not fit Spark: {error}") from None
    return pa.record_batch(columns, schema.names)


def check_names(names: list[str]) -> None:
    if not names:
        raise UsageError("there must be at least one column")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UsageError(f"the column '{repeated[0]}' is there twice, which Spark cannot read")


def _spark_has(type_: pa.DataType) -> bool:
    lacking = pa.types.is_time, pa.types.is_interval, pa.types.is_decimal256
    children = (type_.field(i).type for i in range(type_.num_fields))
    return not any(test(type_) for test in lacking) and all(map(_spark_has, children))


def spark_schema(schema: pa.Schema) -> spark.StructType:
    for field in schema:
        if not _spark_has(field.type):
            raise UnsupportedError(
                f"Spark has no type for the column '{field.name}', of {field.type}; leave it out "
                "with `columns`"
            )
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)
