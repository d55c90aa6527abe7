"""Spreadsheets for the tests of query_table, and ways to query them through a chat."""

from io import BytesIO

import openpyxl

from builder.knowledge.datatables import readings
from builder.knowledge.models import Content, TableReading
from builder.knowledge.tables import cells_of
from tests.support.factories import Chat, document, publish, tool_results
from tests.support.servers import calls, say

ORDERS = """id,zip,region,amount,units,placed
1,00420,Österreich,0.1,7,2025-01-31
2,00420,North,0.2,2,2025-02-01
3,10115,North,1200.5,3,2025-04-15
4,9,华东,19.99,,2024-12-31
"""
CUSTOMERS = "zip,customer\n00420,Ada\n10115,Bo\n"


def spreadsheet(owner, name="orders.csv", data=ORDERS):
    """A knowledge file whose passages and tables have both been read."""
    added = document(owner, name, data)
    read_tables()
    return added


def read_tables():
    """Does here and now what a worker does for every spreadsheet that lacks its tables."""
    readings.queue(Content.objects.all())
    for job in TableReading.due():
        readings.work(job)


def workbook(**sheets):
    """The bytes of a workbook, from each sheet's rows."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    file = BytesIO()
    book.save(file)
    return file.getvalue()


def chat_with(client, owner, *documents, **fields):
    """The owner's chat with a new GPT that has these documents."""
    return Chat.own(client, publish(owner, knowledge=[each.pk for each in documents], **fields))


def query(chat, model, *queries, files=None, answer="Done"):
    """What the model is told of each of these queries, which it sends at once."""
    model.will(calls(*(("query_table", {"sql": sql}) for sql in queries)), say(answer))
    chat.ask("Count them", files)
    return tool_results(model)[-len(queries) :]


def rows_in(told):
    """The rows of the result that a model was told, or all that it was told if it has none."""
    lines = [line for line in told.split("\n") if line.startswith("| ")]
    if not lines:
        return told
    return [cells_of(line) for line in lines[2:]]


def flat_rows(told):
    """The same as one text, with commas between cells and semicolons between rows."""
    rows = rows_in(told)
    return rows if isinstance(rows, str) else ";".join(",".join(row) for row in rows)


def system_prompt(model):
    return model.asked[-1]["messages"][0]["content"]
