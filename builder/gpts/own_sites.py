"""A site that is added to one GPT, and so gets a collection of its own."""

from builder.accounts.models import User
from builder.gpts import web_addresses
from builder.gpts.models import GPT
from builder.knowledge.models import Collection, Site
from builder.knowledge.sites import commands
from builder.knowledge.sites.settings import SiteSettings


def add(gpt: GPT, settings: SiteSettings, editor: User) -> Site:
    """Adds a site in a new collection, and attaches that to the draft. Raises ValidationError."""
    with gpt.editing() as spec:
        commands.check_is_new(settings.url, Site.objects.filter(collection__in=spec.stores))
        name = web_addresses.readable(settings.url)
        collection = Collection.objects.create(owner=gpt.owner, gpt=gpt, name=name)
        site = commands.add(collection, settings, editor)
        spec.stores.append(collection.pk)
    return site
