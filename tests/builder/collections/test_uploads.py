"""Uploads of files and folders, and Replace."""

from builder.collections.views import uploads
from builder.knowledge.models import Collection, Document, Member
from tests.support.collection_page import lines_of, uploaded, zipped
from tests.support.factories import document


def test_the_same_path_replaces_and_an_equal_file_is_skipped(handbook):
    handbook.add({"hr/a.txt": "Leave is 20 days", "hr/b.txt": "Pay"})
    again = {"HR/A.txt": "Leave is 25 days", "hr/b.txt": "Pay", "it/b.txt": "Laptops"}
    assert list(handbook.add(again).values()) == ["replaced", "unchanged", "added"]
    assert "25 days" in handbook.search("leave")
    assert "20 days" not in handbook.search("leave")


def test_a_bad_file_stops_no_other(handbook):
    files = {"a.txt": "", "../b.txt": "B", "c.txt": "C", "C.txt": "D", "f/~$e.docx": "E"}
    assert handbook.upload(files) == {
        "a.txt": "The file is empty.",
        "../b.txt": "Its path leads out of the folder.",
        "c.txt": "added",
        "C.txt": "Another file in this upload has the same path.",
        "f/~$e.docx": "skipped",
    }


def test_reading_is_asked_for(handbook, monkeypatch):
    asked = []
    monkeypatch.setattr(uploads.read_files, "delay", lambda: asked.append(True))
    handbook.upload({"a.txt": "A"})
    assert asked


def test_a_full_collection_still_takes_a_new_edition(handbook, monkeypatch):
    monkeypatch.setattr("builder.knowledge.members.MAX_MEMBERS", 1)
    handbook.upload({"a.txt": "A"})
    outcomes = handbook.upload({"b.txt": "B", "a.txt": "New"})
    assert "at most 1 files" in outcomes["b.txt"]
    assert outcomes["a.txt"] == "replaced"


def test_a_long_upload_reports_as_it_goes(handbook, monkeypatch):
    monkeypatch.setattr(uploads, "REPORT_SECONDS", -1)
    lines = lines_of(handbook.send({"all.zip": zipped({"a.txt": "A", "b.txt": "B"})}))
    assert [len(line["arrivals"]) for line in lines] == [1, 1, 0]
    assert lines[-1]["done"]


def test_a_full_disk_ends_the_upload_and_says_so(handbook, monkeypatch):
    monkeypatch.setattr("builder.lib.disk.MARGIN_BYTES", 2**60)
    assert "disk is full" in lines_of(handbook.send({"a.txt": "A"}))[-1]["problem"]


def test_an_upload_to_a_collection_that_is_deleted_meanwhile_leaves_nothing(handbook):
    reply = handbook.send({"a.txt": "A"})
    Collection.objects.all().delete()
    assert "has been deleted" in lines_of(reply)[-1]["problem"]
    assert not Document.objects.exists()


def test_replace_keeps_the_path_whatever_the_file_is_called(handbook):
    handbook.add({"hr/leave.md": "Leave is 20 days"})
    outcomes = handbook.replace("hr/leave.md", "final (2).txt", "Leave is 25 days")
    handbook.read()
    assert outcomes == {"hr/leave.md": "replaced"}
    assert "25 days" in handbook.search("leave")


def test_replace_with_another_kind_of_file_changes_only_the_suffix(handbook):
    handbook.add({"hr/leave.txt": "Leave is 20 days"})
    handbook.replace("hr/leave.txt", "new.html", "<p>Leave is 25 days</p>")
    handbook.read()
    assert list(handbook.rows()) == ["hr/leave.html"]
    assert "20 days" not in handbook.search("leave")


def test_replace_takes_no_other_files_place(handbook):
    handbook.add({"a.txt": "Text", "a.html": "<p>Page</p>"})
    assert "already" in handbook.replace("a.txt", "b.html", "<p>New</p>")["b.html"]
    assert Member.objects.count() == 2


def test_a_file_from_the_api_can_be_replaced(handbook, owner):
    handbook.collection.members.create(document=document(owner, "a.txt", "Leave is 20 days"))
    assert handbook.replace("a.txt", "b.txt", "Leave is 25 days") == {"a.txt": "replaced"}
    handbook.read()
    assert Member.objects.count() == 1


def test_replace_on_a_row_that_has_gone_adds_nothing(handbook, client):
    reply = client.post(f"{handbook.path}/files/7/replace", {"file": uploaded("a.txt", "A")})
    assert reply.status_code == 409
