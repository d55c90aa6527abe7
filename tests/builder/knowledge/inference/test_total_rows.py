import random

import pytest

from tests.support.typed_tables import as_csv, as_xlsx, names, notes, table_of, values

HEADER = "Name,City,Amount\n"
BODY = "Ann,Oslo,110\nBob,Rome,25\nCy,Lima,7\n"


@pytest.mark.parametrize(
    "label",
    [
        *("Total", "TOTAL:", "Grand total", "Sum", "Total (EUR)", "Total sales", "All", ""),
        *("合计", "合\u3000计", "总计", "小計", "Summe", "Gesamt", "Итого", "Everyone"),
    ],
)
@pytest.mark.parametrize("is_on_top", [False, True])
def test_a_total_is_set_apart_with_its_value(label, is_on_top):
    total = f"{label},,142\n"
    table = table_of(HEADER + (total + BODY if is_on_top else BODY + total))
    assert values(table, "Amount") == [110, 25, 7]
    assert values(table.totals, "Amount") == [142]
    assert f"row {2 if is_on_top else 5}" in notes(table)
    assert "Amount 142" in notes(table)


@pytest.mark.parametrize(
    "rows",
    [
        "East,Ann,110\nEast,Bob,25\nEast Total,,135\nWest,Cy,7\nWest Total,,7\nGrand Total,,142",
        "East,Ann,110\nEast,Bob,25\nEast,Subtotal,135\nWest,Cy,7\nWest,Subtotal,7\nTotal,,142",
        "East,Ann,110\nEast,Bob,25\nEast,Total,135\nWest,Cy,7\nWest,Total,7\nAll,Total,142",
        "华东,甲,110\n华东,乙,25\n华东小计,,135\n华西,丙,7\n华西小计,,7\n合计,,142",
        "East,Ann,110\n,Bob,25\nTotal East,,135\nWest,Cy,7\nTotal West,,7\nTotal,,142",
        "East,Ann,110\nEast,Bob,25\n,,135\n\nWest,Cy,7\n,,7\n\n,,142",
    ],
)
def test_subtotals_are_set_apart(rows):
    table = table_of("Region,Name,Amount\n" + rows)
    assert values(table, "Amount") == [110, 25, 7]
    assert values(table.totals, "Amount") == [135, 7, 142]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + BODY + "Total,Paris,300\n",
        HEADER + "Total,Paris,300\n" + BODY,
        HEADER + BODY + "Total Care Ltd,,142\n".replace("142", "90"),
        HEADER + "Ann,Oslo,1\nBob,Rome,2\nTotal Care Ltd,Bath,3\nCy,Lima,7\n",
        HEADER + BODY + "Total Wine,,90\n",
        HEADER + BODY + "Max,Bern,110\n",
        HEADER + BODY + ",,90\n",
        "Name,Amount\nShell,380\nTotal,240\nBP,210\nEni,90\n",
        "Name,Amount\nBP,210\nEni,90\nShell,380\nTotal,240\n",
        "Name,Amount\nAnn,100\nBob,200\nCy,300\nDee,600\n",
        "Name,Amount\nAnn,20\nBob,30\nCy,25\nMax,30\n",
        "Rating,Amount\nGood,20\nAverage,30\nPoor,25\nNone,3\n",
    ],
)
def test_a_row_that_only_sounds_or_looks_like_a_total_stays(text):
    table = table_of(text)
    assert len(table.rows) == 4
    assert table.totals is None


def test_a_total_that_stays_is_pointed_out():
    assert '"Total" in row 5 was kept' in notes(table_of(HEADER + BODY + "Total,Paris,300\n"))


def test_a_company_called_total_stays_above_the_real_total():
    table = table_of("Name,Amount\nBP,210\nTotal,240\nEni,90\nTotal,540\n")
    assert values(table, "Name") == ["BP", "Total", "Eni"]


def test_a_total_that_is_out_of_date_is_set_apart_and_said_to_be():
    table = table_of("Name,Amount\nAnn,110\nBob,25\nCy,7\nTotal,135\n")
    assert len(table.rows) == 3
    assert "row 5 is not the sum" in notes(table)


def test_a_label_does_not_make_text_of_its_column():
    table = table_of("Id,Day,Amount\n1,2025-03-01,5\n2,2025-03-02,9\nTotal,,14\nAverage,,7\n")
    assert table.rows == [(1, "2025-03-01", 5), (2, "2025-03-02", 9)]
    assert table.totals.rows == [(4, "Total", 14), (5, "Average", 7)]


def test_the_lines_under_an_invoices_subtotal_are_no_items():
    table = table_of(
        "Item,Count,Each,Amount\nPen,2,5,10\nInk,1,30,30\n,,Subtotal,40\n,,Tax,8\n,,Total,48\n"
    )
    assert table.rows == [("Pen", 2, 5, 10), ("Ink", 1, 30, 30)]
    assert values(table.totals, "label") == ["Subtotal", "Tax", "Total"]


def test_a_statements_totals_can_still_be_looked_up():
    table = table_of(
        "Line,2024,2025\nRevenue\nGoods,500,610\nServices,200,240\nTotal revenue,700,850\n"
        "Expenses\nWages,300,320\nRent,100,105\nTotal expenses,400,425\nNet income,300,425\n"
    )
    assert values(table, "Section") == ["Revenue", "Revenue", "Expenses", "Expenses"]
    assert [row[1:4] for row in table.totals.rows] == [
        ("Total revenue", 700, 850),
        ("Total expenses", 400, 425),
        ("Net income", 300, 425),
    ]


def test_a_formula_shows_a_total_under_any_name():
    rows = [["Line", "Amount"], ["Sales", 50], ["Costs", 20], ["Margin", "=B2-B3"]]
    rows += [["Tax", "=B4*0.2"], ["Left", "=SUM(B4:B5)"]]
    table = table_of(as_xlsx(rows), ".xlsx")
    assert values(table, "Line") == ["Sales", "Costs", "Tax"]
    assert values(table.totals, "label") == ["Margin", "Left"]


def test_a_running_balance_is_no_total():
    rows = [["Name", "Amount", "Balance", "So far"], ["a", 5, 5, 5]]
    rows += [[f"n{n}", n, f"=C{n - 1}+B{n}", f"=SUM(B$2:B{n})"] for n in range(3, 7)]
    assert len(table_of(as_xlsx(rows), ".xlsx").rows) == 5


def test_a_column_of_totals_is_pointed_out():
    table = table_of("Name,Q1,Q2,Q3,Year\nAnn,1,2,3,6\nBob,4,,9,13\nTotal,5,2,12,19\n")
    assert '"Year" is the sum of "Q1" to "Q3"' in notes(table)
    assert names(table.totals) == ["row", "label", "Q1", "Q2", "Q3", "Year"]


@pytest.mark.parametrize("seed", range(5))
def test_small_numbers_that_add_up_by_chance_lose_no_row(seed):
    chance = random.Random(seed)
    firms = ["Total", "Total Care", "Acme", "Sum", "Max", "Average", "All Stars", "Zed", ""]
    rows = [
        (chance.choice(firms), chance.choice(["Oslo", "Rome"] * 9 + [""]), chance.randint(1, 9))
        for _ in range(3000)
    ]
    table = table_of(as_csv([("Firm", "City", "Count"), *rows]))
    assert len(table.rows) == 3000


def test_ids_that_add_up_are_no_evidence():
    assert len(table_of("Id,Remark,Count\n1,late,4\n2,,5\n3,,2\n").rows) == 3


def test_a_company_whose_round_amount_adds_up_by_chance_stays():
    assert table_of("Name,Amount\nAnn,100\nBob,200\nTotal Gym,300\nCy,50\n").totals is None
    assert table_of(HEADER + "Ann,Oslo,100\nBob,Rome,200\nTotal,Paris,300\n").totals is None


def test_a_subtotal_under_any_name_is_found_by_its_digits():
    table = table_of("Place,A,B\nOslo,1203,77\nRome,481,912\nEurope,1684,989\nLima,35,6\n")
    assert values(table.totals, "label") == ["Europe"]


def test_quarters_among_months_are_totals_and_among_quarters_are_rows():
    table = table_of("Month,Fee\nJan,100\nFeb,200\nMar,300\nQ1,600\nApr,110\n")
    assert values(table.totals, "label") == ["Q1"]
    assert table_of("Quarter,Fee\nQ1,100\nQ2,200\nQ3,300\nQ4,600\n").totals is None


def test_total_as_a_category_is_set_apart():
    rows = "2020,Total,100\n2020,Men,48\n2020,Women,52\n2021,Total,110\n2021,Men,50\n2021,Women,60"
    assert values(table_of("Year,Sex,Count\n" + rows), "Count") == [48, 52, 50, 60]


@pytest.mark.parametrize(
    "rows",
    [
        "East,350\nPen,100\nInk,250\nWest,90\nPen,90\n",
        "Pen,100\nInk,250\nEast,350\nPen,90\nWest,90\n",
    ],
)
def test_a_pivot_tables_groups_are_not_counted_twice(rows):
    table = table_of(f"Row Labels,Sum of Sales\n{rows}Grand Total,440\n")
    assert table.rows == [("Pen", 100, "East"), ("Ink", 250, "East"), ("Pen", 90, "West")]
    assert values(table.totals, "label") == ["East", "West", "Grand Total"]
