"""Random queries whose rows, taken in any order, have one right answer."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from interop.random_sql.expressions import KINDS, Column, Expressions, Sql, joined, sql
from interop.random_sql.tables import COLUMN_KINDS

JOINS = ["JOIN"] * 5 + ["LEFT JOIN"] * 2 + ["RIGHT JOIN", "FULL JOIN"]
FILTERING_JOINS = ["LEFT SEMI JOIN ~~ SEMI JOIN", "LEFT ANTI JOIN ~~ ANTI JOIN"]
SET_OPERATIONS = [
    "UNION ALL",
    "UNION ALL",
    "UNION",
    "INTERSECT",
    "EXCEPT",
    "INTERSECT ALL",
    "EXCEPT ALL",
]
GROUPINGS = ["{0}"] * 6 + ["ROLLUP ({0})", "CUBE ({0})", "GROUPING SETS (({0}), ({1}))"]
FRAMES = [
    "",
    "ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING",
    "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    "ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING",
]
# For each kind of argument: an aggregate function, with a place for FILTER, and its result's kind.
# DuckDB's sums of decimals have 38 digits, which would cost other values their fractions.
DISTINCT_COUNT = ("count(DISTINCT {}) {}", "int")
AGGREGATES = {
    "int": [("CAST(sum({} % 1000) {} AS BIGINT)", "int"), DISTINCT_COUNT],
    "decimal": [
        ("sum({}) {} ~~ CAST(sum({}) {} AS DECIMAL(32,10))", "decimal"),
        ("sum(DISTINCT {}) {} ~~ CAST(sum(DISTINCT {}) {} AS DECIMAL(32,10))", "decimal"),
    ],
    "real": [("sum({}) {}", "real"), DISTINCT_COUNT],
    "string": [DISTINCT_COUNT],
    "bool": [("bool_or({}) {}", "bool"), ("count_if({}) ~~ count(*) FILTER (WHERE {})", "int")],
}

Output = tuple[Sql, str]


@dataclass(frozen=True)
class Relation:
    """A query, or what may follow FROM."""

    text: Sql
    columns: list[Column]


class Queries:
    """The first table of a query may be the large one, `t`; the others are `u` and `v`."""

    def __init__(self, random: Random, large: bool) -> None:
        self.random = random
        self.large = large
        self.names = 0
        self.parts: list[Relation] = []  # Each query made so far, inner ones too.

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def over(self, *relations: Relation) -> Expressions:
        return Expressions(self.random, [c for relation in relations for c in relation.columns])

    def source(self, depth: int, first: bool) -> Relation:
        alias = self.name("q")
        if depth <= 0 or self.chance(0.45):
            table = "t" if first else self.random.choice("uv")
            columns = [Column(f"{alias}.{name}", kind) for name, kind in COLUMN_KINDS.items()]
            return Relation(sql(f"{table} {alias}"), columns)
        inner = self.query(depth - 1, first)
        columns = [Column(f"{alias}.{column.name}", column.kind) for column in inner.columns]
        return Relation(sql("({}) {}", inner.text, alias), columns)

    def key_pair(self, left: Relation, right: Relation) -> tuple[Sql, Sql]:
        """Mostly two columns of one name, which share values."""
        pairs = [(a, b) for a in left.columns for b in right.columns if a.kind == b.kind]
        alike = [(a, b) for a, b in pairs if a.name.split(".")[-1] == b.name.split(".")[-1]]
        if self.large:  # Any other keys would match too often.
            alike = [(a, b) for a, b in alike if a.name.endswith((".id", ".x", ".j"))]
        if pairs and (self.large or self.chance(0.85)):
            a, b = self.random.choice(
                alike if alike and (self.large or self.chance(0.7)) else pairs
            )
            return sql(a.name), sql(b.name)
        kinds = self.random.choice([("int", "int"), ("int", "decimal"), ("date", "timestamp")])
        return self.over(left).value(kinds[0], 1), self.over(right).column(kinds[1])

    def join_condition(self, left: Relation, right: Relation, operators: list[str]) -> Sql:
        terms = []
        for _ in range(self.random.choice([1, 1, 1, 2])):
            a, b = self.key_pair(left, right)
            terms.append(
                sql("({} {} {})", a, "=" if self.large else self.random.choice(operators), b)
            )
        if self.chance(0.4):
            terms.append(self.over(left, right).value("bool", self.random.randint(0, 1)))
        return joined(terms, " AND ")

    def joins(self, depth: int, first: bool) -> Relation:
        left = self.source(depth, first)
        for _ in range(self.random.choice([0, 0, 0, 1, 1, 2]) if depth >= 0 else 0):
            right = self.source(depth, False)
            how = self.random.choice(JOINS + FILTERING_JOINS)
            on = self.join_condition(left, right, ["="] * 8 + ["IS NOT DISTINCT FROM"] * 2 + ["<"])
            text = sql("{} {} {} ON {}", left.text, sql(how), right.text, on)
            left = Relation(text, left.columns + ([] if how in FILTERING_JOINS else right.columns))
        return left

    def subquery_rows(self, outer: Relation) -> Relation:
        """A subquery's FROM and WHERE, which may use the outer query's columns."""
        inner = self.source(self.random.choice([0, 0, 1]), False)
        correlated = self.chance(0.6)
        where = (
            self.join_condition(outer, inner, ["="] * 5 + ["<"])
            if correlated
            else self.over(inner).test(1)
        )
        return Relation(sql("FROM {} WHERE {}", inner.text, where), inner.columns)

    def scalar_subquery(self, outer: Relation) -> Output:
        inner = self.subquery_rows(outer)
        value, kind = self.aggregate(inner, computed=False)
        return sql("(SELECT {} {})", value, inner.text), kind

    def subquery_test(self, outer: Relation) -> Sql:
        negation = self.random.choice(["", "NOT "])
        if self.chance(0.3):
            value, kind = self.scalar_subquery(outer)
            return sql(
                "({} {} {})", self.over(outer).value(kind, 0), self.random.choice("<=>"), value
            )
        inner = self.subquery_rows(outer)
        if self.chance(0.5):
            return sql("({}EXISTS (SELECT 1 {}))", negation, inner.text)
        mine, theirs = self.key_pair(outer, inner)
        return sql("({} {}IN (SELECT {} {}))", mine, negation, theirs, inner.text)

    def rows(self, depth: int, first: bool) -> Relation:
        """FROM and WHERE."""
        source = self.joins(depth, first)
        count = self.random.choice([0, 1, 1, 1, 2])
        terms = [self.over(source).value("bool", self.random.randint(0, 2)) for _ in range(count)]
        if self.chance(0.15):
            terms.append(self.subquery_test(source))
        if not terms:
            return source
        where = joined(terms, " OR " if self.chance(0.15) else " AND ")
        return Relation(sql("{} WHERE {}", source.text, where), source.columns)

    def outputs(self, source: Relation, kinds: list[str] | None = None) -> list[Output]:
        values = self.over(source)
        kinds = kinds or [values.any_kind() for _ in range(self.random.randint(1, 4))]
        return [(values.value(kind, self.random.choice([0, 0, 0, 1, 2])), kind) for kind in kinds]

    def select(self, outputs: list[Output], rest: Sql, quantifier: str = "") -> Relation:
        columns = [Column(self.name("c"), kind) for _, kind in outputs]
        items = [
            sql("{} AS {}", value, column.name)
            for (value, _), column in zip(outputs, columns, strict=True)
        ]
        return Relation(sql("SELECT {}{} FROM {}", quantifier, joined(items), rest), columns)

    def aggregate(self, source: Relation, computed: bool) -> Output:
        column = self.random.choice(source.columns)
        value, kind = self.outputs(source)[0] if computed else (sql(column.name), column.kind)
        usual = [
            ("count(*) {1}", "int"),
            ("count({}) {}", "int"),
            ("min({}) {}", kind),
            ("max({}) {}", kind),
        ]
        template, result = self.random.choice(usual + AGGREGATES.get(kind, []) * 2)
        only = (
            sql("FILTER (WHERE {})", self.over(source).test(0))
            if computed and self.chance(0.3)
            else ""
        )
        return sql(template, value, only), result

    def order(self, columns: list[Column]) -> Sql:
        ways = ["ASC NULLS FIRST", "ASC NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST"]
        return joined([sql(f"{column.name} {self.random.choice(ways)}") for column in columns])

    def plain(self, depth: int, first: bool, kinds: list[str] | None = None) -> Relation:
        source = self.rows(depth, first)
        quantifier = "DISTINCT " if self.chance(0.15) else ""
        outputs = self.outputs(source, kinds)
        if not kinds and self.chance(0.12):
            outputs.append(
                self.scalar_subquery(source)
                if self.chance(0.6)
                else (self.subquery_test(source), "bool")
            )
        return self.select(outputs, source.text, quantifier)

    def grouped(self, depth: int, first: bool) -> Relation:
        return self.group(self.rows(depth, first))

    def group(self, source: Relation) -> Relation:
        count = min(self.random.randint(0, 3), len(source.columns))
        keys = [(sql(c.name), c.kind) for c in self.random.sample(source.columns, count)]
        aggregates = [
            self.aggregate(source, self.chance(0.5)) for _ in range(self.random.randint(1, 3))
        ]
        rest = source.text
        if keys:
            names = [key.ours for key, _ in keys]
            grouping = self.random.choice(GROUPINGS).format(", ".join(names), names[0])
            # Over no rows, DuckDB's ROLLUP gives a grand total and Spark's does not.
            having = self.random.choice(["", "", "0", "1"] if grouping[0] == "q" else "001")
            rest = sql(
                "{} GROUP BY {}{}", rest, grouping, having and f" HAVING count(*) > {having}"
            )
        return self.select(keys + aggregates, rest)

    def star(self, depth: int, first: bool) -> Relation:
        """Filtered dimensions, joined with commas to the first table or to one another."""
        sources = [self.source(depth - 1, first)]
        terms = []
        for _ in range(self.random.randint(1, 3)):
            dimension = self.source(depth - 1, False)
            terms.append(
                sql(
                    "{} = {}", *self.key_pair(self.random.choice([sources[0], *sources]), dimension)
                )
            )
            terms += [self.over(dimension).test(0)] * self.random.randint(0, 1)
            sources.append(dimension)
        used = self.random.sample(sources, self.random.randint(1, len(sources)))
        self.random.shuffle(sources)
        rows = sql(
            "{} WHERE {}", joined([source.text for source in sources]), joined(terms, " AND ")
        )
        source = Relation(rows, [column for source in used for column in source.columns])
        return self.group(source) if self.chance(0.6) else self.select(self.outputs(source), rows)

    def deduplicated(self, depth: int, first: bool) -> Relation:
        """A left join to a unique key, which can go if none of its columns is used."""
        left, inner = self.source(depth - 1, first), self.source(0, False)
        mine, key = self.key_pair(left, inner)
        alias = self.name("q")
        unique = sql(
            "(SELECT {0} AS key, count(*) AS n FROM {1} GROUP BY 1) {2}", key, inner.text, alias
        )
        rows = sql("{} LEFT JOIN {} ON {} = {}.key", left.text, unique, mine, alias)
        columns = left.columns + [Column(f"{alias}.n", "int")] * self.random.choice([0, 8])
        return self.select(self.outputs(Relation(rows, columns)), rows)

    def counted(self, depth: int, first: bool) -> Relation:
        """Which rows an unordered LIMIT keeps is open, but not how many."""
        inner = self.query(depth - 1, first)
        limit = f"LIMIT {self.random.choice([1, 7, 4500])} OFFSET {self.random.choice([0, 3])}"
        rows = sql(
            "(SELECT * FROM ({}) {} {}) {}", inner.text, self.name("q"), limit, self.name("q")
        )
        return self.select([(sql("count(*)"), "int")], rows)

    def windowed(self, depth: int, first: bool) -> Relation:
        """Where order matters it is by every column, so rows that tie are the same."""
        inner = self.query(depth - 1, first)
        columns = self.random.sample(inner.columns, len(inner.columns))
        keys = ", ".join(column.name for column in columns[: self.random.randint(0, 2)])
        partition = f"PARTITION BY {keys}" if keys else ""
        last = columns[-1]
        ranks = ["row_number()", "rank()", "dense_rank()", "ntile(3)"]
        framed = [f"{name}({last.name})" for name in ("count", "min", "max")]
        framed += [f"sum({last.name})"] * 3 * (last.kind in ("decimal", "real"))
        function = self.random.choice(
            [*ranks, *framed, f"lag({last.name})", f"lead({last.name}, 2)"]
        )
        kind = "int" if function in [*ranks, framed[0]] else last.kind
        frame = self.random.choice(FRAMES) if function in framed else ""
        window = sql("{} ORDER BY {} {}", partition, self.order(columns[::-1]), frame)
        if function in framed + ranks[1:3] and self.chance(0.5):  # These treat all peers alike.
            spans = function in framed and last.kind == "decimal" and self.chance(0.5)
            frame = "RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING" if spans else ""
            window = sql("{} ORDER BY {} {}", partition, self.order([last]), frame)
            window = sql(partition) if function in framed and self.chance(0.4) else window
        outputs = [(sql(column.name), column.kind) for column in columns]
        narrowed = " ~~ CAST({} OVER ({}) AS DECIMAL(32,10))" if kind == "decimal" else ""
        outputs.append((sql("{} OVER ({})" + narrowed, function, window), kind))
        result = self.select(outputs, sql("({}) {}", inner.text, self.name("q")))
        if function not in ranks or self.chance(0.4):
            return result
        best = f"{result.columns[-1].name} {self.random.choice(['<= 2', '= 1', '< 4'])}"
        return Relation(
            sql("SELECT * FROM ({}) {} WHERE {}", result.text, self.name("q"), best), result.columns
        )

    def combined(self, depth: int, first: bool) -> Relation:
        kinds = self.random.choices(KINDS, k=self.random.randint(1, 3))
        left = self.plain(depth - 1, first, kinds)
        text = sql("({})", left.text)
        operation = self.random.choice(SET_OPERATIONS)
        for _ in range(self.random.choice([1, 1, 2])):
            text = sql("{} {} ({})", text, operation, self.plain(depth - 1, False, kinds).text)
        return Relation(text, left.columns)

    def whole_table(self, depth: int, first: bool) -> Relation:
        """What footers alone may answer."""
        source = self.source(min(depth, 0), first)
        columns = self.random.choices(source.columns, k=2)
        outputs = [(sql("count(*)"), "int"), (sql(f"count({columns[0].name})"), "int")]
        outputs += [(sql(f"{name}({columns[1].name})"), columns[1].kind) for name in ("min", "max")]
        return self.select(self.random.sample(outputs, self.random.randint(1, 4)), source.text)

    def unmatched(self, depth: int, first: bool) -> Relation:
        """An anti join, written as an outer one."""
        left, right = self.source(depth - 1, first), self.source(depth - 1, False)
        mine, theirs = self.key_pair(left, right)
        rows = sql(
            "{0} LEFT JOIN {1} ON {2} = {3} WHERE {3} IS NULL", left.text, right.text, mine, theirs
        )
        return self.select(self.outputs(left), rows, self.random.choice(["", "DISTINCT "]))

    def limited(self, depth: int, first: bool) -> Relation:
        inner = self.random.choice([self.plain, self.grouped])(depth, first)
        limit = self.random.choice(["", *(f"LIMIT {count}" for count in (0, 1, 3, 10, 70))])
        limit += self.random.choice(["", "", " OFFSET 2"])
        return Relation(
            sql("{} ORDER BY {} {}", inner.text, self.order(inner.columns), limit), inner.columns
        )

    def summary(self, query: Relation) -> Relation:
        """One row that stands for too many to compare."""
        outputs = [(sql("count(*)"), "int")]
        for column in query.columns:
            for template, kind in [
                ("count({}) {}", "int"),
                *AGGREGATES.get(column.kind, [DISTINCT_COUNT]),
            ]:
                outputs.append((sql(template, column.name, ""), kind))
        self.parts.append(self.select(outputs, sql("({}) {}", query.text, self.name("q"))))
        return self.parts[-1]

    def query(self, depth: int, first: bool = True) -> Relation:
        shapes: list[Callable[[int, bool], Relation]] = [self.limited]
        shapes += [self.plain] * 4
        shapes += [self.grouped] * 2
        shapes += [self.star, self.star, self.random.choice([self.whole_table, self.unmatched])]
        if depth > 0:
            shapes += [
                self.windowed,
                self.windowed,
                self.combined,
                self.combined,
                self.deduplicated,
                self.counted,
            ]
        relation = self.random.choice(shapes)(depth, first)
        self.parts.append(relation)
        return relation
