"""Random expressions, each written for pqquery and for DuckDB."""

from dataclasses import dataclass
from random import Random

from interop.random_sql import tables
from support.peers import sql_string

KINDS = ["int", "decimal", "real", "string", "date", "timestamp", "bool"]
COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]
PATTERNS = ["a%", "%a", "%b%", "a_c", "_", "%", "ab", "a%c", "%a_", "_%é", "a p%w _", "é%", "%1%2"]


@dataclass(frozen=True)
class Sql:
    ours: str
    duck: str


@dataclass(frozen=True)
class Column:
    name: str
    kind: str


def sql(template: str, *parts: Sql | str) -> Sql:
    """Fills a template, which is `ours ~~ DuckDB's` where the two spell a thing differently."""
    ours, _, duck = template.partition(" ~~ ")
    both = [part if isinstance(part, Sql) else Sql(part, part) for part in parts]
    return Sql(ours.format(*(p.ours for p in both)), (duck or ours).format(*(p.duck for p in both)))


def joined(parts: list[Sql], separator: str = ", ") -> Sql:
    return sql(separator.join(["{}"] * len(parts)), *parts)


# For each kind of result: a template, and its arguments' kinds. A kind after ' is a literal.
CALLS = {
    "int": [
        ("({} + {}) ~~ (CAST({} AS BIGINT) + {})", "int int"),
        ("({} - {}) ~~ (CAST({} AS BIGINT) - {})", "int int"),
        ("({} * 2 * 3) ~~ (CAST({} AS BIGINT) * 6)", "int"),
        ("(10 - 2 * {} + 1 + 2) ~~ (13 - 2 * CAST({} AS BIGINT))", "int"),
        ("({} % 7)", "int"),
        ("({} % nullif({}, 0)) ~~ (CAST({} AS BIGINT) % nullif({}, 0))", "int int"),
        ("(CASE WHEN {0} <> 0 THEN 99 div {0} END) ~~ (99 // nullif({0}, 0))", "int"),
        ("abs(CAST({} AS BIGINT))", "int"),
        ("(-CAST({} AS BIGINT))", "int"),
        ("TRY_CAST({} AS TINYINT)", "int"),
        ("CAST({} AS INT)", "bool"),
        ("CAST({} AS BIGINT) ~~ CAST(trunc({}) AS BIGINT)", "decimal"),
        ("length({})", "string"),
        ("instr({}, {})", "string 'string"),
        ("year({})", "date"),
        ("year({})", "timestamp"),
        ("month({})", "date"),
        ("quarter({})", "timestamp"),
        ("hour({})", "timestamp"),
        ("weekofyear({})", "date"),
        ("dayofweek({}) ~~ (dayofweek({}) + 1)", "date"),
        ("datediff({}, {}) ~~ ({} - {})", "date date"),
        ("size(split({}, 'a')) ~~ len(string_split({}, 'a'))", "string"),
    ],
    "decimal": [
        ("({} + {})", "decimal decimal"),
        ("({} - {})", "decimal int"),
        ("({} * {})", "decimal 'decimal"),
        ("(1 - {})", "decimal"),
        ("round({}, 1)", "decimal"),
        ("floor({})", "decimal"),
        ("ceil({})", "decimal"),
        ("CAST({} AS DECIMAL(14,1))", "decimal"),
        ("CAST({} AS DECIMAL(24,2))", "int"),
    ],
    "real": [
        ("(CAST({} AS DOUBLE) + {})", "real real"),
        ("(CAST({} AS DOUBLE) * 2)", "real"),
        ("({} / 4) ~~ (CAST({} AS DOUBLE) / 4)", "real"),
        ("(-{})", "real"),
        ("abs({})", "real"),
        ("CAST({} % 1000 AS DOUBLE)", "int"),
    ],
    "string": [
        ("upper({})", "string"),
        ("lower({})", "string"),
        ("trim({})", "string"),
        ("reverse({})", "string"),
        ("({} || {})", "string string"),
        ("substring({}, 1, 2)", "string"),
        ("substring({}, 2)", "string"),
        ("left({}, 1)", "string"),
        ("right({}, 2)", "string"),
        ("replace({}, 'a', 'éé')", "string"),
        ("lpad({}, 14, 'xé')", "string"),
        ("split_part({}, ' ', 2)", "string"),
        ("element_at(split({}, 'a'), -1) ~~ string_split({}, 'a')[-1]", "string"),
        ("regexp_extract({}, '([a-c]+)', 1)", "string"),
        ("CAST({} AS STRING)", "int"),
        ("CAST({} AS STRING)", "date"),
    ],
    "date": [
        ("CAST({} AS DATE)", "timestamp"),
        ("date_add({}, 14) ~~ ({} + 14)", "date"),
        ("({} - INTERVAL 1 MONTH) ~~ CAST({} - INTERVAL 1 MONTH AS DATE)", "date"),
        ("trunc({}, 'month') ~~ CAST(date_trunc('month', {}) AS DATE)", "date"),
        ("last_day({})", "date"),
    ],
    "timestamp": [
        ("CAST({} AS TIMESTAMP_NTZ) ~~ CAST({} AS TIMESTAMP)", "date"),
        ("({} + INTERVAL 12 HOURS)", "timestamp"),
        ("({} - INTERVAL 1 MONTH)", "timestamp"),
        ("date_trunc('hour', {})", "timestamp"),
        ("date_trunc('week', {}) ~~ CAST(date_trunc('week', {}) AS TIMESTAMP)", "timestamp"),
    ],
    "bool": [
        ("({} AND {})", "bool bool"),
        ("({} AND {})", "bool bool"),
        ("({} OR {})", "bool bool"),
        ("({} OR {})", "bool bool"),
        ("(NOT {})", "bool"),
        ("(({0} AND {1}) OR ({2} AND {0}))", "bool bool bool"),
        ("({0} OR NOT {0})", "bool"),
        ("({0} AND ({1} OR {0}))", "bool bool"),
        ("({} IS TRUE)", "bool"),
        ("({} IS NOT FALSE)", "bool"),
        ("({0} <> 0 AND 99 div {0} > 20) ~~ ({0} <> 0 AND 99 // {0} > 20)", "int"),
    ],
}
CHOICES = [
    ("coalesce({}, {})", "= ="),
    ("coalesce({}, {})", "= '="),
    ("nullif({}, {})", "= '="),
    ("greatest({}, {})", "= ="),
    ("IF({}, {}, {})", "bool = ="),
    ("IF({}, {}, {})", "bool '= '="),
    ("(CASE WHEN {} THEN {} WHEN {} THEN {} END)", "bool = bool '="),
]
# Functions that keep order, and that DuckDB rounds otherwise or lacks: their argument's kind, and
# the kinds to compare them with. Tests of these are checked against a run without rules.
UNSHARED = "no_equivalent()"
MONOTONE = [
    ("round({} / 3, 1)", "real", "real decimal"),
    ("CAST({} * 0.1 AS FLOAT)", "real", "real decimal"),
    ("({} + 0.1)", "real", "real int"),
    ("CAST({} AS FLOAT)", "int", "int real"),
    ("CAST({} AS DOUBLE)", "decimal", "decimal real"),
    ("({} / -3)", "decimal", "decimal int"),
    ("floor({} / 7)", "int", "int decimal"),
    ("round({}, -1)", "int", "int"),
    ("(2.5 - {})", "int", "decimal real"),
    ("add_months({}, 1)", "date", "date timestamp"),
    ("timestamp_seconds(unix_seconds({}))", "timestamp", "timestamp"),
    ("date({} - INTERVAL 12 HOURS)", "timestamp", "date timestamp"),
]
# The kinds that one may be compared with.
COMPARABLE = {"int": ["decimal"], "decimal": ["int"], "date": ["timestamp"], "timestamp": ["date"]}
# The tables' own values, and some between and beyond them.
LITERALS = {
    "int": [f"({n})" for n in [*range(-2, 26), 127, 128, 300, 2024, *tables.SPARSE[::2]]],
    "decimal": [f"({n:.2f})" for n in tables.DECIMALS] + ["1.255", "1.3", "2.5"],
    "real": [f"CAST('{x}' AS DOUBLE)" for x in [*tables.REALS, *tables.SPECIAL_REALS, 1.125]],
    "string": [sql_string(text) for text in tables.STRINGS],
    "date": [f"DATE '{date}'" for date in tables.DATES],
    "timestamp": [f"TIMESTAMP '{ts}'" for ts in [*tables.TIMESTAMPS, "2024-02-29 00:00:00.0004"]],
    "bool": ["true", "false"],
}
TYPE_NAMES = {"int": "INT", "decimal": "DECIMAL(9,2)", "real": "DOUBLE", "bool": "BOOLEAN"}


class Expressions:
    """Makes expressions over some columns."""

    def __init__(self, random: Random, columns: list[Column]) -> None:
        self.random = random
        self.columns = columns

    def literal(self, kind: str) -> Sql:
        if self.random.random() < 0.03:
            return sql("CAST(NULL AS {})", TYPE_NAMES.get(kind, kind))
        return sql("{}", self.random.choice(LITERALS[kind]))

    def column(self, kind: str) -> Sql:
        names = [column.name for column in self.columns if column.kind == kind]
        return sql(self.random.choice(names)) if names else self.literal(kind)

    def any_kind(self) -> str:
        return self.random.choice(self.columns).kind

    def value(self, kind: str, depth: int) -> Sql:
        if kind == "bool" and self.random.random() < (0.85 if depth <= 0 else 0.3):
            return self.test(depth)
        if depth <= 0 or self.random.random() < 0.15:
            return self.column(kind) if self.random.random() < 0.93 else self.literal(kind)
        template, kinds = self.random.choice(CHOICES if self.random.random() < 0.2 else CALLS[kind])
        args = [
            self.literal(name[1:]) if name[0] == "'" else self.value(name, depth - 1)
            for name in kinds.replace("=", kind).split()
        ]
        return sql(template, *args)

    def test(self, depth: int) -> Sql:
        """A test of one value, mostly against literals, as a scan could apply it."""
        pick = self.random.choice
        if self.random.random() < 0.04:
            template, argument, others = pick(MONOTONE)
            subject = sql(f"{template} ~~ {UNSHARED}", self.column(argument))
            return sql("({} {} {})", subject, pick(COMPARISONS), self.literal(pick(others.split())))
        kind = self.any_kind()
        inner = pick([0, 0, 1, depth - 1])
        subject = (
            self.column(kind)
            if kind == "bool" and depth <= 0
            else self.value(kind, min(inner, depth) if kind != "bool" else depth - 1)
        )
        other = pick([kind, kind, *COMPARABLE.get(kind, [])])
        items = [self.literal(other) for _ in range(pick([3, 4, 12]))]
        negation = pick(["", "", "NOT "])
        shape = self.random.randrange(11)
        if shape == 0:
            return sql("({} IS {}NULL)", subject, negation)
        if shape == 1:
            return sql("({} {}IN ({}))", subject, negation, joined(items[pick([0, 0, 2]) :]))
        if shape == 2:
            return sql("({} {}BETWEEN {} AND {})", subject, negation, *items[:2])
        if shape == 3:
            tests = [sql("({} {} {})", subject, pick(COMPARISONS), item) for item in items[:3]]
            return sql("({})", joined(tests, pick([" AND ", " OR "])))
        if shape <= 6 and kind == "string":
            return sql("({} {}LIKE {})", subject, negation, sql_string(pick(PATTERNS)))
        sides = [subject, self.column(other) if shape == 7 else items[0]]
        self.random.shuffle(sides)
        return sql("({} {} {})", sides[0], pick(COMPARISONS), sides[1])
