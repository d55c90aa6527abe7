import pytest

from builder.knowledge.reranking import faults, rerankers


@pytest.fixture(autouse=True)
def _own_rerankers(transactional_db, settings, tmp_path):
    """No test meets another's models, scores or pauses, and its notes are written by its end."""
    settings.MODELS_DIR = tmp_path / "models"
    rerankers._on_server.cache_clear()
    yield
    faults._writer.submit(list).result()


@pytest.fixture
def settings_page(client, admin):
    """A function that gives the text of Settings → Search."""
    return lambda: client.get("/settings/search").text
