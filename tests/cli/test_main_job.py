"""The main job from end to end: lay out a fact table, inspect it, and run the star query."""

import csv
import datetime
import json
import random

import pytest

from support.tools import pqinspect, pqquery, pqwrite, table_options

STAR_QUERY = """
    SELECT s.sale_date, s.amount, st.store_name, p.product_name
    FROM fact_sales s
    JOIN dim_stores st ON s.store_id = st.id JOIN dim_products p ON s.product_id = p.id
    WHERE st.region = 'Europe' AND p.category = 'Electronics' AND s.sale_date >= '2024-10-01'"""
ROWS, STORES, PRODUCTS, IN_EUROPE, ELECTRONICS = 200_000, 1000, 5000, 150, 150


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path


class Shop:
    def __init__(self, folder):
        draw = random.Random(1).randrange
        days = [str(datetime.date(2024, 1, 1) + datetime.timedelta(n)) for n in range(366)]
        self.folder = folder
        self.sales = [
            (
                i,
                draw(STORES),
                draw(PRODUCTS),
                draw(1 << 62),
                days[draw(366)],
                f"{draw(10**5) / 100:.2f}",
            )
            for i in range(ROWS)
        ]
        stores = [(i, f"S{i}", "Europe" if i < IN_EUROPE else "Asia") for i in range(STORES)]
        products = [
            (i, f"P{i}", "Electronics" if i < ELECTRONICS else "Toys") for i in range(PRODUCTS)
        ]
        self.stores = write_csv(folder / "stores.csv", "id store_name region", stores)
        self.products = write_csv(folder / "products.csv", "id product_name category", products)
        header = "sale_id store_id product_id user_id sale_date amount"
        text = write_csv(folder / "sales.csv", header, self.sales)
        self.plain, self.clustered = folder / "sales.parquet", folder / "fact.parquet"
        pqwrite(text, "-o", self.plain, "--type", "amount=DECIMAL(18,2)")
        # Row groups and pages are scaled down with the table.
        pqwrite(
            *(self.plain, "-o", self.clustered, "--row-group-rows", 10_000, "--page-rows", 500),
            *("--bloom", "user_id", "--zorder", "store_id,product_id"),
        )
        self.star_rows = sorted(
            [day, amount, f"S{store}", f"P{product}"]
            for _, store, product, _, day, amount in self.sales
            if store < IN_EUROPE and product < ELECTRONICS and day >= "2024-10-01"
        )

    def run(self, sql, facts, *options):
        """A query's sorted rows, and the profile of its scan of the facts."""
        tables = {"fact_sales": facts, "dim_stores": self.stores, "dim_products": self.products}
        profile = self.folder / "profile.json"
        rows = pqquery(*table_options(tables), "--profile", profile, *options, sql).csv()[1:]
        scans = json.loads(profile.read_text())["scans"]
        return sorted(rows), next(scan for scan in scans if scan["table"] == "fact_sales")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop"))


def test_the_layout_keeps_every_row(shop):
    rows = pqinspect("cat", shop.clustered).csv()[1:]
    assert sorted(rows) == sorted([str(value) for value in sale] for sale in shop.sales)
    pqinspect("verify", shop.clustered)


def test_the_summary_names_the_rows_and_columns(shop):
    summary = pqinspect(shop.clustered).out.replace(",", "")
    assert all(word in summary for word in [str(ROWS), "store_id", "user_id", "amount"])


@pytest.mark.parametrize(
    "options",
    [[], ["--threads", 1], ["--threads", 7], ["--no-prune", "all"], ["--disable-rule", "all"]],
    ids=str,
)
def test_the_star_query_has_one_answer(shop, options):
    assert len(shop.star_rows) > 100
    assert shop.run(STAR_QUERY, shop.clustered, *options)[0] == shop.star_rows


def test_the_star_query_on_the_plain_file(shop):
    assert shop.run(STAR_QUERY, shop.plain)[0] == shop.star_rows


def test_join_keys_keep_the_scan_to_a_twentieth_of_the_file(shop):
    _, scan = shop.run(STAR_QUERY, shop.clustered)
    assert scan["bytes"]["total"] == shop.clustered.stat().st_size
    assert scan["bytes"]["read"] <= 0.05 * scan["bytes"]["total"]
    assert scan["rows_out"] <= 1.2 * len(shop.star_rows)

    _, unaided = shop.run(STAR_QUERY, shop.clustered, "--no-prune", "runtime")
    assert unaided["bytes"]["read"] > 5 * scan["bytes"]["read"]


def test_a_bloom_filter_keeps_a_lookup_to_few_row_groups(shop):
    sale_id, _, _, user_id, _, _ = shop.sales[1234]
    sql = f"SELECT sale_id FROM fact_sales WHERE user_id = {user_id}"
    rows, scan = shop.run(sql, shop.clustered)
    assert rows == [[str(sale_id)]]
    _, unaided = shop.run(sql, shop.clustered, "--no-prune", "bloom")
    assert unaided["bytes"]["read"] > 5 * scan["bytes"]["read"]
