from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from builder.knowledge.models import Document
from runs.engine.models import Conversation, Run

# How long a call that is not stored can wait for its functions' results.
PASSING = timedelta(hours=1)
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def sweep() -> None:
    now = timezone.now()
    left = Conversation.objects.filter(kind=Conversation.Kind.PASSING, updated_at__lt=now - PASSING)
    if (left := left.exclude(runs__status__in=Run.WORKING)).exists():
        left.delete()
    if (expired := Document.objects.filter(expires_at__lt=now)).exists():
        delete_files(expired)


@transaction.atomic
def delete_files(files: QuerySet[Document]) -> None:
    going = Document.objects.filter(pk__in=list(files.values_list("pk", flat=True)))
    going.update(purpose="")
    going.discard()
