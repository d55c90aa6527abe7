import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from django.db import connection
from django.utils import timezone

from builder.knowledge.embedding import embedders, vectors
from builder.knowledge.models import Document, Index, Reranking
from builder.knowledge.reranking import downloads, rerankers
from builder.knowledge.reranking.built_in import MODEL
from builder.knowledge.search import search
from tests.support.factories import document
from tests.support.processes import eventually
from tests.support.servers import Reply
from tests.support.tiny_models import hub_routes, install, tiny_model

ROUTES = hub_routes(MODEL.repo, tiny_model(reranks=True)[1])
WEIGHTS = f"/{MODEL.repo}/resolve/main/model.safetensors"


@pytest.fixture
def hub(api, processes, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_ENDPOINT", api.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    api.routes = dict(ROUTES)
    return api


@pytest.fixture
def file(owner):
    """A knowledge file, on a server that has the search model."""
    install(embedders.MODEL.folder, tiny_model()[1])
    return document(owner, "a.txt", "brass lamp")


def work():
    with closing(connection):
        if downloads.is_due():
            downloads.work()


def scores():
    return rerankers.scores(Index.get(), "lamp", ["brass lamp"])


def test_the_download_waits_for_a_file_and_for_the_search_model(owner, settings_page):
    install(embedders.MODEL.folder, tiny_model()[1])
    assert not downloads.is_due()
    assert "will be downloaded" in settings_page()
    document(owner, "a.txt", "brass lamp")
    assert downloads.is_due()
    shutil.rmtree(embedders.MODEL.folder)
    assert not downloads.is_due()


@pytest.mark.parametrize("source", ["none", "server"])
def test_an_admin_who_declined_the_search_model_gets_this_one_only_by_asking(
    file, client, settings_page, source
):
    Index.get()
    Index.objects.update(source=source)
    assert not downloads.is_due()
    assert '<option value="none" selected>Nothing' in settings_page()
    client.post("/settings/search", {"reranker": "built_in"})
    assert downloads.is_due()
    assert Index.get().source == source


def test_the_model_is_downloaded_wherever_it_is_needed(hub, file, settings, tmp_path):
    assert scores() == []
    assert not hub.requests
    work()
    assert eventually(scores)
    assert not downloads.is_due()

    settings.MODELS_DIR = tmp_path / "after a restore"
    install(embedders.MODEL.folder, tiny_model()[1])
    work()
    assert MODEL.folder.exists()
    settings.MODELS_DIR = tmp_path / "a machine that only chats"
    assert scores() == []
    assert eventually(scores)


def test_a_failed_download_is_explained_and_tried_again(hub, file, client, settings_page):
    hub.routes = dict.fromkeys(ROUTES, Reply(b"", 403))
    work()
    assert "The model hub refused the download. (403 Forbidden)" in settings_page()
    assert not downloads.is_due()
    assert Reranking.get().due_at > timezone.now()
    hub.routes = ROUTES
    client.post("/settings/search/retry")
    work()
    assert "not reranked" not in settings_page()
    assert MODEL.folder.exists()


@pytest.mark.processes
def test_offline_a_command_is_told_why_and_a_copied_folder_serves(file, settings_page):
    assert "To use a mirror, set HF_ENDPOINT" in rerankers.wait_until_ready()
    install(MODEL.folder, tiny_model(reranks=True)[1])
    assert "not reranked" not in settings_page()
    assert rerankers.wait_until_ready() == ""
    assert scores()


def test_a_slow_download_holds_nothing_up_and_stops_when_it_is_not_wanted(
    hub, file, client, settings_page
):
    never = threading.Event()
    stalled = replace(ROUTES[WEIGHTS], body=(never,))
    hub.routes[WEIGHTS] = lambda request: stalled if request.method == "GET" else ROUTES[WEIGHTS]
    with ThreadPoolExecutor() as pool:
        download = pool.submit(work)
        eventually(lambda: ("GET", WEIGHTS) in [(r.method, r.path) for r in hub.requests])
        assert "Downloading the reranking model" in settings_page()
        assert vectors.finish(Document.objects.all()) == ""
        assert search([file.pk], "shade")[0].by_meaning
        client.post("/settings/search", {"reranker": "none"})
        download.result(8)
    never.set()
    assert not MODEL.folder.exists()
    assert "Downloading" not in settings_page()


def test_an_import_leaves_the_download_to_the_server_and_a_check_waits_for_it(app, hub):
    del app.env["HF_HUB_OFFLINE"]
    app.env |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(app.folder / "hub")}
    install(embedders.MODEL.folder, tiny_model()[1])
    (app.folder / "a.txt").write_text("brass lamp")
    spec = {"format": 1, "name": "Shop", "knowledge": ["a.txt"]}
    (app.folder / "gpt.yaml").write_text(json.dumps(spec))
    imported = json.loads(app.result_of("gpt", "import", app.folder, "--owner", "builder"))
    assert not hub.requests
    app.command("gpt", "check", imported["id"])
    assert MODEL.folder.exists()
    shutil.rmtree(MODEL.folder)
    app.serve()
    eventually(MODEL.folder.exists)
