"""Deletes what the API keeps only for a time: unstored calls, and files that expire."""

from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from builder.gpts.cleanup import delete_documents, deleting_for_good
from builder.knowledge.models import Document
from runs.api import reasoning
from runs.api.models import Response
from runs.engine import deletion
from runs.engine.models import Conversation, Run

# How long a call that is not stored can wait for its functions' results.
UNSTORED_LIFETIME = timedelta(hours=1)
# An unstored conversation with this `updated_at` goes at the next sweep.
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def sweep() -> None:
    now = timezone.now()
    abandoned = Conversation.objects.filter(
        kind=Conversation.Kind.UNSTORED, updated_at__lt=now - UNSTORED_LIFETIME
    ).exclude(runs__status__in=Run.WORKING)
    if abandoned.exists():
        abandoned.delete()
    reasoning.delete_expired()
    expired = Document.objects.filter(expires_at__lt=now)
    if expired.exists():
        delete_files(expired)


@transaction.atomic
def delete_files(files: QuerySet[Document]) -> None:
    delete_documents(set(files.values_list("pk", flat=True)))


@receiver(deleting_for_good)
def _remove_quoted_passages(documents: set[str], **kwargs: object) -> None:
    """Removes deleted files' text from frozen responses, which keep a copy of what they showed."""
    for conversation, passages in deletion.passages_found(documents).items():
        frozen = Response.objects.filter(run__conversation=conversation, settled__isnull=False)
        for response in frozen:
            response.settled = deletion.without(response.settled, passages)
            response.save(update_fields=["settled"])
