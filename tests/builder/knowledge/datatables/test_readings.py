"""How a spreadsheet's tables are stored, read again and deleted."""

import errno

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from builder.gpts import cleanup
from builder.knowledge import ingest, tasks
from builder.knowledge.datatables import blocks, extraction_process, readings
from builder.knowledge.models import ColumnBlock, Content, Document, TableReading
from builder.knowledge.search import search
from builder.lib import disk
from tests.support.factories import document, offered_tools, publish
from tests.support.inline_reader import InlineReader
from tests.support.servers import say
from tests.support.tables import ORDERS, chat_with, query, read_tables, rows_in, spreadsheet


def column_names(added):
    [table] = TableReading.objects.get(content=added.content).tables
    return [column["name"] for column in table["columns"]]


@pytest.fixture
def broken_extraction(monkeypatch):
    def fail(file):
        raise ValueError("Broken")

    monkeypatch.setattr(readings, "ChildProcess", InlineReader)
    monkeypatch.setattr(extraction_process, "tables_in", fail)


def test_reading_a_spreadsheet_queues_its_tables_and_reading_a_text_does_not(owner):
    added = Document.objects.add(owner, "orders.csv", ContentFile(ORDERS.encode()))
    Document.objects.add(owner, "notes.txt", ContentFile(b"Some notes"))
    tasks.read_files()
    tasks.read_tables()
    assert TableReading.objects.get().content == added.content
    assert column_names(added)[:2] == ["id", "zip"]


def test_a_file_from_before_tables_were_stored_gets_them_from_the_sweep(owner, monkeypatch):
    added = document(owner, "orders.csv", ORDERS)
    monkeypatch.setattr(tasks, "_next_upgrade_check_at", 0)
    tasks.sweep()
    tasks.read_tables()
    assert "amount" in column_names(added)


def test_a_newer_version_reads_again_and_the_old_tables_stay_until_it_ends(owner, monkeypatch):
    added = spreadsheet(owner)
    readings.queue_outdated()
    assert not TableReading.due()
    monkeypatch.setattr(readings, "VERSION", readings.VERSION + 1)
    readings.queue_outdated()
    assert "amount" in column_names(added)
    read_tables()
    assert set(ColumnBlock.objects.values_list("epoch", flat=True)) == {2}
    readings.queue_outdated()
    assert not TableReading.due()


def test_choosing_another_encoding_reads_the_tables_again(owner):
    added = spreadsheet(owner, "menu.csv", "café,prix\nthé,2\nlait,3\n")
    added.content.read_again("cp1252")
    assert not ColumnBlock.objects.exists()
    ingest.finish(Document.objects.all())
    read_tables()
    assert column_names(added) == ["cafÃ©", "prix"]


def test_tables_follow_an_encoding_that_an_upgrade_has_guessed_anew(owner):
    added = spreadsheet(owner, "menu.csv", "café,prix\nthé,2\nlait,3\n")
    Content.objects.update(encoding="cp1252")
    readings.queue_outdated()
    read_tables()
    assert column_names(added) == ["cafÃ©", "prix"]
    readings.queue_outdated()
    assert not TableReading.due()


def test_a_file_whose_tables_fail_stays_searchable_and_its_row_says_so(
    client, owner, model, broken_extraction
):
    added = spreadsheet(owner)
    assert search([added.pk], "North")
    chat = chat_with(client, owner, added)
    model.will(say("Hello"))
    run = chat.ask()
    assert "query_table" not in offered_tools(model)
    assert "its rows cannot be counted" in client.get(f"/gpts/{run.gpt_id}/files").text


def test_a_reading_that_keeps_killing_its_worker_is_given_up_until_the_file_is_added_again(owner):
    document(owner, "orders.csv", ORDERS)
    readings.queue(Content.objects.all())
    TableReading.objects.update(attempts=readings.MAX_ATTEMPTS)
    read_tables()
    assert TableReading.objects.get().failed
    assert "amount" in column_names(spreadsheet(owner))


def test_on_a_full_disk_nothing_is_kept_and_the_reading_is_tried_later(owner, monkeypatch):
    added = document(owner, "orders.csv", ORDERS)

    def full(size=0):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patches:
        patches.setattr(disk, "require_space", full)
        read_tables()
    job = TableReading.objects.get()
    assert (job.problem, job.pending, job.blocks.count()) == ("no_room", True, 0)
    TableReading.objects.update(due_at=timezone.now())
    read_tables()
    assert "amount" in column_names(added)


def test_tables_are_deleted_with_their_file(owner):
    added = spreadsheet(owner)
    publish(owner, knowledge=[added.pk])
    assert ColumnBlock.objects.exists()
    cleanup.delete_for_good(added.content)
    assert not ColumnBlock.objects.exists()
    assert not TableReading.objects.exists()


@pytest.mark.processes
def test_a_table_of_several_blocks_keeps_its_rows_together(client, owner, model):
    count = blocks.ROWS_PER_BLOCK + 10
    data = "n,twice\n" + "".join(f"{n},{2 * n}\n" for n in range(count))
    chat = chat_with(client, owner)
    sql = "SELECT count(*), sum(n) FROM n WHERE twice = 2 * n"
    [told] = query(chat, model, sql, files={"n.csv": data.encode()})
    assert rows_in(told) == [[str(count), str(sum(range(count)))]]
