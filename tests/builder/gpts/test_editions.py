"""A file that is added again replaces the one in the draft."""

import re
import unicodedata
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from builder.accounts.models import User
from builder.gpts import diff, editions
from builder.gpts.models import GPT
from builder.knowledge import identity
from builder.knowledge.models import Document
from builder.knowledge.search import search
from builder.knowledge.tasks import read_files
from gptsmith.cleanup import tidy
from runs.engine.models import Source
from tests.support.factories import Chat, publish, tool_results
from tests.support.servers import Reply, call, say

OLD, NEW, NEWER = "Lamps cost 10", "Lamps cost 20", "Lamps cost 30"
BROKEN = "\0\1\2\3" * 50
STANDS_IN = "The earlier copy stays in use"


class Editor:
    def __init__(self, client, gpt):
        self.client, self.pk = client, gpt.pk

    @property
    def gpt(self):
        return GPT.objects.get(pk=self.pk)

    @property
    def page(self):
        return self.client.get(f"/gpts/{self.pk}/files").text

    @property
    def quoted(self):
        return sorted(hit.passage.text for hit in search(self.gpt.spec.knowledge, "lamps"))

    def post(self, path, **form):
        return self.client.post(f"/gpts/{self.pk}/files/{path}", form)

    def send(self, text, name="prices.txt", **form):
        """Uploads a file, which is not yet read, and returns the id of the newest document."""
        file = SimpleUploadedFile(name, text.encode())
        assert self.post("upload", file=file, **form).status_code == 204
        return Document.objects.latest("created_at").pk

    def add(self, text, name="prices.txt", **form):
        pk = self.send(text, name, **form)
        read_files()
        return pk

    def fetch(self, api, path, text, title="Prices"):
        page = f"<title>{title}</title><p>{text}".encode()
        api.routes[path.partition("#")[0]] = Reply(page, headers={"Content-Type": "text/html"})
        assert self.post("web", url=api.url + path).status_code == 204
        read_files()


@pytest.fixture
def editor(client, owner):
    return Editor(client, publish(owner))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("prices.txt", "prices.txt"),
        ("prices.txt", "PRICES.TXT"),
        ("Straße É.txt", "STRASSE é.txt"),
        ("café.txt", unicodedata.normalize("NFD", "café.txt")),
        ("价格(1).txt", "价格（１）.txt"),
    ],
)
def test_a_file_of_the_same_name_replaces_the_old_one_and_says_so(editor, first, second):
    editor.add(OLD, first)
    assert "Replaced" not in editor.page
    editor.add(NEW, second)
    assert editor.quoted == [NEW]
    assert "Replaced the copy of" in editor.page
    assert "Keep both" in editor.page


def test_pasted_text_replaces_the_text_of_that_title(editor):
    for text in (OLD, NEW):
        editor.post("paste", title="Prices", text=text)
    read_files()
    assert editor.quoted == [NEW]


def test_the_same_address_replaces_its_page_whatever_the_title(editor, api):
    editor.fetch(api, "/prices", OLD)
    editor.fetch(api, "/prices/#top", NEW, "New prices")
    assert len(editor.quoted) == 1
    assert NEW in editor.quoted[0]
    assert "Keep both" in editor.page


def test_two_addresses_with_one_title_are_two_files(editor, api):
    editor.fetch(api, "/2025", OLD)
    editor.fetch(api, "/2026", NEW)
    assert len(editor.quoted) == 2
    assert "Another file" not in editor.page


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("http://WWW.Example.com:80/caf%C3%A9/?b=2&a=1&utm_source=x#top", True),
        ("https://example.com/Café?a=1&b=2", False),
        ("https://example.com/café?a=1&b=3", False),
        ("https://example.com:8443/café?a=1&b=2", False),
        ("https://[", False),
    ],
)
def test_addresses_are_compared_by_the_page_that_they_name(other, same):
    key = identity.address_key("https://example.com/café?a=1&b=2")
    assert (identity.address_key(other) == key) == same


def test_addresses_in_an_old_encoding_are_told_apart():
    lamp, desk = (f"https://example.com/{w}?q={w}" for w in ("%B5%C6", "%D7%C0"))
    assert identity.address_key(lamp) != identity.address_key(desk)


def test_the_same_bytes_again_change_nothing(editor):
    old, new = editor.add(OLD), editor.send(NEW)
    editor.send(NEW)
    editor.add(NEW, "Prices.txt")
    assert editor.gpt.spec.knowledge == [new]
    assert Document.objects.count() == 2
    assert Document.objects.get(pk=new).replaces_id == old


def test_an_earlier_edition_can_be_added_again(editor):
    for text in (OLD, NEW, OLD):
        editor.add(text)
    assert editor.quoted == [OLD]


def test_keeping_both_puts_the_old_one_back_once_and_for_all(editor):
    editor.add(OLD)
    new = editor.send(NEW)
    for _ in range(2):
        assert editor.post(f"{new}/keep-both").status_code == 204
    read_files()
    assert editor.quoted == [OLD, NEW]
    assert len(editor.gpt.spec.knowledge) == 2
    assert "Keep both" not in editor.page
    assert editor.page.count("has the same name") == 2
    editor.add(NEWER)
    assert editor.quoted == [OLD, NEWER]


def test_a_tab_that_shows_an_older_list_changes_nothing(editor):
    old, new, _ = (editor.add(text) for text in (OLD, NEW, NEWER))
    refused = editor.post(f"{new}/keep-both")
    assert refused.status_code == 409
    assert "replaced or removed" in refused.text
    editor.post(f"{old}/remove")
    assert editor.quoted == [NEWER]
    assert Document.objects.count() == 3


def test_a_file_of_another_gpt_is_neither_replaced_nor_brought_in(editor, client, owner):
    other = Editor(client, publish(owner))
    other.add(OLD)
    theirs = other.add(NEW)
    editor.add(NEWER)
    assert editor.post(f"{theirs}/keep-both").status_code == 409
    assert editor.quoted == [NEWER]
    assert other.quoted == [NEW]


def test_files_of_one_name_that_come_together_both_stay(editor, client):
    editor.add(OLD)
    editor.add(NEW)
    editor.add(NEWER, beside="on")
    assert editor.quoted == [NEW, NEWER]
    files = [SimpleUploadedFile("a.txt", text.encode()) for text in (OLD, NEW)]
    client.post("/describe", {"files": files})
    read_files()
    described = Editor(client, GPT.objects.latest("created_at"))
    assert described.quoted == [OLD, NEW]
    assert "has the same name" in described.page


def test_an_edition_that_cannot_be_read_leaves_the_old_one_in_use(editor, client, model):
    editor.add(OLD)
    broken = editor.add(BROKEN)
    assert Document.objects.get(pk=broken).content.failed
    assert editor.quoted == [OLD]
    assert STANDS_IN in editor.page
    editor.gpt.publish()
    model.will(call("read_file", name="prices.txt"), say("Ten."))
    Chat.own(client, editor.gpt).ask()
    assert OLD in tool_results(model)[0]
    new = editor.add(NEW)
    assert editor.gpt.spec.knowledge == [new]
    assert STANDS_IN not in editor.page
    editor.post(f"{new}/keep-both")
    assert editor.quoted == [OLD, NEW]


def found_by_a_visitor(editor, model):
    """Which editions a search of the published GPT gives the model."""
    model.will(call("search_knowledge", query="lamps"), say("Done"))
    Chat.visit(editor.gpt.links.create()).ask()
    return re.findall(r"Lamps cost \d+", tool_results(model)[-1])


@pytest.mark.parametrize(("text", "in_the_end"), [(NEW, NEW), (BROKEN, OLD)])
def test_the_published_edition_answers_until_the_next_is_read(editor, model, text, in_the_end):
    editor.add(OLD)
    editor.gpt.publish()
    editor.send(text)
    editor.gpt.publish()
    assert editions.in_use(editor.gpt.published.spec.knowledge, editor.gpt.owner_id) == [
        Document.objects.earliest("created_at").pk
    ]
    read_files()
    assert found_by_a_visitor(editor, model) == [in_the_end]


def test_an_edition_that_was_never_published_answers_no_visitor(editor, model):
    editor.add(OLD)
    editor.gpt.publish()
    editor.add(NEW)
    editor.send(BROKEN)
    editor.gpt.publish()
    read_files()
    assert found_by_a_visitor(editor, model) == [OLD]


def test_a_published_stand_in_steps_aside_once_the_new_edition_is_read(editor, client, model):
    editor.add(OLD)
    new = editor.add("Lamps cost 20 €.")
    client.post(f"/documents/{new}", {"encoding": "utf-32"})
    read_files()
    editor.gpt.publish()
    assert found_by_a_visitor(editor, model) == [OLD]
    client.post(f"/documents/{new}", {"encoding": "utf-8"})
    read_files()
    assert found_by_a_visitor(editor, model) == [NEW]


def test_a_published_edition_is_parted_from_the_old_one_only_once_it_is_read(editor):
    old = editor.add(OLD)
    editor.gpt.publish()
    new = editor.send(NEW)
    editor.gpt.publish()
    assert "once the new copy has been read" in editor.post(f"{new}/keep-both").text
    assert editions.in_use([new], editor.gpt.owner_id) == [old]
    read_files()
    editor.post(f"{new}/keep-both")
    assert editor.quoted == [OLD, NEW]


def test_editions_that_are_both_kept_both_answer(editor, model):
    editor.add(OLD)
    editor.post(f"{editor.add(NEW)}/keep-both")
    editor.gpt.publish()
    assert sorted(found_by_a_visitor(editor, model)) == [OLD, NEW]


def test_only_the_owner_is_offered_the_earlier_files(editor, client, owner):
    theirs = publish(User.objects.create_user("other"))
    theirs.shares.create(user=owner, can_edit=True)
    assert "Removed and replaced files" in client.get(f"/gpts/{editor.pk}/edit").text
    shared = client.get(f"/gpts/{theirs.pk}/edit")
    assert shared.status_code == 200
    assert "Removed and replaced files" not in shared.text


def test_the_last_readable_edition_stands_in_for_several_that_fail(editor):
    editor.add(OLD)
    editor.send(BROKEN)
    editor.add(BROKEN * 2)
    assert editor.quoted == [OLD]
    assert len(editor.gpt.spec.knowledge) == 2
    assert STANDS_IN in editor.page


def test_an_edition_that_is_read_at_the_second_try_replaces_the_old_one(editor, client):
    editor.add(OLD)
    new = editor.add("Lamps cost 20 €.")
    client.post(f"/documents/{new}", {"encoding": "utf-32"})
    read_files()
    assert editor.quoted == [OLD]
    client.post(f"/documents/{new}", {"encoding": "utf-8"})
    read_files()
    assert editor.quoted == ["Lamps cost 20 €."]


@pytest.mark.parametrize("text", [NEW, BROKEN])
def test_removing_an_edition_that_was_not_read_leaves_the_old_one(editor, text):
    editor.add(OLD)
    new = editor.add(text) if text == BROKEN else editor.send(text)
    editor.post(f"{new}/remove")
    assert editor.quoted == [OLD]
    assert Document.objects.count() == 1


@pytest.mark.parametrize("texts", [(OLD, NEW), (BROKEN, BROKEN * 2)])
def test_the_interpreter_gets_the_new_edition_of_its_file(editor, texts):
    editor.post(f"{editor.add(texts[0])}/mark", on="on")
    new = editor.add(texts[1])
    assert editor.gpt.spec.interpreter_files == [new]
    assert editor.gpt.spec.knowledge == [new]


@pytest.mark.parametrize("published", [True, False])
def test_citations_of_the_old_edition_still_open(editor, client, model, published):
    old = editor.add(OLD)
    if published:
        editor.gpt.publish()
        chat = Chat.visit(editor.gpt.links.create())
    else:
        chat = Chat(client, f"/g/{editor.pk}/preview")
    model.will(call("search_knowledge", query="lamps"), say("Ten [1]."))
    chat.ask()
    editor.add(NEW)
    editor.add(NEWER)
    assert editor.gpt.published.spec.knowledge == ([old] if published else [])
    editor.gpt.publish()
    Document.objects.update(created_at=timezone.now() - timedelta(days=2))
    tidy()
    assert OLD in chat.client.get(f"/sources/{Source.objects.get().pk}").text


def test_a_versions_changes_show_the_replacement(editor):
    editor.add(OLD)
    before = editor.gpt.spec
    editor.add(NEW)
    [(_, lines)] = diff.changes(before, editor.gpt.spec)
    assert [(sign, text[:10]) for sign, text in lines] == [("-", "prices.txt"), ("+", "prices.txt")]


def test_a_replaced_edition_is_listed_and_can_be_deleted_for_good(editor, client):
    old, new = editor.add(OLD), editor.add(NEW)
    assert old in client.get(f"/gpts/{editor.pk}/files/earlier").text
    client.post(f"/documents/{old}/delete")
    assert Document.objects.get().pk == new
    assert "Keep both" not in editor.page


@pytest.mark.parametrize("path", ["files/{}/remove", "delete"])
def test_earlier_editions_go_with_their_file(editor, client, path):
    *_, newest = (editor.add(text) for text in (OLD, NEW, NEWER))
    client.post(f"/gpts/{editor.pk}/{path.format(newest)}")
    assert not Document.objects.exists()


def test_a_full_gpt_takes_a_new_edition_but_never_holds_more(editor, monkeypatch):
    monkeypatch.setattr(editions, "MAX_DOCUMENTS", 1)
    editor.add(OLD)
    new = editor.add(NEW)
    assert "at most" in editor.post(f"{new}/keep-both").text
    assert "at most" in editor.post("upload", file=SimpleUploadedFile("b.txt", b"More")).text
    editor.add(BROKEN)
    assert editor.gpt.spec.knowledge == [new]
