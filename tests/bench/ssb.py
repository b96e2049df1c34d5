"""The 13 queries of the Star Schema Benchmark (O'Neil, O'Neil and Chen).

Grouped results are ordered by their keys.
"""

from bench.queries import Condition, Join, Star, between
from bench.race import Group


def dates(where: list[Condition], *columns: str) -> Join:
    return Join("dates", "lo_orderdate", "d_datekey", where, list(columns))


def part(where: list[Condition], *columns: str) -> Join:
    return Join("part", "lo_partkey", "p_partkey", where, list(columns))


def customer(where: Condition, *columns: str) -> Join:
    return Join("customer", "lo_custkey", "c_custkey", [where], list(columns))


def supplier(where: Condition, *columns: str) -> Join:
    return Join("supplier", "lo_suppkey", "s_suppkey", [where], list(columns))


def discounts(when: list[Condition], discount: int, quantity: list[Condition]) -> Star:
    where = between("lo_discount", discount, discount + 2) + quantity
    return Star("lineorder", where, [dates(when)], total="lo_extendedprice * lo_discount")


def brands(which: list[Condition], region: str) -> Star:
    joins = [part(which, "p_brand1"), supplier(("s_region", "=", region)), dates([], "d_year")]
    return Star("lineorder", [], joins, total="lo_revenue")


def trade(level: str, places: list[str], detail: str, when: list[Condition]) -> Star:
    operator, value = ("in", places) if places[1:] else ("=", places[0])
    joins = [
        supplier((f"s_{level}", operator, value), f"s_{detail}"),
        customer((f"c_{level}", operator, value), f"c_{detail}"),
        dates(when, "d_year"),
    ]
    return Star("lineorder", [], joins, total="lo_revenue")


def profit(*joins: Join) -> Star:
    return Star("lineorder", [], list(joins), total="lo_revenue - lo_supplycost")


SIX_YEARS, LAST_YEARS = between("d_year", 1992, 1997), [("d_year", "in", [1997, 1998])]
CITIES = ["UNITED KI1", "UNITED KI5"]
MAKERS = [("p_mfgr", "in", ["MFGR#1", "MFGR#2"])]
BUYS_IN_AMERICA, SELLS_IN_AMERICA = ("c_region", "=", "AMERICA"), ("s_region", "=", "AMERICA")
SOME = between("lo_quantity", 26, 35)

QUERIES = {
    "Q1.1": discounts([("d_year", "=", 1993)], 1, [("lo_quantity", "<", 25)]),
    "Q1.2": discounts([("d_yearmonthnum", "=", 199401)], 4, SOME),
    "Q1.3": discounts([("d_weeknuminyear", "=", 6), ("d_year", "=", 1994)], 5, SOME),
    "Q2.1": brands([("p_category", "=", "MFGR#12")], "AMERICA"),
    "Q2.2": brands(between("p_brand1", "MFGR#2221", "MFGR#2228"), "ASIA"),
    "Q2.3": brands([("p_brand1", "=", "MFGR#2239")], "EUROPE"),
    "Q3.1": trade("region", ["ASIA"], "nation", SIX_YEARS),
    "Q3.2": trade("nation", ["UNITED STATES"], "city", SIX_YEARS),
    "Q3.3": trade("city", CITIES, "city", SIX_YEARS),
    "Q3.4": trade("city", CITIES, "city", [("d_yearmonth", "=", "Dec1997")]),
    "Q4.1": profit(
        supplier(SELLS_IN_AMERICA),
        customer(BUYS_IN_AMERICA, "c_nation"),
        part(MAKERS),
        dates([], "d_year"),
    ),
    "Q4.2": profit(
        supplier(SELLS_IN_AMERICA, "s_nation"),
        customer(BUYS_IN_AMERICA),
        dates(LAST_YEARS, "d_year"),
        part(MAKERS, "p_category"),
    ),
    "Q4.3": profit(
        supplier(("s_nation", "=", "UNITED STATES"), "s_city"),
        part([("p_category", "=", "MFGR#14")], "p_brand1"),
        customer(BUYS_IN_AMERICA),
        dates(LAST_YEARS, "d_year"),
    ),
}

SSB_GROUP = Group(
    "ssb", "Star Schema Benchmark, foreign files", 3, {n: q.race for n, q in QUERIES.items()}
)
