"""The Knowledge page's list of the collections that a person may use."""

from django.core.paginator import Page, Paginator
from django.db.models import BooleanField, Count, ExpressionWrapper, Q
from django.db.models.functions import Lower

from builder.accounts.models import User
from builder.gpts.models import MAX_QUERY_WORDS
from builder.knowledge.models import Collection, Member
from builder.lib.database import has_text
from builder.lib.unicode_forms import normalize

PAGE_SIZE = 30


def page_of(user: User, query: str, number: str | None) -> Page[Collection]:
    """A page of the collections that have each word of a query, by name.

    Those with no name come last, as a program may make one for each of its threads.
    """
    found = Collection.objects.usable_by(user)
    for word in normalize("NFC", query).split()[:MAX_QUERY_WORDS]:
        found = found.filter(
            has_text("name", word)
            | has_text("description", word)
            | has_text("owner__username", word)
            | Q(pk=word)
        )
    is_unnamed = ExpressionWrapper(Q(name=""), BooleanField())
    ordered = found.select_related("owner").order_by(is_unnamed, Lower("name"), "-created_at", "pk")
    return Paginator(ordered, PAGE_SIZE).get_page(number)


def with_file_counts(collections: list[Collection]) -> list[tuple[Collection, int]]:
    """Each collection with the number of its files. Two editions of a file count once."""
    files = Count("key", distinct=True, filter=~Q(key="")) + Count("pk", filter=Q(key=""))
    members = Member.objects.filter(collection__in=collections)
    counts = dict(members.values_list("collection").annotate(files=files))
    return [(collection, counts.get(collection.pk, 0)) for collection in collections]
