import math
import threading
import time

import pytest

from builder.accounts import vault
from builder.knowledge.models import Index
from builder.knowledge.reranking import faults, rerankers
from builder.knowledge.search import search
from builder.providers import client as model_client
from builder.providers.models import Connection
from tests.support.factories import document
from tests.support.processes import eventually
from tests.support.servers import HANG_UP, Reply

TEXTS = ["a shade", "a brass lamp", "a lamp"]
LOGITS = [-2.0, 3.0, 0.5]
MANY = [f"lamp {number}" for number in range(30)]


def logit(text):
    """A search sends a passage after its heading, which may be empty."""
    return dict(zip(TEXTS, LOGITS, strict=True)).get(text.strip(), 0.0)


def share(text):
    return 1 / (1 + math.exp(-logit(text)))


def rows(texts, score=share, name="relevance_score"):
    unsorted = [{"index": index, name: score(text)} for index, text in enumerate(texts)]
    return sorted(unsorted, key=lambda row: -row[name])


def jina(request):
    """Cohere, SiliconFlow, vLLM and Xinference answer alike."""
    return Reply({"results": rows(request.json["documents"])[: request.json.get("top_n")]})


def voyage(request):
    if request.json.keys() - {"model", "query", "documents", "top_k", "truncation"}:
        return Reply({"detail": "Argument is not supported by our API"}, 400)
    return Reply({"object": "list", "data": rows(request.json["documents"])})


def llama_cpp(request):
    """It gives logits, and its older releases do not sort them."""
    results = rows(request.json["documents"], logit)
    return Reply({"results": sorted(results, key=lambda row: row["index"])})


def tei(request):
    if "texts" not in request.json:
        return Reply(b"Failed to deserialize the JSON body: missing field `texts`", 422)
    if not request.json.get("truncate"):
        return Reply({"error": "`inputs` must have less than 512 tokens"}, 413)
    return Reply(rows(request.json["texts"], name="score"))


def best_two_by_default(request):
    return Reply({"results": rows(request.json["documents"])[: request.json.get("top_n", 2)]})


@pytest.fixture
def choose(client, admin, api):
    """Saves the `api` as the reranker, as an admin does, and gives the page."""
    api.routes["/v1/rerank"] = jina

    def post(base="/v1", key="", name="ranker", **fields):
        sealed_key = vault.seal(key) if key else ""
        server = Connection.objects.create(base_url=api.url + base, sealed_key=sealed_key, **fields)
        form = {"reranker": "server", "reranker_connection": server.pk, "reranker_model": name}
        return client.post("/settings/search", form, follow=True).text

    return post


def scores(texts=TEXTS, query="lamp"):
    return rerankers.scores(Index.get(), query, texts)


@pytest.mark.parametrize(
    ("base", "routes"),
    [
        ("/v1", {"/v1/rerank": jina}),
        ("/v2/", {"/v2/rerank": jina}),
        ("/v1", {"/v1/rerank": voyage}),
        ("/v1", {"/v1/rerank": llama_cpp}),
        ("/v1", {"/v1/rerank": best_two_by_default}),
        ("", {"/rerank": tei}),
        ("/v1", {"/v1/rerank": Reply(b"", 404), "/rerank": tei}),
        ("/compatible-mode/v1", {"/compatible-api/v1/reranks": jina}),
    ],
)
def test_each_kind_of_server_gives_logits_in_the_order_of_the_texts(choose, api, base, routes):
    api.routes = routes
    assert "Saved." in choose(base)
    assert scores() == pytest.approx(LOGITS)


def test_a_logit_between_0_and_1_is_not_taken_for_a_probability(choose, api):
    api.routes["/v1/rerank"] = llama_cpp
    choose()
    scores()
    assert scores(["a lamp"], "another query") == [0.5]


def test_certainty_is_a_finite_logit(choose, api):
    choose()
    api.routes["/v1/rerank"] = Reply({"results": rows([0, 1], float)})
    assert scores(TEXTS[:2]) == pytest.approx([-16.1, 16.1], abs=0.1)


def test_a_search_is_put_in_the_servers_order(choose, admin):
    files = [document(admin, "a.txt", text).pk for text in ("a lamp", "a brass lamp")]
    assert search(files, "lamp")[0].passage.text == "a lamp"
    choose()
    assert search(files, "lamp")[0].passage.text == "a brass lamp"


def test_a_server_gets_its_own_key_or_none(choose, api, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-the-environment")
    choose(key="sk-first")
    scores()
    choose()
    scores()
    sent = [request.headers.get("authorization") for request in api.requests]
    assert sent == ["Bearer sk-first", "Bearer sk-first", None, None]


def test_a_redirect_is_not_followed(choose, api, model_server):
    api.routes["/v1/rerank"] = Reply(b"", 307, {"Location": f"{model_server.base_url}/rerank"})
    assert "307" in choose(key="sk-first")
    assert not model_server.requests


def test_a_model_that_does_not_work_is_not_saved(choose, api):
    api.routes["/v1/rerank"] = Reply({"error": {"message": "no such model for sk-secret-1"}}, 404)
    page = choose(key="sk-secret-1")
    assert "no such model" in page
    assert "sk-secret-1" not in page
    assert "name its reranking model" in choose(name="")
    assert "cannot do this" in choose(api="anthropic")
    assert Index.get().reranker == ""


@pytest.mark.parametrize(
    ("reply", "explanation"),
    [
        (Reply({"error": "out of memory"}, 500), "out of memory"),
        (Reply({"error": "slow down"}, 429), "limiting requests"),
        (HANG_UP, "Cannot reach"),
        (Reply(b"<html>"), "not that of a reranking server"),
        (Reply({"results": [{"index": 0}]}), "not that of a reranking server"),
        (Reply({"results": []}), "one score for each text"),
        (Reply([{"index": index, "score": 1} for index in (1, 2, 3)]), "one score for each text"),
        (Reply(rows(TEXTS, lambda text: math.nan)), "one score for each text"),
    ],
)
def test_a_server_that_fails_is_left_alone_and_the_admin_sees_why(
    choose, api, settings_page, reply, explanation
):
    choose()
    api.routes["/v1/rerank"] = reply
    assert scores() == []
    api.requests.clear()
    assert scores() == []
    assert not api.requests
    eventually(lambda: explanation in settings_page())


def test_a_server_that_is_back_is_used_again(choose, api, settings_page, monkeypatch):
    monkeypatch.setattr(faults, "PAUSE_SECONDS", 0.2)
    choose()
    api.routes["/v1/rerank"] = Reply(b"", 503)
    scores()
    eventually(lambda: "not reranked" in settings_page())
    api.routes["/v1/rerank"] = jina
    assert eventually(scores) == pytest.approx(LOGITS)
    eventually(lambda: "not reranked" not in settings_page())


def test_only_one_search_waits_for_a_server_that_hangs(choose, api, settings_page, monkeypatch):
    choose()
    monkeypatch.setattr(model_client, "RERANK_SECONDS", 2)
    never = threading.Event()
    api.routes["/v1/rerank"] = Reply((never,))
    api.requests.clear()
    started = time.monotonic()
    assert [scores() for _ in range(5)] == [[]] * 5
    assert time.monotonic() - started < 2 * rerankers.BUDGET_SECONDS
    eventually(lambda: "took too long" in settings_page())
    assert scores() == []
    assert len(api.requests) == 1
    never.set()


@pytest.mark.parametrize("has_timed_out", [False, True])
def test_saving_again_ends_the_pause_after_a_server_hung(
    choose, api, client, settings_page, monkeypatch, has_timed_out
):
    choose()
    monkeypatch.setattr(model_client, "RERANK_SECONDS", 2)
    never = threading.Event()
    api.routes["/v1/rerank"] = Reply((never,))
    assert scores() == []
    hung = rerankers.chosen(Index.get())
    if has_timed_out:
        eventually(lambda: "took too long" in settings_page())
    api.routes["/v1/rerank"] = jina
    form = {"reranker_connection": Index.get().reranker_connection_id, "reranker_model": "ranker"}
    client.post("/settings/search", form | {"reranker": "server"})
    assert scores() == pytest.approx(LOGITS)
    eventually(lambda: not hung._late_calls)
    faults._writer.submit(list).result()
    assert "took too long" not in settings_page()
    never.set()


def test_a_slow_server_is_asked_for_fewer_and_for_more_once_it_is_quick(choose, api):
    def slowly(request):
        time.sleep(0.04 * len(request.json["documents"]))
        return jina(request)

    choose()
    api.routes["/v1/rerank"] = slowly
    assert scores(MANY, "first") == []
    assert 5 <= len(eventually(lambda: scores(MANY, "second"))) < 18
    api.routes["/v1/rerank"] = jina
    scores(MANY, "third")
    assert len(scores(MANY, "fourth")) == 30


def test_a_server_too_slow_for_a_handful_is_left_alone(choose, api, settings_page, monkeypatch):
    choose()
    monkeypatch.setattr(rerankers, "BUDGET_SECONDS", 0.05)
    api.routes["/v1/rerank"] = lambda request: time.sleep(0.4) or jina(request)
    api.requests.clear()
    eventually(lambda: scores(MANY, str(time.time())) or "took too long" in settings_page())
    assert [len(request.json["documents"]) for request in api.requests] == [30, 5]


@pytest.mark.parametrize(
    ("status", "complaint"),
    [
        (400, "This model's maximum context length is 512 tokens. However, you requested 750"),
        (500, "input (596 tokens) is too large to process. increase the physical batch size"),
    ],
)
def test_texts_are_cut_for_a_server_that_refuses_long_ones(choose, api, status, complaint):
    def strict(request):
        if max(map(len, request.json["documents"])) > 700:
            return Reply({"error": {"message": complaint}}, status)
        return jina(request)

    choose()
    api.routes["/v1/rerank"] = strict
    assert scores(["far too long " * 1000]) == []
    assert scores([*TEXTS, "long " * 250]) == pytest.approx([*LOGITS, 0])


def test_a_removed_connection_is_reported(choose, settings_page):
    choose()
    Connection.objects.all().delete()
    assert scores() == []
    assert "Its connection was removed" in settings_page()


def test_a_server_with_no_chat_model_can_be_added_as_the_manual_says(client, admin, api):
    api.routes = {"/v1/rerank": jina, "/v1/chat/completions": Reply(b"", 404)}
    form = {"base_url": f"{api.url}/v1", "model": "ranker"}
    assert "Save anyway" in client.post("/settings/connections/new", form).text
    client.post("/settings/connections/new", form | {"action": "force"})
    server = Connection.objects.get()
    client.post(f"/settings/models/{server.models.get().pk}/remove")
    form = {"reranker": "server", "reranker_connection": server.pk, "reranker_model": "ranker"}
    client.post("/settings/search", form)
    assert not server.models.exists()
    assert scores() == pytest.approx(LOGITS)
