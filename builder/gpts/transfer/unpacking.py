"""Makes the collections and sites of a GPT that is being imported or duplicated."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.utils.translation import gettext as _

from builder.gpts import cleanup, own_sites
from builder.gpts.models import GPT
from builder.knowledge import members
from builder.knowledge.models import Collection, Document, Site
from builder.knowledge.sites import commands
from builder.knowledge.sites.settings import SiteSettings
from builder.lib.redaction import KEY_LEFT_OUT


class Unpacker:
    """Gives a new GPT its collections, and can take back all that it has made."""

    def __init__(self, gpt: GPT, notes: list[str]) -> None:
        self.gpt = gpt
        self.notes = notes
        self.made: list[Collection] = []

    def add_collection(self, name: str, description: str, is_own: bool = False) -> Collection:
        """Makes a collection and attaches it. One that is the GPT's own goes with the GPT."""
        collection = Collection.objects.create(
            owner=self.gpt.owner,
            name=name,
            description=description,
            gpt=self.gpt if is_own else None,
        )
        self.made.append(collection)
        with self.gpt.editing() as spec:
            spec.stores.append(collection.pk)
        return collection

    def add_site(self, settings: SiteSettings, collection: Collection | None = None) -> Site | None:
        """Adds a site to a collection, or else as the GPT's own, unless it has lost a key."""
        if KEY_LEFT_OUT in settings.model_dump_json():
            message = _("The site %(url)s had a key in its address. Add it again, with the key.")
            self.notes.append(message % {"url": settings.url})
            return None
        owner = self.gpt.owner
        if collection:
            return commands.add(collection, settings, owner)
        return own_sites.add(self.gpt, settings, owner)

    def undo(self) -> None:
        cleanup.delete(self.gpt)
        for collection in self.made:
            cleanup.delete_collection(collection)


@contextmanager
def all_or_nothing(gpt: GPT, notes: list[str]) -> Iterator[Unpacker]:
    """If the block fails, deletes the GPT and the collections that were made for it."""
    unpacker = Unpacker(gpt, notes)
    try:
        yield unpacker
    except BaseException:
        unpacker.undo()
        raise


@transaction.atomic
def add_member(
    collection: Collection, document: Document, path: str, attributes: dict[str, Any]
) -> None:
    """Puts a new document in a new collection. As in the API, two files may have one name."""
    document.name = path[-255:]
    key = members.path_key(path)
    if collection.members.filter(key=key).exists():
        document.collection = collection
        document.save()
        collection.members.create(document=document, attributes=attributes)
        return
    members.put(collection, document, key)
    if attributes:
        collection.members.filter(document=document).update(attributes=attributes)


def left_out_notes(titles: list[str]) -> list[str]:
    message = _("The collection “%(name)s” is someone else's, and was left out.")
    return [message % {"name": title} for title in titles]


def fetching_notes(gpt: GPT) -> list[str]:
    """Tells the owner of a GPT that has just been imported which hosts it makes requests to."""
    urls = Site.objects.filter(collection__in=gpt.spec.stores).values_list("url", flat=True)
    hosts = dict.fromkeys(urlsplit(url).netloc for url in urls)
    if not hosts:
        return []
    return [_("Its pages will be fetched from %(hosts)s.") % {"hosts": ", ".join(hosts)}]
