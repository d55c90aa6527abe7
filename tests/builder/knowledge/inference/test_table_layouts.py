import pytest

from builder.knowledge.problems import UnreadableFile
from tests.support.typed_tables import as_xlsx, names, notes, table_of, tables_of, values

HEADER = "Name,City,Amount\n"
BODY = "Ann,Oslo,10\nBob,Rome,25\nCy,Lima,7\n"
ROWS = [("Ann", "Oslo", 10), ("Bob", "Rome", 25), ("Cy", "Lima", 7)]


@pytest.mark.parametrize(
    "above",
    [
        "Sales report\n",
        "Sales report,,\n,,\n",
        "\n\nSales report\nAll amounts in euros\n\n",
        ",Sales report,\n",
        "Sales report\n2025\n",
        "Sales report,2025-03-01\n",
        "Sales report,,Page 1\n\n",
        "Report:,Sales report\nRun on:,2025-03-01\n\n",
        "Report,Sales report\nAccount,12345\nFrom,2025-03-01\n",
        "Sales report\nOwner,Dee\nTeam,North\n\n",
        "# Sales report\n# made by a tool, version 2\n",
    ],
)
def test_what_stands_above_the_header_is_the_title(above):
    table = table_of(above + HEADER + BODY)
    assert (names(table), table.rows) == (["Name", "City", "Amount"], ROWS)
    assert "Sales report" in table.title


@pytest.mark.parametrize(
    "below",
    [
        "\nThanks for reading\n",
        "Source: the ledger\n",
        "* provisional,,\n",
        "(3 rows)\n",
        "These figures have not been checked by anyone so far.\n",
        "\nPrepared by:,Dee\nApproved by:,Eve\n",
        "\nExported,2025-03-01\n",
        "制表人：张三,审核：李四,\n",
        "\nNotes\n1. Before tax\n2. Rounded\n",
    ],
)
def test_a_footer_is_no_row_and_is_quoted(below):
    table = table_of(HEADER + BODY + below)
    assert table.rows == ROWS
    assert below.split()[0].split(",")[0] in notes(table)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "Ann,Oslo,10\n\n\n,,\nBob,Rome,25\n\nCy,Lima,7\n",
        (HEADER + BODY).replace("\n", "\r\r\n"),
        "Name,,City,,Amount\nAnn,,Oslo,,10\nBob,,Rome,,25\nCy,,Lima,,7\n",
        ",,Name,City,Amount,,\n,,Ann,Oslo,10,,\n,,Bob,Rome,25,,\n,,Cy,Lima,7,,\n",
        HEADER + "Ann,Oslo,10\n" + HEADER + "Bob,Rome,25\n\n" + HEADER.upper() + "Cy,Lima,7\n",
        "List\n" + HEADER + "Ann,Oslo,10\nPage 1\n\nList\n" + HEADER + "Bob,Rome,25\nCy,Lima,7\n",
        " Name , City ,Amount\n Ann\xa0,  Oslo , 10\nBob,Rome,25 \nCy,Lima,7",
        "sep=|\n" + (HEADER + BODY).replace(",", "|"),
        (HEADER + BODY).encode("utf-16"),
        (HEADER + BODY).encode("utf-8-sig"),
    ],
)
def test_gaps_spaces_and_repeated_headers_change_nothing(text):
    table = table_of(text)
    assert (names(table), table.rows) == (["Name", "City", "Amount"], ROWS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("名称,,a.b,名称,NAME,name\nx,1,2,3,4,5\n", "名称|column B|a.b|名称 2|NAME|name 2"),
        ("a,a,a 2\nx,1,2\n", "a|a 3|a 2"),
        ("Region,2023,2024\nEast,10,20\nWest,30,45\n", "Region|2023|2024"),
        ("Region,2024\nEast,10\nWest,30\n", "Region|2024"),
        ("Region,2025-01,2025-02\nEast,10,20\nWest,30,45\n", "Region|2025-01|2025-02"),
        ("Name,1,2,3\nAnn,8,8,0\nBob,4,8,8\n", "Name|1|2|3"),
        ("Item,100,500\nPen,$1.50,$1.20\nInk,$3.00,$2.50\n", "Item|100|500"),
        ("id,7,score\n1,5,9\n2,6,3\n", "id|7|score"),
        (",Sales\nEast,10\nWest,30\n", "column A|Sales"),
        ("x,y\nr1,1,2\nr2,3,5\n", "column A|x|y"),
        ("Name,Team\nAnn,Red\nBob,Red\n", "Name|Team"),
        ("Name\nAnn\nBob\n", "Name"),
        (
            "Region,Q1,,Q2,\n,Units,Fee,Units,Fee\nEast,1,20,3,50\nWest,5,60,7,90\n",
            "Region|Q1 / Units|Q1 / Fee|Q2 / Units|Q2 / Fee",
        ),
        (
            ",2024,,2025,\nRegion,Units,Fee,Units,Fee\nEast,1,20,3,50\nWest,5,60,7,90\n",
            "Region|2024 / Units|2024 / Fee|2025 / Units|2025 / Fee",
        ),
        (",Sales,\nRegion,2024,2025\nEast,1,20\nWest,5,60\n", "Region|Sales / 2024|Sales / 2025"),
        ("Part,Mass,Fee\n,kg,EUR\nBolt,1,20\nNut,5,60\n", "Part|Mass / kg|Fee / EUR"),
    ],
)
def test_headers_give_unique_names(text, expected):
    table = table_of(text)
    assert "|".join(names(table)) == expected
    assert "no header" not in notes(table)


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "1,2.5\n2,7.5\n3,1\n",
        "2025-03-01,Tea,5\n2025-03-02,Jam,6\n2025-03-03,Tea,9\n",
        "Ann,N/A,3\nBob,5,4\nCy,7,8\n",
        "Ann,2019,2021\nBob,2018,2020\nCy,2001,2024\n",
        "Ann,ann@example.com\nBob,bob@example.com\nCy,cy@example.com\n",
        "5\n9\n2\n",
    ],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(text):
    table = table_of(text)
    assert len(table.rows) == 3
    assert names(table)[0] == "column A"
    assert "no header" in notes(table)


@pytest.mark.parametrize(
    "body",
    [
        "Dee,,\n" + BODY,
        BODY + "Dee,,\n",
        "Ann,Oslo,10\nDee\nBob,Rome,25\nCy,Lima,7\n",
        "Dee,Bern,ask\n" + BODY,
        "Ann,Oslo,10\nDee,Bern,ask\nBob,Rome,25\nCy,Lima,7\n",
        "Ann,Oslo,10\n\nDee,Bern,N/A\nBob,Rome,25\nCy,Lima,7\n",
        "Ann,Oslo,10\n\nDee,Bern,ask\nBob,Rome,25\nCy,Lima,7\n",
        "Ann,Oslo,10\nDee,Bern,ask,more\nBob,Rome,25\nCy,Lima,7\n",
        ",Bern,\n" + BODY,
    ],
)
def test_a_row_with_little_in_it_is_still_a_row(body):
    table = table_of(HEADER + body)
    assert names(table)[:3] == ["Name", "City", "Amount"]
    assert len(table.rows) == 4
    assert sum(filter(None, values(table, "Amount"))) == 42


def test_a_long_row_keeps_its_cells_and_is_named():
    table = table_of(HEADER + BODY + "Dee,Bern,3,extra\n")
    assert table.rows[-1] == ("Dee", "Bern", 3, "extra")
    assert "more cells than names in row 5" in notes(table)


def test_one_endless_row_does_not_widen_the_table_with_it():
    table = table_of(HEADER + BODY * 20 + "Dee,Bern,3" + ",x" * 5000)
    assert len(table.columns) < 40
    assert "".join(table.rows[-1][3:]).count("x") == 5000


def test_quoted_line_breaks_and_stray_quotes_lose_no_row():
    table = table_of(HEADER + '"Ann\nLee",Oslo,10\n"Bob,Rome,25\nCy,Lima,7\n')
    assert values(table, "Amount") == [10, 25, 7]
    assert table.rows[0][0] == "Ann Lee"


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("\nStock\nPart,Count\nBolt,5\nNut,9\n", ["Part", "Count"]),
        ("\nPart,Bin,Count\nBolt,A,5\nNut,B,9\n", ["Part", "Bin", "Count"]),
        ("\nPart,Bin,Count,Fee\nBolt,A,5,1\nNut,B,9,3\n", ["Part", "Bin", "Count", "Fee"]),
        ("Part,Count,Bin\nBolt,5,A\nNut,9,B\n", ["Part", "Count", "Bin"]),
        ("\nPart,2024,2025\nBolt,5,6\nNut,9,1\n", ["Part", "2024", "2025"]),
        ("\nPart,Bin,Keeper\nBolt,A,Dee\nNut,B,Eve\n", ["Part", "Bin", "Keeper"]),
    ],
)
def test_stacked_tables_are_apart(second, expected):
    first, other = tables_of(HEADER + BODY + second)
    assert first.rows == ROWS
    assert (names(other), len(other.rows)) == (expected, 2)


def test_each_stacked_table_has_its_own_title_and_place():
    tables = tables_of("People\n" + HEADER + BODY + "\nStock\n\nPart,Count\nBolt,5\nNut,9\n")
    assert [(table.title, table.cells) for table in tables] == [
        ("People", "A2:C5"),
        ("Stock", "A9:B11"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Fee,,Part,Count\nAnn,1,,Bolt,5\nBob,2,,Nut,9\nCy,4,,,\n",
        "Name,Fee,,,\nAnn,1,,Part,Count\nBob,2,,Bolt,5\nCy,4,,Nut,9\n",
        ",,,Part,Count\nName,Fee,,Bolt,5\nAnn,1,,Nut,9\nBob,2,,,\nCy,4,,,\n",
        "Name,Fee,,Part,Count\nAnn,1,,Bolt,5\nBob,2,,Nut,9\nCy,4,,Total,14\n",
        "People,,,Stock,\nName,Fee,,Part,Count\nAnn,1,,Bolt,5\nBob,2,,Nut,9\nCy,4,,,\n",
        "a,b,c,d,e\n1,2,3,4,5\n6,7,8,9,1\n\nName,Fee,,Part,Count\nAnn,1,,Bolt,5\nBob,2,,Nut,9\nCy,4",
    ],
)
def test_tables_side_by_side_are_apart(text):
    *_, left, right = tables_of(text)
    assert left.rows == [("Ann", 1), ("Bob", 2), ("Cy", 4)]
    assert (names(right), right.rows) == (["Part", "Count"], [("Bolt", 5), ("Nut", 9)])


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "North\nAnn,Oslo,10\nSouth\nBob,Rome,25\nCy,Lima,7\n",
        HEADER + "North\nAnn,Oslo,10\n\nSouth\nBob,Rome,25\nCy,Lima,7\n",
        "North\n" + HEADER + "Ann,Oslo,10\n\nSouth\n" + HEADER + "Bob,Rome,25\nCy,Lima,7\n",
        "," + HEADER + "North\n,Ann,Oslo,10\nSouth\n,Bob,Rome,25\n,Cy,Lima,7\n",
    ],
)
def test_headings_between_rows_become_a_column(text):
    table = table_of(text)
    assert values(table, "Name") == ["Ann", "Bob", "Cy"]
    assert values(table, "Section") == ["North", "South", "South"]


def test_a_group_named_only_in_its_first_row_is_named_in_all():
    table = table_of("Team,Name,Fee\nRed,Ann,1\n,Bob,2\nBlue,Cy,4\n,Dee,9\n")
    assert values(table, "Team") == ["Red", "Red", "Blue", "Blue"]
    assert "given the value above" in notes(table)


def test_missing_values_are_not_filled_in():
    table = table_of("Team,Name,Fee\nRed,Ann,1\n,Bob,2\nRed,Cy,4\n,Dee,9\n")
    assert values(table, "Team") == ["Red", None, "Red", None]


def test_a_header_alone_is_an_empty_table_and_nothing_is_none():
    assert table_of(HEADER).rows == []
    assert tables_of("\n,,\n") == []
    assert tables_of(as_xlsx([["Only a remark"]]), ".xlsx") == []


def test_a_file_that_is_no_text_is_refused():
    with pytest.raises(UnreadableFile):
        tables_of(bytes(range(256)) * 20)


@pytest.mark.parametrize(
    "text",
    [
        "Owner:,Dee\nName,Fee\nAnn,1\nBob,2\nCy,4\nDee,9\n",
        "Name,Remark\nAnn,\n\nBob,\nCy,\nDee,\n",
        "Name,Remark\nA-1,\nA-2,late\n\nA-3,\nA-4,late\n",
        "Name,Day,Count\nAnn,2025-03-01,3\nBob,2025-03-02,4\n\nCy,2025-03-04,\nDee,N/A,1\n",
        "Name,Fee\nAnn,1\nBob,\nName,Fee\nCy,4\nDee,9\n",
    ],
)
def test_a_narrow_table_with_much_missing_keeps_its_header_and_rows(text):
    table = table_of(text)
    assert (names(table)[0], len(table.rows)) == ("Name", 4)


def test_a_setting_beside_a_table_is_none_of_its_columns():
    table, _ = tables_of("Name,City,Amount,,Rate,0.2\n" + BODY)
    assert table.rows == ROWS
