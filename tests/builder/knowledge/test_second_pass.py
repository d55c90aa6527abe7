"""The pictures beside a file's text are read after the text is searchable."""

import threading
from itertools import count

import pytest
from django.core.files.base import ContentFile
from django.db import connection

from builder.knowledge import formats, ingest, rereading
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Collection, Content, Document, Passage, Rereading
from builder.knowledge.models.rereadings import MAX_AWAITED_PICTURES
from builder.knowledge.parts import DocumentPart, FileToRead
from builder.knowledge.problems import UnreadableFile
from builder.knowledge.tasks import read_files
from tests.support.factories import Chat, document, publish, tool_results
from tests.support.rereading import embed, found, purge, reread
from tests.support.servers import call, say

MANY = ["A green shade"] + [""] * MAX_AWAITED_PICTURES


def illustrated(typed, pictures):
    """A reader that finds these typed parts, and then pictures with these texts."""

    def read(file):
        yield from map(DocumentPart, typed)
        for text in pictures:
            if file.with_pictures:
                file.on_picture_read()
                yield DocumentPart(text)
            else:
                file.unread_pictures += 1

    return read


def upload(owner):
    added = Document.objects.add(owner, "a.txt", ContentFile(b"x"))
    read_files()
    return added


def test_typed_text_is_searchable_before_the_pictures_are_read(client, owner, use_reader, embedded):
    use_reader(illustrated(["Your money back"], ["A green shade", ""]))
    file = upload(owner)
    gpt = publish(owner, knowledge=[file.pk])
    assert found(file, "money shade") == ["Your money back"]
    assert "Reading 2 pictures in it" in client.get(f"/gpts/{gpt.pk}/files").text
    embed()
    reread()
    embed()
    assert embedded() == ["Your money back", "A green shade"]
    assert found(file, "灯罩")[0] == "A green shade"
    assert "hx-trigger" not in client.get(f"/gpts/{gpt.pk}/files").text


def test_an_open_panel_follows_the_reading_and_then_shows_it(client, owner, use_reader):
    use_reader(illustrated(["Your money back"], ["A green shade"]))
    panel = f"/documents/{upload(owner).pk}"
    assert "stage=rereading" in client.get(panel).text
    meanwhile = client.get(panel, {"stage": "rereading"})
    assert "Reading 1 picture in it" in meanwhile.text
    assert "Delete for good" not in meanwhile.text
    reread()
    done = client.get(panel, {"stage": "rereading"})
    assert done["HX-Retarget"] == "closest .side"
    assert "A green shade" in done.text
    assert "stage=" not in done.text


def test_the_pictures_do_not_wait_for_all_vectors_and_waste_none(
    owner, use_reader, embedded, monkeypatch
):
    typed = [f"Lamp {n}" for n in range(100)]
    use_reader(illustrated(typed, ["A green shade"]))
    file = upload(owner)
    store = vectors._store

    def store_and_reread(*args):
        store(*args)
        reread()
        assert found(file, "green")[0] == "A green shade"

    monkeypatch.setattr(vectors, "_store", store_and_reread)
    embed()
    sent = [text for text in embedded() if text != "green"]
    assert sorted(sent) == sorted([*typed, "A green shade"])
    assert Content.objects.get().vector_count == 101


def test_pictures_without_text_change_nothing(owner, use_reader):
    use_reader(illustrated(["Lamps"], [""]))
    upload(owner)
    before = list(Content.objects.values()), list(Passage.objects.values())
    reread()
    purge()
    assert (list(Content.objects.values()), list(Passage.objects.values())) == before
    assert not Rereading.objects.exists()


def test_a_file_with_no_typed_text_gets_its_pictures_at_once(owner, use_reader):
    use_reader(illustrated(["…"], MANY))
    assert found(upload(owner), "shade") == ["A green shade"]
    assert Passage.objects.count() == 2
    assert not Rereading.objects.exists()


def test_a_file_with_no_text_even_in_its_pictures_fails(owner, use_reader):
    use_reader(illustrated([], [""]))
    assert document(owner, "a.txt", "x").content.problem == "no_text"


def test_pictures_that_cannot_be_read_are_named(client, owner, use_reader):
    use_reader(illustrated(["Lamps"], [None]))
    file = document(owner, "a.txt", "x")
    assert found(file, "lamps") == ["Lamps"]
    assert "Its pictures could not be read" in client.get(f"/documents/{file.pk}").text


def test_pictures_come_before_an_upgrade(owner, upgrade):
    document(owner, "old.txt", "Lamps")
    upgrade(illustrated(["Lamps"], MANY))
    upload(owner)
    assert not rereading.next_due("upgrade")
    rereading.work(rereading.next_due("many_pictures"))
    assert rereading.next_due("upgrade")


def test_an_upgrade_reads_the_pictures_too(owner, upgrade):
    file = document(owner, "a.txt", "Lamps")
    upgrade(illustrated(["Lamps"], ["A green shade"]))
    reread()
    assert found(file, "shade") == ["A green shade"]


@pytest.mark.parametrize(("pictures", "status"), [(MANY[:1], "in_progress"), (MANY, "completed")])
def test_a_stores_file_waits_for_a_few_pictures(owner, use_reader, embedded, pictures, status):
    use_reader(illustrated(["Lamps"], pictures))
    members = Collection.objects.create(owner=owner).members
    members.create(document=upload(owner))
    embed()
    assert members.with_status().get().status == status
    reread()
    assert members.with_status().get().status == "completed"


@pytest.mark.parametrize(("pictures", "left"), [(MANY[:1], 0), (MANY, 1)])
def test_an_import_waits_for_a_few_pictures(owner, use_reader, pictures, left):
    use_reader(illustrated(["Lamps"], pictures))
    file = upload(owner)
    assert rereading.finish(Document.objects.all()) == left
    assert len(found(file, "shade")) == 1 - left


@pytest.mark.parametrize(
    ("pictures", "told"), [(MANY[:1], "A green shade"), (MANY, "pictures in 1 of the files")]
)
def test_a_search_waits_for_a_few_pictures_of_an_attachment(
    client, owner, model, use_reader, monkeypatch, pictures, told
):
    def worker():
        is_searching.wait(10)
        rereading.finish(Document.objects.all())
        connection.close()

    async def pause(seconds):
        is_searching.set()

    use_reader(illustrated(["Lamps"], pictures))
    is_searching = threading.Event()
    monkeypatch.setattr("runs.engine.attachments.read_files.delay", read_files)
    monkeypatch.setattr("runs.tools.builtin.knowledge.asyncio", type("", (), {"sleep": pause}))
    thread = threading.Thread(target=worker)
    thread.start()
    model.will(call("search_knowledge", query="shade"), say("Done"))
    Chat.own(client, publish(owner)).ask(files={"a.txt": b"x"})
    is_searching.set()
    thread.join()
    assert told in tool_results(model)[0]


@pytest.mark.parametrize("expected", [0, 10])
def test_the_time_allowed_grows_with_the_pictures(tmp_path, use_reader, monkeypatch, expected):
    def read_at(seconds_a_message):
        clock = count(step=seconds_a_message)
        monkeypatch.setattr(ingest, "time", type("", (), {"monotonic": lambda: next(clock)}))
        file = FileToRead(tmp_path / "a", "", expected_pictures=expected)
        return [part.text for part in ingest.read(file) if part]

    def silent(file):
        for _ in range(10 - expected):
            file.on_picture_read()
        yield DocumentPart("Lamps")

    (tmp_path / "a").write_text("x")
    use_reader(silent)
    monkeypatch.setattr(formats, "MAX_MINUTES", 1)
    assert read_at(300 if expected else 30) == ["Lamps"]
    with pytest.raises(UnreadableFile, match="slow"):
        read_at(400)
