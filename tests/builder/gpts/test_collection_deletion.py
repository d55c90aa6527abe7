"""Deleting a collection, its files, or the GPT or the account that has it."""

from types import SimpleNamespace

import pytest
from django.db import connection

from builder.accounts.models import User
from builder.gpts import cleanup
from builder.knowledge.models import Collection, Content, Document, Site, SitePage
from builder.knowledge.sites import commands
from builder.lib import storage
from builder.lib.jobs import JobLost
from runs.engine import deletion
from runs.engine.models import Message, Piece, Source, Step
from tests.support.factories import Chat, document, publish
from tests.support.knowledge_collections import collection_of, put_file, put_page, read_site


@pytest.fixture
def other(owner):
    return User.objects.create_user("other")


def names():
    return sorted(Document.objects.values_list("name", flat=True))


def stored_text():
    return str([list(table.objects.values()) for table in (Message, Step, Source, Piece)])


def api_file(collection, name="api.md"):
    file = document(collection.owner, name, f"{name} came through the API.")
    Document.objects.filter(pk=file.pk).update(purpose="assistants")
    return collection.members.create(document=file)


def with_own_site(owner):
    collection = collection_of(owner)
    put_page(read_site(collection), "lamps", "Lamps", "Lamps can be returned.")
    gpt = publish(owner)
    Collection.objects.filter(pk=collection.pk).update(gpt=gpt)
    with gpt.editing() as draft:
        draft.stores = [collection.pk]
    return gpt, collection


def test_a_collection_goes_with_its_editions_and_what_answers_quoted(owner, client, model):
    collection = collection_of(owner, {"hr/pay.md": "The lamp maker earns 91,000 a year."})
    gpt = publish(owner, stores=[collection.pk], architecture={"kind": "code"})
    Chat.own(client, gpt).ask("lamp")
    put_file(collection, "hr/pay.md", "The lamp maker earns more now.")
    put_page(read_site(collection), "lamps", "Lamps", "Lamps can be returned.")
    assert "91,000" in stored_text()
    cleanup.delete_collection(collection)
    assert "91,000" not in stored_text()
    assert not Content.objects.exists()
    assert not list(storage.list_files("knowledge"))
    assert not SitePage.objects.exists()
    gpt.refresh_from_db()
    assert gpt.draft["stores"] == [collection.pk]


def test_files_of_the_api_and_equal_files_elsewhere_outlive_a_collection(owner):
    collection = collection_of(owner, {"a.md": "Lamps."})
    api_file(collection)
    collection_of(owner, {"b.md": "Lamps."})
    cleanup.delete_collection(collection)
    assert names() == ["api.md", "b.md"]


def test_a_collection_can_be_deleted_twice(owner):
    collection = collection_of(owner, {"a.md": "Lamps."})
    cleanup.delete_collection(collection)
    cleanup.delete_collection(collection)
    assert not Collection.objects.exists()


def test_crawls_stop_first_and_documents_go_in_many_transactions(owner, monkeypatch):
    collection = collection_of(owner, {f"{n}.md": f"Lamp {n}" for n in range(5)})
    read_site(collection)
    commands.refresh(Site.objects.all())
    crawl = Site.objects.get()
    assert crawl.claim()
    left = []

    def between_batches(seconds):
        assert not connection.in_atomic_block
        with pytest.raises(JobLost):
            crawl.report(percent=1)
        left.append(Document.objects.count())

    monkeypatch.setattr(cleanup, "BATCH_ROWS", 2)
    monkeypatch.setattr(cleanup, "time", SimpleNamespace(sleep=between_batches))
    cleanup.delete_collection(collection)
    assert left == [3, 1, 0]


def test_a_file_that_is_deleted_for_good_takes_its_editions_and_no_namesake(owner):
    collection = collection_of(owner, {"HR/Pay.md": "First.", "it/pay.md": "Other."})
    newest = put_file(collection, "hr/pay.md", "Second.")
    put_page(read_site(collection), "pay", "hr/pay.md", "A page.")
    collection_of(owner, {"hr/pay.md": "Second."})
    cleanup.delete_members_for_good(collection.members.filter(document=newest))
    assert names() == ["hr/pay.md", "hr/pay.md", "it/pay.md"]
    assert collection.members.count() == 2


def test_a_page_that_is_deleted_for_good_takes_its_editions_and_is_not_fetched_again(owner):
    site = read_site(collection_of(owner))
    put_page(site, "pay", "Old title", "First.")
    newest = put_page(site, "pay", "Help", "Second.")
    staying = put_page(site, "lamps", "Help", "Lamps.")
    cleanup.delete_members_for_good(site.collection.members.filter(document=newest))
    assert list(Document.objects.all()) == [staying]
    assert site.pages.get(url=newest.url).problem == "removed"


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_file_of_the_api_is_deleted_for_good_unless_it_is_elsewhere(owner, is_elsewhere):
    collection = collection_of(owner)
    member = api_file(collection)
    if is_elsewhere:
        collection_of(owner).members.create(document=member.document)
    cleanup.delete_members_for_good(collection.members.all())
    assert not collection.members.exists()
    assert Document.objects.exists() == is_elsewhere


def test_deleting_a_gpts_file_for_good_covers_the_owners_collections(owner, other):
    file = document(owner, "pay.md", "Pay.")
    publish(owner, knowledge=[file.pk])
    collection_of(owner, {"hr/pay.md": "Pay.", "rules.md": "Rules."})
    collection_of(other, {"theirs.md": "Pay."}, name="Theirs")
    assert cleanup.gpts_using(file.content) == ["Shop", "Handbook"]
    cleanup.delete_for_good(file.content)
    assert names() == ["rules.md", "theirs.md"]


@pytest.mark.parametrize("how", ["deleted", "released"])
@pytest.mark.parametrize("use", ["none", "person", "everyone", "draft", "version"])
def test_a_gpts_own_site_goes_with_it_unless_it_serves_others(owner, other, how, use):
    gpt, collection = with_own_site(owner)
    if use == "person":
        collection.set_role(other, "use")
    elif use == "everyone":
        Collection.objects.update(everyone=True)
    elif use != "none":
        second = publish(owner, stores=[collection.pk] if use == "version" else [])
        with second.editing() as draft:
            draft.stores = [collection.pk] if use == "draft" else []
    if how == "deleted":
        cleanup.delete(gpt)
    else:
        with gpt.editing() as draft:
            draft.stores = []
        cleanup.release(gpt, [collection.pk])
    assert Collection.objects.exists() == (use != "none")
    assert Document.objects.exists() == (use != "none")


def test_a_site_stays_while_a_version_has_it(owner):
    gpt, collection = with_own_site(owner)
    gpt.publish()
    with gpt.editing() as draft:
        draft.stores = []
    cleanup.release(gpt, [collection.pk])
    assert names() == ["Lamps"]


def test_a_collection_that_was_only_attached_outlives_the_gpt(owner):
    collection = collection_of(owner, {"a.md": "Lamps."})
    gpt = publish(owner)
    cleanup.release(gpt, [collection.pk])
    cleanup.delete(publish(owner, stores=[collection.pk]))
    assert names() == ["a.md"]


def test_an_account_takes_its_collections_and_leaves_what_it_gave_to_others(owner, other):
    mine = collection_of(other, {"mine.md": "Lamps."}, everyone=True)
    api_file(mine)
    shared = collection_of(owner, {"given.md": "Lamps."})
    shared.set_role(other, "edit")
    put_page(read_site(shared, added_by=other), "lamps", "Lamps", "A page.")
    deletion.delete_account(other)
    assert list(Collection.objects.all()) == [shared]
    assert names() == ["Lamps", "given.md"]
    assert shared.sites.get().added_by is None
