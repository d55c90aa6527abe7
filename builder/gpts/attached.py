"""The collections that are attached to GPTs."""

from django.db.models import Q

from builder.gpts.models import GPT, Link
from builder.knowledge.models import Collection


def gpts_using(collection: Collection) -> list[GPT]:
    """The GPTs that have it in their draft, their published version or an open link's version."""
    pinned = Link.objects.open().filter(version__frozen__stores__icontains=collection.pk)
    has_it = (
        Q(draft__stores__icontains=collection.pk)
        | Q(published__frozen__stores__icontains=collection.pk)
        | Q(pk__in=pinned.values("gpt"))
    )
    gpts = GPT.objects.filter(has_it).select_related("owner", "published")
    return list(gpts.order_by("created_at"))
