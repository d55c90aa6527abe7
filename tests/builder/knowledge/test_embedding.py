import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.db import connection, transaction

from builder.knowledge import lookups
from builder.knowledge.embedding import embedders, vectors
from builder.knowledge.embedding.encoder import Encoder
from builder.knowledge.models import Content, Document, Index, Vectors
from builder.knowledge.search import search
from builder.knowledge.tasks import read_files
from builder.providers.models import Connection
from tests.support.factories import document, publish
from tests.support.processes import ROOT, eventually
from tests.support.rereading import by_topic
from tests.support.servers import Reply
from tests.support.tiny_models import exactly, hub_routes, install, tiny_model


@pytest.fixture
def choose(client, admin, model):
    model.routes["/v1/embeddings"] = by_topic

    def post(name="a", source="server", **more):
        form = {"source": source, "connection": Connection.objects.get().pk, "model": name}
        return client.post("/settings/search", form | more)

    return post


def work():
    if vectors.is_due():
        vectors.make()


def best(documents, query):
    return [hit.passage.text for hit in search([d.pk for d in documents], query)][:1]


@pytest.mark.parametrize("pgvector_limit", [0, lookups.MAX_PGVECTOR_PASSAGES])
def test_keywords_work_at_once_and_meaning_once_the_vectors_are_made(
    choose, admin, monkeypatch, pgvector_limit
):
    monkeypatch.setattr(lookups, "MAX_PGVECTOR_PASSAGES", pgvector_limit)
    monkeypatch.setattr(lookups, "ROWS_AT_ONCE", 1)
    choose()
    files = [document(admin, "a.txt", text) for text in ("Your money back", "A green shade")]
    assert best(files, "green") == ["A green shade"]
    assert best(files, "退款") == []
    work()
    assert best(files, "退款") == ["Your money back"]


def test_an_exact_id_comes_before_any_meaning(choose, admin):
    choose()
    texts = ["AB 1042 x refund, AB 1042 x", "Long ago, in a shop far away, ab-1042_x was sold"]
    files = [document(admin, "a.txt", text) for text in texts]
    work()
    assert best(files, "refund AB-1042_x") == texts[1:]


def test_a_change_of_model_indexes_again_and_never_mixes_vectors(choose, admin, model):
    choose()
    files = [document(admin, "a.md", "# a\nYour money back\n" + "# b\nA shade\n" * 60)]
    work()
    before = set(Vectors.objects.values_list("space", flat=True))
    choose("bb")
    assert best(files, "退款") == []
    work()
    assert best(files, "退款") == ["# a\nYour money back"]
    assert len(after := set(Vectors.objects.values_list("space", flat=True))) == 1
    assert after != before
    assert max(len(request.json["input"]) for request in model.requests) == 10
    choose(source="none")
    work()
    assert best(files, "退款") == []
    assert not Vectors.objects.exists()


def test_a_model_that_does_not_work_is_not_saved(choose, model):
    model.routes["/v1/embeddings"] = Reply({"error": "no such model"}, 404)
    assert "no such model" in choose().text
    assert Index.get().source == "built_in"


def test_a_server_that_fails_leaves_keywords_and_can_be_tried_again(choose, client, admin, model):
    choose()
    files = [document(admin, "a.txt", "Your money back")]
    work()
    model.routes["/v1/embeddings"] = Reply({"data": []})
    files.append(document(admin, "b.txt", "A green shade"))
    work()
    gpt = publish(admin, knowledge=[file.pk for file in files])
    assert "keyword only" in client.get(f"/gpts/{gpt.pk}/files").text
    assert best(files, "green") == ["A green shade"]
    assert not vectors.is_due()
    model.routes["/v1/embeddings"] = by_topic
    client.post("/settings/search/retry")
    work()
    assert best(files, "灯罩") == ["A green shade"]
    assert "keyword only" not in client.get(f"/gpts/{gpt.pk}/files").text


def test_vectors_of_another_size_are_refused_until_all_are_made_again(choose, admin, model):
    choose()
    document(admin, "a.txt", "Your money back")
    work()
    model.routes["/v1/embeddings"] = lambda r: Reply(
        {"data": [{"embedding": [1]} for _ in r.json["input"]]}
    )
    document(admin, "b.txt", "A green shade")
    work()
    assert "changed in size" in Index.get().error_message
    choose(anew=1)
    work()
    assert [len(block.data) for block in Vectors.objects.all()] == [1, 1]


def test_a_file_read_again_meanwhile_gets_no_vector_of_its_old_text(choose, admin, model):
    choose()
    file = document(admin, "a.txt", "Your money back")

    def late(request):
        model.routes["/v1/embeddings"] = by_topic
        Content.objects.get().read_again("utf-16")
        return by_topic(request)

    model.routes["/v1/embeddings"] = late
    work()
    assert not Vectors.objects.exists()
    assert best([file], "money") == []


@pytest.mark.parametrize("absent", [[], ["onnxruntime"]])
def test_the_encoder_agrees_with_the_arithmetic_and_cuts_long_texts(tmp_path, monkeypatch, absent):
    for name in absent:
        monkeypatch.setitem(sys.modules, name, None)
    weights, files = tiny_model()
    encoder = Encoder(install(tmp_path / "model", files))
    for text, ids in {"brass lamp": [0, 6, 4, 2], "shade " * 50: [0, *[5] * 14, 2]}.items():
        assert np.corrcoef(encoder.encode(text), exactly(weights, ids))[0, 1] > 0.999


@pytest.mark.processes
def test_the_model_is_downloaded_wherever_it_is_needed(owner, api, settings, tmp_path, monkeypatch):
    settings.MODELS_DIR = tmp_path / "models"
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_ENDPOINT", api.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    paths = hub_routes(embedders.MODEL.repo, tiny_model()[1])
    api.routes = dict.fromkeys(paths, Reply(b"", 403))
    work()
    assert not api.requests
    file = document(owner, "a.txt", "brass lamp")
    assert "refused the download" in vectors.finish(Document.objects.all())
    assert best([file], "lamp") == ["brass lamp"]
    api.routes = paths
    assert vectors.finish(Document.objects.all()) == ""
    assert search([file.pk], "shade")[0].by_meaning
    read_files()
    assert not vectors.is_due()

    settings.MODELS_DIR = tmp_path / "after a restore"
    work()
    assert search([file.pk], "shade")[0].by_meaning
    settings.MODELS_DIR = tmp_path / "a machine that only chats"
    assert best([file], "lamp") == ["brass lamp"]
    assert eventually(lambda: search([file.pk], "shade"))[0].by_meaning


@pytest.mark.processes
def test_telemetry_is_off_before_any_library_loads():
    code = "import builder, os; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment) == b"1\n"
    )


@pytest.mark.postgresql
def test_a_change_of_space_and_a_reader_do_not_wait_for_each_other(choose, admin):
    def work_in_thread():
        with closing(connection):
            work()

    def someone_waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    choose()
    document(admin, "a.txt", "Your money back")
    work()
    choose("another")
    with ThreadPoolExecutor() as pool, transaction.atomic():
        Content.objects.update(percent=100)
        embedding = pool.submit(work_in_thread)
        eventually(someone_waits)
        Index.changed()
    embedding.result()
    assert not Index.get().failed
    assert Content.objects.get().vector_count == 1


@pytest.mark.parametrize(("cores", "is_busy"), [(2, True), (4, False)])
def test_the_built_in_model_stands_back_while_readers_need_every_core(
    owner, monkeypatch, cores, is_busy
):
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    files = [Document.objects.add(owner, "a.txt", ContentFile(b"a" * n)) for n in range(1, 6)]
    assert not vectors._are_readers_busy()
    files[0].content.claim()
    assert vectors._are_readers_busy() == is_busy
