"""The GPTs that use a collection, as far as one person may know of them."""

from dataclasses import dataclass

from django.urls import reverse
from django.utils.translation import gettext as _

from builder.accounts.models import User
from builder.gpts import attached
from builder.gpts.models import GPT, Link
from builder.knowledge.models import Collection


@dataclass(frozen=True)
class UsingGPT:
    name: str
    owner: User
    # Empty if this person can neither edit it nor chat with it.
    path: str
    has_open_link: bool
    # Whether its owner may still use the collection, and whether its visitors get answers from it.
    is_allowed: bool
    answers_visitors: bool


@dataclass(frozen=True)
class CollectionUsage:
    gpts: list[UsingGPT]
    # How many more there are, whose names are not this person's to see.
    hidden: int

    @property
    def count(self) -> int:
        return len(self.gpts) + self.hidden


def seen_by(user: User, collection: Collection) -> CollectionUsage:
    gpts = attached.gpts_using(collection)
    among = GPT.objects.filter(pk__in=[gpt.pk for gpt in gpts])
    editable = set(among.editable_by(user).values_list("pk", flat=True))
    usable = set(among.usable_by(user.pk).values_list("pk", flat=True))
    linked = set(Link.objects.open().filter(gpt__in=among).values_list("gpt", flat=True))
    this = Collection.objects.filter(pk=collection.pk)
    allowed = {pk for pk in {gpt.owner_id for gpt in gpts} if this.usable_by(pk).exists()}
    named = []
    for gpt in gpts:
        # A draft, with its name and what is attached to it, is for its editors.
        spec = gpt.spec if gpt.pk in editable or not gpt.published else gpt.published.spec
        if gpt.pk in editable:
            path = reverse("editor", args=[gpt.pk])
        elif gpt.pk in usable and collection.pk in spec.stores:
            path = reverse("chat", args=[gpt.pk])
        elif collection.owner_id == user.pk:
            path = ""
        else:
            continue
        named.append(
            UsingGPT(
                name=spec.name or _("Untitled GPT"),
                owner=gpt.owner,
                path=path,
                has_open_link=gpt.pk in linked,
                is_allowed=gpt.owner_id in allowed,
                answers_visitors=collection.allows_links or gpt.owner_id == collection.owner_id,
            )
        )
    return CollectionUsage(named, hidden=len(gpts) - len(named))
