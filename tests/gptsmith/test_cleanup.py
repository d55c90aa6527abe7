import os
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from builder.functions import stored
from builder.knowledge.models import Collection, Document
from builder.lib import storage
from gptsmith import cleanup
from runs.engine.models import Conversation
from runs.tools.models import Memory
from tests.support.factories import Chat, document, publish
from tests.support.knowledge_collections import collection_of, put_file, put_page, read_site
from tests.support.servers import say


def age_files():
    for name in storage.list_files():
        os.utime(default_storage.path(name), (0, 0))
    Document.objects.update(created_at=timezone.now() - timedelta(2))


def test_only_files_that_nothing_names_are_deleted_and_only_after_a_day(owner, client, model):
    default_storage.save("pictures/picture_a.webp", ContentFile(b"x"))
    gpt = publish(owner, knowledge=[document(owner, "a.txt", "Old").pk], picture="picture_a")
    with gpt.editing() as draft:
        draft.knowledge, draft.picture = [], ""
    model.will(say("Hi"))
    Chat.own(client, gpt).ask(files={"b.txt": b"Attached"})
    Document.objects.filter(pk=document(owner, "c.txt", "API").pk).update(purpose="assistants")
    default_storage.save("not/ours", ContentFile(b"x"))
    kept = set(storage.list_files())
    document(owner, "loose.txt", "Loose")
    stored.store("orphan")
    age_files()
    kept.add(default_storage.save("knowledge/new", ContentFile(b"x")))
    cleanup.tidy()
    assert {name for name in storage.list_files() if not name.startswith("databases/")} == kept
    assert sorted(Document.objects.values_list("name", flat=True)) == ["a.txt", "b.txt", "c.txt"]


def test_a_collection_keeps_its_members_and_the_editions_that_were_cited(owner, client, model):
    collection = collection_of(owner)
    cited = put_file(collection, "lamps.md", "Lamps cost 10.")
    gpt = publish(owner, stores=[collection.pk], architecture={"kind": "code"})
    Chat.own(client, gpt).ask("lamps")
    put_file(collection, "lamps.md", "Lamps cost 20.")
    newest = put_file(collection, "lamps.md", "Lamps cost 30.")
    page = put_page(read_site(collection), "desks", "Desks", "Desks cost 90.")
    age_files()
    cleanup.tidy()
    assert set(Document.objects.all()) == {cited, newest, page}
    Conversation.objects.all().delete()
    cleanup.tidy()
    assert set(Document.objects.all()) == {newest, page}


def test_documents_that_are_kept_cost_no_queries(owner, monkeypatch):
    monkeypatch.setattr(cleanup, "BATCH_SIZE", 2)
    collection = collection_of(owner, {"first.md": "Lamps"})
    age_files()
    cleanup.tidy()
    with CaptureQueriesContext(connection) as before:
        cleanup.tidy()
    for number in range(5):
        put_file(collection, f"{number}.md", f"Lamp {number}")
        put_file(collection, f"{number}.md", f"Desk {number}")
    age_files()
    cleanup.tidy()
    assert Document.objects.count() == 6
    with CaptureQueriesContext(connection) as after:
        cleanup.tidy()
    assert len(after) == len(before)


def test_a_site_that_has_left_its_gpt_goes_after_a_day(owner):
    long_ago = timezone.now() - timedelta(2)
    gpt = publish(owner)
    collection_of(owner, gpt=gpt, created_at=long_ago)
    new = collection_of(owner, gpt=gpt)
    attached = collection_of(owner, gpt=gpt, created_at=long_ago)
    loose = collection_of(owner, created_at=long_ago)
    with gpt.editing() as draft:
        draft.stores = [attached.pk]
    cleanup.tidy()
    assert set(Collection.objects.all()) == {new, attached, loose}


def test_files_that_another_database_has_used_are_all_kept(owner):
    cleanup.tidy()
    MigrationRecorder.Migration.objects.update(applied=timezone.now())
    name = default_storage.save("knowledge/theirs", ContentFile(b"x"))
    age_files()
    cleanup.tidy()
    assert default_storage.exists(name)


@pytest.mark.parametrize("came_back", [False, True])
def test_a_visitors_data_goes_once_they_have_been_away_long(owner, client, model, came_back):
    gpt, long_ago = publish(owner), timezone.now() - timedelta(91)
    model.will(*[say("Hi")] * 3)
    Chat.own(client, gpt).ask()
    visitor = (chat := Chat.visit(gpt.links.create())).ask().conversation.visitor
    Memory.objects.create(gpt=gpt, visitor=visitor, text="Tea", created_at=long_ago)
    Conversation.objects.update(updated_at=long_ago)
    if came_back:
        Chat(chat.client, chat.path).ask()
    cleanup.tidy()
    assert Conversation.objects.count() == 1 + 2 * came_back
    assert Memory.objects.exists() == came_back
