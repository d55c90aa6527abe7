"""The fixtures that all tests share.

A test inside this process takes `owner`, `client` and `model`, and uses tests/support/factories.py.
A test of real processes takes `app` and `model_server`, and `new_page` for a browser.
"""

import gc
import os
import shutil
import socket
import threading
from unittest.mock import patch

import pytest
import uvicorn
from django.urls import clear_script_prefix
from django.utils import translation
from playwright.sync_api import expect, sync_playwright

from builder.accounts.models import User
from builder.lib import database
from builder.providers import client as model_client
from builder.providers.adapting import known_quirks
from builder.providers.models import Connection
from builder.sandbox import selftest
from tests.support import services
from tests.support.oauth_server import OAuthServer
from tests.support.processes import eventually
from tests.support.product import PASSWORD, App, needs
from tests.support.servers import Api, ModelServer


def pytest_collection_modifyitems(config, items):
    """On SQLite, leaves out the tests of PostgreSQL alone. A skip would fail in CI."""
    if not database.is_postgresql():
        left_out = [item for item in items if item.get_closest_marker("postgresql")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if not item.get_closest_marker("postgresql")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI: {report.longrepr}"
    return report


def pytest_collection_finish():
    """Spares the garbage collector from going through every imported module again and again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _quick_flush():
    """Emptying the database after a test makes no new permissions and content types.

    The product uses neither, and making them takes longer than most tests do.
    """
    with patch("django.core.management.commands.flush.emit_post_migrate_signal"):
        yield


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(model_client, "RETRY_PAUSES", (0, 0))


@pytest.fixture(autouse=True)
def _no_known_quirks():
    """A later test's server may get the port of an earlier one's."""
    known_quirks.cache_clear()


@pytest.fixture(autouse=True)
def _in_english():
    """A request through the test client leaves its language active."""
    translation.deactivate()


@pytest.fixture(autouse=True)
def _outside_any_frame():
    """A request for an embedded chat leaves its prefix on every address that is reversed."""
    clear_script_prefix()


@pytest.fixture(autouse=True)
def _own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "media"


@pytest.fixture
def api():
    """A web API on loopback, for functions to call."""
    with Api() as server:
        yield server


@pytest.fixture
def model_server():
    """A scripted model server, which the product knows nothing of until it is told."""
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(model_server, transactional_db):
    """The scripted model server, set up as the default model in this process's database."""
    Connection.objects.create(name="Test", base_url=model_server.base_url).add_model("scripted")
    return model_server


@pytest.fixture
def owner(transactional_db, client):
    """A user, for whom `client` is signed in."""
    user = User.objects.create_user("owner", password=PASSWORD)
    client.force_login(user)
    return user


@pytest.fixture
def admin(owner):
    """The `owner`, made an admin."""
    owner.is_staff = True
    owner.save()
    return owner


@pytest.fixture
def app(tmp_path):
    """The product as real processes, not yet started. A traceback in its log fails the test."""
    running = App(tmp_path)
    yield running
    running.close()
    assert "Traceback" not in running.log, running.log


@pytest.fixture
def redis_server():
    needs("redis-server")
    with services.Redis() as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url


@pytest.fixture
def postgresql():
    needs("initdb")
    with services.PostgreSQL(durable=False) as server:
        yield server


# Playwright keeps an event loop running, beside which Django refuses the database. So the
# browser lasts for one module, and browser tests reach the product over HTTP only.
@pytest.fixture(scope="module")
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    paths = [shutil.which(name) for name in names if shutil.which(name)]
    if not paths:
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=paths[0])


@pytest.fixture
def new_page(chromium):
    """A function that opens a page as a new person.

    A script error or a blocked resource fails the test.
    """
    contexts = []
    faults = []

    def note(message):
        if "Content Security Policy" in message.text or "htmx:oob" in message.text:
            faults.append(message.text)

    def open_page(**options):
        context = chromium.new_context(**options)
        contexts.append(context)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", note)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def asgi():
    """A function that serves an ASGI application on loopback, and returns its URL."""
    servers = []

    def serve(application, listener=None):
        listener = listener or socket.create_server(("127.0.0.1", 0))
        config = uvicorn.Config(
            application, log_config=None, ws="none", timeout_graceful_shutdown=1
        )
        server = uvicorn.Server(config)
        servers.append(server)
        threading.Thread(target=server.run, args=([listener],), daemon=True).start()
        eventually(lambda: server.started)
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield serve
    for server in servers:
        server.should_exit = True


@pytest.fixture
def provider(monkeypatch):
    """An OAuth 2 server."""
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")
    with OAuthServer() as server:
        yield server


@pytest.fixture(scope="session")
def sandboxed():
    """Skips the test on a machine that cannot isolate Python code."""
    fault = selftest.fault()
    if fault:
        pytest.skip(f"there can be no sandbox here: {fault}")
