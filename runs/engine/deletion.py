"""What becomes of conversations when a GPT, an account or a file is deleted."""

import time
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import receiver
from django.utils.translation import gettext as _

from builder.accounts.models import User
from builder.gpts import cleanup
from builder.gpts.cleanup import deleting_for_good, deleting_gpt
from builder.gpts.models import GPT
from builder.knowledge.models import Document, Index
from builder.lib import database
from runs.engine import citations, commands, specs
from runs.engine.models import SIGNED_IN_CHAT, Conversation, Message, Piece, Run, Source, Step
from runs.tools.base import ToolKind
from runs.tools.builtin import interpreter

# Each batch is one transaction, and on SQLite every other writer waits for it.
BATCH_SIZE = 50
PAUSE_SECONDS = 0.005


class LastAdmin(Exception):
    """The account cannot be deleted, as other people would be left with no admin."""


def delete_account(user: User) -> None:
    """Deletes a user with their conversations, GPTs, collections and files.

    Call it in no transaction. What they put in other people's collections is those people's.
    """
    with transaction.atomic():
        database.lock_for_transaction("users")
        other_admins = User.objects.active_admins().exclude(pk=user.pk)
        if user.is_staff and User.objects.count() > 1 and not other_admins.exists():
            raise LastAdmin(_("You are the only admin. Make someone else an admin first."))
        # From here on, nothing new is made in the user's name, and they count as no admin.
        User.objects.filter(pk=user.pk).update(is_active=False)
    delete_conversations(Conversation.objects.filter(user=user))
    for gpt in GPT.objects.filter(owner=user):
        cleanup.delete(gpt)
    for collection in user.collection_set.all():
        cleanup.delete_collection(collection)
    with transaction.atomic():
        documents = Document.objects.filter(content__owner=user)
        documents.update(purpose="")
        documents.discard()
        user.delete()
        specs.forget_unused()
    Index.wipe_traces()


def delete_conversations(conversations: QuerySet[Conversation]) -> None:
    """Deletes conversations in batches, to hold nobody else up. Call it in no transaction."""
    ids = list(conversations.values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH_SIZE):
        batch = ids[start : start + BATCH_SIZE]
        with transaction.atomic():
            commands.stop_all(Run.objects.filter(conversation__in=batch))
            Conversation.objects.filter(pk__in=batch).delete()
        database.release_connection()
        time.sleep(PAUSE_SECONDS)


@receiver(deleting_gpt)
def _clear_for_deletion(gpt: GPT, **kwargs: object) -> None:
    """Deletes a GPT's conversations, but not other people's chats or its owner's API threads."""
    others_chats = SIGNED_IN_CHAT & ~Q(user=gpt.owner_id)
    going = Conversation.objects.filter(gpt=gpt).exclude(others_chats)
    delete_conversations(going)
    runs = Run.objects.filter(gpt=gpt)
    commands.stop_all(runs.exclude(conversation__user=gpt.owner_id))
    specs.detach(runs.filter(conversation__user=gpt.owner_id))


@receiver(deleting_for_good)
def _forget_printed(documents: set[str], **kwargs: object) -> None:
    """Wipes what code printed while a deleted file was in its folder, and the prompts since."""
    calls = Step.objects.filter(tool_kind=ToolKind.BUILT_IN, name=interpreter.NAME)
    # The interpreter gets no file of a collection, of which thousands may go at once.
    loose = Document.objects.filter(pk__in=documents, collection=None)
    for pk in loose.values_list("pk", flat=True):
        of_run = (
            Q(run__version__frozen__interpreter_files__icontains=pk)
            | Q(run__snapshot__base__frozen__interpreter_files__icontains=pk)
            | Q(run__snapshot__changes__set__interpreter_files__icontains=pk)
            | Q(run__snapshot__changes__extend__interpreter_files__icontains=pk)
        )
        steps = calls.filter(
            (Q(version=None) & of_run) | Q(version__frozen__interpreter_files__icontains=pk)
        )
        Piece.objects.filter(conversation__in=steps.values("run__conversation")).delete()
        for step in steps.filter(output__isnull=False):
            step.output = (step.output or {}) | {"text": ""}
            step.save(update_fields=["output"])


@receiver(deleting_for_good)
def _forget_quoted(documents: Collection[str], **kwargs: object) -> None:
    """Wipes the passages of deleted files that flows copied into answers and calls."""
    for conversation, passages in passages_found(documents).items():
        for message in Message.objects.filter(conversation=conversation, run__isnull=False):
            text = without(message.text, passages)
            if text != message.text:
                Message.objects.filter(pk=message.pk).update(text=text)
        for step in Step.objects.filter(run__conversation=conversation):
            before = [step.arguments, step.output]
            after = without(before, passages)
            if after != before:
                step.arguments, step.output = after
                step.save(update_fields=["arguments", "output"])


@receiver(deleting_for_good)
def _note_cited(documents: Collection[str], **kwargs: object) -> None:
    citations.note_deleted(documents)


def passages_found(documents: Collection[str]) -> dict[str, list[str]]:
    """By conversation, the text that steps found in these files, the longest first."""
    found: dict[str, set[str]] = defaultdict(set)
    sources = Source.objects.filter(document__in=documents).exclude(number=None)
    rows = sources.values_list("step__run__conversation", "text", "matched")
    for conversation, *texts in rows.iterator():
        found[conversation].update(text.strip() for text in texts if text.strip())
    return {pk: sorted(texts, key=len, reverse=True) for pk, texts in found.items()}


def without(value: Any, passages: list[str]) -> Any:
    """A JSON value, with a note in place of each of these passages."""
    if isinstance(value, dict):
        return {name: without(inner, passages) for name, inner in value.items()}
    if isinstance(value, list):
        return [without(inner, passages) for inner in value]
    if isinstance(value, str):
        for passage in passages:
            value = value.replace(passage, _("(This passage has been deleted.)"))
    return value
