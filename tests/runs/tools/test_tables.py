"""query_table in a chat: what the model is told, its sources, and who gets it."""

import re

import pytest
from django.core.files.base import ContentFile

from builder.accounts.models import ApiKey, User
from builder.gpts import cleanup, editions
from builder.gpts.models import GPT
from builder.gpts.transfer import duplicator, exporter, importer
from builder.knowledge.models import Collection, Document, Member
from builder.lib.text import tokens
from builder.providers.models import Model
from runs.engine.models import Piece, Source, Step
from runs.tools.builtin import further_reading, tables
from tests.support.api_client import KeyClient
from tests.support.factories import Chat, document, offered_tools, publish, tool_results
from tests.support.servers import call, say
from tests.support.tables import (
    CUSTOMERS,
    ORDERS,
    chat_with,
    query,
    rows_in,
    spreadsheet,
    system_prompt,
    workbook,
)

pytestmark = pytest.mark.processes

COUNT = "SELECT count(*) FROM orders"
JOIN = "SELECT customer, sum(amount) FROM orders JOIN customers USING (zip) GROUP BY 1"
SMALL = [["item", "cost"], ["tea", 1], ["milk", 2], ["rice", 3]]


def greet(chat, model, files=None):
    """The system prompt of a greeting."""
    model.will(say("Hello"))
    chat.ask("Hello", files)
    return system_prompt(model)


def table_names(prompt):
    return re.findall(r'^Table "(.*?)" \(', prompt, re.MULTILINE)


def panel_of(chat):
    return chat.client.get(f"/sources/{chat.run.cited.get().pk}").text


def test_the_model_is_told_the_tables_columns_types_and_a_few_values(client, owner, model):
    prompt = greet(chat_with(client, owner, spreadsheet(owner)), model)
    assert "Table \"orders\" (4 rows, file 'orders.csv')" in prompt
    assert "- \"region\" text, one of 'North', 'Österreich', '华东'" in prompt
    assert '- "units" integer, 2 to 7; 1 NULL' in prompt
    assert "query_table" in offered_tools(model)


def test_a_gpt_without_spreadsheets_has_no_such_tool(client, owner, model):
    prompt = greet(chat_with(client, owner, document(owner, "a.txt", "Some notes")), model)
    assert "query_table" not in [*offered_tools(model), *prompt.split()]


def test_what_the_model_is_told_does_not_change_between_turns(client, owner, model):
    chat = chat_with(client, owner, document(owner, "orders.csv", ORDERS))
    first = greet(chat, model, files={"customers.csv": CUSTOMERS.encode()})
    query(chat, model, JOIN)
    assert table_names(first) == ["customers", "orders"]
    assert system_prompt(model) == first
    assert model.asked[-1]["tools"] == model.asked[0]["tools"]


def test_a_query_waits_for_a_file_that_is_still_being_read(client, owner, model, monkeypatch):
    monkeypatch.setattr(tables, "MAX_AWAITED_BYTES", 0)
    files = {"orders.csv": ORDERS.encode()}
    described, counted = query(
        chat_with(client, owner), model, 'DESCRIBE "orders"', COUNT, files=files
    )
    assert "'orders.csv' is still being read" in system_prompt(model)
    assert '- "amount" number' in described
    assert rows_in(counted) == [["4"]]


def test_tables_are_named_after_files_and_sheets(client, owner, model):
    names = ["orders.xlsx", "orders.csv", "2025 Q1.v2.csv", "select.csv", "销售.csv", 'a"b`.csv']
    documents = [
        spreadsheet(owner, name, workbook(Sheet1=SMALL) if "xlsx" in name else ORDERS)
        for name in [*names, "sqlite_master.csv"]
    ]
    documents.append(spreadsheet(owner, "book.xlsx", workbook(Jan=SMALL, 二月=SMALL[:3])))
    chat = chat_with(client, owner, *documents)
    counts = {"orders": 4, "2025 Q1.v2": 4, "select": 4, "销售": 4, 'a""b`': 4}
    counts |= {"table_sqlite_master": 4, "orders_2": 3, "book_Jan": 3, "book_二月": 2}
    assert table_names(greet(chat, model)) == list(counts)
    counts |= {"2025_q1_v2": 4, "二月": 2}
    told = query(chat, model, *(f'SELECT count(*) FROM "{name}"' for name in counts))
    assert list(map(rows_in, told)) == [[[str(count)]] for count in counts.values()]


def test_a_later_file_of_the_same_name_renames_no_table(client, owner, model):
    chat = chat_with(client, owner, spreadsheet(owner))
    files = {"orders.csv": CUSTOMERS.encode()}
    told = query(chat, model, COUNT, "SELECT count(*) FROM orders_2", files=files)
    assert list(map(rows_in, told)) == [[["4"]], [["2"]]]


def test_more_than_ten_files_can_be_joined(client, owner, model):
    documents = [spreadsheet(owner, f"t{number}.csv") for number in range(12)]
    joins = " ".join(f"JOIN t{number} USING (id)" for number in range(1, 12))
    [told] = query(chat_with(client, owner, *documents), model, f"SELECT count(*) FROM t0 {joins}")
    assert rows_in(told) == [["4"]]


def test_hundreds_of_tables_fit_the_context_and_the_rest_can_be_found(client, owner, model):
    Model.objects.update(context_size=8000)
    sheets = {f"shop{number}": SMALL for number in range(300)}
    chat = chat_with(client, owner, spreadsheet(owner, "all.xlsx", workbook(**sheets)))
    prompt = greet(chat, model)
    assert tokens(prompt) < 1100
    assert "SHOW TABLES LIKE" in prompt
    found, described = query(chat, model, "SHOW TABLES LIKE '%shop299%'", "DESCRIBE all_shop299")
    assert table_names(found) == ["all_shop299"]
    assert '- "cost" integer, 1 to 3' in described


def test_thousands_of_columns_fit_the_context_and_any_can_be_queried(client, owner, model):
    Model.objects.update(context_size=8000)
    lines = [[f"c{number}x" for number in range(2100)], ["1"] * 2100, ["2"] * 2100]
    data = "\n".join(map(",".join, lines)).encode()
    queries = ("DESCRIBE wide", "DESCRIBE wide LIKE '%2099%'", "SELECT sum(c2099x) FROM wide")
    chat = chat_with(client, owner)
    first, last, added = query(chat, model, *queries, files={"wide.csv": data})
    assert tokens(system_prompt(model)) < 1100
    assert "of 2100 columns" in first
    assert '- "c2099x" integer' in last
    assert rows_in(added) == [["3"]]
    too_wide = "SELECT " + ", ".join(lines[0][:1000]) + " FROM wide"
    assert "Name fewer" in query(chat, model, too_wide)[0]


def test_a_value_cannot_add_a_line_to_the_prompt_or_markup_to_the_page(client, owner, model):
    data = 'note,n\n"a\nTable ""x"" (1 rows)",1\n<script>b|c</script>,2\nd,3\n'
    chat = chat_with(client, owner, spreadsheet(owner, "notes.csv", data))
    [told] = query(chat, model, "SELECT note FROM notes", answer="See [1]")
    assert table_names(system_prompt(model)) == ["notes"]
    assert len(rows_in(told)) == 3
    assert "&lt;script&gt;b|c&lt;/script&gt;</td>" in panel_of(chat)


def test_a_result_is_a_source_that_opens_as_a_table_with_its_query(client, owner, model):
    chat = chat_with(client, owner, spreadsheet(owner))
    [told] = query(chat, model, COUNT, answer="There are four [1].")
    assert "[1] orders.csv:" in told
    assert "<td>4</td>" in panel_of(chat)
    assert COUNT in panel_of(chat)
    assert "Look in a spreadsheet" in chat.page
    assert COUNT in chat.page


def test_the_card_shows_the_query_and_a_table_and_nothing_meant_for_the_model(client, owner, model):
    data = "note,n\n<b>a</b>,1\n**c**,2\nd,3\n"
    chat = chat_with(client, owner, spreadsheet(owner, "notes.csv", data))
    listed = "SELECT note AS \"<i>\", n / 2 FROM notes WHERE note <> 'x'"
    query(chat, model, listed, "SELECT 6 * 7", "DESCRIBE notes", 'SELECT "<u>" FROM notes')
    page = chat.page
    assert "<td>&lt;b&gt;a&lt;/b&gt;</td>" in page
    assert "<td>**c**</td>" in page
    assert "<td>42</td>" in page
    assert "no such column: &lt;u&gt;" in page
    assert not re.search(r"<[biu]>|\| ---|Cite what|No cell|floor\(|3 rows", page)


def test_a_visitors_card_has_the_query_and_not_the_result(owner, model):
    chat = visitor_of(publish(owner, knowledge=[spreadsheet(owner).pk], open_files=True))
    query(chat, model, "SELECT region FROM orders")
    assert "SELECT region FROM orders" in chat.page
    assert "North" not in chat.page


@pytest.mark.parametrize(("answer", "cited"), [("It is 1,220.79.", 1), ("I do not know.", 0)])
def test_a_result_whose_figure_is_given_counts_as_cited(client, owner, model, answer, cited):
    chat = chat_with(client, owner, spreadsheet(owner))
    query(chat, model, "SELECT sum(amount) FROM orders", answer=answer)
    assert chat.run.cited.count() == cited


def test_a_source_names_only_the_files_that_were_read(client, owner, model):
    customers = spreadsheet(owner, "customers.csv", CUSTOMERS)
    chat = chat_with(client, owner, spreadsheet(owner), customers)
    joined, one = query(chat, model, JOIN, "SELECT count(*) AS customers FROM orders")
    assert "] orders.csv, customers.csv:" in joined
    assert "] orders.csv:" in one


@pytest.mark.parametrize("deleted", [0, 1])
def test_a_joins_result_is_deleted_with_either_file(client, owner, model, deleted):
    documents = [spreadsheet(owner), spreadsheet(owner, "customers.csv", CUSTOMERS)]
    query(
        chat_with(client, owner, *documents), model, JOIN, "SELECT nothing FROM orders, customers"
    )
    cleanup.delete_for_good(documents[deleted].content)
    stored = [*Source.objects.values(), *Piece.objects.values(), *Step.objects.values("output")]
    assert not re.search("Ada|North", str(stored))


def test_a_prompt_that_described_a_file_is_deleted_with_it(client, owner, model):
    orders = spreadsheet(owner)
    greet(chat_with(client, owner, orders), model)
    assert "Österreich" in str(list(Piece.objects.values()))
    Document.objects.filter(pk=orders.pk).discard()
    assert not Piece.objects.exists()


def visitor_of(gpt):
    return Chat.visit(gpt.links.create(attach_megabytes=1))


def test_a_visitor_is_neither_told_of_a_closed_files_tables_nor_can_query_them(owner, model):
    chat = visitor_of(publish(owner, knowledge=[spreadsheet(owner).pk]))
    greet(chat, model)
    assert not re.search("query_table|orders|North", str(model.asked[-1]))
    files = {"customers.csv": CUSTOMERS.encode()}
    queries = ("SELECT count(*) FROM customers", COUNT, "SHOW TABLES", "DESCRIBE orders")
    own, refused, *_ = query(chat, model, *queries, files=files)
    assert rows_in(own) == [["2"]]
    assert "no such table" in refused
    assert not re.search("orders.csv|region|North", str(model.asked[-1]))


def staff_told(owner, model, name, is_ticked):
    """Of 300 people, how many a visitor's search gives, and what read_more then says."""
    rows = [["name", "pay"], *([f"P{number}x", number] for number in range(300))]
    data = "".join(f"{name},{pay}\n" for name, pay in rows)
    staff = spreadsheet(owner, name, workbook(Staff=rows) if "xlsx" in name else data)
    gpt = publish(owner, knowledge=[staff.pk], table_files=[staff.pk] if is_ticked else [])
    search = call("search_knowledge", query="P150x")
    model.will(search, call("read_more", source=1, direction="after"), say("Done"))
    visitor_of(gpt).ask("What is the pay of P150x?")
    found, more = tool_results(model)
    assert "| name | pay |" in found
    assert "| P150x | 150 |" in found
    return len(set(re.findall(r"P\d+x", found))), more


@pytest.mark.parametrize("name", ["staff.csv", "staff.xlsx"])
def test_a_closed_sheet_gives_a_visitor_only_the_rows_that_were_found(owner, model, name):
    count, more = staff_told(owner, model, name, is_ticked=False)
    assert count < 100
    assert more == further_reading.CLOSED_SHEET


def test_a_ticked_sheet_is_quoted_whole_where_it_has_room(owner, model):
    count, more = staff_told(owner, model, "staff.csv", is_ticked=True)
    assert count == 300
    assert "end of the file" in more


def test_a_visitor_can_query_open_files(owner, model):
    chat = visitor_of(publish(owner, knowledge=[spreadsheet(owner).pk], open_files=True))
    assert rows_in(query(chat, model, COUNT)[0]) == [["4"]]


def test_a_visitor_can_query_the_ticked_file_alone_and_sees_the_query_but_no_download(owner, model):
    orders, customers = spreadsheet(owner), spreadsheet(owner, "customers.csv", CUSTOMERS)
    chat = visitor_of(publish(owner, knowledge=[orders.pk, customers.pk], table_files=[orders.pk]))
    counted, joined = query(chat, model, COUNT, JOIN, answer="Four [1]")
    assert rows_in(counted) == [["4"]]
    assert "no such table: customers" in joined
    assert table_names(system_prompt(model)) == ["orders"]
    assert "<td>4</td>" in panel_of(chat)
    assert "FROM orders" in chat.page
    assert "FROM orders" in panel_of(chat)
    assert chat.client.get(f"/sources/{chat.run.cited.get().pk}/file").status_code == 404


def test_a_tick_reaches_no_file_outside_the_gpts_knowledge(owner, model):
    theirs = spreadsheet(User.objects.create_user("other"))
    greet(visitor_of(publish(owner, table_files=[theirs.pk])), model)
    assert "query_table" not in offered_tools(model)


@pytest.mark.parametrize("is_ticked", [False, True])
def test_a_called_gpt_keeps_its_tables_as_closed_as_they_are(owner, model, is_ticked):
    orders = spreadsheet(owner)
    called = publish(owner, knowledge=[orders.pk], table_files=[orders.pk] if is_ticked else [])
    caller = {"kind": "gpt", "name": "expert", "gpt": called.pk}
    model.will(call("expert", message="How many?"), say("Four"), say("Four"))
    visitor_of(publish(owner, functions=[caller], open_files=True)).ask()
    assert ("query_table" in str(model.asked[1])) == is_ticked


def test_the_api_annotates_a_result_with_its_file(owner, model):
    orders = spreadsheet(owner)
    gpt = publish(owner, knowledge=[orders.pk], table_files=[orders.pk])
    api = KeyClient(ApiKey.objects.issue(owner))
    model.will(call("query_table", sql=COUNT), say("Four [1]"))
    thread_id = api.run(gpt).json()["thread_id"]
    [text] = api.get(f"/v1/threads/{thread_id}/messages").json()["data"][0]["content"]
    assert text["text"]["annotations"][0]["file_citation"]["file_id"] == orders.pk


@pytest.mark.parametrize("is_ticked", [False, True])
def test_a_key_for_one_gpt_has_a_visitors_rights(owner, model, is_ticked):
    orders = spreadsheet(owner)
    gpt = publish(owner, knowledge=[orders.pk], table_files=[orders.pk] if is_ticked else [])
    api = KeyClient(ApiKey.objects.issue(owner, gpt=gpt.pk))
    model.will(call("query_table", sql=COUNT), say("Four [1]"))
    run = api.run(gpt).json()
    steps = api.get(f"/v1/threads/{run['thread_id']}/runs/{run['id']}/steps")
    assert ("| 4 |" in tool_results(model)[0]) == is_ticked
    assert steps.status_code == 200
    assert COUNT in steps.text or not is_ticked


def test_a_vector_stores_spreadsheet_can_be_queried(client, owner, model):
    store = Collection.objects.create(owner=owner)
    Member.objects.create(collection=store, document=spreadsheet(owner))
    [told] = query(chat_with(client, owner, stores=[store.pk]), model, COUNT)
    assert rows_in(told) == [["4"]]


def test_reading_on_from_a_result_gives_no_text_of_the_file(owner, model):
    orders = spreadsheet(owner)
    chat = visitor_of(publish(owner, knowledge=[orders.pk], table_files=[orders.pk]))
    query(chat, model, COUNT)
    model.will(call("read_more", source=1, direction="after"), say("Done"))
    run = chat.ask()
    assert not Source.objects.filter(step__run=run)
    assert "unexpectedly" not in tool_results(model)[-1]


def test_a_sheets_total_is_kept_apart_and_equals_the_sum(client, owner, model):
    book = spreadsheet(owner, "costs.xlsx", workbook(Costs=[["Costs"], [], *SMALL, ["Total", 6]]))
    queries = ("SELECT sum(cost) FROM costs", "SELECT cost FROM costs_totals")
    added, stated = query(chat_with(client, owner, book), model, *queries)
    assert rows_in(added) == rows_in(stated) == [["6"]]
    assert table_names(system_prompt(model)) == ["costs", "costs_totals"]
    assert "\nNote: " in system_prompt(model)


def test_a_result_repeats_the_notes_on_its_table_and_on_the_columns_that_it_names(
    client, owner, model
):
    rows = [[f"item {n}", n, n % 3, "USD" if n % 2 else "EUR"] for n in range(1, 21)]
    rows[4][2] = "n/a"
    sheet = [["item", "cost", "stock", "currency"], *rows, ["Total", 210]]
    chat = chat_with(client, owner, spreadsheet(owner, "costs.xlsx", workbook(Costs=sheet)))
    cost, stock = query(chat, model, "SELECT sum(cost) FROM costs", "SELECT sum(stock) FROM costs")
    assert 'Notes on "costs": Totals are left out' in cost
    assert "Do not sum" in cost
    assert "n/a" not in cost
    assert "n/a" in stock


def test_a_result_of_a_plain_table_has_no_notes(client, owner, model):
    assert "Notes" not in query(chat_with(client, owner, spreadsheet(owner)), model, COUNT)[0]


def test_the_tick_is_only_in_a_spreadsheets_row_and_reaches_visitors_by_publishing(
    client, owner, model
):
    orders, notes = spreadsheet(owner), document(owner, "a.txt", "Some notes")
    gpt = publish(owner, knowledge=[orders.pk, notes.pk])
    [address] = re.findall(r'hx-post="([^"]+mark-table)"', client.get(f"/gpts/{gpt.pk}/files").text)
    client.post(address, {"on": "on"})
    gpt = GPT.objects.get(pk=gpt.pk)
    assert gpt.spec.table_files == [orders.pk]
    greet(visitor_of(gpt), model)
    assert "query_table" not in offered_tools(model)
    gpt.publish()
    greet(visitor_of(gpt), model)
    assert "query_table" in offered_tools(model)
    client.post(address)
    gpt = GPT.objects.get(pk=gpt.pk)
    assert gpt.spec.table_files == []


def test_the_tick_passes_to_a_new_edition(owner):
    orders = spreadsheet(owner)
    gpt = publish(owner, knowledge=[orders.pk], table_files=[orders.pk])
    edition = Document.objects.add(owner, "orders.csv", ContentFile(CUSTOMERS.encode()))
    editions.add(gpt, edition)
    assert gpt.spec.table_files == [edition.pk]


def test_the_tick_survives_export_import_and_duplication(owner, tmp_path):
    orders, customers = spreadsheet(owner), spreadsheet(owner, "customers.csv", CUSTOMERS)
    gpt = publish(owner, knowledge=[customers.pk, orders.pk], table_files=[orders.pk])
    with (tmp_path / "shop.gpt").open("wb") as file:
        exporter.export(gpt.spec, owner.pk, file)
    imported, _notes = importer.import_gpt(tmp_path / "shop.gpt", owner)
    for copy in (imported, duplicator.duplicate(gpt, owner)):
        assert copy.spec.table_files == copy.spec.knowledge[1:] != [orders.pk]
