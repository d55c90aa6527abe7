import os
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from builder.functions import stored
from builder.knowledge.models import Document
from builder.lib import storage
from gptsmith import cleanup
from runs.engine.models import Conversation
from runs.tools.models import Memory
from tests.support.factories import Chat, document, publish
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
