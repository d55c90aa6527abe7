"""MCP's search, a store's search and Try a search show what a chat would find."""

import pytest

from builder.accounts.models import ApiKey
from builder.knowledge.models import Collection
from builder.knowledge.ranking.relevance import Relevance
from tests.support.api_client import KeyClient
from tests.support.factories import document, publish
from tests.support.hits import hit, paragraphs, will_find


@pytest.fixture
def key(owner):
    return KeyClient(ApiKey.objects.issue(owner))


@pytest.fixture
def file(owner):
    return document(owner, "a.txt", paragraphs(range(5)))


@pytest.fixture
def store(owner, file):
    store = Collection.objects.create(owner=owner)
    store.members.create(document=file, attributes={"year": 2025})
    return store


@pytest.fixture(params=["mcp", "editor"])
def search(request, client, key):
    def by_mcp(gpt, query):
        params = {"name": "search", "arguments": {"query": query}}
        reply = key.send(f"mcp/{gpt.pk}", jsonrpc="2.0", id=1, method="tools/call", params=params)
        return reply.json()["result"]["content"][0]["text"]

    def in_editor(gpt, query):
        return client.get(f"/gpts/{gpt.pk}/files/search", {"query": query}).text

    return by_mcp if request.param == "mcp" else in_editor


def test_the_other_matches_of_a_place_are_shown(search, owner, file, monkeypatch):
    will_find(monkeypatch, [hit(file, "P1start", "P3start")])
    shown = search(publish(owner, knowledge=[file.pk]), "lamp")
    assert [number for number in range(5) if f"P{number}end" in shown] == [1, 3]
    assert "Nothing relevant" not in shown


def test_it_is_said_when_nothing_is_relevant(search, owner, file, monkeypatch):
    will_find(monkeypatch, [hit(file, "P1start", relevance=Relevance.UNRELATED)])
    assert "Nothing relevant was found" in search(publish(owner, knowledge=[file.pk]), "lamp")


@pytest.mark.parametrize("year", [2024, 2025])
def test_stores_are_searched_through_the_gpts_filter(search, owner, store, year):
    searching = {"only": {"type": "eq", "key": "year", "value": year}}
    shown = search(publish(owner, stores=[store.pk], searching=searching), "P1start")
    assert ("P1end" in shown) == (year == 2025)


def test_a_stores_result_lists_its_matches_and_each_once(key, store, file, monkeypatch):
    first = [hit(file, "P1start", "P3start")]
    will_find(monkeypatch, first, [hit(file, "P3start"), hit(file, "P4start", "P1start")])
    data = key.send(f"vector_stores/{store.pk}/search", query=["a", "b"]).json()["data"]
    starts = [[part["text"][:2] for part in result["content"]] for result in data]
    assert starts == [["P1", "P3"], ["P4"]]


@pytest.mark.parametrize(
    ("name", "text", "trail"),
    [
        ("DOC-1.md", "# Kettle K300\n\nHot.\n\n## Warranty\n\n", "Kettle K300 › Warranty"),
        ("DOC-1.txt", f"Kettle K300\n\n{paragraphs(range(5))}\n\n", "Kettle K300"),
    ],
    ids=["headings", "first line"],
)
def test_a_result_says_what_its_file_is_about(key, owner, name, text, trail):
    file = document(owner, name, f"{text}Guaranteed for 3 years.")
    store = Collection.objects.create(owner=owner)
    store.members.create(document=file)
    [found] = key.send(f"vector_stores/{store.pk}/search", query="guaranteed").json()["data"]
    assert found["content"][0]["text"].startswith(f"{trail}\n\n")
    params = {"name": "search", "arguments": {"query": "guaranteed"}}
    path = f"mcp/{publish(owner, knowledge=[file.pk]).pk}"
    reply = key.send(path, jsonrpc="2.0", id=1, method="tools/call", params=params).json()
    assert reply["result"]["content"][0]["text"].startswith(f"{name}, {trail}:\n")
