"""Reading never waits for whoever is writing."""

import re
import threading
from contextlib import closing, contextmanager
from datetime import timedelta
from itertools import chain

import pytest
from asgiref.sync import async_to_sync
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver
from django.utils import timezone

from builder.accounts.models import ApiKey, User
from builder.gpts.models import GPT
from builder.knowledge import stores
from builder.knowledge.tasks import read_files
from gptsmith.databases.sqlite import base
from gptsmith.server import worker
from runs.engine.models import Run
from tests.support.access import RULES, routes
from tests.support.factories import work
from tests.support.servers import say


@contextmanager
def somebody_writing(monkeypatch):
    """On SQLite, a request that wants the writer's lock meanwhile gets 503 at once."""
    holds, done = threading.Event(), threading.Event()

    def write():
        with closing(connection), transaction.atomic():
            User.objects.update(last_login=None)
            holds.set()
            done.wait(120)

    writer = threading.Thread(target=write)
    writer.start()
    holds.wait()
    monkeypatch.setattr(base, "WAIT_SECONDS", 0)
    try:
        yield
    finally:
        monkeypatch.undo()
        done.set()
        writer.join()


def read(client, path):
    """The status of a GET, once all of its body has come."""

    async def drain():
        return [part async for part in reply.streaming_content]

    reply = client.get(path)
    if reply.streaming and reply.is_async:
        assert async_to_sync(drain)()
    return reply.status_code


@pytest.mark.heavy
def test_every_page_opens_while_somebody_writes(world, model, monkeypatch):
    clients, address = world
    model.will(say("Again"))
    assert clients["owner"].post(address("runs/<pk>/retry")).status_code == 200
    work()
    paths = {address(route, holder) for route in RULES for holder in ("owner", "visitor")}
    # It says 503 here, as no worker runs.
    paths.remove("/healthz")
    paths |= {address("gpts/<pk>/files/search") + "?query=lamps", "/conversations?find=lamps"}
    with somebody_writing(monkeypatch):
        statuses = {
            (who, path): read(clients[who], path)
            for who in ("admin", "owner", "visitor")
            for path in paths
        }
    assert not [asked for asked, status in statuses.items() if status >= 500]


def test_every_api_read_answers_while_somebody_writes(world, model, monkeypatch):
    key = ApiKey.objects.issue(User.objects.get(username="owner"))
    api, gpt = Client(headers={"Authorization": f"Bearer {key}"}), GPT.objects.get().pk

    def post(path, **body):
        reply = api.post(f"/v1/{path}", body, content_type="application/json")
        assert reply.status_code == 200, reply.text
        return reply.json()

    upload = {"file": SimpleUploadedFile("a.txt", b"Lamps"), "purpose": "assistants"}
    file, store = api.post("/v1/files", upload).json()["id"], post("vector_stores")["id"]
    batch = post(f"vector_stores/{store}/file_batches", file_ids=[file])["id"]
    read_files()
    model.will(say("Hi"), say("Hi"))
    said = [{"role": "user", "content": "Hi"}]
    run, talk = (
        post("threads/runs", assistant_id=gpt, thread={"messages": said}),
        post("conversations"),
    )
    response = post("responses", model=gpt, input="Hi", background=True, conversation=talk["id"])
    work()
    stores.Collection.objects.update(used_at=timezone.now() - timedelta(hours=1))

    def first(path):
        return api.get(f"/v1/{path}").json()["data"][0]["id"]

    thread = f"threads/{run['thread_id']}"
    ids = {
        "model": gpt,
        "assistant_id": gpt,
        "file_id": file,
        "store_id": store,
        "batch_id": batch,
        "thread_id": run["thread_id"],
        "run_id": run["id"],
        "message_id": first(f"{thread}/messages"),
        "step_id": first(f"{thread}/runs/{run['id']}/steps"),
        "response_id": response["id"],
        "conversation_id": talk["id"],
        "item_id": first(f"conversations/{talk['id']}/items"),
    }
    paths = [
        "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda found: ids[found[1]], route)
        for route in routes(get_resolver().url_patterns)
        if route.startswith("v1/") and route != "v1/"
    ]
    paths.append(f"/v1/responses/{response['id']}?stream=true")
    assert not Run.objects.filter(status__in=Run.OPEN).exists()
    with somebody_writing(monkeypatch):
        statuses = {path: read(api, path) for path in paths}
        assert post(f"vector_stores/{store}/search", query="lamps")["data"]
    assert not {path: status for path, status in statuses.items() if status not in (200, 405)}


def test_a_worker_with_nothing_to_do_only_reads(world, monkeypatch):
    with somebody_writing(monkeypatch), CaptureQueriesContext(connection) as queries:
        for sweep in chain(*worker.SWEEPS.values()):
            sweep()
    assert queries
    assert all(base.is_read(query["sql"]) for query in queries)


def test_searching_a_store_puts_off_its_expiry(owner, monkeypatch):
    monkeypatch.setattr(stores.note_use, "delay", stores.note_use)
    store = stores.Collection.objects.create(
        owner=owner, used_at=timezone.now() - timedelta(hours=1)
    )
    before = timezone.now()
    stores.documents_in([store])
    assert stores.Collection.objects.get().used_at >= before


@pytest.mark.parametrize(
    ("statement", "reads"),
    [
        ("\nSELECT 1", True),
        ("with recursive up as (select updated_at from t) select * from up", True),
        ("WITH old AS (SELECT id FROM t) DELETE FROM t WHERE id IN old", False),
        ("INSERT INTO t SELECT 1", False),
        ("BEGIN IMMEDIATE", False),
    ],
)
def test_a_read_is_told_from_a_write(statement, reads):
    assert base.is_read(statement) == reads
