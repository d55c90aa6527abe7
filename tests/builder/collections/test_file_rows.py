"""A collection's list of files, and what is done with a selection."""

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from builder.collections import file_rows
from builder.knowledge import members
from builder.knowledge.models import Document, Member, Site
from tests.support.factories import document

BROKEN = b"\0\1\2\3" * 20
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


@pytest.mark.parametrize("action", ["remove", "delete"])
def test_both_editions_go_with_their_row(handbook, action):
    handbook.add({"leave.txt": "Leave is 25 days"})
    handbook.add({"leave.txt": BROKEN})
    handbook.act(action, all="on", state="failed")
    assert not Member.objects.exists()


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
