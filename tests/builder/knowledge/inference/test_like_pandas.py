import random
from datetime import date, timedelta

import pandas
import pytest

from tests.support.typed_tables import as_csv, as_xlsx, names, table_of

COLUMNS = ["Id", "Region", "Customer", "Day", "Count", "Amount", "Discount"]


def orders(seed, count):
    chance = random.Random(seed)
    rows = [
        (
            f"{number:06}",
            chance.choice(["East", "West", "华北", "NA"]),
            chance.choice(["Acme, Inc.", "Total", "Total Care Ltd", "None", 'The "Shop"', "Max"]),
            date(2024, 1, 1) + timedelta(chance.randrange(700)),
            chance.choice([None, *range(1, 30)]),
            chance.randrange(-50_000, 900_000) / 100,
            chance.randrange(40),
        )
        for number in range(count)
    ]
    return sorted(rows, key=lambda row: row[1])


def as_report(rows, write):
    """The rows under a title, with gaps, a subtotal for each region, a total and a footer."""
    lines = [["Orders"], ["Printed:", "2026-01-05"], [], COLUMNS]

    def total(label, part):
        count = sum(row[4] or 0 for row in part)
        return write((label, "", "", None, count, round(sum(row[5] for row in part), 2), None))

    for region in dict.fromkeys(row[1] for row in rows):
        part = [row for row in rows if row[1] == region]
        lines += [*map(write, part), total(f"{region} Total", part), []]
    return [*lines, total("Grand Total", rows), [], ["Source: the ledger"]]


def american(row):
    *texts, day, count, amount, discount = row
    money = f"${amount:,.2f}" if amount >= 0 else f"(${-amount:,.2f})"
    share = "" if discount is None else f"{discount}%"
    return [*texts, day and f"{day:%m/%d/%Y}", count or "N/A", money, share]


def german(row):
    *texts, day, count, amount, discount = row
    money = f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))
    share = "" if discount is None else f"{discount} %"
    return [*texts, day and f"{day:%d.%m.%y}", count or "-", money, share]


def formatted(row):
    number, *texts, day, count, amount, discount = row
    number = (int(number), "000000") if number.isdigit() else number
    share = None if discount is None else (discount / 100, "0%")
    return [number, *texts, day, count or "n/a", (amount, '"$"#,##0'), share]


@pytest.mark.parametrize("count", [12, 2000])
@pytest.mark.parametrize(
    "read",
    [
        lambda rows: table_of(as_csv(as_report(rows, american))),
        lambda rows: table_of(as_csv(as_report(rows, german), ";").encode("utf-16")),
        lambda rows: table_of(as_xlsx(as_report(rows, formatted)), ".xlsx"),
    ],
    ids=["american", "german", "workbook"],
)
def test_a_messy_report_gives_what_pandas_has_of_its_clean_rows(read, count):
    rows = orders(count, count)
    expected = pandas.DataFrame(rows, columns=COLUMNS).astype({"Day": str})
    table = read(rows)
    pandas.testing.assert_frame_equal(pandas.DataFrame(table.rows, columns=names(table)), expected)
    totals = pandas.DataFrame(table.totals.rows, columns=names(table.totals))
    by_region = expected.groupby("Region")["Amount"].sum()
    assert list(totals["Amount"]) == pytest.approx([*by_region, by_region.sum()])
