"""Passages are quoted with their table's title, and joined with no word lost or doubled."""

import pytest

from builder.knowledge import captions, text_blocks
from builder.knowledge.parts import DocumentPart
from builder.knowledge.quotations import Quotation, joined, quote
from tests.support.factories import Chat, document, publish, tool_results
from tests.support.hits import hit, paragraph, paragraphs, will_find
from tests.support.rereading import giving, purge, reread
from tests.support.servers import call, say

HEADER = "| Item | 2024 | 2025 |"
TITLE = "Statement of income\n(in millions)"


def table(name, count=200):
    rows = [f"| {name} {number} | {number}1 | {number}2 |" for number in range(count)]
    return "\n".join([HEADER, "| --- | --- | --- |", *rows])


def caption(file, words):
    return captions.caption_of(hit(file, words).passage)


@pytest.mark.parametrize("row", [0, 60, 199])
@pytest.mark.parametrize("prose", [0, 1, 3])
def test_any_piece_of_a_table_has_its_header_title_and_units(owner, row, prose):
    file = document(owner, "a.md", f"{paragraphs(range(prose))}\n\n{TITLE}\n\n{table('Sales')}")
    text = Quotation([hit(file, f"Sales {row} ").passage]).text()
    assert text.count(TITLE) == text.count(HEADER) == 1
    assert text.index(TITLE) < text.index(HEADER) < text.index(f"Sales {row} ")


def test_a_table_does_not_get_the_title_of_the_one_before(owner):
    text = f"{TITLE}\n\n{table('Sales')}\n\nStaff by site\n\n{table('Site')}"
    assert caption(document(owner, "a.md", text), "Site 150 ") == "Staff by site"


@pytest.mark.parametrize("units", ["Amounts are in thousands of euros.", "单位：万元。"])
def test_units_further_up_are_found(owner, units):
    text = f"{units}\n\n{'Trade was calm. ' * 40}\n\nSales by year\n\n{table('Sales')}"
    found = caption(document(owner, "a.md", text), "Sales 150 ")
    assert found.startswith(units)
    assert found.endswith("Sales by year")


def test_a_table_that_runs_over_pages_keeps_its_title(owner, upgrade):
    file = document(owner, "a.txt", "Old")
    pages = [f"{TITLE}\n\n{table('Sales', 5)}", table("Costs", 5), "Notes end here.", table("X", 5)]
    upgrade(lambda _: (DocumentPart(text, page=page) for page, text in enumerate(pages, 1)))
    reread()
    file.content.refresh_from_db()
    assert caption(file, "Costs 1 ") == TITLE
    assert caption(file, "X 1 ") == ""


def test_rows_of_a_sheet_have_its_title_and_their_numbers(owner):
    rows = "".join(f"Lamp {number},{number}1,{number}2\n" for number in range(2000))
    file = document(owner, "a.csv", f"Sales,,\n(in thousands),,\n,,\nItem,North,South\n{rows}")
    found = hit(file, "Lamp 900 ", "Lamp 1500 ")
    [quotation] = quote([found], 3700)
    assert quotation.text().startswith("Sales\n(in thousands)")
    assert quotation.rows == f"{found.passage.rows}, {found.others[0].rows}"


def test_joined_passages_have_each_word_and_each_header_once(owner):
    text = f"{paragraphs(range(2))}\n\n{table('Sales')}\n\n{paragraph(2)}\n\n{table('Costs')}"
    passages = list(document(owner, "a.md", text).content.passages.order_by("pk"))
    assert len(passages) > 10
    assert joined(passages) == text.replace("\n| --- | --- | --- |", "")


def test_the_rows_that_matched_are_marked_in_their_table():
    whole = text_blocks.blocks([f"Before\n\n{HEADER}\n| a | 1 | 2 |\n| b | 3 | 4 |\n\nOne\n\nTwo"])
    blocks = text_blocks.with_marks(whole, f"{HEADER}\n| b | 3 | 4 |\n\nOne")
    assert blocks[1].marked_rows == [["b", "3", "4"]]
    texts = [(block.text, block.is_marked) for block in blocks if block.text]
    assert texts == [("Before", False), ("One", True), ("Two", False)]


@pytest.mark.parametrize("is_cut_anew", [False, True])
@pytest.mark.parametrize(("direction", "wanted"), [("after", "P24start"), ("before", "P16end")])
def test_reading_goes_on_after_the_file_was_read_again(
    client, owner, model, upgrade, monkeypatch, is_cut_anew, direction, wanted
):
    file = document(owner, "a.txt", paragraphs(range(40)))
    will_find(monkeypatch, [hit(file, "P20start")])
    chat = Chat.own(client, publish(owner, knowledge=[file.pk]))
    model.will(call("search_knowledge", query="lamp"), say("Yes"))
    chat.ask()
    assert "P17start" in tool_results(model)[0]
    assert wanted not in tool_results(model)[0]
    text = paragraphs([90, 91, 92, *range(40)])
    if is_cut_anew:
        text = text.replace(".\n\n", " ")
    upgrade(giving(text))
    reread()
    purge()
    model.will(call("read_more", source=1, direction=direction), say("Yes"))
    chat.ask()
    assert wanted in tool_results(model)[-1]
    assert "P20start" not in tool_results(model)[-1]


def test_text_that_a_new_reading_lacks_is_not_guessed_at(client, owner, model, upgrade):
    file = document(owner, "a.txt", "Hidden words about a lamp")
    chat = Chat.own(client, publish(owner, knowledge=[file.pk]))
    model.will(call("search_knowledge", query="lamp"), say("Yes"))
    chat.ask()
    upgrade(giving("Something", "else"))
    reread()
    model.will(call("read_more", source=1, direction="after"), say("Yes"))
    chat.ask()
    assert "Search again" in tool_results(model)[-1]


RUNNING_HEAD = "东风灯具股份有限公司 2025 年报告"


@pytest.fixture
def paged(owner, upgrade):
    """Makes a file that has these pages."""

    def make(*pages):
        file = document(owner, "a.txt", "Old")
        upgrade(lambda _: (DocumentPart(text, page=page) for page, text in enumerate(pages, 1)))
        reread()
        file.content.refresh_from_db()
        return file

    return make


@pytest.mark.parametrize("head", [RUNNING_HEAD, "(Continued)", "续表", "单位：元"])
@pytest.mark.parametrize("foot", ["", "\n\nSee accompanying notes.\n\n- 7 -"])
def test_a_pages_margins_do_not_part_a_table_from_its_title(paged, head, foot):
    group, parent = "1、合并资产负债表\n\n单位：元", "2、母公司资产负债表\n\n单位：元"
    file = paged(
        f"{RUNNING_HEAD}\n\n本报告未经审计。",
        f"{group}\n\n{table('A', 40)}{foot}",
        f"{head}\n\n{table('B', 40)}{foot}",
        f"{head}\n\n{table('C', 40)}\n\n{parent}\n\n{table('D', 40)}{foot}",
        f"{head}\n\n{table('E', 40)}",
    )
    for row in (0, 39):
        assert [caption(file, f"{name} {row} ") for name in "BCE"] == [group, group, parent]


def test_a_title_at_the_top_of_a_page_starts_a_new_table(paged):
    names = ["Group", "Parent", "Group", "Parent"]
    file = paged(*(f"{name}\n\n{table(f'T{at}', 60)}" for at, name in enumerate(names)))
    assert [caption(file, f"T{at} 59 ") for at in range(4)] == names
    assert [caption(file, f"T{at} 0 ") for at in range(4)] == [""] * 4


def test_a_title_at_the_foot_of_a_page_is_found_past_the_running_head(paged):
    file = paged(
        f"{RUNNING_HEAD}\n\n本报告未经审计。",
        f"合并利润表\n\n{table('A', 5)}\n\n母公司利润表",
        f"{RUNNING_HEAD}\n\n{table('B', 60)}",
    )
    assert caption(file, "B 0 ") == caption(file, "B 59 ") == "母公司利润表"


def test_a_running_head_is_the_title_of_a_table_that_has_no_other(paged):
    file = paged(*(f"{TITLE}\n\n{table(name, 60)}" for name in "AB"))
    assert caption(file, "B 59 ") == TITLE
