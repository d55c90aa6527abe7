"""What becomes of conversations when a GPT, an account or a file is deleted."""

import time
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import receiver
from django.utils.translation import gettext as _

from builder.gpts.cleanup import deleting_for_good, deleting_gpt
from builder.gpts.models import GPT
from builder.lib import database
from runs.engine import commands, specs
from runs.engine.models import SIGNED_IN_CHAT, Conversation, Message, Piece, Run, Source, Step
from runs.tools.builtin import interpreter

# Each batch is one transaction, and on SQLite every other writer waits for it.
BATCH = 50
PAUSE_SECONDS = 0.005


def delete_conversations(conversations: QuerySet[Conversation]) -> None:
    """Deletes any number of them without holding up other people. Call it in no transaction."""
    ids = list(conversations.values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH):
        batch = ids[start : start + BATCH]
        with transaction.atomic():
            commands.stop_all(Run.objects.filter(conversation__in=batch))
            Conversation.objects.filter(pk__in=batch).delete()
        database.release()
        time.sleep(PAUSE_SECONDS)


@receiver(deleting_gpt)
def _clear_for_deletion(gpt: GPT, **kwargs: object) -> None:
    """Other people keep their chats, and the owner's API threads go on without the GPT."""
    others_chats = SIGNED_IN_CHAT & ~Q(user=gpt.owner_id)
    going = Conversation.objects.filter(gpt=gpt).exclude(others_chats)
    delete_conversations(going)
    runs = Run.objects.filter(gpt=gpt)
    commands.stop_all(runs.exclude(conversation__user=gpt.owner_id))
    specs.detach(runs.filter(conversation__user=gpt.owner_id))


@receiver(deleting_for_good)
def _forget_printed(documents: set[str], **kwargs: object) -> None:
    """Any code that had the file in its folder may have printed it, and prompts repeat that."""
    calls = Step.objects.filter(kind=Step.Kind.TOOL, name=interpreter.NAME, target="")
    for pk in documents:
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
            step.output = step.result.model_copy(update={"text": ""}).model_dump()
            step.save(update_fields=["output"])


@receiver(deleting_for_good)
def _forget_quoted(documents: Collection[str], **kwargs: object) -> None:
    """A flow copies passages into its answer and into its calls. Those copies go too."""
    for conversation, passages in passages_found(documents).items():
        for message in Message.objects.filter(conversation=conversation, run__isnull=False):
            if (text := without(message.text, passages)) != message.text:
                Message.objects.filter(pk=message.pk).update(text=text)
        for step in Step.objects.filter(run__conversation=conversation):
            before = [step.arguments, step.output]
            if (after := without(before, passages)) != before:
                step.arguments, step.output = after
                step.save(update_fields=["arguments", "output"])


def passages_found(documents: Collection[str]) -> dict[str, list[str]]:
    """By conversation, the text that steps found in these files, the longest first."""
    found = defaultdict(set)
    sources = Source.objects.filter(document__in=documents).exclude(number=None)
    for conversation, text in sources.values_list("step__run__conversation", "text").iterator():
        if text.strip():
            found[conversation].add(text.strip())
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
