import pytest
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile

from builder.knowledge import ingest, members
from builder.knowledge.models import Collection, Document


@pytest.fixture
def collection(owner):
    return Collection.objects.create(owner=owner)


def add(collection, path, data, read=True):
    outcome = members.add_file(collection, path, ContentFile(data))[1]
    if read:
        ingest.finish(Document.objects.all())
    return outcome


def answering(collection):
    documents = Document.objects.filter(member__collection=collection).order_by("created_at")
    return [passage.text for each in documents for passage in each.content.passages]


def test_a_path_is_replaced_whatever_its_case_and_another_folder_is_not(collection):
    assert add(collection, "2026/Leave.txt", b"20 days") == "added"
    assert add(collection, "2027/Leave.txt", b"25 days") == "added"
    assert add(collection, "2027/LEAVE.txt", b"28 days") == "replaced"
    assert answering(collection) == ["20 days", "28 days"]


def test_an_equal_file_stores_nothing(collection):
    add(collection, "leave.txt", b"20 days")
    assert add(collection, "leave.txt", b"20 days") == "unchanged"
    assert Document.objects.count() == 1


def test_the_earlier_edition_answers_until_a_readable_one_has_been_read(collection):
    add(collection, "leave.txt", b"20 days")
    add(collection, "leave.txt", b"   \n")
    assert answering(collection) == ["20 days"]
    add(collection, "leave.txt", b"25 days", read=False)
    assert answering(collection) == ["20 days"]
    ingest.finish(Document.objects.all())
    assert answering(collection) == ["25 days"]
    assert collection.members.count() == 1


def test_going_back_to_an_earlier_edition_takes_effect_at_once(collection):
    add(collection, "leave.txt", b"20 days")
    add(collection, "leave.txt", b"25 days")
    add(collection, "leave.txt", b"20 days", read=False)
    assert answering(collection) == ["20 days"]


def test_a_full_collection_refuses_new_files_and_takes_new_editions(collection, monkeypatch):
    monkeypatch.setattr(members, "MAX_MEMBERS", 1)
    add(collection, "leave.txt", b"20 days")
    with pytest.raises(ValidationError, match="at most 1"):
        add(collection, "pay.txt", b"Monthly")
    assert Document.objects.count() == 1
    assert add(collection, "leave.txt", b"25 days") == "replaced"
