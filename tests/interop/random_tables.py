"""Seeded random Arrow tables, and an exact way to compare them."""

import decimal
import random
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa

INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64()]
INTEGERS += [pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
TIMES = [pa.date32(), pa.time32("ms"), pa.time64("us"), pa.time64("ns"), pa.timestamp("ms")]
TIMES += [pa.timestamp("us", "UTC"), pa.timestamp("ns")]
DECIMALS = [pa.decimal128(4, 2), pa.decimal128(18, 0), pa.decimal128(19, 5), pa.decimal128(38, 9)]
OTHERS = [pa.bool_(), pa.float16(), pa.float32(), pa.float64(), pa.string(), pa.binary()]
LEAVES = [*INTEGERS, *TIMES, *DECIMALS, pa.decimal256(60, 3), *OTHERS, pa.binary(3), pa.binary(20)]

SPECIAL_REALS = [0.0, -0.0, float("nan"), float("inf"), float("-inf")]
PREFIXES = ["", "a", "https://example.com/", "é" * 70, "\U0010ffff" * 40, "\ud7ff" * 50]


def random_field(rng: random.Random, name: str, depth: int) -> pa.Field:
    kind = rng.choice(["leaf", "list", "struct", "map"]) if depth else "leaf"
    if kind == "list":
        type_ = pa.list_(random_field(rng, "element", depth - 1))
    elif kind == "struct":
        type_ = pa.struct([random_field(rng, f"f{i}", depth - 1) for i in range(rng.randint(1, 3))])
    elif kind == "map":
        type_ = pa.map_(
            rng.choice([pa.string(), pa.int32()]), random_field(rng, "value", depth - 1)
        )
    else:
        type_ = rng.choice(LEAVES)
    return pa.field(name, type_, nullable=rng.random() < 0.75)


def integer_range(type_: pa.DataType) -> tuple[int, int]:
    if pa.types.is_decimal(type_):
        return 1 - 10**type_.precision, 10**type_.precision - 1
    if pa.types.is_time(type_):
        return 0, 86400 * {"ms": 10**3, "us": 10**6, "ns": 10**9}[type_.unit] - 1
    if pa.types.is_unsigned_integer(type_):
        return 0, 2**type_.bit_width - 1
    bits = type_.bit_width - (1 if pa.types.is_integer(type_) else 17)
    return -(2**bits), 2**bits - 1


def leaf_maker(rng: random.Random, type_: pa.DataType) -> Callable[[], Any]:
    if pa.types.is_boolean(type_):
        return lambda: rng.random() < 0.5
    if pa.types.is_floating(type_):
        code = {16: "e", 32: "f", 64: "d"}[type_.bit_width]
        return lambda: (
            rng.choice(SPECIAL_REALS)
            if rng.random() < 0.1
            else struct.unpack(code, struct.pack(code, rng.uniform(-100, 100)))[0]
        )
    if pa.types.is_fixed_size_binary(type_):
        return lambda: rng.randbytes(type_.byte_width)
    if pa.types.is_binary(type_):
        return lambda: b"\xff" * rng.choice([0, 0, 140]) + rng.randbytes(rng.randrange(20))
    if pa.types.is_string(type_):
        prefixes = rng.sample(PREFIXES, 2)
        return lambda: rng.choice(prefixes) + "".join(rng.choices("ab\0ü", k=rng.randrange(14)))

    least, greatest = integer_range(type_)
    start, spread = rng.randint(least, greatest), 2 ** rng.randrange(greatest.bit_length() + 2)

    def integer() -> int:
        return max(least, min(greatest, start + rng.randint(-spread, spread)))

    if pa.types.is_decimal(type_):
        return lambda: decimal.Decimal(f"{integer()}e-{type_.scale}")
    return integer


def patterned(rng: random.Random, make: Callable[[], Any]) -> Callable[[], Any]:
    """The same values, perhaps from a small pool and perhaps in runs."""
    pool = [make() for _ in range(rng.choice([0, 0, 1, 5, 300]))]
    stickiness, last = rng.choice([0, 0, 0.97]), make()

    def next_value() -> Any:
        nonlocal last
        if rng.random() >= stickiness:
            last = rng.choice(pool) if pool else make()
        return last

    return next_value


def maker(rng: random.Random, field: pa.Field) -> Callable[[], Any]:
    type_, lengths = field.type, [0, 1, 1, 2, 4]
    make: Callable[[], Any]
    if pa.types.is_map(type_):
        key, item = maker(rng, type_.key_field), maker(rng, type_.item_field)
        make = lambda: list({key(): item() for _ in range(rng.choice(lengths))}.items())  # noqa: E731
    elif pa.types.is_list(type_):
        element = maker(rng, type_.value_field)
        make = lambda: [element() for _ in range(rng.choice(lengths))]  # noqa: E731
    elif pa.types.is_struct(type_):
        members = {member.name: maker(rng, member) for member in type_}
        make = lambda: {name: member() for name, member in members.items()}  # noqa: E731
    else:
        make = patterned(rng, leaf_maker(rng, type_))
    nulls = rng.choice([0, 0.02, 0.3, 0.3, 0.99]) if field.nullable else 0
    return lambda: None if rng.random() < nulls else make()


def random_table(rng: random.Random, fields: list[pa.Field], rows: int) -> pa.Table:
    makers = [maker(rng, field) for field in fields]
    columns = [[make() for _ in range(rows)] for make in makers]
    return pa.table(columns, schema=pa.schema(fields))


def loosened(type_: pa.DataType, times_as_integers: bool) -> pa.DataType:
    """With every field nullable, since pyarrow casts no required field of a NULL struct."""
    loosen = partial(loosened, times_as_integers=times_as_integers)
    if pa.types.is_map(type_):
        return pa.map_(loosen(type_.key_type), loosen(type_.item_type))
    if pa.types.is_list(type_):
        return pa.list_(loosen(type_.value_type))
    if pa.types.is_struct(type_):
        return pa.struct([(member.name, loosen(member.type)) for member in type_])
    if pa.types.is_temporal(type_) and times_as_integers:
        return pa.int32() if type_.bit_width == 32 else pa.int64()
    return type_


def assert_same_values(found: pa.Table, expected: pa.Table) -> None:
    """Unlike Table.equals, this takes NaN for NaN and tells the zeros apart."""
    assert (found.column_names, len(found)) == (expected.column_names, len(expected))
    for field, *columns in zip(expected.schema, found.columns, expected.columns, strict=True):
        # Python's dates and times hold less than Parquet's.
        common, exact = loosened(field.type, False), loosened(field.type, True)
        ours, theirs = (column.cast(common).cast(exact).to_pylist() for column in columns)
        if repr(ours) != repr(theirs):
            row = next(i for i in range(len(ours)) if repr(ours[i]) != repr(theirs[i]))
            raise AssertionError(f"{field}, row {row}: {ours[row]!r} is not {theirs[row]!r}")
