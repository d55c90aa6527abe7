"""Counts, sums and groupings through query_table, against pandas, with their times.

Usage: python -m bench.tables [--postgresql] [ROWS]

The files are made from a fixed seed, and pandas works on the values before they are formatted.
It exits with 1 if any answer differs.
"""

import asyncio
import math
import random
import resource
import sys
import time
from datetime import date, timedelta
from io import BytesIO
from typing import Any
from unittest.mock import Mock

import openpyxl
import pandas as pd
from django.core.files.base import ContentFile
from django.db.models import Sum
from django.db.models.functions import Length

from bench import product  # noqa: F401
from builder.accounts.models import User
from builder.gpts.spec import Spec
from builder.knowledge.datatables import readings
from builder.knowledge.models import ColumnBlock, Content, Document, TableReading
from builder.knowledge.tables import cells_of
from builder.providers.models import Connection
from runs.tools.base import Tool, ToolContext
from runs.tools.builtin import tables

SEED = 17
ROWS = 100_000
SHEET_ROWS = 600
REGIONS = ["North", "South", "East", "West", "华东", "Österreich"]
STATUSES = ["shipped", "returned", "open"]

# Each query, with the rows that pandas gives for it.
Cases = dict[str, Any]


def orders_frame(rows: int, draw: random.Random) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": f"{number:07}",
            "zip": f"{draw.randrange(100, 3000):05}",
            "region": draw.choice(REGIONS),
            "status": draw.choice(STATUSES),
            "placed": str(date(2023, 1, 1) + timedelta(draw.randrange(900))),
            "units": draw.randrange(1, 40),
            "cents": draw.randrange(1, 900_000),
            "discount": draw.choice([0, 5, 12, 25, None]),
        }
        for number in range(rows)
    )


def as_csv(orders: pd.DataFrame) -> bytes:
    """The orders as a person would export them: with $1,200.50 and 12%."""
    shown = orders.drop(columns="cents")
    shown["amount"] = [f"${cents / 100:,.2f}" for cents in orders.cents]
    shown["discount"] = ["" if pd.isna(share) else f"{share:.0f}%" for share in orders.discount]
    return str(shown.to_csv(index=False)).encode()


def as_workbook(sales: pd.DataFrame, managers: pd.DataFrame) -> bytes:
    """A report with titles, a blank row, subtotals, a total, a footnote and a second sheet."""
    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    sheet = book.create_sheet("Sales")
    for above in (["Sales report"], ["Prepared by Finance"], []):
        sheet.append(above)
    sheet.merge_cells("A1:F1")
    sheet.append(["Order no.", "Region", "Date", "Units", "Amount", "Discount"])
    for region, group in sales.groupby("region"):
        for row in group.to_dict("records"):
            # One amount in five was typed as text.
            amount = row["cents"] / 100 if row["cents"] % 5 else f"${row['cents'] / 100:,.2f}"
            share = None if pd.isna(row["discount"]) else row["discount"] / 100
            day = date.fromisoformat(row["placed"])
            sheet.append([row["id"], region, day, row["units"], amount, share])
            sheet.cell(sheet.max_row, 5).number_format = '"$"#,##0.00'
            sheet.cell(sheet.max_row, 6).number_format = "0%"
        sheet.append(["Subtotal", None, None, group.units.sum(), group.cents.sum() / 100])
    sheet.append(["Total", None, None, sales.units.sum(), sales.cents.sum() / 100])
    sheet.append([])
    sheet.append(["Amounts exclude tax."])
    second = book.create_sheet("Managers")
    for cells in [list(managers.columns), *managers.values.tolist()]:
        second.append(cells)
    file = BytesIO()
    book.save(file)
    return file.getvalue()


def rows_of(series: Any) -> Any:
    return series.reset_index().values.tolist()


def csv_cases(orders: pd.DataFrame) -> Cases:
    returned = orders[(orders.status == "returned") & (orders.cents > 500_000)]
    by_month = orders.groupby(orders.placed.str[:7])
    best_zips = (orders.groupby("zip").cents.sum() / 100).nlargest(5)
    return {
        "SELECT count(*) FROM orders": [[len(orders)]],
        "SELECT count(*) FROM orders WHERE status = 'returned' AND amount > 5000": [
            [len(returned)]
        ],
        "SELECT count(*) FROM orders WHERE zip = '00420'": [[(orders.zip == "00420").sum()]],
        "SELECT count(*) FROM orders WHERE region LIKE 'öst%'": [
            [(orders.region == "Österreich").sum()]
        ],
        "SELECT sum(amount), sum(amount * units), avg(discount) FROM orders": [
            [orders.cents.sum() / 100, orders.cents.dot(orders.units) / 100, orders.discount.mean()]
        ],
        "SELECT region, sum(amount) FROM orders GROUP BY 1": rows_of(
            orders.groupby("region").cents.sum() / 100
        ),
        "SELECT strftime('%Y-%m', placed), sum(units) FROM orders GROUP BY 1": rows_of(
            by_month.units.sum()
        ),
        "SELECT status, median(amount) FROM orders GROUP BY 1": rows_of(
            orders.groupby("status").cents.median() / 100
        ),
        "SELECT zip, sum(amount) FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 5": rows_of(
            best_zips
        ),
        "SELECT count(*) FROM (SELECT DISTINCT * FROM orders)": [[len(orders.drop_duplicates())]],
    }


def workbook_cases(sales: pd.DataFrame, managers: pd.DataFrame, orders: pd.DataFrame) -> Cases:
    in_2024 = sales[sales.placed.str.startswith("2024")]
    return {
        "SELECT count(*), sum(Units), sum(Amount), avg(Discount) FROM report_Sales": [
            [len(sales), sales.units.sum(), sales.cents.sum() / 100, sales.discount.mean()]
        ],
        'SELECT min("Order no.") FROM report_Sales': [[sales.id.min()]],
        "SELECT Region, sum(Amount) FROM report_Sales WHERE year(Date) = 2024 GROUP BY 1": rows_of(
            in_2024.groupby("region").cents.sum() / 100
        ),
        "SELECT manager, sum(amount) FROM orders JOIN report_Managers USING (region) GROUP BY 1": (
            rows_of(orders.merge(managers).groupby("manager").cents.sum() / 100)
        ),
    }


def cpu_seconds() -> float:
    """Of this process, and of its children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def add(owner: User, name: str, data: bytes) -> str:
    """Stores a file and reads its tables. Its passages are not needed."""
    document = Document.objects.add(owner, name, ContentFile(data))
    began, cpu_began = time.monotonic(), cpu_seconds()
    readings.queue(Content.objects.all())
    readings.work(TableReading.due().get())
    seconds, cpu = time.monotonic() - began, cpu_seconds() - cpu_began
    blocks = ColumnBlock.objects.filter(reading__content=document.content)
    stored = blocks.aggregate(size=Sum(Length("data")))["size"]
    print(
        f"{name}, {len(data) / 1e6:.2f} MB: tables read in {seconds:.2f} s ({cpu:.2f} s of CPU), "
        f"stored in {stored / 1e6:.2f} MB"
    )
    return document.pk


def tool_for(owner: User, document_ids: list[str]) -> Tool:
    Connection.objects.create(name="Unused", base_url="http://127.0.0.1:9").add_model("unused")
    conversation = Mock(**{"attached_documents.return_value": []})
    spec = Spec(knowledge=document_ids, open_files=True)
    context = ToolContext(spec, owner.pk, None, Mock(user_id=owner.pk), conversation)
    tables.tools(context)
    began = time.monotonic()
    [tool] = tables.tools(context)
    print(f"describing the tables for a message: {1000 * (time.monotonic() - began):.1f} ms")
    return tool


def is_equal(cell: str, expected: Any) -> bool:
    if isinstance(expected, str):
        return cell == expected
    return math.isclose(float(cell), expected, rel_tol=1e-14)


def check(tool: Tool, sql: str, expected: Any) -> tuple[bool, float]:
    """Whether the tool's answer is the expected one, and how many seconds it took."""
    assert tool.run
    began, cpu_began = time.monotonic(), cpu_seconds()
    result = asyncio.run(tool.run({"sql": sql}))
    seconds, cpu = time.monotonic() - began, cpu_seconds() - cpu_began
    rows = [] if result.failed else list(map(cells_of, result.sources[0].text.split("\n")[2:]))
    is_right = len(rows) == len(expected) and all(
        all(map(is_equal, row, wanted)) for row, wanted in zip(rows, expected, strict=True)
    )
    print(f"{'equal' if is_right else 'DIFFERS'} {seconds:5.2f} s ({cpu:.2f} s of CPU)  {sql}")
    if not is_right:
        print(f"  {result.text} {rows[:3]}, and not {expected[:3]}")
    return is_right, seconds


def main(rows: int) -> None:
    draw = random.Random(SEED)
    orders, sales = orders_frame(rows, draw), orders_frame(SHEET_ROWS, draw)
    managers = pd.DataFrame({"region": REGIONS, "manager": ["Ada", "Bo", "Chen"] * 2})
    owner = User.objects.create(username="bench")
    files = {"orders.csv": as_csv(orders), "report.xlsx": as_workbook(sales, managers)}
    tool = tool_for(owner, [add(owner, name, data) for name, data in files.items()])
    cases = csv_cases(orders) | workbook_cases(sales, managers, orders)
    outcomes, (first, *later) = zip(*(check(tool, *case) for case in cases.items()), strict=True)
    print(f"{sum(outcomes)} of {len(cases)} equal; first {first:.2f} s, slowest {max(later):.2f} s")
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else ROWS)
