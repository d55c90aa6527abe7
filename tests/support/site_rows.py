"""Sites and their pages, as a crawl would have left them."""

from django.utils import timezone

from builder.accounts.models import digest
from builder.knowledge.models import Collection


def crawled_site(owner, kept=0, **fields):
    """A site whose last crawl went well and kept so many pages, in a new collection."""
    collection = fields.pop("collection", None) or Collection.objects.create(owner=owner)
    done = {"status": "ready", "due_at": None, "crawled_at": timezone.now()}
    site = collection.sites.create(**{"url": "http://127.0.0.1/help"} | done | fields)
    for number in range(kept):
        site_page(site, f"/{number}", digest=str(number))
    return site


def site_page(site, path, **fields):
    url = fields.pop("url", site.url + path)
    return site.pages.create(key=digest(url), url=url, **fields)
