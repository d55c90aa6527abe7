"""Attaching collections in the editor, and what a GPT's editors are told of them."""

import re
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from builder.accounts.models import ApiKey, User
from builder.gpts import cleanup, diff, drafts, file_list
from builder.gpts.models import GPT
from builder.knowledge import members
from builder.knowledge.models import Collection
from tests.support.factories import browser_of, document, publish
from tests.support.knowledge_collections import collection_of, read_site


@pytest.fixture
def alice(owner):
    return User.objects.create(username="alice")


@pytest.fixture
def hers(alice, owner):
    collection = collection_of(alice)
    collection.set_role(owner, "use")
    return collection


def attach(client, gpt, *collections):
    ids = [collection.pk for collection in collections]
    return client.post(f"/gpts/{gpt.pk}/collections/attach", {"collection": ids})


def detach(client, gpt, pk):
    return client.post(f"/gpts/{gpt.pk}/collections/{pk}/detach")


def stores(gpt):
    return GPT.objects.get(pk=gpt.pk).spec.stores


def editor(client, gpt):
    return client.get(f"/gpts/{gpt.pk}/edit").text


def test_attaching_and_detaching_twice_is_as_once(client, owner, hers):
    gpt = publish(owner)
    mine = collection_of(owner)
    assert "are live" not in editor(client, gpt)
    assert {attach(client, gpt, mine, hers).status_code for _ in range(2)} == {204}
    assert stores(gpt) == [mine.pk, hers.pk]
    assert f'href="/collections/{hers.pk}"' in editor(client, gpt)
    assert "are live" in editor(client, gpt)
    assert {detach(client, gpt, mine.pk).status_code for _ in range(2)} == {204}
    assert stores(gpt) == [hers.pk]
    assert Collection.objects.count() == 2


def test_both_the_editor_and_the_owner_must_be_able_to_use_it(owner, alice):
    gpt = publish(owner)
    gpt.set_role(alice, "edit")
    client = browser_of(alice)
    unshared, owners = collection_of(alice), collection_of(owner, name="Salaries")
    dialog = client.get(f"/gpts/{gpt.pk}/collections/attach").text
    assert f"First share it with {owner.username}" in dialog
    assert "Salaries" not in dialog
    assert attach(client, gpt, unshared).status_code >= 400
    assert attach(client, gpt, owners).status_code >= 400
    assert stores(gpt) == []


@pytest.mark.parametrize("way", ["detach", "restore"])
def test_its_own_site_goes_once_no_version_has_it(client, owner, way):
    gpt = publish(owner)
    site = read_site(collection_of(owner, gpt=gpt))
    attach(client, gpt, site.collection)
    assert site.url in editor(client, gpt)
    if way == "detach":
        detach(client, gpt, site.collection_id)
    else:
        client.post(f"/gpts/{gpt.pk}/versions/1")
    assert not Collection.objects.exists()


def test_a_second_tab_learns_of_a_change_and_its_save_keeps_it(client, owner, hers):
    gpt = publish(owner)
    shown = re.search(r'name="collections_shown"\s+value="(\w+)"', editor(client, gpt))[1]
    path = f"/gpts/{gpt.pk}/collections?collections_shown={shown}"
    assert client.get(path).status_code == 204
    attach(client, gpt, hers)
    form = {"name": "New", "files_shown": drafts.files_fingerprint(gpt.spec)}
    assert "filesChanged&quot;: true" in client.post(f"/gpts/{gpt.pk}/save", form).text
    assert "Handbook" in client.get(path).text
    assert stores(gpt) == [hers.pk]


@pytest.mark.parametrize("loss", ["has stopped sharing", "was deleted", "has expired"])
def test_the_owner_is_told_of_a_lost_collection_until_it_is_removed(client, owner, hers, loss):
    gpt = publish(owner, stores=[hers.pk])
    assert "no longer answers" not in client.get("/").text
    if loss == "was deleted":
        cleanup.delete_collection(hers)
    elif loss == "has expired":
        Collection.objects.update(idle_days=1, used_at=timezone.now() - timedelta(days=2))
    else:
        hers.set_role(owner, "")
    assert loss in client.get("/").text
    assert loss in editor(client, gpt)
    detach(client, gpt, gpt.spec.stores[0])
    assert "Publish to finish" in editor(client, gpt)
    gpt.publish()
    assert loss not in client.get("/").text + editor(client, gpt)


@pytest.mark.parametrize("page", ["edit", "links"])
def test_it_is_said_whom_a_borrowed_collection_does_not_answer(client, owner, hers, page):
    path = f"/gpts/{publish(owner, stores=[hers.pk]).pk}/{page}"
    assert "Ask alice to share it with more people" in client.get(path).text
    Collection.objects.update(everyone=True)
    assert "ask alice to allow links" in client.get(path).text
    Collection.objects.update(allows_links=True)
    assert "allow links" not in client.get(path).text


@pytest.mark.parametrize("way", ["link", "pinned link", "key"])
def test_the_home_page_says_when_links_or_keys_go_without_a_collection(client, owner, hers, way):
    gpt = publish(owner, stores=[hers.pk, collection_of(owner, name="Mine").pk])
    gpt.links.create(revoked_at=timezone.now())
    assert "allow links" not in client.get("/").text
    if way == "key":
        ApiKey.objects.issue(owner, gpt=gpt.pk)
    elif way == "link":
        gpt.links.create()
    else:
        gpt.links.create(version=gpt.published)
        detach(client, gpt, hers.pk)
        gpt.publish()
    assert client.get("/").text.count("allow links") == 1
    Collection.objects.update(allows_links=True)
    assert "allow links" not in client.get("/").text


def test_more_such_gpts_cost_the_home_page_no_more_queries(client, owner, alice):
    counts = []
    for number in range(1, 4):
        publish(owner, stores=[collection_of(alice, everyone=True).pk]).links.create()
        with CaptureQueriesContext(connection) as queries:
            assert client.get("/").text.count("allow links") == number
        counts.append(len(queries))
    assert counts[2] <= counts[1]


def test_sharing_says_that_editors_can_read_its_collections(client, owner, hers):
    for ids in ([], [hers.pk]):
        dialog = client.get(f"/gpts/{publish(owner, stores=ids).pk}/links").text
        assert ("Its editors can read" in dialog) == bool(ids)


def test_earlier_files_are_offered_once_a_version_has_had_files(client, owner, hers):
    assert "published-files" not in editor(client, publish(owner, stores=[hers.pk]))
    gpt = publish(owner, knowledge=[document(owner, "a.txt", "A").pk])
    client.post(f"/gpts/{gpt.pk}/files/{gpt.spec.knowledge[0]}/remove")
    gpt.publish()
    assert "published-files" in editor(client, gpt)


def test_the_changes_of_a_version_name_collections(client, owner, hers):
    gpt = publish(owner, stores=["vs_gone"])
    attach(client, gpt, hers)
    detach(client, gpt, "vs_gone")
    lines = [("-", "A collection that has since been deleted"), ("+", "Handbook")]
    assert diff.of_draft(GPT.objects.get()) == [("Collections", lines)]


def test_publish_asks_about_a_collections_files_that_cannot_answer_yet(owner):
    collection = collection_of(owner, {"old.txt": "Old"})
    members.add_file(collection, "old.txt", ContentFile(b"Newer"))
    members.add_file(collection, "new.txt", ContentFile(b"New"))
    unready = file_list.unready(publish(owner, stores=[collection.pk]), owner)
    assert [document.name for document in unready.documents] == ["new.txt"]
