import pytest

from tests.support.typed_tables import notes, table_of, values

LEDGER = "Date,Text,Amount\n2025-01-02,Paper,120.15\n2025-01-03,Ink,80.17\n"


def total(table, name="Amount"):
    return round(sum(filter(None, values(table, name))), 2)


def test_a_chinese_ledger_counts_each_entry_once():
    table = table_of(
        "日期,凭证号,摘要,借方,贷方,方向,余额\n"
        "2025-01-01,,上年结转,,,借,5000\n"
        "2025-01-05,记-1,收货款,1200,,借,6200\n"
        "2025-01-09,记-2,付房租,,800,借,5400\n"
        "2025-01-31,,本月合计,1200,800,借,5400\n"
        "2025-01-31,,本年累计,1200,800,借,5400\n"
        "2025-02-03,记-3,收货款,300,,借,5700\n"
        ",,过次页,300,,借,5700\n"
        ",,承前页,300,,借,5700\n"
        "2025-02-13,记-4,付水电,,150,借,5550\n"
        "2025-02-28,,本月合计,300,150,借,5550\n"
        "2025-02-28,,本年累计,1500,950,借,5550\n"
    )
    assert values(table, "凭证号") == ["记-1", "记-2", "记-3", "记-4"]
    assert (total(table, "借方"), total(table, "贷方")) == (1500, 950)
    assert values(table.totals, "借方")[-1] == 1500


@pytest.mark.parametrize("entries", [1, 2, 40])
def test_running_totals_with_every_cell_filled_are_set_apart(entries):
    lines, so_far = ["日期,摘要,金额"], 0
    for month in range(1, 13):
        amounts = [month * 100 + entry * 7 for entry in range(entries)]
        so_far += sum(amounts)
        lines += [f"2025-{month:02}-15,货款{amount},{amount}" for amount in amounts]
        lines += [f"2025-{month:02}-28,本月合计,{sum(amounts)}"]
        lines += [f"2025-{month:02}-28,本年累计,{so_far}"]
    table = table_of("\n".join(lines))
    assert (len(table.rows), total(table, "金额")) == (12 * entries, so_far)


@pytest.mark.parametrize("date", ["", "2025-01-04"])
@pytest.mark.parametrize(
    ("out", "back"),
    [
        ("Carried forward", "Brought forward"),
        ("Balance c/f", "Balance b/f"),
        ("过次页", "承前页"),
        ("Übertrag", "Übertrag von Seite 1"),
        ("Übertrag", "Übertrag"),
    ],
)
def test_a_carry_over_between_pages_is_set_apart(date, out, back):
    table = table_of(f"{LEDGER}{date},{out},200.32\n{date},{back},200.32\n2025-01-07,Desk,300\n")
    assert values(table, "Text") == ["Paper", "Ink", "Desk"]


def test_a_carry_over_that_the_total_counts_stays():
    table = table_of(LEDGER + ",Brought forward,50\n2025-01-07,Desk,300\n,Total,550.32\n")
    assert total(table) == 550.32


def test_leave_that_is_carried_over_stays():
    table = table_of("Type,Days\nAnnual,25\nBonus,2\nCarried over,5\n")
    assert total(table, "Days") == 32
    assert '"Carried over" in row 4 was kept' in notes(table)


def test_profits_are_looked_up_and_not_summed():
    table = table_of(
        "Line,2025\nRevenue,1200\nCost of goods sold,500\nGross Profit,700\nRent,110\nWages,220\n"
        "Total operating expenses,330\nOperating Income,370\nTax,70\nNet Income,300\n"
    )
    assert values(table, "Line") == ["Revenue", "Cost of goods sold", "Rent", "Wages", "Tax"]
    assert table.totals.rows[-1] == (10, "Net Income", 300)


def test_a_statement_keeps_its_sections_and_its_sources_of_revenue():
    table = table_of(
        "Account,Amount\nIncome,\nServices,2500\nFees,400\nNet sales,5000\nTotal Income,7900\n"
        "Expenses,\nRent,1200\nWages,2100\nTotal Expenses,3300\nNet Income,4600\n"
    )
    assert values(table, "Account") == ["Services", "Fees", "Net sales", "Rent", "Wages"]
    assert values(table, "Section") == ["Income"] * 3 + ["Expenses"] * 2


def test_a_chinese_income_statement_keeps_its_own_lines():
    table = table_of(
        "项目,金额\n一、营业收入,10000\n减：营业成本,6000\n财务费用,200\n其中：利息费用,150\n"
        "加：投资收益,300\n二、营业利润,4100\n减：所得税费用,900\n三、净利润,3200\n"
    )
    assert values(table, "金额") == [10000, 6000, 200, 300, 900]


def test_a_profit_among_unrelated_figures_stays():
    assert len(table_of("Metric,Value\nRevenue,1000\nStaff,12\nNet income,240\n").rows) == 3


def test_of_which_rows_are_set_apart_under_the_name_of_their_whole():
    table = table_of("Region,Amount\nEurope,500\nof which Spain,200\nof which Italy,90\nAsia,300\n")
    assert values(table, "Region") == ["Europe", "Asia"]
    assert values(table.totals, "label") == ["Europe of which Spain", "Europe of which Italy"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("工资,500\n其中：奖金,200\n津贴,100\n房租,300\n合计,800", [500, 300]),
        ("工资,500\n其中：奖金,200\n房租,300\n水电,70\n合计,870", [500, 300, 70]),
        ("工资,500\n其中：奖金,200\n房租,300\n水电,70", [500, 300, 70]),
        ("工资,5127\n其中：奖金,2013\n底薪,3114\n房租,300", [5127, 300]),
    ],
)
def test_an_unmarked_part_needs_evidence(rows, expected):
    assert values(table_of("项目,金额\n" + rows), "金额") == expected


@pytest.mark.parametrize(
    "text",
    [
        "Name,Amount\nAnn Lee,50\nDavon Smith,20\nBob Ray,30\n",
        "Date,Amount,Remark\n2025-01-01,50,\n2025-01-02,20,其中10为现金\n2025-01-03,30,\n",
    ],
)
def test_a_name_or_a_remark_makes_no_part(text):
    assert values(table_of(text), "Amount") == [50, 20, 30]


@pytest.mark.parametrize("after", ["", "2025-01-21,Desk,10\n"])
@pytest.mark.parametrize("amount", [200.32, 45])
@pytest.mark.parametrize(
    "text",
    ["Payment", "Payment of total", "Total", "Total Energies", "Summe", "Gesamtbetrag"],
)
def test_a_dated_entry_stays_whatever_its_text_and_amount(text, amount, after):
    table = table_of(f"{LEDGER}2025-01-20,{text},{amount}\n{after}")
    assert values(table, "Text")[2] == text
    assert table.totals is None


def test_an_entry_that_equals_a_sum_is_pointed_out():
    table = table_of(LEDGER + "2025-01-07,Desk,1300.11\n2025-01-20,Payment,1500.43\n")
    assert len(table.rows) == 4
    assert "equal to the sum of the rows beside: row 5" in notes(table)


def test_a_german_statement_keeps_all_of_its_bookings():
    table = table_of(
        "Datum;Empfänger;Zweck;Betrag\n13.02.2025;Meier;Miete;-500,00\n14.02.2025;;Summe;-20,00\n"
        "15.02.2025;Firma;Gehalt;3.000,00\n16.02.2025;;Übertrag auf Sparkonto;-250,00\n"
        "17.02.2025;;Übertrag;-100,00\n18.02.2025;Stadt;Gesamtbetrag;-30,00\n"
    )
    assert (len(table.rows), total(table, "Betrag")) == (6, 2100)


@pytest.mark.parametrize(
    "rows",
    [
        "2025-01-07,Desk,300\n2025-01-31,Total,500.32",
        "2025-01-31,January total,200.32\n2025-02-07,Desk,300",
        "2025-01-03,Total,200.32\n2025-01-07,Desk,300\n2025-01-07,Total,300",
    ],
)
def test_a_dated_total_is_set_apart(rows):
    assert values(table_of(LEDGER + rows), "Text") == ["Paper", "Ink", "Desk"]


def test_a_date_that_all_rows_have_makes_no_entry_of_a_total():
    rows = ["Total,142", "North,110", "South,25", "West,7"]
    table = table_of("As of,Region,Amount\n" + "".join(f"2025-01-31,{row}\n" for row in rows))
    assert total(table) == 142
