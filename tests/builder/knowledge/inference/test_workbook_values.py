from datetime import date, datetime, time, timedelta

import pytest
from openpyxl.styles import Font, PatternFill
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.support.spreadsheet_files import ods, ods_row, xls
from tests.support.typed_tables import as_xlsx, names, notes, table_of, tables_of, values


def column(cells, edit=lambda sheet: None):
    rows = [["Item", "Value"], *([f"item {n}", cell] for n, cell in enumerate(cells))]
    return table_of(as_xlsx(rows, edit), ".xlsx")


@pytest.mark.parametrize(
    ("code", "stored", "expected", "unit"),
    [
        ("0.00", [2.345, 1 / 3], [2.345, 1 / 3], ""),
        ("0%", [0.12, 0.07, 0.004, 12.5], [12, 7, 0.4, 1250], "%"),
        ('0"%"', [12, 7], [12, 7], "%"),
        ('"$"#,##0;("$"#,##0)', [1200.4, -300], [1200.4, -300], "$"),
        ('_("$"* #,##0.00_);_("$"* (#,##0.00);_("$"* "-"??_)', [5, -6, 0], [5, -6, 0], "$"),
        ("#,##0.00 [$€-407]", [1200.5, -3], [1200.5, -3], "€"),
        ("0;-0;;@", [5, 0], [5, 0], ""),
        ('0.0 "boxes"', [1.25, 3], [1.25, 3], "boxes"),
        ('"$"0.0,,"M"', [1_540_000, 30_000, 900], [1_540_000, 30_000, 900], "$"),
        ('0.000,"k"', [1_540, 30_000], [1_540, 30_000], ""),
        ('0"万元"', [12, 3000], [12, 3000], "万元"),
        ("0.00E+00", [12345.678, 0.001], [12345.678, 0.001], ""),
        ("# ?/?", [1.5, 0.25], [1.5, 0.25], ""),
        ("00000", [420, 12345], ["00420", "12345"], ""),
        ('"INV-"0000', [7, 1234], ["INV-0007", "INV-1234"], ""),
        ("000-0000", [5550100, 5550199], ["555-0100", "555-0199"], ""),
        ("@", ["00420", "7"], ["00420", "7"], ""),
        ("General", [5, "6", "1,200.5"], [5, 6, 1200.5], ""),
        ("General", [5, "=1/0", 7], [5, None, 7], ""),
        ("General", [True, False], [1, 0], ""),
        ("General", [1001, "A-7", "B-9"], ["1001", "A-7", "B-9"], ""),
        ("d/m/yy", [date(2025, 3, 1), "2025-03-02"], ["2025-03-01", "2025-03-02"], ""),
        ("mmm yy", [date(2025, 3, 1), date(2025, 4, 1)], ["2025-03-01", "2025-04-01"], ""),
        ("yyyy-mm-dd", [datetime(2025, 3, 1, 14, 30)], ["2025-03-01 14:30:00"], ""),
        ("h:mm AM/PM", [time(14, 30), time(0, 0)], ["14:30:00", "00:00:00"], ""),
        ("[h]:mm", [timedelta(hours=37.5), timedelta(hours=2)], [37.5, 2], "hours"),
    ],
)
def test_a_cell_gives_what_it_stores(code, stored, expected, unit):
    table = column([(value, code) for value in stored])
    assert values(table) == expected
    assert (names(table), table.columns[1].unit) == (["Item", "Value"], unit)


def test_a_fraction_with_no_format_among_percentages_is_one():
    assert values(column([(0.12, "0%"), (0.5, "0%"), 0.07])) == [12, 50, 7]


def test_a_workbook_that_counts_from_1904_has_the_same_dates():
    def edit(sheet):
        sheet.parent.epoch = CALENDAR_MAC_1904

    table = column([date(2025, 3, 1), ("=B2+1", "yyyy-mm-dd")], edit)
    assert values(table) == ["2025-03-01", "2025-03-02"]


def test_nothing_that_is_hidden_from_search_reaches_sql():
    def edit(sheet):
        sheet.row_dimensions[3].hidden = True
        sheet.column_dimensions["C"].hidden = True
        sheet["B5"].font = Font(color="FFFFFF")
        sheet["B5"].fill = PatternFill("solid", fgColor="FFFFFF")
        other = sheet.parent.create_sheet("Secret")
        other.append(["Name", "Pay"])
        other.append(["Secret", 7771])
        other.sheet_state = "hidden"

    rows = [["Name", "Fee", "Secret", "Count"], ["Ann", 1, 7772, 2], ["Secret", 7773, 1, 7774]]
    rows += [["Bob", (7775, ";;;"), 1, 3], ["Cy", 7776, 1, 9], ["Dee", (7777, '"ask"'), 1, 4]]
    [table] = tables_of(as_xlsx(rows, edit), ".xlsx")
    assert "777" not in repr(table)
    assert "Secret" not in repr(table)
    assert values(table, "Name") == ["Ann", "Bob", "Cy", "Dee"]
    assert "rows are left out (1 row): row 3" in notes(table)
    assert "columns are left out: C" in notes(table)
    assert "B4, B5" in notes(table)


def test_a_merged_group_is_in_each_row_and_a_merged_amount_counts_once():
    def edit(sheet):
        for area in ("A1:D1", "A2:A3", "B2:B3", "C2:D2", "A4:A5", "B4:B5", "D4:D5"):
            sheet.merge_cells(area)

    team = "Red " * 40 + "team"
    rows = [["Orders"], ["Team", "Year", "Fees"], ["", "", "Goods", "Freight"]]
    rows += [[team, 2024, 5, 30], ["", "", 6], ["Blue", 2025, 9, 30]]
    table = table_of(as_xlsx(rows, edit), ".xlsx")
    assert (table.sheet, table.title) == ("Sheet", "Orders")
    assert names(table) == ["Team", "Year", "Fees / Goods", "Fees / Freight"]
    assert table.rows == [(team, 2024, 5, 30), (team, 2024, 6, None), ("Blue", 2025, 9, 30)]


def test_a_struck_row_counts_and_can_be_told_apart():
    def edit(sheet):
        sheet["A3"].font = sheet["B3"].font = Font(strike=True)
        sheet["A2"].hyperlink = "https://example.com/a"

    table = column([5, (2.345, "0.0")], edit)
    assert table.rows == [("item 0", 5, None), ("item 1", 2.345, "Item, Value")]


def test_an_old_workbook_gives_its_stored_values():
    table = table_of(xls([["Part", "Mass"], ["Bolt", (1.25, 1)], ["Nut", (3, 1)]]), ".xls")
    assert table.rows == [("Bolt", 1.25), ("Nut", 3)]
    assert table.columns[1].unit == "kg"


def test_an_opendocument_sheet_gives_its_stored_values():
    def row(name, fee, shown_fee, share, shown_share):
        return ods_row(
            name,
            (f'office:value-type="currency" office:value="{fee}"', shown_fee),
            (f'office:value-type="percentage" office:value="{share}"', shown_share),
            ('office:value-type="date" office:date-value="2025-03-01"', "01.03.25"),
        )

    link = '<text:a xlink:href="https://example.com/a">Ann</text:a>'
    rows = row(link, 1200.504, "1.200,50 €", 0.125, "12,5 %") + row("Bob", 3, "3,00 €", 1, "100 %")
    table = table_of(ods(ods_row("Name", "Fee", "Share", "Day") + rows), ".ods")
    assert table.rows == [("Ann", 1200.504, 12.5, "2025-03-01"), ("Bob", 3, 100, "2025-03-01")]
    assert [column.unit for column in table.columns] == ["", "€", "%", ""]
