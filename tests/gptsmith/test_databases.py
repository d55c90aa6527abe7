"""Both databases must behave alike, so these run on whichever the suite does."""

import asyncio
import logging
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from functools import partial
from unittest.mock import Mock

from django.core.files.base import ContentFile
from django.db import connection
from django.forms import model_to_dict

from builder.accounts import throttle
from builder.gpts.models import GPT
from builder.knowledge import ingest
from builder.knowledge.models import Content, Document, Passage
from builder.lib import event_loop, logs, sql, storage
from builder.lib.prepared import prepared
from runs.engine.models import Conversation
from tests.support.processes import eventually


def at_once(work, count=12):
    def alone(_):
        with closing(connection):
            return work()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(alone, range(count)))


def test_plain_sql_and_the_orm_read_each_others_rows(owner):
    fields = {
        "user": owner,
        "title": "100% 茶 %s" * 99,
        "extra": {"z": [1.5, None], "a": "\\u0000"},
    }
    by_id = prepared(lambda pk: Conversation.objects.filter(pk=pk))
    for made in (Conversation.objects.create(**fields), sql.insert(Conversation(**fields))):
        for read in (by_id.first(made.pk), Conversation.objects.get(pk=made.pk)):
            assert model_to_dict(read) == model_to_dict(made)
            assert list(read.extra) == ["z", "a"]


def test_a_nul_is_no_error(owner, client):
    gpt = GPT.objects.create(owner=owner, draft={"name": "a\0b"})
    gpt.publish()
    assert gpt.pk in client.get("/explore?q=a").text
    assert client.get("/c/%00").status_code == 404
    assert client.get("/s/%00").status_code == 404


def test_a_rate_limit_holds_for_requests_at_once(transactional_db):
    assert at_once(lambda: throttle.allow("key", 5, timedelta(minutes=1))).count(True) == 5
    assert all(throttle.allow("other", 1, timedelta(0)) for _ in range(3))


def test_equal_uploads_at_once_share_their_content(owner):
    at_once(lambda: Document.objects.add(owner, "a.txt", ContentFile(b"Lamp")))
    assert Document.objects.count() == 12
    assert Content.objects.count() == 1


def test_a_logged_error_has_its_run_and_its_place_but_no_values():
    words = "private words"
    try:
        int(words)
    except ValueError as error:
        record = logging.makeLogRecord({"msg": "Failed", "exc_info": (None, error, None)})
    with logs.tagged_with_run("run_1"):
        line = logs.Formatter().format(record)
    assert "run_1: Failed" in line
    assert "int(words)" in line
    assert "ValueError" in line
    assert words not in line


def test_a_thread_that_waits_for_a_call_holds_no_connection(owner):
    connection.ensure_connection()
    event_loop.submit(asyncio.sleep(0)).result()
    assert connection.connection is None


def test_a_file_can_be_deleted_while_it_is_read(owner):
    for number in range(5):
        text = "".join(f"# {number}.{n}\n\nLamp\n\n" for n in range(1500))
        added = Document.objects.add(owner, "a.md", ContentFile(text.encode()))
        with ThreadPoolExecutor(1) as pool:
            reading = pool.submit(at_once, partial(ingest.ingest, added.content), 1)
            eventually(Passage.objects.exists)
            Document.objects.discard()
            reading.result()
        assert not Passage.objects.exists()


def test_a_file_that_the_storage_cannot_give_just_now_is_read_later(owner, monkeypatch):
    added = Document.objects.add(owner, "a.txt", ContentFile(b"Lamp"))
    monkeypatch.setattr(storage, "local_path", Mock(side_effect=ConnectionError))
    ingest.ingest(added.content)
    assert Content.objects.get().pending


def test_a_logged_warning_has_its_place_but_no_values():
    said = warnings.formatwarning("Expected str: private words", UserWarning, "wire.py", 7)
    line = logs.Formatter().format(logging.makeLogRecord({"name": "py.warnings", "msg": said}))
    assert line.endswith("wire.py:7: UserWarning")
