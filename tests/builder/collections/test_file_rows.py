"""A collection's list of files, and what is done with a selection."""

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from builder.collections import file_rows
from builder.knowledge import members
from builder.knowledge.models import Collection, Document, Member, Site
from tests.support.collection_page import uploaded
from tests.support.factories import document, publish

BROKEN = b"\0\1\2\3" * 20
NAMESAKE = "Another file has the same name."
STAND_IN = "The earlier copy stays in use"


@pytest.fixture
def mixed(handbook):
    handbook.add({"hr/leave.txt": "Leave is 25 days", "hr/scan.txt": BROKEN})
    handbook.upload({"it/laptops.txt": "Laptops"})
    return handbook


@pytest.fixture
def site_page(handbook, owner):
    site = Site.objects.create(collection=handbook.collection, url="https://help.example/")
    page = site.pages.create(key="k", url="https://help.example/billing/refunds")
    added = Document.objects.add(owner, "page.md", ContentFile(b"Refunds"), url=page.url)
    added.name = "Money back / FAQ"
    members.put(handbook.collection, added, "k", page)
    return page


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        ({}, ["hr/leave.txt", "hr/scan.txt", "it/laptops.txt"]),
        ({"state": "ready"}, ["hr/leave.txt"]),
        ({"state": "reading"}, ["it/laptops.txt"]),
        ({"state": "failed"}, ["hr/scan.txt"]),
        ({"find": "HR/ lea"}, ["hr/leave.txt"]),
        ({"find": "hr", "state": "reading"}, []),
        ({"find": "%"}, []),
        ({"find": "scan\0", "state": "?", "page": "x"}, ["hr/scan.txt"]),
    ],
)
def test_the_list_is_searched_and_filtered(mixed, wanted, names):
    assert list(mixed.rows(**wanted)) == names


def test_the_list_polls_only_while_files_are_read(mixed, monkeypatch):
    monkeypatch.setattr(file_rows.vectors, "progress", lambda _: file_rows.vectors.Progress())
    assert "data-busy" in mixed.listing()
    mixed.read()
    assert "data-busy" not in mixed.listing()


def test_a_long_list_has_pages_and_costs_no_more_queries(handbook):
    handbook.upload({"first.txt": "Text"})
    with CaptureQueriesContext(connection) as few:
        handbook.listing()
    count = len(few)
    handbook.upload({f"{number:02}.txt": f"Text {number}" for number in range(60)})
    with CaptureQueriesContext(connection) as many:
        assert len(handbook.rows()) == 25
    assert len(many) <= count
    assert list(handbook.rows(page=9))[-2:] == ["59.txt", "first.txt"]


def test_files_of_the_api_with_one_name_each_have_a_row(handbook, owner):
    for text in ("One", "Two"):
        handbook.collection.members.create(document=document(owner, "a.txt", text))
    assert 'data-all="2"' in handbook.listing()
    handbook.act("remove", "a.txt")
    assert Member.objects.count() == 1


def test_a_page_is_found_by_its_address_and_has_no_replace(handbook, site_page):
    listing = handbook.listing(find="billing/ref")
    assert site_page.url in listing
    assert "data-replace" not in listing


def test_a_page_downloads_as_markdown(handbook, site_page, client):
    reply = client.get(f"/documents/{Document.objects.get().pk}/download")
    reply.close()
    assert "Money back FAQ.md" in reply["Content-Disposition"]


def test_a_removed_page_is_not_fetched_again(handbook, site_page):
    handbook.act("remove", "Money back / FAQ")
    site_page.refresh_from_db()
    assert site_page.problem == "removed"


@pytest.mark.parametrize("state", ["reading", "failed"])
def test_an_unread_edition_is_one_row_that_says_the_earlier_answers(handbook, state):
    handbook.add({"leave.txt": "Leave is 25 days"})
    handbook.upload({"leave.txt": BROKEN})
    if state == "failed":
        handbook.read()
    assert 'data-all="1"' in handbook.listing()
    assert STAND_IN in handbook.listing(state=state)
    assert not handbook.rows(state="ready")
    assert "25 days" in handbook.search("leave")


@pytest.mark.parametrize(("action", "is_read"), [("remove", False), ("delete", True)])
def test_both_editions_go_with_their_row(handbook, action, is_read):
    handbook.add({"leave.txt": "Leave is 25 days"})
    handbook.upload({"leave.txt": BROKEN})
    if is_read:
        handbook.read()
    handbook.act(action, all="on")
    assert not Member.objects.exists()


@pytest.mark.parametrize("name", ["new.txt", "new.pdf"])
def test_removing_a_failed_replacement_brings_the_earlier_copy_back(handbook, name):
    handbook.add({"leave.txt": "Leave is 25 days", "scan.txt": BROKEN * 2})
    handbook.replace("leave.txt", name, BROKEN)
    handbook.read()
    ticked = " ".join(handbook.rows(state="failed").values())
    assert "earlier one is back" in handbook.act("remove", rows=ticked)["HX-Trigger"]
    handbook.act("remove", rows=ticked)
    assert list(handbook.rows()) == list(handbook.rows(state="ready")) == ["leave.txt"]
    assert "25 days" in handbook.search("leave")
    assert handbook.add({"leave.txt": "Leave is 30 days"}) == {"leave.txt": "replaced"}


def test_an_earlier_copy_whose_path_was_taken_comes_back_beside_it(handbook):
    handbook.add({"leave.txt": "Leave is 25 days"})
    handbook.replace("leave.txt", "new.pdf", BROKEN)
    handbook.add({"leave.txt": "Leave is 30 days"})
    handbook.act("remove", "leave.pdf")
    assert handbook.listing().count(NAMESAKE) == 2


def test_removing_a_pages_failed_edition_keeps_the_page(handbook, site_page, owner):
    handbook.read()
    broken = Document.objects.add(owner, "page.md", ContentFile(BROKEN), url=site_page.url)
    members.put(handbook.collection, broken, "k", site_page)
    handbook.read()
    handbook.act("remove", all="on", state="failed")
    assert Member.objects.get().key == "k"
    assert not Site.objects.get().pages.get().problem


def test_files_of_one_name_are_told_apart_and_replaced_one_by_one(handbook, owner, monkeypatch):
    handbook.add({"b.txt": "Alone"})
    rows = [
        handbook.collection.members.create(document=document(owner, "a.txt", text))
        for text in ("One", "Two")
    ]
    assert handbook.listing().count(NAMESAKE) == 2
    assert f"Added {rows[0].created_at:%Y-%m-%d}" in handbook.listing()
    for row in rows:
        file = uploaded("new.txt", f"New {row.pk}")
        handbook.client.post(f"{handbook.path}/files/{row.pk}/replace", {"file": file})
        handbook.read()
        assert not Member.objects.filter(pk=row.pk).exists()
        assert Member.objects.count() == 3
    monkeypatch.setattr(file_rows, "PAGE_SIZE", 1)
    assert NAMESAKE in handbook.listing()


@pytest.mark.parametrize("find", ["CONGÉ", "congé (", "CONGE\u0301", "ОТПУСК"])
def test_find_ignores_the_case_of_any_letter(handbook, client, owner, find):
    name = "Congé (отпуск).txt"
    handbook.add({name: "Text", "other.txt": "Other"})
    Collection.objects.create(owner=owner, name=name)
    assert list(handbook.rows(find=find)) == [name]
    found = client.get("/collections", {"q": find}).context["page"]
    assert [collection.name for collection in found] == [name]


def test_the_editors_find_ignores_the_case_of_any_letter(client, owner):
    gpt = publish(owner, knowledge=[document(owner, "Congé.txt", "Text").pk])
    assert "Congé.txt" in client.get(f"/gpts/{gpt.pk}/files", {"file": "CONGÉ"}).text


def test_all_the_earlier_files_that_match_are_deleted_for_good(handbook, client, monkeypatch):
    monkeypatch.setattr("builder.gpts.cleanup.BATCH_ROWS", 1)
    handbook.add({"hr/a.txt": "Same", "hr/b.txt": "B", "it/c.txt": "C", "hr/kept.txt": "Same"})
    handbook.act("remove", "hr/a.txt", "hr/b.txt", "it/c.txt")
    path = f"{handbook.path}/files/earlier"
    assert "in this list (2)" in client.get(f"{path}?find=hr/").text
    assert "No file matches" in client.post(f"{path}?find=hr/").text
    assert Document.objects.count() == 2
    assert "There are none" in client.post(path).text
    assert Document.objects.get().content.file.read() == b"Same"


def test_all_that_match_are_removed_in_groups(mixed, monkeypatch):
    monkeypatch.setattr(file_rows, "GROUP_SIZE", 1)
    mixed.act("remove", all="on", find="hr/")
    assert list(mixed.rows()) == ["it/laptops.txt"]


@pytest.mark.parametrize("rows", ["", "x -- 1e9", "9" * 30])
def test_no_selection_removes_nothing(mixed, rows):
    assert mixed.act("remove", rows=rows).status_code == 204
    assert len(mixed.rows()) == 3


def test_retry_queues_only_the_files_that_failed(mixed):
    assert "1 file will be read again" in mixed.act("retry", all="on")["HX-Trigger"]
    assert list(mixed.rows(state="reading")) == ["hr/scan.txt", "it/laptops.txt"]


def test_delete_for_good_leaves_nothing_of_a_file(mixed):
    mixed.act("delete", "hr/leave.txt")
    assert not Document.objects.filter(name="hr/leave.txt").exists()
    assert len(mixed.rows()) == 2


def test_the_owner_deletes_a_replaced_file_for_good(handbook, client):
    handbook.add({"pay.txt": "Ann earns 90", "other.txt": "Other"})
    earlier = Document.objects.get(name="pay.txt")
    handbook.add({"pay.txt": "Pay is private"})
    listing = client.get(f"{handbook.path}/files/earlier").text
    assert earlier.pk in listing
    assert "other.txt" not in listing
    client.post(f"/documents/{earlier.pk}/delete")
    assert "There are none" in client.get(f"{handbook.path}/files/earlier").text
    assert list(handbook.rows()) == ["other.txt", "pay.txt"]
