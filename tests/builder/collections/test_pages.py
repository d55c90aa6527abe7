"""The Knowledge page, and a collection's name, sharing, GPTs and deletion."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from builder.accounts.models import User
from builder.knowledge.models import Collection, Document
from tests.support.factories import browser_of, publish


@pytest.fixture
def ann(owner):
    return User.objects.create(username="ann")


def titles(client, **wanted):
    page = client.get("/collections", wanted).text
    return re.findall(r'href="/collections/vs_\w+"\s*>\s*(.*?)\s*<', page)


def test_an_empty_page_says_what_to_do(client, owner):
    assert "No collections yet" in client.get("/collections").text


def test_a_new_collection_opens_and_is_made_once(client, owner):
    for _ in range(2):
        reply = client.post("/collections/new", {"name": " Help  centre ", "once": "a"})
    collection = Collection.objects.get(owner=owner, name="Help centre")
    assert reply["HX-Redirect"] == f"/collections/{collection.pk}"


@pytest.mark.parametrize("name", [" ", "x" * 257, "a\0"])
def test_a_bad_name_makes_nothing(client, owner, name):
    assert 'class="problem"' in client.post("/collections/new", {"name": name}).text
    assert not Collection.objects.exists()


def test_the_list_has_own_shared_and_everyones_collections(handbook, client, owner, ann):
    Collection.objects.create(owner=ann, name="Private")
    Collection.objects.create(owner=ann, name="open", everyone=True)
    Collection.objects.create(owner=ann, name="Shared").set_role(owner, "use")
    assert titles(client) == ["Handbook", "open", "Shared"]
    assert titles(client, q="ANN shar") == ["Shared"]


def test_unnamed_collections_come_last_and_cost_no_queries(handbook, client, owner):
    with CaptureQueriesContext(connection) as few:
        titles(client)
    count = len(few)
    Collection.objects.bulk_create(Collection(owner=owner) for _ in range(70))
    with CaptureQueriesContext(connection) as many:
        assert titles(client) == ["Handbook", *["Untitled collection"] * 29]
    assert len(many) == count
    assert len(titles(client, page=3)) == 11


def test_two_editions_of_a_file_count_once(handbook, client):
    handbook.add({"a.txt": "Old", "b.txt": "Other"})
    handbook.upload({"a.txt": "New"})
    assert "2 files" in client.get("/collections").text


def test_renaming_shows_the_name_as_text(handbook, client):
    reply = client.post(f"{handbook.path}/details", {"name": "<b>HR", "description": "Rules"})
    assert "&lt;b&gt;HR" in reply.text
    assert Collection.objects.get().description == "Rules"


def test_a_person_is_added_promoted_and_removed(handbook, client, ann):
    people = f"{handbook.path}/people"
    added = client.post(people, {"add": "", "username": "Ann", "role": "use"})
    assert "Remove ann from this collection?" in added.text
    assert not Collection.objects.editable_by(ann).exists()
    client.post(people, {"username": "ann", "role": "edit"})
    assert Collection.objects.editable_by(ann).exists()
    client.post(people, {"username": "ann"})
    assert not Collection.objects.usable_by(ann).exists()


def test_an_unknown_person_is_refused(handbook, client):
    reply = client.post(f"{handbook.path}/people", {"add": "", "username": "bo", "role": "use"})
    assert "Nobody has that username" in reply.text


def test_each_switch_leaves_the_other_alone(handbook, client):
    for posted in ({"everyone": "on"}, {"allows_links": "on"}, {"everyone": ""}):
        client.post(f"{handbook.path}/people", posted)
    assert Collection.objects.values_list("everyone", "allows_links").get() == (False, True)


def test_the_owner_sees_every_gpt_and_its_open_link(handbook, client, ann):
    handbook.collection.set_role(ann, "use")
    publish(ann, name="Ann's desk", stores=[handbook.collection.pk]).links.create()
    for path in (handbook.path, f"{handbook.path}/delete"):
        page = client.get(path).text
        assert "Ann&#x27;s desk" in page
        assert "By ann" in page
        assert "Has an open link" in page
        assert "by its link get no answers" in page


def test_others_see_only_the_published_names_of_gpts_that_they_may_use(handbook, owner, ann):
    handbook.collection.set_role(ann, "edit")
    publish(owner, name="Layoffs", stores=[handbook.collection.pk])
    shared = publish(owner, name="Helpdesk", stores=[handbook.collection.pk])
    shared.set_role(ann, "use")
    with shared.editing() as spec:
        spec.name = "Unannounced"
    page = browser_of(ann).get(handbook.path).text
    assert "Helpdesk" in page
    assert "Layoffs" not in page
    assert "Unannounced" not in page
    assert "1 GPT that you cannot see" in page


def test_a_gpt_whose_owner_lost_the_collection_is_marked(handbook, client, ann):
    publish(ann, stores=[handbook.collection.pk])
    assert "not shared with its owner" in client.get(handbook.path).text


def test_a_search_finds_a_passage(handbook):
    handbook.add({"leave.txt": "Leave is 25 days", "pay.txt": "Pay comes monthly"})
    assert "Leave is 25 days" in handbook.search("leave")


def test_deleting_takes_the_files_too(handbook, client):
    handbook.add({"leave.txt": "Leave is 25 days"})
    assert client.post(f"{handbook.path}/delete")["HX-Redirect"] == "/collections"
    assert not Collection.objects.exists()
    assert not Document.objects.exists()
