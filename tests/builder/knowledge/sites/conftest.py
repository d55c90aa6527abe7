import base64
from dataclasses import asdict

import pytest

from builder.knowledge import ingest
from builder.knowledge.models import Collection, Document, Passage, Site
from builder.knowledge.sites import commands, page_process, visits
from builder.knowledge.sites.settings import SiteSettings
from tests.support.sites import WebSite


class InlineParser:
    """Parses pages in the test's own process, which is quicker to start."""

    def __init__(self, module):
        self.messages = []

    def tell(self, order):
        page = page_process.parse(base64.b64decode(order["body"]), order["charset"], order["url"])
        self.messages = [{"page": asdict(page)}]

    def __iter__(self):
        return iter(self.messages)

    def close(self):
        pass


class Crawls:
    """Crawls one site of a collection, and says what the collection then has."""

    def __init__(self, owner, web):
        self.web = web
        self.collection = Collection.objects.create(owner=owner)

    def add(self, path="/help/", **fields):
        url = path if "://" in path else self.web.url + path
        return commands.add(self.collection, SiteSettings(url=url, **fields), self.collection.owner)

    def first(self, path="/help/", **fields):
        self.add(path, **fields)
        return self.finish()

    def again(self):
        self.web.requests.clear()
        commands.refresh(Site.objects.all())
        return self.finish()

    def finish(self):
        commands.finish(Site.objects.all())
        ingest.finish(Document.objects.all())
        return Site.objects.get()

    @property
    def texts(self):
        """The text that answers for each page, by its path."""
        texts = {}
        for member in self.collection.members.all():
            path = member.document.url.removeprefix(self.web.url)
            assert path not in texts
            passages = Passage.objects.filter(content=member.document.content).order_by("pk")
            texts[path] = "\n".join(passage.text for passage in passages)
        return texts

    @property
    def problems(self):
        pages = Site.objects.get().pages.exclude(problem="")
        return {page.url.removeprefix(self.web.url): page.problem for page in pages}


@pytest.fixture
def web(settings):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    settings.CRAWL_PAUSE = 0
    with WebSite() as site:
        yield site


@pytest.fixture
def crawls(owner, web, monkeypatch):
    monkeypatch.setattr(visits, "ChildProcess", InlineParser)
    return Crawls(owner, web)
