import pytest

from builder.knowledge import ingest, ocr, reader_versions, upgrades
from builder.knowledge.models import Index
from builder.knowledge.readers import plain
from builder.providers.models import Connection
from tests.support.inline_reader import InlineReader
from tests.support.rereading import by_topic

if not ocr.IS_INSTALLED:
    collect_ignore_glob = ["readers/test_read_scan*.py", "test_pictures.py"]


@pytest.fixture
def embedded(model):
    """Has the scripted server make vectors. Calling it gives the texts sent since the last call."""
    model.routes["/v1/embeddings"] = by_topic
    Index.get()
    Index.objects.update(source="server", connection=Connection.objects.get(), model="a")

    def texts():
        sent = [text for request in model.requests for text in request.json["input"]]
        model.requests.clear()
        return sent

    return texts


@pytest.fixture
def use_reader(monkeypatch):
    """Has plain text read by a function of the test's, in the test's own process."""
    monkeypatch.setattr(ingest, "ChildProcess", InlineReader)
    monkeypatch.setattr(ingest, "_idle_readers", [])
    return lambda read: monkeypatch.setattr(plain, "read", read)


@pytest.fixture
def upgrade(use_reader, monkeypatch):
    """Installs a newer reader of plain text, and queues the files of the older one."""

    def install(read=plain.read):
        use_reader(read)
        monkeypatch.setitem(reader_versions.VERSIONS, "plain", reader_versions.current("plain") + 1)
        upgrades.queue()

    return install
