import pytest

from builder.knowledge.models import Collection
from tests.support.collection_page import CollectionPage


@pytest.fixture
def handbook(owner, client, monkeypatch):
    """The page of an empty collection, as its owner uses it."""
    monkeypatch.setattr("builder.knowledge.models.Index.wipe_traces", list)
    return CollectionPage(client, Collection.objects.create(owner=owner, name="Handbook"))
