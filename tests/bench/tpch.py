"""The 22 queries of TPC-H, on tables of its shape at scale factor 1.

The tables follow its sizes, keys and distributions, but are not dbgen's.
"""

import re
from functools import partial

from bench.data import Data
from bench.queries import sql_race
from bench.race import Group, Race
from bench.tables import NATIONS, REGIONS, draw, pick, pick_any
from support.tools import ROOT

QUERIES = (ROOT / "tests/sql/tpch/queries.sql").read_text().split("\n\n")
# Polars refuses the others, or rounds their products of decimals.
POLARS_ANSWERS = {4, 11, 12, 14, 16, 18, 20, 21, 22}

WORDS = (
    "special,requests,parcels,crates,invoices,pallets,ledgers,buyers,drivers,samples,refunds,notes,"
    "arrive,wait,vanish,return,linger,settle,travel,gather,rest,pile,drift,clear,late,early,heavy,"
    "fragile,sealed,spare,urgent,routine,slowly,promptly,seldom,again,beside,under,after,without"
)
COLOURS = ",".join(["green", "forest", *(f"shade{n}" for n in range(90))])
TODAY = "DATE '1995-06-17'"


def words(name: str, choices: str, count: int) -> str:
    return f"concat_ws(' ', {', '.join(pick_any(f'{name} {n}', choices) for n in range(count))})"


def money(cents: str) -> str:
    return f"(({cents}) * 0.01)::DECIMAL(15, 2)"


def company(prefix: str, key: str, title: str) -> str:
    return f"""
        i + 1 AS {key}, printf('{title}#%09d', i + 1) AS {prefix}_name,
        md5(i::VARCHAR)[:10 + {draw("address", 23)}] AS {prefix}_address,
        {draw(f"{prefix} nation", 25)} AS {prefix}_nationkey,
        printf('%d-%012d', 10 + {prefix}_nationkey, {draw("phone", 10**9)}) AS {prefix}_phone,
        {money(f"{draw('balance', 1_099_999)} - 99999")} AS {prefix}_acctbal"""


def price_in_cents(part: str) -> str:
    return f"(90000 + {part} // 10 % 20001 + 100 * ({part} % 1000))"


def tables(scale: float) -> dict[str, str]:
    suppliers, customers, parts, orders = (int(n * scale) for n in (1e4, 15e4, 2e5, 15e5))

    def supplier_of(part: str, nth: str) -> str:
        return (
            f"({part} + {nth} * ({suppliers // 4} + ({part} - 1) // {suppliers})) % {suppliers} + 1"
        )

    # Only eight keys in 32 are used, and every third customer orders nothing.
    placed = f"""SELECT i AS o, i // 8 * 32 + i % 8 + 1 AS orderkey,
        DATE '1992-01-01' + {draw("ordered", 2406)} AS ordered FROM range({orders}) t(i)"""
    buyer = draw("buyer", customers * 2 // 3, "o")
    return {
        "region": f"""
            SELECT i::INT AS r_regionkey, {pick(REGIONS, "i")} AS r_name FROM range(5) t(i)""",
        "nation": f"""
            SELECT i::INT AS n_nationkey, {pick(NATIONS, "i")} AS n_name,
                (i // 5)::INT AS n_regionkey FROM range(25) t(i)""",
        "supplier": f"""
            SELECT {company("s", "s_suppkey", "Supplier")}, {words("remark", WORDS, 8)}
                || if({draw("unloved", 2000)} = 0, ' Customer has Complaints', '') AS s_comment
            FROM range({suppliers}) t(i)""",
        "customer": f"""
            SELECT {company("c", "c_custkey", "Customer")},
                {pick_any("segment", "AUTOMOBILE,BUILDING,FURNITURE,HOUSEHOLD,MACHINERY")}
                    AS c_mktsegment, {words("remark", WORDS, 10)} AS c_comment
            FROM range({customers}) t(i)""",
        "part": f"""
            SELECT i + 1 AS p_partkey, {words("colour", COLOURS, 5)} AS p_name,
                'Manufacturer#' || 1 + {draw("maker", 5)} AS p_mfgr,
                'Brand#' || p_mfgr[-1] || 1 + {draw("brand", 5)} AS p_brand,
                concat_ws(' ', {pick_any("grade", "STANDARD,SMALL,MEDIUM,LARGE,ECONOMY,PROMO")},
                    {pick_any("finish", "ANODIZED,BURNISHED,PLATED,POLISHED,BRUSHED")},
                    {pick_any("metal", "TIN,NICKEL,BRASS,STEEL,COPPER")}) AS p_type,
                1 + {draw("size", 50)} AS p_size,
                concat_ws(' ', {pick_any("bulk", "SM,LG,MED,JUMBO,WRAP")},
                    {pick_any("pack", "CASE,BOX,BAG,JAR,PKG,PACK,CAN,DRUM")}) AS p_container
            FROM range({parts}) t(i)""",
        "partsupp": f"""
            SELECT i // 4 + 1 AS ps_partkey, {supplier_of("ps_partkey", "(i % 4)")} AS ps_suppkey,
                1 + {draw("stock", 9999)} AS ps_availqty,
                {money(f"100 + {draw('cost', 99_901)}")} AS ps_supplycost
            FROM range({4 * parts}) t(i)""",
        "orders": f"""
            SELECT orderkey AS o_orderkey, ({buyer} * 3 // 2 + 1)::BIGINT AS o_custkey,
                CASE WHEN ordered + 100 < {TODAY} THEN 'F' WHEN ordered + 20 > {TODAY} THEN 'O'
                    ELSE 'P' END AS o_orderstatus,
                {money(f"85000 + {draw('total', 50_000_000)}")} AS o_totalprice,
                ordered AS o_orderdate,
                {pick_any("priority", "1-URGENT,2-HIGH,3-MEDIUM,4-NOT SPECIFIED,5-LOW")}
                    AS o_orderpriority,
                0 AS o_shippriority, {words("remark", WORDS, 7)} AS o_comment
            FROM (SELECT *, o AS i FROM ({placed}))""",
        "lineitem": f"""
            SELECT orderkey AS l_orderkey, 1 + {draw("part", parts)}::BIGINT AS l_partkey,
                {supplier_of("l_partkey", draw("source", 4))} AS l_suppkey,
                (1 + {draw("quantity", 50)})::DECIMAL(15, 2) AS l_quantity,
                {money(f"l_quantity * {price_in_cents('l_partkey')}")} AS l_extendedprice,
                {money(draw("discount", 11))} AS l_discount, {money(draw("tax", 9))} AS l_tax,
                ordered + 1 + {draw("shipped", 121)} AS l_shipdate,
                ordered + 30 + {draw("promised", 61)} AS l_commitdate,
                l_shipdate + 1 + {draw("received", 30)} AS l_receiptdate,
                if(l_receiptdate > {TODAY}, 'N', {pick_any("flag", "R,A")}) AS l_returnflag,
                if(l_shipdate > {TODAY}, 'O', 'F') AS l_linestatus,
                {pick_any("how", "DELIVER IN PERSON,COLLECT COD,NONE,TAKE BACK RETURN")}
                    AS l_shipinstruct,
                {pick_any("mode", "AIR,FOB,MAIL,RAIL,REG AIR,SHIP,TRUCK")} AS l_shipmode
            FROM (SELECT *, o * 7 + unnest(range(1 + {draw("lines", 7, "o")})) AS i
                  FROM ({placed}))""",
    }


def query_race(number: int, data: Data) -> Race:
    sql = re.sub(r"--.*\n", "", QUERIES[number - 1]).strip("\n;")
    sql = re.sub(r"INTERVAL '(\d+)' (\w+)", r"INTERVAL '\1 \2'", sql)  # As Polars spells it.
    files = {
        name: data.copy(f"tpch.{name}.parquet", rows)
        for name, rows in tables(data.scale).items()
        if re.search(rf"\b{name}\b", sql)
    }
    race = sql_race(data, sql, None, files)
    if number not in POLARS_ANSWERS:
        del race.peers["Polars"]
    return race


TPCH_GROUP = Group(
    "tpch", "TPC-H, foreign files", 2, {f"Q{n}": partial(query_race, n) for n in range(1, 23)}
)
