"""The files that the manual's examples take as given."""

import gzip
import os
import shutil
import subprocess
from pathlib import Path

from support.tools import BUILD, ROOT, pqquery

EVENTS = """SELECT id, id * 7919 % 1009 AS user_id, md5(string(id div 3)) AS session_id,
    date_add(DATE '2024-10-01', int(id % 3)) AS event_date, timestamp_seconds(id) AS ts
    FROM range(3000)"""

# Each is made by a query, in the format of its name. Parquet takes options.
QUERIES = {
    "sales.csv": ["SELECT * FROM 'sales.parquet' LIMIT 1000"],
    "fact_sales.parquet": ["SELECT * FROM 'sales.parquet' LIMIT 20000"],
    "dim_stores.parquet": ["SELECT * FROM 'stores.csv'"],
    "dim_products.parquet": ["SELECT * FROM 'products.csv'"],
    "events": [EVENTS, "--partition-by", "event_date"],
    "events.jsonl": [EVENTS],
    "today.jsonl": [EVENTS],
    "logs/first.csv": [EVENTS],
    "old.parquet": [EVENTS],
    "visits.parquet": [
        "SELECT id, id * 7919 % 10007 AS key FROM range(4000)",
        *("--row-group-rows", "1000", "--page-rows", "250", "--bloom", "key"),
    ],
    "posts.parquet": ["SELECT 1 AS id, array('c', 'sql') AS tags"],
    "orders.parquet": ["SELECT 1 AS id, array(named_struct('name', 'nails')) AS items"],
    "t.parquet": [(ROOT / "tests/sql/tables/t.sql").read_text()],
    "u.parquet": [(ROOT / "tests/sql/tables/u.sql").read_text()],
}
TEXTS = {
    "report.sql": "SELECT store_id, product_id, amount FROM 'sales.parquet' LIMIT 1000",
    "star.sql": "SELECT sum(amount) FROM fact_sales JOIN dim_stores ON store_id = id "
    "WHERE region = 'Europe'",
    "program.c": "#include <pqfmt/pqfmt.h>\nint main(void) { return !pq_version(); }\n",
    "store_ids.csv": "store_id\n7\n8\n",
    "sales.csv.gz": "zip,day\n01234,31/01/2024\n",
}


def run_demo(folder: Path) -> str:
    """Leaves sales.parquet, stores.csv and products.csv, among others."""
    env = os.environ | {"PQFMT_BUILD": str(BUILD), "PQFMT_DEMO_ROWS": "300000"}
    command = [str(ROOT / "tools/demo"), "--no-build", str(folder)]
    return subprocess.check_output(command, env=env, text=True, timeout=120)


def make_samples(folder: Path) -> Path:
    run_demo(folder)
    for name, arguments in QUERIES.items():
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        if path.suffix in (".csv", ".jsonl"):
            path.write_bytes(pqquery(*arguments, "--format", path.suffix[1:], cwd=folder).raw)
        else:
            pqquery(*arguments, "-o", path, cwd=folder)
    for name, text in TEXTS.items():
        with (gzip.open if name.endswith(".gz") else open)(folder / name, "wt") as file:
            file.write(text)
    shutil.copytree(folder / "events", folder / "lake/events")
    return folder
