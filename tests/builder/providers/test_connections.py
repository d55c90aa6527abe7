import pytest

from builder.providers import tasks
from builder.providers.models import Connection, Download, Model
from tests.support.servers import Reply, say

NEW = "/settings/connections/new"


def test_the_first_page_asks_for_a_model_unless_the_environment_names_one(client, admin, settings):
    assert client.get("/").url == "/settings/models"
    settings.ENVIRONMENT_MODEL, settings.ENVIRONMENT_API_KEY = "named", "sk-env"
    Connection.objects.follow_environment()
    assert client.get("/").status_code == 200
    assert Model.objects.default().endpoint().key == "sk-env"
    assert not Connection.objects.get().sealed_key
    settings.ENVIRONMENT_MODEL = ""
    Connection.objects.follow_environment()
    assert not Model.objects.exists()


def test_a_key_is_encrypted_kept_and_never_follows_a_new_host(client, admin, model_server, api):
    form = {"base_url": f" {model_server.base_url}/chat/completions/ ", "model": "scripted"}
    model_server.will(say("Hi"), say("Hi"))
    client.post(NEW, form | {"key": "sk-private"})
    connection = Connection.objects.get()
    page = f"/settings/connections/{connection.pk}"
    assert connection.base_url == model_server.base_url
    assert Model.objects.get().context_size == 32768
    assert "sk-private" not in connection.sealed_key + client.get(page).text
    client.post(page, form)
    assert Connection.objects.get().endpoint().key == "sk-private"
    for action in ("list", "test", "save"):
        moved = client.post(page, form | {"base_url": api.url, "action": action})
        assert "enter the key again" in moved.text
    assert not api.requests


def test_a_typed_model_needs_no_list_and_equal_names_stay_apart(client, admin, model_server):
    model_server.routes["/v1/models"] = Reply({}, 404)
    for _ in range(2):
        model_server.will(say("Hi"))
        client.post(NEW, {"base_url": model_server.base_url, "model": "typed"})
    assert list(Model.objects.values_list("label", "context_size")) == [
        ("typed", 128_000),
        ("typed (2)", 128_000),
    ]
    client.post(f"/settings/models/{Model.objects.last().pk}/default")
    assert Model.objects.resolve("").label == "typed (2)"


@pytest.mark.parametrize(
    "url", ["example.com", "ftp://a", "http://a:b", "http://u:p@a", "http://["]
)
def test_a_bad_base_url_is_named(client, admin, url):
    assert "Base URL:" in client.post(NEW, {"base_url": url, "model": "m"}).text


@pytest.mark.processes
def test_a_failed_download_says_why_and_can_be_retried(
    client, admin, api, monkeypatch, settings, tmp_path
):
    settings.MODELS_DIR = tmp_path
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_ENDPOINT", api.url)
    file, page = "/Qwen/Qwen3-1.7B-GGUF/resolve/main/Qwen3-1.7B-Q8_0.gguf", "/settings/downloads/"

    def download(reply):
        api.routes[file] = reply
        assert "<progress" in client.post(page + "Qwen3-1.7B").text
        tasks.fetch_model("Qwen3-1.7B")
        return client.get(page + "Qwen3-1.7B").text

    refused = download(Reply(b"", 403))
    assert "403 Forbidden" in refused
    assert "Try again" in refused
    assert not Model.objects.exists()
    download(Reply(b"GGUF", 200, {"ETag": "e", "X-Repo-Commit": "0" * 40, "Content-Length": "4"}))
    assert Download.objects.get().status == "ready"
    assert Model.objects.get().endpoint().builtin.path.read_bytes() == b"GGUF"
    assert {request.path for request in api.requests} == {file}


@pytest.mark.processes
def test_an_own_gguf_file_is_checked_and_a_damaged_one_says_so(client, admin, tmp_path):
    path = tmp_path / "mine.gguf"
    assert "no file at that path" in client.post("/settings/models", {"path": path}).text
    path.write_bytes(b"text")
    assert "not a GGUF file" in client.post("/settings/models", {"path": path}).text
    path.write_bytes(b"GGUF" + bytes(64))
    client.post("/settings/models", {"path": f'"{path}"'})
    verdict = client.post(f"/settings/models/{Model.objects.get().pk}/test")
    assert "could not be loaded" in verdict.text
