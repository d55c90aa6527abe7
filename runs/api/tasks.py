from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from builder.gpts.cleanup import deleting_for_good
from builder.knowledge.models import Document
from runs.api.models import Response
from runs.engine import deletion
from runs.engine.models import Conversation, Run

# How long a call that is not stored can wait for its functions' results.
PASSING = timedelta(hours=1)
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def sweep() -> None:
    now = timezone.now()
    left = Conversation.objects.filter(
        kind=Conversation.Kind.UNSTORED, updated_at__lt=now - PASSING
    )
    if (left := left.exclude(runs__status__in=Run.WORKING)).exists():
        left.delete()
    if (expired := Document.objects.filter(expires_at__lt=now)).exists():
        delete_files(expired)


@transaction.atomic
def delete_files(files: QuerySet[Document]) -> None:
    ids = set(files.values_list("pk", flat=True))
    deleting_for_good.send(Document, documents=ids)
    going = Document.objects.filter(pk__in=ids)
    going.update(purpose="")
    going.discard()


@receiver(deleting_for_good)
def _forget_quoted(documents: set[str], **kwargs: object) -> None:
    """A response that its run has gone on from keeps a copy of what it showed."""
    for conversation, passages in deletion.passages_found(documents).items():
        for response in Response.objects.filter(
            run__conversation=conversation, settled__isnull=False
        ):
            response.settled = deletion.without(response.settled, passages)
            response.save(update_fields=["settled"])
