"""Chooses what of a GPT's collections an export or a duplicate may take with it."""

from dataclasses import dataclass, field

from builder.gpts.spec import Spec
from builder.knowledge.models import Collection, Member
from builder.knowledge.sites.settings import SiteSettings


@dataclass
class PackedCollection:
    """A collection without its sites' pages. It is changed to lose its keys, and is not saved."""

    collection: Collection
    files: list[Member]
    sites: list[SiteSettings]

    @property
    def is_own_site(self) -> bool:
        """Whether it is no more than a site that was added to a GPT."""
        return bool(self.collection.gpt_id) and not self.files


@dataclass
class PackingList:
    packed: list[PackedCollection] = field(default_factory=list)
    # The titles of those that are not the GPT's owner's, or that the person may not use.
    left_out: list[str] = field(default_factory=list)


def live_collections(spec: Spec) -> list[Collection]:
    """A spec's collections in its order, without those that have been deleted or have expired."""
    found = Collection.objects.in_bulk(spec.stores)
    collections = [found[pk] for pk in dict.fromkeys(spec.stores) if pk in found]
    return [collection for collection in collections if not collection.expired]


def usable_ids(spec: Spec, user_id: int) -> set[str]:
    """The ids of those of a spec's collections that this person may use."""
    usable = Collection.objects.usable_by(user_id).filter(pk__in=spec.stores)
    return set(usable.values_list("pk", flat=True))


def pack(spec: Spec, owner_id: int, person_id: int) -> PackingList:
    """What this person may take of the collections of a GPT that they may edit."""
    owners = usable_ids(spec, owner_id)
    persons = usable_ids(spec, person_id)
    chosen = PackingList()
    for collection in live_collections(spec):
        if collection.owner_id == owner_id and collection.pk in persons:
            sites = [SiteSettings.of(site) for site in collection.sites.all()]
            chosen.packed.append(PackedCollection(collection, _files_of(collection), sites))
        elif collection.pk in owners:
            chosen.left_out.append(collection.title)
    return chosen


def _files_of(collection: Collection) -> list[Member]:
    """Each file once: in its newest edition, unless that has failed and an earlier one answers."""
    members = collection.members.filter(page=None, cancelled=False).order_by("pk")
    editions: dict[str, Member] = {}
    for member in members.select_related("document__content"):
        key = member.key or member.document_id
        if key not in editions or not member.document.content.failed:
            editions[key] = member
    return list(editions.values())
