"""A file's list of words lives as long as the reading that it is of."""

import zipfile

import pytest

from builder.knowledge import ingest
from builder.knowledge.models import Content, Document, Rereading, Wordlist
from tests.support.factories import document
from tests.support.releases import RELEASES
from tests.support.rereading import found, giving, purge, reread

SEARCH = """
from builder.knowledge.search import search
ids = list(Document.objects.values_list("pk", flat=True))
print([[hit.by_keyword for hit in search(ids, query)] for query in ["檯燈", "retrned", "zebra"]])"""


def test_a_rereading_brings_its_own_words(owner, upgrade):
    file = document(owner, "a.txt", "Old guarantee")
    upgrade(giving("New warranty"))
    reread()
    assert found(file, "waranty") == ["New warranty"]
    purge()
    assert sorted(Wordlist.objects.get().words.split()) == ["new", "warranty"]


def test_a_rereading_that_changes_nothing_leaves_one_list(owner, upgrade):
    file = document(owner, "a.txt", "Old guarantee")
    upgrade()
    reread()
    purge()
    assert Wordlist.objects.count() == 1
    assert found(file, "garantee") == ["Old guarantee"]


def test_a_rereading_can_start_over_after_its_words_were_stored(owner, upgrade):
    file = document(owner, "a.txt", "Old guarantee")
    upgrade(giving("New warranty"))
    Wordlist.objects.create(id=file.content.next_first_passage, content=file.content, words="left")
    reread()
    assert not Rereading.objects.pending().exists()
    assert found(file, "waranty") == ["New warranty"]


def test_reading_in_another_encoding_replaces_the_words(owner):
    file = document(owner, "a.txt", "Bücher")
    file.content.read_again("cp1252")
    ingest.ingest(Content.objects.get())
    assert "bücher" not in Wordlist.objects.get().words


def test_the_words_go_with_their_file(owner):
    document(owner, "a.txt", "Old guarantee")
    Document.objects.discard()
    assert not Wordlist.objects.exists()


@pytest.mark.parametrize("stored", RELEASES, ids=lambda path: path.stem)
def test_the_files_of_an_earlier_release_are_matched_without_being_read_again(app, stored):
    app.env.pop("DATABASE_URL", None)
    with zipfile.ZipFile(stored) as archive:
        archive.extractall(app.data)
    assert app.command("migrate").returncode == 0
    done = app.command("shell", "-c", 'Index.objects.update(source="none")' + SEARCH)
    assert done.stdout.splitlines()[-1:] == ["[[True], [True], []]"], done.stderr
