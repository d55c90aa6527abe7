"""Vector stores are collections, so they can be shared and are what the editor attaches."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from builder.accounts.models import ApiKey, User
from builder.gpts import attached
from builder.gpts.models import GPT
from builder.knowledge import ingest, members
from builder.knowledge.models import Document
from runs.engine.models import Run
from tests.support.api_client import HELLO, KeyClient
from tests.support.factories import publish, tool_results, work
from tests.support.knowledge_collections import collection_of, put_page, read_site
from tests.support.servers import call, say

SEARCH = [{"type": "file_search"}]


@pytest.fixture
def key(owner):
    return KeyClient(ApiKey.objects.issue(owner))


@pytest.fixture
def alice(owner):
    return User.objects.create(username="alice")


@pytest.fixture
def hers(alice):
    return collection_of(alice, {"hr/leave.txt": "Annual leave is 25 days."})


def upload(key, text="Sick leave is 10 days."):
    file = SimpleUploadedFile("sick.txt", text.encode())
    return key.post("/v1/files", {"file": file, "purpose": "assistants"}).json()["id"]


def with_stores(*stores):
    return {"file_search": {"vector_store_ids": [store.pk for store in stores]}}


def stores_of(assistant):
    return assistant.json()["tool_resources"]["file_search"]["vector_store_ids"]


def will_search(model):
    model.will(call("search_knowledge", query="annual leave"), say("It says so [1]."))


@pytest.mark.parametrize(
    ("role", "read", "change", "delete"),
    [("", 404, 404, 404), ("use", 200, 403, 403), ("edit", 200, 200, 403)],
)
def test_a_key_does_what_its_users_role_allows(key, owner, hers, role, read, change, delete):
    hers.set_role(owner, role)
    path = f"vector_stores/{hers.pk}"
    file_id = hers.members.get().document_id
    file = f"{path}/files/{file_id}"
    batch = hers.batches.create()
    reads = [
        *(key.get(f"/v1/{each}") for each in (path, f"{path}/files", file, f"{file}/content")),
        key.get(f"/v1/files/{file_id}"),
        key.get(f"/v1/files/{file_id}/content"),
        key.send(f"{path}/search", query="leave"),
    ]
    assert {reply.status_code for reply in reads} == {read}
    assert len(key.get("/v1/vector_stores").json()["data"]) == bool(role)
    assert key.delete(f"/v1/files/{file_id}").status_code == delete
    changes = [
        key.send(path, name="New"),
        key.send(f"{path}/files", file_id=upload(key)),
        key.send(f"{path}/file_batches", file_ids=[upload(key)]),
        key.send(f"{path}/file_batches/{batch.pk}/cancel"),
        key.send(file, attributes={"year": 2026}),
        key.delete(f"/v1/{file}"),
    ]
    assert {reply.status_code for reply in changes} == {change}
    assert key.delete(f"/v1/{path}").status_code == delete


def test_a_key_for_one_gpt_sees_no_collection(owner, hers):
    hers.set_role(owner, "edit")
    collection_of(owner)
    key = KeyClient(ApiKey.objects.issue(owner, gpt=publish(owner).pk))
    assert key.get("/v1/vector_stores").json()["data"] == []
    assert key.get(f"/v1/files/{hers.members.get().document_id}").status_code == 404


def test_a_file_that_an_editor_adds_keeps_its_id_and_outlives_them(key, owner, alice, hers):
    hers.set_role(owner, "edit")
    path = f"vector_stores/{hers.pk}"
    file_id = upload(key)
    for year in (2025, 2026):
        added = key.send(f"{path}/files", file_id=file_id, attributes={"year": year})
    assert added.json()["id"] == file_id
    assert hers.members.count() == 2
    assert len(key.get(f"/v1/{path}/files", {"after": file_id}).json()["data"]) == 1
    key.delete(f"/v1/files/{file_id}")
    owner.delete()
    ingest.finish(Document.objects.all())
    her_key = KeyClient(ApiKey.objects.issue(alice))
    best = her_key.send(f"{path}/search", query="sick leave").json()["data"][0]
    assert (best["file_id"], best["attributes"]) == (file_id, {"year": 2026})
    assert her_key.get(f"/v1/files/{file_id}").json()["filename"] == "sick.txt"


def test_a_store_has_the_limit_of_a_collection(key, owner, hers, monkeypatch):
    monkeypatch.setattr(members, "MAX_MEMBERS", 1)
    hers.set_role(owner, "edit")
    for store in (hers, collection_of(owner, {"a.txt": "A"})):
        assert key.send(f"vector_stores/{store.pk}/files", file_id=upload(key)).status_code == 400
        assert store.members.count() == 1


def test_a_page_has_its_address_and_is_not_read_again_once_removed(key, owner):
    site = read_site(collection_of(owner))
    page = put_page(site, "leave", "Leave", "Annual leave is 25 days.")
    path = f"/v1/vector_stores/{site.collection_id}/files/{page.pk}"
    assert key.get(path).json()["attributes"] == {"url": page.url}
    key.delete(path)
    assert site.pages.get().problem == "removed"


def test_a_response_cites_a_page_by_its_address(key, owner, model):
    site = read_site(collection_of(owner))
    page = put_page(site, "leave", "Leave", "Annual leave is 25 days.")
    tools = [{"type": "file_search", "vector_store_ids": [site.collection_id]}]
    will_search(model)
    made = key.send("responses", model=publish(owner).pk, input="?", tools=tools, background=True)
    work()
    output = key.get(f"/v1/responses/{made.json()['id']}").json()["output"]
    [cited] = output[-1]["content"][0]["annotations"]
    assert (cited["type"], cited["url"], cited["title"]) == ("url_citation", page.url, "Leave")


def test_a_threads_store_answers_its_caller_while_they_may_use_it(key, owner, alice, hers, model):
    gpt = publish(User.objects.create(username="bob"))
    gpt.extra = {"search": SEARCH[0]}
    gpt.everyone = True
    gpt.save()
    hers.set_role(owner, "use")
    thread = key.send("threads", tool_resources=with_stores(hers), **HELLO).json()["id"]
    for may_use in (True, False):
        will_search(model)
        key.send(f"threads/{thread}/runs", assistant_id=gpt.pk)
        work()
        assert ("25 days" in tool_results(model)[-1]) == may_use
        hers.set_role(owner, "")
    assert "requested_stores" not in Run.objects.first().spec.stored()


def test_what_the_editor_attached_is_the_assistants_and_survives_updates(key, owner, model):
    first, second, third = (collection_of(owner, {"a.txt": "Annual leave: 25 days"}) for _ in "abc")
    made = key.send("assistants", model="scripted", name="HR", tools=SEARCH, tool_resources={})
    gpt = GPT.objects.get(pk=made.json()["id"])
    path = f"assistants/{gpt.pk}"
    attached.attach(gpt, owner, [first.pk])
    gpt.publish()
    attached.attach(gpt, owner, [second.pk])
    assert stores_of(key.send(path, name="People")) == [first.pk]
    will_search(model)
    key.run(gpt)
    assert "25 days" in tool_results(model)[0]
    assert stores_of(key.send(path, tool_resources=with_stores(third))) == [third.pk]
    assert GPT.objects.get().spec.stores == [second.pk, third.pk]


def test_what_the_editor_detached_stays_detached(key, owner, model):
    store = collection_of(owner)
    key.send("assistants", model="scripted", name="A", tools=SEARCH, tool_resources=with_stores(store))
    gpt = GPT.objects.get()
    attached.detach(gpt, store.pk)
    gpt.publish()
    assert stores_of(key.send(f"assistants/{gpt.pk}", name="B")) == []


def test_stores_wait_for_the_search_tool(key, owner, model):
    store = collection_of(owner)
    made = key.send("assistants", model="scripted", tool_resources=with_stores(store))
    path = f"assistants/{made.json()['id']}"
    for tools, answering in (([], []), (SEARCH, [store.pk]), ([], []), (SEARCH, [store.pk])):
        assert stores_of(key.send(path, tools=tools)) == [store.pk]
        assert GPT.objects.get().published.spec.stores == answering


def test_new_tools_do_not_silently_drop_the_editors_collections(key, owner):
    gpt = publish(owner, stores=[collection_of(owner).pk])
    assert key.get(f"/v1/assistants/{gpt.pk}").json()["tools"] == SEARCH
    assert key.send(f"assistants/{gpt.pk}", tools=[]).status_code == 400


def test_an_editor_keeps_the_owners_stores_and_adds_only_what_the_owner_may_use(
    key, owner, alice, hers
):
    gpt = publish(alice, stores=[hers.pk])
    gpt.set_role(owner, "edit")
    mine = collection_of(owner)
    path = f"assistants/{gpt.pk}"
    assert key.send(path, tool_resources=with_stores(hers, mine)).status_code == 403
    assert key.send(path, tool_resources=with_stores(collection_of(alice))).status_code == 404
    mine.set_role(alice, "use")
    assert stores_of(key.send(path, tool_resources=with_stores(hers, mine))) == [hers.pk, mine.pk]
