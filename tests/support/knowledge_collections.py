"""Collections, their files and their sites' pages, made without a crawl."""

from django.core.files.base import ContentFile

from builder.accounts.models import digest
from builder.knowledge import ingest, members
from builder.knowledge.models import Collection, Document


def collection_of(owner, files=(), **fields):
    """A collection with these texts, by path, already read."""
    collection = Collection.objects.create(owner=owner, **{"name": "Handbook"} | fields)
    for path, text in dict(files).items():
        put_file(collection, path, text)
    return collection


def put_file(collection, path, text):
    added, _outcome = members.add_file(collection, path, ContentFile(text.encode()))
    return _read(added)


def read_site(collection, url="https://shop.example/help/", **fields):
    """A site with no crawl under way, and none planned."""
    return collection.sites.create(url=url, due_at=None, status="ready", **fields)


def put_page(site, path, title, text):
    url = site.url + path
    page, _created = site.pages.update_or_create(
        key=digest(url), defaults={"url": url, "digest": digest(text)}
    )
    file = ContentFile(text.encode())
    added = Document.objects.add(site.collection.owner, "page.md", file, url=url)
    added.name = title
    return _read(members.put(site.collection, added, page.key, page)[0])


def _read(document):
    ingest.finish(Document.objects.filter(pk=document.pk))
    return Document.objects.get(pk=document.pk)
