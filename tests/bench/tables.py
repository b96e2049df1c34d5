"""The benchmark's tables, as DuckDB queries over row numbers."""

import zlib


def draw(name: str, count: int, row: str = "i") -> str:
    """A uniform integer below `count`. Draws of different names are independent."""
    return f"(hash({row} + {zlib.crc32(name.encode()) << 28}) % {max(count, 1)})::INT"


def pick(words: str, index: str) -> str:
    return f"{words.split(',')}[1 + {index}]"


def pick_any(name: str, words: str) -> str:
    return pick(words, draw(name, words.count(",") + 1))


def sparse(dense: str) -> str:
    return f"(hash({dense}) >> 1)::BIGINT"


def leading(count: int, percent: int, first: str, others: str) -> str:
    """`first` for the lowest ids, and then each of the others for an equal run of ids."""
    start = count * percent // 100
    run = f"(i - {start}) * {others.count(',') + 1} // {count - start}"
    return f"CASE WHEN i < {start} THEN '{first}' ELSE {pick(others, run)} END"


def retail(scale: float) -> dict[str, str]:
    sales, events = int(10_000_000 * scale), int(5_000_000 * scale)
    session = draw("session", events // 3)
    return {
        "fact_sales": f"""
            SELECT i AS sale_id, {draw("store", 10_000)} AS store_id,
                {draw("product", 50_000)} AS product_id,
                {sparse(draw("buyer", sales // 5))} AS user_id,
                DATE '2024-01-01' + {draw("day", 366)} AS sale_date,
                ((1 + {draw("cents", 100_000)}) * 0.01)::DECIMAL(18, 2) AS amount
            FROM range({sales}) t(i)""",
        "dim_stores": f"""
            SELECT i::INT AS id, 'Store ' || i AS store_name,
                {leading(10_000, 15, "Europe", "Africa,Asia,Americas,Oceania")} AS region,
                {pick_any("format", "airport,arcade,kiosk,mall,market,outlet,street")} AS format
            FROM range(10000) t(i)""",
        "dim_products": f"""
            SELECT i::INT AS id, 'Product ' || i AS product_name,
                {leading(50_000, 3, "Electronics", "Books,Clothes,Food,Garden,Toys")} AS category,
                'Brand ' || {draw("brand", 33)} AS brand
            FROM range(50000) t(i)""",
        "events": f"""
            SELECT i AS event_id, {sparse(draw("visitor", events // 5))} AS user_id,
                md5({session}::VARCHAR) AS session_id,
                DATE '2024-03-01' + {draw("day", 10)} AS event_date,
                event_date + to_milliseconds({draw("time", 86_400_000)}) AS ts,
                {pick_any("kind", "view,click,search,cart,purchase")} AS kind,
                'https://shop.example.com/' || {pick("catalog,offers,search,help", "page % 4")}
                    || '/item-' || page AS url,
                CASE WHEN {draw("null", 4)} > 0 THEN {draw("value", 10_000_000)} / 1000 END AS value
            FROM (SELECT i, {draw("page", 300_000)} AS page FROM range({events}) t(i))""",
    }


REGIONS = "AFRICA,AMERICA,ASIA,EUROPE,MIDDLE EAST"
# Five for each region, in the same order.
NATIONS = (
    "ALGERIA,ETHIOPIA,KENYA,MOROCCO,MOZAMBIQUE,ARGENTINA,BRAZIL,CANADA,PERU,UNITED STATES,"
    "CHINA,INDIA,INDONESIA,JAPAN,VIETNAM,FRANCE,GERMANY,ROMANIA,RUSSIA,UNITED KINGDOM,"
    "EGYPT,IRAN,IRAQ,JORDAN,SAUDI ARABIA"
)


def ssb_company(prefix: str, key: str, title: str) -> str:
    nation = draw(f"{prefix} nation", 25)
    return f"""
        (i + 1)::INT AS {key}, printf('{title}#%09d', i + 1) AS {prefix}_name,
        md5(i::VARCHAR)[:15] AS {prefix}_address,
        rpad({pick(NATIONS, nation)}, 9, ' ') || {draw(f"{prefix} city", 10)} AS {prefix}_city,
        {pick(NATIONS, nation)} AS {prefix}_nation,
        {pick(REGIONS, f"{nation} // 5")} AS {prefix}_region,
        printf('%d-%010d', 10 + {nation}, {draw("phone", 10**9)}) AS {prefix}_phone"""


def ssb(scale: float) -> dict[str, str]:
    """The Star Schema Benchmark at scale factor 2. An order's four lines share its attributes."""
    lines, customers, suppliers, parts = 12_000_000 * scale, 60_000, 4_000, 400_000
    order = "i // 4"

    def date_key(day: str) -> str:
        return f"year({day}) * 10000 + month({day}) * 100 + day({day})"

    return {
        "lineorder": f"""
            SELECT {order} + 1 AS lo_orderkey, (i % 4 + 1)::INT AS lo_linenumber,
                1 + {draw("customer", customers, order)} AS lo_custkey,
                1 + {draw("part", parts)} AS lo_partkey,
                1 + {draw("supplier", suppliers)} AS lo_suppkey,
                ({date_key("ordered")})::INT AS lo_orderdate,
                {pick("1-URGENT,2-HIGH,3-MEDIUM,4-NOT SPECI,5-LOW", draw("priority", 5, order))}
                    AS lo_orderpriority,
                0 AS lo_shippriority, 1 + {draw("quantity", 50)} AS lo_quantity,
                lo_quantity * price AS lo_extendedprice,
                {draw("total", 50_000_000, order)} AS lo_ordtotalprice,
                {draw("discount", 11)} AS lo_discount,
                lo_extendedprice * (100 - lo_discount) // 100 AS lo_revenue,
                price * 6 // 10 AS lo_supplycost, {draw("tax", 9)} AS lo_tax,
                ({date_key(f"ordered + 30 + {draw('delay', 61)}")})::INT AS lo_commitdate,
                {pick_any("mode", "AIR,FOB,MAIL,RAIL,REG AIR,SHIP,TRUCK")} AS lo_shipmode
            FROM (SELECT i, DATE '1992-01-01' + {draw("ordered", 2406, order)} AS ordered,
                      90000 + {draw("part", parts)} * 7 % 120000 AS price
                  FROM range({int(lines)}) t(i))""",
        "customer": f"""
            SELECT {ssb_company("c", "c_custkey", "Customer")},
                {pick_any("segment", "AUTOMOBILE,BUILDING,FURNITURE,HOUSEHOLD,MACHINERY")}
                    AS c_mktsegment
            FROM range({customers}) t(i)""",
        "supplier": f"""
            SELECT {ssb_company("s", "s_suppkey", "Supplier")} FROM range({suppliers}) t(i)""",
        "part": f"""
            SELECT (i + 1)::INT AS p_partkey, 'part ' || {draw("name", 8000)} AS p_name,
                'MFGR#' || 1 + {draw("maker", 5)} AS p_mfgr,
                p_mfgr || 1 + {draw("category", 5)} AS p_category,
                p_category || 1 + {draw("brand", 40)} AS p_brand1,
                'color ' || {draw("color", 92)} AS p_color,
                'type ' || {draw("type", 150)} AS p_type,
                1 + {draw("size", 50)} AS p_size, 'box ' || {draw("box", 40)} AS p_container
            FROM range({parts}) t(i)""",
        "dates": f"""
            SELECT ({date_key("d")})::INT AS d_datekey, strftime(d, '%B %-d, %Y') AS d_date,
                dayname(d) AS d_dayofweek, monthname(d) AS d_month, year(d)::INT AS d_year,
                d_datekey // 100 AS d_yearmonthnum, strftime(d, '%b%Y') AS d_yearmonth,
                ((dayofyear(d) - 1) // 7 + 1)::INT AS d_weeknuminyear
            FROM (SELECT DATE '1992-01-01' + i::INT AS d FROM range(2557) t(i))""",
    }


def encoded(scale: float) -> dict[str, tuple[str, str]]:
    """For each encoding, its name in pyarrow and columns of the kind that it is meant for."""
    rows = f"FROM range({int(4_000_000 * scale)}) t(i)"
    numbers = f"""SELECT {sparse("i")} AS a, {draw("b", 10**9)} AS b, {draw("c", 10**9)} / 7 AS c,
        CASE WHEN {draw("null", 4)} > 0 THEN {draw("d", 10**9)} / 7 END AS d {rows}"""
    strings = f"SELECT md5(i::VARCHAR) AS a, 'name ' || {draw('b', 10**6)} AS b {rows}"
    flags = ", ".join(f"{draw(f'flag {n}', n)} = 0 AS flag{n}" for n in (2, 3, 10, 1000))
    return {
        "plain_numbers": ("PLAIN", numbers),
        "plain_strings": ("PLAIN", strings),
        "dictionary": (
            "RLE_DICTIONARY",
            f"""SELECT {sparse(draw("a", 1000))} AS a, {draw("b", 20)} AS b,
                'the name of city ' || {draw("c", 5000)} AS c {rows}""",
        ),
        "rle_booleans": ("RLE", f"SELECT {flags} {rows}"),
        "delta_integers": (
            "DELTA_BINARY_PACKED",
            f"SELECT i * 1000 + {draw('a', 1000)} AS a, {draw('b', 10**5)} AS b, i AS c {rows}",
        ),
        "delta_lengths": ("DELTA_LENGTH_BYTE_ARRAY", strings),
        "delta_strings": (
            "DELTA_BYTE_ARRAY",
            f"SELECT printf('https://shop.example.com/item/%09d', i * 7) AS a {rows}",
        ),
        "byte_stream_split": ("BYTE_STREAM_SPLIT", numbers),
    }


def nested(scale: float) -> str:
    return f"""
        SELECT i AS id, [hash(i * 8 + k)::HUGEINT % 1000000 FOR k IN range({draw("n", 6)})]::INT[]
                AS items,
            CASE WHEN {draw("null", 10)} > 0 THEN
                {{'city': 'city ' || {draw("city", 5000)}, 'score': {draw("score", 10**6)} / 7}}
            END AS place,
            MAP {{'width': {draw("width", 100)}, 'height': {draw("height", 100)}}} AS sizes
        FROM range({int(2_000_000 * scale)}) t(i)"""


def unusual(scale: float) -> dict[str, str]:
    def rows(count: int, columns: list[str]) -> str:
        return f"SELECT {', '.join(columns)} FROM range({int(count * scale)}) t(i)"

    rare = ["{}", "{} / 7", "'note ' || {}", "DATE '2000-01-01' + {} % 9000"] * 5
    words = f"md5((({draw('topic', 10**6)} + k * k) % 3000)::VARCHAR)[:2 + k % 9]"
    return {
        "mostly_null": rows(
            2_000_000,
            [
                f"CASE WHEN {draw(f'rare {n}', 50)} = 0 THEN {value.format(draw(f'c{n}', 10**6))} "
                f"END AS c{n}"
                for n, value in enumerate(rare)
            ],
        ),
        "long_strings": rows(
            100_000,
            [
                "i AS id",
                f"array_to_string([{words} FOR k IN range(50 + {draw('n', 200)})], ' ') AS body",
            ],
        ),
        "decimals": rows(
            4_000_000,
            [
                f"({draw(f'c{digits}', 10**9)}::DECIMAL(20) * {factor})::DECIMAL({digits}, 2) "
                f"AS c{digits}"
                for digits, factor in (
                    (9, 0.01),
                    (18, 1.37),
                    (30, 1234567.89),
                    (38, 98765432109.87),
                )
            ],
        ),
        "thousand_columns": rows(
            20_000, [f"{draw(f'c{n}', 10 ** (1 + n % 9))} AS c{n}" for n in range(1000)]
        ),
    }


def wide() -> str:
    columns = ", ".join(f"{draw(f'c{n}', 10**6)}::BIGINT AS c{n}" for n in range(200))
    return f"SELECT {columns} FROM range(10000) t(i)"
