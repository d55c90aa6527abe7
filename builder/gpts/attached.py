"""The collections that are attached to GPTs: attaching them, and what to tell a GPT's editors."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db.models import Count, Exists, OuterRef, Q, prefetch_related_objects
from django.utils.translation import gettext as _

from builder.accounts.models import ApiKey, Asker, User
from builder.gpts import cleanup
from builder.gpts.models import GPT, Link
from builder.knowledge import stores
from builder.knowledge.models import Collection, Site


@dataclass(frozen=True)
class LostCollection:
    """A collection that a GPT's draft or published version has, and that answers nobody."""

    id: str
    # None if it was deleted.
    collection: Collection | None
    is_in_draft: bool

    @property
    def reason(self) -> str:
        collection = self.collection
        if not collection:
            return _("A collection was deleted, so this GPT no longer answers from it.")
        names = {"name": collection.title, "owner": collection.owner.username}
        if collection.expired:
            return _("“%(name)s” has expired, so this GPT no longer answers from it.") % names
        message = _(
            "%(owner)s has stopped sharing “%(name)s”, so this GPT no longer answers from it."
        )
        return message % names


@dataclass(frozen=True)
class AttachedCollection:
    """A collection of the draft that answers, as one of the GPT's editors sees it."""

    collection: Collection
    can_open: bool
    # Whether it was made for a site of this GPT, and is shown as that site.
    is_own_site: bool
    is_borrowed: bool

    @property
    def is_limited(self) -> bool:
        """Whether it answers only those who may use it themselves."""
        return self.is_borrowed and not self.collection.allows_links


@dataclass(frozen=True)
class DraftCollections:
    attached: list[AttachedCollection]
    lost: list[LostCollection]

    @property
    def fingerprint(self) -> str:
        """A hash by which an open editor learns that its list is out of date."""
        rows: list[object] = [(each.id, each.reason, each.is_in_draft) for each in self.lost]
        for each in self.attached:
            collection = each.collection
            rows.append((collection.pk, collection.title, collection.everyone))
            rows.append((each.can_open, each.is_own_site, each.is_limited))
        return hashlib.sha256(repr(rows).encode()).hexdigest()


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


def attach(gpt: GPT, editor: User, ids: Sequence[str]) -> None:
    """Adds collections to the draft. Raises ValidationError, and then adds none."""
    with gpt.editing() as spec:
        new_ids = [pk for pk in dict.fromkeys(ids) if pk not in spec.stores]
        allowed = {each.pk for each, obstacle in choices(gpt, editor) if not obstacle}
        if not allowed.issuperset(new_ids):
            raise ValidationError(_("One of those collections can no longer be added."))
        spec.stores += new_ids


def detach(gpt: GPT, collection_id: str) -> None:
    with gpt.editing() as spec:
        spec.stores = [pk for pk in spec.stores if pk != collection_id]
    cleanup.release(gpt, [collection_id])


def choices(gpt: GPT, editor: User) -> list[tuple[Collection, str]]:
    """The collections that an editor may use and the draft lacks, each with any obstacle."""
    for_owner = set(Collection.objects.usable_by(gpt.owner_id).values_list("pk", flat=True))
    usable = Collection.objects.usable_by(editor).exclude(pk__in=gpt.spec.stores)
    found = []
    for collection in usable.select_related("owner").annotate(size=Count("members")):
        obstacle = ""
        if collection.expired:
            obstacle = _("It has expired.")
        elif collection.pk not in for_owner:
            names = {"owner": collection.owner.username, "user": gpt.owner.username}
            obstacle = _("Ask %(owner)s to share it with %(user)s, who owns this GPT.") % names
            if collection.owner_id == editor.pk:
                obstacle = _("First share it with %(user)s, who owns this GPT.") % names
        found.append((collection, obstacle))
    return sorted(found, key=lambda choice: (bool(choice[1]), choice[0].title.casefold()))


def of_draft(gpt: GPT, editor: User) -> DraftCollections:
    """What the editor lists."""
    lost = lost_by([gpt], gpt.owner_id).get(gpt.pk, [])
    ids = [pk for pk in gpt.spec.stores if pk not in {each.id for each in lost}]
    if not ids:
        return DraftCollections([], lost)
    rows = Collection.objects.select_related("owner").annotate(
        has_site=Exists(Site.objects.filter(collection=OuterRef("pk"))),
        can_open=Exists(Collection.objects.usable_by(editor).filter(pk=OuterRef("pk"))),
    )
    by_id = rows.in_bulk(ids)
    attached = [
        AttachedCollection(
            each,
            can_open=each.can_open,
            is_own_site=each.gpt_id == gpt.pk and each.has_site,
            is_borrowed=each.owner_id != gpt.owner_id,
        )
        for each in (by_id[pk] for pk in dict.fromkeys(ids) if pk in by_id)
    ]
    return DraftCollections(attached, lost)


def lost_by(gpts: Iterable[GPT], owner_id: int) -> dict[str, list[LostCollection]]:
    """By their ids, those of one owner's GPTs that have lost collections, and what they lost."""
    named = {gpt: named_by(gpt) for gpt in gpts}
    ids = list({pk for each in named.values() for pk in each})
    answering = {each.pk for each in stores.answering(ids, owner_id, Asker(owner_id))}
    remaining = Collection.objects.select_related("owner").in_bulk(set(ids) - answering)
    lost: dict[str, list[LostCollection]] = {}
    for gpt, its_ids in named.items():
        for pk in its_ids:
            if pk not in answering:
                one = LostCollection(pk, remaining.get(pk), is_in_draft=pk in gpt.spec.stores)
                lost.setdefault(gpt.pk, []).append(one)
    return lost


def limited(gpt: GPT) -> list[Collection]:
    """Other people's collections that answer the GPT's owner, and would not answer a visitor."""
    return _limited_among(named_by(gpt), gpt.owner_id)


def withheld_from(gpts: Sequence[GPT], owner_id: int) -> dict[str, list[Collection]]:
    """By the ids of one owner's GPTs, the collections that their open links or keys go without."""
    published = {gpt.pk: gpt.published.frozen.get("stores", []) for gpt in gpts if gpt.published}
    if not published:
        return {}
    reached: dict[str, set[str]] = defaultdict(set)
    links = Link.objects.open().filter(gpt__in=published)
    for pk, pinned, its_ids in links.values_list("gpt", "version", "version__frozen__stores"):
        reached[pk].update((its_ids or []) if pinned else published[pk])
    with_collections = [pk for pk, ids in published.items() if ids]
    for pk in ApiKey.objects.filter(gpt__in=with_collections).values_list("gpt", flat=True):
        reached[pk].update(published[pk])
    found = _limited_among([pk for ids in reached.values() for pk in ids], owner_id)
    prefetch_related_objects(found, "owner")
    return {pk: [each for each in found if each.pk in ids] for pk, ids in reached.items()}


def named_by(gpt: GPT) -> list[str]:
    """The ids of the collections of its draft and of its published version."""
    published = gpt.published.frozen.get("stores", []) if gpt.published else []
    return list(dict.fromkeys([*gpt.spec.stores, *published]))


def _limited_among(ids: Sequence[str], owner_id: int) -> list[Collection]:
    found = stores.answering(ids, owner_id, Asker(owner_id))
    return [each for each in found if each.owner_id != owner_id and not each.allows_links]
