"""Stored files are read again when their reader changes."""

import re
import zipfile
from io import BytesIO

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from builder.gpts import file_list
from builder.knowledge import formats, ingest, reader_versions, rereading, responses, upgrades
from builder.knowledge.embedding import carry_over
from builder.knowledge.models import SLOT_SIZE, Content, Document, Passage, Rereading, Vectors
from builder.knowledge.parts import DocumentPart
from builder.knowledge.problems import UnreadableFile
from builder.knowledge.readers import plain
from builder.knowledge.tasks import read_files, reread_files
from builder.lib import text
from tests.support.factories import Chat, document, publish, tool_results
from tests.support.processes import ROOT
from tests.support.rereading import embed, found, giving, purge, reread
from tests.support.servers import Reply, call, say


def watch(monkeypatch, module, name, look):
    """Calls `look` after each call of a function, and returns the list of what it gave."""
    seen = []
    original = getattr(module, name)

    def watched(*args, **kwargs):
        result = original(*args, **kwargs)
        seen.append(look())
        return result

    monkeypatch.setattr(module, name, watched)
    return seen


def test_a_slot_holds_the_largest_file():
    assert formats.MAX_PASSAGES <= SLOT_SIZE


def test_each_listed_version_is_of_a_reader():
    modules = {path.stem for path in (ROOT / "builder/knowledge/readers").iterdir()}
    assert reader_versions.VERSIONS.keys() <= modules


def test_only_the_files_of_the_changed_reader_are_read_again(owner, upgrade):
    files = [document(owner, name, "Lamps cost 451") for name in ("a.txt", "a.md")]
    upgrades.queue()
    assert not Rereading.objects.exists()
    upgrade(giving("Lamps cost 45^1"))
    reread()
    assert [found(file, "lamps") for file in files] == [["Lamps cost 45^1"], ["Lamps cost 451"]]
    upgrades.queue()
    assert not Rereading.objects.exists()


def test_search_has_one_whole_reading_at_every_step(owner, upgrade, embedded, monkeypatch):
    file = document(owner, "a.txt", "Old money back")
    gpt = publish(owner, knowledge=[file.pk])
    embed()
    upgrade(giving("New money back", *(f"Shade {n}" for n in range(250))))

    def look():
        is_ready = not file_list.unready(gpt, gpt.owner).documents
        listed = [passage.text for passage in Content.objects.get().passages]
        return found(file, "money"), found(file, "退款"), listed, is_ready

    after_passages = watch(monkeypatch, ingest, "_store_batch", look)
    after_vectors = watch(monkeypatch, carry_over, "_store", look)
    reread()
    old = ["Old money back"]
    assert after_passages == [(old, old, old, True)] * 2
    assert after_vectors == [(old, old, old, True)] * 13
    assert found(file, "退款")[0] == "New money back"
    assert "Old money back" not in found(file, "old money")
    assert Content.objects.get().vector_count == 251


def test_unchanged_passages_keep_their_vectors(owner, upgrade, embedded, use_reader):
    use_reader(giving("Your money back", "A green shade"))
    file = document(owner, "a.txt", "x")
    embed()
    embedded()
    upgrade(giving("Item AB", "A green shade", "Your money back"))
    reread()
    embed()
    assert embedded() == ["Item AB"]
    assert found(file, "退款")[0] == "Your money back"
    assert found(file, "灯罩")[0] == "A green shade"


def test_old_passages_stay_for_searches_under_way_and_then_go(owner, upgrade, embedded):
    before = document(owner, "a.txt", "Old money back").content
    embed()
    upgrade(giving("New money back"))
    reread()
    assert before.passages.get().text == "Old money back"
    purge()
    assert Passage.objects.get().text == "New money back"
    assert Vectors.objects.get().pk == Passage.objects.get().pk
    assert Content.objects.get().purge_at is None


def test_purging_spares_a_reading_that_is_not_yet_in_use(owner, upgrade, monkeypatch):
    file = document(owner, "a.txt", "First lamp")
    upgrade(giving("Second lamp"))
    reread()
    upgrade(giving("Third lamp"))
    watch(monkeypatch, ingest, "_store_batch", purge)
    reread()
    assert found(file, "lamp") == ["Third lamp"]


def test_a_file_can_be_read_again_more_often_than_it_has_slots(owner, upgrade):
    file = document(owner, "a.txt", "Lamp")
    for number in range(18):
        upgrade(giving(f"Lamp {number}"))
        reread()
        assert found(file, "lamp") == [f"Lamp {number}"]


def test_a_citation_opens_with_the_text_that_was_cited(owner, upgrade, model):
    file = document(owner, "a.txt", "Lamps cost 451")
    chat = Chat.visit(publish(owner, knowledge=[file.pk]).links.create())
    model.will(call("search_knowledge", query="lamps"), say("They cost 451 [1]."))
    chat.ask()
    upgrade(giving("Lamps cost 45^1"))
    reread()
    purge()
    assert "Lamps cost 451" in chat.client.get(re.search(r"/sources/\d+", chat.page)[0]).text


def test_an_old_citation_of_a_scan_is_marked_by_the_passage_most_like_it(owner, upgrade):
    old = document(owner, "a.txt", "Returns take 45 days").content.passages.get()
    upgrade(lambda file: [DocumentPart(t, page=1) for t in ("Lamps", "Returns take 45 days.")])
    reread()
    Passage.objects.filter(text="Returns take 45 days.").update(boxes=[[0, 0, 1, 1]])
    marked = responses.cited_passage(Content.objects.get(), old.pk, 1, old.text)
    assert (marked.text, marked.boxes) == (old.text, [[0, 0, 1, 1]])


def test_text_that_is_now_hidden_is_not_found_listed_or_read(client, owner, upgrade, model):
    def without_hidden(file):
        file.omit("hidden_rows", "7")
        yield DocumentPart("Lamps")

    upgrade(lambda file: [DocumentPart("Lamps"), DocumentPart("Salary", heading="Salary")])
    file = document(owner, "a.txt", "x")
    gpt = publish(owner, knowledge=[file.pk], open_files=True)
    upgrade(without_hidden)
    reread()
    calls = [call("search_knowledge", query="salary"), call("list_files")]
    model.will(*calls, call("read_file", name="a.txt"), say("Done"))
    Chat.own(client, gpt).ask()
    assert "Lamps" in tool_results(model)[2]
    assert "Salary" not in str(tool_results(model)) + client.get(f"/documents/{file.pk}").text
    assert (
        "Hidden rows were left out, by their numbers: 7" in client.get(f"/gpts/{gpt.pk}/files").text
    )


def test_a_file_whose_text_is_all_hidden_is_no_longer_searched(owner, upgrade):
    file = document(owner, "a.txt", "Salary")
    upgrade(lambda file: file.omit("hidden_text") or [])
    reread()
    purge()
    assert found(file, "salary") == []
    assert Content.objects.get().problem == "no_text"
    assert not Passage.objects.exists()


def test_a_failure_keeps_the_old_reading_until_the_file_is_added_again(
    client, admin, upgrade, use_reader
):
    def failing(file):
        yield from giving(*["New lamp"] * 250)(file)
        raise UnreadableFile("damaged")

    file = document(admin, "a.txt", "Old lamp")
    gpt = publish(admin, knowledge=[file.pk])
    upgrade(failing)
    reread()
    purge()
    upgrades.queue()
    assert not Rereading.objects.pending().exists()
    assert found(file, "lamp") == [Passage.objects.get().text] == ["Old lamp"]
    assert "the earlier reading stays in use" in client.get(f"/gpts/{gpt.pk}/files").text
    assert "1 file could not be read again" in client.get("/settings/search").text
    use_reader(giving("New lamp"))
    document(admin, "a.txt", "Old lamp")
    reread()
    assert found(file, "lamp") == ["New lamp"]


def test_a_full_disk_puts_an_upgrade_off(owner, upgrade, monkeypatch):
    def fill():
        raise UnreadableFile("no_room")

    file = document(owner, "a.txt", "Old lamp")
    upgrade(giving("New lamp"))
    with monkeypatch.context() as patches:
        watch(patches, ingest, "_store_batch", fill)
        reread()
    assert Passage.objects.get().text == "Old lamp"
    reread()
    assert found(file, "lamp") == ["New lamp"]


def test_a_file_that_kills_its_worker_is_given_up(owner, upgrade, monkeypatch):
    def die():
        raise SystemExit

    file = document(owner, "a.txt", "Old lamp")
    upgrade(giving("New lamp"))
    watch(monkeypatch, ingest, "_store_batch", die)
    for _ in range(rereading.MAX_ATTEMPTS):
        with pytest.raises(SystemExit):
            reread()
    reread()
    assert Rereading.objects.get().problem == "crashed"
    assert found(file, "lamp") == ["Old lamp"]


def test_while_the_search_model_fails_the_old_reading_stays(
    client, admin, upgrade, use_reader, embedded, model
):
    file = document(admin, "a.txt", "Old money back")
    embed()
    working = model.routes["/v1/embeddings"]
    model.routes["/v1/embeddings"] = Reply({"error": "no such model"}, 404)
    upgrade(giving("New money back"))
    for _ in range(rereading.MAX_ATTEMPTS + 1):
        reread()
    assert found(file, "money") == ["Old money back"]
    assert "no such model" in client.get("/settings/search").text
    model.routes["/v1/embeddings"] = working
    use_reader(giving("It is not read a third time"))
    reread()
    assert found(file, "退款") == ["New money back"]


def test_a_new_file_and_its_vectors_come_first(owner, upgrade, embedded):
    old = document(owner, "a.txt", "Old money back")
    embed()
    embedded()
    upgrade(giving("New money back"))
    Document.objects.add(owner, "b.md", ContentFile(b"A shade"))
    assert not rereading.next_due("upgrade")
    read_files()
    reread_files("upgrade")
    embed()
    reread()
    assert embedded() == ["A shade", "New money back"]
    assert found(old, "money") == ["New money back"]


def test_files_are_upgraded_one_at_a_time_with_their_progress_shown(client, admin, upgrade):
    files = [document(admin, f"{n}.txt", "Lamp " * (3 - n)) for n in range(3)]
    gpt = publish(admin, knowledge=[file.pk for file in files])
    upgrade()
    rereading.work(rereading.next_due("upgrade"))
    second = rereading.next_due("upgrade")
    assert second.content == files[1].content
    second.claim()
    second.report(percent=40)
    assert not rereading.next_due("upgrade")
    assert "1 of 3" in client.get("/settings/search").text
    rows = client.get(f"/gpts/{gpt.pk}/files").text
    assert rows.count("data-ready") == 3
    assert "Being read again by a newer reader · 20%" in rows
    assert rows.count("Waiting to be read again") == 1
    assert "2 files are being read again" in rows


def test_a_failed_file_gets_another_try_unless_it_has_other_editions(owner, upgrade, use_reader):
    use_reader(giving())
    alone, edition = (document(owner, "a.txt", words) for words in ("alone", "edition"))
    Document.objects.filter(pk=edition.pk).update(replaces=document(owner, "a.md", "Lamp"))
    upgrade(giving("Lamp"))
    assert not Content.objects.exclude(due_at=None).exists()
    reread()
    assert found(alone, "lamp") == ["Lamp"]
    assert Content.objects.get(document=alone).status == "ready"
    assert Content.objects.get(document=edition).failed


def test_choosing_an_encoding_ends_a_rereading(owner, upgrade, monkeypatch):
    file = document(owner, "a.txt", "café")
    upgrade()
    choose = lambda: Content.objects.get().read_again("cp1252")  # noqa: E731
    with monkeypatch.context() as patches:
        watch(patches, ingest, "_store_batch", choose)
        reread()
    read_files()
    assert found(file, "cafÃ©") == [Passage.objects.get().text]
    assert not Rereading.objects.exists()


def test_deleting_a_file_ends_its_rereading_and_leaves_no_reading(owner, upgrade, monkeypatch):
    document(owner, "a.txt", "Old lamp")
    upgrade(giving(*["New lamp"] * 250))
    watch(monkeypatch, ingest, "_store_batch", Document.objects.discard)
    reread()
    assert not Passage.objects.exists()
    assert not Rereading.objects.exists()


@pytest.mark.parametrize(
    ("stored", "is_chosen", "wanted"),
    [
        ("cp1251", True, "cp1251"),
        ("cp1251", False, ""),
        # It is what an earlier release would have guessed, or it is not.
        ("utf-8", None, ""),
        ("cp1251", None, "cp1251"),
    ],
)
def test_a_chosen_encoding_is_kept_and_a_guess_is_made_again(
    owner, upgrade, stored, is_chosen, wanted
):
    def noting(file):
        given.append(file.encoding)
        yield DocumentPart(plain.decode(file))

    given = []
    document(owner, "a.txt", "Un café, s'il vous plaît")
    Content.objects.update(encoding=stored, encoding_is_chosen=is_chosen)
    upgrade(noting)
    reread()
    assert given == [wanted]
    assert Content.objects.get().chosen_encoding == wanted


def test_an_export_names_a_chosen_encoding_but_no_guess(client, owner):
    data = "台灯可以在四十五天内退货，运费由我们承担。".encode("gb18030")
    file = document(owner, "a.txt", data)
    gpt = publish(owner, knowledge=[file.pk])

    def manifest():
        exported = client.get(f"/gpts/{gpt.pk}/export").getvalue()
        return zipfile.ZipFile(BytesIO(exported)).read("gpt.yaml").decode()

    assert file.content.encoding == text.decode(data)[1]
    assert "encoding" not in manifest()
    client.post(f"/documents/{file.pk}", {"encoding": "gb18030"})
    read_files()
    assert "encoding: gb18030" in manifest()


def test_a_file_is_read_by_the_reader_that_its_name_has_gained(owner, upgrade, monkeypatch):
    document(owner, "a.notes", "# Lamps\nBrass")
    monkeypatch.setitem(formats.READERS, ".notes", "markdown")
    upgrade()
    reread()
    assert Content.objects.get().passages.get().heading == "Lamps"


@pytest.mark.heavy
def test_what_was_stored_before_versions_is_migrated(owner):
    latest = MigrationExecutor(connection).loader.graph.leaf_nodes()
    try:
        old = MigrationExecutor(connection).migrate([("knowledge", "0003_document_replaces")])
        add = old.apps.get_model("knowledge", "Content").objects.create
        common = {"owner_id": owner.pk, "size": 1, "status": "ready", "due_at": None}
        sheet = add(sha256="a", kind="workbook", hidden_sheets=["Pay", "工资"], **common)
        add(sha256="b", kind="delimited", encoding="cp437", **common)
        add(sha256="c", kind="delimited", encoding="cp850", **common)
    finally:
        MigrationExecutor(connection).migrate(latest)
    rows = Content.objects.order_by("pk").values_list("omissions", "encoding_is_chosen")
    assert list(rows) == [({"hidden_sheets": ["Pay", "工资"]}, False), ({}, False), ({}, None)]
    assert Content.objects.get(pk=sheet.pk).first_passage == sheet.pk << 24
    upgrades.queue()
    assert Rereading.objects.count() == 3
    Rereading.objects.all().delete()
    assert found(document(owner, "a.txt", "Lamp"), "lamp") == ["Lamp"]
